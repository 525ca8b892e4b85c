import os
import re
import shutil
import time
from pathlib import Path

import pytest
from filelock import FileLock

import onward
from onward.hook import respond
from onward.hosts.events import Event
from onward.system import hook_log
from onward.system.user_dirs import data_path
from tests.making import call_hook, injected, snapshot, start
from tests.support import ONWARD_HOOK, run


def prompt(folder, text, session="one"):
    return injected(call_hook(folder, "UserPromptSubmit", session, prompt=text))


def footer_command(briefing):
    return briefing.splitlines()[-2].replace("why the next step is next", "The cap is in.")


@pytest.mark.parametrize(
    "arguments", [[], ["--help"], ["nobody"], ["claude-code"], ["codex", "--what"], ["hermes"]]
)
@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", '{"hook_event_name": "SessionStart", "cwd": 7, "session_id": null}', "[" * 100_000],
    ids=["empty", "cut", "list", "types", "deep"],
)
def test_a_hook_exits_0_whatever_its_input(repo, home, arguments, stdin):
    before = snapshot(repo, home)
    assert "Traceback" not in run(ONWARD_HOOK, *arguments, cwd=repo, stdin=stdin).stderr
    assert snapshot(repo, home) == before


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"])
def test_a_hook_does_nothing_in_a_project_that_never_opted_in(repo, home, event, monkeypatch):
    monkeypatch.delenv("ONWARD_NO_BACKGROUND")
    before = snapshot(repo, home)
    assert call_hook(repo, event, source="startup", prompt="bye") == {}
    assert snapshot(repo, home) == before


def test_a_fault_is_kept_for_doctor(project):
    run(ONWARD_HOOK, "codex", cwd=project, stdin="{")
    assert "JSONDecodeError" in hook_log.last_error().message


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_the_headline_goes_to_the_user_and_the_briefing_to_the_model(project, host):
    onward.save("Why", project=project, active=["Retries"])
    answer = call_hook(project, "SessionStart", host=host, source="startup")
    assert answer["systemMessage"] == "onward: Resuming Retries."
    assert "Why" in injected(answer)


def test_a_resumed_session_is_briefed_again_only_if_the_state_has_changed(project):
    onward.save("First", project=project)
    assert "First" in start(project)
    assert start(project, source="resume") == ""
    assert "First" in start(project, source="compact")
    onward.save("Second", project=project)
    assert "Second" in start(project, source="resume")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_footers_command_runs_once_filled_in_and_carries_on(project):
    onward.save("Earlier", project=project)
    command = footer_command(start(project, "the-session", host="codex"))
    bare = {"HOME": os.environ["HOME"], "PATH": os.path.dirname(shutil.which("git"))}
    assert "Retired note" in run("sh", "-c", command, cwd=project, env=bare).stdout
    saved = onward.log(project=project).handoffs[0]
    assert (saved.host, saved.session) == ("codex", "the-session")


def test_host_and_session_are_detected_even_when_one_host_runs_in_another(project, monkeypatch):
    for name, value in {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer"}.items():
        monkeypatch.setenv(name, value)
    assert onward.save("One", project=project).handoff.host == "claude-code"
    for name in ("CODEX_THREAD_ID", "CODEX_SESSION_ID"):
        monkeypatch.setenv(name, "inner")
    assert onward.save("Two", project=project).handoff.session == "inner"
    start(project, "inner", host="codex")
    start(project, "outer")
    assert onward.save("Three", project=project).handoff.session == "outer"


def test_handles_differ_where_ids_share_a_prefix(project):
    ids = ["01a2acfd-a034-7bb3-bb80-8ef70203e8c1", "01a2acfd-a034-7bb3-bb80-8ef70203e8c2"]
    assert (
        len(
            {
                footer_command(start(project, name, host=host))
                for name in ids
                for host in ("codex", "claude-code")
            }
        )
        == 4
    )


def test_a_sign_off_gets_one_reminder_of_one_line(project):
    start(project)
    assert prompt(project, "Add a retry") == ""
    assert re.fullmatch(r".*signing off.* save .*--session \w+.*", prompt(project, "Thanks, bye"))
    assert prompt(project, "bye") == ""


def test_a_sign_off_right_after_a_save_gets_none(project):
    start(project)
    prompt(project, "Save a handoff")
    onward.save("Saved", project=project, session="one")
    assert prompt(project, "bye") == ""


def test_many_unsaved_turns_get_one_reminder_until_the_next_save(project):

    event = Event(
        kind="prompt", name="P", host="codex", session="one", folder=str(project.path), prompt="More"
    )
    for _ in range(2):
        assert sum(bool(respond(event, time.time()).context) for _ in range(40)) == 1
        onward.save("Saved", project=project, session="one")


def test_an_unattended_run_retires_only_its_own_note_and_gets_no_reminder(project):

    onward.save("A person's note", project=project)
    event = Event(
        kind="prompt",
        name="P",
        host="codex",
        session="job",
        folder=str(project.path),
        prompt="bye",
        context="",
        unattended=True,
    )
    context = respond(event, time.time()).context
    assert "A person's note" in context
    assert "signing off" not in context
    assert not onward.save("The job's note", project=project, session="job").retired


def test_the_turn_end_hook_never_forces_a_turn(project):
    start(project)
    prompt(project, "bye")
    assert call_hook(project, "Stop", stop_hook_active=False) == {}


def test_the_background_run_indexes_at_a_start_an_end_and_every_ten_minutes(project, home, monkeypatch):
    onward.save("The gateway swallows errors", project=project)
    monkeypatch.delenv("ONWARD_NO_BACKGROUND")
    start(project)
    marker, deadline = Path(data_path("index.sqlite3")), time.monotonic() + 100
    while not marker.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    with FileLock(project / ".git/onward/refresh.lock", timeout=100):
        assert any(b"swallows" in content for content in snapshot(home).values() if content)
    assert hook_log.last_error() is None

    started = []
    monkeypatch.setattr("onward.system.programs.detach", lambda *arguments: started.append(arguments))
    for kind, minutes, expected in [("prompt", 1, 0), ("turn-end", 9, 0), ("turn-end", 11, 1), ("end", 1, 2)]:
        event = Event(kind=kind, name="E", host="claude-code", session="one", folder=str(project.path))
        respond(event, time.time() + minutes * 60)
        assert len(started) == expected


def test_a_chore_that_fails_costs_no_briefing(project, monkeypatch):
    def refuse(*arguments):
        raise BlockingIOError("no more processes")

    onward.save("Still told", project=project)
    monkeypatch.delenv("ONWARD_NO_BACKGROUND")
    monkeypatch.setattr("onward.system.programs.detach", refuse)
    reply = respond(
        Event(kind="start", name="S", host="codex", session="s", folder=str(project.path)), time.time()
    )
    assert reply.notice == "onward: Resuming: Still told."
    assert "no more processes" in hook_log.last_error().message


def test_a_prompt_that_may_hold_a_rule_gets_a_reminder_twice_at_most(project):
    start(project)
    assert prompt(project, "Fix this:\n```\nNever reached\n```") == ""
    assert prompt(project, f"Why? {'log ' * 200} never {'log ' * 200}") == ""
    for text in ("From now on, go through the pipeline.", "We DON’T mock the database"):
        assert re.fullmatch(r'.* save --constraint "their words" --session \w+<.*', prompt(project, text))
        onward.save(project=project, constraints=[text], session="one")
    assert prompt(project, "Never push to main") == ""


@pytest.mark.parametrize(
    "arguments",
    [
        ["save", "why the next step is next"],
        ["save", "Why the next step is next.", "--active", "Retries"],
        ["save", "--constraint", "their words"],
        ["save", "The cap is in.", "--active", "TASK"],
        ["save", "The cap is in.", "--agent", "ROLE"],
        ["save", "--rejected", "A token bucket", "<WHY>"],
        ["edit", "Which store?", "TEXT"],
        ["close", "Which store?", "--because", "ANSWER"],
        ["close", "Which store?", "--because", "<answer>"],
        ["save", "--constraint", "{rule}"],
        ["note", "TITLE", "--body", "The story."],
    ],
)
def test_a_placeholder_is_refused_by_name(project, arguments):
    onward.save(project=project, questions=["Which store?"])
    assert "is a placeholder" in project.onward(*arguments, status=2).stderr
    assert len(onward.log(project=project).handoffs) == 1
