"""Ids. Every id is stable, and people and agents type only its first few characters."""

import time
import zlib
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

from onward.model.errors import OnwardError

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
HANDLE_LENGTH = 5


def digest(data: bytes) -> str:
    """Twelve characters that tell contents apart. Stored ids are made of it, so it can never change."""
    number = zlib.crc32(data) << 32 | zlib.crc32(data[::-1])
    return "".join([ALPHABET[number >> shift & 31] for shift in range(59, 0, -5)])


def handoff_id(now: float, entropy: bytes) -> str:
    """The time plus a random suffix: `20260304T091500Z-k3f9x2m8`."""
    suffix = "".join(ALPHABET[byte & 31] for byte in entropy[:8])
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(now))}-{suffix}"


@lru_cache(maxsize=1024)  # a history names each task many times
def named_id(letter: str, name: str, branch: str | None = None) -> str:
    """The id of a thing that is known by its name, ignoring case, spacing and how accents are encoded."""
    if branch is not None:
        name = f"{branch}\0{name}"
    if not name.isascii():
        name = normalize("NFC", name)
    return letter + digest("".join(name.casefold().split()).encode(errors="replace"))


def session_file_name(host: str, session: str) -> str:
    """A name for a file about a session, which tells nothing of the session."""
    return digest(f"{host}\n{session}".encode(errors="replace"))


def session_handle(host: str, session: str) -> str:
    """The short name of a session, as the briefing's footer prints it."""
    return session_file_name(host, session)[:HANDLE_LENGTH]


def unsaved_id(host: str, session: str) -> str:
    """The id by which the notice of an unsaved session is closed."""
    return "u" + session_handle(host, session)


def kind_of(full_id: str) -> str:
    """What an id names: "handoff", "session", "row" (someone else's, in a table) or "item"."""
    if "-" in full_id:
        return "handoff"
    return {"u": "session", "n": "row"}.get(full_id[:1], "item")


def short(full_id: str) -> str:
    """An id as it is shown: the start of a handoff's suffix, or a letter and four characters."""
    _, dash, suffix = full_id.partition("-")
    return suffix[:4] if dash else full_id[:5]


def matches(typed: str, full_id: str) -> bool:
    """Whether what somebody typed is this id: whole, as shown, or any length between."""
    typed = _bare(typed)
    if typed == full_id.lower():
        return True
    suffix = full_id.rpartition("-")[2]
    return len(typed) >= len(short(full_id)) and suffix.startswith(typed)


def handoff_meant(typed: str, ids: Iterable[str]) -> str:
    """Which of these handoffs' ids somebody typed; empty if none. Raises if it could be several."""
    named = [each for each in ids if matches(typed, each)]
    if len(named) > 1:
        raise OnwardError(f"{typed!r} could mean several handoffs", f"use {' or '.join(named)}")
    return named[0] if named else ""


def stem(typed: str) -> str:
    """What an id shares with every spelling that matches it, to index by."""
    return _bare(typed).rpartition("-")[2][:4]


def _bare(typed: str) -> str:
    return typed.strip("[] ").lower()
