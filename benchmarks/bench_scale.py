"""The start hook and `save` with 10,000 handoffs, against the same with 60."""

import itertools
import time

import onward
from benchmarks.histories import fill, hook_call
from benchmarks.measure import (
    BARE_PYTHON,
    ONWARD,
    SAVE_BAR,
    START_BAR,
    cost,
    git,
    median_cpu,
    new_repository,
    report,
)


def run(scratch, data):
    repositories = {
        "60": _project(scratch / "small", 60, seconds_apart=3600),
        "10,000 over 14 months": _project(scratch / "large", 10_000, seconds_apart=3600),
        "10,000 in one day": _project(scratch / "dense", 10_000, seconds_apart=8),
    }
    time.sleep(2)  # as between sessions; for that long after a change, a folder's entries are counted
    numbers = itertools.count()

    def start(repository):
        done = hook_call("claude-code", "SessionStart", repository, f"s{next(numbers)}", source="startup")
        assert "Next: " in done.output
        return done

    def save(repository):
        arguments = ["Next: more.", "--session", "one", "--decided", f"Choice {next(numbers)}"]
        return cost([ONWARD, "save", *arguments], cwd=repository)

    for what, work, bar in (("start hook", start, START_BAR), ("save", save, SAVE_BAR)):
        contenders = {
            name: lambda work=work, folder=folder: work(folder) for name, folder in repositories.items()
        }
        medians = median_cpu({"bare": lambda: cost(BARE_PYTHON), **contenders}, runs=21)
        report(f"{what} with 60, against python -c pass", medians["60"] / medians["bare"], "x", at_most=bar)
        for name in list(repositories)[1:]:
            report(f"{what} with {name}, against 60", medians[name] / medians["60"], "x", at_most=2)
    _fresh_clone(repositories["10,000 over 14 months"], scratch / "clone")


def _project(folder, handoffs, seconds_apart):
    repository = new_repository(folder)
    onward.init(project=repository, tracked=True, connect=False)
    fill(repository, handoffs, seconds_apart=seconds_apart)
    return repository


def _fresh_clone(origin, clone):
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "Handoffs")
    git(origin, "clone", "-q", ".", clone)
    report(
        "fresh clone of 10,000: `resume` before init",
        cost([ONWARD, "resume"], cwd=clone).wall,
        "s",
        at_most=2,
    )
    report("fresh clone of 10,000: `init`", cost([ONWARD, "init", "--no-connect"], cwd=clone).wall, "s")
    first = hook_call("claude-code", "SessionStart", clone, "first", source="startup")
    report("fresh clone of 10,000: the first start hook", first.wall, "s", at_most=2)
    (clone / ".onward/local/state.json").unlink()
    cold = hook_call("claude-code", "SessionStart", clone, "cold", source="startup")
    report("the start hook with 10,000 and no cache", cold.wall, "s", at_most=2)
    report("the background run that follows, first time", _background(clone), "s CPU")
    report("the background run, with nothing new", _background(clone), "s CPU")


def _background(repository):
    return cost([BARE_PYTHON[0], "-m", "onward.worker", repository]).cpu
