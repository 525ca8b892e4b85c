"""A project's threads of work, told from their sessions' digests with no model."""

from collections.abc import Collection, Sequence
from functools import cache

from onward.hosts.registry import enclosing_sessions
from onward.model.record import replace
from onward.model.state import State
from onward.model.times import DAY, MINUTE, WEEK
from onward.project.branches import COMMAND_PATIENCE, WORKER_PATIENCE, Branches
from onward.project.root import Project
from onward.sessions import endings, ownership
from onward.sessions.account.card import Card
from onward.sessions.account.telling import Line, lines_of, lines_of_others
from onward.sessions.account.unsaved import Recovery, Unsaved, work_of
from onward.sessions.digests import Digests
from onward.sessions.store import Session
from onward.sessions.threads import CUT_OFF, Member, Thread, fold
from onward.sessions.update import READING_SECONDS, Updater
from onward.sessions.whereabouts import UNCOMMITTED, UNKNOWN, UNMERGED, Tracer

_TITLES = 3
_OTHERS_IN_A_BRIEFING = 12  # of a thread's sessions besides its first; `show` reads them all
_THREADS_THAT_FOLLOW = 3
_FRESH_REQUESTS = 4
# A thread is behind once work has gone on for so long without it, in so many others.
_BEHIND_AFTER = WEEK
_BUSIER_THREADS = 3


def recover(
    project: Project,
    state: State,
    now: float,
    *,
    asking: Session | None,
    own: bool = False,
    branches: Branches | None = None,
) -> Recovery:
    """The threads of other sessions, their last titles and, with `own`, the asker's unsaved work."""
    askers = [(asking.host, asking.id)] if asking else enclosing_sessions()
    branches = branches or Branches(project, state, now)
    updater = _updater(project, state, now, branches.patience)
    own_work = None
    if own and asking:
        with ownership.reporting(asking.host, updater.problems):
            own_work = updater.account(asking, is_own=True)
    updater.catch_up(branches.patience, askers)
    recovery = Threads(updater, branches, askers).sort_out()
    recovery.own = own_work
    recovery.problems = list(dict.fromkeys(updater.problems))
    return recovery


def read_threads(
    project: Project, state: State, now: float, besides: Collection[tuple[str, str]] = ()
) -> "Threads":
    """All of a project's threads. Unless they are named, the asker's own are among them."""
    updater = _updater(project, state, now, COMMAND_PATIENCE)
    updater.catch_up(COMMAND_PATIENCE, besides)
    return Threads(updater, Branches(project, state, now), besides)


def read_digests(project: Project, state: State, now: float) -> Digests:
    """A project's digests, the asker's own among them, as up to date as a short reading makes them."""
    updater = Updater(project, state, now)
    updater.catch_up(COMMAND_PATIENCE)
    return updater.digests


def catch_up(project: Project, state: State, now: float) -> None:
    """For the background run: digest and trace whatever is new, and let old threads that are over go."""
    updater = _updater(project, state, now, WORKER_PATIENCE)
    updater.catch_up(WORKER_PATIENCE, is_thorough=True)
    needed: set[str] = set()
    for thread in Threads(updater, Branches(project, state, now, WORKER_PATIENCE)).all:
        if thread.is_open:
            needed.update(card.handle for card in thread.cards)
    updater.digests.prune(needed)


def _updater(project: Project, state: State, now: float, patience: float) -> Updater:
    """Even a hook reads a long transcript. Where nothing is kept, every call pays, so none reads more."""
    seconds = max(patience, READING_SECONDS) if project.is_writable() else READING_SECONDS
    return Updater(project, state, now, seconds)


class Threads:
    """A project's digested sessions, traced through git and folded."""

    def __init__(
        self, updater: Updater, branches: Branches, besides: Collection[tuple[str, str]] = ()
    ) -> None:
        self.updater = updater
        self._now = updater.now
        self._root = updater.project.root
        self._branch = branches.checked_out
        cards = [card for card in updater.digests.newest_first() if (card.host, card.session) not in besides]
        self.cards = [updater.after_notes(card) for card in cards]
        self._tracer = Tracer(branches, updater.digests, self.cards)
        seen = updater.seen_since(min(self._tracer.open_since - DAY, self._now - 2 * WEEK))
        members = []
        for card in self.cards:
            session = seen.get(card.handle)
            where = self._tracer.whereabouts(card, _branch_of(card, session))
            ending = endings.ending_of(card, session, self._now)
            members.append(Member(card=card, ending=ending, where=where, was_seen=session is not None))
        self._tracer.keep()
        self.all = fold(members, updater.state.dismissed)  # newest first

    def with_thread(self, session: Session, work: Unsaved | None) -> Unsaved | None:
        """A session's account, with all that the user said to the others of its thread, and their ids."""
        for thread in self.all:
            cards = {card.handle: card for card in thread.cards}
            if session.handle not in cards:
                continue
            entry = self.entry(thread)
            if len(cards) == 1 and not (work and entry.outcome):
                return work
            lines = self._around(thread, cards[session.handle], work.lines() if work else (), whole=True)
            place = f" on {entry.branch}" if entry.branch else ""
            text = f"{entry.outcome or 'worked'}{place}"
            if len(cards) > 1:
                text += f"; led by {entry.id}; its sessions, latest first: {', '.join(reversed(entry.ids))}"
            lines.append(Line(part="steps", label="Thread", text=text))
            return replace(work or work_of(cards[session.handle], entry.ending), lines=lines.copy)
        return work

    def sort_out(self) -> Recovery:
        """The unfinished threads in order of urgency, and those that were finished lately."""
        recovery = Recovery(recent=[card.title for card in self.cards if card.title][:_TITLES])
        on_this_branch = [thread for thread in self.all if self._is_on_branch(thread)]
        in_this_tree = [thread for thread in self.all if thread.last.card.root == self._root]
        latest = (on_this_branch or in_this_tree)[:1]
        behind_before = self._behind_before()
        ranked, finished, saved = [], [], []
        for thread in self.all:
            if not (thread.is_open or thread in latest or self._now - thread.time < WEEK):
                continue
            work = self.entry(thread)
            is_in_hand = thread.where.is_own_branch and self._is_on_branch(thread)
            work.is_behind = thread.time < behind_before and not is_in_hand and work.ending != "running"
            if thread in latest:
                recovery.latest = work
            if not work.finished:
                ranked.append((self._rank(thread, work), work))
            elif not work.is_saved:
                finished.append(work)
            elif thread.where.state == UNCOMMITTED:
                saved.append(work)
        recovery.unsaved = [work for _, work in sorted(ranked, key=lambda pair: pair[0])]
        recovery.finished, recovery.saved = finished, saved
        for thread in on_this_branch[1:_THREADS_THAT_FOLLOW]:
            if thread.lead.card.has_unsaved and not thread.is_open:
                recovery.before_latest = self.entry(thread)
                break
        recovery.is_midway = self._is_midway()
        return recovery

    def entry(self, thread: Thread) -> Unsaved:
        """A thread as lists show it: titled by its first session, and led by the last that did something."""
        cards = thread.cards
        work = work_of(thread.lead.card, thread.ending)
        askers = [card for card in cards if card.first_request] or cards
        work.title = askers[0].title or work.title
        work.first_request, work.last_request = askers[0].first_request, askers[-1].last_request
        work.sessions = [card.session for card in cards]
        work.ids = [f"u{card.handle}" for card in cards]
        work.time = thread.time
        work.branch = thread.where.branch
        work.outcome = "" if thread.where.state == UNKNOWN else thread.where.state
        work.is_saved = thread.is_saved
        work.finished = thread.is_saved or not thread.is_open
        work.is_waiting = thread.where.state == UNMERGED and not thread.has_left_off
        work.is_empty = not (thread.lead.did_something or thread.lead.card.last_reply)
        work.lines = cache(lambda: self._lines(thread))
        return work

    def _around(self, thread: Thread, card: Card, lines: Sequence[Line], *, whole: bool) -> list[Line]:
        """One session's lines, between what the user said to the thread's earlier sessions and its later."""
        place = [each.handle for each in thread.cards].index(card.handle)
        before, after = thread.cards[:place], thread.cards[place + 1 :]
        stretch_of = self.updater.whole_stretch
        if not whole:
            stretch_of = self.updater.unsaved_stretch
            before = [*before[:1], *before[1:][-_OTHERS_IN_A_BRIEFING:]]
            after = after[-_OTHERS_IN_A_BRIEFING:]
        self.updater.digests.load_all(each.handle for each in (*before, *after))
        # No note stands in for the request that the thread began with.
        stretches = [*map(self.updater.whole_stretch, before[:1]), *map(stretch_of, before[1:])]
        earlier = lines_of_others(stretches, lines, "Earlier")
        opening = [request.text for stretch in stretches for request in stretch.requests[:1]][:1]
        for line in [each for each in earlier if each.part == "other request"][-_FRESH_REQUESTS:]:
            line.part = "request"  # which gets its room as the session's own do
        for line in earlier:
            if line.text in opening:
                line.part, line.label = "first request", line.label.replace("Earlier you said", "First asked")
        replies = [each.last_reply for each in before if each.last_reply and each.has_unsaved]
        if replies:
            part = "earlier reply" if card.last_reply and card.has_unsaved else "last words"
            earlier.append(Line(part=part, label="An earlier session ended", text=replies[-1]))
        later = lines_of_others([stretch_of(each) for each in after], [*earlier, *lines], "Later")
        return [*earlier, *lines, *later]

    def _lines(self, thread: Thread) -> list[Line]:
        card = thread.lead.card
        files = self._tracer.files_of(card)
        named = {*files.also_changed, *files.stashed}
        uncommitted = [path for path in thread.uncommitted if path not in named]
        if thread.where.state == UNKNOWN:
            uncommitted = list(files.uncommitted)
        committed = [path for path in (*files.committed, *files.uncommitted) if path not in uncommitted]
        files = replace(files, uncommitted=uncommitted, committed=committed)
        lines = lines_of(self.updater.unsaved_stretch(card), files)
        return self._around(thread, card, lines, whole=False) if thread.is_open else lines

    def _behind_before(self) -> float:
        """Measured against the newest work and not against today, so that a holiday changes nothing."""
        times = [thread.time for thread in self.all if thread.lead.did_something]
        if len(times) <= _BUSIER_THREADS:
            return 0
        return min(times[0] - _BEHIND_AFTER, times[_BUSIER_THREADS - 1])

    def _is_on_branch(self, thread: Thread) -> bool:
        branch = thread.where.branch
        return branch == self._branch if branch else thread.last.card.root == self._root

    def _is_here(self, thread: Thread) -> bool:
        """Work that is committed on another branch is there, whichever work tree it was done in."""
        if self._is_on_branch(thread):
            return True
        return thread.last.card.root == self._root and thread.where.state != UNMERGED

    def _is_midway(self) -> bool:
        """Whether the latest thread here is unfinished. One that only talked does not stand in the way."""
        for thread in filter(self._is_here, self.all):
            card = thread.lead.card
            if thread.is_open and not thread.is_saved:
                return True
            if card.edits or card.ran_commands or card.note:
                return False
        return False

    def _was_overtaken(self, thread: Thread) -> bool:
        """Whether its branch is a later thread's."""
        later = [other.where for other in self.all if other.time > thread.time]
        return any(where.is_own_branch and where.branch == thread.where.branch for where in later)

    def _rank(self, thread: Thread, work: Unsaved) -> tuple[object, ...]:
        """This place's first, by day. In a day, work that was cut off leads, and empty runs come last."""
        days = (self.all[0].time - thread.time) // DAY
        is_pressing = work.ending in CUT_OFF and not work.is_waiting and not self._was_overtaken(thread)
        is_away = not self._is_here(thread)
        return work.is_behind, is_away, days, work.is_empty, not is_pressing, not self._is_on_branch(thread)


def _branch_of(card: Card, session: Session | None) -> str:
    """Transcripts keep the branch from before a checkout; the turn-end hook looks for itself."""
    if not (session and session.branch):
        return card.branch
    is_current = session.seen + MINUTE > card.modified and not session.mid_turn
    return session.branch if is_current or not card.branch else card.branch
