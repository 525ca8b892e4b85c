"""Listing transcript files and matching their folders. Kept apart from parsing, which most hooks skip."""

from __future__ import annotations

import os
import stat
from collections.abc import Container, Iterable, Sequence
from unicodedata import normalize

from onward.model.transcript import Source
from onward.system.files import is_within, stamp_of

_DASHES = bytes(byte if bytes([byte]).isalnum() else ord("-") for byte in range(256))


def source_at(path: str, host: str, session: str, *, folder: str = "", subagent: str = "") -> Source | None:
    """A transcript file as it stands, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Source(
        host=host,
        session=session,
        path=path,
        modified=status.st_mtime,
        stamp=stamp_of(status),
        folder=folder,
        subagent=subagent,
    )


def changed_files(paths: Iterable[str], since: float, known: Container[str]) -> list[str]:
    """The files that were written since then and whose stamps are not known, the latest first."""
    dated = []
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            continue
        if status.st_mtime >= since and stamp_of(status) not in known:
            dated.append((status.st_mtime, path))
    return [path for _, path in sorted(dated, reverse=True)]


def listing(folder: str, suffix: str = "") -> list[str]:
    """The paths in a folder, which need not exist."""
    try:
        return [f"{folder}{os.sep}{name}" for name in sorted(os.listdir(folder)) if name.endswith(suffix)]
    except (OSError, ValueError):
        return []


def dashed(path: str) -> str:
    """A path with a dash for each character that is not an ASCII letter or digit."""
    return path.encode("ascii", "replace").translate(_DASHES).decode()


def is_here(ran_in: str, folders: Sequence[str]) -> bool:
    """Whether a folder is in or below one of these: as written, through a link, or in other Unicode."""
    if any(is_within(ran_in, folder) for folder in folders):
        return True
    if not os.path.isabs(ran_in) or "\0" in ran_in:
        return False
    real = spellings(os.path.realpath(ran_in))[0]
    return any(is_within(real, spellings(folder)[0]) for folder in folders)


def spellings(name: str) -> list[str]:
    """A name with its accents composed and then, as macOS may store it, apart."""
    if name.isascii():
        return [name]
    return [normalize("NFC", name), normalize("NFD", name)]
