"""A session that never saved, from one real host to another."""

import re
import time

import pytest

from tests.real_hosts.model import Call, Refuse
from tests.real_hosts.world import briefings, wait_until

pytestmark = pytest.mark.hosts

OPTIONS = [{"label": "valkey", "description": "Shared"}, {"label": "memory", "description": "Simple"}]
QUESTION = {"question": "Which store?", "header": "Store", "multiSelect": False, "options": OPTIONS}
PLAN = "# Cap the upload backoff\n\n1. Add the cap to the client.\n2. Add jitter.\n3. Update the docs.\n"


def write_plan(request):
    path = re.findall(r"/\S+/plans/[\w-]+\.md", request.text)[-1]
    return Call("Write", {"file_path": path, "content": PLAN})


def test_codex_gets_the_answer_the_plan_and_the_file_of_claude_code_at_its_limit(world, claude, codex):
    world.project.onward("connect", "claude-code", "codex")
    model = world.model

    def run_out(_):
        spent = {"status": "rejected", "representative-claim": "five_hour", "reset": int(time.time()) + 7200}
        model.headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in spent.items()}
        return Refuse(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}})

    model.play(
        Call("AskUserQuestion", {"questions": [QUESTION]}),
        Call("EnterPlanMode", {}),
        write_plan,
        Call("ExitPlanMode", {}),
        claude.create("client.py", "CAP = 30"),
        run_out,
    )
    terminal = claude.open_terminal("Cap the backoff.")

    def has_hit_its_limit():
        if model.requests and model.script:
            terminal.type("")  # takes the first choice of whichever dialogue is open
        return not model.script and "limit" in [
            work["ending"] for work in world.project.json("resume")["unsaved"]
        ]

    wait_until(has_hit_its_limit, terminal)
    world.kill(terminal)
    model.headers = {}
    (briefing,) = briefings(codex.ask("hi")[0])
    for words in (
        "hit its usage limit",
        "You chose: Which store? valkey",
        "Plan: Cap the upload backoff (~/.claude/plans/",
        "2. Add jitter. 3. Update the docs.",
        "Uncommitted: client.py",
    ):
        assert words in briefing
