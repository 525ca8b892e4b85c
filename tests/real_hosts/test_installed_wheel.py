"""The main job as a user gets it: from the wheel, with today's dependencies, in Claude Code and Codex."""

import json

import pytest

from tests.building import CHECKOUT, source, uv, wheel  # noqa: F401
from tests.real_hosts.model import Hang
from tests.real_hosts.world import briefings, footer_command, wait_until
from tests.released import Installation
from tests.support import run

pytestmark = pytest.mark.hosts

OLDEST, NEWEST = "3.11", "3.15"


@pytest.fixture(scope="session", params=[OLDEST, NEWEST])
def tool(request, wheel, tmp_path_factory):  # noqa: F811
    """The wheel, on the Python that `make pythons` made, or else on one that uv finds."""
    version = request.param
    made = CHECKOUT / f".cache/python-{version}/bin/python"
    tool = Installation(tmp_path_factory.mktemp("tool"))
    uv("venv", "--no-project", "--python", made if made.exists() else version, tool.folder)
    uv("pip", "install", "--python", tool.python, wheel)
    assert run(tool.python, "--version", cwd=tool.folder).stdout.startswith(f"Python {version}.")
    return tool


def test_saved_and_unsaved_work_crosses_between_the_hosts(tool, world, claude, codex, monkeypatch):
    def onward(*arguments, **options):
        return run(tool.onward, *arguments, cwd=world.project, **options).stdout

    def saving(host, summary):
        return lambda request: host.shell(footer_command(briefings(request)[-1], summary, "Retries"))

    def checkup():
        return json.loads(onward("doctor", "--json", status=None))

    onward("purge", "--all", "--yes")  # the checkout's own onward opted this project in
    onward("init", "--no-connect")
    onward("connect", "claude-code", "codex")
    for host in (claude, codex):
        assert str(tool.hook) in host.settings.read_text()

    with monkeypatch.context() as briefly:
        briefly.delenv("ONWARD_NO_BACKGROUND")
        claude.ask("Add retries to the uploads", saving(claude, "Retry belongs in client.py."))
    wait_until(lambda: "not made" not in checkup()["parts"]["Index"])

    first, *_ = codex.ask("Cap the backoff", saving(codex, "The cap is in."))
    assert "Retry belongs in client.py." in briefings(first)[0]
    codex.ask("Limit refunds to thirty days", codex.create("refunds.py", "DAYS = 30"), Hang(after=1))

    (first,) = claude.ask("Where were we?")
    (briefing,) = briefings(first)
    for words in ("The cap is in.", "Unsaved session", "Limit refunds to thirty days", "refunds.py"):
        assert words in briefing
    hits = json.loads(onward("search", "uploads", "refunds", "--json"))["results"]
    assert {hit["host"] for hit in hits} >= {"claude-code", "codex"}
    assert checkup()["last_error"] is None

    # These load the dependencies that the main job does not.
    onward("status")
    onward("mirror")
    onward("mcp")
    onward("disconnect")
    assert not claude.settings.exists()
