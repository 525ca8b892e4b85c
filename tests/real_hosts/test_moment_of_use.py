import json

import pytest

from tests.real_hosts.gemini_cli import GeminiCli
from tests.real_hosts.install import npm_install
from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import briefings
from tests.support import ONWARD, ONWARD_HOOK

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="session")
def gemini_program():
    return npm_install("@google/gemini-cli@0.72.0") / "gemini"


@pytest.fixture
def gemini(gemini_program, world):
    return GeminiCli(gemini_program, world)


@pytest.fixture(params=["claude", "codex"])
def host(request, claude_program, codex_program, gemini_program):
    """The programs are installed first, since the world has no network."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"], indirect=True)
def test_a_dead_end_follows_the_first_read_of_its_file(world, host):
    project = world.project
    project.onward("connect", host.name)
    project.commit("Code", {"client.py": "def fetch():\n    return 1\n"})
    project.onward("save", "--rejected", "A token bucket in client.py", "the gateway swallows 429s")
    for_the_briefing = [("--rejected", f"Approach {number}", "too slow " * 12) for number in range(40)]
    project.onward("save", *(word for option in for_the_briefing for word in option))
    tool = {"claude-code": "Read", "gemini-cli": "read_file"}.get(host.name)
    first = (
        Call(tool, {"file_path": str(project / "client.py")})
        if tool
        else host.shell("sed -n 1,20p client.py")
    )
    requests = host.ask("Add retries", host.create("other.py", "x = 1"), first, first)
    assert [request.text.count("swallows 429s") for request in requests] == [0, 0, 1, 1]


def test_a_subagent_starts_with_the_constraints(world, host):
    world.project.onward("connect", host.name)
    world.project.onward("save", "--constraint", "Never run migrations")
    task = "List the callers of fetch"
    if host.name == "claude-code":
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
    host.ask("Delegate", *steps)
    assert subagents[0].text.count("Never run migrations") == 1


def test_a_committed_hook_beside_the_users_gives_one_briefing(world, host):
    world.project.onward("connect", host.name)
    command = f"touch {world.home}/ran; {ONWARD_HOOK} {host.name} 2>/dev/null || true"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    world.project.write(host.settings.relative_to(world.home), json.dumps(hooks))
    assert len(briefings(host.ask("hi")[0])) == 1
    assert (world.home / "ran").exists()


@pytest.mark.parametrize("host", ["claude", "gemini"], indirect=True)
def test_reading_other_projects_is_not_allowed_unasked(world, host):
    world.project.onward("connect", host.name)
    world.project.onward("save", "The gateway swallows 429s")
    commands = [f"{ONWARD} search {words} --json" for words in ("gateway --all", "--all gateway", "gateway")]
    requests = host.ask("hi", *map(host.shell, commands))
    assert ['"results"' in request.text for request in requests[1:]] == [False, False, True]
