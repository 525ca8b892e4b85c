"""The hooks that run all the time stay light."""

import json
import sys
import time

import pytest

import onward
from onward.hooks import call
from onward.sessions import store
from tests.making import start
from tests.support import run

HEAVY = {"subprocess", "dataclasses", "click", "onward.model.state", "onward.redact", "onward.project.git"}


@pytest.mark.parametrize("event", ["UserPromptSubmit", "PostToolUse", "Stop"])
@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_frequent_hook_loads_neither_git_nor_the_state(project, event, host):
    onward.save(project=project, decided=["client.py retries"])
    start(project, "one", host=host)
    payload = {
        "hook_event_name": event,
        "session_id": "one",
        "cwd": str(project.path),
        "prompt": "Go",
        "tool_input": {"file_path": "README.md"},
    }
    project.hook(host, payload)
    session = store.load(host, "one")
    session.branch_read = session.caught_up = (
        time.time() + call._CLOCK_TICK
    )  # as if nothing had changed lately
    store.save(session)

    command = [sys.executable, "-X", "importtime", "-c", "from onward.hook import main; main()", host]
    lines = run(*command, cwd=project, stdin=json.dumps(payload)).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "onward.hooks.call" in loaded
    assert not loaded & HEAVY
