"""Whose text the index takes in: that of projects which opted in, and whatever a person asks for."""

import sqlite3
from functools import cached_property

from onward.index import conversations
from onward.project.root import Project
from onward.sessions import ownership, privacy, store


class Asked:
    """What one command wants indexed, beyond the projects that opted in. Make a new one for each command."""

    def __init__(
        self, project: Project | None = None, *, everything: bool = False, session: str = ""
    ) -> None:
        self._project = project
        self._everything = everything
        self._session = session.strip("[] ")  # an id, as it was typed
        self._by_start: dict[tuple[str, str], bool] = {}

    def covers(self, database: sqlite3.Connection, row: sqlite3.Row) -> bool:
        """Whether this conversation's text is wanted. A subagent goes with its session."""
        if self._everything:
            return True
        root = row if row["id"] == row["root"] else conversations.load(database, row["root"])
        if self._names(root):
            return True
        return self._is_wanted(_start_of(root, row))

    def left_out(self, database: sqlite3.Connection) -> list[int]:
        """The conversations whose text is wanted now, and was not when their transcripts were read."""
        unasked = "SELECT * FROM conversations WHERE id IN (SELECT conversation FROM sources WHERE unasked)"
        if not self._everything and not self._session:  # thousands of them may start in a few folders
            query = (
                f"SELECT DISTINCT owner, folder FROM conversations WHERE id IN (SELECT root FROM ({unasked}))"
            )
            starts = [(owner, folder) for owner, folder in database.execute(query)]
            if all(folder for _, folder in starts) and not any(map(self._is_wanted, starts)):
                return []
        return [row["id"] for row in database.execute(unasked).fetchall() if self.covers(database, row)]

    def _is_wanted(self, start: tuple[str, str]) -> bool:
        if start not in self._by_start:
            self._by_start[start] = any(claim.covers(*start) for claim in self._claims)
        return self._by_start[start]

    @cached_property
    def _claims(self) -> list[ownership.Claim]:
        projects = ownership.every_project()
        if self._project:
            projects.append(self._project)
        return [ownership.Claim(project) for project in projects]

    def _names(self, root: sqlite3.Row) -> bool:
        typed = self._session
        if not typed:
            return False
        if typed == root["name"] or typed.lower() in (root["handle"], f"u{root['handle']}"):
            return True
        return len(typed) >= store.SHORTEST_PREFIX and bool(root["name"].startswith(typed))


def asked_by_search(project: Project, *, all_projects: bool, is_agent: bool) -> tuple[Asked, list[str]]:
    """What a search or a listing takes in, and what its user should know of that.

    An agent searches its own project without asking anybody, so that alone adds nothing.
    """
    notices = [] if is_agent else privacy.warnings()
    if all_projects or not is_agent or project.is_opted_in():
        return Asked(project, everything=all_projects), notices
    notices.append(
        "This project has not opted in, so its new sessions are indexed only when the user searches it"
        " from a terminal, or runs `onward init`."
    )
    return Asked(), notices


def _start_of(root: sqlite3.Row, row: sqlite3.Row) -> tuple[str, str]:
    """A session's owner and first folder. Some hosts record none, and a subagent may be read first."""
    if root["folder"]:
        return root["owner"], root["folder"]
    seen = store.load(root["host"], root["name"])
    if seen and seen.root:
        return seen.owner, seen.root
    return row["owner"], row["folder"]
