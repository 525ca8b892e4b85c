import json

import pytest

from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import briefings
from tests.support import ONWARD_HOOK

pytestmark = pytest.mark.hosts


@pytest.fixture(params=["claude", "codex"])
def host(request):
    return request.getfixturevalue(request.param)


def test_a_dead_end_follows_the_first_read_of_its_file(world, host):
    project = world.project
    project.onward("connect", host.name)
    project.commit("Code", {"client.py": "def fetch():\n    return 1\n"})
    project.onward("save", "--rejected", "A token bucket in client.py: the gateway swallows 429s")
    project.onward("save", *(f"--rejected=Approach {number}: {'too slow ' * 12}" for number in range(40)))
    read = Call("Read", {"file_path": str(project / "client.py")})
    first = read if host.name == "claude-code" else host.shell("sed -n 1,20p client.py")
    requests = host.ask("Add retries", host.shell("cat README.md"), first, host.shell("cat client.py"))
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


def test_claude_code_asks_before_reading_other_projects(world, claude):
    world.project.onward("connect", claude.name)
    commands = ["onward search x --all", "onward sessions --all", "onward search x"]
    requests = claude.ask("hi", *map(claude.shell, commands))
    assert ["permission" in claude.result(request).lower() for request in requests[1:]] == [True, True, False]
