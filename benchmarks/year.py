"""A seeded year on real git in which nobody tidies up, with the month's sessions and habits.

Each feature branch has a goal, ordered steps and a rule of its own. It is merged, squashed or rebased into
main, or abandoned, always with steps left open. Half are never deleted, and every fifth is a teammate's.
The mixed year adds stacked branches, a reused name, a release branch and commits straight to main.
"""

import os
from dataclasses import dataclass, field
from unittest import mock

import onward
from benchmarks.measure import git
from benchmarks.month import DIES_UNSAVED, Month, Thread, saved_part
from onward.actions.sync import sync
from onward.model.times import DAY

BUDGETS = (3000, 2000)
TEAMMATE = "teammate"
ENDINGS = ("merge", "squash", "rebase", "abandon")
ROLES = ("implementer", "reviewer")
REUSED, RELEASE = "fix", "release-1.0"
IN_HAND, STEPS, SCORED_DAYS = 3, 8, 30
# Nothing ends an abandoned branch, but by then newer work should have pushed its steps out of the briefing.
ABANDONED_AFTER = 30 * DAY


@dataclass
class Feature:
    """A branch's plan, as it was last saved."""

    branch: str
    goal: str
    rule: str
    steps: list  # the open ones, in order
    is_mine: bool
    blocked: dict = field(default_factory=dict)
    question: str = ""
    ended_at: float = 0
    lasts: bool = False


@dataclass
class Start:
    """The briefing that a session would get at each budget, and what was true then."""

    texts: dict
    facts: dict  # by kind; each fact is the phrases that a text must hold
    ended_steps: list
    foreign_rules: list
    teammates_steps: list


class Year(Month):
    in_hand = IN_HAND

    def __init__(self, folder, seed, *, days=365, branches=50):
        super().__init__(folder, seed)
        self.days, self.branch_count = days, branches
        self.features, self.ended = {}, []
        self.names *= 3
        self.names = [f"{name} {number}x" for number, name in enumerate(self.names)]
        self.chance.shuffle(self.names)

    def run(self, first_day):
        with mock.patch("time.time", self._clock), mock.patch.dict(os.environ):
            self._set_clock(first_day)
            self._found_the_team()
            for day in range(self.days):
                self._set_clock(first_day + day * DAY)
                self._begin_day(day)
                # The early months only have to leave their remains behind.
                if day >= self.days - SCORED_DAYS or day % 5 == 0:
                    self._two_sessions_at_once(day, rounds_left=0)
        return self.starts

    def _begin_day(self, day):
        while self.branches < self.in_hand + (self.branch_count - self.in_hand) * (day + 1) // self.days:
            passing = [each for each in self.features.values() if not each.lasts]
            if len(passing) == self.in_hand:
                self._replace(self.features.pop(passing[0].branch))
            else:
                self._open_branch()

    def _replace(self, feature):
        self._end(feature)
        self._open_branch()

    def _set_clock(self, moment):
        self.now = moment
        os.environ["GIT_AUTHOR_DATE"] = os.environ["GIT_COMMITTER_DATE"] = f"@{int(moment)} +0000"

    def _found_the_team(self):
        # Git's walks go astray where a commit is dated after its descendants.
        git(self.main, "commit", "-q", "--amend", "--no-edit", "--reset-author")
        self.remote, self.hers = self.folder / "remote.git", self.folder / TEAMMATE
        git(self.folder, "clone", "-q", "--bare", self.main, self.remote)
        git(self.main, "remote", "add", "origin", self.remote)
        git(self.folder, "clone", "-q", "-c", f"user.name={TEAMMATE}", self.remote, self.hers)
        for clone in (self.main, self.hers):
            onward.init(project=clone, connect=False)

    def _new_feature(self, branch, **more):
        name = self.names.pop().lower()
        self.features[branch] = Feature(
            branch=branch,
            goal=f"Let customers {name} (#{self.branches})",
            rule=f"Change only what it takes to {name}.",
            steps=[self.names.pop() for _ in range(STEPS)],
            **more,
        )
        return self.features[branch]

    def _begin(self, feature):
        """Make the first commit, and save the plan."""
        tree = self.folder / feature.branch
        (tree / f"{feature.branch}.py").write_text(f"# {feature.rule}\n")
        git(tree, "add", "-A")
        git(tree, "commit", "-qm", f"Begin: {feature.rule}")
        plan = {"goal": feature.goal, "active": feature.steps[:1], "pending": feature.steps[1:]}
        note = "" if feature.is_mine else self._prose(200)
        onward.save(note, project=tree, constraints=[feature.rule], scope="branch", **plan)
        if feature.is_mine:
            self.threads += [Thread(feature.branch, role, feature.steps[:1]) for role in ROLES]

    def _open_branch(self, branch=""):
        self._set_clock(self.now + 60)
        self.branches += 1
        branch = branch or f"feature-{self.branches}"
        feature = self._new_feature(branch, is_mine=bool(self.branches % 5))
        tree = self.folder / branch
        git(self.main if feature.is_mine else self.hers, "worktree", "add", "-qb", branch, tree)
        self._begin(feature)
        if feature.is_mine:
            return
        if self.branches % 10:  # the others never leave her machine
            git(tree, "push", "-q", "origin", branch)
            git(self.main, "fetch", "-q")
        sync(project=self.hers)
        sync(project=self.main)

    def _end(self, feature):
        self._set_clock(self.now + 60)
        branch, way = feature.branch, ENDINGS[len(self.ended) % len(ENDINGS)]
        clone, is_deleted = self.main if feature.is_mine else self.hers, self.chance.random() < 0.5
        is_deleted = is_deleted or branch == REUSED
        if not feature.is_mine:
            git(self.main, "push", "-q", "origin", "main")
            git(self.hers, "pull", "-q", "--ff-only")
        if way == "merge":
            git(clone, "merge", "-q", "--no-ff", "-m", f"Merge {branch}", branch)
        elif way == "squash":
            git(clone, "merge", "-q", "--squash", branch)
            git(clone, "commit", "-qm", feature.goal)
        elif way == "rebase":
            git(clone, "cherry-pick", f"main..{branch}")
        if is_deleted:
            git(clone, "worktree", "remove", "--force", self.folder / branch)
            git(clone, "branch", "-qD", branch)
        if not feature.is_mine:
            git(self.hers, "push", "-q", "origin", "main")
            git(self.main, "pull", "-q", "--ff-only", "origin", "main")
        leaves_a_sign = way != "abandon" or (is_deleted and feature.is_mine)
        feature.ended_at = self.now + (0 if leaves_a_sign else ABANDONED_AFTER)
        self.ended.append(feature)
        self.threads = [thread for thread in self.threads if thread.branch != branch]

    def _work(self, thread, session, step):
        self._set_clock(self.now)
        super()._work(thread, session, step)

    def _decisions_in_a_save(self, rounds_left):
        return round(self.chance.uniform(0, 3) / (1 - DIES_UNSAVED))

    def _move_tasks(self, thread):
        feature, chance, changes = self.features[thread.branch], self.chance, {}
        if thread.role == "implementer" and len(feature.steps) > 2 and chance.random() < 0.6:
            name = feature.steps.pop(0)
            if not feature.blocked and chance.random() < 0.3:
                feature.blocked[name] = f"waiting for another team to {self.names.pop().lower()}"
                changes["blocked"] = list(feature.blocked.items())
            else:
                changes["done"] = [name]
        if not feature.question and chance.random() < 0.1:
            feature.question = f"May we {self.names.pop().lower()} first?"
            changes["questions"] = [feature.question]
        if chance.random() < 0.2:
            changes["findings"] = [self._prose(70)]
        for each in self.threads:
            if each.branch == thread.branch:
                each.tasks = feature.steps[:1]
        return {**changes, "active": feature.steps[:1] if thread.role == "implementer" else []}

    def _observe(self, thread, day, briefing):
        if day < self.days - SCORED_DAYS:
            return
        here, live = self.features[thread.branch], self.features.values()
        facts = {
            "blockers": [list(pair) for each in live for pair in each.blocked.items()],
            "constraints": [[text] for text in (*self.constraints, here.rule)],
            "active tasks": [each.steps[:1] for each in live],
            "goal and its next step": [[here.goal], here.steps[1:2]],
            "questions": [[each.question] for each in live if each.question],
            "next step": [[thread.next_step]] if thread.next_step else [],
        }
        over = [each for each in self.ended if each.ended_at < self.now]
        self.starts.append(
            Start(
                texts={BUDGETS[0]: briefing, BUDGETS[1]: self._briefing(thread, BUDGETS[1])},
                facts=facts,
                ended_steps=[name for each in over for name in (*each.steps, *each.blocked)],
                foreign_rules=[each.rule for each in (*live, *self.ended) if each is not here],
                teammates_steps=[name for each in live if not each.is_mine for name in each.steps],
            )
        )

    def _briefing(self, thread, budget):
        return onward.resume(project=self.folder / thread.branch, budget=budget).text


class MixedYear(Year):
    """Two branches pass at a time, beside a release branch and a developer who commits straight to main."""

    in_hand = 2

    def _found_the_team(self):
        super()._found_the_team()
        git(self.main, "worktree", "add", "-qb", RELEASE, self.folder / RELEASE)
        for branch in (RELEASE, "main"):
            self._begin(self._new_feature(branch, is_mine=True, lasts=True))

    def _begin_day(self, day):
        super()._begin_day(day)
        if day % 20 == 10:
            self._set_clock(self.now + 60)
            git(self.main, "merge", "-q", "--no-ff", "-m", "Merge forward", RELEASE)
            self._reach_the_goal_on_main()

    def _reach_the_goal_on_main(self):
        """Every step is saved as done, and the goal itself never is."""
        reached = self.features["main"]
        onward.save(project=self.main, done=[*reached.steps, *reached.blocked], closes=[reached.rule])
        if reached.question:
            onward.close(reached.question, project=self.main)
        reached.steps.append(reached.goal)
        self.ended.append(reached)
        self.threads = [thread for thread in self.threads if thread.branch != "main"]
        self._begin(self._new_feature("main", is_mine=True, lasts=True))

    def _replace(self, feature):
        will_be_merged = ENDINGS[len(self.ended) % len(ENDINGS)] != "abandon"
        will_be_mine = (self.branches + 1) % 5
        if will_be_mine and feature.is_mine and will_be_merged and self.branches % 3 == 0:
            self._stack_on(feature)
        elif will_be_mine and REUSED not in self.features:
            self._end(feature)
            self._open_branch(REUSED)
        else:
            super()._replace(feature)

    def _stack_on(self, first):
        """A second branch goes on with the first one's plan, and does not save it again."""
        self.branches += 1
        branch = f"stacked-{self.branches}"
        tree = self.folder / branch
        fork = git(self.main, "rev-parse", first.branch).strip()
        git(self.main, "worktree", "add", "-qb", branch, tree, first.branch)
        second = self._new_feature(branch, is_mine=True)
        second.goal, second.steps, second.blocked = first.goal, first.steps, first.blocked
        first.steps, first.blocked = [], {}
        onward.save(project=tree, constraints=[second.rule], scope="branch")
        self.threads += [Thread(branch, role, second.steps[:1]) for role in ROLES]
        (tree / f"{branch}.py").write_text(f"# {second.rule}\n")
        git(tree, "add", "-A")
        git(tree, "commit", "-qm", f"Go on: {second.rule}")
        self._end(first)
        git(tree, "rebase", "-q", "--onto", "main", fork)


def _room(text, budget):
    """The default budget doubles while the latest thread is unfinished."""
    return 2 * budget if budget == BUDGETS[0] and "Unsaved session" in text else budget


def score(starts, budget):
    """The percentage held of each kind of fact and of all, and counts of what should never be shown."""
    pairs = [(start, start.texts[budget]) for start in starts]
    held = {
        kind: [all(map(text.__contains__, fact)) for start, text in pairs for fact in start.facts[kind]]
        for kind in starts[0].facts
    }
    held["all live facts"] = [each for some in held.values() for each in some]
    faults = {
        "steps of ended branches shown as open": sum(
            name in saved_part(text) for start, text in pairs for name in start.ended_steps
        ),
        "rules of other branches shown": sum(
            rule in text for start, text in pairs for rule in start.foreign_rules
        ),
        "teammate's steps shown without the name": sum(
            any(name in line and TEAMMATE not in line for line in text.replace("\n  ", " ").split("\n"))
            for start, text in pairs
            for name in start.teammates_steps
        ),
        "briefings over the budget": sum(len(text.encode()) >= _room(text, budget) for _, text in pairs),
    }
    return {kind: 100 * sum(some) / len(some) for kind, some in held.items() if some}, faults
