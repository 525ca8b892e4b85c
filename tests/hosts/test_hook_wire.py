import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.hosts import claude_code
from onward.hosts.events import Reply
from onward.hosts.registry import HOSTS
from tests import session_files
from tests.support import FIXTURES

CURSOR = {"hook_event_name": "sessionStart", "conversation_id": "c1", "cursor_version": "3.12.17"}
COPILOT = {"hook_event_name": "SessionStart", "session_id": "c1", "timestamp": "2026-03-04T09:15:00Z"}


def captured(host, name):
    return json.loads((FIXTURES / "hook_payloads" / host / f"{name}.json").read_bytes())


@pytest.mark.parametrize(
    ("host", "name", "kind", "cause", "ending"),
    [
        ("claude-code", "SessionStart-startup", "start", "startup", None),
        ("claude-code", "SessionStart-compact", "start", "compact", None),
        ("claude-code", "UserPromptSubmit", "prompt", "startup", None),
        ("claude-code", "Stop", "turn-end", "startup", None),
        ("claude-code", "StopFailure-rate_limit", "turn-end", "startup", "limit"),
        ("claude-code", "SessionEnd-other", "end", "startup", None),
        ("codex", "SessionStart-clear", "start", "clear", None),
        ("codex", "UserPromptSubmit", "prompt", "startup", None),
        ("codex", "Stop", "turn-end", "startup", None),
        ("codex", "Interrupt", "turn-end", "startup", "interrupted"),
        ("codex", "SessionEnd-other", "end", "startup", None),
    ],
)
def test_captured_payloads_become_events(host, name, kind, cause, ending):
    payload = captured(host, name)
    event = HOSTS[host].wire().parse(payload)
    assert (event.host, event.kind, event.cause, event.ending) == (host, kind, cause, ending)
    assert (event.session, event.folder) == (payload["session_id"], "/home/dev/shop")
    assert (event.transcript, event.prompt) == (payload["transcript_path"], payload.get("prompt", ""))


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_subagents_events_are_skipped(host):
    payload = captured(host, "SubagentStop")
    assert HOSTS[host].wire().parse(payload) is None
    assert HOSTS[host].wire().parse({**payload, "hook_event_name": "UserPromptSubmit"}) is None


def test_a_task_notification_is_not_what_a_person_typed():
    payload = {**captured("claude-code", "UserPromptSubmit"), "prompt": "<task-notification>bye"}
    assert HOSTS["claude-code"].wire().parse(payload).prompt == ""


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_context_is_printed_only_where_it_forces_no_turn(host):
    wire, reply = HOSTS[host].wire(), Reply(context="[briefing]", notice="headline")
    start, stop, end = (
        wire.parse(captured(host, name)) for name in ("SessionStart-startup", "Stop", "SessionEnd-other")
    )
    assert json.loads(wire.render(start, reply)) == {
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "[briefing]"},
        "systemMessage": "headline",
    }
    assert json.loads(wire.render(stop, reply)) == {"systemMessage": "headline"}
    assert wire.render(end, reply) == wire.render(start, Reply()) == ""


@given(
    st.sampled_from(["claude-code", "codex"]),
    st.dictionaries(
        st.sampled_from([*CURSOR, *COPILOT, "cwd", "source", "prompt", "transcript_path", "workspace_roots"]),
        st.sampled_from([None, 1, "", "SessionStart", [], [1], ["/a"], {}]),
    ),
)
def test_odd_payloads_give_a_sound_event_or_none(host, oddities):
    event = HOSTS[host].wire().parse({**captured(host, "SessionStart-startup"), **oddities})
    assert event is None or all(
        isinstance(value, str) for name, value in vars(event).items() if name != "paths"
    )


@pytest.mark.parametrize(
    ("payload", "field"), [(CURSOR, "additional_context"), (COPILOT, "additionalContext")]
)
def test_a_host_that_borrows_claude_codes_hooks_is_briefed_once(project, tmp_path, payload, field):
    place = {"workspace_roots": [str(project.path)]} if payload is CURSOR else {"cwd": str(project.path)}
    project.onward("save", "Cap the backoff next.")
    first = json.loads(project.hook("claude-code", payload | place))
    assert field in first
    assert "Cap the backoff next." in first[field]

    assert "onward-briefing" not in project.hook("claude-code", payload | place)
    project.onward("save", "News since.", "--session", re.search(r"--session (\w+)", first[field])[1])
    assert {each["host"] for each in project.json("log")["handoffs"]} & {"cursor", "copilot-cli"}
    assert project.hook("claude-code", payload | place | {"hook_event_name": "Stop"}) == ""
    assert project.json("resume")["unsaved"] == []
    assert project.json("doctor", status=None)["last_error"] is None


@pytest.mark.parametrize(("host", "event"), [("cursor", "sessionStart"), ("copilot-cli", "SessionStart")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_host_that_runs_its_own_hook_and_claude_codes_gets_one_briefing(project, host, event, order):
    sent = session_files.payload(host, event, project)
    answers = [project.hook(hook, sent) for hook in (host, "claude-code")[::order]]
    assert ["onward-briefing" in answer for answer in answers] == [True, False]


def test_claude_code_started_from_another_hosts_shell_is_still_claude_code(monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    monkeypatch.setenv("CURSOR_VERSION", "3.12.17")
    assert HOSTS["claude-code"].wire().parse(captured("claude-code", "Stop")).host == "claude-code"


def test_the_status_line_tells_both_windows_or_none():
    limits = claude_code.limits(captured("claude-code", "statusline"), 5.0)
    assert [(each.window_minutes, each.used_percent, each.resets_at, each.seen_at) for each in limits] == [
        (300, 12, 1798205523, 5.0),
        (10080, 80, 1798471923, 5.0),
    ]
    assert claude_code.limits(captured("claude-code", "statusline-no-limits"), 5.0) == []
    assert claude_code.limits({"rate_limits": {"five_hour": {"used_percentage": None}}}, 5.0) == []
