"""Reading indexes of versions 1 and 2. `index.rebuild` makes today's index from what this yields.

Both called the table of conversations `threads`, and kept each one's folders and owner in `places`. Their
other tables differ from today's only in the names of columns, which SQLite does not store in rows.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

Row = dict[str, Any]
ReadTable = Callable[[str], Iterator[Row]]

VERSION_1 = 1
VERSION_2 = 0x020202
VERSIONS = (VERSION_1, VERSION_2)

# Under today's column names. Rows of version 1 end before `edited`.
TABLES = """
CREATE TABLE threads (
    id INTEGER PRIMARY KEY, key TEXT UNIQUE, root INTEGER, kind TEXT, host TEXT, name TEXT, handle TEXT,
    title TEXT, folder TEXT, branch TEXT, started REAL, ended REAL, turns INTEGER,
    edited INTEGER, idle INTEGER
);
CREATE TABLE places (
    folder TEXT, owner TEXT, conversation INTEGER, PRIMARY KEY (folder, owner, conversation)
) WITHOUT ROWID;
"""

_ONLY_VISITED = "-"  # version 2's owner of a folder where the conversation did not start


def version_with(tables: Collection[str]) -> int:
    """The version that an old index with these tables should state."""
    return VERSION_2 if "projects" in tables else VERSION_1


def conversations(read: ReadTable, identity_at: Callable[[str], str]) -> Iterator[Row]:
    """The conversations, each with the folder where it started and that folder's owner at the time.

    Version 1 named an owner by its path; `identity_at` gives the identity of the project at such a path.
    """
    starts: dict[int, dict[str, str]] = {}
    for place in read("places"):
        if place["owner"] != _ONLY_VISITED:
            starts.setdefault(place["conversation"], {})[place["folder"]] = place["owner"]

    for row in read("threads"):
        owners = starts.get(row["id"], {})
        # Version 2 rewrote `folder` when a project moved. Version 1 marked no place as the first.
        if owners and row["folder"] not in owners:
            row["folder"] = min(owners)
        row["owner"] = identity_at(owners.get(row["folder"], ""))
        yield row


def visits(read: ReadTable) -> Iterator[Row]:
    """Every folder that each conversation worked in."""
    return read("places")
