"""Version 0.1.0 kept the rows that were deleted by hand in a cache, `.onward/local/documents.json`."""

import json
import os
from typing import Any

from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.system import files

_OLD_CACHE = "documents.json"


def read_sightings(local: str) -> dict[str, dict[str, Any]]:
    """What that cache knew of each document, in today's form. Nothing if it is missing or damaged."""
    sightings = {}
    try:
        # The file is a checksum's line, then `[key, readings]`. Its key no longer fits a copied project.
        content = files.read_bytes(os.path.join(local, _OLD_CACHE), limit=1 << 30)
        _key, readings = json.loads(content.partition(b"\n")[2])
        for path, reading in readings.items():
            modified = int(reading["modified"])
            quote = reading["quote"]
            sightings[path] = {
                "modified": modified,
                "rows": sorted(set(reading["ours"])),
                "deleted": list(reading["deleted"]),
                "quote": digest(quote["text"].encode()) if quote else "",
                "quote_since": float(reading.get("quote_since") or modified / 1e9),
            }
    except (OnwardError, OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {}
    return sightings


def remove_old(local: str) -> None:
    """Remove the cache, once what it knew has been stored."""
    files.remove(os.path.join(local, _OLD_CACHE))
