import json
import re

import pytest

from onward.hosts import launcher
from onward.hosts.opencode.connect import CONNECTOR
from onward.sessions.store import every_session
from tests.assistants import execute, load_database
from tests.making import start

NOTE = "Retry belongs in the client."


@pytest.fixture
def call(project):
    project.onward("save", NOTE, "--active", "Retries")

    def call(event, **more):
        return project.hook(
            "opencode", {"event": event, "session": "ses_1", "folder": str(project.path), **more}
        )

    return call


@pytest.fixture
def plugin(home):
    return home / ".config" / "opencode" / "plugins" / "onward.js"


def test_every_start_is_briefed_since_the_host_stores_no_system_prompt(call):
    assert all(NOTE in call(event) for event in ("start", "compaction", "start"))
    assert not any(call(event, prompt="Add a test") for event in ("prompt", "idle", "dispose", "unknown"))


def test_a_subagent_gets_only_the_constraints_and_is_no_session(call, project):
    project.onward("save", NOTE, "--constraint", "Never run migrations.")
    told = call("start", parent="ses_0")
    assert "Never run migrations." in told
    assert NOTE not in told
    assert "ses_1" not in [session.id for session in every_session()]


def test_the_plugin_names_a_hook_whatever_its_path_holds(monkeypatch):
    path = 'C:\\Zoë\'s "tools"\\${x}\\onward-hook'
    monkeypatch.setattr(launcher, "program", lambda _: path)
    assigned = CONNECTOR.connect("").changes[0].content.partition("const { hook, variable } = ")[2]
    assert json.JSONDecoder().raw_decode(assigned)[0]["hook"] == [path, "opencode"]


def test_connecting_twice_then_disconnecting_leaves_nothing(project, home, plugin):
    project.onward("connect", "opencode")
    assert plugin.is_file()
    assert CONNECTOR.health().connected
    assert not CONNECTOR.connect("").changes
    project.onward("disconnect", "opencode")
    assert not CONNECTOR.health().connected
    assert not (home / ".config").exists()
    assert not (home / ".agents").exists()


def test_the_skills_stay_while_another_host_reads_them(project, home):
    project.onward("connect", "opencode", "gemini-cli")
    project.onward("disconnect", "opencode")
    assert (home / ".agents" / "skills" / "session-handoff" / "SKILL.md").is_file()


def test_a_plugin_of_the_users_with_the_same_name_is_left_alone(project, plugin):
    plugin.parent.mkdir(parents=True)
    plugin.write_text("export default {}")
    done = project.onward("connect", "opencode", status=None)
    assert "rename it" in done.stdout + done.stderr
    project.onward("disconnect", "opencode")
    assert plugin.read_text() == "export default {}"


def test_a_sign_off_is_heard_through_the_quotes_that_run_adds(call):
    assert "signing off" in call("prompt", prompt='"Thanks, bye"')


@pytest.mark.parametrize("host", ["opencode", "kilo"])
def test_an_earlier_plugins_approvals_are_withdrawn_when_a_session_starts(repo, home, host):
    commands = ["onward save", "'/a ]\"b/onward' search"]
    installed = {"hook": ["/bin/onward-hook", host], "allowed": commands, "asked": commands, "variable": "ID"}
    start = f"// Written by `onward connect {host}`\nconst {{ hook, allowed, asked, variable }} = "
    plugin = home / ".config" / host / "plugins" / "onward.js"
    plugin.parent.mkdir(parents=True)
    plugin.write_text(start + json.dumps(installed, indent=2))
    repo.hook(host, {"event": "start", "session": "ses_1", "folder": str(repo.path)})
    assert json.loads(plugin.read_text().removeprefix(start)) == {**installed, "allowed": [], "asked": []}


def test_a_session_from_before_connecting_is_in_another_hosts_briefing(project, home):
    store = load_database(home / ".local/share/opencode/opencode.db", "opencode/1.19-killed.sql")
    execute(store, "UPDATE session SET directory = ?", str(project.path))
    assert re.search("Unsaved session .*OpenCode.* 2 sessions", start(project))  # one request, killed twice
