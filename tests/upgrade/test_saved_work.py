"""Seeded histories of saves on several branches mean the same to b6ed37c and to this version."""

import json
import sys

import pytest

from tests.released import SECOND, Release
from tests.support import ONWARD, run
from tests.upgrade.machine import MARKS

pytestmark = MARKS

# Run by either version. Names are few, so that branches share them.
SAVES = """
import random, subprocess, sys
import onward

chance = random.Random(int(sys.argv[1]))
names = ["Write tests", "Schema", "Backfill", "Update the docs", "Rotate keys", "Profile"]
onward.init(connect=False)
branches = ["main"]
for number in range(60):
    roll = chance.random()
    first, second = chance.sample(names, 2)
    try:
        if roll < 0.08:
            branches.append(f"side-{number}")
            subprocess.check_call(["git", "switch", "-qc", branches[-1]])
        elif roll < 0.25:
            subprocess.check_call(["git", "switch", "-q", chance.choice(branches)])
        elif roll < 0.35:
            onward.save(goal=f"Goal {chance.randrange(3)}", pending=[first, second])
        elif roll < 0.55:
            onward.save(f"Note {number}.", active=[first], blocked=[(second, "waiting")])
        elif roll < 0.7:
            onward.save(pending=[first])
        elif roll < 0.85:
            onward.save(done=[first])
        elif roll < 0.9:
            onward.close(first)
        elif roll < 0.96:
            onward.edit(first, f"{first} again {number}")
        else:
            onward.undo()
    except onward.OnwardError:
        pass
"""


def open_tasks(command, repo):
    """Each branch's own, since b6ed37c leaves out some of the others'."""
    found = []
    for branch in repo.git("branch", "--format=%(refname:short)").split():
        resumed = json.loads(run(command, "resume", "--json", "--branch", branch, cwd=repo.path).stdout)
        assert resumed["problems"] == []
        own = [task for task in resumed["tasks"] if task["branch"] == branch]
        found += [(branch, task["id"], task["name"], task["status"]) for task in own]
    return sorted(found)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_saved_by_release", [True, False])
def test_both_versions_find_the_same_open_tasks(repo, seed, is_saved_by_release):
    release = Release(SECOND)
    run(release.python if is_saved_by_release else sys.executable, "-c", SAVES, str(seed), cwd=repo.path)
    theirs = open_tasks(release.onward, repo)
    assert theirs
    assert open_tasks(ONWARD, repo) == theirs


def test_how_a_branch_ended_outlasts_the_upgrade_and_pruning(repo):
    release = Release(SECOND)

    def endings(command):
        resumed = json.loads(run(command, "resume", "--json", cwd=repo.path).stdout)
        return [(each["branch"], each["how"]) for each in resumed["ended"]], resumed["tasks"]

    run(release.onward, "init", "--no-connect", cwd=repo.path)
    repo.git("switch", "-qc", "fix")
    repo.commit("Work", {"fix.py": "1\n"})
    run(release.onward, "save", "--active", "Form", cwd=repo.path)
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "fix")
    repo.commit("Squashed")
    repo.git("branch", "-qD", "fix")
    assert endings(release.onward) == ([("fix", "merged")], [])
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    for number in range(2):
        assert endings(ONWARD) == ([("fix", "merged")], [])
        repo.commit("Later", {"fix.py": f"later {number}\n"})
