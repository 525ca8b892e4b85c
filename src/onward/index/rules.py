"""Making the index follow the privacy rules: what is erased, and what is only hidden."""

import os
import sqlite3
from collections.abc import Collection

from onward.hosts.registry import HOSTS
from onward.index import conversations, forks
from onward.model.text import printable
from onward.project.root import find_project
from onward.project.store.handoff_files import handoff_folders, name_of
from onward.sessions.exclusions import excluded_folders, is_excluded, is_owner_excluded
from onward.sessions.host_memory import may_hear, memories
from onward.sessions.privacy import HANDOFF, Marks, handoffs_stamp, has_transcript, rules_stamp
from onward.sessions.reach import listening_group, shell_reach
from onward.system.processes import calling_process


def follows_rules(database: sqlite3.Connection) -> bool:
    """Whether nothing has become private, or stopped being so, since `enforce_rules` ran."""
    row = database.execute("SELECT stamp FROM rules").fetchone()
    enforced = row["stamp"] if row else ""
    return enforced == _stamp()


def enforce_rules(database: sqlite3.Connection) -> None:
    """Erase the text that may no longer be kept, and have the transcripts read again whose text now may.

    An `exclude` can be too wide by a slip, so it only hides what nothing could bring back.
    """
    stamp = _stamp()
    marked, excluded = marked_roots(database), excluded_roots(database)
    hidden = only_copies(database, excluded - marked)
    barred = marked | excluded
    forks.erase_barred_copies(database, forks.every_fork(database))
    conversations.erase(database, (barred - hidden) | _outdated_memory(database))
    database.execute("DELETE FROM hidden")
    database.executemany("INSERT INTO hidden VALUES (?)", [[root] for root in hidden])
    for row in database.execute("SELECT id, root FROM conversations WHERE kind = 'unkept'").fetchall():
        if row["root"] not in barred:
            update = "UPDATE sources SET stamp = '' WHERE conversation = ? AND NOT unasked"
            database.execute(update, [row["id"]])
    database.execute("DELETE FROM rules")
    database.execute("INSERT INTO rules VALUES (?)", [stamp])


def hide_barred(database: sqlite3.Connection) -> None:
    """Keep from a reader what is hidden, and what has become private and could not be erased yet.

    Sessions and the hosts' own memory are kept from a group chat too. Every question starts from the
    table of conversations, and a temporary view of that name takes its place.
    """
    if follows_rules(database):
        barred = conversations.hidden_roots(database)
    else:
        barred = marked_roots(database) | excluded_roots(database) | _outdated_memory(database)
        for fork in forks.every_fork(database):
            if forks.holds_barred_copy(database, fork):
                barred.add(fork.conversation)
    memory = database.execute("SELECT id FROM conversations WHERE kind = 'note' AND host != ''").fetchall()
    if memory and not may_caller_hear():
        barred.update(row["id"] for row in memory)
    if listening_group(shell_reach("")):
        query = "SELECT id FROM conversations WHERE id = root AND kind IN ('session', 'unkept')"
        barred.update(row["id"] for row in database.execute(query))
    if not barred:
        return
    database.execute("CREATE TEMP TABLE barred (root INTEGER PRIMARY KEY)")
    database.executemany("INSERT INTO barred VALUES (?)", [[root] for root in barred])
    database.execute(
        "CREATE TEMP VIEW conversations AS SELECT * FROM main.conversations WHERE root NOT IN barred"
    )


def may_caller_hear() -> bool:
    """Whether no group is behind this process. A gateway does not tell its MCP servers which chat asks."""
    reach = shell_reach("")
    if reach:
        return bool(reach.sessions) and all(map(may_hear, reach.sessions))
    return not any(calling_process(host.program) for host in HOSTS.values() if host.has_jobs)


def marked_roots(database: sqlite3.Connection) -> set[int]:
    """The sessions and handoffs that were made private or forgotten."""
    marks = Marks()
    marked = set()
    for row in database.execute("SELECT id, kind, host, name FROM conversations WHERE id = root"):
        host = HANDOFF if row["kind"] == "handoff" else row["host"]
        if marks.has(host, row["name"]):
            marked.add(row["id"])
    return marked


def excluded_roots(database: sqlite3.Connection) -> set[int]:
    """The sessions, handoffs and notes that have been in an excluded folder, or whose project is in one."""
    if not excluded_folders():
        return set()
    query = "SELECT root, owner, visits.folder FROM conversations JOIN visits ON conversation = id"
    visits = database.execute(query).fetchall()
    folders = set(filter(is_excluded, {row["folder"] for row in visits}))
    owners = set(filter(is_owner_excluded, {row["owner"] for row in visits}))
    return {row["root"] for row in visits if row["folder"] in folders or row["owner"] in owners}


def only_copies(database: sqlite3.Connection, roots: Collection[int]) -> set[int]:
    """Those of these whose text the index holds, and whose own transcript or file is gone."""
    with_text = conversations.roots_with_text(database)
    query = "SELECT conversation, key FROM sources WHERE conversation IN (SELECT root FROM conversations)"
    paths = {row["conversation"]: row["key"].split("\t", 3)[-1] for row in database.execute(query)}
    found = set()
    for root in with_text.intersection(roots):
        if not _has_original(conversations.load(database, root), paths.get(root, "")):
            found.add(root)
    return found


def _stamp() -> str:
    return printable(f"{rules_stamp()} {handoffs_stamp()}".strip())


def _outdated_memory(database: sqlite3.Connection) -> set[int]:
    """The files of a host's memory that read differently now, as when their session has become private."""
    query = """
        SELECT id, name, folder, stamp FROM conversations JOIN sources USING (key)
        WHERE kind = 'note' AND host != ''
    """
    rows = database.execute(query).fetchall()
    stamps = {}
    for folder in filter(os.path.isdir, {row["folder"] for row in rows}):
        for memory in memories(find_project(folder)):
            stamps[printable(memory.path)] = memory.stamp()
    return {row["id"] for row in rows if row["stamp"] != stamps.get(row["name"])}


def _has_original(row: sqlite3.Row, transcript: str) -> bool:
    if row["kind"] == "note":
        return os.path.exists(os.path.join(row["folder"], row["name"]))
    if row["kind"] == "handoff":
        folders = handoff_folders(find_project(row["folder"])) if os.path.isdir(row["folder"]) else []
        return any(os.path.exists(os.path.join(folder, name_of(row["name"]))) for folder in folders)
    return has_transcript(row["host"], row["name"], transcript)
