"""What this project's recent sessions did and did not save, told from their digests with no model."""

import math
from collections.abc import Iterator, Sequence

from onward.hosts.registry import HOSTS, enclosing_sessions, title_of
from onward.model.errors import explain
from onward.model.ids import session_handle
from onward.model.record import replace
from onward.model.state import State
from onward.model.times import DAY, MINUTE, WEEK
from onward.model.transcript import Source
from onward.project import git
from onward.project.root import Project
from onward.sessions import endings, ownership
from onward.sessions.account.card import Card
from onward.sessions.account.passages import short_path
from onward.sessions.account.unsaved import Recovery, Unsaved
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
    unsaved, finished = scanner.sort_out(cards)
    titles = {work.session: work.title for work in (*unsaved, *finished)}
    recent = [titles.get(card.session, card.titles[0]) for card in cards if card.titles]
    return Recovery(
        unsaved=unsaved,
        finished=finished,
        own=own_work,
        recent=recent[:_TITLES],
        problems=list(dict.fromkeys(scanner.problems)),
    )


def catch_up(project: Project, state: State, now: float) -> None:
    """For the background run: digest whatever is new, however long that takes."""
    _Scanner(Updater(project, state, now, math.inf)).catch_up(())


class _Scanner:
    def __init__(self, updater: Updater) -> None:
        self.updater = updater
        self.project = updater.project
        self.now = updater.now
        self.digests = updater.digests
        self.later_commits = endings.LaterCommits(self.project, self.now)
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

    def sort_out(self, cards: Sequence[Card]) -> tuple[list[Unsaved], list[Unsaved]]:
        """The unfinished sessions, the most pressing first, and the finished ones."""
        unsaved: list[Unsaved] = []
        finished: list[Unsaved] = []
        taken: set[str] = set()
        for card in self._news(cards):
            work = self._work(card)
            work.title = next((title for title in card.titles if title not in taken), work.title)
            taken.add(work.title)
            self._add_account(work, card)
            if work.finished:
                finished.append(work)
            else:
                unsaved.append(work)
        if len(unsaved) > 1:
            _rank(unsaved, cards, git.current_branch(self.project) or "")
        return unsaved, finished

    def own_work(self, session: Session) -> Unsaved | None:
        try:
            return self.updater.account(session, is_own=True)
        except Exception as error:  # other programs' files can hold anything
            self._report(session.host, error)
            return None

    def _news(self, cards: Sequence[Card]) -> Iterator[Card]:
        for stored in cards:
            if self.now - stored.time >= WEEK:
                continue
            card = self.updater.after_saves(stored)
            if not card or endings.is_carried_on(card, cards):
                continue
            if endings.is_news(card, self.updater.state, self.now):
                yield card

    def _add_account(self, work: Unsaved, card: Card) -> None:
        vars(work).update(self.digests.load(card.handle).get("account", {}))
        settled = set(map(short_path, self.later_commits.of(card)))
        work.passages = [p for p in work.passages if not (p[1].startswith("Uncommitted") and p[3] in settled)]

    def _work(self, card: Card) -> Unsaved:
        session = self.seen.get(card.handle)
        work = card.work(endings.ending_of(card, session, self.now))
        # Transcripts keep the branch from before a checkout; the turn-end hook looks for itself.
        if session and session.branch:
            is_current = session.seen + MINUTE > card.modified and not session.mid_turn
            if is_current or not card.branch:
                work.branch = session.branch
        if endings.is_finished_elsewhere(self.digests, card, self.later_commits.of(card)):
            return replace(work, finished=True, outcome="committed")
        # A hook may have seen a prompt, or an error, that the transcript lacks.
        is_cut_off = work.ending in _CUT_OFF and session is not None
        return replace(work, finished=work.finished and not is_cut_off)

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


def _rank(unsaved: list[Unsaved], cards: Sequence[Card], branch: str) -> None:
    """Within a day of the latest, one that was cut off leads, unless another went on with its files."""
    by_session = {card.session: card for card in cards}
    touched: set[tuple[str, str]] = set()
    pressing = set()
    for work in unsaved:  # newest first
        files = {(work.branch, path) for path in by_session[work.session].uncommitted}
        if work.ending in _CUT_OFF and touched.isdisjoint(files):
            pressing.add(work.id)
        touched |= files
    latest = max((work.time for work in unsaved), default=0)
    unsaved.sort(key=lambda w: ((latest - w.time) // DAY, w.id not in pressing, w.branch not in ("", branch)))
