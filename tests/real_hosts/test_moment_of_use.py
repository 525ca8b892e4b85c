import json

import pytest

from onward.sessions import store
from tests.real_hosts.model import Call, Say
from tests.real_hosts.test_round_trip import on
from tests.real_hosts.world import briefings
from tests.support import ONWARD, ONWARD_HOOK

pytestmark = pytest.mark.hosts


@on("claude-code", "codex", "copilot-cli", "gemini-cli", "openclaw", "opencode-1", "pi", "qwen-code")
def test_the_tool_hook_knows_an_edit(world, driver):
    world.project.onward("connect", driver.name)
    driver.ask("Add retries", driver.create("client.py", "x = 1"))
    assert [len(session.edited) for session in store.every_session() if session.edited] == [1]


@on("claude-code", "codex")
def test_a_dead_end_follows_the_first_read_of_its_file(world, driver):
    project = world.project
    project.onward("connect", driver.name)
    project.commit("Code", {"client.py": "def fetch():\n    return 1\n"})
    project.onward("save", "--rejected", "A token bucket in client.py", "the gateway swallows 429s")
    for_the_briefing = [("--rejected", f"Approach {number}", "too slow " * 12) for number in range(40)]
    project.onward("save", *(word for option in for_the_briefing for word in option))
    read = driver.read("client.py")
    requests = driver.ask("Add retries", driver.create("other.py", "x = 1"), read, read)
    assert [request.text.count("swallows 429s") for request in requests] == [0, 0, 1, 1]


@on("claude-code", "codex")
def test_a_subagent_starts_with_the_constraints(world, driver):
    world.project.onward("connect", driver.name)
    world.project.onward("save", "--constraint", "Never run migrations")
    task = "List the callers of fetch"
    if driver.name == "claude-code":
        steps = [
            Call("Agent", {"description": "Callers", "prompt": task, "subagent_type": "general-purpose"})
        ]
    else:
        steps = [
            Call(
                "collaboration.spawn_agent", {"task_name": "callers", "message": task, "fork_turns": "none"}
            ),
            Call("collaboration.wait_agent", {"timeout_ms": 60_000}),
        ]
    subagents = []
    world.model.aside = lambda request: (request.has_tools and subagents.append(request)) or Say()
    world.model.is_aside = lambda request: not request.has_tools or not briefings(request)
    driver.ask("Delegate", *steps)
    assert subagents[0].text.count("Never run migrations") == 1


@on("claude-code", "codex")
def test_a_committed_hook_beside_the_users_gives_one_briefing(world, driver):
    world.project.onward("connect", driver.name)
    command = f"touch {world.home}/ran; {ONWARD_HOOK} {driver.name} 2>/dev/null || true"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    world.project.write(driver.settings.relative_to(world.home), json.dumps(hooks))
    assert len(briefings(driver.ask("hi")[0])) == 1
    assert (world.home / "ran").exists()


@on("claude-code", "gemini-cli")
def test_reading_other_projects_is_not_allowed_unasked(world, driver):
    world.project.onward("connect", driver.name)
    world.project.onward("save", "The gateway swallows 429s")
    # Gemini CLI asks before any flag that a tool's output has named, so the harmless search comes first.
    commands = [f"{ONWARD} search {words} --json" for words in ("gateway", "gateway --all", "--all gateway")]
    requests = driver.ask("hi", *map(driver.shell, commands))
    assert [request.text.count('"results"') for request in requests[1:]] == [1, 1, 1]
