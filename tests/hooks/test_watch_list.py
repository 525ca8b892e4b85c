"""The shell's filter in front of the tool hook, run as a host runs it."""

import json
import sys

import pytest

import onward
from onward.hosts import launcher
from onward.sessions import store
from tests.making import call_hook, start
from tests.support import ONWARD_HOOK, run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no filter")


@pytest.fixture
def tool(project, tmp_path):
    """Makes a call. Gives what the hook printed, or None if it was not started."""
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\necho started; exec {ONWARD_HOOK} "$@"\n')
    spy.chmod(0o755)
    command = launcher.tool_hook_command("claude-code").replace(ONWARD_HOOK, str(spy))
    project.commit("Code", {"client.py": "x = 1\n", "zoë's b.py": "", "up.py": "def retry_upload():\n"})
    start(project)
    onward.save(project=project, rejected=[("A bucket in client.py", "429s"), ("`zoë's b.py`", "odd")])
    onward.save(project=project, decided=["retry_upload stays pure"])

    def call(name, path, last=(), **agent):
        payload = {"session_id": "one", "transcript_path": "none.jsonl", "cwd": str(project.path), **agent}
        payload |= {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": {"file_path": path}}
        payload["tool_response"] = (project / path).read_text()
        stdin = json.dumps(payload | dict(last), separators=(",", ":"))
        return run("sh", "-c", command, cwd=project, stdin=stdin).stdout or None

    assert call("Read", "README.md") == "started\n"
    return call


def test_only_calls_that_may_bring_a_note_start_python(tool):
    assert tool("Read", "README.md") is None
    for path, note in (("up.py", "stays pure"), ("client.py", "429s"), ("zoë's b.py", "odd")):
        assert note in tool("Read", path)
        assert tool("Read", path) is None


def test_edits_and_long_outputs_get_through(project, tool):
    assert tool("Edit", "README.md")
    assert len(store.load("claude-code", "one").edited) == 1
    project.write("long.txt", "word " * 5000)
    assert tool("Read", "long.txt")


def test_a_subagent_and_a_new_context_are_told_again(project, tool):
    assert "429s" in tool("Read", "client.py")
    assert "429s" in tool("Read", "client.py", agent_id="helper")
    assert tool("Read", "client.py", agent_id="helper") is None
    assert "429s" in tool("Read", "client.py", last={"agent_id": "another"})
    onward.save(project=project, rejected=[(f"Approach {number}", "too slow " * 12) for number in range(40)])
    assert tool("Read", "README.md")
    assert "429s" not in start(project, source="compact")
    assert "429s" in tool("Read", "client.py")


def test_new_notes_arrive(project, tool, tmp_path):
    onward.save(project=project, findings=["README.md is generated"])
    assert "is generated" in tool("Read", "README.md")
    project.git("worktree", "add", "-q", "-b", "other", tmp_path / "other")
    onward.save(project=tmp_path / "other", rejected=[("Editing README.md", "overwritten")])
    call_hook(project, "UserPromptSubmit", prompt="Go on")
    assert "overwritten" in tool("Read", "README.md")


def test_forget_leaves_no_name_in_a_list(project, tool):
    project.onward("forget", onward.log(project=project).handoffs[0].id)
    assert not list(project.path.glob(".onward/local/watched-*"))


def test_connecting_again_adds_the_filter_unless_that_would_cost_trust(project, home):
    for host, name, is_filtered in (
        ("claude-code", ".claude/settings.json", True),
        ("codex", ".codex/hooks.json", False),
    ):
        hooks = [{"hooks": [{"type": "command", "command": launcher.hook_command(host)}]}]
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(json.dumps({"hooks": {"PostToolUse": hooks}}))
        project.onward("connect", host)
        assert ("--filtered" in (home / name).read_text()) == is_filtered
        project.onward("disconnect", host)
        assert not (home / name).exists() or "onward-hook" not in (home / name).read_text()
