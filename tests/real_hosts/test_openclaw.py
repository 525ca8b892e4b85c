"""OpenClaw takes a long time to start, so one gateway lives through the whole story."""

import pytest

from onward.hosts.openclaw import status
from tests.real_hosts.install import npm_install_with_node
from tests.real_hosts.model import Call, Hang, Say
from tests.real_hosts.openclaw import OpenClaw
from tests.real_hosts.world import briefings, footer_command, wait_until
from tests.support import ONWARD, Folder

pytestmark = pytest.mark.hosts

# OpenClaw checks that a compaction's summary has these parts.
SUMMARY = "".join(
    f"## {part}\nNone.\n\n"
    for part in ("Decisions", "Open TODOs", "Constraints/Rules", "Pending user asks", "Exact identifiers")
)


@pytest.fixture(scope="session")
def openclaw_folders():
    return npm_install_with_node("openclaw@2026.9.6", "node@24.21.0")


@pytest.fixture
def openclaw(openclaw_folders, world):
    return OpenClaw(openclaw_folders, world)


def briefing_in(requests):
    [briefing] = briefings(requests[0])
    return briefing


def last_handoff(folder):
    return max(folder.json("log")["handoffs"], key=lambda handoff: handoff["order"])


def test_from_connecting_to_disconnecting(world, openclaw, claude, monkeypatch):
    world.project = workspace = Folder(world.home / ".openclaw" / "workspace")
    workspace.onward("init", "--no-connect")
    workspace.onward("save", "Finance imports CSV, so keep it.", "--active", "Invoice export")
    original = openclaw.settings.read_bytes()
    workspace.onward("connect", "openclaw", "claude-code")
    openclaw.start()
    job = openclaw.call(
        "cron.add",
        name="morning-post",
        schedule={"kind": "every", "everyMs": 5 * 3_600_000},
        sessionTarget="isolated",
        wakeMode="now",
        payload={"kind": "agentTurn", "message": "Post the news"},
        delivery={"mode": "none"},
    )

    def save_as_printed(request):
        return openclaw.shell(footer_command(briefings(request)[0], "Rounding is fixed.", "Invoice export"))

    requests = openclaw.say("Fix the invoice export", save_as_printed, Say("Saved."))
    first = briefing_in(requests)
    assert "Finance imports CSV" in first
    assert "Cron: morning-post scheduled, next run in 4 h" in first
    assert "session-handoff" in requests[0].text
    saved = last_handoff(workspace)
    assert (saved["summary"], saved["host"]) == ("Rounding is fixed.", "openclaw")
    session = saved["session"]

    workspace.onward("save", "--rejected", "A flat rate in tax.py", "it differs by country")
    write = Call("write", {"path": "tax.py", "content": "RATE = 20\n"})
    requests = openclaw.say(
        "Now add the tax column", write, Call("read", {"path": "tax.py"}), Say("Tax is in.")
    )
    assert briefing_in(requests) == first
    assert [request.text.count("differs by country") for request in requests] == [0, 1, 1]
    workspace.onward("close", workspace.json("resume")["rejected"][0]["id"])

    world.model.aside = Say(SUMMARY)
    openclaw.say("/compact")
    compacted = briefing_in(openclaw.say("Check the tax totals"))
    assert "Rounding is fixed." in compacted
    assert "tax.py" in compacted

    openclaw.say("/new")
    assert not briefings(openclaw.say("Hello all", session="agent:main:irc:group:shop")[0])
    world.write(".config/onward/config.toml", "group_chats = true\n")
    in_group = briefing_in(openclaw.say("Any news?", session="agent:main:irc:group:shop"))
    assert "Rounding is fixed." in in_group
    assert "tax" not in in_group

    # No --session here: the shell's variable must name the new conversation.
    save = openclaw.shell(f'{ONWARD} save "Refunds come next." --active Refunds')
    after_reset = briefing_in(openclaw.say("Look at refunds", save, Say()))
    assert "Unsaved session" in after_reset
    assert "tax.py" in after_reset
    assert last_handoff(workspace)["session"] == f"{session}.2"

    world.model.play()
    openclaw.call("cron.run", id=job["id"], mode="force")
    wait_until(lambda: world.model.requests, openclaw.gateway)
    assert "Refunds come next." in briefing_in(world.model.requests)

    monkeypatch.setenv("PATH", openclaw.env["PATH"])
    assert status.ask_channels(0) == []  # an answer from the real command, though no channel is set up

    write = Call("write", {"path": "refunds.py", "content": "DAYS = 30\n"})
    openclaw.say("Limit refunds to thirty days", write, Hang())
    recovered = briefing_in(claude.ask("hi"))
    assert all(part in recovered for part in ("OpenClaw", "Limit refunds to thirty days", "refunds.py"))
    assert workspace.json("resume")["unsaved"][0]["ending"] == "died"
    found = workspace.json("search", "thirty days")["results"]
    assert [(result["host"], result["session"]) for result in found] == [("openclaw", f"{session}.2")]

    workspace.onward("disconnect", "openclaw")
    assert openclaw.settings.read_bytes() == original
    assert not (world.home / ".openclaw" / "extensions" / "onward").exists()
    command = [openclaw.program, "agent", "--local", "--session-id", "afterwards", "--message", "hi"]
    requests = world.run(*command, steps=[Say()], env=openclaw.env)
    assert "onward-briefing" not in requests[0].text
    assert "session-handoff" not in requests[0].text
