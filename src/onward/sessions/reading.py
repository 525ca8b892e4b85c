"""One session's account on request: for `show`, and for the session itself after a compaction."""

from __future__ import annotations

from collections.abc import Iterator

from onward.hosts.registry import HOSTS, reader_of
from onward.model.ids import session_handle, unsaved_id
from onward.project.identity import identity
from onward.project.root import Project
from onward.sessions import ownership, update
from onward.sessions.account import describe
from onward.sessions.account.digest import Digest
from onward.sessions.account.standing import Standing
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.digests import may_digest
from onward.sessions.scan import transcripts
from onward.sessions.store import KEPT, recent_sessions
from onward.sessions.update import Updater

Place = tuple[str, str, str]  # a session's host, its id and, if known, its transcript's path


def read_session(updater: Updater, place: Place, *, saved: float = 0, is_own: bool = False) -> Unsaved | None:
    """What a session did after that save, be it work or not. Its transcript may be gone."""
    host, session, _ = place
    if not (reader := reader_of(host)) or not may_digest(updater.project, host, session):
        return None
    if source := update.locate(*place):
        digest, _, is_whole = updater.fold(source, reader)
    else:
        digest, is_whole = Digest(updater.store.load(session_handle(host, session)).get("digest")), True
    if not may_digest(updater.project, host, session, *digest.folders):
        return None
    standing = Standing(digest, saved, updater.project.work_trees())
    if not (standing.requests or standing.edits or standing.plan or standing.open_steps):
        return None
    return Unsaved(
        id=unsaved_id(host, session),
        host=host,
        session=session,
        time=standing.time(),
        ending="running" if is_own else "closed",
        branch=digest.last("branch").text,
        title=next(iter(describe.titles(standing)), ""),
        is_whole=is_whole,
        folder=_where_now(updater.project, digest.about.folder),
        **describe.details(standing, is_own=is_own),
    )


def find_session(updater: Updater, typed: str) -> Place | None:
    """The project's session with this notice id, handle or id."""
    typed = typed.strip("[] ")
    handles = (typed.lower(), typed.lower().removeprefix("u"))
    named = (
        place for place in _places(updater) if typed == place[1] or session_handle(*place[:2]) in handles
    )
    return next(named, None)


def _where_now(project: Project, folder: str) -> str:
    ownership.remember_project(project)  # no hook may have run since it moved
    return ownership.where_now(folder, identity(project))


def _places(updater: Updater) -> Iterator[Place]:
    """The cheapest to find come first."""
    project = updater.project
    yield from ((card.host, card.session, card.path) for card in updater.store.cards.values())
    if project.is_opted_in():
        yield from ((seen.host, seen.id, seen.transcript) for seen in recent_sessions(project, KEPT))
    for host in HOSTS:
        try:
            yield from ((host, source.session, source.path) for source in transcripts(project, host))
        except Exception:  # other programs' files can hold anything; the index reports it
            continue
