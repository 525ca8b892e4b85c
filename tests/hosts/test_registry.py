import json
import shutil
import sys

import pytest

from onward.hosts.registry import HOSTS, enclosing_sessions
from tests.assistants import files_under, load_database
from tests.support import FIXTURES, ONWARD_HOOK, run


def test_an_id_or_a_prompt_stays_one_argument():
    assert HOSTS["codex"].reopen_command("a b") == ["codex", "resume", "a b"]
    assert HOSTS["gemini-cli"].start_command("Go on; {} $x") == ["gemini", "-i", "Go on; {} $x"]


@pytest.mark.parametrize("value", ["", "--dangerously-skip-permissions"])
def test_what_a_host_would_take_for_a_flag_gives_no_command(value):
    assert HOSTS["claude-code"].reopen_command(value) == HOSTS["claude-code"].start_command(value) == []


def test_openclaw_is_reopened_by_the_sessions_key(home):
    load_database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite", "openclaw/agent.sql")
    command = HOSTS["openclaw"].reopen_command("495d5074-eb59-46d3-a550-89f2f94dbf48.3")
    assert command == ["openclaw", "tui", "--session", "agent:main:main"]
    assert HOSTS["openclaw"].reopen_command("unknown") == []


def test_an_older_openclaw_has_the_key_in_its_index(home):
    shutil.copytree(FIXTURES / "openclaw" / "2026.5.2", home / ".openclaw")
    index = json.loads((home / ".openclaw/agents/main/sessions/sessions.json").read_text())
    key, entry = index.popitem()
    assert HOSTS["openclaw"].reopen_command(entry["sessionId"])[-1] == key


def test_a_host_is_present_once_it_has_its_folder(home, monkeypatch):
    codex = HOSTS["codex"]
    assert not codex.is_present()
    monkeypatch.setenv("CODEX_HOME", str(home))
    assert codex.is_present()


def test_kilo_is_not_taken_for_the_opencode_whose_variable_it_sets(monkeypatch):
    for name in ("KILO", "OPENCODE", "KILO_SESSION_ID"):
        monkeypatch.setenv(name, "1")
    assert enclosing_sessions() == [("kilo", "1")]


def test_the_start_hook_loads_nothing_for_a_host_that_is_not_here(project, home):
    def loaded(session):
        start = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(project.path)}
        command = [sys.executable, "-v", ONWARD_HOOK, "claude-code"]
        done = run(*command, cwd=project, stdin=json.dumps(start))
        assert "onward-briefing" in done.stdout
        return {name for name in HOSTS if f"import 'onward.hosts.{name.replace('-', '_')}'" in done.stderr}

    project.onward("save", "Retry belongs in the client.")
    assert loaded("first") == {"claude-code"}
    (home / ".qwen").mkdir()
    assert loaded("second") == {"claude-code", "qwen-code"}


@pytest.mark.parametrize("name", ["copilot-cli", "cursor", "kilo", "pi", "qwen-code", "vscode"])
@pytest.mark.parametrize("has_settings", [False, True])
def test_connecting_twice_then_disconnecting_leaves_the_home_as_it_was(name, has_settings, project, home):
    for path in (".cursor/hooks.json", ".qwen/settings.json") if has_settings else ():
        (home / path).parent.mkdir()
        (home / path).write_bytes(b'{\r\n\t"version": 1, "hooks": {"stop": [{"command": "./theirs"}]}\r\n}')

    def hosts_files():
        return {path: content for path, content in files_under(home).items() if ".local" not in path.parts}

    before, connector = hosts_files(), HOSTS[name].connector()
    project.onward("connect", name)
    assert (connector.health().connected, list(connector.health().problems)) == (True, [])
    assert (home / ".agents" / "skills" / "session-handoff" / "SKILL.md").is_file()
    assert not connector.connect("").changes
    project.onward("disconnect", name)
    assert hosts_files() == before
