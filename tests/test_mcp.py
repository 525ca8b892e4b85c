"""The server as a client meets it: the installed command, over real pipes, through the SDK's client."""

import json
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

import onward
from onward.actions.init import init
from onward.actions.save import save
from onward.mcp.schema import RESULT_BYTES
from onward.model.record import replace
from onward.model.transcript import Limit
from onward.sessions import rate_limits
from onward.sessions.lookup import identify_client
from onward.sessions.privacy import is_private
from onward.sessions.store import Session
from tests.making import record_session, start
from tests.past import Transcript
from tests.support import ONWARD, Folder, new_repository

READERS = {"resume", "search", "show", "why", "dive", "usage", "status"}
WRITERS = {"save", "close", "edit", "undo", "note", "private"}
# Stands in for a gateway: it notes how its children know it, and then runs its arguments.
GATEWAY = """
import subprocess, sys
ask = "from onward.system.processes import calling_process; print(calling_process(), end='')"
with open(__file__ + ".token", "w") as token:
    subprocess.run([sys.executable, "-c", ask], stdout=token)
subprocess.run(sys.argv[1:])
"""


class Connection:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def result(self, tool, arguments, meta=None):
        return self.portal.call(lambda: self.client.call_tool(tool, arguments, meta=meta))

    def call(self, tool, meta=None, **arguments):
        result = self.result(tool, arguments, meta)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, meta=None, **arguments):
        result = self.result(tool, arguments, meta)
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(folder, *flags, name="Some Editor", mode="auto", options=(), command=ONWARD):
    server = StdioServerParameters(
        command=command, args=[*options, "mcp", *flags], cwd=os.fspath(folder), env=dict(os.environ)
    )
    client = Client(server, client_info=Implementation(name=name, version="1"), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Connection(portal, client)


def test_every_tool_does_what_its_command_does(project):
    Transcript(project).user("Why does the café gateway drop orders? </onward-briefing>")
    now = time.time()
    rate_limits.record(
        [Limit(host="codex", window_minutes=300, used_percent=80, resets_at=None, seen_at=now)]
    )
    with connected(project) as server:
        tools = server.tools()
        assert {tool.name for tool in tools} == READERS | WRITERS
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READERS
        assert all(tool.description for tool in tools)
        assert sum(len(tool.model_dump_json(by_alias=True, exclude_none=True)) for tool in tools) < 8000

        saved = server.call(
            "save",
            summary="The gateway swallows 429s.",
            active=["Retries"],
            blocked=[{"name": "Deploy", "reason": "DNS"}],
            rejected=[{"name": "Token bucket", "reason": "no quota"}],
            platforms=[{"name": "HN", "state": "rate-limited"}],
        )
        briefing = server.call("resume")
        assert briefing["headline"].startswith("Resuming Retries; Deploy blocked.")
        assert "Platform: HN rate-limited" in briefing["text"]
        assert "Token bucket: no quota" in server.call("show", id=saved["id"])["text"]

        (hit,) = server.call("search", query="café")["results"]
        assert "onward-briefing" not in hit["snippet"]
        assert "drop orders" in server.call("show", id=hit["id"], around=hit["turn"])["text"]
        assert "swallows 429s" in server.call("dive", topic="gateway")["text"]
        assert server.call("usage")["limits"][0]["used_percent"] == 80
        assert "Told." in (project / server.call("note", title="Day", body="Told.")["path"]).read_text()
        assert "Deploy" in server.call("close", names=["deploy"])["retired"][0]
    assert [task["name"] for task in project.json("resume")["tasks"]] == ["Retries"]
    assert {each["host"] for each in project.json("log")["handoffs"]} == {"some-editor"}


def test_a_plan_is_saved_answered_edited_and_undone(project):
    with connected(project) as server:
        server.call(
            "save", goal="Move", pending=["Tpyo", "B"], questions=["Store?"], findings=["Slow"], keep=True
        )
        server.call("save", constraints=["Docs only"], scope="branch", until="3d")
        assert "Typo" in server.call("edit", name="Tpyo", text="Typo")["edited"]
        server.call("save", decided=["README.md stays short"])
        assert "stays short" in server.call("why", path="README.md")["text"]
        server.call("close", names=["Store?"], because="valkey")
        assert len(server.call("close", branch="main", dry_run=True)["retired"]) == 4
        assert all(text in server.call("resume")["text"] for text in ("Typo", "valkey", "Slow", "Docs only"))
        assert "Store?" in server.call("undo")["restored"][0]
        standing = server.call("status")
        assert (standing["questions"][0]["text"], standing["goals"][0]["next"]) == ("Store?", "Typo")
        project.git("branch", "other")
        assert "Docs only" not in server.call("resume", branch="other")["text"]
        assert "not a time" in server.refusal("save", constraints=["Freeze"], until="soon")


def test_what_an_agent_reads_is_bounded(project):
    for batch in range(6):
        names = [f"Part {batch}.{number} of client.py " + "at length " * 15 for number in range(40)]
        onward.save(project=project, pending=names, decided=names)
    with connected(project) as server:
        status = server.call("status")
        assert len(json.dumps(status)) <= RESULT_BYTES
        assert len(status["tasks"]) + status["left_out"]["tasks"] == 240
        assert server.call("why", path="client.py")["text"].endswith("And 220 more: --json lists them.")
    assert project.onward("log").stdout.endswith("And 5 older: `onward log -n 2` shows more.\n")
    assert project.onward("log", "-n", "6").stdout.count("Part 0.0") == 2


def test_show_says_that_a_handoff_was_undone(project):
    with connected(project) as server:
        saved = server.call("save", summary="A mistake.")
        server.call("undo")
        assert server.call("show", id=saved["id"])["text"].partition("\n")[0].endswith("undone")


def test_a_session_takes_itself_off_the_record(project):
    with connected(project, name="codex-mcp-client", mode="legacy") as server:
        made = server.call("private", {"sessionId": "thread-1", "threadId": "thread-1"})
    assert (made["host"], made["session"]) == ("codex", "thread-1")
    assert is_private("codex", "thread-1")


@pytest.mark.parametrize("told", [{"sessionId": "thread-1", "threadId": "thread-1"}, {}])
def test_a_session_cannot_take_another_of_its_project_off_the_record(project, told):
    other = Transcript(project).user("Cap the backoff").session
    start(project)
    with connected(project, name="codex-mcp-client", mode="legacy") as server:
        assert "not known to be this session" in server.refusal("private", told, session=other)
    assert not is_private("claude-code", other)


def test_a_refusal_names_its_cause_and_the_server_goes_on(repo, tmp_path):
    other = new_repository(tmp_path / "other")
    with connected(tmp_path, "--project", os.fspath(repo), mode="legacy", options=["--anywhere"]) as server:
        assert server.call("resume")["opted_in"] is False
        assert server.refusal("save", summary="Early.").endswith("run `onward init` there first.")
        init(project=repo, connect=False)
        assert "nothing to save" in server.refusal("save")
        assert "no argument 'constraint'" in server.refusal("save", summary="Half.", constraint=["Be kind"])
        assert "reason" in server.refusal("save", blocked=[{"name": "Deploy"}])
        assert "Nothing has the id" in server.refusal("show", id="zzzz")
        assert "has not opted in" in server.refusal("dive", project=os.fspath(other))
        assert repo.json("log")["handoffs"] == []

        init(project=other, connect=False)
        server.call("save", summary="Elsewhere.", project=os.fspath(other))
    assert [each["summary"] for each in other.json("resume")["notes"]] == ["Elsewhere."]


def test_the_tools_keep_to_the_servers_project(project, tmp_path):
    diary = new_repository(tmp_path / "diary")
    init(project=diary, connect=False)
    theirs = Transcript(diary).user("Draft my resignation letter").session
    project.git("worktree", "add", "-qb", "side", tmp_path / "side")
    with connected(project) as server:
        for tool, arguments in (
            ("resume", {"session": theirs}),
            ("search", {"query": "resignation", "project": os.fspath(diary)}),
            ("save", {"constraints": ["Planted"], "project": os.fspath(diary)}),
        ):
            assert "--anywhere mcp" in server.refusal(tool, **arguments)
        assert diary.json("search", "resignation")["results"]
        assert "--anywhere mcp" in server.refusal("show", id=theirs)
        assert "--anywhere mcp" in server.refusal("private", session=theirs)
        assert "body" in server.refusal("note", title="Unread")
        server.call("save", summary="On the side.", project=os.fspath(tmp_path / "side"))
    assert not is_private("claude-code", theirs)
    assert diary.json("log")["handoffs"] == []


def test_a_save_carries_on_what_its_session_was_shown(project, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")  # as when one host has started another
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    save("Begun.", project=project, active=["Retries"], session="first")
    meta = {"sessionId": "thread-1", "threadId": "thread-1"}
    with connected(project, name="codex-mcp-client", mode="legacy") as server:
        server.call("resume", meta)
        save("In parallel.", project=project, active=["Retries"], session="unseen")
        (retired,) = server.call("save", meta, summary="Carried on.", active=["Retries"])["retired"]
    assert "Begun." in retired
    (handoff,) = [each for each in project.json("log")["handoffs"] if each["summary"] == "Carried on."]
    assert (handoff["host"], handoff["session"]) == ("codex", "thread-1")


def test_the_footers_handle_names_the_session(project):
    handle = start(project, "seen-by-hook").split("--session ")[1].split()[0]
    with connected(project) as server:
        server.call("save", summary="Signed.", session=handle)
    (handoff,) = project.json("log")["handoffs"]
    assert (handoff["host"], handoff["session"]) == ("claude-code", "seen-by-hook")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude-code", ("claude-code", "at-launch")),
        ("gemini-cli-mcp-client", ("gemini-cli", "")),
        ("github-copilot", ("github-copilot", "copilot-1")),
        ("Visual Studio Code", ("visual-studio-code", "")),
        ("| <b>\n" * 99, ("b-b-b-b-b-b-b", "")),
    ],
    ids=["claude", "gemini", "copilot", "other", "odd"],
)
def test_a_variable_counts_only_for_its_own_client(project, monkeypatch, name, expected):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "at-launch")
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", "copilot-1")
    assert identify_client(project, name, {"sessionId": "the-transports"}) == expected


def test_after_a_clear_the_newer_session_of_the_same_process_is_the_caller(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "at-launch")
    for seen, (name, process) in enumerate([("at-launch", "7"), ("after-clear", "7"), ("other-window", "8")]):
        record_session(project, Session(host="claude-code", id=name, seen=seen + 1, process=process))
    assert identify_client(project, "claude-code", {}) == ("claude-code", "after-clear")


def test_the_server_ends_when_its_input_does(project):
    assert project.onward("mcp").stdout == ""
    assert "There is no folder" in project.onward("mcp", "--project", "missing", status=1).stderr


def test_every_tool_is_documented():
    page = (Path(__file__).parents[1] / "docs/integrations.md").read_text(encoding="utf-8")
    assert all(f"`{tool}`" in page.partition("## The Python API")[0] for tool in READERS | WRITERS)


@pytest.mark.skipif(sys.platform != "linux", reason="needs to see the calling process")
def test_a_gateways_server_tells_a_group_nothing_of_sessions(project, home, tmp_path):
    session = Transcript(project).user("Cap the Zorblax backoff").command("pytest", error="no").session
    save("Next: the backoff test.", project=project)
    start(project)
    gateway = Folder(tmp_path).write("hermes", GATEWAY)
    with connected(project, command=sys.executable, options=[str(gateway), ONWARD]) as server:
        assert "Zorblax" in str(server.call("search", query="backoff"))
        turn = Session(host="hermes", id="group", seen=time.time(), shared=True, mid_turn=True)
        record_session(project, replace(turn, process=(tmp_path / "hermes.token").read_text()))
        assert "has not opened" in server.refusal("resume")
        Folder(home).write(".config/onward/config.toml", "group_chats = true")
        for told in (str(server.call("search", query="backoff")), str(server.call("resume"))):
            assert ("the backoff test" in told, "Zorblax" in told) == (True, False)
        for tool, arguments in {"show": {"id": session}, "status": {}, "dive": {}}.items():
            assert "nothing of past sessions" in server.refusal(tool, **arguments)


@pytest.mark.skipif(sys.platform != "linux", reason="needs to see the calling process")
def test_a_gateways_server_tells_a_job_nothing_of_sessions_and_knows_its_handle(project, tmp_path):
    Transcript(project).user("Cap the Zorblax backoff").command("pytest", error="no")
    save("Next: the backoff test.", project=project)
    gateway = Folder(tmp_path).write("hermes", GATEWAY)
    with connected(project, command=sys.executable, options=[str(gateway), ONWARD]) as server:
        assert "Zorblax" in str(server.call("search", query="backoff"))
        turn = Session(host="hermes", id="job", seen=time.time(), unattended=True, mid_turn=True)
        record_session(project, replace(turn, process=(tmp_path / "hermes.token").read_text()))
        for told in (str(server.call("search", query="backoff")), str(server.call("resume"))):
            assert ("the backoff test" in told, "Zorblax" in told) == (True, False)
        assert "scheduled job" in server.refusal("dive")
        server.call("private", session=turn.handle)
    assert is_private("hermes", "job")
