import json
import os
import shlex
import sys
import time

import pytest

from onward.actions.connect import connect
from onward.actions.doctor import doctor
from onward.hosts import launcher
from onward.hosts.registry import HOSTS
from tests.support import ONWARD_HOOK, Folder, run


@pytest.fixture
def connected(project):
    connect("claude-code", project=project)
    return project


def problems(project):
    return [(each.part, each.message, each.fix) for each in doctor(project=project).problems]


def start(project, host):
    project.hook(host, {"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(project.path)})


def test_a_sound_setup_says_when_each_hook_last_ran(connected):
    assert "Claude Code  connected; no hook has run yet\n" in connected.onward("doctor").stdout
    start(connected, "claude-code")
    said = connected.onward("doctor").stdout
    assert "Claude Code  connected; last ran: SessionStart just now\n" in said
    assert said.endswith("No problems.\n")
    assert list(connected.json("doctor")["parts"]) == ["Project", "Index", "Sync", "Beads", "GBrain"]


def test_a_new_user_is_told_both_steps_and_nothing_is_written(repo, home):
    before = {*home.rglob("*"), *repo.path.rglob("*")}
    said = repo.onward("doctor", status=1).stdout
    assert "Fix: Run `onward connect`." in said
    assert "Fix: Run `onward init`." in said
    assert {*home.rglob("*"), *repo.path.rglob("*")} == before


def test_a_hooks_fault_is_a_problem_for_a_day(connected, monkeypatch):
    run(ONWARD_HOOK, "claude-code", cwd=connected, stdin="{broken")
    report = connected.json("doctor", status=1)
    assert "JSONDecodeError" in report["last_error"]["message"]
    assert "A call from Claude Code failed just now" in report["problems"][0]["message"]

    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    checkup = doctor(project=connected)
    assert (checkup.problems, checkup.last_error.host) == ([], "claude-code")


def test_a_missing_hook_is_mended_by_the_fix(connected, home):
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["Stop"]
    path.write_text(json.dumps(settings))
    assert problems(connected) == [
        ("Claude Code", "Its connection is incomplete or out of date.", "Run `onward connect claude-code`.")
    ]
    connect("claude-code", project=connected)
    assert problems(connected) == []


@pytest.mark.parametrize("host", HOSTS)
def test_hooks_that_call_a_removed_installation_are_a_problem(project, tmp_path, monkeypatch, host):
    if host == "gemini-cli" and launcher.ON_WINDOWS:
        pytest.skip("its PowerShell command is not taken apart")

    def gone():
        return [message for _, message, fix in problems(project) if f"`onward connect {host}`" in fix]

    with monkeypatch.context() as patch:
        patch.setattr(launcher, "program", lambda name: str(tmp_path / "old café's" / name))
        connect(host, project=project)
    [message] = gone()
    assert message.replace("\\", "/").endswith("old café's/onward-hook, which is gone.")
    connect(host, project=project)
    assert gone() == []


def test_each_unreadable_file_is_named_once_with_a_fix(connected, home):
    Folder(home).write(".codex/hooks.json", "{oops")
    connected.write(".onward/config.toml", "budget = ")
    connected.write(".onward/handoffs/2026-03/20260304T091500Z-k3f9x2m8.json", "{")
    found = problems(connected)
    for (_, message, fix), name in zip(found, ["hooks.json", "k3f9x2m8.json", "config.toml"], strict=True):
        assert name in message
        assert fix[0].isupper()


def test_codex_is_untrusted_until_its_record_fits_or_a_hook_has_run(project, home):
    def is_trusted():
        return next(host.trusted for host in doctor(project=project).hosts if host.host == "codex")

    connect("codex", project=project)
    assert is_trusted() is False
    assert "Hooks need review" in problems(project)[0][2]

    hooks = home / ".codex" / "hooks.json"
    os.utime(hooks, (0, 0))
    events = ("session_start", "user_prompt_submit", "stop", "interrupt", "session_end")
    events += ("post_tool_use", "subagent_start")
    records = "".join(f"[hooks.state.'{hooks}:{event}:0:0']\ntrusted_hash = 'other'\n" for event in events)
    Folder(home).write(".codex/config.toml", records)
    assert is_trusted() is False
    start(project, "codex")
    assert is_trusted() is True

    Folder(home).write(".codex/config.toml", f"{records}enabled = false\n")
    assert "switched off" in problems(project)[0][1]


@pytest.mark.parametrize("odd", [3, "text", [3, None, {"event": []}], {"a": 1}])
def test_settings_of_an_odd_shape_stop_no_checkup(project, home, odd):
    connect("gemini-cli", "hermes", "openclaw", project=project)
    settings = {
        ".gemini/settings.json": {"hooksConfig": {"disabled": odd}},
        ".gemini/extensions/extension-enablement.json": {"onward": {"overrides": odd}},
        ".hermes/shell-hooks-allowlist.json": {"approvals": odd},
        ".openclaw/openclaw.json": {"plugins": {"allow": odd, "deny": odd}},
    }
    for name, content in settings.items():
        Folder(home).write(name, json.dumps(content))
    connected = {host.host: host.trusted for host in doctor(project=project).hosts if host.connected}
    assert connected == {"gemini-cli": None, "hermes": False, "openclaw": False}


def test_an_earlier_connection_gets_advice_and_keeps_its_hooks_in_place(connected, home):
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["PostToolUse"], settings["hooks"]["SubagentStart"]
    path.write_text(json.dumps(settings))
    assert "would add more" in connected.onward("doctor").stdout
    connect("claude-code", project=connected)
    assert json.dumps(settings["hooks"])[:-1] in path.read_text()
    assert doctor(project=connected).advice == []


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("claude-code", ".claude/settings.local.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("copilot-cli", ".github/copilot/settings.json", '{"disableAllHooks": true}'),
        ("gemini-cli", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_a_project_that_switches_hooks_off_is_a_problem(connected, host, name, text):
    connect(host, project=connected)
    path = connected.write(name, text)
    assert any(str(path) in fix for _, _, fix in problems(connected))


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="names the folders that Linux has")
CLAUDE_MANAGED = "system/etc/claude-code/managed-settings.json"


@linux_only
@pytest.mark.parametrize(
    ("host", "name", "text", "setting"),
    [
        ("claude-code", CLAUDE_MANAGED, '{"allowManagedHooksOnly": true}', "allowManagedHooksOnly"),
        ("claude-code", CLAUDE_MANAGED, '\ufeff{"disableAllHooks": true}', "disableAllHooks"),
        ("claude-code", CLAUDE_MANAGED, '{"strictPluginOnlyCustomization": true}', "strictPluginOnly"),
        ("claude-code", CLAUDE_MANAGED, '{"strictPluginOnlyCustomization": ["hooks"]}', '"hooks" in strict'),
        (
            "claude-code",
            "system/etc/claude-code/managed-settings.d/9.json",
            '{"disableAllHooks": true}',
            "All",
        ),
        ("claude-code", ".claude/remote-settings.json", '{"allowManagedHooksOnly": true}', "allowManaged"),
        ("codex", "system/etc/codex/requirements.toml", "allow_managed_hooks_only = true", "allow_managed"),
        ("codex", "system/etc/codex/requirements.toml", "[features]\nhooks = false", "features.hooks"),
        ("codex", "system/etc/codex/managed_config.toml", "features.hooks = false", "features.hooks"),
        ("codex", "system/etc/codex/config.toml", "features.hooks = false", "features.hooks"),
        ("codex", ".codex/config.toml", "features.codex_hooks = false", "features.codex_hooks"),
        (
            "copilot-cli",
            "system/etc/github-copilot/managed-settings.json",
            '{"allowManagedHooksOnly": true}',
            "Only",
        ),
        (
            "gemini-cli",
            "system/etc/gemini-cli/settings.json",
            '{"hooksConfig": {"enabled": false}}',
            "enabled",
        ),
        (
            "gemini-cli",
            "system/etc/gemini-cli/settings.json",
            '{"hooksConfig": {"disabled": ["onward"]}}',
            "onward",
        ),
        ("qwen-code", "system/etc/qwen-code/system-defaults.json", '{"disableAllHooks": true}', "disableAll"),
        ("vscode", ".config/Code/User/settings.json", '{"chat.useHooks": false, // no\n}', "chat.useHooks"),
    ],
)
def test_a_managed_or_user_setting_that_switches_hooks_off_is_named(project, home, host, name, text, setting):
    (home / ".config/Code/User/globalStorage/github.copilot-chat").mkdir(parents=True)
    connect(host, project=project)
    before = problems(project)
    path = Folder(home).write(name, text)
    fixes = [fix for part, _, fix in set(problems(project)) - set(before) if part == HOSTS[host].title]
    assert len(fixes) == 1
    assert setting in fixes[0]
    assert str(path) in fixes[0]


@linux_only
def test_only_the_setting_that_wins_counts(connected, home):
    Folder(home).write(CLAUDE_MANAGED, '{"allowManagedHooksOnly": true}')
    assert "allowManagedHooksOnly" in connected.onward("doctor", status=1).stdout
    later = {
        "allowManagedHooksOnly": False,
        "disableAllHooks": False,
        "strictPluginOnlyCustomization": ["mcp"],
    }
    Folder(home).write("system/etc/claude-code/managed-settings.d/10-team.json", json.dumps(later))
    connected.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert problems(connected) == []


@pytest.mark.parametrize(
    ("host", "variable"),
    [("claude-code", "CLAUDE_CODE_SAFE_MODE"), ("hermes", "HERMES_SAFE_MODE"), ("opencode", "OPENCODE_PURE")],
)
def test_a_variable_that_switches_hooks_off_is_named(project, monkeypatch, host, variable):
    connect(host, project=project)
    for value, is_named in (("0", False), ("1", True)):
        monkeypatch.setenv(variable, value)
        assert any(variable in message for _, message, _ in problems(project)) == is_named


def test_a_repository_that_git_calls_unsafe_is_a_problem(connected, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    ((_, _, fix),) = problems(connected)
    connected.git(*shlex.split(fix.split("`")[1])[1:])
    assert problems(connected) == []
