"""What this project's recent sessions did and did not save, told from their digests with no model."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

from onward.hosts.registry import HOSTS, enclosing_sessions, title_of
from onward.model.errors import explain
from onward.model.ids import session_handle
from onward.model.state import State
from onward.model.times import DAY, MINUTE, WEEK
from onward.model.transcript import Source
from onward.project import git
from onward.project.root import Project
from onward.sessions import endings, ownership
from onward.sessions.account.card import Card
from onward.sessions.account.telling import lines_of
from onward.sessions.account.unsaved import Recovery, Unsaved, work_of
from onward.sessions.account.work_trees import WorkTrees
from onward.sessions.database import StoreError
from onward.sessions.store import Session
from onward.sessions.update import Updater, locate

_TITLES = 3
_OLD_ONES_READ = 40
_CUT_OFF = ("limit", "throttled", "error", "died")


def recover(
    project: Project,
    state: State,
    now: float,
    *,
    asking: Session | None,
    own: bool = False,
) -> Recovery:
    """Other sessions' unsaved work, the last sessions' titles and, with `own`, the asker's unsaved work."""
    askers = [(asking.host, asking.id)] if asking else enclosing_sessions()
    scanner = _Scanner(Updater(project, state, now))
    own_work = scanner.own_work(asking) if own and asking else None
    scanner.catch_up(askers)
    cards = [card for card in scanner.digests.newest_first() if (card.host, card.session) not in askers]
    recovery = _Sorter(scanner, cards).sort_out()
    recovery.own = own_work
    recovery.problems = list(dict.fromkeys(scanner.problems))
    return recovery


def catch_up(project: Project, state: State, now: float) -> None:
    """For the background run: digest whatever is new, however long that takes."""
    _Scanner(Updater(project, state, now, math.inf)).catch_up(())


class _Scanner:
    """Brings the digests up to date."""

    def __init__(self, updater: Updater) -> None:
        self.updater = updater
        self.project = updater.project
        self.now = updater.now
        self.digests = updater.digests
        self.problems: list[str] = []
        self.seen: dict[str, Session] = {}  # those that hooks saw, by handle
        try:
            self.seen = {each.handle: each for each in ownership.seen_in(self.project, self.now - 2 * WEEK)}
        except StoreError as error:
            self.problems.append(explain(error))

    def catch_up(self, askers: Sequence[tuple[str, str]]) -> None:
        """Digest the transcripts that changed, newest first, for as long as there is time."""
        changed = {(source.host, source.session): source for source in self._changed()}
        newest_first = sorted(changed.values(), key=lambda source: -source.modified)
        recent = sum(self.now - source.modified < WEEK for source in newest_first)
        for source in newest_first[: recent + _OLD_ONES_READ]:
            if (source.host, source.session) in askers:
                continue
            if self._is_too_old_to_report(source) or self.updater.is_spent():
                break
            session = self.seen.get(session_handle(source.host, source.session))
            try:
                if source.unattended or (session and session.unattended):
                    self.digests.keep_idle(source, source.stamp, {})
                else:
                    self.updater.refresh(source)
            except Exception as error:  # other programs' files can hold anything
                self._report(source.host, error)

    def own_work(self, session: Session) -> Unsaved | None:
        try:
            return self.updater.account(session, is_own=True)
        except Exception as error:  # other programs' files can hold anything
            self._report(session.host, error)
            return None

    def _is_too_old_to_report(self, source: Source) -> bool:
        """Of a session too old for a notice, only the title could be wanted."""
        if self.now - source.modified < WEEK:
            return False
        return sum(card.modified > source.modified for card in self.digests.cards.values()) >= _TITLES

    def _changed(self) -> Iterator[Source]:
        """Transcripts that may hold something new: those that hooks saw, and those that only left a file."""
        cards = self.digests.cards.values()
        known = {card.stamp for card in cards if not card.awaits_subagents} | set(self.digests.idle.values())
        # With enough recent titles, nothing older than a week can be told of.
        has_titles = sum(self.now - card.modified < WEEK for card in cards) >= _TITLES
        since = self.now - WEEK if has_titles else 0
        watched = [each for each in self.seen.values() if each.seen > self.now - WEEK and not each.unattended]
        for card in cards:
            if not card.stamp:
                watched.append(Session(host=card.host, id=card.session, transcript=card.path))
        for host in HOSTS:
            try:
                yield from ownership.transcripts_of(self.project, host, since, known)
                for session in watched:
                    source = locate(session) if session.host == host else None
                    if source and source.stamp not in known:
                        yield source
            except Exception as error:  # other programs' files can hold anything
                self._report(host, error)

    def _report(self, host: str, error: Exception) -> None:
        self.problems.append(f"A session of {title_of(host)} could not be read. {explain(error)}")


class _Sorter:
    """Sorts digested sessions into the unfinished and the finished, by their cards and by git."""

    def __init__(self, scanner: _Scanner, cards: Sequence[Card]) -> None:
        self.updater = scanner.updater
        self.seen = scanner.seen
        self.now = scanner.now
        self.root = scanner.project.root
        self.all_cards = cards  # newest first
        self.branch = (git.current_branch(scanner.project) or "") if cards else ""
        on_branch = [card for card in cards if self._is_on_branch(card)]
        self.latest = (on_branch or [card for card in cards if card.root == self.root])[:1]
        news = [card for card in cards if self.now - card.time < WEEK or card in self.latest]
        self.cards = [self.updater.after_notes(card) for card in news]
        self.trees = WorkTrees(scanner.project, min((card.began for card in news), default=0))

    def sort_out(self) -> Recovery:
        recovery = Recovery(recent=[card.title for card in self.all_cards if card.title][:_TITLES])
        unsaved, finished, saved = [], [], []
        for card in self.cards:
            if endings.is_closed(card, self.updater.state) or endings.is_carried_on(card, self.all_cards):
                continue
            work = self._work(card)
            if card.handle in [latest.handle for latest in self.latest]:
                recovery.latest = work
            if self.now - card.time >= WEEK:
                continue
            if not work.finished:
                unsaved.append(work)
            elif card.has_unsaved:
                finished.append(work)
            elif work.outcome == "uncommitted":
                saved.append(work)
        recovery.unsaved, recovery.finished, recovery.saved = self._ranked(unsaved), finished, saved
        recovery.is_midway = self._is_midway({work.session for work in unsaved})
        return recovery

    def _work(self, card: Card) -> Unsaved:
        session = self.seen.get(card.handle)
        work = work_of(card, endings.ending_of(card, session, self.now))
        work.branch = self._branch_of(card)
        files = self.trees.files_of(card)
        work.lines = cache(lambda: lines_of(self.updater.unsaved_stretch(card), files))
        if not card.has_unsaved:
            work.finished = True
            work.outcome = "uncommitted" if files.uncommitted or files.stashed else "saved"
            return work
        # A hook may have seen a prompt, or an error, that the transcript lacks.
        is_cut_off = card.is_concluded and session is not None and work.ending in _CUT_OFF
        work.finished = not is_cut_off and endings.is_finished(card, files, self.all_cards)
        work.outcome = "committed" if files.committed else ""
        return work

    def _branch_of(self, card: Card) -> str:
        """Transcripts keep the branch from before a checkout; the turn-end hook looks for itself."""
        session = self.seen.get(card.handle)
        if not (session and session.branch):
            return card.branch
        is_current = session.seen + MINUTE > card.modified and not session.mid_turn
        return session.branch if is_current or not card.branch else card.branch

    def _is_on_branch(self, card: Card) -> bool:
        branch = self._branch_of(card)
        return branch == self.branch if branch else card.root == self.root

    def _is_here(self, card: Card) -> bool:
        return card.root == self.root or self._is_on_branch(card)

    def _is_midway(self, unfinished: set[str]) -> bool:
        """Whether the latest session here is unfinished. One that only talked does not stand in the way."""
        for card in filter(self._is_here, self.cards):
            if card.session in unfinished:
                return True
            if card.edits or card.ran_commands or card.note:
                return False
        return False

    def _ranked(self, unsaved: Sequence[Unsaved]) -> list[Unsaved]:
        """This place's first, by day. In a day one that was cut off leads, unless another has its files."""
        cards = {card.session: card for card in self.cards}
        touched: set[tuple[str, str]] = set()
        ranks = {}
        for work in unsaved:  # newest first
            card = cards[work.session]
            files = {(work.branch, path) for path in card.edits}
            is_pressing = work.ending in _CUT_OFF and touched.isdisjoint(files)
            touched |= files
            days = (unsaved[0].time - work.time) // DAY
            ranks[work.id] = (not self._is_here(card), days, not is_pressing, not self._is_on_branch(card))
        return sorted(unsaved, key=lambda work: ranks[work.id])
