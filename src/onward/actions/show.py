"""`onward show`: whatever an id names, in full."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from onward.documents.read import read_documents
from onward.hosts.command_line import reopen_line
from onward.index import indexer
from onward.index.asked import Asked
from onward.index.browse import (
    Excerpt,
    PastSession,
    described,
    find_conversation,
    find_handoff,
    last_turns,
    read_page,
)
from onward.index.catalog import Catalog
from onward.index.display import LAST_TURNS_BYTES, SessionExcerpt, digest_text, room_for_turns
from onward.index.indexer import Progress, consult
from onward.model.errors import OnwardError, UsageError, explain
from onward.model.handoff import Handoff, item_id
from onward.model.ids import handoff_meant, kind_of, matches, named_id
from onward.model.record import Record, replace
from onward.model.state import Note, State, fold, undone_ids
from onward.model.times import to_iso
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state, read_all
from onward.sessions import lookup, ownership, store
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.recovery import read_threads
from onward.sessions.store import Session
from onward.sessions.update import Updater

Check = Callable[[str, str, str], None]  # takes a session's host, id and folder, and raises to refuse it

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
    check: Check | None = None,
) -> Shown:
    """Find a handoff, item, row or session by its id, or an item by its name.

    A session comes with its last turns, unless `around`, `start` or `whole` chooses others. Without
    `with_turns`, one that has an account comes with none, which spares updating the index.
    """
    found = find_project(project)
    if kind_of(id) == "session" and lookup.find_session(id, found):  # which spares reading every handoff
        state = load_state(found).state
    else:
        handoffs = read_all(found)[0]
        state = fold(handoffs)
        saved = _saved(found, handoffs, state, id)
        if saved:
            return saved
    if check:
        _check_unread(found, id, check)
    excerpt = _session(found, state, id, around, start, whole=whole, progress=progress, with_turns=with_turns)
    if check:  # a subagent or a note is known only by now
        check(excerpt.session.host, excerpt.session.session, excerpt.session.folder)
    return Shown(excerpt=excerpt)


def _session(
    found: Project,
    state: State,
    id: str,
    around: int | None,
    start: int | None,
    *,
    whole: bool,
    progress: Progress | None,
    with_turns: bool,
) -> Excerpt:
    """The session or session note with this id, with its account if it has one."""
    is_paging = around is not None or start is not None
    work = None
    if not is_paging:
        work = _account(found, state, lookup.find_session(id, found))
    if work and not with_turns:
        return _with_digest(_without_turns(work), work, whole)
    try:
        excerpt = show_session(
            id,
            project=found.root,
            around=around,
            start=start,
            whole=whole,
            progress=progress,
            room=room_for_turns(work),
        )
    except OnwardError as error:
        if not work:
            raise
        excerpt = _without_turns(work, explain(error))
    if work:
        return _with_digest(excerpt or _without_turns(work), work, whole)

    if not excerpt:
        raise OnwardError(f"Nothing has the id {id!r}", "see `onward log` or `onward sessions` for the ids")
    if excerpt.session.kind != "session":
        return excerpt
    if whole or not is_paging:  # a subagent, or a session that the indexer has only now met
        work = _account(found, state, store.load(excerpt.session.host, excerpt.session.session))
    return _with_digest(excerpt, work, whole)


def _check_unread(project: Project, typed: str, check: Check) -> None:
    """Reading a session puts its text into the index, so a refusal has to come first."""
    session = lookup.find_session(typed, project)
    if not session:
        with suppress(OnwardError):  # reading says what is wrong with the index
            indexer.update(project)
        session = lookup.find_session(typed, project)
    if session and (session.folder or session.owner not in ownership.identities_of(project)):
        check(session.host, session.id, session.folder)


def _saved(project: Project, handoffs: Sequence[Handoff], state: State, typed: str) -> Shown | None:
    """The handoff, item or row with this id."""
    handoff = _named_handoff(handoffs, state, typed) or _holder_of_item(handoffs, state, typed)
    if not handoff:
        for row in read_documents(project, state).rows:
            if matches(typed, row.id):
                return Shown(row=row)
        return None
    if handoff.forgotten:
        raise OnwardError(f"Handoff {typed} was forgotten", "see `onward log` for the others")
    note = state.notes.get(handoff.id)
    if note:
        handoff = replace(handoff, summary=note.summary)  # which may have been reworded since
    return Shown(handoff=handoff, is_open=bool(note), is_undone=handoff.id in undone_ids(handoffs))


def _named_handoff(handoffs: Sequence[Handoff], state: State, typed: str) -> Handoff | None:
    """The briefing shows open notes, so a short id means the open one."""
    by_id = {handoff.id: handoff for handoff in handoffs}
    return by_id.get(handoff_meant(typed, state.notes) or handoff_meant(typed, by_id))


def _holder_of_item(handoffs: Sequence[Handoff], state: State, typed: str) -> Handoff | None:
    """The handoff that last saved an item with this id or name. Open items come first, even reworded."""
    name = named_id("", typed)
    holders = set()
    for key, fact in state.facts.items():
        if matches(typed, key) or named_id("", fact.name) == name:
            holders.add(fact.handoff)
    for handoff in reversed(handoffs):
        if handoff.id in holders:
            return handoff
    for handoff in reversed(handoffs):
        for item in handoff.items:
            if matches(typed, item_id(item, handoff.branch)) or named_id("", item.name) == name:
                return handoff
    return None


def show_session(
    id: str,
    *,
    project: Folder = ".",
    around: int | None = None,
    start: int | None = None,
    whole: bool = False,
    progress: Progress | None = None,
    room: int = LAST_TURNS_BYTES,
) -> Excerpt | None:
    """A page of turns, or with `whole` all of them uncut. Returns None if no session or note has this id."""
    if around is not None and start is not None:
        raise UsageError("--around and --from each choose the turns", "give only one")
    here = find_project(project)

    def read(catalog: Catalog) -> Excerpt | None:
        row = find_conversation(catalog, id, here) or find_handoff(catalog, id, here)
        if not row:
            return None
        if row["kind"] == "session" and around is None and start is None and not whole:
            turns = last_turns(catalog.database, row, room)
        else:
            turns = read_page(catalog.database, row, around, start, whole=whole)
        return Excerpt(session=described(catalog, row), turns=turns)

    excerpt, notices = consult(here, read, progress, Asked(session=id))
    if excerpt:
        excerpt.notices = notices
    return excerpt


def _account(here: Project, state: State, session: Session | None) -> Unsaved | None:
    """What a session did, within its thread, as seen from the project where it started."""
    if not session:
        return None
    project = here
    if session.owner not in ownership.identities_of(here):
        folder = ownership.Owners().where_now(session.folder, session.owner)
        if os.path.isdir(folder):
            project = find_project(folder)
            state = load_state(project).state
    now = time.time()
    work = Updater(project, state, now, seconds=_READING_SECONDS).account(session)
    return read_threads(project, state, now).with_thread(session, work)


def _without_turns(work: Unsaved, *notices: str) -> Excerpt:
    session = PastSession(
        id=work.id.removeprefix("u"),
        kind="session",
        session=work.session,
        host=work.host,
        timestamp=to_iso(work.time),
        title=work.title,
        branch=work.branch,
        folder=work.folder,
        turns=0,
    )
    return Excerpt(session=session, turns=[], notices=notices)


def _with_digest(excerpt: Excerpt, work: Unsaved | None, whole: bool) -> SessionExcerpt:
    session = excerpt.session
    folder = work.folder if work and os.path.isdir(work.folder) else session.folder
    reopen = reopen_line(session.host, session.session, folder)
    digest = digest_text(work, () if whole else excerpt.turns) if work else ""
    return SessionExcerpt(**vars(excerpt), digest=digest, reopen=reopen)
