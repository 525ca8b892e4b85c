"""`onward show`: whatever an id names, in full."""

import os
import sqlite3
import time
from collections.abc import Sequence

from onward.documents.cache import read_documents
from onward.hosts.command_line import reopen_line
from onward.index.browse import (
    PAGE_BYTES,
    Excerpt,
    PastSession,
    described,
    find_handoff,
    find_thread,
    read_page,
)
from onward.index.display import SessionExcerpt, digest_text
from onward.index.indexer import Progress, consult
from onward.model.errors import OnwardError, UsageError, explain
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import matches, named_id
from onward.model.record import Record, replace
from onward.model.state import Note, State, fold, undone_ids
from onward.model.text import size
from onward.model.times import to_iso
from onward.project.root import Folder, Project, find_project
from onward.project.store import read_all
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.reading import find_session, read_session
from onward.sessions.update import Updater

_READING_SECONDS = 30


class Shown(Record):
    """One of three things, whichever the id named."""

    handoff: Handoff | None = None  # for an item's id, the latest handoff that saved it
    is_open: bool = False  # whether that handoff's note is
    is_undone: bool = False
    row: Note | None = None  # someone else's row in the Session Continuity table
    excerpt: Excerpt | None = None  # from a session or a session note


def show(
    id: str,
    *,
    project: Folder = ".",
    around: int | None = None,
    start: int | None = None,
    whole: bool = False,
    progress: Progress | None = None,
    with_turns: bool = True,
) -> Shown:
    """Find a handoff, item, row or session by its id, or an item by its name.

    `around`, `start` and `whole` choose a session's turns. Without `with_turns`, a session whose digest fills
    most of a page comes with none, which spares updating the index.
    """
    found = find_project(project)
    handoffs = read_all(found)[0]
    state = fold(handoffs)
    if saved := _saved(found, handoffs, state, id):
        return saved

    is_paging = around is not None or start is not None
    work = None if is_paging else _digested(found, state, id)
    if work and not with_turns and size(digest_text(work)) > PAGE_BYTES // 2:
        return Shown(excerpt=_with_digest(_without_turns(work), work))
    try:
        excerpt = show_session(
            id, project=project, around=around, start=start, whole=whole, progress=progress
        )
    except OnwardError as error:
        if not work:
            raise
        excerpt = _without_turns(work, explain(error))
    if not (excerpt := excerpt or (_without_turns(work) if work else None)):
        raise OnwardError(f"Nothing has the id {id!r}", "see `onward log` or `onward sessions` for the ids")
    if excerpt.session.kind != "session":
        return Shown(excerpt=excerpt)
    if not work and (whole or not is_paging):  # named by the start of its id, or another project's
        work = _digested(found, state, id, excerpt.session)
    return Shown(excerpt=_with_digest(excerpt, work))


def _saved(project: Project, handoffs: Sequence[Handoff], state: State, typed: str) -> Shown | None:
    named = [handoff for handoff in handoffs if matches(typed, handoff.id)]
    # The briefing shows open notes, so a short id means the open one.
    named = [handoff for handoff in named if handoff.id in state.notes] or named
    if len(named) > 1:
        raise OnwardError(
            f"{typed!r} could mean several handoffs", f"use {' or '.join(each.id for each in named)}"
        )
    holders = _holders(state, typed)
    named = (
        named
        or [each for each in handoffs if each.id in holders]
        or [each for each in handoffs if any(_is_meant(item, each.branch, typed) for item in each.items)]
    )
    if named and named[-1].forgotten:
        raise OnwardError(f"Handoff {typed} was forgotten", "see `onward log` for the others")
    if named:
        note = state.notes.get(named[-1].id)  # which may have been reworded since
        handoff = replace(named[-1], summary=note.summary) if note else named[-1]
        return Shown(handoff=handoff, is_open=bool(note), is_undone=handoff.id in undone_ids(handoffs))
    row = next((row for row in read_documents(project, state).rows if matches(typed, row.id)), None)
    return Shown(row=row) if row else None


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
        thread = find_thread(database, id, here) or find_handoff(database, id, here)
        if not thread:
            return None
        turns = read_page(database, thread, around, start, whole=whole)
        return Excerpt(session=PastSession(**described(thread)), turns=turns)

    excerpt, notices = consult(here, read, progress)
    if excerpt:
        excerpt.notices = notices
    return excerpt


def _holders(state: State, typed: str) -> set[str]:
    """The handoffs that last saved the open items with this id or name, even if reworded since."""
    name = named_id("", typed)
    return {
        fact.handoff
        for key, fact in state.facts.items()
        if matches(typed, key) or named_id("", fact.name) == name
    }


def _is_meant(item: Item, branch: str, typed: str) -> bool:
    return matches(typed, item_id(item, branch)) or named_id("", item.name) == named_id("", typed)


def _digested(project: Project, state: State, typed: str, known: PastSession | None = None) -> Unsaved | None:
    if known and os.path.isdir(known.folder):
        project = find_project(known.folder)
    updater = Updater(project, state, time.time(), seconds=_READING_SECONDS)
    place = (known.host, known.session, "") if known else find_session(updater, typed)
    return read_session(updater, place) if place else None


def _without_turns(work: Unsaved, *notices: str) -> Excerpt:
    known = {name: getattr(work, name) for name in ("session", "host", "title", "branch", "folder")}
    session = PastSession(id=work.id[1:], kind="session", timestamp=to_iso(work.time), turns=0, **known)
    return Excerpt(session=session, turns=[], notices=notices)


def _with_digest(excerpt: Excerpt, work: Unsaved | None) -> SessionExcerpt:
    session = excerpt.session
    folder = work.folder if work and os.path.isdir(work.folder) else session.folder
    reopen = reopen_line(session.host, session.session, folder)
    return SessionExcerpt(**vars(excerpt), digest=digest_text(work) if work else "", reopen=reopen)
