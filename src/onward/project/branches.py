"""Where branches and commits stand. Threads and saved work both ask here.

Nothing here raises. A kept answer costs no run of git. A new one is asked for while the patience lasts, and
where git gives none, or there is no time left, the work is open.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from onward.model.branches import BranchEnding, name_today, with_renames
from onward.model.errors import explain
from onward.model.record import replace
from onward.model.state import State
from onward.project import git, reflog
from onward.project.branch_history import Branch, read_history, write_history
from onward.project.history import Landing
from onward.project.inquiry import Inquiry, Saved, time_of
from onward.project.root import Project
from onward.system import programs

Answer = TypeVar("Answer")

# Seconds that may be spent on new answers. What a hook or a save leaves, the background run finishes.
HOOK_PATIENCE = 0.15
SAVE_PATIENCE = 3  # what a name means may depend on the answer, but other saves wait meanwhile
COMMAND_PATIENCE = 10
WORKER_PATIENCE = 60


class Branches:
    """A clone's branches at one moment. Make one, ask about the newest work first, and then call `keep`.

    A detached work tree counts as a branch, under its `git.detached_name`.
    """

    def __init__(
        self,
        project: Project,
        state: State,
        now: float,
        patience: float = COMMAND_PATIENCE,
        refs: git.Refs | None = None,
    ) -> None:
        self.project = project
        self.now = now
        self.patience = patience
        self._patience = patience  # what is left of it
        self._history = read_history(project)
        self._has_news = False
        self._examined: dict[str, Branch] = {}
        self.problems: list[str] = []
        self._inquiry = self._begin(state, refs)
        if self._inquiry:
            self.head = self._inquiry.head
        else:
            self.head = git.Head(branch=git.current_branch(project) or "")
        self.checked_out = self.head.branch
        self.user = self._history.user
        self.default_branch = self._history.default_branch
        self.state = with_renames(state, self._history.renames)  # under today's names
        self.saved = _by_branch(self.state)

    @property
    def is_out_of_time(self) -> bool:
        """Whether new questions now go unasked."""
        return self._patience <= 0

    def ending(self, branch: str, at: float, *, was_here: bool = False) -> BranchEnding | None:
        """What ended the work that was done on a branch at that moment. None if that work is open.

        The moment picks among the uses of a name, and follows renames. A lasting branch ends only when it
        is deleted. One of which git has no trace may be another machine's, unless it `was_here`.
        """
        name = self.name_today(branch, at)
        for ending in self.endings(name):
            if at <= ending.covers:
                return ending
        if was_here and self.is_absent(name):
            return BranchEnding(how="gone", time=at, covers=at)
        return None

    def landed(self, commit: str) -> float | None:
        """When a commit reached a lasting branch, as it is, rebased or squashed. None if it has not."""
        landing = self._landing(commit)
        return landing.time if landing else None

    def moved_to(self, commit: str, made_on: str) -> str:
        """The branch that keeps a commit which has not landed, now that its own was deleted or reset."""
        holders = self._ask(lambda inquiry: inquiry.holders(commit))
        if not holders or made_on in holders or self.landed(commit):
            return ""
        return self.checked_out if self.checked_out in holders else holders[0]

    def remade(self, commit: str, made_at: int) -> reflog.Visit | None:
        """Where a commit that no branch has was made again: copied, squashed, or reset and committed anew."""
        return self._ask(lambda inquiry: inquiry.remade(commit, made_at))

    def was_lost(self, commit: str) -> bool:
        """Whether a reset or a forced push has lately taken a commit out of the trunk."""
        return commit in self._history.lost and commit not in self._history.trunk

    def is_lasting(self, branch: str) -> bool:
        """Whether it is the default branch, is named like a trunk or a release, or outlives its merges."""
        if branch == self.default_branch or (self._inquiry and branch in self._inquiry.lasting):
            return bool(branch)
        known = self._branch(branch)
        return known.outlives_merges and bool(known.tips)

    def is_absent(self, branch: str) -> bool:
        """Whether git answers that the branch is not here, and nothing shows what became of it."""
        return self._branch(branch).tips == [] and not self.last_ending(branch)

    def ancestors(self, branch: str) -> list[str]:
        """The branch that this one was made from, the one that that was made from, and so on."""
        found = [branch]
        while True:
            known = self._branch(found[-1])
            parent = self.name_today(known.parent, known.born)
            if not parent or parent in found:
                return found[1:]
            found.append(parent)

    def commits_made(self) -> list[reflog.Visit] | None:
        """The commits that the work trees' reflogs show being made, with their branches, oldest first.

        None if git gives no answer.
        """
        if self._inquiry:
            with suppress(git.GitError):
                return [visit for visit in self._inquiry.trees.visits if reflog.is_commit(visit)]
        return None

    def name_today(self, branch: str, at: float) -> str:
        """The name of the branch that had this one at that moment."""
        return name_today(branch, at, self._history.renames)

    def endings(self, branch: str) -> list[BranchEnding]:
        """How each use of a name ended, oldest first."""
        last = self.last_ending(branch)
        earlier = list(self._branch(branch).earlier)
        return [*earlier, last] if last else earlier

    def last_ending(self, branch: str) -> BranchEnding | None:
        """How the latest use of a name ended, if it has."""
        if self.is_lasting(branch):
            return None
        known = self._branch(branch)
        landing = self._landing(known.work)
        if not landing:
            return known.ending
        covers = known.ending.covers if known.ending else landing.time
        return BranchEnding(how="merged", time=landing.time, covers=covers)

    def merged_forward(self, branch: str) -> BranchEnding | None:
        """For a lasting branch, the merge by which the default branch has all of it. That ends nothing."""
        work = self._branch(branch).work
        landing = self._ask(lambda inquiry: inquiry.merged_forward(work)) if work else None
        return BranchEnding(how="merged", time=landing.time, covers=0) if landing else None

    def born(self, branch: str) -> float:
        """When a branch was made, or 0 if that is not known."""
        return self._branch(branch).born

    def last_active(self, branch: str) -> float:
        """When a branch last had a commit or a save."""
        return max([self._branch(branch).active, *map(time_of, self.saved.get(branch, ()))])

    def tips(self, branch: str) -> Sequence[str]:
        """The commits that a branch is at: here first, then on remotes. Empty if git gives no answer."""
        return self._inquiry.refs.tips(branch) if self._inquiry else []

    def keep(self) -> None:
        """Store the new answers."""
        if self._has_news:
            write_history(self.project, self._history)
            self._has_news = False

    def _begin(self, state: State, refs: git.Refs | None) -> Inquiry | None:
        """None in a plain folder, and while git gives no answer. What was last known then holds."""
        if not self.project.git_dir:
            return None
        history = self._history
        before = replace(history)
        try:
            inquiry = Inquiry(refs or git.Refs(self.project), history, self.now)
        except git.GitError as error:
            if programs.locate("git"):  # to have none is no fault
                self.problems.append(f"Branches and commits are as last known. {explain(error)}")
            return None
        history.default_branch = inquiry.default_branch
        history.user = inquiry.refs.user
        has_detached_work = any(name.startswith(git.DETACHED) for name in _by_branch(state))
        try:
            inquiry.follow_renames(has_detached_work=has_detached_work)
        except git.GitError:
            self._patience = 0  # a renamed branch would pass for a deleted one
        with suppress(git.GitError):
            inquiry.follow_the_trunk()
        self._has_news = history != before
        return inquiry

    def _branch(self, name: str) -> Branch:
        """What is known of a branch. It is examined if anything has moved that could end or revive it."""
        if name not in self._examined:
            self._examined[name] = self._examine(name) if name not in ("", self.default_branch) else Branch()
        return self._examined[name]

    def _examine(self, name: str) -> Branch:
        known = self._history.branches.get(name) or Branch()
        if not self._inquiry or self._still_holds(name, known, self._inquiry):
            return known
        answer = self._ask(lambda inquiry: inquiry.examine(name, known, self.saved.get(name, [])))
        if not answer:  # its earlier uses have still ended, and so has a deleted branch
            if known.ending and not self.tips(name):
                return known
            return Branch(earlier=known.earlier, parent=known.parent, born=known.born)
        if answer.work != known.work:
            self._history.waiting.pop(known.work, None)
        self._history.branches[name] = answer
        self._has_news = True
        return answer

    def _still_holds(self, name: str, known: Branch, inquiry: Inquiry) -> bool:
        try:
            tips = inquiry.tips(name)
        except git.GitError:
            return True
        if known.tips != tips:
            return False
        if tips:  # after a fast-forward, a new branch of the same name starts at the very same commit
            may_be_new = name == self.checked_out and tips[0] in self._history.landed
            return not may_be_new
        if any(time_of(each) > known.saved for each in self.saved.get(name, ())):
            return False
        if known.ending and not known.work:
            return True
        if known.ending and known.ending.how == "merged":
            return known.work in self._history.landed or not self._history.waiting.get(known.work)
        return name in self._history.waiting

    def _landing(self, commit: str) -> Landing | None:
        history = self._history
        if git.is_hash(commit) and commit not in history.landed and commit not in history.waiting:
            self._ask(lambda inquiry: inquiry.landing(commit))
            self._has_news = self._has_news or commit in history.landed or commit in history.waiting
        return history.landed.get(commit)

    def _ask(self, question: Callable[[Inquiry], Answer]) -> Answer | None:
        if not self._inquiry or self.is_out_of_time:
            return None
        started = time.monotonic()
        try:
            return question(self._inquiry)
        except git.GitError:
            return None
        finally:
            self._patience -= time.monotonic() - started


def _by_branch(state: State) -> dict[str, list[Saved]]:
    """What was saved on each branch, oldest first. The branch that was saved on last comes first."""
    everything: list[Saved] = [*state.notes.values(), *state.facts.values()]
    saved: dict[str, list[Saved]] = {}
    for each in sorted(everything, key=time_of, reverse=True):
        if each.branch:
            saved.setdefault(each.branch, []).append(each)
    return {branch: newest_first[::-1] for branch, newest_first in saved.items()}
