"""`onward show`: whatever an id names, in full."""

import sqlite3
from collections.abc import Callable

from onward.core.errors import OnwardError, UsageError
from onward.core.handoff import Handoff, item_id
from onward.core.ids import matches
from onward.core.record import Record
from onward.core.state import Note, fold
from onward.documents.cache import read_documents
from onward.project.root import Folder, find_project
from onward.project.store import read_all
from onward.recall.browse import Excerpt, PastSession, described, find_thread, read_page
from onward.recall.index.indexer import Progress, consult


class Shown(Record):
    """One of three things, whichever the id named."""

    handoff: Handoff | None = None  # for an item's id, the handoff with the last word on it
    is_open: bool = False  # whether that handoff's note is
    row: Note | None = None  # someone else's row in the Session Continuity table
    excerpt: Excerpt | None = None  # from a session or a session note


def show(
    id: str,
    *,
    project: Folder = ".",
    around: int | None = None,
    start: int | None = None,
    whole: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Shown:
    """Find a handoff, item, row or session. `around`, `start` and `whole` choose a session's turns."""
    found = find_project(project)
    handoffs = read_all(found)[0]
    state = fold(handoffs)
    named = [handoff for handoff in handoffs if matches(id, handoff.id)]
    # The briefing shows open notes, so a short id means the open one.
    named = [handoff for handoff in named if handoff.id in state.notes] or named
    if len(named) > 1:
        raise OnwardError(
            f"{id!r} could mean several handoffs", f"use {' or '.join(each.id for each in named)}"
        )
    named = named or [
        each for each in handoffs if any(matches(id, item_id(i, each.branch)) for i in each.items)
    ]
    if named and named[-1].forgotten:
        raise OnwardError(f"Handoff {id} was forgotten", "see `onward log` for the others")
    if named:
        return Shown(handoff=named[-1], is_open=named[-1].id in state.notes)
    if row := next((row for row in read_documents(found, state).rows if matches(id, row.id)), None):
        return Shown(row=row)

    if excerpt := show_session(
        id, project=project, around=around, start=start, whole=whole, progress=progress
    ):
        return Shown(excerpt=excerpt)
    raise OnwardError(f"Nothing has the id {id!r}", "see `onward log` or `onward sessions` for the ids")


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
        raise UsageError("--around and --from each choose the turns", "give only one")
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
