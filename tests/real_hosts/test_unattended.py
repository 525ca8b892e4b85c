"""Carrying on headless after a usage limit."""

import os
import re
import time

import pytest

from tests.real_hosts.model import Refuse, Say
from tests.real_hosts.world import briefings, wait_until
from tests.support import ONWARD, SCRIPTS
from tests.test_docs import blocks

pytestmark = pytest.mark.hosts


def environment(*hosts):
    """That of a subscriber who has these hosts on the PATH."""
    env = {"SCRIPTED_KEY": "dummy", "PATH": os.environ["PATH"]}
    for host in hosts:
        env |= getattr(host, "env", {})
    folders = [SCRIPTS, *(os.path.dirname(host.program) for host in hosts), env["PATH"]]
    subscriber = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    return {**env, **subscriber, "PATH": os.pathsep.join(folders)}


def claude_runs_out(model, reset):
    def step(_):
        spent = {"status": "rejected", "representative-claim": "five_hour", "reset": reset}
        model.headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in spent.items()}
        return Refuse(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}})

    return step


def codex_runs_out(model):
    def step(_):
        reset = int(time.time()) + 7200
        spent = {"used-percent": 100, "window-minutes": 300, "reset-at": reset}
        model.headers = {f"x-codex-primary-{name}": value for name, value in spent.items()}
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
        return Refuse(429, {"error": error})

    return step


def test_the_manuals_night_goes_from_claude_code_to_codex_and_back(world, claude, codex):
    project, model = world.project, world.model
    project.onward("connect", "claude-code", "codex")  # and Codex's hooks are not trusted
    project.onward("save", "--constraint", "Never touch the gateway.")
    (script,) = blocks("docs/unattended.md", "sh")
    reset = int(time.time()) + 10
    came_back = []

    def finish(_):
        came_back.append(time.time())
        return claude.shell(f'{ONWARD} save --decided "Jitter is full."')

    requests = world.run(
        *("sh", "-c", script, "sh", "Cap the upload backoff, and add jitter."),
        steps=[
            claude.create("client.py", "CAP = 30"),
            claude_runs_out(model, reset),
            codex.create("jitter.py", "FULL = True"),
            codex_runs_out(model),
            finish,
            Say("The cap and the jitter are in."),
        ],
        env=environment(claude, codex),
    )
    assert ["responses" in request.path for request in requests] == [False, False, True, True, False, False]
    for words in ("Cap the upload backoff, and add jitter.", "client.py", "Never touch the gateway."):
        assert words in requests[2].text
    assert "waiting for Claude Code's allowance" in world.output
    assert came_back[0] >= reset + 60
    assert "jitter.py" in re.search(r"(?s)<onward-account>.*</onward-account>", requests[4].text)[0]
    assert "Codex" in briefings(requests[4])[0]
    (thread,) = project.json("resume")["unsaved"]
    assert len(thread["sessions"]) == 3
    assert project.json("log")["handoffs"][0]["agent"] == "implementer"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_reopened_session_tells_of_its_next_limit_and_can_then_finish(world, claude, codex, name):
    host = {"claude": claude, "codex": codex}[name]
    limits = {
        "claude": claude_runs_out(world.model, int(time.time()) + 7200),
        "codex": codex_runs_out(world.model),
    }
    env = environment(host)
    start = {"claude": ["-p", "--permission-mode", "acceptEdits"], "codex": ["exec"]}[name]
    steps = [host.create("client.py", "CAP = 30"), limits[name]]
    world.run(host.program, *start, "Cap the upload backoff.", steps=steps, status=1, env=env)
    world.run(ONWARD, "pickup", "--headless", "--wait", "1h", status=77, env=env)
    world.run(ONWARD, "pickup", "--headless", steps=[limits[name]], status=75, env=env)
    world.model.headers = {}
    world.run(ONWARD, "pickup", "--headless", steps=[Say("The cap is in.")], env=env)
    world.run(ONWARD, "pickup", "--headless", status=1, env=env)
    assert "not cut off" in world.output


def test_a_thread_is_left_to_a_claude_code_that_is_open_at_its_limit(world, claude, codex):
    world.model.play(claude.read("README.md"), claude_runs_out(world.model, int(time.time()) + 7200))
    terminal = claude.open_terminal("Cap the upload backoff.")
    wait_until(
        lambda: [each["ending"] for each in world.project.json("resume")["unsaved"]] == ["limit"], terminal
    )
    command = [ONWARD, "pickup", "--headless", "--in", "codex"]
    world.run(*command, status=73, env=environment(codex))
    assert "goes on by itself" in world.output
    world.kill(terminal)
    world.model.headers = {}
    world.run(*command, steps=[Say()], env=environment(codex))


@pytest.mark.parametrize("installed", ["gemini-cli", "pi", "qwen-code"], indirect=True)
def test_other_hosts_carry_on_headless(world, claude, driver):
    limit = claude_runs_out(world.model, int(time.time()) + 7200)
    claude.ask("Cap the upload backoff.", claude.create("client.py", "CAP = 30"), limit, status=1)
    world.model.headers = {}
    own = ["-m", "gemini-2.5-pro"] if driver.name == "gemini-cli" else []
    command = [ONWARD, "pickup", "--headless", "--in", driver.name, "--", *own]
    (request,) = world.run(*command, steps=[Say("The cap is in.")], env=environment(driver))
    assert "Cap the upload backoff." in request.text
    (thread,) = world.project.json("resume")["unsaved"]
    assert len(thread["sessions"]) == 2
