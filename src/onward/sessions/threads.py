"""Folding sessions into threads. A thread is the sessions that did one piece of work.

The fold is pure: it is given each session's card, how it ended and where its edits are.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from onward.model.record import Record
from onward.model.transcript import Ending
from onward.sessions.account.card import Card
from onward.sessions.whereabouts import OPEN, UNKNOWN, Whereabouts

CUT_OFF = ("limit", "throttled", "error", "died")
_SAME = 0.005  # seconds


class Member(Record):
    """A session, with all that the fold needs to know of it."""

    card: Card
    ending: Ending
    where: Whereabouts
    was_seen: bool = False  # by a hook

    @property
    def was_cut_off(self) -> bool:
        """Whether it stopped short of a reply. A hook may have seen an error that the transcript lacks."""
        return not self.card.has_replied or (self.was_seen and self.ending in CUT_OFF)

    @property
    def did_something(self) -> bool:
        """False for a run that stopped before it had changed, run or concluded anything."""
        card = self.card
        if card.edits or card.ran_commands or card.plan or card.note:
            return True
        return card.has_unsaved and not self.was_cut_off


class Thread:
    """Sessions, oldest first, and how their work stands."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members
        self.cards = [member.card for member in members]
        self.last = members[-1]
        workers = [each for each in members if each.did_something]
        speakers = [each for each in members if each.card.last_reply]
        askers = [each for each in members if each.card.has_unsaved]
        self.lead = (workers or speakers or askers or members)[-1]
        self.time = self.last.card.time

    @cached_property
    def where(self) -> Whereabouts:
        """That of its last session with work that is open, else of the last with any."""
        places = [each.where for each in self.members if each.where.state]
        places = [place for place in places if place.state in OPEN] or places
        places = [place for place in places if place.state != UNKNOWN] or places
        return places[-1] if places else self.lead.where

    @property
    def ending(self) -> Ending:
        """How it stopped, unless one of its sessions still runs."""
        if any(each.ending == "running" for each in self.members):
            return "running"
        return self.last.ending if self.last.was_cut_off else self.lead.ending

    @property
    def uncommitted(self) -> list[str]:
        """The files in which its work waits for a commit."""
        paths: list[str] = []
        for member in reversed(self.members):
            paths += member.where.uncommitted
        return list(dict.fromkeys(paths))

    @cached_property
    def has_left_off(self) -> bool:
        """Whether it stopped in the middle of something, and later than any of its work landed."""
        landed = max(each.where.ended for each in self.members)
        for member in self._from_lead():
            loose_ends = set(member.card.loose_ends)
            if landed:  # a closing offer is no reason to keep work open that git has
                loose_ends.discard("question")
            is_covered = member.card.note and not member.card.has_unsaved
            if member.card.clock > landed and not is_covered and (member.was_cut_off or loose_ends):
                return True
        return False

    @property
    def is_open(self) -> bool:
        """False once its work has landed, or if it had none to land, and it left nothing in the middle."""
        return self.where.state in OPEN or self.has_left_off

    @cached_property
    def is_saved(self) -> bool:
        """Whether a note tells how it stands. A note does not speak for files that its author never had."""
        card = self.lead.card
        if not card.note or card.has_unsaved or self.has_left_off:
            return False
        for member in self.members:
            if member.card.has_unsaved and not card.edits.keys() >= set(member.where.uncommitted):
                return False
        return True

    def _from_lead(self) -> Iterator[Member]:
        for member in reversed(self.members):
            yield member
            if member is self.lead:
                return


def fold(members: Sequence[Member], closed: Mapping[str, float]) -> list[Thread]:
    """The threads of these sessions, newest first. `closed` has when somebody closed a thread, by its id."""
    members = sorted(members, key=lambda each: each.card.time)
    groups = {member.card.handle: [member] for member in members}
    for earlier, later in (*_links(members), *_ties(members)):
        first, second = groups[earlier.card.handle], groups[later.card.handle]
        if first is not second:
            first += second
            groups.update({member.card.handle: first for member in second})

    threads = []
    for group in {id(group): group for group in groups.values()}.values():
        rest = _since_closing(sorted(group, key=lambda each: each.card.time), closed)
        if any(member.card.has_unsaved or member.did_something for member in rest):
            threads.append(Thread(rest))
    return sorted(threads, key=lambda thread: -thread.time)


def _links(members: Sequence[Member]) -> Iterator[tuple[Member, Member]]:
    """Each pickup, fork and import, after the session that it carries on."""
    by_handle = {member.card.handle: member for member in members}
    for member in members:
        for handle in member.card.carries_on:
            if handle in by_handle:
                yield by_handle[handle], member
        if member.card.inherited_until:  # some hosts do not say what a fork was copied from
            for other in members:
                if abs(other.card.clock - member.card.inherited_until) < _SAME:
                    yield other, member


def _ties(members: Sequence[Member]) -> Iterator[tuple[Member, Member]]:
    """Pairs of sessions that did the same piece of work, though neither names the other."""
    latest: dict[tuple[object, ...], Member] = {}  # that had something which a later one may share
    last_editor: dict[str, Member] = {}  # in each work tree
    for member in members:
        card = member.card
        for mark in _marks(member):
            if mark in latest and _is_same_work(mark[0], latest[mark], member):
                yield latest[mark], member
            latest[mark] = member
        if card.edits:
            before = last_editor.get(card.root)
            if before and _takes_over(before, member):
                yield before, member
            last_editor[card.root] = member


def _marks(member: Member) -> Iterator[tuple[object, ...]]:
    """What a session may have in common with another. The first part of each says what kind it is."""
    card, where = member.card, member.where
    if where.is_own_branch:
        yield "branch", where.branch, where.use
    for path in where.uncommitted:
        yield "file", card.root, path
    for commit in where.commits:
        yield "commit", commit
    if card.first_request:
        yield "request", card.root, card.first_request
    if card.plan:
        yield "plan", card.plan


def _is_same_work(kind: object, earlier: Member, later: Member) -> bool:
    if kind == "commit":  # one of its files was uncommitted while both worked on it
        return not earlier.card.edits.keys().isdisjoint(later.card.edits)
    if kind == "plan":
        return "plan" in earlier.card.loose_ends
    if kind == "request":  # a loop gives one request to run after run, each of which may do other work
        return not later.did_something or (earlier.was_cut_off and not _went_apart(earlier, later))
    return True


def _takes_over(earlier: Member, later: Member) -> bool:
    """Whether the very next session to edit anything went on in the files of one that was cut off."""
    if not earlier.was_cut_off or earlier.card.clock <= earlier.where.ended or _went_apart(earlier, later):
        return False
    return not earlier.card.edits.keys().isdisjoint(later.card.edits)


def _went_apart(earlier: Member, later: Member) -> bool:
    if not (earlier.where.is_own_branch and later.did_something):
        return False
    return earlier.where.branch != later.where.branch


def _since_closing(members: Sequence[Member], closed: Mapping[str, float]) -> Sequence[Member]:
    """The sessions that are left after a thread was closed. One that took it over keeps it whole."""
    for place in reversed(range(len(members))):
        card = members[place].card
        moment = closed.get(f"u{card.handle}", 0)
        if moment < int(card.time):  # handoffs are dated in seconds
            continue
        later = members[place + 1 :]
        if not any(each.did_something and each.card.began < moment for each in later):
            return [each for each in later if int(each.card.time) > moment]
    return members
