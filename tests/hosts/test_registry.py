import json
import shutil

import pytest

from onward.hosts.registry import HOSTS
from tests.assistants import load_database
from tests.support import FIXTURES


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
