"""Sites that version 0.1.0 rendered, and what it kept beside them.

Formats 1 to 3 of the manifest have the same lines, so each is read as it is and replaced by a render.
"""

import json
import posixpath
from collections.abc import Mapping
from typing import Any

from onward.model.errors import OnwardError
from onward.system import files

_OLD_RECORD = "mirrored-config.json"
_OLD_CACHE = "mirror.json"


def could_have_page(about: Mapping[str, str], note: str) -> bool:
    """Whether a site's format knew this session note. Format 1 knew only one form of name."""
    return about.get("format") != "1" or posixpath.basename(note).startswith("session-note-")


def read_last_render(private: str) -> dict[str, Any] | None:
    """The config that the clone last rendered with, in today's form. The folder was not recorded."""
    try:
        # The file is a checksum's line, then `[key, [settings, files]]`.
        _key, (settings, chosen) = json.loads(
            files.read_bytes(f"{private}/{_OLD_RECORD}").partition(b"\n")[2]
        )
    except (OnwardError, OSError, ValueError, TypeError):
        return None
    return {"settings": settings, "files": chosen, "folder": ""}


def remove_old(private: str, local: str) -> None:
    """Remove that record, and the cache of the sources, once a render has been recorded."""
    files.remove(f"{private}/{_OLD_RECORD}")
    files.remove(f"{local}/{_OLD_CACHE}")
