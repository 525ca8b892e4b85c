"""Is the briefing still true after a year in which nobody tidies up, and is its hook still quick?"""

import itertools
import time

import onward
from benchmarks.histories import hook_call
from benchmarks.measure import (
    ONWARD,
    START_BAR,
    cost,
    git,
    new_repository,
    report,
    times_bare_python,
    use_throwaway_home,
)
from benchmarks.year import BUDGETS, MixedYear, Year, score
from onward import worker
from onward.model.times import DAY

SEEDS = (1, 2, 3)
BARS = {"all live facts": 99, "next step": 97}
MANY_BRANCHES, COLD_BAR = 300, 40
FLEET_BAR = 130
_sessions = itertools.count()


def run(scratch, data):
    _report_years(scratch, MixedYear, "mixed year", SEEDS[:1], bars={})
    year = _report_years(scratch, Year, "year", SEEDS, BARS)
    _hook_cost(year, new_repository(scratch / "new"))
    _many_branches(new_repository(scratch / "many"))


def _report_years(scratch, kind, name, seeds, bars):
    starts = []
    for seed in seeds:
        use_throwaway_home(scratch / f"home-{kind.__name__}-{seed}")
        year = kind(scratch / f"{kind.__name__}-{seed}", seed)
        starts += year.run(time.time() - year.days * DAY)
    print(f"  {name}: {len(starts)} starts in the last months of {len(seeds)}, of {year.branches} branches")
    for budget in BUDGETS:
        held, faults = score(starts, budget)
        for fact, percent in held.items():
            bar = bars.get(fact) if budget == 3000 else None
            report(f"{name}, {budget} bytes: {fact}", percent, "%", at_least=bar)
        for fault, number in faults.items():
            report(f"{name}, {budget} bytes: {fault}", number, at_most=0)
    return year


def _start(folder):
    session = f"timed-{next(_sessions)}"
    transcript = str(folder.parent / f"{session}.jsonl")
    return hook_call(
        "claude-code", "SessionStart", folder, session, source="startup", transcript_path=transcript
    )


def _many_branches(folder):
    """Each has a commit and a task. A third are squashed into main, and half of those deleted."""
    onward.init(project=folder, connect=False)
    for number in range(MANY_BRANCHES):
        branch = f"feature-{number}"
        git(folder, "switch", "-qc", branch)
        (folder / f"{branch}.py").write_text(f"# {number}\n")
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", branch)
        onward.save(f"Half way with {number}.", project=folder, active=[f"Task {number}"])
        git(folder, "switch", "-q", "main")
        if number % 3 == 0:
            git(folder, "merge", "-q", "--squash", branch)
            git(folder, "commit", "-qm", f"Squash {number}")
        if number % 6 == 0:
            git(folder, "branch", "-qD", branch)

    def cold():
        (folder / ".git/onward/branch-history.json").unlink(missing_ok=True)
        (folder / ".onward/local/state.json").unlink(missing_ok=True)
        return _start(folder)

    name = f"start hook: {MANY_BRANCHES} branches"
    report(
        f"{name}, nothing cached", times_bare_python({"cold": cold}, runs=5)["cold"], "x", at_most=COLD_BAR
    )
    worker.refresh(project=folder)
    report("of them, found merged", len(onward.resume(project=folder).ended), at_least=MANY_BRANCHES // 3)
    report(
        f"{name}, after the worker", times_bare_python({"warm": lambda: _start(folder)}, runs=9)["warm"], "x"
    )
    survey = times_bare_python({"fleet": lambda: cost([ONWARD, "fleet", folder])}, runs=5)["fleet"]
    report(f"fleet: {MANY_BRANCHES} branches", survey, "x", at_most=FLEET_BAR)


def _hook_cost(year, new):
    onward.init(project=new, connect=False)
    onward.save("The cap is next.", project=new, active=["Retries"])

    def start(folder, *, after_a_commit=False):
        if after_a_commit:
            git(folder, "commit", "--allow-empty", "-qm", "More")
        return _start(folder)

    branch = year.folder / year.threads[0].branch
    ratios = times_bare_python(
        {
            "a new project": lambda: start(new),
            "after the year, and a commit on main": lambda: start(year.main, after_a_commit=True),
            "after the year, and a commit on a branch": lambda: start(branch, after_a_commit=True),
            "after the year": lambda: start(branch),
        },
        runs=15,
    )
    for name, ratio in ratios.items():
        report(f"start hook: {name}", ratio, "x", at_most=START_BAR)
