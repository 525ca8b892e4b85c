"""Whose each conversation is, where it lies today and what it is called.

For a session the session store says so. The index keeps enough to tell the store again: after a transcript
is first read, after an upgrade, and should the store be lost.
"""

import os
import sqlite3
from contextlib import suppress

from onward.index import conversations, rules
from onward.model.record import replace
from onward.model.text import one_line, printable
from onward.project.identity import identity
from onward.project.root import Project, find_project
from onward.sessions import ownership, store
from onward.sessions.database import StoreError
from onward.sessions.privacy import is_forgotten
from onward.sessions.store import Session


class Catalog:
    """The index beside the session store. What the store has not been told yet comes from the index."""

    def __init__(self, database: sqlite3.Connection, *, is_whole: bool = True) -> None:
        """Unless it `is_whole`, it passes over sessions with no text, of which no question asks."""
        self.database = database
        self._owners = ownership.Owners()
        query = """
            SELECT id, key, kind, host, name, title, owner, folder FROM conversations WHERE id = root
            AND (? OR kind != 'session' OR id IN (SELECT root FROM conversations WHERE turns))
        """
        self._roots = database.execute(query, [is_whole]).fetchall()
        self._sessions: dict[int, Session] = {}  # by root
        self._news: list[Session] = []  # for the store

        ids = (
            None if is_whole else [row["name"] for row in self._roots if row["kind"] in ("session", "unkept")]
        )
        stored = {conversations.session_key(each.host, each.id): each for each in store.outlines(ids)}
        hidden = conversations.hidden_roots(database)
        for row in self._roots:
            if row["id"] in hidden:
                continue
            is_unkept = row["kind"] == "unkept" and not is_forgotten(row["host"], row["name"])
            if row["kind"] == "session" or is_unkept:
                known = stored.get(row["key"])
                session = self._completed(known or Session(host=row["host"], id=row["name"]), row)
                self._sessions[row["id"]] = session
                if session is not known:
                    self._news.append(session)

    def roots_of(self, project: Project) -> set[int]:
        """What started in any of the project's work trees, but not in a project nested there."""
        claim = ownership.Claim(project)
        return {row["id"] for row in self._roots if claim.covers(*self._start_of(row))}

    def folder_of(self, row: sqlite3.Row) -> str:
        """Where a conversation started, as that is called today."""
        owner, folder = self._start_of(row)
        return printable(self._owners.where_now(folder, owner))

    def title_of(self, row: sqlite3.Row) -> str:
        """A conversation's title. Only sessions are in the store."""
        session = self._sessions.get(row["id"])
        return one_line(session.title) if session else row["title"]

    def is_settled(self) -> bool:
        """Whether the store and the index have nothing to tell each other."""
        return not (
            self._news or self._outdated() or self._has_unkept_title() or _unknown_projects(self.database)
        )

    def settle(self) -> None:
        """Have the store and the index tell each other what they lack. The index must be open for writing."""
        has_new_folder = False
        for row in self._outdated():
            session = self._sessions[row["id"]]
            folder = row["folder"] or printable(session.folder or session.root)
            conversations.set_start(self.database, row["id"], folder, session.owner)
            if not row["folder"]:  # its host records none, but a hook saw it
                has_new_folder = True
                seen = store.load(session.host, session.id)
                if row["kind"] == "session" and seen and seen.branch:
                    conversations.set_branch(self.database, row["id"], seen.branch)
        if has_new_folder:
            rules.enforce_rules(self.database)

        now = Catalog(self.database) if has_new_folder else self
        with suppress(StoreError):  # the next run tries again
            store.register(now._news)
            if now._has_unkept_title():
                erase_titles(self.database)
            remember_projects(self.database)

    def _completed(self, session: Session, row: sqlite3.Row) -> Session:
        """The store's session, or a copy with the title, folder and owner that only the index has."""
        if row["title"] and not session.title:
            session = replace(session, title=row["title"])
        if row["owner"] and not session.owner:
            session = replace(session, owner=row["owner"])
        if session.folder:
            return session
        # A subagent whose session has no transcript stands in for it.
        for each in conversations.under_roots(self.database, [row["id"]]):
            if each["folder"] and (each["id"] == row["id"] or not (row["folder"] or session.root)):
                owner = each["owner"] or session.owner or self._owners.at(each["folder"], each["ended"])
                return replace(session, folder=each["folder"], owner=owner)
        return session

    def _start_of(self, row: sqlite3.Row) -> tuple[str, str]:
        """A conversation's owner, and the folder where it started."""
        session = self._sessions.get(row["id"])
        if session:
            return session.owner, session.folder or session.root
        return row["owner"], row["folder"]

    def _outdated(self) -> list[sqlite3.Row]:
        """The sessions whose owner in the index is not the store's."""
        return [row for row in self._roots if self._start_of(row)[0] != row["owner"]]

    def _has_unkept_title(self) -> bool:
        unkept = [self._sessions.get(row["id"]) for row in self._roots if row["kind"] == "unkept"]
        return any(session and session.title for session in unkept)


def erase_titles(database: sqlite3.Connection) -> None:
    """Take the titles of unkept sessions out of the store: only the index knows all their folders."""
    rows = database.execute("SELECT host, name FROM conversations WHERE id = root AND kind = 'unkept'")
    store.erase_text(Session(host=row["host"], id=row["name"]) for row in rows)


def remember_projects(database: sqlite3.Connection) -> None:
    """Have the owners remembered where they are, before they move or are cloned again."""
    for project in _unknown_projects(database):
        ownership.remember_project(project)


def _unknown_projects(database: sqlite3.Connection) -> list[Project]:
    """The owners that are still where a conversation started, and that the store does not know."""
    projects = []
    done = {"", *store.known_projects()}
    query = "SELECT DISTINCT owner, folder FROM conversations WHERE id = root AND kind != 'unkept'"
    for owner, folder in database.execute(query).fetchall():
        if owner not in done and os.path.isdir(folder):
            done.add(owner)
            project = find_project(folder)
            if identity(project) == owner:
                projects.append(project)
    return projects


def follow_title(host: str, session: str, before: str, now: str) -> None:
    """Change a title that the index gave, as when the host has named the session since."""
    with suppress(StoreError):
        known = store.load(host, session)
        if known and known.title == before:
            store.register([replace(known, title=now)])
