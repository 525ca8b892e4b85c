"""Making a new index from an older or a damaged one.

The text is redacted and split into words anew, and nothing of the old file comes along unread. No cursor is
kept, so the transcripts that still exist are read again.
"""

import os
import sqlite3
from collections.abc import Sequence
from itertools import groupby, islice

from onward.index import salvage, schema
from onward.index.places import add_place
from onward.index.threads import add_turns, open_thread, remove_text
from onward.index.transcripts import MAX_TOKENS
from onward.index.turns import Turn, cleaned
from onward.model.ids import session_handle
from onward.model.text import printable
from onward.project.identity import identity
from onward.project.root import find_project
from onward.redact import redact_answer
from onward.sessions.forgotten import HANDOFF, may_keep_text
from onward.system.files import MAX_DOCUMENT_BYTES

_THREAD = (int, str, int, str, str, str, str, str, str, str, float, float, int, int)
_TURNS_AT_ONCE = 1000


def rebuild(database: sqlite3.Connection, path: str, earlier: Sequence[str] = ()) -> None:
    """Fill an empty database from an index, and add the threads that only earlier, set-aside ones hold."""
    schema.create(database)
    database.executescript("PRAGMA secure_delete = ON; PRAGMA journal_mode = MEMORY; BEGIN")
    for each in (path, *earlier):
        with salvage.opened(each) as old:
            _Copy(old, database, keeps_strays=each == path).run()
    database.commit()


class _Copy:
    """Copies one file's rows."""

    def __init__(self, old: sqlite3.Connection, new: sqlite3.Connection, *, keeps_strays: bool) -> None:
        self.old, self.new, self.keeps_strays = old, new, keeps_strays
        self.present = {key for (key,) in new.execute("SELECT key FROM threads")}
        self.ids: dict[int, int] = {}  # a thread's old id: its new one, or 0 if it is left out
        self.unkept: set[int] = set()
        self.titles: dict[int, str] = {}
        self.last_said: dict[int, str] = {}

    def run(self) -> None:
        self._threads()
        self._lost_threads()
        self._turns()
        self._places()
        for branch, thread in salvage.rows(self.old, "branches", (str, int)):
            if self.ids.get(thread):
                self.new.execute("INSERT OR IGNORE INTO branches VALUES (?, ?)", [branch, self.ids[thread]])
        for thread, key, time, *counts in salvage.rows(self.old, "tokens", (int, str, float, int, int, int)):
            if self.ids.get(thread) and time and all(0 <= count < MAX_TOKENS for count in counts):
                row = [self.ids[thread], key, time, *counts]
                self.new.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        for thread, title in self.titles.items():
            self.new.execute("UPDATE threads SET title = ? WHERE id = ?", [title, thread])
        remove_text(self.new, self.unkept)

    def _threads(self) -> None:
        for row in salvage.rows(self.old, "threads", _THREAD):
            old, key, root, kind, host, name, handle, title, folder, branch, *_, edited = row
            if key in self.present:
                self.ids[old] = 0
                continue
            kind = kind if kind in ("handoff", "note", "unkept") else "session"
            root = self.ids.get(root, 0) if root != old else 0
            thread = self.ids[old] = open_thread(
                self.new, key or f"\t{old}", kind=kind, host=host, name=name, handle=handle, root=root
            )
            self.new.execute(
                "UPDATE threads SET folder = ?, branch = ?, edited = ? WHERE id = ?",
                [printable(folder), printable(branch), bool(edited), thread],
            )
            if title and cleaned(title) == title:
                self.titles[thread] = title
            if not may_keep_text(HANDOFF if kind == "handoff" else host, name, folder):
                self.unkept.add(thread)

    def _lost_threads(self) -> None:
        """A session whose own row is unreadable is still named by its transcript's."""
        for key, old in salvage.rows(self.old, "sources", (str, int)):
            host, session, subagent, path = f"{key}\t\t\t".split("\t")[:4]
            if old not in self.ids and host not in ("handoff", "note") and os.path.isabs(path):
                self.ids[old] = self._session(host, session, subagent)

    def _session(self, host: str, session: str, subagent: str = "") -> int:
        name = f"{session}/{subagent}".rstrip("/")
        if (key := f"{host}\t{name}") in self.present or not may_keep_text(host, session):
            return 0
        root = self._session(host, session) if subagent else 0
        handle = session_handle(host, name)
        return open_thread(self.new, key, kind="session", host=host, name=session, handle=handle, root=root)

    def _turns(self) -> None:
        rows = salvage.rows(self.old, "turns", (int, int, int, float, str, str))
        for old, run in groupby(rows, key=lambda row: row[0]):
            if old not in self.ids and self.keeps_strays:
                self.ids[old] = self._session("", f"salvaged-{old}")
            thread = self.ids.get(old, 0)
            while thread and thread not in self.unkept and (some := list(islice(run, _TURNS_AT_ONCE))):
                add_turns(self.new, thread, [self._turn(thread, *row[2:]) for row in some])

    def _turn(self, thread: int, key: int, time: float, role: str, text: str) -> Turn:
        safe = redact_answer(text, self.last_said.get(thread, "")) if role == "user" else text
        if role == "agent":
            self.last_said = {thread: text}
        turn = Turn(role=printable(role), time=time, text=cleaned(safe, MAX_DOCUMENT_BYTES), stored_as=key)
        if turn.text != text and turn.role in ("user", "note", "title"):
            self.titles.pop(thread, None)  # it may end in half a secret
        return turn

    def _places(self) -> None:
        for folder, owner, old in salvage.rows(self.old, "places", (str, str, int)):
            if thread := self.ids.get(old):
                row = [printable(folder), _identity_at(printable(owner)), thread]
                self.new.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", row)
        lost = "SELECT id, folder, ended FROM threads WHERE id NOT IN (SELECT thread FROM places)"
        for thread, folder, ended in self.new.execute(lost).fetchall():
            add_place(self.new, thread, folder, moment=ended)


def _identity_at(owner: str) -> str:
    """Version 1 named a project by the path of its git folder, or of its root."""
    if not os.path.isabs(owner) or not os.path.isdir(owner):
        return owner
    project = find_project(owner)
    return (owner in (project.common_dir, project.root) and identity(project)) or owner
