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
