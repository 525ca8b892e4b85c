import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from filelock import FileLock

from onward.system import hook_log
from tests.real_hosts.model import Call, Refuse, Say
from tests.real_hosts.world import briefings, footer_command, wait_until
from tests.support import ONWARD, ONWARD_HOOK, run

pytestmark = pytest.mark.hosts


@pytest.fixture(params=["claude", "codex"])
def host(request, claude, codex):
    return {"claude": claude, "codex": codex}[request.param]


def saving(host, summary):
    """The step in which the model runs the command that its briefing's footer printed."""
    return lambda request: host.shell(footer_command(briefings(request)[-1], summary, "Rate-limit retries"))


@pytest.mark.parametrize("installed_in", ["bin", "José's tools"])
def test_a_handoff_crosses_both_ways_with_the_footers_command(world, claude, codex, installed_in):
    (world.home / installed_in).mkdir()
    for program in (ONWARD, ONWARD_HOOK):
        (world.home / installed_in / Path(program).name).symlink_to(program)
    run(world.home / installed_in / "onward", "connect", "claude-code", "codex", cwd=world.project)

    claude.ask("Add retries", saving(claude, "Retry belongs in client.py."))
    first, *_ = codex.ask("hi", saving(codex, "The cap is in; the test is next."))
    assert "Retry belongs in client.py." in briefings(first)[0]
    assert "session-handoff" in first.text

    (first,) = claude.ask("hi")
    (briefing,) = briefings(first)
    assert "The cap is in; the test is next." in briefing
    assert "Retry belongs" not in briefing
    assert "session-handoff" in first.text
    sessions = {each["host"]: each["session"] for each in world.project.json("log")["handoffs"]}
    assert list(world.home.glob(f".claude/projects/*/{sessions['claude-code']}.jsonl"))
    assert list(world.home.glob(f".codex/sessions/**/rollout-*-{sessions['codex']}.jsonl"))

    # Codex's sandbox kept the save out of .git, so the copy there is the turn-end hook's work.
    world.project.git("clean", "-fdxq")
    assert [note["summary"] for note in world.project.json("resume")["notes"]] == [
        "The cap is in; the test is next."
    ]


def test_closing_and_reading_need_no_permission_but_other_verbs_do(world, host, monkeypatch):
    world.project.onward("connect", host.name)
    world.project.onward("save", "The gateway swallows 429s.", "--active", "Retries")
    (handoff,) = world.project.json("log")["handoffs"]
    with monkeypatch.context() as briefly:
        briefly.delenv("ONWARD_NO_BACKGROUND")  # in a sandbox, search reads the index that this run leaves
        host.ask("Add a client for the uploads", host.create("client.py", "CAP = 60"))
    wait_until(lambda: "not made" not in world.project.json("doctor", status=None)["parts"]["Index"])
    with FileLock(world.project / ".git/onward/refresh.lock"):
        pass
    expected = {
        "resume": "swallows 429s",
        "log": "swallows 429s",
        f"show {handoff['id']}": "swallows 429s",
        "search gateway": "swallows 429s",
        "dive": "swallows 429s",
        "sessions": host.title,
        "usage": "unknown",
        "close Retries": "Retries",
    }
    commands = [*expected, f"forget {handoff['id']}"]
    _, *requests = host.ask("hi", *(host.shell(f"{ONWARD} {command}") for command in commands))
    for request, (command, words) in zip(requests, expected.items(), strict=False):
        assert words in host.result(request), command
    assert world.project.json("resume")["tasks"] == []
    assert host.refusal in host.result(requests[-1])


def test_a_note_can_be_written_inside_codexs_sandbox(world, codex):
    codex.ask("Write it up", codex.shell(f"{ONWARD} --anywhere note Backoff --body 'The cap is 30 s.'"))
    (note,) = world.project.path.glob("notes/*.md")
    assert "The cap is 30 s." in note.read_text()


def test_in_a_terminal_the_headline_shows_and_the_status_line_tells_the_allowance(world, claude):
    own = {"type": "command", "command": "grep -q seven_day && echo OWN-LINE"}
    world.write(claude.settings, json.dumps({"statusLine": own}))
    world.project.onward("connect", "claude-code", "--status-line")
    world.project.onward("save", "Next: cap the backoff.", "--active", "Backoff")
    limits = {"status": "allowed", "7d-utilization": 0.8, "7d-reset": int(time.time()) + 7200}
    world.model.headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}

    process = claude.open_terminal("hi")
    wait_until(lambda: world.project.json("usage")["limits"], process)
    wait_until(lambda: "OWN-LINE" in process.output(), process)
    assert re.search(r"Resuming.{1,12}Backoff", process.output())
    assert "Claude Code weekly: 20% left" in world.project.onward("resume").stdout


def test_the_briefing_is_back_after_claude_code_clears(world, claude):
    world.project.onward("connect", "claude-code")
    world.project.onward("save", "Retry belongs in client.py.")
    process = claude.open_terminal("hello")
    for event, typed in (("Stop", "/clear"), ("SessionEnd", "AFTERWARDS")):
        wait_until(lambda event=event: ("claude-code", event) in hook_log.last_runs(), process)
        process.type(typed)
    wait_until(lambda: "AFTERWARDS" in world.model.requests[-1].text, process)
    request = next(request for request in world.model.requests if "AFTERWARDS" in request.text)
    assert "assistant" not in [message["role"] for message in request.body["messages"]]
    assert "Retry belongs in client.py." in briefings(request)[0]


def test_the_briefing_is_back_after_claude_code_compacts(world, claude):
    world.project.onward("connect", "claude-code")
    world.project.onward("save", "Retry belongs in client.py.")
    claude.ask("Cap the backoff at 30 s", claude.create("client.py", "CAP = 30"))
    claude.ask("/compact", Say("<summary>SQUEEZED</summary>"), flags=["--continue"])
    (request,) = claude.ask("go on", flags=["--continue"])
    assert "SQUEEZED" in request.text
    (briefing,) = briefings(request)
    assert "Retry belongs in client.py." in briefing
    assert "Cap the backoff at 30 s" in briefing


def test_the_briefing_is_back_after_codex_compacts(world, codex):
    world.project.onward("connect", "codex")
    world.project.onward("save", "Retry belongs in client.py.")
    world.model.is_aside = lambda request: False
    steps = [codex.create("client.py", "CAP = 30"), codex.shell("true", tokens=260_000), Say("SQUEEZED")]
    *_, request = codex.ask("Cap the backoff at 30 s", *steps, Say())
    assert "SQUEEZED" in request.text
    (briefing,) = briefings(request)
    assert "Retry belongs in client.py." in briefing
    assert "Cap the backoff at 30 s" in briefing


def test_codex_hitting_its_limit_is_told_to_claude_code(world, claude, codex):
    world.project.onward("connect", "claude-code", "codex")
    window = {"used-percent": 100, "window-minutes": 10080, "reset-at": int(time.time()) + 7200}
    world.model.headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    limit = Refuse(429, {"error": {"type": "usage_limit_reached"}})
    codex.ask("Cap the backoff and add a test.", codex.create("client.py", "CAP = 30"), limit, status=1)
    (briefing,) = briefings(claude.ask("hi")[0])
    for words in (
        "Codex",
        "hit its usage limit",
        "Cap the backoff and add a test.",
        "Uncommitted: client.py",
    ):
        assert words in briefing
    assert "Codex weekly: 0% left" in briefing


def test_claude_code_hitting_its_limit_is_told_to_codex(world, claude, codex):
    world.project.onward("connect", "claude-code", "codex")
    limit = Refuse(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Rate limited"}})
    claude.ask("Cap the backoff and add a test.", claude.create("client.py", "CAP = 30"), limit, status=1)
    assert "was rate-limited" in briefings(codex.ask("hi")[0])[0]


def test_a_goodbye_brings_a_reminder_and_no_extra_turn(world, host):
    world.project.onward("connect", host.name)
    host.ask("Cap the backoff", host.create("client.py", "CAP = 30"))
    (request,) = host.carry_on("That's all for today, goodbye")
    assert " save " in request.text.rpartition("</onward-briefing>")[2]


def test_after_disconnect_the_host_runs_with_its_settings_as_they_were(world, host):
    theirs = {"type": "command", "command": "echo THEIR-HOOK-$((6 * 7))"}
    original = json.dumps({"hooks": {"SessionStart": [{"hooks": [theirs]}]}}, indent="\t").replace(
        "\n", "\r\n"
    )
    world.write(host.settings, original)
    world.project.onward("connect", host.name)
    (request,) = host.ask("hi")
    assert "THEIR-HOOK-42" in request.text
    assert briefings(request)

    world.project.onward("disconnect", host.name)
    assert host.settings.read_bytes() == original.encode()
    (request,) = host.ask("hi")
    assert "THEIR-HOOK-42" in request.text
    assert "onward-briefing" not in request.text
    assert "session-handoff" not in request.text


def test_codex_skips_the_hooks_until_the_user_trusts_them_and_doctor_tells(world, codex):
    def codex_in_doctor(status):
        return next(
            each for each in world.project.json("doctor", status=status)["hosts"] if each["host"] == "codex"
        )

    config = codex.config.read_text()
    world.project.onward("connect", "codex")
    assert codex.config.read_text() == config
    assert not briefings(codex.ask("hi", flags=[])[0])
    assert codex_in_doctor(1)["trusted"] is False

    trust_as_the_review_screen_does(codex)
    assert codex_in_doctor(0)["trusted"] is True
    assert briefings(codex.ask("hi", flags=[])[0])
    assert set(codex_in_doctor(0)["last_runs"]) == {"SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"}


def trust_as_the_review_screen_does(codex):
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(codex.world.project.path)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([codex.program, "app-server"], cwd=codex.world.project, **pipes) as server:
        print(*map(json.dumps, calls), sep="\n", file=server.stdin, flush=True)
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
        server.communicate()
    with codex.config.open("a") as config:
        for hook in answer["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def test_claude_code_saves_and_resumes_through_the_mcp_server(world, claude):
    servers = {"mcpServers": {"onward": {"command": ONWARD, "args": ["mcp"]}}}
    flags = ["--mcp-config", json.dumps(servers), "--allowedTools", "mcp__onward"]
    steps = [
        Call("ToolSearch", {"query": "select:mcp__onward__save,mcp__onward__resume"}),
        Call("mcp__onward__save", {"summary": "Saved over MCP."}),
        Call("mcp__onward__resume", {}),
    ]
    *_, request = claude.ask("Wrap up", *steps, flags=flags)
    assert "Saved over MCP." in claude.result(request)
    assert [each["host"] for each in world.project.json("log")["handoffs"]] == ["claude-code"]


def test_a_rule_in_claude_codes_memory_reaches_codex_and_is_not_told_back(world, claude, codex):
    rule = "Never update the FullSchema migration"

    def remember(request):
        folder = re.search(r"/[^\s`'\"]+/projects/[^\s/]+/memory", request.text)[0]  # as its own prompt says
        return Call(
            "Write", {"file_path": f"{folder}/MEMORY.md", "content": f"- [Baseline](b.md) — {rule}\n"}
        )

    world.project.onward("connect", "claude-code", "codex")
    claude.ask("Remember that", remember)
    assert f"Claude Code's memory: Baseline — {rule}" in briefings(codex.ask("hi")[0])[0]
    (request,) = claude.ask("hi")
    assert rule in request.text
    assert rule not in briefings(request)[0]


def test_a_nearly_full_context_brings_one_request_to_save(world, host):
    world.project.onward("connect", host.name)
    tokens = {"claude-code": 850_000, "codex": 210_000}[host.name]
    steps = [host.shell(f"seq {number} 5000", tokens=tokens) for number in range(4)]
    *_, last = host.ask("Count", *steps)
    assert last.text.count("full. Save now, then carry on") == 1
