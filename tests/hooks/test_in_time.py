"""Reminders that depend on what a session has done, and on what it has left."""

import time

import pytest

import onward
from onward.hook import respond
from onward.hosts.events import Event
from onward.model.times import to_iso
from onward.model.transcript import Limit
from onward.sessions import rate_limits, store
from onward.system.processes import calling_process
from tests.making import call_hook, injected, start
from tests.transcripts import Claude, lines, recorded

WINDOW = 200_000


def send(project, kind, session="one", after=0, host="claude-code", **more):
    event = Event(kind=kind, name="E", host=host, session=session, folder=str(project.path), **more)
    return respond(event, time.time() + after).context


def edit(project, name, session="one", tool="Edit", **more):
    project.write(name, session)
    return send(project, "file", session, paths=[name], tool=tool, **more)


def grow(claude, tokens, padding):
    usage = {"input_tokens": 5, "cache_read_input_tokens": tokens - 5, "output_tokens": 0}
    claude.add(
        "assistant", [{"type": "text", "text": "x" * padding}], {"id": f"m{claude.time}", "usage": usage}
    )


def test_a_shell_command_is_enough_to_be_asked_for_a_save(project):
    claude = Claude(project).asks("Go")
    grow(claude, 170_000, 100_000)
    payload = {
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "context_window": {"context_window_size": WINDOW},
        "transcript_path": str(claude.path),
    }
    call_hook(project, "SessionStart", claude.id, source="startup", transcript_path=str(claude.path))
    assert call_hook(project, "PostToolUse", claude.id, agent_id="a1", **payload) == {}
    answer = call_hook(project, "PostToolUse", claude.id, **payload)
    assert "The context is 85% full. Save now" in injected(answer)
    assert list(answer) == ["hookSpecificOutput"]


@pytest.mark.parametrize("bytes_per_token", [3, 12])
def test_each_filling_of_the_context_gets_one_request_and_few_readings(project, bytes_per_token):
    claude = Claude(project).asks("Go")
    facts = {"transcript": str(claude.path), "window": WINDOW}
    send(project, "prompt", claude.id, **facts)
    asked, readings = [], set()
    for _ in range(2):
        for tokens in range(20_000, 190_000, 1000):
            grow(claude, tokens, 1000 * bytes_per_token)
            if send(project, "file", claude.id, **facts):
                asked.append(tokens)
            readings.add(store.load("claude-code", claude.id).read_size)
        with claude.path.open("ab") as file:
            file.write(lines({"type": "system", "subtype": "compact_boundary", "uuid": "c"}))
    assert len(asked) == 2
    assert all(160_000 <= tokens <= 168_000 for tokens in asked)
    assert len(readings) < 40  # of 340 calls


def test_codex_tells_its_window_and_allowance_in_its_transcript(project):
    path = recorded("codex", "two-turns", project)
    usage = {"response_id": "r", "usage": {"input_tokens": 220_000, "output_tokens": 0}}
    allowance = {"primary": {"used_percent": 96, "window_minutes": 300, "resets_at": time.time() + 4000}}
    records = [
        ("token_usage_record", usage),
        ("event_msg", {"type": "token_count", "rate_limits": allowance}),
    ]
    with path.open("ab") as file:
        for kind, payload in records:
            file.write(lines({"timestamp": to_iso(time.time()), "type": kind, "payload": payload}))
    session = path.stem[-36:]
    assert send(project, "prompt", session, host="codex", prompt="Go", transcript=str(path)) == ""
    assert "85% full" in send(project, "file", session, host="codex", transcript=str(path))
    assert "Codex 5 h: 4% left" in edit(project, "a.py", session, host="codex", tool="apply_patch")


def test_a_nearly_spent_allowance_asks_once_and_only_when_there_is_work(project):
    def spend(host, percent):
        now = time.time()
        limit = Limit(host=host, window_minutes=300, used_percent=percent, resets_at=now + 900, seen_at=now)
        rate_limits.record([limit])

    spend("codex", 99)
    spend("claude-code", 89)
    assert edit(project, "a.py") == ""
    spend("claude-code", 93)
    assert send(project, "prompt", "fresh", prompt="Hello") == ""
    assert "Claude Code 5 h: 7% left" in edit(project, "a.py")
    onward.save("Saved", project=project, session="one")
    assert send(project, "prompt", prompt="More") + edit(project, "b.py", after=2) == ""


def test_eight_files_edited_since_the_last_save_get_a_reminder(project):
    for number in range(7):
        edit(project, f"m{number}.py")
        edit(project, f"read{number}.py", tool="Read")
    assert send(project, "prompt", prompt="More") == ""
    edit(project, "m7.py", tool="Write", agent="a1")
    assert "8 files edited" in send(project, "prompt", prompt="Again")
    onward.save("Saved", project=project, session="one")
    assert send(project, "prompt", prompt="And more") == ""


def test_each_session_hears_once_that_another_edited_its_file(project):
    start(project)
    edit(project, "src/client.py")
    edit(project, "mine.py")
    edit(project, "mine.py", "two", tool="Read")
    assert send(project, "prompt", prompt="More") == ""
    edit(project, "src/client.py", "two", host="codex", tool="apply_patch")
    assert "has also edited src/client.py. " in send(project, "prompt", prompt="Go on")
    assert "src/client.py" in send(project, "prompt", "two", host="codex", prompt="Go on")
    edit(project, "src/client.py", "two", host="codex")
    assert send(project, "prompt", prompt="And on") == ""


@pytest.mark.parametrize("fate", ["ended", "killed", "idle", "elsewhere"])
def test_a_session_that_is_not_running_here_is_no_rival(project, tmp_path, fate):
    place = project
    if fate == "killed" and not calling_process():
        pytest.skip("the system does not tell of processes")
    if fate == "elsewhere":
        project.git("worktree", "add", "-qb", "side", tmp_path / "side")
        place = type(project)(tmp_path / "side")
    edit(project, "client.py")
    edit(place, "client.py", "two", after=-4000 if fate == "idle" else 0)
    other = store.load("claude-code", "two")
    if fate == "ended":
        other.ending = "closed"
    if fate == "killed":
        pid, started, namespace = calling_process().split(" ", 2)
        other.process = f"{pid} {started}0 {namespace}"  # another process has its id now
    store.save(other)
    assert send(project, "prompt", prompt="Go on") == ""
