"""The start hook after 400 unsaved sessions on 300 branches, against `python -c pass`.

Most branches were squashed and kept. The last few are open, and one has uncommitted edits.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import onward
from benchmarks.histories import hook_call
from benchmarks.measure import START_BAR, new_repository, report, times_bare_python
from onward.project.root import find_project
from onward.project.store import load_state
from onward.sessions.recovery import catch_up, recover

BRANCHES, OPEN_BRANCHES = 300, 3
COLD_BAR = 40
STEP = 1800  # seconds


class Developer:
    def __init__(self, repository):
        self.repository = repository
        self.time = int(time.time()) - 9 * BRANCHES * STEP

    def git(self, *commands):
        for command in commands:
            self.time += STEP
            dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{self.time} +0000")
            arguments = ["git", "-C", self.repository, *command.split()]
            subprocess.run(arguments, env=os.environ | dates, check=True, capture_output=True)

    def session(self, branch, name):
        """A request, an edit and a reply."""
        self.time += STEP
        path = self.repository / name
        path.write_text(f"VALUE = {self.time}\n")
        os.utime(path, (self.time, self.time))
        edit = {"type": "tool_use", "id": "edit", "name": "Edit", "input": {"file_path": str(path)}}
        messages = [
            {"role": "user", "content": f"Write {name}, and keep it short. " * 5},
            {"role": "assistant", "content": [edit]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "edit", "content": "ok"}]},
            {"role": "assistant", "content": [{"type": "text", "text": "It is written. " * 30}]},
        ]
        stamp = datetime.fromtimestamp(self.time, UTC).isoformat()
        facts = {"cwd": str(self.repository), "gitBranch": branch, "timestamp": stamp}
        records = [{"type": message["role"], "message": message, **facts} for message in messages]
        folder = Path.home() / ".claude/projects" / re.sub(r"\W|_", "-", str(self.repository))
        folder.mkdir(parents=True, exist_ok=True)
        transcript = folder / f"{uuid.uuid4()}.jsonl"
        transcript.write_text("".join(f"{json.dumps(record)}\n" for record in records))
        os.utime(transcript, (self.time, self.time))


def run(scratch, data):
    repository = new_repository(scratch / "shop")
    developer = Developer(repository)
    for number in range(BRANCHES):
        branch = f"work-{number}"
        developer.git(f"checkout -qb {branch} main")
        developer.session(branch, f"part_{number}.py")
        if number % 3 == 0:
            developer.session(branch, f"test_{number}.py")
        developer.git("add -A", f"commit -qm {branch}")
        if number < BRANCHES - OPEN_BRANCHES:
            developer.git("checkout -q main", f"merge -q --squash {branch}", f"commit -qm Squash-{number}")
    developer.session(branch, "unfinished.py")
    onward.init(project=repository, connect=False)
    project = find_project(repository)
    sessions = (f"session-{number}" for number in itertools.count())

    def start():
        session = next(sessions)
        told = {"source": "startup", "transcript_path": str(scratch / f"{session}.jsonl")}
        done = hook_call("claude-code", "SessionStart", repository, session, **told)
        assert "Uncommitted: unfinished.py" in done.output
        return done

    def cold_start():
        shutil.rmtree(project.private("digests"), ignore_errors=True)
        Path(project.private("branch-history.json")).unlink(missing_ok=True)
        return start()

    cold = times_bare_python({"cold": cold_start}, runs=3)["cold"]
    report("start, with nothing digested or traced", cold, "x", at_most=COLD_BAR)
    state = load_state(project).state
    catch_up(project, state, time.time())
    unfinished = recover(project, state, time.time(), asking=None).unsaved
    report("unfinished threads after one background run", len(unfinished), at_most=OPEN_BRANCHES)
    report(
        "start, after that run", times_bare_python({"warm": start}, runs=11)["warm"], "x", at_most=START_BAR
    )
