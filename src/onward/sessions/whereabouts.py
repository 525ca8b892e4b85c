"""Where each session's edits went, and whether they have landed. Git is asked in bulk.

People start on one branch and commit on another, so an edit goes by the first commit in its work tree's
reflog that took its file. The branch that the transcript names is only the fallback.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from onward.model.record import Record, replace
from onward.project import git, history, reflog
from onward.project.branches import Branches
from onward.project.root import Project
from onward.sessions.account.card import Card
from onward.sessions.account.work_trees import SLACK, Files, WorkTrees
from onward.sessions.digests import Digests
from onward.system import files

UNCOMMITTED = "uncommitted"
UNMERGED = "committed, not merged"
UNKNOWN = "unknown"  # git has not said, or shows neither a change nor a commit
COMMITTED = "committed"  # to a lasting branch
MERGED = "merged"
DELETED = "branch deleted"
OPEN = (UNCOMMITTED, UNMERGED, UNKNOWN)

_ALWAYS_TRACED = 8  # sessions, however little time there is
_COMMITS_REMEMBERED = 30


class Whereabouts(Record):
    """What became of a session's edits. The fields' names are stored."""

    state: str = ""  # one of the above; empty if it has no edits that could be committed
    branch: str = ""  # of several, the last one that is still open
    is_own_branch: bool = False  # its edits went to a branch that was made for one piece of work
    use: float = 0  # tells that branch from others that had its name
    ended: float = 0  # when the last of its work landed
    uncommitted: Sequence[str] = ()
    commits: Sequence[str] = ()  # those that took its edits


class Delivery(Record):
    """A commit that took some of a session's edits."""

    commit: str
    branch: str
    time: int


class Trace(Record):
    """What git has said of a session. It is kept as data, since reflogs expire. The names are stored."""

    as_of: float  # the session's clock; if it goes on, it is traced anew
    deliveries: list[Delivery]  # oldest first
    waiting: Sequence[str]  # edited files that no commit has taken
    looked_until: int = 0  # earlier commits need no second look
    reflog: str = ""  # the stamp of its work tree's reflog at the last look, where that is a file
    outcome: Whereabouts | None = None  # once its work has ended
    tip: str = ""  # where its branch stood then


class Tracer:
    """Traces sessions while its patience lasts. Ask about the newest first, and then call `keep`."""

    def __init__(self, branches: Branches, digests: Digests, cards: Sequence[Card]) -> None:
        self._branches = branches
        self._digests = digests
        self._cards = cards
        self._traces = {card.handle: self._kept_trace(card) for card in cards}
        self._news: dict[str, Trace] = {}
        self._traced = 0
        self._deadline = time.monotonic() + branches.patience
        untraced = [card.began for card in cards if not self._traces[card.handle].outcome]
        self.open_since = min(untraced, default=branches.now)
        self._trees = WorkTrees(branches.project, self.open_since)

    def files_of(self, card: Card) -> Files:
        """What git says now of each file that a session edited."""
        is_covered = card.began >= self.open_since
        return (self._trees if is_covered else WorkTrees(self._branches.project, card.began)).files_of(card)

    def whereabouts(self, card: Card, named_branch: str) -> Whereabouts:
        """Where a session's edits are. `named_branch` is the one that it was last seen on."""
        trace = self._traces[card.handle]
        if trace.outcome:
            return replace(trace.outcome, branch=self._branches.name_today(trace.outcome.branch, trace.as_of))
        if not self._branches.project.git_dir:
            edited = [path for path in card.edits if not os.path.isabs(path)]
            return Whereabouts(state=UNKNOWN if edited else "")
        self._traced += 1
        if self._traced > _ALWAYS_TRACED and time.monotonic() > self._deadline:
            return self._unanswered(trace, named_branch)
        if _needs_reflog(card, trace) and not self._follow_reflog(card, trace, named_branch):
            return self._unanswered(trace, named_branch)

        found = self._examine(card, trace, named_branch)
        if found.state in (COMMITTED, DELETED) and self._follow_last_commit(card, trace):
            found = self._examine(card, trace, named_branch)
        if self._trees.has_failed and found.state not in OPEN:
            return self._unanswered(trace, named_branch)
        if found.state in (COMMITTED, DELETED) and self._branches.is_out_of_time:
            return found  # but not for good, as nobody has asked whether its commit moved
        if found.state not in OPEN and card.stamp and (found.ended or card.is_concluded):
            tips = [*self._branches.tips(found.branch), *reversed(found.commits), ""]
            self._news[card.handle] = replace(trace, outcome=found, tip=tips[0])
        return found

    def keep(self) -> None:
        """Store the new answers."""
        self._branches.keep()
        self._digests.keep_traces(self._news)

    def _kept_trace(self, card: Card) -> Trace:
        waiting = [path for path in card.edits if not os.path.isabs(path)]
        stored = self._digests.traces.get(card.handle)
        with suppress(TypeError, KeyError):  # a damaged one is made again
            if stored and stored["as_of"] == card.clock:
                trace = Trace(**stored)
                trace.deliveries = [Delivery(**each) for each in stored["deliveries"]]
                if stored["outcome"]:
                    trace.outcome = Whereabouts(**stored["outcome"])
                if self._was_undone(trace):
                    trace.outcome = None
                return trace
        return Trace(as_of=card.clock, deliveries=[], waiting=waiting)

    def _was_undone(self, trace: Trace) -> bool:
        """Whether work that had ended is live again: moved to this branch, restored, or no longer merged."""
        outcome, branches = trace.outcome, self._branches
        if not outcome:
            return False
        tips, head = branches.tips(outcome.branch), branches.head.commit
        if outcome.state == COMMITTED:
            return branches.was_lost(trace.tip)
        if outcome.state == DELETED and head in outcome.commits[-1:] and head not in tips:
            return bool(branches.moved_to(head, outcome.branch))
        if outcome.state not in (MERGED, DELETED) or trace.tip not in tips:
            return False
        return not branches.endings(outcome.branch) and not branches.landed(trace.tip)

    def _unanswered(self, trace: Trace, named_branch: str) -> Whereabouts:
        """Unexamined means open."""
        if not (trace.waiting or trace.deliveries):
            return Whereabouts(branch=named_branch)
        branch = trace.deliveries[-1].branch if trace.deliveries else named_branch
        branch = self._branches.name_today(branch, trace.as_of)
        return Whereabouts(state=UNKNOWN, branch=branch, is_own_branch=self._is_own(branch))

    def _follow_reflog(self, card: Card, trace: Trace, named_branch: str) -> bool:
        """Note the commits that have taken its edits since the last look. False if git gave no answer."""
        tree = self._trees.tree_of(card)
        stamp = files.stamp(_reflog_path(tree)) if tree else ""
        if not tree or (stamp and stamp == trace.reflog):
            return True
        if self._commits_made is None:
            return False
        waiting = set(trace.waiting)
        # What a script or a subagent changed is in no transcript, but its commits are on the branch.
        may_have_committed = not card.edits and self._is_own(named_branch)
        for made, paths in self._commits_made:
            if made.root != tree.root or made.time < max(trace.looked_until, int(card.began)):
                continue
            taken = {path for path in waiting & paths if made.time >= int(card.edits[path])}
            taken = {
                path for path in taken if not self._trees.stays_stashed(card, path, made.commit, made.time)
            }
            is_meanwhile = made.time <= card.clock
            if taken or (may_have_committed and is_meanwhile and made.branch == named_branch):
                waiting -= taken
                trace.deliveries.append(Delivery(commit=made.commit, branch=made.branch, time=made.time))
            elif not is_meanwhile and trace.deliveries and made.branch != trace.deliveries[-1].branch:
                break  # other work has begun, and what is left of these edits was most likely taken back
            trace.waiting, trace.looked_until = sorted(waiting), made.time
        if not card.edits:
            trace.looked_until = int(card.clock) + 1
        if files.modified(_reflog_path(tree)) < self._branches.now:  # else git's answer may be older than it
            trace.reflog = stamp
        self._news[card.handle] = trace
        return True

    def _follow_last_commit(self, card: Card, trace: Trace) -> bool:
        """Note the branch that has a session's last commit, if that has left its own and has not landed."""
        if not trace.deliveries:
            return False
        last = trace.deliveries[-1]
        branch = self._branches.moved_to(last.commit, self._branches.name_today(last.branch, last.time))
        if branch:
            last.branch = branch
        elif made := self._branches.remade(last.commit, last.time):
            trace.deliveries.append(Delivery(commit=made.commit, branch=made.branch, time=made.time))
        else:
            return False
        self._news[card.handle] = trace
        return True

    @cached_property
    def _commits_made(self) -> list[tuple[reflog.Visit, set[str]]] | None:
        """Each commit that may have taken an edit, with its files, oldest first. None if git cannot say."""
        since = self._branches.now
        for card in self._cards:
            trace = self._traces[card.handle]
            if _needs_reflog(card, trace):
                since = min(since, max(trace.looked_until, int(card.began)))
        visits = self._branches.commits_made()
        if visits is None:
            return None
        # A first commit adds whatever was there.
        visits = [each for each in visits if each.time >= since and "(initial)" not in each.message[:20]]
        try:
            paths = history.paths_changed(self._branches.project.root, [each.commit for each in visits])
        except git.GitError:
            return None
        return [(visit, paths.get(visit.commit, set())) for visit in visits]

    def _examine(self, card: Card, trace: Trace, named_branch: str) -> Whereabouts:
        commits = [each.commit for each in trace.deliveries[-_COMMITS_REMEMBERED:]]
        last_on = {each.branch: each for each in trace.deliveries}
        places = [self._delivered(each) for each in sorted(last_on.values(), key=lambda each: each.time)]
        unmerged = [place for place in places if place.state == UNMERGED]
        # On the branch that is checked out, a reset may have made its edits uncommitted again.
        if unmerged and not trace.waiting and unmerged[-1].branch != self._branches.checked_out:
            return replace(unmerged[-1], commits=commits)

        edits = self._trees.files_of(card)
        last_commit = trace.deliveries[-1].time if trace.deliveries else 0
        loose = self._loose_files(card, trace, edits, last_commit)
        if loose or 0 < edits.stopped_at <= card.clock + SLACK:  # a merge that stopped later is not its own
            last_edit = max(loose.values(), default=card.clock)
            if places and (last_edit <= last_commit or (unmerged and not self._is_own(named_branch))):
                place = (unmerged or places)[-1]
            else:
                place = self._on_branch(named_branch, last_edit)
            return replace(place, state=UNCOMMITTED, ended=0, uncommitted=list(loose), commits=commits)
        if unmerged:
            return replace(unmerged[-1], commits=commits)
        if places:
            return replace(self._with_end(card, places, named_branch), commits=commits)

        return self._by_transcript(card, trace, edits, named_branch)

    def _by_transcript(self, card: Card, trace: Trace, edits: Files, named_branch: str) -> Whereabouts:
        """For a session with no edits, or whose edits are neither in a reflog nor in the work tree."""
        # A work tree takes its reflog with it, and with that the last trace of a deleted branch.
        was_here = not self._trees.tree_of(card)
        place = self._on_branch(named_branch, max(card.edits.values(), default=card.began), was_here=was_here)
        place.is_own_branch = place.is_own_branch and bool(trace.waiting)
        if place.ended:
            return self._with_end(card, [place], named_branch)
        if edits.committed and not place.is_own_branch:
            return replace(place, state=COMMITTED, ended=max(commit.time for commit in edits.commits))
        if edits.committed and self._branches.is_absent(place.branch):
            # Nothing shows that those commits are its work, so they settle nothing that it left open.
            return Whereabouts(state=COMMITTED, branch=place.branch)
        if edits.committed:
            return place
        # Ignored or taken back, once a later commit has passed them by. Until then they may be put back.
        is_in_doubt = not edits.are_settled and trace.looked_until <= card.clock
        return replace(place, state=UNKNOWN if is_in_doubt else "")

    def _loose_files(self, card: Card, trace: Trace, edits: Files, last_commit: int) -> Mapping[str, float]:
        """The session's changes that no commit has, and when each was made."""
        loose = {}
        for path in (*edits.stashed, *edits.uncommitted):
            if path in trace.waiting:
                loose[path] = card.edits[path]
        tree = self._trees.tree_of(card)
        changes = self._trees.changes_in(tree) if tree and (card.edits or card.ran_commands) else None
        # Somebody else committed what it was in the middle of, and may be finishing that by hand.
        was_taken_over = not card.has_replied and last_commit > card.clock
        for path, modified in (changes or {}).items():
            if path in edits.also_changed and modified > last_commit:  # else a commit left it out on purpose
                loose[path] = modified
            elif path in card.edits and path not in trace.waiting:
                is_its_own = 0 < modified <= max(card.clock, last_commit) + SLACK
                if is_its_own or (was_taken_over and not self._is_edited_later(card, path)):
                    loose[path] = card.edits[path]
        return loose

    def _is_edited_later(self, card: Card, path: str) -> bool:
        return any(other.root == card.root and other.edits.get(path, 0) > card.clock for other in self._cards)

    def _delivered(self, delivery: Delivery) -> Whereabouts:
        """How things stand with the last commit that a session's edits made on one branch."""
        place = self._on_branch(delivery.branch, delivery.time)
        if not place.is_own_branch:
            return replace(place, state=COMMITTED, ended=delivery.time)
        if place.state != MERGED:  # the branch may have gone on, or been deleted, after this commit landed
            landed = self._branches.landed(delivery.commit)
            if landed:
                return replace(place, state=MERGED, ended=landed, use=landed)
        return place

    def _on_branch(self, branch: str, at: float, *, was_here: bool = True) -> Whereabouts:
        """How things stand with what was committed on a branch at that moment."""
        name = self._branches.name_today(branch, at)
        if not self._is_own(name):
            return Whereabouts(branch=name)
        ending = self._branches.ending(branch, at, was_here=was_here)
        place = Whereabouts(state=UNMERGED, branch=name, is_own_branch=True)
        if not ending:
            return place
        if ending.how == "merged":
            return replace(place, state=MERGED, ended=ending.time, use=ending.time)
        return replace(place, state=DELETED, ended=ending.time, use=-1)

    def _with_end(self, card: Card, places: Sequence[Whereabouts], named_branch: str) -> Whereabouts:
        """The last of the places that its work went to, all of which have ended."""
        last = places[-1]
        ended = max(place.ended for place in places)
        # Git keeps no time of a deletion, but it came after the session was last on that branch.
        if last.state == DELETED and last.branch == self._branches.name_today(named_branch, card.clock):
            ended = max(ended, card.clock)
        return replace(last, ended=ended)

    def _is_own(self, branch: str) -> bool:
        return bool(branch) and not self._branches.is_lasting(branch)


def _reflog_path(tree: Project) -> str:
    return os.path.join(tree.git_dir, "logs", "HEAD")


def _needs_reflog(card: Card, trace: Trace) -> bool:
    if trace.outcome:
        return False
    if card.edits:
        return bool(trace.waiting)
    return not trace.looked_until and (card.ran_commands or "subagent" in card.loose_ends)
