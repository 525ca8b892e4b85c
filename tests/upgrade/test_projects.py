"""What a project holds that cannot be rebuilt, and the sessions that belong to it, outlast an upgrade."""

import pytest

from tests.support import Folder
from tests.upgrade.machine import MARKS, handle_in

pytestmark = MARKS


@pytest.fixture
def shop(machine, tmp_path):
    return machine.project(tmp_path / "shop")


def test_settings_hold(machine, shop):
    Folder(machine.home).write(".config/onward/config.toml", "budget = 600\n")
    shop.write(".git/onward/config.toml", '[documents]\nsession_notes = "diary"\n')
    shop.write(".onward/config.toml", "require_agent = true\n")
    decisions = [word for number in range(30) for word in ("--decided", f"Rule {number} is about parcels")]
    shop.onward("save", "Many decisions.", "--agent", "coder", *decisions)
    machine.upgrade(shop)
    assert len(shop.briefing().encode()) <= 600
    assert "--agent" in shop.onward("save", "With no role.", status=2).stderr
    shop.onward("note", "Parcels", "--body", "They are heavy.")
    assert list(shop.path.glob("diary/*.md"))


def test_handoffs_that_only_the_safe_copy_holds_are_kept(machine, shop):
    shop.onward("save", "Retry in the client.", "--active", "Retries")
    shop.git("clean", "-fdxq")
    machine.upgrade(shop)
    assert "Retry in the client." in shop.briefing()


def test_a_squashed_and_pruned_branch_is_still_merged(machine, shop):
    if machine.is_first_release:
        pytest.skip("the first release did not remember how a branch ended")
    shop.git("switch", "-qc", "cart")
    tip = shop.commit("Lock the cart", {"cart.py": "LOCK = 1\n"})
    shop.onward("save", "Two tabs race.", "--active", "Lock the cart", "--decided", "One lock a cart")
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "--squash", "cart")
    shop.commit("Cart")
    assert "merged" in shop.briefing("before the pruning")
    shop.commit("Rewrite the cart", {"cart.py": "LOCKS = {}\n"})
    shop.git("branch", "-qD", "cart")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("gc", "-q", "--prune=now")
    shop.git("cat-file", "-e", tip, status=1)
    assert "merged" in shop.briefing("after the pruning")

    machine.upgrade(shop)
    assert "cart (merged)" in shop.briefing()
    briefing = shop.json("resume")
    assert [(ended["branch"], ended["how"]) for ended in briefing["ended"]] == [("cart", "merged")]
    assert [decision["text"] for decision in briefing["decisions"]] == ["One lock a cart"]


@pytest.mark.parametrize("table", ["NOTES.md", ".onward/NOTES.md"])
def test_a_row_deleted_by_hand_stays_deleted(machine, tmp_path, table):
    shop = machine.repository(tmp_path / "shop")
    shop.onward("init", "--no-connect", *(["--root-documents"] if table == "NOTES.md" else []))
    shop.onward("save", "Retry in the client.", "--agent", "coder")
    shop.onward("save", "Review the cart.", "--agent", "reviewer")
    lines = (shop / table).read_text().splitlines(keepends=True)
    shop.write(table, "".join(line for line in lines if "Retry in the client." not in line))
    shop.briefing("sees the deletion")
    shop.commit()

    machine.upgrade(shop)
    shop.onward("save", "--decided", "Go on")
    assert [note["summary"] for note in shop.json("resume")["notes"]] == ["Review the cart."]
    assert "Retry in the client." not in (shop / table).read_text()


def test_unsaved_work_whose_transcript_is_gone_is_still_told(machine, shop):
    if machine.is_first_release:
        pytest.skip("the first release's excerpts are not carried over, as the changelog says")
    session = shop.session("walrus")
    assert "walrus trip" in shop.briefing("before")
    session.path.unlink()  # and it was never indexed

    machine.upgrade(shop)
    briefing = shop.briefing()
    assert "walrus trip" in briefing
    assert "test_ferries" in briefing
    (unsaved,) = shop.json("resume")["unsaved"]
    assert "walrus ferries are sold out" in shop.onward("show", unsaved["id"]).stdout


def test_an_unsaved_session_that_was_closed_stays_closed(machine, shop):
    shop.session("walrus")
    (unsaved,) = shop.json("resume")["unsaved"]
    shop.onward("close", unsaved["id"])
    shop.session("narwhal")

    machine.upgrade(shop)
    briefing = shop.briefing()
    assert "narwhal" in briefing
    assert "walrus" not in briefing


def test_a_live_session_saves_with_the_handle_that_it_was_given(machine, shop):
    shop.onward("save", "Told to the session.", "--active", "Retries")
    session = shop.session("walrus")
    shop.onward("save", "Never told to it.", "--agent", "reviewer")

    machine.upgrade(shop)
    shop.onward("save", "Carried on.", "--active", "Retries", "--session", handle_in(session.briefing))
    newest = shop.json("log")["handoffs"][0]
    assert (newest["host"], newest["session"]) == ("claude-code", session.id)
    assert {note["summary"] for note in shop.json("resume")["notes"]} == {"Carried on.", "Never told to it."}


@pytest.mark.parametrize("when", ["long before", "just before", "after"])
def test_sessions_follow_a_project_that_moves(machine, shop, tmp_path, when):
    if machine.is_first_release and when != "after":
        pytest.skip("the first release did not follow moves")
    kept, deleted = shop.session("walrus"), shop.session("narwhal")
    assert shop.found("narwhal") == [deleted.id]
    deleted.path.unlink()
    if when == "after":
        machine.upgrade(shop)
        assert shop.found("walrus") == [kept.id]
    store = shop.moved(tmp_path / "store")
    if when == "long before":
        assert store.found("walrus") == [kept.id]
    if when != "after":
        machine.upgrade(store)

    briefing = store.briefing()
    assert "walrus" in briefing
    assert "narwhal" in briefing or machine.is_first_release
    assert (store.found("walrus"), store.found("narwhal")) == ([kept.id], [deleted.id])

    stranger = machine.folder(tmp_path / "shop")
    stranger.git("init", "-q")
    stranger.commit("Another beginning", {"other.txt": "Unrelated\n"})
    stranger.onward("init", "--no-connect")
    assert "trip" not in stranger.briefing("stranger")
    assert stranger.found("walrus") == stranger.found("narwhal") == []
    assert store.found("walrus") == [kept.id]
