"""Work out where a developer's refs went, from their commits and the branches that their transcripts name.

Nobody publishes a reflog, so this assumes a tidy developer: each commit is pushed at once, and the
default branch is pulled whenever it is checked out.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.week.published import seconds

RENAME = re.compile(r"git branch -m (?:[\w/.-]+ )?([\w/.-]+)")


@dataclass
class Move:
    """One entry of a reflog."""

    time: int
    commit: str
    message: str


class History:
    """The reflogs of one repository at a moment, in the published commits' ids and the real times."""

    def __init__(self, week, until, *, delete_merged):
        self.week = week
        self.trunk = week.trunk
        self.local = defaultdict(list)  # each branch's moves
        self.remote = defaultdict(list)
        self.heads = defaultdict(list)  # each work tree's moves
        self.checked_out = {}  # each work tree's branch; None if detached
        self.drafts = {}  # commits as they were before a rebase, by a made-up id
        self.made = defaultdict(list)  # the commits made in each work tree

        start = min(line.time for session in week.sessions for line in session.lines if line.time)
        steps = [*self._checkouts(), *self._commits(start)]
        if delete_merged:
            steps += self._deletions(until)
        steps.sort(key=lambda step: step[0])
        self.now = int(steps[0][0]) - 60
        cloned = Move(self.now, self._newest_on_trunk(), "clone: from origin")
        self.local[self.trunk].append(cloned)
        self.heads[""].append(cloned)
        self.checked_out[""] = self.trunk
        self._fetch()
        for moment, step in steps:
            if moment <= until:
                self.now = int(moment)
                step()
        self.now = int(until)
        self._fetch()

    def _checkouts(self):
        for session in self.week.sessions:
            branch, renamed_to = "", set()
            for line in session.lines:
                renamed_to.update(RENAME.findall(line.text))
                if line.branch not in ("", "HEAD", branch):
                    branch = line.branch
                    step = self._rename if branch in renamed_to else self._check_out
                    yield line.time - 1, partial(step, session.tree, branch)

    def _commits(self, start):
        for branch, commits in self.week.lines_of_work.items():
            for commit in commits:
                is_own = commit.committer == self.week.developer
                if branch == self.trunk:
                    if is_own and commit.committed > start:
                        yield commit.committed, partial(self._commit, branch, commit)
                elif not is_own:
                    yield commit.committed, partial(self._receive, branch, commit)
                elif commit.authored == commit.committed:
                    yield commit.committed, partial(self._commit, branch, commit)
                else:
                    yield commit.authored, partial(self._draft, branch, commit)
                    yield commit.committed, partial(self._rebase, branch, commit)

    def _deletions(self, until):
        """A merged branch goes once it has landed and its last session has left it."""
        landed, open_branches = {}, set()
        for work in self.week.manifest["work"]:
            if work["landed"] and seconds(work["landed"]) <= until:
                landed[work["branch"]] = max(seconds(work["landed"]), landed.get(work["branch"], 0))
            elif seconds(work["began"]) <= until:
                open_branches.add(work["branch"])
        for session in self.week.sessions:
            for line in session.lines:
                if line.branch in landed and line.time <= until:
                    landed[line.branch] = max(landed[line.branch], line.time)
        for branch, moment in landed.items():
            if branch != self.trunk and branch not in open_branches:
                yield moment, partial(self._delete, branch)

    def _check_out(self, tree, branch):
        if self.checked_out.get(tree) == branch:
            return
        if branch not in self.local:
            self.local[branch].append(Move(self.now, self._base_of(branch), "branch: Created from HEAD"))
        previous = self.checked_out.get(tree) or self.trunk
        self.checked_out[tree] = branch
        message = f"checkout: moving from {previous} to {branch}"
        self.heads[tree].append(Move(self.now, self.local[branch][-1].commit, message))
        if branch == self.trunk:
            self._fetch()
            self._pull(branch, self._newest_on_trunk())

    def _rename(self, tree, branch):
        old = self.checked_out.get(tree)
        if old in (None, self.trunk) or branch in self.local:
            self._check_out(tree, branch)
            return
        self.local[branch] = self.local.pop(old)
        self.checked_out[tree] = branch
        message = f"Branch: renamed refs/heads/{old} to refs/heads/{branch}"
        self._move(branch, Move(self.now, self.local[branch][-1].commit, message))

    def _base_of(self, branch):
        """Its first commit's parent, unless that came later: then the branch was rebased onto it."""
        self._fetch()
        commits = self.week.lines_of_work.get(branch)
        if commits and self.week.commits[commits[0].parents[0]].committed <= self.now:
            return commits[0].parents[0]
        return self._newest_on_trunk()

    def _commit(self, branch, commit):
        self.made[self._go_to(branch)].append(commit)
        self._pull(branch, commit.parents[0])
        kind = "commit (merge)" if len(commit.parents) > 1 else "commit"
        self._advance(branch, commit.id, f"{kind}: {commit.subject}")

    def _draft(self, branch, commit):
        self.made[self._go_to(branch)].append(commit)
        name = f"draft of {commit.id}"
        parent = self.local[branch][-1].commit
        self.drafts[name] = replace(commit, parents=(parent,), committed=commit.authored)
        self._advance(branch, name, f"commit: {commit.subject}")

    def _rebase(self, branch, commit):
        self._go_to(branch)
        self._advance(branch, commit.id, f"rebase (finish): returning to refs/heads/{branch}")

    def _receive(self, branch, commit):
        self.remote[branch].append(Move(self.now, commit.id, "fetch: fast-forward"))

    def _delete(self, branch):
        for tree, current in self.checked_out.items():
            if current != branch:
                continue
            if tree == "":
                self._check_out(tree, self.trunk)
            else:  # only one work tree can have the default branch
                self._fetch()
                self.checked_out[tree] = None
                message = f"checkout: moving from {branch} to origin/{self.trunk}"
                self.heads[tree].append(Move(self.now, self._newest_on_trunk(), message))
        self.local.pop(branch, None)
        self.remote.pop(branch, None)

    def _go_to(self, branch):
        """The work tree that has a branch. If none has, it is checked out where a session names it."""
        for tree, current in self.checked_out.items():
            if current == branch:
                return tree
        for session in self.week.sessions:
            if any(line.branch == branch for line in session.lines):
                self._check_out(session.tree, branch)
                return session.tree
        self._check_out("", branch)
        return ""

    def _pull(self, branch, commit):
        if self.local[branch][-1].commit != commit:
            self._move(branch, Move(self.now, commit, "pull: Fast-forward"))

    def _advance(self, branch, commit, message):
        self._move(branch, Move(self.now, commit, message))
        self.remote[branch].append(Move(self.now, commit, "update by push"))

    def _move(self, branch, move):
        self.local[branch].append(move)
        for tree, current in self.checked_out.items():
            if current == branch:
                self.heads[tree].append(move)

    def _fetch(self):
        moves, newest = self.remote[self.trunk], self._newest_on_trunk()
        if not moves or moves[-1].commit != newest:
            moves.append(Move(self.now, newest, "fetch: fast-forward"))

    def _newest_on_trunk(self):
        commits = self.week.lines_of_work[self.trunk]
        return [commit.id for commit in commits if commit.committed <= self.now][-1]
