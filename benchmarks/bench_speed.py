"""Every feature through every interface, on a small machine and a large one, against `python -c pass`.

`python -m benchmarks.bench_speed DATA FOLDER [WORD...]` keeps the machines in that folder for the next run,
and times only the rows whose names hold one of the words.
"""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from urllib.request import urlopen

import onward
from benchmarks import corpus, machines
from benchmarks.histories import payload
from benchmarks.measure import (
    FREQUENT_HOOK_BAR,
    ONWARD,
    SAVE_BAR,
    START_BAR,
    Cost,
    cost,
    git,
    report,
    times_bare_python,
)
from onward.actions.view import view
from tests.past import Transcript

RUNS = {"small": 7, "large": 3}
QUESTION = "why did the checkpoint test fail after the rebase"
_CATCHING_UP = dict.fromkeys(["resume", "status", "why", "pickup", "now"], 18)
BARS = {
    "small": {
        "--help": 8,
        "command: save": SAVE_BAR,
        "command: search": 9,
        "start": START_BAR,
        **dict.fromkeys(["prompt", "turn end", "hook: edit"], FREQUENT_HOOK_BAR),
    },
    "large": {**_CATCHING_UP, "dive": 40, "fleet": 130, "forget": 60, "private": 40},
}
_numbers = itertools.count(time.time_ns() // 1_000_000)


def run(scratch, data, words=()):
    if not corpus.has_data(data, "transcripts") or not corpus.has_data(data, machines.REPOSITORY):
        return
    for size in machines.SIZES:
        project = machines.machine(scratch / size, data, machines.SIZES[size])
        with ExitStack() as stack:
            interfaces = {
                "hook": hooks(project),
                "Python": functions(project),
                "MCP": tools(project, stack),
                "viewer": pages(project, stack),
                "command": commands(project),  # last, since `forget` empties the caches
            }
            for interface, features in interfaces.items():
                for feature, work in features.items():
                    name = f"{size}, {interface}: {feature}"
                    if words and not any(word in name for word in words):
                        continue
                    work()  # fills the caches
                    bar = BARS[size].get(feature, BARS[size].get(f"{interface}: {feature}"))
                    report(name, times_bare_python({name: work}, RUNS[size])[name], "x", at_most=bar)


def commands(project):
    """Each verb that ends by itself, but `purge`. What one needs beforehand is not timed."""

    def command(*words):
        return cost([ONWARD, *words], cwd=project)

    def new_handoff():
        return onward.save(project=project, findings=[f"Finding {next(_numbers)}"]).handoff

    def indexed_session():
        session = Transcript(project).user(f"Plan trip {next(_numbers)}.").agent("Planned.").session
        command("sessions")
        return session

    def reconnect():
        spent = command("disconnect", "codex")
        command("connect", "codex")
        return spent

    def sync():
        remote = project.parent / "remote.git"
        if not remote.exists():
            git(project.parent, "init", "-q", "--bare", remote)
            git(project, "remote", "set-url", "origin", remote)
        new_handoff()
        return command("sync", "--remote", "origin")

    plain = ["--help", "resume", "status", "status --all", "log", "sessions", "usage", "dive", "fleet"]
    return {
        **{line: partial(command, *line.split()) for line in plain},
        "why": partial(command, "why", machines.source_files(project)[0]),
        "pickup": lambda: command("pickup", "--print"),
        "search": partial(command, "search", QUESTION),
        "show": lambda: command("show", new_handoff().id),
        "save": lambda: command("save", "Next: more.", "--decided", f"Choice {next(_numbers)}"),
        "close": lambda: command("close", new_handoff().items[0].name),
        "edit": lambda: command("edit", new_handoff().items[0].name, f"Finding {next(_numbers)}"),
        "undo": lambda: command("undo", new_handoff().id),
        "check": lambda: cost([ONWARD, "check"], cwd=project, statuses=(0, 1)),
        "doctor": lambda: cost([ONWARD, "doctor"], cwd=project, statuses=(0, 1)),
        "note": partial(command, "note", "A day", "--body", "Told."),
        "mirror": partial(command, "mirror"),
        "sync": sync,
        "init": partial(command, "init", "--no-connect"),
        "connect": partial(command, "connect", "claude-code"),
        "disconnect": reconnect,
        "private": lambda: command("private", indexed_session()),
        "forget": lambda: command("forget", new_handoff().id),
    }


def hooks(project):
    """The commands in Claude Code's settings, run by a shell as it runs them."""
    session = f"session-{next(_numbers)}"
    transcript = Transcript(project, at=time.time() - 600)

    def hook(event, session=session, **extra):
        command = machines.hook_command(".claude/settings.json", event)
        stdin = payload(event, project, session, transcript_path=str(transcript.path), **extra)
        return cost(["sh", "-c", command], cwd=project, stdin=stdin)

    def start():
        done = hook("SessionStart", f"session-{next(_numbers)}", source="startup")
        assert "onward-briefing" in done.output
        return done

    def tool(name, path, **extra):
        return hook("PostToolUse", tool_name=name, tool_input={"file_path": str(project / path)}, **extra)

    def tell():
        onward.save(project=project, rejected=[("A cache in go.mod", "it is generated")])
        tool("Read", "README.md")
        done = tool("Read", "go.mod", agent_id=f"agent-{next(_numbers)}")
        assert "onward-notes" in done.output
        return done

    def turn_end():
        hook("UserPromptSubmit", prompt="Now add a test")
        return hook("Stop")

    hook("SessionStart", source="startup")
    tool("Read", "LICENSE")
    time.sleep(1)  # for that long after a save, every hook looks for new handoffs
    return {
        "start": start,
        "prompt": partial(hook, "UserPromptSubmit", prompt="Now add a test"),
        "read, with nothing to tell": partial(tool, "Read", "LICENSE"),
        "edit": partial(tool, "Edit", "LICENSE"),
        "turn end": turn_end,
        "subagent": lambda: hook("SubagentStart", agent_id=f"agent-{next(_numbers)}"),
        "end": partial(hook, "SessionEnd", f"session-{next(_numbers)}"),
        "background run": partial(cost, [sys.executable, "-m", "onward.worker", project]),
        "read, with a note to tell": tell,
    }


def functions(project):
    """In a program that has already loaded onward."""
    calls = {
        "resume": onward.resume,
        "status": onward.status,
        "why": partial(onward.why, machines.source_files(project)[0]),
        "search": partial(onward.search, QUESTION),
        "dive": onward.dive,
        "log": onward.log,
        "usage": onward.usage,
        "save": lambda project: onward.save(project=project, decided=[f"Choice {next(_numbers)}"]),
    }
    return {name: partial(_own_cost, partial(call, project=project)) for name, call in calls.items()}


def tools(project, stack):
    """The server's CPU for one call. Only Linux tells it for a process that is still running."""

    @cache
    def server():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        process = stack.enter_context(subprocess.Popen([ONWARD, "mcp"], cwd=project, **pipes))
        client = {"name": "bench", "version": "1"}
        ask(process, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=process.stdin)
        return process

    def ask(process, method, **params):
        request = {"jsonrpc": "2.0", "id": next(_numbers), "method": method, "params": params}
        print(json.dumps(request), file=process.stdin)
        return json.loads(process.stdout.readline())["result"]

    def call(name, **arguments):
        before = sum(cpu_of(server().pid))
        assert not ask(server(), "tools/call", name=name, arguments=arguments).get("isError")
        return Cost(sum(cpu_of(server().pid)) - before, 0, "")

    return {
        **{name: partial(call, name) for name in ("resume", "status", "dive", "usage")},
        "why": partial(call, "why", path=machines.source_files(project)[0]),
        "search": partial(call, "search", query=QUESTION),
        "save": lambda: call("save", decided=[f"Choice {next(_numbers)}"]),
    }


def pages(project, stack):
    """The CPU of the server and its client, which share this process."""
    server = stack.enter_context(view(project=project))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)

    def load(page):
        with urlopen(f"{server.url}now/{page}") as response:
            response.read()

    session = json.loads(cost([ONWARD, "sessions", "--json"], cwd=project).output)["sessions"][-1]["id"]
    addresses = {name: f"{name}.html" for name in ("open", "handoffs", "sessions", "usage")}
    addresses.update(now="index.html", search="index.html?q=checkpoint", session=f"session.html?id={session}")
    return {name: partial(_own_cost, partial(load, address)) for name, address in addresses.items()}


def cpu_of(pid):
    """The CPU seconds of a process itself, and of the children that it has waited for."""
    values = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    user, system, childrens_user, childrens_system = (
        int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in values[11:15]
    )
    return user + system, childrens_user + childrens_system


def _own_cost(work):
    def spent():
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    before = spent()
    work()
    return Cost(spent() - before, 0, "")


if __name__ == "__main__":
    run(Path(sys.argv[2]).resolve(), Path(sys.argv[1]).resolve(), sys.argv[3:])
