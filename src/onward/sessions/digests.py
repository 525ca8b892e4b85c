"""Where digests are kept: a file for each session, and one catalog of cards that a hook can read at once.

Both live with the clone, so all work trees share them and they follow a move.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from onward.model.ids import session_handle, unsaved_id
from onward.model.record import Record
from onward.model.transcript import Ending
from onward.project.root import OPT_IN, Project
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.forgotten import may_keep_text
from onward.system import files
from onward.system.locks import BusyError, Lock

KEPT = 100
_VERSION = 1
_IDLE_KEPT = 1000
_IDLE_DIGESTS_KEPT = 20  # such a session may yet go on to do some work
_LOCK_SECONDS = 1


class Card(Record):
    """What lists need to know of a session that did some work. Its work is what followed its last save."""

    handle: str
    host: str
    session: str
    path: str  # of its transcript
    stamp: str  # of the transcript as it was read; empty if not to its end
    read_at: float
    modified: float
    saved: float
    time: float  # when its work last moved
    titles: Sequence[str]  # the best first
    root: str = ""  # the work tree that it ran in
    folders: Sequence[str] = ()  # all that it worked in
    branch: str = ""
    stop: str = ""  # the mark that ends it; else "replied", "asked" or "working"
    subagents: str = ""  # a stamp of their transcripts
    has_unsaved: bool = False
    loose_ends: Sequence[str] = ()
    uncommitted: Sequence[str] = ()
    plan: str = ""  # the title of its written plan
    outcome: str = ""
    clock: float = 0  # of its last entry
    inherited_until: float = 0  # of a fork: the clock of the session that it copied, as it stood then

    @property
    def whose(self) -> list[str]:
        """What tells whether it may be kept."""
        return [self.host, self.session, *self.folders]

    @property
    def is_finished(self) -> bool:
        """Whether, by its transcript alone, it left nothing for a successor."""
        return self.stop in ("finished", "replied") and not (self.loose_ends or self.uncommitted)

    @property
    def awaits_subagents(self) -> bool:
        """Whether there may be news though its own transcript has not changed."""
        return self.stop == "working" and bool(self.subagents)

    def work(self, ending: Ending) -> Unsaved:
        """The session as a briefing takes it."""
        return Unsaved(
            id=unsaved_id(self.host, self.session),
            host=self.host,
            session=self.session,
            time=self.time,
            ending=ending,
            outcome=self.outcome,
            is_whole=bool(self.stamp),
            title=next(iter(self.titles), ""),
            branch=self.branch,
            finished=self.is_finished,
        )


class Store:
    """A project's digests. Before `init` they last only as long as this object."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.is_lasting = project.is_opted_in()
        # A plain folder keeps them in `.onward/`, where a download could bring forged ones.
        self._key = [_VERSION, "" if project.common_dir else files.stamp(project.private(OPT_IN))]
        self._loaded: dict[str, dict[str, Any]] = {}
        self.cards: dict[str, Card] = {}
        self.idle: dict[str, str] = {}  # sessions that did no work, by handle, with their stamps
        self._stamp = ""
        self._read_catalog()

    def newest_first(self) -> list[Card]:
        return sorted(self.cards.values(), key=lambda card: -card.time)

    def load(self, handle: str) -> dict[str, Any]:
        """What is kept of a session: its digest, its cursors and its account."""
        if handle not in self._loaded:
            self._loaded[handle] = self.read(handle) or {}
        return self._loaded[handle]

    def keep(self, handle: str, stamp: str, card: Card | None, kept: dict[str, Any]) -> None:
        """Store a session. One without a card did no work."""

        def change() -> None:
            self.cards.pop(handle, None)
            self.idle.pop(handle, None)
            self._loaded[handle] = kept
            self.write(handle, kept)
            if card:
                self.cards[handle] = card
            else:
                self.idle[handle] = stamp
            self._prune()

        self._changing(change)

    def drop(self, is_unwanted: Callable[..., bool]) -> None:
        """Remove the digests of some sessions, given by host, id and folders, and of forks, which copy."""

        def change() -> None:
            for name in files.names_in(self._path()):
                if name.isalnum() and len(name) == len(session_handle("", "")):
                    kept = self.read(name) or {}
                    is_fork = kept.get("digest", {}).get("inherited_until")
                    if is_fork or not kept.get("whose") or is_unwanted(*kept["whose"]):
                        files.remove(self._path(name))
                elif name.endswith(".tmp"):  # left by a write that was killed
                    files.remove(self._path(name))
            self.cards = {
                handle: card
                for handle, card in self.cards.items()
                if not (card.inherited_until or is_unwanted(*card.whose))
            }
            self._loaded.clear()

        if os.path.isdir(self._path()):
            self._changing(change, patience=10 * _LOCK_SECONDS)

    def read(self, name: str) -> Any:
        return files.read_cache(self._path(name), self._key) if self.is_lasting else None

    def write(self, name: str, value: object) -> None:
        if self.is_lasting:
            files.write_cache(self._path(name), value, self._key)

    def _changing(self, change: Callable[[], None], patience: float = _LOCK_SECONDS) -> None:
        try:
            lock = Lock(self._path("catalog.lock"), patience) if self.is_lasting else None
        except (OSError, BusyError):  # in a sandbox, or behind a stuck hook: a later run makes up for it
            lock, self.is_lasting = None, False
        if not lock:
            change()
            return
        with lock:
            if files.stamp(self._path("catalog")) != self._stamp:
                self._read_catalog()
            change()
            self.write("catalog", [[vars(card) for card in self.cards.values()], self.idle])
            self._stamp = files.stamp(self._path("catalog"))

    def _read_catalog(self) -> None:
        self._stamp = files.stamp(self._path("catalog"))
        cards, self.idle = self.read("catalog") or ([], {})
        self.cards = {stored["handle"]: Card(**stored) for stored in cards}

    def _prune(self) -> None:
        oldest = sorted(self.cards, key=lambda handle: -self.cards[handle].modified)[KEPT:]
        for handle in oldest:
            self.idle[handle] = self.cards.pop(handle).stamp
        if self.is_lasting:
            for handle in (*oldest, *list(self.idle)[-_IDLE_DIGESTS_KEPT - 3 : -_IDLE_DIGESTS_KEPT]):
                files.remove(self._path(handle))
        self.idle = dict(list(self.idle.items())[-_IDLE_KEPT:])

    def _path(self, *name: str) -> str:
        return self.project.private("digests", *name)


def may_digest(project: Project, host: str, session: str, *folders: str) -> bool:
    """Whether a session that worked in these folders may be digested or quoted at all."""
    return may_keep_text(host, session, project.root, *folders)


def sessions_that_edited(project: Project, path: str) -> list[Unsaved]:
    """The digested sessions that edited a project's file, saved or not, newest first."""
    store = Store(project)
    return [
        card.work("closed")
        for card in store.newest_first()
        if path in store.load(card.handle).get("edits", ()) and may_digest(project, *card.whose)
    ]


def drop_barred_digests(project: Project) -> None:
    """Remove the digests of sessions that are now forgotten or private."""
    Store(project).drop(lambda *whose: not may_digest(project, *whose))


def drop_digests(project: Project) -> None:
    """Remove them all. They are folded again from whichever transcripts still exist."""
    Store(project).drop(lambda *whose: True)


def note_backlog(project: Project, exists: bool) -> None:
    """Record whether a hook had to leave transcripts unread."""
    if not exists:
        files.remove(project.private("digests", "backlog.flag"))
    elif project.is_opted_in():
        files.write_cache(project.private("digests", "backlog.flag"), True)


def has_backlog(project: Project) -> bool:
    """Whether the background run has transcripts to read."""
    return os.path.exists(project.private("digests", "backlog.flag"))
