"""`status --all` over 200 projects, against `status` in one."""

import json
import shutil
import time

from benchmarks.measure import ONWARD, cost, median_cpu, new_repository, report
from onward.actions.init import init
from onward.actions.save import save
from onward.actions.status import status
from tests.past import Transcript

PROJECTS = 200


def run(scratch, data):
    empty = new_repository(scratch / "empty")
    roots = [_project(shutil.copytree(empty, scratch / f"project{n}"), n) for n in range(PROJECTS)]
    time.sleep(2)
    for root in roots:
        status(project=root)  # as each project's hooks would have, this fills its caches
    assert len(json.loads(cost([ONWARD, "status", "--all", "--json"]).output)["projects"]) == PROJECTS
    cpu = median_cpu(
        {
            "one": lambda: cost([ONWARD, "status"], cwd=roots[0]),
            "all": lambda: cost([ONWARD, "status", "--all"], cwd=roots[0]),
        },
        runs=5,
    )
    report("status in one project, CPU", cpu["one"], "s")
    report(f"status --all over {PROJECTS} projects, against that", cpu["all"] / cpu["one"], "x", at_most=10)


def _project(root, number):
    """Each has a note, a goal and a decision. Every other one is blocked, and has an unfinished session."""
    init(project=root, connect=False)
    save(project=root, goal="Retry uploads", done=["Cap"], active=["Jitter"], pending=["Docs"])
    save("Next: the jitter test.", project=root, decided=["Retry idempotent calls only"])
    if number % 2 == 0:
        save(project=root, blocked=[("Deploy", "waiting for the DNS change")])
        session = Transcript(root, at=time.time() - 600).user("Cap the upload backoff at thirty seconds.")
        session.command("make").agent("The cap is in.").command("pytest", error="1 failed")
    return root
