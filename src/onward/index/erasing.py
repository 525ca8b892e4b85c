"""Erasing text from the index, and keeping the index in step with what the user has made private."""

import sqlite3
from collections.abc import Collection

from onward.index import connection
from onward.index.threads import remove_text, remove_threads, wipe_traces
from onward.model.text import printable
from onward.sessions.forgotten import HANDOFF, may_keep_text
from onward.sessions.privacy import rules_stamp


def erase(database: sqlite3.Connection, roots: Collection[int]) -> None:
    """Leave no trace of what these sessions, handoffs and notes said, here or in a set-aside index.

    A session's subagents go with it. Its token counts stay.
    """
    rows = database.execute("SELECT id, root, kind, turns FROM threads WHERE kind != 'unkept'")
    threads = [row for row in rows if row["root"] in roots]
    remove_text(database, [row["id"] for row in threads if row["kind"] == "session"])
    remove_threads(database, [row["id"] for row in threads if row["kind"] != "session"])
    if any(row["turns"] for row in threads):
        wipe_traces(database)
        connection.remove_copies()


def follows_rules(database: sqlite3.Connection) -> bool:
    """Whether nothing has become private, or stopped being so, since `enforce_rules` ran."""
    return (database.execute("SELECT max(stamp) FROM rules").fetchone()[0] or "") == printable(rules_stamp())


def enforce_rules(database: sqlite3.Connection) -> None:
    """Erase the text that may no longer be kept, and have the transcripts read again whose text now may."""
    stamp, barred = printable(rules_stamp()), barred_roots(database)
    erase(database, barred)
    unkept = database.execute("SELECT id, root FROM threads WHERE kind = 'unkept'").fetchall()
    allowed = [[thread] for thread, root in unkept if root not in barred]
    database.executemany("UPDATE sources SET stamp = '' WHERE thread = ?", allowed)
    database.execute("DELETE FROM rules")
    database.execute("INSERT INTO rules VALUES (?)", [stamp])


def barred_roots(database: sqlite3.Connection) -> set[int]:
    """The sessions, handoffs and notes whose text may not be kept."""
    query = """
        SELECT root, iif(kind = 'handoff', ?, host), name, coalesce(places.folder, '')
        FROM threads LEFT JOIN places ON thread = id
    """
    return {root for root, *thread in database.execute(query, [HANDOFF]) if not may_keep_text(*thread)}


def hidden_roots(database: sqlite3.Connection) -> set[int]:
    """What a reader must pass over because it could not be erased yet, as in a sandbox."""
    return set() if follows_rules(database) else barred_roots(database)
