"""The first commands after an upgrade may come from an agent's sandbox, where nothing can be migrated."""

import json

import pytest

from tests.faults.conftest import mounts  # noqa: F401
from tests.upgrade.machine import MARKS, Machine, handle_in

pytestmark = MARKS


@pytest.fixture
def machine(release, home, tmp_path):
    return Machine(release, home, tmp_path / "bin")


def test_a_live_session_saves_from_its_sandbox(machine, mounts, tmp_path):  # noqa: F811
    def sandboxed(*arguments, **options):
        done = mounts.run(machine.bin / "onward", *arguments, cwd=shop, **options)
        assert "Traceback" not in done.stderr
        return done.stdout

    shop = machine.project(tmp_path / "shop")
    shop.onward("save", "Told to the session.", "--active", "Retries")
    forgotten = shop.session("zanzibar")
    assert shop.found("zanzibar")
    shop.onward("forget", forgotten.id)
    session = shop.session("walrus")
    shop.onward("save", "Never told to it.", "--agent", "reviewer")

    machine.upgrade(shop)
    mounts.make_read_only(shop / ".git", machine.home)
    briefing = sandboxed("resume")
    assert "Told to the session." in briefing
    assert "walrus" in briefing
    assert "zanzibar" not in briefing + sandboxed("search", "trip", status=None)
    sandboxed("save", "Carried on.", "--active", "Retries", "--session", handle_in(session.briefing))
    newest = json.loads(sandboxed("log", "--json"))["handoffs"][0]
    assert (newest["host"], newest["session"]) == ("claude-code", session.id)
    assert {note["summary"] for note in shop.json("resume")["notes"]} == {"Carried on.", "Never told to it."}
