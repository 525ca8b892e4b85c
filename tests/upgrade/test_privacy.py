"""Private, excluded, forgotten and purged sessions stay so, though their transcripts are still there."""

import pytest

from tests.released import FIRST
from tests.support import Folder
from tests.upgrade.machine import MARKS

pytestmark = MARKS

SECRET, OPEN = "zanzibar", "walrus"


@pytest.fixture
def shop(machine, tmp_path):
    return machine.project(tmp_path / "shop")


@pytest.fixture
def second_release(release):
    if release.commit == FIRST:
        pytest.skip("the first release had only `forget`")


def holding_the_secret(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [str(path) for path in paths if SECRET.encode() in path.read_bytes()]


def assert_kept_out(shop, *sessions, others=()):
    """Ask in every way, let the sessions go on, lose the index, and ask again."""
    machine = shop.machine
    assert OPEN in shop.briefing()
    for session in sessions:
        machine.folder(session.folder).turn(session, SECRET)
    for reader in ("before", "after"):
        shop.briefing(f"{reader} losing the index")
        for command in (["resume"], ["status", "--all"], ["sessions", "--all"], ["dive"]):
            shop.onward(*command, "--json")
        for session in sessions:
            shop.onward("show", session.id, status=None)
        assert shop.found(SECRET, "--all") == []
        assert shop.found(OPEN)
        assert SECRET not in machine.printed.lower()
        assert holding_the_secret(machine.home / ".local", shop.path, *others) == []
        for path in machine.home.glob(".local/share/onward/index.sqlite3*"):
            path.unlink()


def test_a_forgotten_session_stays_forgotten(machine, shop):
    shop.session(OPEN)
    session = shop.session(SECRET)
    assert shop.found(SECRET) == [session.id]
    shop.onward("forget", session.id)
    machine.upgrade(shop)
    assert_kept_out(shop, session)


@pytest.mark.usefixtures("second_release")
def test_private_sessions_stay_private(machine, shop, tmp_path):
    shop.session(OPEN)
    by_command = shop.session(SECRET)
    assert shop.found(SECRET) == [by_command.id]
    shop.onward("private", by_command.id)
    # No command runs after these, so only the hooks' own marks tell of them.
    by_variable = shop.session(SECRET, {"ONWARD_PRIVATE": "1"})
    elsewhere = machine.repository(tmp_path / "never opted in")
    outside = elsewhere.session(SECRET, {"ONWARD_PRIVATE": "1"})
    machine.upgrade(shop)
    assert_kept_out(shop, by_command, by_variable, outside, others=[elsewhere.path])


@pytest.mark.usefixtures("second_release")
def test_a_private_session_stays_private_in_a_project_that_moves(machine, shop, tmp_path):
    shop.session(OPEN)
    session = shop.session(SECRET, {"ONWARD_PRIVATE": "1"})
    shop.onward("sessions")
    store = shop.moved(tmp_path / "store")
    session.folder = store.path
    machine.upgrade(store)
    assert_kept_out(store, session)


@pytest.mark.usefixtures("second_release")
@pytest.mark.parametrize("is_enforced", [True, False], ids=["long ago", "just before the upgrade"])
def test_an_excluded_folder_stays_excluded(machine, shop, tmp_path, is_enforced):
    shop.session(OPEN)
    client = machine.project(tmp_path / "clients" / "bank")
    session = client.session(SECRET)
    assert client.found(SECRET) == [session.id]
    Folder(machine.home).write(".config/onward/config.toml", f'exclude = ["{client.path.parent}"]\n')
    if is_enforced:
        shop.onward("sessions")
    machine.upgrade(shop)
    assert_kept_out(shop, session, others=[client.path])


@pytest.mark.usefixtures("second_release")
def test_a_purged_projects_sessions_do_not_return(machine, shop, tmp_path):
    shop.session(OPEN)
    client = machine.project(tmp_path / "bank")
    session = client.session(SECRET)
    assert client.found(SECRET) == [session.id]
    client.onward("purge", "--yes")
    machine.upgrade(shop)
    assert_kept_out(shop, session, others=[client.path])


@pytest.mark.parametrize("verb", ["forget", "private", "exclude", "purge"])
def test_erasing_reaches_the_old_files_of_a_project_not_opened_since(machine, shop, tmp_path, verb):
    client = machine.project(tmp_path / "bank")
    session = client.session(SECRET)
    assert SECRET in client.briefing()
    assert client.found(SECRET) == [session.id]
    machine.upgrade(shop)
    if verb == "exclude":
        Folder(machine.home).write(".config/onward/config.toml", f'exclude = ["{client.path}"]\n')
        shop.onward("sessions")
    elif verb == "purge":
        shop.onward("purge", "--all", "--yes")
    else:
        shop.onward(verb, session.id)
    if machine.is_first_release:
        client.briefing()  # it kept no list of projects
    assert holding_the_secret(machine.home / ".local", client.path) == []


def test_forgetting_a_handoff_reaches_the_old_caches(machine, shop):
    shop.write("client.py", "")
    saved = shop.json("save", f"Off to {SECRET}.", "--decided", f"client.py stays in {SECRET}")
    shop.session(OPEN)
    shop.hear("PostToolUse", "reader", tool_name="Read", tool_input={"file_path": str(shop / "client.py")})
    assert SECRET in shop.briefing()
    assert shop.found(SECRET)
    machine.upgrade(shop)
    shop.onward("forget", saved["handoff"]["id"])
    assert holding_the_secret(machine.home / ".local", shop.path) == []
