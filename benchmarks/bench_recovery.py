"""The start and turn-end hooks, with a 100 MB unsaved transcript and 5,000 other sessions on disk."""

import itertools
import json
import os
import re
import shutil
import sys
import time
import uuid
from pathlib import Path

from benchmarks import measure

SIZE = 100_000_000
TURN_BYTES = 200_000
OTHERS = 5000
IN_THIS_PROJECT = 100
SOURCE = "".join(f'def handler_{n}(request):\n    return retry(request, "step {n}")\n' for n in range(120))


def run(scratch, data):
    for host, write in (("claude-code", claude_turn), ("codex", codex_turn)):
        measure.use_throwaway_home(scratch / host / "home")
        project = measure.new_repository(scratch / host / "shop")
        measure.cost([measure.ONWARD, "init", "--no-connect"], cwd=project)
        add_other_sessions(project)
        measure_hooks(project, host, write)


def measure_hooks(project, host, write):
    session = str(uuid.UUID(int=OTHERS + 1))
    path = transcript_path(host, project, session, time.time())
    call(project, host, "SessionStart", session, path)
    turns = itertools.count()
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < SIZE:
            file.write(write(project, session, next(turns), steps=40))
    steps = round(TURN_BYTES / len(write(project, session, 1, steps=10)) * 10)

    def briefed():
        done = call(project, "claude-code", "SessionStart", str(uuid.uuid4()), project / "none.jsonl")
        assert "Unsaved session" in done.output, done.output
        return done

    def cold():
        shutil.rmtree(project / ".git" / "onward" / "digests", ignore_errors=True)
        done = briefed()
        assert "not been read to the end" in done.output, done.output
        return done

    def turn_end():
        with path.open("a", encoding="utf-8") as file:
            file.write(write(project, session, next(turns), steps=steps))
        return call(project, host, "Stop", session, path)

    report = measure.times_bare_python({"start with no digests, which reads what it can": cold}, runs=3)
    measure.report(f"{host}: {next(iter(report))}", *report.values(), "x")
    while "not been read to the end" in briefed().output:
        measure.cost([sys.executable, "-m", "onward.worker", project])
    for what, contender, bar in (
        ("turn end after a 200 kB turn", turn_end, measure.FREQUENT_HOOK_BAR),
        ("start, digests up to date", briefed, measure.START_BAR),
    ):
        measure.report(
            f"{host}: {what}", measure.times_bare_python({what: contender})[what], "x", at_most=bar
        )
    assert f"part {next(turns) - 1} " in briefed().output
    path.unlink()


def call(project, host, event, session, path):
    payload = {"hook_event_name": event, "source": "startup", "cwd": str(project)}
    payload |= {"session_id": session, "transcript_path": str(path)}
    return measure.cost([measure.ONWARD_HOOK, host], cwd=project, stdin=json.dumps(payload))


def add_other_sessions(project):
    """Half in each host, one every ten minutes, spread over this project and 49 others."""
    for number in range(OTHERS):
        host, write = ("claude-code", claude_turn) if number // 50 % 2 else ("codex", codex_turn)
        place = number % (OTHERS // IN_THIS_PROJECT)
        folder = project.with_name(f"other-{place}") if place else project
        session, moment = str(uuid.UUID(int=number)), time.time() - 3600 - 600 * number
        path = transcript_path(host, folder, session, moment)
        path.write_text(write(folder, session, 0, steps=1 if place else 10, moment=moment), encoding="utf-8")
        os.utime(path, (moment, moment))


def transcript_path(host, folder, session, moment):
    if host == "codex":
        begun = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.gmtime(moment))
        path = Path.home() / ".codex" / "sessions" / f"{begun}-{session}.jsonl"
    else:
        path = Path.home() / ".claude" / "projects" / re.sub(r"\W|_", "-", str(folder)) / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def claude_turn(folder, session, turn, steps, moment=None):
    """A request, then steps that each read a file, edit it and run its test."""

    def said(role, content, **more):
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": str(uuid.uuid4()), "stop_reason": "tool_use", "usage": {"input_tokens": 9}}
        about = {
            "uuid": str(uuid.uuid4()),
            "timestamp": iso(moment),
            "cwd": str(folder),
            "sessionId": session,
        }
        return {"parentUuid": None, "type": role, "message": message, **more, **about, "gitBranch": "main"}

    def call(tool, arguments, output, details):
        key = f"toolu_{uuid.uuid4().hex}"
        yield said("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}])
        result = {"tool_use_id": key, "type": "tool_result", "content": output}
        yield said("user", [result], toolUseResult=details)

    records = [said("user", f"Move part {turn} of the handlers to the new client.")]
    for step in range(steps):
        file = str(folder / f"handlers_{step}.py")
        records.append(said("assistant", [{"type": "text", "text": f"Moving the handlers in {file} now."}]))
        records += call("Read", {"file_path": file}, SOURCE, {"content": SOURCE})
        records += call(
            "Edit", {"file_path": file, "new_string": SOURCE[:400]}, "Done.", {"original": SOURCE}
        )
        records += call("Bash", {"command": f"pytest {file}"}, "3 passed", {"stdout": "3 passed"})
    return lines(records)


def codex_turn(folder, session, turn, steps, moment=None):
    """The same work as Codex logs it, in its paginated format."""

    def record(kind, **payload):
        return {"timestamp": iso(moment), "type": kind, "payload": payload}

    def item(**fields):
        return record("event_msg", type="item_completed", item=fields)

    def ran(command, output):
        key = uuid.uuid4().hex
        yield record("response_item", type="custom_tool_call", call_id=key, name="exec", input=command)
        yield item(type="CommandExecution", id=key, command=[command], aggregated_output=output, exit_code=0)
        yield record("response_item", type="custom_tool_call_output", call_id=key, output=output)
        yield record("token_usage_record", response_id=key, usage={"input_tokens": 9})

    about = {"id": session, "cwd": str(folder), "history_mode": "paginated", "base": {"text": SOURCE * 2}}
    records = [] if turn else [record("session_meta", **about)]
    request = f"Move part {turn} of the handlers to the new client."
    records.append(item(type="UserMessage", content=[{"text": request}]))
    for step in range(steps):
        file = str(folder / f"handlers_{step}.py")
        records.append(item(type="AgentMessage", content=[{"text": f"Moving the handlers in {file} now."}]))
        records += ran(f"cat {file}", SOURCE)
        records.append(item(type="FileChange", changes={file: {"diff": SOURCE[:400]}}, status="completed"))
        records += ran(f"pytest {file}", "3 passed")
    return lines(records)


def iso(moment):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(moment))


def lines(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
