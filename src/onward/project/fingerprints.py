"""Telling whether a file still holds what it held."""

from __future__ import annotations

import os

from onward.core.errors import OnwardError
from onward.core.ids import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.project.root import Project

# Of a larger file, only the size and this much of its start are compared.
_COMPARED_BYTES = 1 << 20


def fingerprint(project: Project, relative: str) -> str:
    """A short digest of a project's file, the same with either line ending. Empty if it is missing."""
    try:
        path = project.inside(relative)
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            content = file.read(_COMPARED_BYTES)
        if len(content) == _COMPARED_BYTES:
            content += b"%d" % os.path.getsize(path)
    except (OSError, ValueError, OnwardError):
        return ""
    return digest(content.replace(b"\r\n", b"\n"))[:8]
