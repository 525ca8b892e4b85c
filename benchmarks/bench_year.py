"""Is the briefing still true after a year in which nobody tidies up, and is its hook still quick?"""

import itertools
import time

import onward
from benchmarks.histories import hook_call
from benchmarks.measure import START_BAR, git, new_repository, report, times_bare_python, use_throwaway_home
from benchmarks.year import BUDGETS, Year, score
from onward.model.times import DAY

SEEDS = (1, 2, 3)
BARS = {"all live facts": 99, "next step": 97}


def run(scratch, data):
    starts = []
    for seed in SEEDS:
        use_throwaway_home(scratch / f"home-{seed}")
        year = Year(scratch / f"year-{seed}", seed)
        starts += year.run(time.time() - year.days * DAY)
    print(f"  {len(starts)} starts in the last months of {len(SEEDS)} years of {year.branches} branches")
    for budget in BUDGETS:
        held, faults = score(starts, budget)
        for kind, percent in held.items():
            report(
                f"{budget} bytes: {kind}", percent, "%", at_least=BARS.get(kind) if budget == 3000 else None
            )
        for fault, number in faults.items():
            report(f"{budget} bytes: {fault}", number, at_most=0)
    _hook_cost(year, new_repository(scratch / "new"))


def _hook_cost(year, new):
    onward.init(project=new, connect=False)
    onward.save("The cap is next.", project=new, active=["Retries"])
    sessions = (f"timed-{number}" for number in itertools.count())

    def start(folder, *, after_a_commit=False):
        if after_a_commit:
            git(folder, "commit", "--allow-empty", "-qm", "More")
        session = next(sessions)
        transcript = str(year.folder / f"{session}.jsonl")
        return hook_call(
            "claude-code", "SessionStart", folder, session, source="startup", transcript_path=transcript
        )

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
