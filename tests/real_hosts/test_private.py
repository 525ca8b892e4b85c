"""Private sessions and roles in Codex, whose terminals share one server and its environment."""

import json
import os
import signal
from contextlib import suppress

import pytest

from onward.sessions import privacy, store
from tests.real_hosts.test_claude_code_and_codex import trust_as_the_review_screen_does
from tests.real_hosts.world import wait_until

pytestmark = pytest.mark.hosts
KEY = {"SCRIPTED_KEY": "dummy"}
PRIVATE = {**KEY, "ONWARD_PRIVATE": "1"}


@pytest.fixture
def server(world, codex):
    """Codex's server, as a private terminal would have started it."""
    world.project.onward("connect", "codex")
    trust_as_the_review_screen_does(codex)
    world.run(codex.program, "app-server", "daemon", "start", env={**PRIVATE, "ONWARD_AGENT": "planner"})
    yield
    for path in (world.home / ".codex/app-server-daemon").glob("*.pid"):
        with suppress(ProcessLookupError):
            os.kill(json.loads(path.read_text())["pid"], signal.SIGKILL)


def is_private_after(world, codex, *arguments, env):
    return privacy.is_private("codex", opened(world, codex, *arguments, env=env).id)


def opened(world, codex, *arguments, env):
    """Open a terminal with these arguments, and return its session once that has been briefed."""
    known = {session.id for session in store.every_session()}
    world.model.play()
    terminal = world.start(codex.program, *arguments, env={**env, "TERM": "xterm"}, terminal=True)
    wait_until(lambda: any("onward-briefing" in request.text for request in world.model.requests), terminal)
    world.kill(terminal)
    (session,) = [session for session in store.every_session() if session.id not in known]
    return session


@pytest.mark.usefixtures("server")
def test_only_the_sessions_that_ask_are_private(world, codex):
    assert not is_private_after(world, codex, "Cap the backoff.", env=KEY)
    assert is_private_after(world, codex, "onward private", env=KEY)
    assert is_private_after(world, codex, "--no-daemon", "Plan the trip.", env=PRIVATE)


@pytest.mark.usefixtures("server")
def test_no_session_gets_the_role_that_the_server_was_started_with(world, codex):
    assert opened(world, codex, "Cap the backoff.", env=KEY).agent == ""
    env = {**KEY, "ONWARD_AGENT": "reviewer"}
    assert opened(world, codex, "--no-daemon", "Check the cap.", env=env).agent == "reviewer"
