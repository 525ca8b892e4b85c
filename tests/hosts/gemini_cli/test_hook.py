import json
import os
import time
import tomllib

import pytest

from onward.actions.doctor import doctor
from onward.hosts import launcher
from onward.hosts.gemini_cli import connect
from onward.model.times import to_iso
from tests.support import FIXTURES, run

SAMPLES = FIXTURES / "gemini-cli"
PAYLOADS = [json.loads(line) for line in (SAMPLES / "payloads.jsonl").read_text().splitlines()]
NOTE = "Retry belongs in the client."


@pytest.fixture
def call(project, tmp_path):
    """Call the hook with the first captured payload of an event, and return what the model would get."""
    project.onward("save", NOTE, "--active", "Retries")

    def call(event, **changes):
        captured = next(payload for payload in PAYLOADS if payload["hook_event_name"] == event)
        places = {"cwd": str(project.path), "transcript_path": str(tmp_path / "session.jsonl")}
        output = json.loads(project.hook("gemini-cli", captured | places | changes) or "{}")
        assert output.keys() <= {"hookSpecificOutput", "systemMessage"}
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    return call


def tree(folder):
    return {
        path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if ".local" not in path.parts
    }


@pytest.mark.parametrize("source", ["startup", "clear"])
def test_the_briefing_comes_with_the_first_prompt_alone(call, source):
    assert not call("SessionStart", source=source)
    assert NOTE in call("BeforeAgent")
    assert not any(call(event) for event in ("PreCompress", "AfterAgent", "BeforeAgent", "SessionEnd"))


def test_each_compaction_earns_one_more_briefing(call, tmp_path):
    assert NOTE in call("BeforeAgent")
    compacted = (SAMPLES / "compressed.jsonl").read_text()
    for transcript in (compacted, compacted + compacted.replace("T11:", "T12:")):
        (tmp_path / "session.jsonl").write_text(transcript)
        assert NOTE in call("BeforeAgent")
        assert not call("BeforeAgent")


def test_quoting_a_compaction_is_not_one(call, tmp_path):
    assert NOTE in call("BeforeAgent")
    quoted = {"id": "q", "type": "user", "content": [{"text": (SAMPLES / "compressed.jsonl").read_text()}]}
    (tmp_path / "session.jsonl").write_text(json.dumps(quoted, separators=(",", ":")))
    assert not call("BeforeAgent")


def test_a_resumed_session_is_briefed_only_if_the_state_has_changed(call, project):
    assert NOTE in call("BeforeAgent")
    assert not call("SessionStart", source="resume")
    assert not call("BeforeAgent")
    project.onward("save", "The cap comes next.", "--active", "Retries")
    assert not call("SessionStart", source="resume")
    assert "The cap comes next." in call("BeforeAgent")


@pytest.mark.parametrize(
    ("error", "failed_prompt", "failed_at", "ending"),
    [
        ("TerminalQuotaError", "Cap the backoff", 1, "limit"),
        ("RetryableQuotaError", "Cap the backoff", 1, "throttled"),
        ("ApiError", "Cap the backoff", 1, "error"),
        ("TerminalQuotaError", "Another session's", 1, "interrupted"),
        ("TerminalQuotaError", "Cap the backoff", -1, "interrupted"),  # an earlier attempt
    ],
)
def test_a_headless_run_tells_of_its_failure_only_in_a_report(
    call, project, tmp_path, monkeypatch, error, failed_prompt, failed_at, ending
):
    asked_at = int(time.time())
    prompt = {
        "id": "1",
        "timestamp": to_iso(asked_at),
        "type": "user",
        "content": [{"text": "Cap the backoff"}],
    }
    transcript = tmp_path / "session.jsonl"
    transcript.write_text(json.dumps(prompt, separators=(",", ":")) + "\n")
    os.utime(transcript, (asked_at, asked_at))
    report = tmp_path / "gemini-client-error-Turn.run-sendMessageStream-2026-12-25T11-24-45-000Z.json"
    context = [{"role": "user", "parts": [{"text": failed_prompt}]}]
    report.write_text(json.dumps({"error": {"stack": f"{error}: No.\n    at run"}, "context": context}))
    os.utime(report, (asked_at + failed_at, asked_at + failed_at))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    call("BeforeAgent")
    call("SessionEnd")
    assert [work["ending"] for work in project.json("resume")["unsaved"]] == [ending]


def test_connecting_twice_then_disconnecting_leaves_the_home_as_it_was(project, home):
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text("{ not even JSON")
    before = tree(home)
    project.onward("connect", "gemini-cli")
    assert tree(home).items() > before.items()
    assert not connect.connect("").changes
    project.onward("disconnect", "gemini-cli")
    assert tree(home) == before
    assert not connect.health().connected


@pytest.mark.parametrize(
    "name",
    ["policies/onward.toml", "extensions/onward/gemini-extension.json", "extensions/onward/hooks/hooks.json"],
)
def test_a_users_own_file_of_the_same_name_is_neither_replaced_nor_removed(project, home, name):
    own = home / ".gemini" / name
    own.parent.mkdir(parents=True)
    own.write_text("the user's own")
    setup = connect.connect("")
    assert not setup.changes
    assert list(setup.by_hand) == [f"{own} is not onward's file: rename it, then connect again."]
    assert not connect.health().connected
    project.onward("disconnect")
    assert own.read_text() == "the user's own"


def test_the_policy_allows_onwards_own_verbs_and_yields_to_any_other_rule(project, home):
    project.onward("connect", "gemini-cli")
    (rule,) = tomllib.loads((home / ".gemini/policies/onward.toml").read_text())["rule"]
    assert {prefix.rpartition(" ")[2] for prefix in rule["commandPrefix"]} == set(launcher.ALLOWED_VERBS)
    assert (rule["priority"], "plan" in rule["modes"]) == (0, False)


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_hook_command_runs_in_bash_and_is_silent_once_onward_is_gone(project, home):
    project.onward("connect", "gemini-cli")
    hooks = json.loads((home / ".gemini/extensions/onward/hooks/hooks.json").read_text())["hooks"]
    command = hooks["BeforeAgent"][0]["hooks"][0]["command"]
    payload = json.dumps(PAYLOADS[1] | {"cwd": str(project.path), "transcript_path": ""})
    assert "onward-briefing" in run("bash", "-c", command, cwd=home, stdin=payload).stdout
    gone = run("bash", "-c", command.replace("onward-hook", "gone"), cwd=home)
    assert gone.stdout + gone.stderr == ""


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("settings.json", {"hooksConfig": {"enabled": False}}, "Remove hooksConfig.enabled"),
        ("settings.json", {"hooksConfig": {"disabled": ["onward"]}}, "/hooks enable onward"),
        (
            "extensions/extension-enablement.json",
            {"onward": {"overrides": ["!/home/*"]}},
            "extensions enable",
        ),
    ],
)
def test_health_tells_what_switched_the_hooks_off(project, home, name, content, fix):
    project.onward("connect", "gemini-cli")
    assert (connect.health().connected, connect.health().problems) == (True, [])
    (home / ".gemini" / name).write_text(json.dumps(content))
    (problem,) = doctor(project=project).problems
    assert fix in problem.fix
