"""Bringing sessions' digests up to date with their transcripts, from where each was last read."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from onward.hosts.protocols import Reader
from onward.hosts.registry import reader_of
from onward.model.errors import explain
from onward.model.ids import digest as checksum
from onward.model.ids import session_handle
from onward.model.record import Record, replace
from onward.model.state import REMEMBERED_SESSIONS, LastNote, State
from onward.model.times import WEEK
from onward.model.transcript import Batch, Limit, Source
from onward.project.cache import SCANNED
from onward.project.identity import identity
from onward.project.root import Project
from onward.sessions import ownership, rate_limits, store
from onward.sessions.account.card import Card, Stretch, describe, is_worth_a_card, since_note
from onward.sessions.account.digest import Digest
from onward.sessions.account.quoting import shorten
from onward.sessions.account.telling import lines_of
from onward.sessions.account.unsaved import Unsaved, work_of
from onward.sessions.account.work_trees import WorkTrees
from onward.sessions.database import StoreError
from onward.sessions.digests import Digests, is_barred_copy
from onward.sessions.privacy import may_keep
from onward.sessions.store import Session
from onward.system.files import is_within

# Of the processor's time, which reads some 60 MB. The background run reads the rest.
READING_SECONDS = 1.0
_ALWAYS_READ = 20  # of the newest sessions with edits, however little patience there is
_OWN_REQUESTS = 12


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
        self.problems: list[str] = []
        self._started = time.process_time()
        self._seconds = seconds
        self._seen: dict[str, Session] = {}
        self._seen_since = float("inf")

    @cached_property
    def _claim(self) -> ownership.Claim:
        return ownership.Claim(self.project)

    def is_spent(self) -> bool:
        """Whether it is time to stop."""
        return time.process_time() - self._started > self._seconds

    def seen_since(self, moment: float) -> dict[str, Session]:
        """The project's sessions for which a hook has run since then, by handle."""
        if moment < self._seen_since:
            try:
                self._seen = {each.handle: each for each in self._claim.seen_since(moment)}
                self._seen_since = moment
            except StoreError as error:  # the transcripts tell nearly as much
                self.problems.append(explain(error))
        return self._seen

    def catch_up(
        self, patience: float, besides: Collection[tuple[str, str]] = (), *, is_thorough: bool = False
    ) -> None:
        """Digest the transcripts that changed, newest first, apart from those of these hosts' sessions.

        Beyond the newest few, another is begun only while the patience lasts. Once a thorough run has met
        every transcript, others look no further back than a week before the newest that was digested.
        """
        seen = self.seen_since(self.now - 2 * WEEK)
        changed = {}
        for source in (*self._unread(is_thorough), *self._watched(seen.values())):
            if (source.host, source.session) not in besides:
                changed[source.host, source.session] = source

        with_edits = 0
        for source in sorted(changed.values(), key=lambda source: -source.modified):
            is_impatient = with_edits >= _ALWAYS_READ and time.process_time() - self._started > patience
            if is_impatient or self.is_spent():
                return
            session = seen.get(session_handle(source.host, source.session))
            with ownership.reporting(source.host, self.problems):
                if source.unattended or (session and session.unattended):
                    self.digests.keep_idle(source, source.stamp, {})
                    continue
                card = self.refresh(source)
                if card and card.edits:
                    with_edits += 1
        if is_thorough and not self.problems:
            SCANNED.write(self.project, True, sorted(self._claim.folders))

    def _unread(self, is_thorough: bool) -> Iterator[Source]:
        """The changed transcripts that lie where the hosts keep this project's."""
        try:
            since = 0.0
            if not is_thorough and SCANNED.read(self.project, sorted(self._claim.folders)):
                since = max((card.modified - WEEK for card in self.digests.cards.values()), default=0)
            yield from self._claim.transcripts(since, self.digests.stamps(), self.problems)
        except StoreError as error:
            self.problems.append(explain(error))

    def _watched(self, seen: Iterable[Session]) -> Iterator[Source]:
        """The changed transcripts that a hook told of lately or that are half read, wherever they lie."""
        watched = [each for each in seen if each.seen > self.now - WEEK and not each.unattended]
        for card in self.digests.cards.values():
            if not card.stamp:
                watched.append(Session(host=card.host, id=card.session, transcript=card.path))
        known = self.digests.stamps()
        for session in watched:
            with ownership.reporting(session.host, self.problems):
                source = locate(session)
                if source and source.stamp not in known:
                    yield source

    def refresh(self, source: Source) -> Card | None:
        """A session's card, or None if it did no work or may not be digested."""
        handle, reader = session_handle(source.host, source.session), reader_of(source.host)
        if not reader or self.digests.idle.get(handle) == source.stamp:
            return None
        card = self.digests.cards.get(handle)
        if card and card.stamp == source.stamp and not _has_subagent_news(card, reader, source):
            return self.after_notes(card)
        reading = self._read(source, reader)
        if not reading:
            return None
        kept = {
            "whose": [source.host, source.session, *reading.digest.folders],
            "digest": reading.digest.stored(),
            "cursor": reading.cursor,
            "others": reading.subagents,
        }
        card = self._card(source, reading, self.state.last_notes.get(source.session))
        if not is_worth_a_card(reading.digest):
            self.digests.keep_idle(source, card.stamp, kept)
            self._register(source, reading.digest, "")
            return None
        self.digests.keep(card, kept)
        self._register(source, reading.digest, card.title)
        return card

    def after_notes(self, card: Card) -> Card:
        """The card with what its session has saved since taken into account. That needs no transcript."""
        note = self.state.last_notes.get(card.session)
        if card.note == (note.id if note else ""):
            return card
        if not note and len(self.state.last_notes) >= REMEMBERED_SESSIONS:  # only too old to be remembered
            return card
        kept = self.digests.load(card.handle)
        if not kept:
            return card
        renewed = describe(card, Digest(kept["digest"]), self.project.work_trees(), note)
        self.digests.keep(renewed, kept)
        return renewed

    def unsaved_stretch(self, card: Card) -> Stretch:
        """What a digested session's last note does not cover."""
        digest = Digest(self.digests.load(card.handle).get("digest"))
        return since_note(digest, self.state.last_notes.get(card.session))

    def whole_stretch(self, card: Card) -> Stretch:
        """All that a digested session did."""
        return Stretch(Digest(self.digests.load(card.handle).get("digest")))

    def card_of(self, session: Session) -> Card | None:
        """A session's card as of now, if it has one and that can be had."""
        with suppress(Exception):  # not worth an error here; the next briefing reports it
            source = locate(session)
            return self.refresh(source) if source else None
        return None

    def account(self, session: Session, *, is_own: bool = False) -> Unsaved | None:
        """All that a session did, be it work or not. The session itself gets what its note does not cover."""
        note = self.state.last_notes.get(session.id) if is_own else None
        reader, source = reader_of(session.host), locate(session)
        reading = self._read(source, reader) if reader and source else None
        if source and reading:
            digest = reading.digest
            card = self._card(source, reading, note)
        elif session.handle in self.digests.cards and not source:
            digest = Digest(self.digests.load(session.handle).get("digest"))
            card = describe(self.digests.cards[session.handle], digest, self.project.work_trees(), note)
        else:
            return None
        ownership.remember_project(self.project)  # no hook may have run since it moved
        stretch = since_note(digest, note)
        files = cache(lambda: WorkTrees(self.project, card.began).files_of(card))
        if not (card.has_unsaved or files().uncommitted):
            return None
        work = work_of(card, "running" if is_own else "closed")
        # After a compaction, a session has its host's summary already.
        work.lines = cache(lambda: lines_of(stretch, files(), with_summary=not is_own, whole=not is_own))
        work.context = digest.context
        owners, owner = ownership.Owners(), identity(self.project)
        work.folder = owners.where_now(digest.about.folder, owner)
        work.root = owners.where_now(self._last_tree(digest, card), owner)
        if is_own:
            requests = [*stretch.requests[:1], *stretch.requests[1:][-_OWN_REQUESTS:]]
            work.requests = [shorten(request.text, 400) for request in requests]
        return work

    def _last_tree(self, digest: Digest, card: Card) -> str:
        """The work tree of a session's last edit or, if it made none, the one that it was last in."""
        trees = self.project.work_trees()
        for path in (*(edit.text for edit in reversed(digest.of("edit"))), digest.here):
            real = os.path.realpath(path)
            holders = [tree for tree in trees if is_within(real, tree)]
            if path and holders:
                return max(holders, key=len)
        return card.root

    def _card(self, source: Source, reading: Reading, note: LastNote | None) -> Card:
        card = Card(
            handle=session_handle(source.host, source.session),
            host=source.host,
            session=source.session,
            path=source.path,
            stamp=source.stamp if reading.is_whole else "",
            modified=source.modified,
            subagents=reading.subagents_stamp,
        )
        return describe(card, reading.digest, self.project.work_trees(), note)

    def _read(self, source: Source, reader: Reader) -> Reading | None:
        """Fold in what is new. A session's text enters only here, so this is where privacy is checked."""
        kept = self.digests.load(session_handle(source.host, source.session))
        whose = kept.get("whose") or [source.host, source.session]
        if not may_keep(*whose, self.project.root):
            return None
        if "cursor" not in kept:  # then it is read from its start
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
        has_copied_more = reading.digest.inherited_until > inherited_until
        if has_copied_more and is_barred_copy(self.project, source.host, reading.digest):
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

    def _register(self, source: Source, digest: Digest, title: str) -> None:
        if not self.digests.is_lasting:
            return
        with suppress(StoreError):  # the next reading makes up for it
            session = ownership.Owners().place(source, digest.about.folder)
            if title:
                session = replace(session, title=title)
            if session != store.load(source.host, source.session):
                store.register([session])


def _has_subagent_news(card: Card, reader: Reader, source: Source) -> bool:
    return card.awaits_subagents and card.subagents != _joint_stamp(reader.subagents(source))


def _joint_stamp(sources: Iterable[Source]) -> str:
    stamps = sorted(source.stamp for source in sources)
    return checksum(" ".join(stamps).encode()) if stamps else ""
