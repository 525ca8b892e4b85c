"""A seeded team at work on real git. ONWARD_SIMULATION_STEPS and ONWARD_SIMULATION_SEEDS make it longer."""

import os
import random

import pytest

from onward.actions.close import close
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.state import fold
from tests.team import Team, add_work_tree, handoffs, state_of

STEPS = int(os.environ.get("ONWARD_SIMULATION_STEPS", "39"))
SEEDS = int(os.environ.get("ONWARD_SIMULATION_SEEDS", "1"))
TASKS = ("Login", "Retries", "Docs", "Deploy", "Audit")


class Simulation:
    """Four clones with three work trees each. Any git command that meets a conflict fails the test."""

    def __init__(self, folder, tracked, seed):
        self.random = random.Random(seed)
        self.team = Team(folder, tracked=tracked)
        self.clones = [self.team.clone(f"clone{number}") for number in range(4)]
        self.trees = {}
        for number, clone in enumerate(self.clones):
            clone.git("switch", "-qc", f"b{number}0")
            self.trees[f"b{number}0"] = clone
            self.trees |= {f"b{number}{tree}": add_work_tree(clone, f"b{number}{tree}") for tree in (1, 2)}
        self.acknowledged, self.closed, self.step = set(), set(), 0

    def run(self):
        moves = [self.save] * 5 + [self.close, self.commit, self.commit, self.sync]
        moves += [self.merge, self.rebase, self.squash, self.clean]
        while self.step < STEPS:
            for move in self.random.sample(moves, len(moves)):
                self.step += 1
                move(self.trees[self.random.choice(list(self.trees))])

    def save(self, tree):
        status = self.random.choice(["active", "pending", "done"])
        names = sorted(task.name for task in state_of(tree).of_kind("task")) if status == "done" else TASKS
        items = {status: [self.random.choice(names)]} if names else {}
        summary = f"Step {self.step} comes next."
        save(summary, project=tree, agent=self.random.choice(["implementer", "reviewer"]), **items)
        self.acknowledged.add(summary)

    def close(self, tree):
        if notes := sorted(state_of(tree).notes.values(), key=lambda note: note.summary):
            note = self.random.choice(notes)
            close(note.id, project=tree)
            self.closed.add(note.id)

    def commit(self, tree):
        tree.commit(files={f"step{self.step}.txt": "work"})
        # A copy under a new name, since rebases rewrite the branch and nobody here forces a push.
        tree.git("push", "-q", "origin", f"HEAD:refs/heads/offer{self.step:05}")

    def sync(self, tree):
        assert not sync(project=tree).problems

    def merge(self, tree):
        tree.git("merge", "-q", "--no-edit", self._other_branch(tree))

    def rebase(self, tree):
        tree.git("rebase", "-q", self._other_branch(tree))

    def squash(self, tree):
        tree.git("merge", "-q", "--squash", self._other_branch(tree))
        commit_any_changes(tree)

    def clean(self, tree):
        tree.git("clean", "-qfdx")

    def _other_branch(self, tree):
        commit_any_changes(tree)
        tree.git("fetch", "-q")
        branches = tree.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
        return self.random.choice(branches[:4] + branches[-6:])


def commit_any_changes(tree):
    """Never an empty commit: a rebase cannot tell its copies apart, so they would multiply without end."""
    if tree.git("status", "--porcelain"):
        tree.commit()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("tracked", [True, False], ids=["tracked", "untracked"])
def test_a_team_loses_nothing_and_ends_in_agreement(tmp_path, tracked, seed):
    simulation = Simulation(tmp_path, tracked, seed)
    simulation.run()
    for clone in simulation.clones + simulation.clones[:-1]:
        simulation.sync(clone)

    everything = handoffs(simulation.clones[0])
    assert {handoff.summary for handoff in everything} - {""} == simulation.acknowledged
    expected = fold(everything)
    assert expected.notes
    assert simulation.closed.isdisjoint(expected.notes)
    for tree in simulation.trees.values():
        state = state_of(tree)
        assert (list(state.notes), state.latest) == (list(expected.notes), expected.latest)
        assert {key: fact.status for key, fact in state.facts.items()} == {
            key: fact.status for key, fact in expected.facts.items()
        }
        assert tree.git("ls-files", "--unmerged") == ""
        assert tracked or tree.git("status", "--porcelain") == ""
