"""OpenClaw's hook, plugin, connection, jobs and channels."""

import json
import os
import shutil
import sys

import pytest

from onward.actions.connect import connect
from onward.actions.disconnect import disconnect
from onward.actions.init import init
from onward.actions.save import save
from onward.hosts import openclaw as wire
from onward.hosts.install.json_settings import Settings
from onward.hosts.openclaw import connect as connector
from onward.hosts.openclaw import status
from onward.model.times import HOUR
from tests.assistants import NOW, files_under, load_database
from tests.support import FIXTURES, ONWARD_HOOK, Folder, run

SAMPLES = FIXTURES / "openclaw"
CHAT = "495d5074-eb59-46d3-a550-89f2f94dbf48"
ONE_TURN = """
const { default: plugin } = await import(process.argv[1]);
const handlers = {};
plugin.register({ on: (name, handler) => (handlers[name] ??= handler) });
const context = JSON.parse(process.argv[2]);
const result = await handlers.before_prompt_build({ prompt: "x".repeat(200_000) }, context);
const env = handlers.resolve_exec_env({}, context);
await handlers.agent_end({}, context);
console.log(JSON.stringify({ result, env }));
"""


@pytest.fixture
def openclaw(home):
    return Folder(home / ".openclaw")


@pytest.fixture
def workspace(openclaw):
    folder = Folder(openclaw / "workspace")
    init(project=folder, connect=False)
    save("Finance imports CSV, so keep it.", project=folder, active=["Export"])
    return folder


def payload(folder="/", hook="before_prompt_build", event=None, **context):
    usual = {"agentId": "main", "sessionId": CHAT, "sessionKey": "agent:main:main", "trigger": "user"}
    context = {**usual, "workspaceDir": os.fspath(folder), "messageProvider": "webchat", **context}
    return {"hook": hook, "event": event or {"prompt": "hi"}, "ctx": context}


def briefing(workspace, **context):
    return json.loads(workspace.hook("openclaw", payload(workspace, **context)))["result"][
        "appendSystemContext"
    ]


def put_on_path(tmp_path, monkeypatch, script):
    program = tmp_path / "openclaw"
    program.write_text(f"#!{sys.executable}\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def summary(statuses):
    return [(each.name, each.state.partition(": ")[0], each.failing, each.next_run) for each in statuses]


def test_every_turn_gets_the_same_briefing_until_a_compaction(workspace):
    first = briefing(workspace)
    assert "Finance imports CSV" in first
    save("Rounding is fixed.", project=workspace)
    assert briefing(workspace) == first
    assert workspace.hook("openclaw", payload(workspace, "after_compaction")) == ""
    assert "Rounding is fixed." in briefing(workspace)


def test_a_briefing_is_not_replayed_once_a_group_joins_the_session(workspace, openclaw, home):
    openclaw.write("openclaw.json", '{session: {groupScope: "main"}}')
    briefing(workspace)
    assert json.loads(workspace.hook("openclaw", payload(workspace, messageProvider="irc")))["result"] == {}
    Folder(home).write(".config/onward/config.toml", "group_chats = true\n")
    save("Rounding is fixed.", project=workspace)
    assert "Rounding is fixed." in briefing(workspace, messageProvider="irc")


def test_hook_shell_and_reader_agree_on_a_conversation(openclaw):
    load_database(openclaw / "agents/main/agent/openclaw-agent.sqlite", "openclaw/agent.sql")
    answer = json.loads(openclaw.hook("openclaw", payload(openclaw)))
    assert answer == {"result": {}, "env": {"ONWARD_OPENCLAW_SESSION": f"{CHAT}.3"}}
    for details, ended in (({"reason": "new", "nextSessionId": CHAT}, 2), ({"reason": "shutdown"}, 3)):
        event = wire.parse(payload("", "session_end", details))
        assert (event.session, event.folder) == (f"{CHAT}.{ended}", "/home/dev/.openclaw/workspace")


@pytest.mark.parametrize(
    ("key", "channel", "trigger", "audience"),
    [
        ("agent:main:main", None, None, "private"),
        ("agent:main:main", "telegram", "user", "private"),
        ("agent:main:telegram:direct:7", "telegram", "user", "private"),
        ("agent:main:main:thread:7", "slack", "user", "private"),
        ("agent:main:slack:channel:c1:thread:7", "slack", "user", "shared"),
        ("global", "telegram", "user", "shared"),
        ("agent:main:irc:group:shop", "webchat", "user", "shared"),
        ("agent:main:discord:channel:7", "discord", "user", "shared"),
        ("agent:main:discord:slash:7", "discord", "user", "shared"),
        ("agent:main:cron:7:run:8", None, "cron", "unattended"),
        ("agent:main:main", None, "heartbeat", None),
        ("agent:main:subagent:7", None, "user", None),
        ("temp:slug-generator", None, None, None),
    ],
)
def test_who_is_listening(key, channel, trigger, audience):
    event = wire.parse(payload(sessionKey=key, messageProvider=channel, trigger=trigger))
    assert (
        event and ("unattended" if event.unattended else "shared" if event.shared else "private")
    ) == audience


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_plugin_relays_the_hook_and_survives_its_absence(workspace, openclaw):
    def one_turn():
        context = json.dumps(payload(workspace)["ctx"])
        done = run("node", "--input-type=module", "-e", ONE_TURN, plugin.as_uri(), context, cwd=workspace)
        return json.loads(done.stdout)

    connect("openclaw")
    plugin = openclaw / "extensions" / "onward" / "index.js"
    answer = one_turn()
    assert "Finance imports CSV" in answer["result"]["appendSystemContext"]
    assert answer["env"] == {"ONWARD_OPENCLAW_SESSION": CHAT}
    plugin.write_text(plugin.read_text().replace(json.dumps(ONWARD_HOOK), json.dumps(f"{ONWARD_HOOK}-gone")))
    assert one_turn() == {}


@pytest.mark.parametrize("allowed", [None, [], ["theirs"]])
def test_connecting_twice_then_disconnecting_leaves_all_as_it_was(openclaw, workspace, allowed):
    plugins = "" if allowed is None else f"  plugins: {{ allow: {allowed} }},\n"
    settings = openclaw.write("openclaw.json", f"// mine\n{{\n{plugins}  update: {{}},\n}}\n")
    before = files_under(openclaw.path)
    connect("openclaw")
    assert Settings.read(str(settings)).get("plugins", "allow") == (allowed and [*allowed, "onward"])
    health = connector.health()
    assert (health.connected, health.trusted, health.problems) == (True, True, [])
    assert not connector.connect("").changes
    disconnect("openclaw")
    assert files_under(openclaw.path) == before
    assert not connector.health().connected


def test_a_plugin_that_the_user_switched_off_stays_off(openclaw, workspace):
    text = "{plugins: {entries: {onward: {enabled: false, hooks: {allowConversationAccess: true}}}}}"
    settings = openclaw.write("openclaw.json", text)
    connect("openclaw")
    [(_, fix)] = connector.health().problems
    assert (settings.read_text(), connector.health().trusted) == (text, False)
    assert "plugins.entries.onward.enabled" in fix


def test_unreadable_settings_are_left_with_the_lines_to_add(openclaw):
    settings = openclaw.write("openclaw.json", "{gateway: ")
    [connection] = connect("openclaw")
    assert settings.read_text() == "{gateway: "
    assert '"allowConversationAccess": true' in connection.problems[0]


def test_another_plugin_of_the_same_name_is_never_touched(openclaw):
    openclaw.write("extensions/onward/index.js", "// theirs")
    before = files_under(openclaw.path)
    assert "not onward's plugin" in connect("openclaw")[0].problems[0]
    disconnect("openclaw")
    assert files_under(openclaw.path) == before


def test_the_user_is_told_if_the_workspace_has_not_opted_in(openclaw):
    assert f"{openclaw / 'workspace'}, which has not opted in" in connect("openclaw")[0].advice[-1]


def test_jobs_in_either_layout(openclaw):
    assert status.statuses(NOW) == []
    shutil.copytree(SAMPLES / "2026.5.2" / "cron", openclaw / "cron")
    morning, digest = ("morning-post", "scheduled", False, 1798261200), ("digest", "paused", False, None)
    assert summary(status.statuses(NOW)) == [
        morning,
        ("feed-check", "last run failed", True, 1798206421.157),
        digest,
    ]
    load_database(openclaw / "state" / "openclaw.sqlite", "openclaw/cron.sql")
    assert summary(status.statuses(NOW)) == [
        morning,
        ("feed-check", "last run failed", True, 1798206369.604),
        digest,
    ]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
@pytest.mark.parametrize(
    ("sample", "expected"),
    [("running", ("irc", "connected", False, None)), ("failed", ("irc", "stopped", True, None))],
)
def test_channels_are_asked_for_now_and_then(openclaw, tmp_path, monkeypatch, sample, expected):
    put_on_path(tmp_path, monkeypatch, f"print({(SAMPLES / f'channels-{sample}.json').read_text()!r})")
    status.refresh(NOW)
    assert not status.statuses(NOW)
    openclaw.write("openclaw.json", "{channels: {irc: {}}}")
    for now, last_asked in ((NOW, NOW), (NOW + 60, NOW), (NOW + HOUR, NOW + HOUR)):
        status.refresh(now)
        assert summary(status.statuses(now)) == [expected]
        assert [each.checked_at for each in status.statuses(now)] == [last_asked]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
@pytest.mark.parametrize("script", [None, "exit(1)", "print('{}')", "import time; time.sleep(600)"])
def test_with_no_answer_the_last_one_stays_with_its_age(openclaw, tmp_path, monkeypatch, script):
    openclaw.write("openclaw.json", "{channels: {irc: {}}}")
    put_on_path(tmp_path, monkeypatch, f"print({(SAMPLES / 'channels-running.json').read_text()!r})")
    status.refresh(NOW)
    put_on_path(tmp_path, monkeypatch, script)
    if script is None:
        (tmp_path / "openclaw").unlink()
    monkeypatch.setattr(status, "TIMEOUT_SECONDS", 0.3)
    status.refresh(NOW + HOUR)
    assert [each.checked_at for each in status.statuses(NOW + HOUR)] == [NOW]


@pytest.mark.parametrize(
    ("settings", "included", "is_shared"),
    [
        ('{session: {groupScope: "per-group"}}', "", False),
        ('{\n  // groupScope: "main"\n}', "", False),
        ('{"session": {"groupScope": "main"}}', "", True),
        ('{session: {$include: "./more.json5"}}', "{dmScope: 'main'}", False),
        ('{session: {$include: ["./gone.json5", "./more.json5"]}}', "{groupScope: 'main'}", True),
    ],
)
def test_the_main_session_is_a_direct_chat_unless_groups_are_sent_there(home, settings, included, is_shared):
    state = Folder(home / ".openclaw")
    state.write("openclaw.json", settings)
    state.write("more.json5", included)
    assert wire.parse(payload(sessionKey="agent:main:main", messageProvider="telegram")).shared == is_shared
