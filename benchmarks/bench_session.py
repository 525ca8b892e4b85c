"""What onward adds to a whole session of real Claude Code: 50 turns and 300 tool calls. Linux only.

The same session runs twice against the scripted model, on the small machine: with hooks and without.
"""

import ctypes
import json
import os
import random
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from benchmarks import corpus, machines
from benchmarks.bench_speed import cpu_of
from benchmarks.measure import ONWARD, cost, git, report
from tests.real_hosts.catalogue import CATALOGUE
from tests.real_hosts.drivers import ClaudeCode
from tests.real_hosts.model import Call, Model, Say
from tests.real_hosts.network import loopback_only
from tests.real_hosts.protocols import PROTOCOLS

TURNS = 50
FILES = 40  # that the session works in
PR_SET_CHILD_SUBREAPER = 36


@cache
def prepare():
    install, _ = CATALOGUE["claude-code"]
    return install()


def run(scratch, data):
    if not corpus.has_data(data, "transcripts") or not corpus.has_data(data, machines.REPOSITORY):
        return
    project = machines.machine(scratch / "small", data, machines.SIZES["small"])
    del os.environ["ONWARD_NO_BACKGROUND"]
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # so that background runs become our children
    cost([ONWARD, "disconnect", "claude-code"], cwd=project)
    alone = _session(project)
    cost([ONWARD, "connect", "claude-code"], cwd=project)
    helped = _session(project)
    assert "<onward-briefing>" in helped.context
    assert "<onward-notes>" in helped.context
    own = alone.host + alone.children
    hooks = helped.children - alone.children
    report("Claude Code and its tools, without onward, CPU", own, "s")
    report("Claude Code itself, more with hooks than without", helped.host - alone.host, "s")
    report("hooks", hooks, "s")
    report("background runs", helped.background, "s")
    share = 100 * (hooks + helped.background) / own
    report("hooks and background runs, over Claude Code's own", share, "%", at_most=50)


def _session(project):
    """Run all the turns in one process, and return the CPU that was spent and what the model last saw."""
    chance = random.Random(1)
    files = chance.sample(machines.source_files(project), FILES)
    with loopback_only(), Model(PROTOCOLS) as model:
        claude = ClaudeCode(prepare(), SimpleNamespace(home=Path.home(), model=model))
        command = [claude.program, "-p", "--input-format", "stream-json", "--output-format", "stream-json"]
        command += ["--verbose", "--allowedTools", "Bash,Edit"]
        command += ["--setting-sources", "user"]  # the repository has hooks of its own
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(command, cwd=project, env=os.environ | claude.env, **pipes) as host:
            for number in range(TURNS):
                model.play(*_steps(project, number, *chance.sample(files, 3)), Say("That step is done."))
                prompt = {"type": "user", "message": {"role": "user", "content": f"Now do step {number}."}}
                print(json.dumps(prompt), file=host.stdin)
                while json.loads(host.stdout.readline())["type"] != "result":
                    pass
                assert not model.script
            host.stdin.close()
            os.waitid(os.P_PID, host.pid, os.WEXITED | os.WNOWAIT)
            itself, children = cpu_of(host.pid)
        context = model.requests[-1].text
    assert git(project, "diff", "--shortstat")
    git(project, "checkout", "-q", ".")
    return SimpleNamespace(host=itself, children=children, background=_wait_for_orphans(), context=context)


def _steps(project, number, edited, read, searched):
    """A turn reads two files, edits one, and runs three commands."""
    first_line = (project / edited).read_text().partition("\n")[0]
    change = {"old_string": f"{first_line}\n", "new_string": f"// Step {number}\n{first_line}\n"}
    return [
        Call("Bash", {"command": f"grep -n func {searched} | head -20"}),
        Call("Read", {"file_path": str(project / read), "limit": 60}),
        Call("Read", {"file_path": str(project / edited), "limit": 60}),
        Call("Edit", {"file_path": str(project / edited), **change}),
        Call("Bash", {"command": "git diff --check 2>&1 | tail -5"}),
        Call("Bash", {"command": "git status --short"}),
    ]


def _wait_for_orphans():
    spent = 0
    while True:
        try:
            _, _, usage = os.wait3(0)
        except ChildProcessError:
            return spent
        spent += usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    prepare()
    run(Path(sys.argv[2]).resolve(), Path(sys.argv[1]).resolve())
