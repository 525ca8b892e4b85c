"""`onward fleet` over 1,000 repositories, against `git rev-parse HEAD` in each."""

import json
import shutil

from benchmarks.measure import ONWARD, cost, git, new_repository, peak_memory, report
from onward.actions.init import init
from onward.actions.save import save

REPOSITORIES = 1000
HANDOFFS = 20


def run(scratch, data):
    kinds = [
        _project(scratch / "kinds" / kind, kind) for kind in ("at rest", "under way", "moved on", "tracked")
    ]
    fleet = scratch / "fleet"
    for number in range(REPOSITORIES):
        shutil.copytree(kinds[number % len(kinds)], fleet / f"team{number % 7}" / f"repository{number}")

    probes = [["git", "-C", root, "rev-parse", "HEAD"] for root in fleet.glob("*/*")]
    before = sum(cost(probe).cpu for probe in probes)
    survey = cost([ONWARD, "fleet", fleet, "--json"])
    baseline = (before + sum(cost(probe).cpu for probe in probes)) / 2

    repositories = json.loads(survey.output)["repositories"]
    assert [repository["error"] for repository in repositories] == [""] * REPOSITORIES
    assert sum(repository["at_rest"] for repository in repositories) == REPOSITORIES / len(kinds)
    report(f"git rev-parse HEAD in each of {REPOSITORIES:,} repositories, CPU", baseline, "s")
    report(f"fleet, {HANDOFFS} handoffs each, three in four with open notes, CPU", survey.cpu, "s")
    report("fleet, on the clock", survey.wall, "s")
    report("fleet, CPU as a multiple of git's", survey.cpu / baseline, "x", at_most=30)
    report("fleet, peak memory", peak_memory([ONWARD, "fleet", fleet, "--json"]), "MiB")


def _project(folder, kind):
    new_repository(folder)
    shutil.rmtree(folder / ".git/hooks")
    init(project=folder, tracked=kind == "tracked", connect=False)
    for number in range(HANDOFFS):
        (folder / "client.py").write_text(f"RETRIES = {number}\n")
        save(
            f"Retry belongs in client.py, as the gateway swallows 429s. Next: cap the backoff at {number} s.",
            project=folder,
            agent=("implementer", "reviewer")[number % 2],
            active=["Retries"],
            decided=[f"Retry idempotent calls {number} times"],
        )
    if kind == "at rest":
        save(project=folder, done=["Retries"])
    else:
        save(project=folder, blocked=[("Deploy", "waiting for the DNS change")])
    if kind in ("moved on", "tracked"):
        (folder / "client.py").write_text("RETRIES = None\n")
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Drop retries")
    return folder
