"""Bringing a session's digest up to date with its transcript, from where it was last read."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from onward.hosts.protocols import Reader
from onward.hosts.registry import reader_of
from onward.model.ids import digest as checksum
from onward.model.ids import session_handle, unsaved_id
from onward.model.record import Record, replace
from onward.model.state import State
from onward.model.times import MINUTE
from onward.model.transcript import Batch, Limit, Source
from onward.project.identity import identity
from onward.project.root import Project
from onward.sessions import ownership, rate_limits, store
from onward.sessions.account import describe
from onward.sessions.account.card import Card
from onward.sessions.account.digest import Digest
from onward.sessions.account.standing import Standing
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.database import StoreError
from onward.sessions.digests import Digests
from onward.sessions.privacy import may_keep
from onward.sessions.store import Session

# Of the processor's time, which reads some 60 MB. The background run reads the rest.
READING_SECONDS = 1.0


class Reading(Record):
    """A digest, and how far its transcripts have been read."""

    digest: Digest
    cursor: str
    subagents: dict[str, list[str]]  # for each, its stamp if it was read to the end, and its cursor
    is_whole: bool = False
    subagents_stamp: str = ""


def locate(session: Session) -> Source | None:
    """A session's transcript as it stands, if its host has a reader and it still exists."""
    reader = reader_of(session.host)
    return reader.locate(session.id, session.transcript) if reader and session.id else None


class Updater:
    """Refreshes digests until its time is spent."""

    def __init__(self, project: Project, state: State, now: float, seconds: float = READING_SECONDS) -> None:
        self.project = project
        self.state = state
        self.now = now
        self.digests = Digests(project)
        self._deadline = time.process_time() + seconds

    def is_spent(self) -> bool:
        """Whether it is time to stop."""
        return time.process_time() > self._deadline

    def refresh(self, source: Source) -> Card | None:
        """A session's card, or None if it did no work or may not be digested."""
        handle, reader = session_handle(source.host, source.session), reader_of(source.host)
        if not reader or self.digests.idle.get(handle) == source.stamp:
            return None
        card = self.digests.cards.get(handle)
        if card and card.stamp == source.stamp and not _has_subagent_news(card, reader, source):
            return self.after_saves(card)
        reading = self._read(source, reader)
        if not reading:
            return None
        stamp = source.stamp if reading.is_whole else ""
        facts = {
            "handle": handle,
            "host": source.host,
            "session": source.session,
            "path": source.path,
            "stamp": stamp,
            "read_at": self.now,
            "modified": source.modified,
            "subagents": reading.subagents_stamp,
        }
        card, kept = describe.describe(reading.digest, self.project, self._saved(source.session), facts)
        kept["whose"] = [source.host, source.session, *reading.digest.folders]
        kept["digest"] = reading.digest.stored()
        kept["cursor"] = reading.cursor
        kept["others"] = reading.subagents
        if card:
            self.digests.keep(card, kept)
        else:
            self.digests.keep_idle(source, stamp, kept)
        self._register(source, reading.digest, card)
        return card

    def after_saves(self, card: Card) -> Card | None:
        """The card with what its session has saved since taken into account. That needs no transcript."""
        saved = self._saved(card.session)
        if card.saved == saved:
            return card
        kept = self.digests.load(card.handle)
        if not kept:
            return card
        facts = {name: getattr(card, name) for name in describe.READING}
        renewed, account = describe.describe(Digest(kept["digest"]), self.project, saved, facts)
        if renewed:
            self.digests.keep(renewed, kept | account)
        return renewed

    def edits(self, session: Session) -> dict[str, float]:
        """The files that a session has edited, each with when it last did."""
        with suppress(Exception):  # not worth an error here; the next briefing reports it
            source = locate(session)
            if source and self.refresh(source):
                edits: dict[str, float] = self.digests.load(session.handle)["edits"]
                return edits
        return {}

    def account(self, session: Session, *, is_own: bool = False) -> Unsaved | None:
        """What a session did, be it work or not; for the session itself, since its last save."""
        digest, is_whole = Digest(), True
        reader, source = reader_of(session.host), locate(session)
        if reader and source:
            reading = self._read(source, reader)
            if reading:
                digest, is_whole = reading.digest, reading.is_whole
        elif session.handle in self.digests.cards:
            digest = Digest(self.digests.load(session.handle).get("digest"))
        standing = Standing(digest, self._saved(session.id) if is_own else 0, self.project.work_trees())
        if not (standing.requests or standing.edits or standing.plan or standing.open_steps):
            return None
        ownership.remember_project(self.project)  # no hook may have run since it moved
        return Unsaved(
            id=unsaved_id(session.host, session.id),
            host=session.host,
            session=session.id,
            time=standing.time(),
            ending="running" if is_own else "closed",
            branch=digest.last("branch").text,
            title=next(iter(describe.titles(standing)), ""),
            is_whole=is_whole,
            folder=ownership.Owners().where_now(digest.about.folder, identity(self.project)),
            **describe.details(standing, is_own=is_own),
        )

    def _read(self, source: Source, reader: Reader) -> Reading | None:
        """Fold in what is new. A session's text enters only here, so this is where privacy is checked."""
        kept = self.digests.load(session_handle(source.host, source.session))
        whose = kept.get("whose") or [source.host, source.session]
        if not may_keep(*whose, self.project.root):
            return None
        if "digest" not in kept:
            kept = {}
        reading = Reading(
            digest=Digest(kept.get("digest")), cursor=kept.get("cursor", ""), subagents=kept.get("others", {})
        )
        self._fold_main(source, reader, reading)
        whose = [source.host, source.session, *reading.digest.folders]
        if not may_keep(*whose):
            self.digests.keep_idle(source, "", {"whose": whose})
            return None
        if reading.is_whole:
            subagents = sorted(reader.subagents(source), key=lambda subagent: subagent.modified)
            reading.subagents_stamp = _joint_stamp(subagents)
            reading.is_whole = all(self._fold_subagent(subagent, reader, reading) for subagent in subagents)
        return reading

    def _fold_main(self, source: Source, reader: Reader, reading: Reading) -> None:
        inherited_until = reading.digest.inherited_until
        limits = []
        batches = reader.read(source, reading.cursor)
        for batch in self._in_time(batches):
            if batch.restarted:
                reading.digest, reading.subagents = Digest(), {}
            for entry in batch.entries:
                reading.digest.add(entry)
            limits += [entry for entry in batch.entries if isinstance(entry, Limit)][-8:]
            reading.cursor = batch.cursor
        reading.is_whole = next(batches, None) is None
        if reading.digest.inherited_until > inherited_until and self._may_copy_private(
            source, reading.digest
        ):
            reading.digest.disinherit()
        if self.digests.is_lasting:
            rate_limits.record(limits)

    def _fold_subagent(self, source: Source, reader: Reader, reading: Reading) -> bool:
        """Fold in a subagent's transcript, and say whether its end was reached."""
        stamp, cursor = reading.subagents.get(source.subagent, ("", ""))
        if stamp == source.stamp:
            return True
        if self.is_spent():
            return False
        batches = reader.read(source, cursor)
        for batch in self._in_time(batches):
            for entry in batch.entries:
                reading.digest.add_delegated(entry)
            cursor = batch.cursor
        is_whole = next(batches, None) is None
        reading.subagents[source.subagent] = [source.stamp if is_whole else "", cursor]
        return is_whole

    def _in_time(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """The batches that there is time for, and at least one."""
        for batch in batches:
            yield batch
            if self.is_spent():
                return

    def _may_copy_private(self, fork: Source, digest: Digest) -> bool:
        """True if this fork may have copied a private or forgotten session.

        A fork does not name its parent, so any such session of that time could be it.
        """
        others = ownership.transcripts_of(self.project, fork.host, digest.inherited_until - MINUTE)
        return not all(may_keep(other.host, other.session) for other in others)

    def _register(self, source: Source, digest: Digest, card: Card | None) -> None:
        if not self.digests.is_lasting:
            return
        with suppress(StoreError):  # the next reading makes up for it
            session = ownership.Owners().place(source, digest.about.folder)
            if card and card.titles and not (card.saved and session.title):
                session = replace(session, title=card.titles[0])
            if session != store.load(source.host, source.session):
                store.register([session])

    def _saved(self, session: str) -> float:
        return self.state.saves.get(session, 0)


def _has_subagent_news(card: Card, reader: Reader, source: Source) -> bool:
    return card.awaits_subagents and card.subagents != _joint_stamp(reader.subagents(source))


def _joint_stamp(sources: Iterable[Source]) -> str:
    stamps = sorted(source.stamp for source in sources)
    return checksum(" ".join(stamps).encode()) if stamps else ""
