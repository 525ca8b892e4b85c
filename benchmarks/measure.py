"""What the benchmarks share: a throwaway home, process costs and the report."""

import os
import statistics
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
ONWARD = SCRIPTS / "onward"
ONWARD_HOOK = SCRIPTS / "onward-hook"
BARE_PYTHON = [sys.executable, "-c", "pass"]
# The bars, as multiples of BARE_PYTHON's CPU. A session's end, which also comes once, has the start's.
START_BAR, FREQUENT_HOOK_BAR, SAVE_BAR = 8, 3.5, 9


@dataclass
class Cost:
    cpu: float  # seconds, children included
    wall: float
    output: str


def use_throwaway_home(folder):
    """Clear this process's environment and point it at a new home."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitconfig").write_text(
        "[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"
    )
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(
        PATH=path, HOME=str(folder), TZ="UTC", GIT_CONFIG_NOSYSTEM="1", ONWARD_NO_BACKGROUND="1"
    )
    os.environ["ONWARD_SYSTEM_ROOT"] = str(folder / "system")
    time.tzset()


def cost(command, *, cwd=None, stdin="", statuses=(0,)):
    """Run a command once. It must succeed."""
    import resource

    def children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu, wall = children(), time.perf_counter()
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in statuses:
        raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stderr}")
    return Cost(children() - cpu, time.perf_counter() - wall, done.stdout)


def peak_memory(command, *, cwd=None, stdin=""):
    """A command's peak resident MiB. A small parent starts it, since a child inherits its parent's peak."""
    parent = (
        "import os, sys\n"
        "quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]\n"
        "child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)\n"
        "_, status, usage = os.wait4(child, 0)\n"
        "print(usage.ru_maxrss)\n"
        "sys.exit(bool(status))"
    )
    peak = int(cost([sys.executable, "-S", "-c", parent, *command], cwd=cwd, stdin=stdin).output)
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def median_cpu(contenders, runs=31):
    """Median CPU of each named function that returns a Cost. They take turns, so load hits all alike."""
    samples = {name: [] for name in contenders}
    for _ in range(runs):
        for name, contender in contenders.items():
            samples[name].append(contender().cpu)
    return {name: statistics.median(times) for name, times in samples.items()}


def times_bare_python(contenders, runs=31):
    """Each contender's CPU as a multiple of `python -c pass`."""
    medians = median_cpu({"": lambda: cost(BARE_PYTHON), **contenders}, runs)
    return {name: medians[name] / medians[""] for name in contenders}


def git(folder, *arguments):
    return cost(["git", "-C", folder, *arguments]).output.strip()


def new_repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-qb", "main")
    (folder / "README.md").write_text("# Bench\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


def report(what, figure, unit="", *, at_most=None, at_least=None):
    """Print one figure, and whether it meets its bar."""
    verdict = ""
    if at_most is not None:
        verdict = f"bar <= {at_most:g}: {'met' if figure <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"bar >= {at_least:g}: {'met' if figure >= at_least else 'MISSED'}"
    print(f"  {what:<72} {figure:>9.2f} {unit:<5} {verdict}".rstrip(), flush=True)
