"""Bringing a session's digest up to date with its transcript, from where it was last read."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

from onward.hosts.protocols import Reader
from onward.hosts.registry import reader_of
from onward.model.ids import digest as checksum
from onward.model.ids import session_handle
from onward.model.state import State
from onward.model.times import MINUTE
from onward.model.transcript import Batch, Limit, Source
from onward.project.root import Project
from onward.sessions import rate_limits
from onward.sessions.account.describe import READING, describe
from onward.sessions.account.digest import Digest
from onward.sessions.digests import Card, Store, may_digest, note_backlog
from onward.sessions.store import Session

# Of the processor's time. That reads some 20 MB; the background run reads the rest.
HOOK_SECONDS = 0.3


def keep_up(project: Project, session: Session, state: State, now: float) -> Card | None:
    """For the hook at a turn's end: fold in what is new, and record the host's allowance."""
    updater = Updater(project, state, now, seconds=HOOK_SECONDS)
    source = None if session.unattended else locate(session.host, session.id, session.transcript)
    card = updater.refresh(source) if source else None
    if updater.is_behind:
        note_backlog(project, True)
    return card


def unsaved_edits(project: Project, session: Session, state: State, now: float) -> int:
    """How many files a session has edited since its last save."""
    return sum(
        edited >= state.saves.get(session.id, -1) + 1
        for edited in edits(project, session, state, now).values()
    )


def edits(project: Project, session: Session, state: State, now: float) -> dict[str, float]:
    """The files that a session has edited, each with when it last did."""
    updater = Updater(project, state, now, seconds=HOOK_SECONDS)
    try:
        source = locate(session.host, session.id, session.transcript)
        card = updater.refresh(source) if source else None
    except Exception:  # not worth an error here; the next briefing reports it
        return {}
    return updater.store.load(card.handle).get("edits", {}) if card else {}


def locate(host: str, session: str, path: str) -> Source | None:
    """A session's transcript as it stands, if its host has a reader and it still exists."""
    return reader.locate(session, path) if session and (reader := reader_of(host)) else None


class Updater:
    """Refreshes digests until its time is spent."""

    def __init__(self, project: Project, state: State, now: float, *, seconds: float) -> None:
        self.project, self.state, self.now = project, state, now
        self.store = Store(project)
        self.is_behind = False
        self._deadline = time.process_time() + seconds

    def is_spent(self) -> bool:
        """Whether it is time to stop. Ask only with more to do."""
        self.is_behind = self.is_behind or time.process_time() > self._deadline
        return self.is_behind

    def refresh(self, source: Source) -> Card | None:
        """A session's card, or None if it did no work or may not be digested."""
        handle, reader = session_handle(source.host, source.session), reader_of(source.host)
        card = self.store.cards.get(handle)
        if not reader or self.store.idle.get(handle) == source.stamp:
            return None
        if not may_digest(self.project, source.host, source.session):
            return None
        is_current = card and card.stamp == source.stamp
        if card and is_current and (not card.awaits_subagents or card.subagents == _stamp(reader, source)):
            return self.after_saves(card)
        if (whose := self.store.load(handle).get("whose")) and not may_digest(self.project, *whose):
            return None
        digest, kept, is_whole = self.fold(source, reader)
        whose = [source.host, source.session, *digest.folders]
        if not may_digest(self.project, *whose):
            self.store.keep(handle, "", None, {"whose": whose})
            return None
        stamp = source.stamp if is_whole else ""
        reading = {"handle": handle, "host": source.host, "session": source.session, "path": source.path}
        facts = {
            "stamp": stamp,
            "read_at": self.now,
            "modified": source.modified,
            "subagents": kept.pop("stamp"),
        }
        card, account = describe(digest, self.project, self._saved(source.session), reading | facts)
        kept |= {"whose": whose, "digest": digest.stored(), **account}
        self.store.keep(handle, stamp, card, kept)
        return card

    def after_saves(self, card: Card) -> Card | None:
        """The card with what its session has saved since taken into account. That needs no transcript."""
        if card.saved == self._saved(card.session) or not (kept := self.store.load(card.handle)):
            return card
        reading = {name: getattr(card, name) for name in READING}
        renewed, account = describe(Digest(kept["digest"]), self.project, self._saved(card.session), reading)
        self.store.keep(card.handle, card.stamp, renewed, kept | account)
        return renewed

    def fold(self, source: Source, reader: Reader) -> tuple[Digest, dict[str, Any], bool]:
        """The digest with what is new folded in, its cursors, and whether they are at the end."""
        kept = self.store.load(session_handle(source.host, source.session))
        digest, cursor, others = (
            Digest(kept.get("digest")),
            kept.get("cursor", ""),
            dict(kept.get("others", {})),
        )
        limits: list[Limit] = []

        def take(batch: Batch) -> None:
            nonlocal digest, cursor
            if batch.restarted:
                digest = Digest()
                others.clear()
            for entry in batch.entries:
                digest.add(entry)
            limits.extend([entry for entry in batch.entries if isinstance(entry, Limit)][-8:])
            cursor = batch.cursor

        inherited_until = digest.inherited_until
        is_whole = self._read(reader.read(source, cursor), take)
        if digest.inherited_until > inherited_until and self._may_copy_a_private_one(source, digest):
            digest.disinherit()
        subagents = sorted(reader.subagents(source), key=lambda other: other.modified) if is_whole else []
        for subagent in subagents:
            is_whole = is_whole and self._fold_subagent(subagent, reader, digest, others)
        if limits and self.store.is_lasting:
            rate_limits.record(limits)
        return digest, {"cursor": cursor, "others": others, "stamp": _joined(subagents)}, is_whole

    def _may_copy_a_private_one(self, fork: Source, digest: Digest) -> bool:
        """A fork does not name its parent, so any private or forgotten session of that time could be it."""
        from onward.sessions.scan import transcripts

        others = transcripts(self.project, fork.host, digest.inherited_until - MINUTE)
        return not all(may_digest(self.project, other.host, other.session) for other in others)

    def _fold_subagent(self, source: Source, reader: Reader, digest: Digest, cursors: dict[str, Any]) -> bool:
        stamp, cursor = cursors.get(source.subagent, ("", ""))
        if stamp == source.stamp:
            return True

        def take(batch: Batch) -> None:
            for entry in batch.entries:
                digest.add_delegated(entry)
            cursors[source.subagent] = ["", batch.cursor]

        if self.is_spent() or not self._read(reader.read(source, cursor), take):
            return False
        cursors[source.subagent] = [source.stamp, cursors.get(source.subagent, ("", ""))[1]]
        return True

    def _read(self, batches: Iterator[Batch], take: Callable[[Batch], None]) -> bool:
        """Take batches until they or the time run out, and say whether it was they."""
        for number, batch in enumerate(batches):
            is_late = number > 0 and time.process_time() > self._deadline
            take(batch)
            if is_late and (following := next(batches, None)):
                take(following)
                self.is_behind = True
                return False
        return True

    def _saved(self, session: str) -> float:
        return self.state.saves.get(session, 0)


def _stamp(reader: Reader, source: Source) -> str:
    return _joined(list(reader.subagents(source)))


def _joined(sources: list[Source]) -> str:
    return checksum(" ".join(sorted(source.stamp for source in sources)).encode()) if sources else ""
