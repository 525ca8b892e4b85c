"""A user's machine, small or large: a real repository with its branches, handoffs and real transcripts."""

import itertools
import json
import os
import random
import re
import time
from dataclasses import dataclass
from pathlib import Path

import onward
from benchmarks import corpus
from benchmarks.histories import handoff_at, put
from benchmarks.measure import ONWARD, cost, git, new_repository, use_throwaway_home
from onward.worker import refresh

REPOSITORY = "clones/entireio+cli"
YEAR = 365 * 86400
OWN_BYTES, OTHERS_BYTES = 300_000, 30_000  # of each transcript, from its start
SESSIONS_IN_A_PROJECT = 100
DAY_IN_A_RECORD = re.compile(rb'(?<="timestamp":")\d{4}-\d\d-\d\d')


@dataclass
class Size:
    branches: int
    work_trees: int
    handoffs: int
    sessions: int
    other_sessions: int


SIZES = {
    "small": Size(branches=3, work_trees=0, handoffs=60, sessions=10, other_sessions=0),
    "large": Size(branches=300, work_trees=20, handoffs=2000, sessions=400, other_sessions=5000),
}


def machine(folder, data, size):
    """Move into the machine in this folder, which is built unless it is there, and return its project."""
    use_throwaway_home(folder)
    project = folder / "code" / "project"
    if not (folder / "built").exists():
        _build(folder, project, data, size)
    refresh(project=project)  # as the run that follows a session's start would
    return project


def _build(folder, project, data, size):
    branches = _clone(data / REPOSITORY, project, size)
    onward.init(project=project, connect=False)
    _write_handoffs(project, branches, size.handoffs)
    _write_sessions(data, [project], range(size.sessions), OWN_BYTES)
    others = range(size.other_sessions // SESSIONS_IN_A_PROJECT)
    folders = [new_repository(folder / "code" / f"other-{number}") for number in others]
    _write_sessions(data, folders, range(size.sessions, size.sessions + size.other_sessions), OTHERS_BYTES)
    cost([ONWARD, "connect", "claude-code", "codex"], cwd=project)
    (folder / "built").touch()


def source_files(project):
    return git(project, "ls-files", "*.go").splitlines()


def _clone(origin, project, size):
    """The repository's own branches and pull requests become the branches. Returns each one's commit."""
    git(origin, "clone", "-q", "--single-branch", "--no-tags", ".", project)
    tips = git(origin, "for-each-ref", "--format=%(objectname)", "refs/pull", "refs/heads").split()
    branches = {f"work-{number}": tip for number, tip in enumerate(tips[: size.branches])}
    commands = "".join(f"create refs/heads/{name} {tip}\n" for name, tip in branches.items())
    cost(["git", "-C", project, "update-ref", "--stdin"], stdin=commands)
    for name in list(branches)[size.branches - size.work_trees :]:
        git(project, "worktree", "add", "-q", project.parent / name, name)
    return branches


def _write_handoffs(project, branches, count):
    """A year of them, half on main. Each carries on its branch's note and task, and names a file."""
    chance = random.Random(count)
    files = source_files(project)
    names = list(branches)
    commits = {"main": git(project, "rev-parse", "HEAD"), **branches}
    last = {}
    for number in range(count):
        branch = "main" if number % 2 else names[number * len(names) // count]
        path = chance.choice(files)
        kind = "rejected" if number % 10 == 0 else "decision"
        items = [
            {"kind": "task", "name": f"Task {number}", "status": "active"},
            {"kind": kind, "name": f"Choice {number}: keep the retry in {path}", "detail": "it is simplest"},
        ]
        handoff = handoff_at(time.time() - (count - number) * YEAR / count, number, items, chance)
        handoff.update(branch=branch, commit=commits[branch], files=[{"path": path, "fingerprint": "0" * 8}])
        if branch in last:
            handoff["closes"] = [last[branch]["id"]]
            items.append({**last[branch]["items"][0], "status": "done"})
        last[branch] = handoff
        put(project, handoff)


def _write_sessions(data, projects, numbers, most_bytes):
    """Copies of real sessions, spread over a year. The newest ended an hour ago."""
    originals = []
    for path in sorted(data.glob("transcripts/*/*/*.jsonl")):
        with path.open("rb") as file:
            originals.append((path, corpus.template(b"".join(file.readlines(most_bytes)))))
    for number, (path, text) in zip(numbers, itertools.cycle(originals)):
        moment = time.time() - 3600 - (number - numbers.start) * YEAR / len(numbers)
        day = time.strftime("%Y-%m-%d", time.gmtime(moment - 86400))
        dated = DAY_IN_A_RECORD.sub(day.encode(), text)
        copy = corpus.write_copy(path, dated, number, Path.home(), projects[number % len(projects)])
        os.utime(copy, (moment, moment))


def hook_command(host_settings, event):
    """The shell command that `onward connect` gave a host for this event."""
    (group,) = json.loads((Path.home() / host_settings).read_text())["hooks"][event]
    return group["hooks"][0]["command"]
