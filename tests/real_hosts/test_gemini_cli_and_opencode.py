import pytest

from onward.system import hook_log
from tests.real_hosts.catalogue import CATALOGUE
from tests.real_hosts.model import Refuse, Say
from tests.real_hosts.world import footer_command
from tests.support import ONWARD

pytestmark = pytest.mark.hosts

EARLIER, SAVED = "Retry belongs in the client.", "The cap comes next."
HOSTS = ["gemini-cli", "opencode-1", "opencode-2"]


@pytest.fixture(scope="session")
def programs():
    return {name: CATALOGUE[name][0]() for name in HOSTS}


@pytest.fixture
def connected(programs, world):
    """Connects a host, in a project that has a note."""
    world.project.onward("save", EARLIER, "--active", "Retries")

    def connected(name):
        host = CATALOGUE[name][1](programs[name], world=world)
        world.project.onward("connect", host.name)
        return host

    return connected


def save_as_told(host, **options):
    def step(request):
        return host.shell(footer_command(host.briefings(request)[-1], SAVED, "Retries"), **options)

    return step


def hooks_run(host):
    return {event for name, event in hook_log.last_runs() if name == host.name}


def assert_saved_by_its_session(host, world):
    """The host's own transcript and the handoff must name the same session."""
    (result,) = (
        each for each in world.project.json("search", "backoff")["results"] if each["host"] == host.name
    )
    (handoff,) = (each for each in world.project.json("log")["handoffs"] if each["summary"] == SAVED)
    assert (handoff["host"], handoff["session"]) == (host.name, result["session"])


def test_gemini_is_briefed_saves_and_is_briefed_again_after_a_compaction(connected, world):
    gemini = connected("gemini-cli")
    not_allowed = gemini.shell(f"{ONWARD} log && touch forbidden")
    first, *_ = gemini.ask("Cap the backoff", save_as_told(gemini), not_allowed, Say("Saved it."))
    (briefing,) = gemini.briefings(first)
    assert EARLIER in briefing
    assert "session-handoff" in first.text
    assert_saved_by_its_session(gemini, world)
    assert hooks_run(gemini) == {"SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"}
    assert not (world.project / "forbidden").exists()

    fills_the_context = gemini.shell(f"{ONWARD} log", tokens=900_000)
    resumed, compacted = gemini.ask("Write the test", fills_the_context, flags=["--resume", "latest"])
    assert SAVED in gemini.briefings(resumed)[-1]
    assert "Work on the client goes on." in compacted.text
    assert briefing not in gemini.briefings(compacted)

    (after,) = gemini.ask("Thanks, bye", flags=["--resume", "latest"])
    assert len(gemini.briefings(after)) == len(gemini.briefings(compacted)) + 1
    assert "Write the test" in after.text  # a briefing at session start would have cost this prompt
    assert "signing off" in after.text


@pytest.mark.parametrize("name", HOSTS[1:])
def test_opencode_is_briefed_saves_and_is_briefed_again_after_a_compaction(name, connected, world):
    opencode = connected(name)
    first, *_, compacted = opencode.ask(
        "Cap the backoff, then call it a day",
        save_as_told(opencode, tokens=99_000),
        *opencode.compaction(),
        Say("Saved it."),
    )
    (briefing,) = opencode.briefings(first)
    assert EARLIER in briefing
    assert "session-handoff" in first.text
    assert "signing off" in first.text
    assert not opencode.briefings(next(aside for aside in opencode.asides if "title" in aside.text))
    (briefing,) = opencode.briefings(compacted)
    assert SAVED in briefing
    assert "Work on the client" in compacted.text
    assert_saved_by_its_session(opencode, world)
    assert hooks_run(opencode) == {"start", "prompt", "compaction", "idle", "dispose"}

    (resumed,) = opencode.ask("Go on", flags=["--continue"])
    assert SAVED in opencode.briefings(resumed)[0]


@pytest.mark.parametrize("name", HOSTS[1:])
def test_opencode_out_of_credit_is_recovered_as_having_hit_a_limit(name, connected, world):
    host = connected(name)
    refusal = Refuse(402, {"error": {"type": "insufficient_quota", "message": "Insufficient credits."}})
    host.ask("Cap the backoff", host.create("cap.py", "CAP = 30\n"), refusal, status=None)
    (unsaved,) = world.project.json("resume")["unsaved"]
    assert (unsaved["ending"], unsaved["files"]) == ("limit", ["cap.py"])


def test_gemini_out_of_quota_is_recovered_as_having_hit_a_limit(connected, world):
    gemini = connected("gemini-cli")
    daily = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "PerDay"}]}
    refusal = Refuse(429, {"error": {"code": 429, "message": "Quota exceeded.", "details": [daily]}})
    gemini.ask("Cap the backoff", gemini.create("cap.py", "CAP = 30\n"), refusal, status=None)
    (unsaved,) = world.project.json("resume")["unsaved"]
    assert (unsaved["ending"], unsaved["files"]) == ("limit", ["cap.py"])


@pytest.mark.parametrize("name", HOSTS)
def test_the_host_runs_once_onward_is_gone(name, connected, world):
    host = connected(name)
    (hook_file,) = (*world.home.glob(".gemini/**/hooks.json"), *world.home.glob(".config/**/onward.js"))
    hook_file.write_text(hook_file.read_text().replace("onward-hook", "uninstalled-hook"))
    (request,) = host.ask("Cap the backoff")
    assert not host.briefings(request)
