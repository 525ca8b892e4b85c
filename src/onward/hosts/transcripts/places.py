"""Whether a session ran in a project's folders, however its host spelled them."""

from __future__ import annotations

import os

from onward.system.files import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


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
    from unicodedata import normalize

    return [normalize("NFC", name), normalize("NFD", name)]
