"""What this project's recent sessions did and did not save, told from their digests with no model."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from onward.hosts.registry import HOSTS, enclosing_sessions, title_of
from onward.model.errors import explain
from onward.model.ids import session_handle
from onward.model.record import replace
from onward.model.state import State
from onward.model.times import DAY, MINUTE, WEEK
from onward.model.transcript import Source
from onward.project.git.refs import head
from onward.project.root import Project
from onward.sessions import endings, ownership, update
from onward.sessions.account.passages import short_path
from onward.sessions.account.unsaved import Recovery, Unsaved
from onward.sessions.digests import Card, may_digest, note_backlog
from onward.sessions.store import KEPT, Session, load_session, recent_sessions

COMMAND_SECONDS = 5
_TITLES = 3
_SESSIONS_IN_A_HOOK = 16
_FINISHED_IN_A_HOOK = 3
_UNSAVED_IN_A_HOOK = 10
_OLD_ONES_READ = 40
_CUT_OFF = ("limit", "throttled", "error", "died")


def recover(
    project: Project, state: State, now: float, *, asking: Session | None, quick: bool, own: bool = False
) -> Recovery:
    """Other sessions' unsaved work, the last sessions' titles and, with `own`, the asker's unsaved work."""
    askers = [(asking.host, asking.id)] if asking else enclosing_sessions()
    scanner = _Scanner(project, state, now, quick, update.HOOK_SECONDS if quick else COMMAND_SECONDS)
    own_work = scanner.own_work(asking) if own and asking else None
    scanner.catch_up(askers)
    cards = [card for card in scanner.store.newest_first() if (card.host, card.session) not in askers]
    unsaved, finished = scanner.sort_out(cards)
    titles = {work.session: work.title for work in (*unsaved, *finished)}
    named = (card for card in cards if card.titles and scanner.is_quotable(card))
    return Recovery(
        unsaved=unsaved,
        finished=finished,
        own=own_work,
        recent=[titles.get(card.session, card.titles[0]) for card in islice(named, _TITLES)],
        problems=list(dict.fromkeys(scanner.problems)),
    )


def catch_up(project: Project, state: State, now: float) -> None:
    """For the background run: digest whatever is new, however long that takes."""
    _Scanner(project, state, now, False, float("inf")).catch_up(())


def transcripts(
    project: Project, host: str, since: float = 0, *, quick: bool = False, known: Container[str] = ()
) -> Iterator[Source]:
    """A host's main sessions in this project, leaving out those with a known stamp."""
    if HOSTS[host].is_present() and (reader := HOSTS[host].reader()):
        for source in reader.recent(ownership.folders_of(project), since, quick=quick, known=known):
            if source.stamp not in known and ownership.belongs_to(project, source):
                yield source


class _Scanner:
    def __init__(self, project: Project, state: State, now: float, quick: bool, seconds: float) -> None:
        self.project, self.state, self.now, self.quick = project, state, now, quick
        self.updater = update.Updater(project, state, now, seconds=seconds)
        self.store = self.updater.store
        self.later_commits = endings.LaterCommits(self.store, now)
        self.problems: list[str] = []
        seen = (
            recent_sessions(project, _SESSIONS_IN_A_HOOK if quick else KEPT) if self.store.is_lasting else []
        )
        self.sessions: dict[str, Session | None] = {session.handle: session for session in seen}

    def catch_up(self, askers: Sequence[tuple[str, str]]) -> None:
        """Digest the transcripts that changed, newest first, for as long as there is time."""
        changed = {(source.host, source.session): source for source in self._changed()}
        newest_first = sorted(changed.values(), key=lambda source: -source.modified)
        recent = sum(self.now - source.modified < WEEK for source in newest_first)
        for source in newest_first[: recent + _OLD_ONES_READ]:
            handle = session_handle(source.host, source.session)
            if (source.host, source.session) in askers:
                continue
            if self._is_past_telling(source) or self.updater.is_spent():
                break
            try:
                if source.unattended or ((session := self._session(handle)) and session.unattended):
                    self.store.keep(handle, source.stamp, None, {})
                else:
                    self.updater.refresh(source)
            except Exception as error:  # other programs' files can hold anything
                self._report(source.host, error)
        if self.updater.is_behind or not self.quick:
            note_backlog(self.project, self.updater.is_behind)

    def is_quotable(self, card: Card) -> bool:
        return may_digest(self.project, *card.whose)

    def sort_out(self, cards: Sequence[Card]) -> tuple[list[Unsaved], list[Unsaved]]:
        """The unfinished sessions, the most pressing first, and the finished ones."""
        unsaved: list[Unsaved] = []
        finished: list[Unsaved] = []
        taken: set[str] = set()
        for card in self._news(cards):
            is_full = (
                len(finished) >= _FINISHED_IN_A_HOOK
                if card.is_finished
                else len(unsaved) >= _UNSAVED_IN_A_HOOK
            )
            if not (self.quick and is_full) and self.is_quotable(card):
                work = self._work(card)
                work.title = next((title for title in card.titles if title not in taken), work.title)
                taken.add(work.title)
                (finished if work.finished else unsaved).append(work)
        branch = head(self.project).branch if len(unsaved) > 1 else ""
        _rank(unsaved, cards, branch)
        # Of the others, a briefing quotes only those on this branch.
        quoted = [*unsaved[:1], *[work for work in unsaved[1:] if work.branch in ("", branch)][:2]]
        for work in quoted if self.quick else (*unsaved, *finished):
            self._add_account(work)
        return unsaved, finished

    def _news(self, cards: Sequence[Card]) -> Iterator[Card]:
        for stored in cards:
            card = self.updater.after_saves(stored) if self.now - stored.time < WEEK else None
            if (
                card
                and endings.is_news(card, self.state, self.now)
                and not endings.is_carried_on(card, cards)
            ):
                yield card

    def _add_account(self, work: Unsaved) -> None:
        handle = session_handle(work.host, work.session)
        vars(work).update(self.store.load(handle).get("account", {}))
        card = self.store.cards.get(handle)
        if card and (committed := self.later_commits.of(card)):
            settled = set(map(short_path, committed))
            work.passages = [
                p for p in work.passages if not (p[1].startswith("Uncommitted") and p[3] in settled)
            ]

    def own_work(self, session: Session) -> Unsaved | None:
        from onward.sessions.reading import read_session

        try:
            place, saved = (session.host, session.id, session.transcript), self.state.saves.get(session.id, 0)
            return read_session(self.updater, place, saved=saved, is_own=True)
        except Exception as error:
            self._report(session.host, error)
            return None

    def _work(self, card: Card) -> Unsaved:
        session = self._session(card.handle)
        work = card.work(endings.ending_of(card, session, self.now))
        # Transcripts keep the branch from before a checkout; the turn-end hook looks for itself.
        if session and session.branch and (session.seen + MINUTE > card.modified or not card.branch):
            work.branch = session.branch if not session.mid_turn else card.branch or session.branch
        if endings.is_finished_elsewhere(self.store, card, self.later_commits.of(card)):
            return replace(work, finished=True, outcome="committed")
        # A hook may have seen a prompt, or an error, that the transcript lacks.
        is_cut_off = work.ending in _CUT_OFF and session is not None
        return replace(work, finished=work.finished and not is_cut_off)

    def _is_past_telling(self, source: Source) -> bool:
        """Of a session too old for a notice, only the title could be wanted."""
        if self.now - source.modified < WEEK:
            return False
        return sum(card.modified > source.modified for card in self.store.cards.values()) >= _TITLES

    def _session(self, handle: str) -> Session | None:
        if handle not in self.sessions:
            self.sessions[handle] = load_session(self.project, handle) if self.store.is_lasting else None
        return self.sessions[handle]

    def _changed(self) -> Iterator[Source]:
        """Transcripts that may hold something new: those that hooks saw, and those that only left a file."""
        known = {card.stamp for card in self.store.cards.values() if not card.awaits_subagents}
        known.update(self.store.idle.values())
        watched = {
            s.handle: (s.host, s.id, s.transcript)
            for s in self.sessions.values()
            if s and self._may_have_news(s)
        }
        for handle, card in self.store.cards.items():
            if not card.stamp:
                watched.setdefault(handle, (card.host, card.session, card.path))
        for host in HOSTS.values():
            try:
                if host.keeps_files or not self.quick:
                    since = self.now - WEEK if self.quick else 0
                    yield from transcripts(self.project, host.name, since, quick=self.quick, known=known)
                located = (update.locate(*place) for place in watched.values() if place[0] == host.name)
                yield from (source for source in located if source and source.stamp not in known)
            except Exception as error:
                self._report(host.name, error)

    def _may_have_news(self, session: Session) -> bool:
        if session.unattended or session.host not in HOSTS:
            return False
        if HOSTS[session.host].keeps_files or session.mid_turn or not self.quick:
            return True
        # Opening a host's database costs more than all the rest, and its hooks have seen nothing new.
        card = self.store.cards.get(session.handle)
        return (
            card.read_at < session.seen or card.stop == "working"
            if card
            else session.handle not in self.store.idle
        )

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
