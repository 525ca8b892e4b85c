import json
import os
import time

import pytest

from tests.real_hosts.model import Refuse, Say
from tests.real_hosts.world import wait_until
from tests.support import ONWARD

pytestmark = pytest.mark.hosts


def pick_up(world, host, *arguments):
    """Run `onward pickup` at a terminal, as a user who has been through each host's first-run questions."""
    folders = {str(world.project.path): {"hasTrustDialogAccepted": True}}
    world.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": folders}))
    env = {
        **getattr(host, "env", {}),
        "ANTHROPIC_API_KEY": "",
        "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
        "SCRIPTED_KEY": "dummy",
        "PATH": f"{os.path.dirname(host.program)}{os.pathsep}{os.environ['PATH']}",
        "TERM": "xterm",
    }
    sized = ("sh", "-c", 'stty rows 40 cols 120 && exec "$@"', "sh")  # else Codex draws nothing
    return world.start(*sized, ONWARD, "pickup", *arguments, env=env, terminal=True)


def request_with(world, words, process):
    wait_until(lambda: any(words in request.text for request in world.model.requests), process)
    return next(request for request in world.model.requests if words in request.text)


def test_codex_carries_on_where_claude_code_hit_its_limit(world, claude, codex):
    limit = Refuse(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit reached"}})
    claude.ask("Cap the upload backoff", claude.create("client.py", "CAP = 30"), limit, status=None)
    (session,) = world.project.json("resume")["unsaved"]
    world.model.play(codex.shell(f"{ONWARD} show {session['id']}"), Say("Carrying on."))
    process = pick_up(world, codex, "--in", "codex")
    assert "Cap the upload backoff" not in request_with(world, f"show {session['id']}", process).text
    assert "client.py" in codex.result(request_with(world, "Cap the upload backoff", process))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_session_reopens_in_its_own_host(world, claude, codex, name):
    host = {"claude": claude, "codex": codex}[name]
    host.ask("Cap the upload backoff", host.create("client.py", "CAP = 30"), Say("Halfway there."))
    world.model.play(Say("Carrying on."))
    process = pick_up(world, host)
    wait_until(lambda: "Halfway" in process.output(), process)
    time.sleep(2)
    process.type("And now the jitter")
    assert "Cap the upload backoff" in request_with(world, "And now the jitter", process).text
