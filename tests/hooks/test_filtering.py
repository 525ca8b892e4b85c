"""The shell's filter in front of the hook, run as a host runs it."""

import json
import os
import shutil
import sys
import time

import pytest

import onward
from onward.hosts import launcher
from onward.sessions import journal, store
from onward.system.user_dirs import data_path
from tests.making import call_hook, injected, snapshot, start
from tests.support import ONWARD_HOOK, run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no filter")


@pytest.fixture(params=["sh", "bash --posix"])
def filtered(request, project, tmp_path):
    """Sends an event. Gives what the hook printed, or None if it was not started."""
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\necho started; exec {ONWARD_HOOK} "$@"\n')
    spy.chmod(0o755)
    command = launcher.filtered_hook_command("claude-code").replace(ONWARD_HOOK, str(spy))
    if not shutil.which(request.param.split()[0]):
        pytest.skip("no such shell")

    def send(event, session="one", **fields):
        payload = {"session_id": session, "transcript_path": "none.jsonl", "cwd": str(project.path)}
        stdin = json.dumps(payload | {"hook_event_name": event} | fields, separators=(",", ":"))
        return (
            run("sh", "-c", request.param + command.removeprefix("sh"), cwd=project, stdin=stdin).stdout
            or None
        )

    return send


@pytest.fixture
def tool(project, filtered):
    """Makes a tool call, in a session whose first call has been through."""
    project.commit("Code", {"client.py": "x = 1\n", "zoë's b.py": "", "up.py": "def retry_upload():\n"})
    start(project)
    onward.save(project=project, rejected=[("A bucket in client.py", "429s"), ("`zoë's b.py`", "odd")])
    onward.save(project=project, decided=["retry_upload stays pure"])

    def call(name, path, last=(), **first):
        file = project / path
        fields = {
            "tool_name": name,
            "tool_input": {"file_path": str(file)},
            "tool_response": file.read_text(),
        }
        return filtered("PostToolUse", **first, **fields, **dict(last))

    assert call("Read", "README.md") == "started\n"
    return call


def prompt(project, session="one"):
    """Start a turn, and make it later than the project's last change, however coarse the files' clock."""
    answer = call_hook(project, "UserPromptSubmit", session, prompt="Go on")
    turn = journal.path_of("claude-code", session, journal.TURN)
    with open(turn) as listed:
        for path in listed.read().splitlines():
            os.utime(path, (time.time() - 5, time.time() - 5))
    return injected(answer)


def row(session="one"):
    return store.load("claude-code", session)


def test_only_calls_that_may_bring_a_note_start_python(tool):
    assert tool("Read", "README.md") is None
    for path, note in (("up.py", "stays pure"), ("client.py", "429s"), ("zoë's b.py", "odd")):
        assert note in tool("Read", path)
        assert tool("Read", path) is None


def test_the_shell_notes_edits_and_the_next_prompt_counts_them(project, tool):
    for number in range(8):
        project.write(
            f"part {number}.txt", "word " * 6000
        )  # the payload repeats it, but the context does not
        assert tool("Edit", f"part {number}.txt") is None
        assert tool("Write", f"part {number}.txt") is None
    assert len(row().edited) == 8
    assert "8 files edited" in prompt(project)
    assert len(row().edited) == 8


@pytest.mark.parametrize("name", ['a"b.txt', "a\\b.txt", "a\nb.txt", "é.txt", "$(touch x) `y` *.txt"])
def test_an_edit_is_noted_whatever_its_file_is_called(project, tool, name):
    project.write(name, "")
    tool("Edit", name)
    assert [key for key, _ in row().edited] == [store.file_key(str(project / name))]
    assert not (project / "x").exists()


def test_another_session_hears_of_an_edit_that_only_the_shell_saw(project, tool):
    start(project, "two")
    for session in ("one", "two"):
        tool("Read", "README.md", session=session)
        assert tool("Edit", "README.md", session=session) is None
    assert "has also edited README.md" in prompt(project, "two")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_private_session_leaves_no_names(project, tool, is_late):
    project.write("walrus.txt", "")
    start(project, "two")
    if is_late:
        tool("Read", "README.md", session="two")
        assert tool("Edit", "walrus.txt", session="two") is None
    call_hook(project, "UserPromptSubmit", "two", prompt="onward private")
    tool("Read", "README.md", session="two")
    assert tool("Edit", "walrus.txt", session="two")
    assert not any(b"walrus" in (held or b"") for held in snapshot(project / data_path()).values())


def test_the_hook_looks_again_once_the_context_may_have_filled(project, tool):
    project.write("long.txt", "word " * 5000)
    assert tool("Read", "long.txt")
    project.write("short.txt", "word " * 1000)
    started = [bool(tool("Read", "short.txt")) for _ in range(10)]
    assert started == [False, False, False, False, True] * 2


def test_the_shell_ends_a_turn_in_which_nothing_needs_the_hook(project, tool, filtered):
    for _ in range(2):
        prompt(project)
        assert row().mid_turn
        assert filtered("Stop", last_assistant_message='{"hook_event_name":"PostToolUse"}') is None
        assert not row().mid_turn
    call_hook(project, "SessionEnd")
    assert row().ending == "closed"
    assert not journal.sessions()


def test_a_save_a_switch_of_branch_or_a_stale_background_run_needs_the_hook(
    project, tool, filtered, monkeypatch
):
    prompt(project)
    onward.save("Next: cap it.", project=project)
    assert filtered("Stop")
    prompt(project)
    project.git("switch", "-qc", "other")
    assert filtered("Stop")
    assert row().branch == "other"
    monkeypatch.delenv("ONWARD_NO_BACKGROUND")
    call_hook(project, "UserPromptSubmit", prompt="Go on")
    monkeypatch.setenv("ONWARD_NO_BACKGROUND", "1")
    assert filtered("Stop")


def test_an_edit_after_a_switch_of_branch_does_not_hide_it(project):
    start(project)
    session = row()
    session.briefed_at -= 60
    store.save(session)
    project.git("switch", "-qc", "other")
    os.utime(project / ".git/HEAD", (time.time() - 30, time.time() - 30))
    call_hook(project, "PostToolUse", tool_name="Edit", tool_input={"file_path": "README.md"})
    call_hook(project, "Stop")
    assert row().branch == "other"


def test_the_journal_of_a_killed_session_is_kept_in_its_row(project, tool, filtered):
    prompt(project)
    assert (tool("Edit", "README.md"), filtered("Stop")) == (None, None)
    store.drop_leftovers(time.time() - 60)
    assert journal.sessions()
    store.drop_leftovers(time.time() + 60)
    assert not journal.sessions()
    assert (len(row().edited), row().mid_turn) == (1, False)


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
        connected = json.loads((home / name).read_text())["hooks"]
        assert ("onward-filter" in str(connected["PostToolUse"])) == is_filtered
        project.onward("disconnect", host)
        assert not (home / name).exists() or "onward-hook" not in (home / name).read_text()
