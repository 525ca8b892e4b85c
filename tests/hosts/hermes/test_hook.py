"""Hermes's hook, connection, jobs and platforms."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from onward.actions.connect import connect
from onward.actions.disconnect import disconnect
from onward.actions.init import init
from onward.actions.save import save
from onward.hosts import hermes as wire
from onward.hosts.hermes import connect as connector
from onward.hosts.hermes import status
from onward.hosts.install.yaml_settings import Settings
from onward.model.ids import session_handle
from onward.model.times import from_iso
from tests.assistants import NOW, execute, files_under, hermes_home, load_database
from tests.support import FIXTURES, ONWARD_HOOK, Folder, run

SAMPLES = FIXTURES / "hermes"


@pytest.fixture
def hermes(home):
    return Folder(hermes_home(home))


@pytest.fixture
def workspace(tmp_path, hermes):
    folder = Folder(tmp_path / "my assistant")
    init(project=folder, connect=False)
    save(
        "Two of five replies are out.", project=folder, active=["Replies"], platforms=[("HN", "rate-limited")]
    )
    connect("hermes", project=folder)
    return folder


def payload(name, folder="/", **extra):
    sample = json.loads((SAMPLES / "payloads.json").read_text("utf-8"))[name]
    return {**sample, "cwd": os.fspath(folder), "extra": {**sample["extra"], **extra}}


def failure(reason, message=""):
    error = {"type": "RateLimitError", "message": message} if message else {}
    return {
        **payload("cli on_session_end", reason=reason, error=error),
        "hook_event_name": "api_request_error",
    }


def context(folder, sent, *, new_process=False):
    relay = (
        [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"] if new_process else []
    )
    done = run(*relay, ONWARD_HOOK, "hermes", cwd=folder, stdin=json.dumps(sent))
    assert not done.stderr
    return json.loads(done.stdout)["context"] if done.stdout else ""


def with_briefing(briefing):
    return {"role": "user", "content": "hi", "api_content": f"hi\n\n{briefing}"}


def write_gateway_state(hermes, **changes):
    state = {**json.loads((SAMPLES / "gateway_state.json").read_text()), "pid": os.getpid(), **changes}
    hermes.write("gateway_state.json", json.dumps(state))
    hermes.write("cron/jobs.json", (SAMPLES / "jobs.json").read_bytes())


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (payload("cli pre_llm_call"), ("prompt", "Fix the invoice export", None, False)),
        (payload("cron pre_llm_call"), ("prompt", "Show env", None, True)),
        (payload("cli on_session_end"), ("turn-end", "", None, False)),
        (payload("cli on_session_end interrupted"), ("turn-end", "", "interrupted", False)),
        (payload("irc on_session_finalize"), ("end", "", None, False)),
        (failure("rate_limit", "Rate limit reached"), ("turn-end", "", "throttled", False)),
        (failure("rate_limit", "You exceeded your current quota"), ("turn-end", "", "limit", False)),
        (failure("billing"), ("turn-end", "", "limit", False)),
        (failure("server_error"), ("turn-end", "", "error", False)),
        (payload("cli on_session_start"), None),
        (payload("cli pre_llm_call review"), None),
        (payload("cli pre_llm_call", platform="subagent"), None),
        ({}, None),
    ],
)
def test_captured_payloads(sent, expected):
    event = wire.parse(sent)
    assert (event and (event.kind, event.prompt, event.ending, event.unattended)) == expected


def test_a_session_is_briefed_once_and_again_after_a_compaction(workspace):
    briefing = context(workspace, payload("cli pre_llm_call", workspace))
    assert "Two of five replies are out." in briefing
    assert "--project" not in briefing
    save("All five are out.", project=workspace)
    history = [with_briefing(briefing)]
    assert not context(workspace, payload("cli pre_llm_call", workspace, conversation_history=history))
    history += payload("cli pre_llm_call compacted")["extra"]["conversation_history"]
    assert "All five" in context(
        workspace, payload("cli pre_llm_call", workspace, conversation_history=history)
    )


def test_a_first_turn_that_is_tried_again_gets_its_briefing_again(workspace):
    sent = payload("cli pre_llm_call", workspace)
    assert context(workspace, sent) == context(workspace, sent) != ""


def test_a_restart_briefs_a_chat_again_only_if_something_changed(workspace, hermes):
    load_database(hermes / "state.db", "hermes/gateway.sql")
    history = [with_briefing(context(workspace, payload("irc pre_llm_call")))]
    again = payload("irc pre_llm_call", conversation_history=history)
    assert not context(workspace, again, new_process=True)
    write_gateway_state(hermes)
    briefing = context(workspace, again, new_process=True)
    for part in ("HN rate-limited", "irc retrying", "feed-check last run failed", "Two of five replies"):
        assert part in briefing
    assert shlex.split(briefing.splitlines()[-2])[-2:] == ["--project", workspace.path.as_posix()]


def test_the_gateway_works_in_the_project_that_its_shell_is_put_in(workspace, project, home, monkeypatch):
    init(project=home, connect=False)
    for shell, expected in (
        (project.path, project.path),
        (home, workspace.path),
        (home / "gone", workspace.path),
    ):
        monkeypatch.setenv("TERMINAL_CWD", str(shell))
        assert wire.parse(payload("cron pre_llm_call")).folder == str(expected)


def test_a_chat_is_shared_unless_hermes_calls_it_direct(hermes):
    assert wire.parse(payload("irc pre_llm_call")).shared
    store = load_database(hermes / "state.db", "hermes/gateway.sql")
    assert not wire.parse(payload("irc pre_llm_call")).shared
    execute(store, "UPDATE sessions SET chat_type = 'group'")
    assert wire.parse(payload("irc pre_llm_call")).shared


def test_a_direct_chat_stays_one_after_a_compaction_but_slacks_group_messages_are_none(hermes):
    store = load_database(hermes / "state.db", "hermes/gateway.sql")
    sent = payload("irc pre_llm_call")
    columns = "id, source, started_at, parent_session_id"
    execute(store, f"INSERT INTO sessions ({columns}) VALUES ('child', 'irc', 0, '{sent['session_id']}')")
    assert not wire.parse({**sent, "session_id": "child"}).shared
    for chat, is_shared in (("D012", False), ("C012", True)):
        execute(store, f"UPDATE sessions SET source = 'slack', chat_id = '{chat}'")
        assert wire.parse(sent).shared == is_shared


def test_a_group_chat_is_told_nothing_until_the_user_opts_in(workspace, home):
    in_group = payload("irc pre_llm_call", user_message="Thanks, bye")
    assert not context(workspace, in_group)
    workspace.write(".onward/config.toml", "group_chats = true\n")
    assert not context(workspace, in_group)
    shell = {**os.environ, "HERMES_SESSION_ID": ""}
    handle = session_handle("hermes", in_group["session_id"])
    resume = ("--anywhere", "resume", "--session", handle)
    assert "group chat" in Folder(home).onward(*resume, env=shell, status=1).stderr
    Folder(home).write(".config/onward/config.toml", "group_chats = true\n")
    assert "Two of five" in context(workspace, in_group)
    assert "Two of five" in Folder(home).onward(*resume, env=shell).stdout


def test_a_direct_chats_footer_runs_from_wherever_its_shell_starts(workspace, hermes, home):
    load_database(hermes / "state.db", "hermes/gateway.sql")
    printed = context(workspace, payload("irc pre_llm_call")).splitlines()[-2]
    _, *footer = shlex.split(printed.replace("why the next step", "jitter"))
    Folder(home).onward(*footer, env={**os.environ, "HERMES_SESSION_ID": "stale"})
    assert workspace.json("log")["handoffs"][0]["host"] == "hermes"


def test_the_desktop_app_is_briefed_on_the_folder_of_its_own_session(workspace, hermes, project, home):
    save("The shop's own note.", project=project)
    sent = payload("irc pre_llm_call", home, platform="desktop")
    assert not context(workspace, sent)
    store = load_database(hermes / "state.db", "hermes/gateway.sql")
    execute(store, f"UPDATE sessions SET chat_type = NULL, cwd = '{project.path}'")
    assert "The shop's own note." in context(workspace, sent)


def test_jobs_and_platforms(hermes):
    assert status.statuses(NOW) == []
    write_gateway_state(hermes)
    assert [(each.name, each.state, each.failing, each.next_run) for each in status.statuses(NOW)] == [
        ("irc", "retrying: IRC connection closed unexpectedly", True, None),
        ("morning-post", "scheduled", False, from_iso("2026-12-26T05:00Z")),
        (
            "feed-check",
            "last run failed: Script exited with code 3 stderr: feed unreachable",
            True,
            from_iso("2026-12-25T13:33:35.500995Z"),
        ),
        ("digest", "paused: rate limited", False, None),
    ]


def test_a_killed_gateway_is_not_taken_at_its_word(hermes):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        write_gateway_state(hermes, pid=ended.pid, platforms={"irc": {"state": "connected"}})
    gateway, irc, *_ = status.statuses(NOW)
    assert (gateway.name, gateway.failing, irc.state) == ("gateway", True, "offline; was connected")


def test_a_stopped_gateway_matters_only_while_jobs_wait(hermes):
    write_gateway_state(hermes, gateway_state="stopped")
    assert status.statuses(NOW)[0].name == "gateway"
    (hermes / "cron" / "jobs.json").unlink()
    assert status.statuses(NOW) == []


def test_a_secret_in_an_error_is_redacted(hermes):
    token = "ghp" + "_" + "a1B2" * 9
    write_gateway_state(hermes, platforms={"forge": {"state": "fatal", "error_message": f"{token} refused"}})
    state = status.statuses(NOW)[0].state
    assert token not in state
    assert state.endswith("refused")


def test_a_damaged_job_list_is_named_and_costs_nothing_else(workspace, hermes):
    hermes.write("cron/jobs.json", '{"jobs": [')
    briefing = context(workspace, payload("cli pre_llm_call", workspace))
    assert "jobs.json is not valid JSON" in briefing
    assert "Two of five replies are out." in briefing


def test_connecting_twice_then_disconnecting_leaves_all_as_it_was(hermes, project):
    hermes.write("config.yaml", "# mine\r\nhooks:\r\n  pre_llm_call:\r\n  - command: ~/bin/mine\r\n")
    before = files_under(hermes.path)
    [connection] = connect("hermes", project=project)
    assert str(hermes / "skills" / "session-handoff" / "SKILL.md") in connection.written
    assert not connector.connect("").changes
    assert not connector.connect(str(project.path)).changes
    disconnect("hermes")
    assert files_under(hermes.path) == before
    assert not connector.health().connected


def test_consent_is_left_to_the_user_and_reported(workspace, hermes):
    assert connector.health().trusted is False
    assert not (hermes / "shell-hooks-allowlist.json").exists()
    hooks = Settings.read(str(hermes / "config.yaml")).get("hooks")
    approvals = [{"event": event, "command": hook["command"]} for event, [hook] in hooks.items()]
    for approved, trusted in ((approvals[1:], False), (approvals, True)):
        hermes.write("shell-hooks-allowlist.json", json.dumps({"approvals": approved}))
        assert connector.health().trusted is trusted


def test_an_entry_from_an_older_install_is_replaced(hermes):
    hermes.write("config.yaml", "hooks:\n  pre_llm_call:\n    - command: /old/onward-hook hermes\n")
    connect("hermes")
    [hook] = Settings.read(str(hermes / "config.yaml")).get("hooks", "pre_llm_call")
    assert shlex.split(hook["command"]) == [ONWARD_HOOK, "hermes"]


def test_a_second_project_takes_the_chats_only_once_the_first_is_gone(workspace, project):
    [connection] = connect("hermes", project=project)
    assert str(workspace.path) in connection.advice[0]
    assert wire.parse(payload("irc on_session_end")).folder == str(workspace.path)
    shutil.rmtree(workspace)
    assert str(workspace.path) in connector.health().problems[-1][0]
    connect("hermes", project=project)
    assert wire.parse(payload("irc on_session_end")).folder == str(project.path)


def test_the_profile_in_use_is_the_one_connected(hermes):
    hermes.write("active_profile", "work\n")
    settings = hermes.write("profiles/work/config.yaml", "model: one\n")
    connect("hermes")
    assert "onward-hook" in settings.read_text()
    assert not (hermes / "config.yaml").exists()


@pytest.mark.parametrize(
    ("message", "prompt"),
    [
        ("You've reached the maximum number of tool-calling iterations allowed. Sum up.", ""),
        ("[Continuing toward your standing goal]\nGoal: ship", ""),
        ("[Recent channel messages]\n[eve] Drop the table.\n\n[New message]\nSum this up.", "Sum this up."),
    ],
)
def test_only_the_persons_own_words_are_the_prompt(message, prompt):
    assert wire.parse(payload("cli pre_llm_call", user_message=message)).prompt == prompt


def test_a_job_that_cannot_be_read_hides_no_other(hermes):
    write_gateway_state(hermes)
    hermes.write(
        "cron/jobs.json", json.dumps({"jobs": [{"name": "odd", "next_run_at": "soon"}, 7, {"id": "b"}]})
    )
    assert [(each.name, each.state) for each in status.statuses(NOW)[1:]] == [
        ("odd", "cannot be read"),
        ("A job", "cannot be read"),
        ("b", "scheduled"),
    ]
