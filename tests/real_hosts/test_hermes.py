import os
import re
import sqlite3
from contextlib import closing

import pytest

from tests.real_hosts.hermes import Gateway, Hermes
from tests.real_hosts.install import pip_install
from tests.real_hosts.model import Call, Hang, Refuse, Say
from tests.real_hosts.world import briefings, footer_command
from tests.support import ONWARD, Folder

pytestmark = pytest.mark.hosts
RUN_JOBS = """
import sys
from hermes_cli.main import main

for name in sys.argv[1:]:
    sys.argv = ["hermes", "cron", "--accept-hooks", "run", name]
    main()
"""


@pytest.fixture(scope="session")
def hermes_program():
    return pip_install("hermes-agent==0.19.0") / "hermes"


@pytest.fixture
def hermes(hermes_program, world):
    return Hermes(hermes_program, world)


def last_handoff(folder):
    return max(folder.json("log")["handoffs"], key=lambda handoff: handoff["order"])


def newest_session(world):
    with closing(sqlite3.connect(world.home / ".hermes" / "state.db")) as store:
        return store.execute("SELECT id FROM sessions ORDER BY started_at DESC").fetchone()[0]


def test_in_a_terminal_from_connecting_to_disconnecting(world, hermes, claude):
    project, original = world.project, hermes.settings.read_bytes()
    project.onward("save", "Finance imports CSV, so keep it.", "--active", "Invoice export")
    assert "until you agree" in project.onward("connect", "hermes", "claude-code").stdout
    assert not briefings(hermes.ask("hi", flags=())[0])
    assert "until you agree" in project.onward("doctor", status=1).stdout

    def save_as_printed(request):
        return hermes.shell(footer_command(briefings(request)[0], "Rounding is fixed.", "Invoice export"))

    first = hermes.ask("Fix the invoice export", save_as_printed, Say("Saved."))[0]
    [briefing] = briefings(first)
    assert "Finance imports CSV" in briefing
    assert "session-handoff" in first.text
    saved = last_handoff(project)
    assert saved["summary"] == "Rounding is fixed."
    assert (saved["host"], saved["session"]) == ("hermes", newest_session(world))
    assert "until you agree" not in project.onward("doctor", status=None).stdout

    write = Call("write_file", {"path": "refunds.py", "content": "DAYS = 30\n"})
    hermes.ask("Limit refunds to thirty days", write, Hang())
    [recovered] = briefings(claude.ask("hi")[0])
    assert all(part in recovered for part in ("Hermes", "Limit refunds to thirty days", "refunds.py"))
    assert [work["ending"] for work in project.json("resume")["unsaved"]] == ["died"]
    found = project.json("search", "thirty days")["results"]
    assert [(result["host"], result["session"]) for result in found] == [("hermes", newest_session(world))]

    project.onward("disconnect", "hermes")
    assert hermes.settings.read_bytes() == original
    afterwards = hermes.ask("hi")[0]
    assert "onward-briefing" not in afterwards.text
    assert "session-handoff" not in afterwards.text


def test_a_chat_is_briefed_after_a_restart_a_compaction_and_a_reset(world, hermes):
    workspace = Folder(world.home / "assistant")
    workspace.onward("init", "--no-connect")
    workspace.onward("connect", "hermes")
    for name, schedule in {"digest": "every 30h", "morning-post": "every 5h"}.items():
        world.run(hermes.program, "cron", "create", schedule, "Post the news", "--name", name)
    gateway = Gateway(hermes)

    def save_as_printed(request):
        command = footer_command(briefings(request)[0], "Two of five replies are out.", "Launch replies")
        return hermes.shell(f"{command} --platform HN rate-limited")

    gateway.say("Answer the launch comments", save_as_printed)
    saved = last_handoff(workspace)
    assert (saved["host"], saved["session"]) == ("hermes", newest_session(world))
    assert "morning-post" in (workspace / ".onward" / "TASK_HISTORY.md").read_text()
    assert len(briefings(gateway.say("Thanks")[0])) == 1

    world.kill(gateway.process)
    gateway = Gateway(hermes)
    _, restarted = briefings(gateway.say("hi")[0])
    assert "Platform: HN rate-limited" in restarted
    assert "Platform: irc connected" in restarted
    assert "Cron: morning-post scheduled, next run in 4 h" in restarted
    assert "Two of five replies are out." in restarted

    write = Call("write_file", {"path": str(workspace / "pricing.md"), "content": "Free.\n"})
    gateway.say("Draft the pricing answer", write, hermes.shell("seq 3000"))
    gateway.say("Make it shorter please", hermes.shell("seq 3000"))
    gateway.say("/compress", until="ompress")
    requests = gateway.say("Read it back to me")
    assert "CONTEXT COMPACTION" in requests[0].text
    assert "pricing.md" in briefings(requests[0])[-1]

    gateway.say("/new", until="ession")
    [after_reset] = briefings(gateway.say("hi")[0])
    assert "Unsaved session" in after_reset
    assert "pricing.md" in after_reset

    read_it_anyway = hermes.shell(f"{ONWARD} --anywhere resume --project {workspace.path}")
    _, in_group = gateway.say("bot: any news?", read_it_anyway, to="#shop")
    assert "Two of five replies are out." not in in_group.text
    assert "This is a group chat" in in_group.text
    world.write(".config/onward/config.toml", "group_chats = true\n")
    [in_group] = briefings(gateway.say("bot: and now?", to="#shop")[0])
    assert "Two of five replies are out." in in_group
    assert "pricing" not in in_group
    assert [result["session"] for result in workspace.json("search", "pricing")["results"]] == [
        saved["session"]
    ]

    write = Call("write_file", {"path": str(workspace / "faq.md"), "content": "None.\n"})
    limit = Refuse(429, {"error": {"message": "Rate limit reached", "type": "rate_limit_error"}})
    gateway.say("Write the questions page", write, limit, until="limit")
    assert workspace.json("resume")["unsaved"][0]["ending"] == "throttled"


def test_ten_runs_of_two_jobs_leave_two_notes_behind_the_operators(world, hermes):
    project = world.project
    project.onward("connect", "hermes")
    project.onward("save", "Launch on Friday.")
    jobs = ("digest", "post")
    for name in jobs:
        world.run(hermes.program, "cron", "create", "every 30h", "Post the news", "--name", name)

    def save_as_printed(summary):
        def step(request):
            command = briefings(request)[0].splitlines()[-2]
            return hermes.shell(re.sub('"[^"]*"', f'"{summary}"', command, count=1))

        return step

    steps = []
    for number in range(1, 6):
        for name in jobs:
            fails = (name, number) == ("post", 4)
            last = Refuse(400, {"error": {"message": "Token expired"}}) if fails else Say()
            steps += [save_as_printed(f"Run {number} of {name}."), last]
    # One process for all ten, as in a gateway, which also spares nine starts.
    python = os.path.join(os.path.dirname(hermes.program), "python")
    requests = world.run(python, "-c", RUN_JOBS, *jobs * 5, steps=steps, cwd="/")

    told = [briefings(request)[0] for request in requests[::2]]
    assert ["Your last run failed." in briefing for briefing in told] == [False] * 9 + [True]
    assert re.search(r"job post \(hermes\), .*: Run 4 of post", told[-1]), told[-1]
    resumed = project.json("resume")
    assert [(note["job"], note["summary"]) for note in resumed["notes"]] == [
        ("post", "Run 5 of post."),
        ("digest", "Run 5 of digest."),
        (None, "Launch on Friday."),
    ]
    assert resumed["headline"].startswith("Resuming: Launch on Friday.")
