"""What every host must do. A host takes seconds to start, so each run is asked as much as it can tell."""

import json
import os
import re
import time

import pytest

from onward.actions.connect import connect
from onward.hosts.registry import HOSTS
from tests.real_hosts.catalogue import CATALOGUE
from tests.real_hosts.model import Hang, Say
from tests.real_hosts.world import footer_command
from tests.support import ONWARD, ONWARD_HOOK

pytestmark = pytest.mark.hosts

EARLIER, SAVED = "Retry belongs in the client.", "The cap comes next."
DEAD_END = "A token bucket in gateway.py"
NEVER_ASK = ("hermes", "openclaw", "pi")


def on(*names):
    return pytest.mark.parametrize("installed", names, indirect=True)


def save_as_told(host):
    return lambda request: host.shell(footer_command(host.briefings(request)[-1], SAVED, "Retries"))


def bury_a_dead_end(project):
    """Later ones push it out of the briefing."""
    project.write("gateway.py", "LIMIT = 1\n")
    project.onward("save", "Tried a bucket.", "--rejected", DEAD_END, "It swallows 429s")
    why = "It was slow, hard to test and harder to explain"
    later = [word for number in range(60) for word in ("--rejected", f"Approach {number}", why)]
    project.onward("save", EARLIER, "--active", "Retries", *later)


@on(*CATALOGUE)
def test_from_connecting_to_disconnecting(driver, claude, codex, world):
    host, project = driver, world.project
    other = codex if host.name == claude.name else claude
    bury_a_dead_end(project)
    original = host.settings.read_bytes() if host.settings.exists() else None
    (connection,) = connect(host.name, project=project, dry_run=True)
    project.onward("connect", host.name, other.name)

    forbidden = project / ".git" / "forbidden"  # which Codex, having a sandbox, cannot write either
    steps = [host.read("gateway.py"), save_as_told(host), host.shell(f"{ONWARD} log && touch {forbidden}")]
    options = {"status": None} if host.name == "kilo" else {}  # which fails a run that it refused a command
    first, after_the_read, *_ = host.ask(
        "Cap the backoff", *steps[: 2 if host.name in NEVER_ASK else 3], **options
    )
    (briefing,) = host.briefings(first)
    assert EARLIER in briefing
    assert "session-handoff" in first.text
    assert DEAD_END not in first.text
    if host.name != "hermes":  # which drops what a shell hook prints after a tool
        assert DEAD_END in after_the_read.text
    assert not forbidden.exists()
    (found,) = (each for each in project.json("search", "backoff")["results"] if each["host"] == host.name)
    (handoff,) = (each for each in project.json("log")["handoffs"] if each["summary"] == SAVED)
    assert (handoff["host"], handoff["session"]) == (host.name, found["session"])

    # Some hosts write their transcript a moment late, and this model answers faster than any real one.
    host.ask("Limit refunds to thirty days", host.create("refunds.py", "DAYS = 30"), Hang(after=1))
    (request,) = other.ask("Where were we?")
    (told,) = other.briefings(request)
    assert re.search(rf"Unsaved session .*{host.title}", told)
    assert all(words in told for words in (SAVED, "Limit refunds to thirty days", "refunds.py")), told
    # OpenCode 2's server outlives the client, and calls off the turn.
    ending = "interrupted" if getattr(host, "version", 1) == 2 else "died"
    endings = [(work["host"], work["ending"], work["finished"]) for work in project.json("resume")["unsaved"]]
    assert endings == [(host.name, ending, False), (other.name, "closed", True)]
    assert sum(day["input"] for day in project.json("usage")["days"] if day["host"] == host.name) >= 3600

    project.onward("disconnect")
    assert (host.settings.read_bytes() if host.settings.exists() else None) == original
    assert set(filter(os.path.exists, connection.written)) <= {str(host.settings)}


@on("copilot-cli", "pi", "qwen-code")
def test_the_briefing_is_back_after_a_compaction_and_on_reopening(driver, world):
    host, project = driver, world.project
    project.onward("save", EARLIER, "--active", "Retries")
    project.onward("connect", host.name)
    fills = host.shell(f"{ONWARD} log", tokens=host.full_context)

    def reads_after_a_lull(request):
        time.sleep(1)  # only then does Copilot write the compaction to its transcript
        return host.read("cap.py")

    steps = [host.create("cap.py", "CAP = 30\n"), host.shell("seq 100000 103000"), fills]
    *_, compacted = host.ask("Cap the backoff", *steps, host.read("cap.py"), reads_after_a_lull, Say())
    assert "Work on the client goes on." in compacted.text
    (briefing,) = host.briefings(compacted)
    assert EARLIER in briefing

    (session,) = project.json("sessions")["sessions"]
    _, *reopen = HOSTS[host.name].reopen_command(session["session"])
    (reopened,) = host.ask("Thanks, bye", flags=reopen)
    assert "Work on the client goes on." in reopened.text
    assert EARLIER in host.briefings(reopened)[-1]
    assert "signing off" in reopened.text


@on("copilot-cli", "opencode-1", "opencode-2")
def test_a_subagent_starts_with_the_constraints(driver, world):
    world.project.onward("save", EARLIER, "--constraint", "Never run migrations.")
    world.project.onward("connect", driver.name)
    _, subagent, _ = driver.ask("Cap the backoff", driver.delegate("Find the callers"), Say("None."), Say())
    assert "Find the callers" in subagent.text
    assert "Never run migrations." in subagent.text
    assert EARLIER not in subagent.text
    assert len(world.project.json("sessions")["sessions"]) == 1


@on("copilot-cli")
def test_copilot_is_briefed_once_though_it_runs_a_projects_hook_for_claude_code_too(driver, world):
    hook = {"type": "command", "command": f"touch {world.home}/ran; {ONWARD_HOOK} claude-code"}
    world.project.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    world.project.onward("save", EARLIER)
    world.project.onward("connect", driver.name)
    first, _ = driver.ask("Cap the backoff", save_as_told(driver), flags=["--trust-folder"])
    assert (world.home / "ran").exists()
    assert len(driver.briefings(first)) == 1
    assert {each["host"] for each in world.project.json("log")["handoffs"]} == {"", driver.name}
