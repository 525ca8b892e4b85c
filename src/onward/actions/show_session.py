"""Read a past session, or the turns around a search hit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from onward.core.errors import UsageError
from onward.project.root import find_project
from onward.recall.indexer import Progress, consult
from onward.recall.past_sessions import Excerpt, PastSession, described, find_thread, read_page

if TYPE_CHECKING:
    import sqlite3

    from onward.project.root import Folder


def show_session(
    id: str,
    *,
    project: Folder = ".",
    around: int | None = None,
    start: int | None = None,
    whole: bool = False,
    progress: Progress | None = None,
) -> Excerpt | None:
    """A page of turns, or with `whole` all of them uncut. Returns None if no session or note has this id."""
    if around is not None and start is not None:
        raise UsageError("--around and --from each choose the turns: give only one.")
    here = find_project(project)

    def read(database: sqlite3.Connection) -> Excerpt | None:
        thread = find_thread(database, id, here)
        if not thread:
            return None
        turns = read_page(database, thread, around, start, whole=whole)
        return Excerpt(session=PastSession(**described(thread)), turns=turns)

    excerpt, notices = consult(here, read, progress)
    if excerpt:
        excerpt.notices = notices
    return excerpt
