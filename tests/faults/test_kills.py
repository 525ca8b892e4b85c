"""kill -9 at seeded points. `FAULTS=full` makes it over 10,000 kills; `FAULTS_SEED` picks others."""

import os
import shlex
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import onward
from onward.actions.connect import connect
from onward.actions.disconnect import disconnect
from onward.actions.forget import forget
from onward.actions.private import private
from onward.actions.purge import purge
from onward.actions.save import save
from onward.actions.sync import sync
from onward.cli.main import enforce_privacy
from onward.index import connection, indexer
from onward.project.root import find_project
from onward.sessions import privacy
from onward.sessions.digests import Digests
from onward.system import hook_log
from onward.system.user_dirs import data_path
from tests.faults.killing import IS_FULL_RUN, SEED, Killer
from tests.faults.scenes import EVENTS, hear, open_notes, payload, rows, strays
from tests.past import Transcript, found, index_everything
from tests.project.test_store import sandbox
from tests.support import FIXTURES, ONWARD_HOOK, run
from tests.team import Team, files_holding, state_of, tasks

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]

# In each test of each batch. A batch starts afresh, since checking takes longer as a history grows.
KILLS, COSTLY_KILLS, BATCHES = (25, 6, 21) if IS_FULL_RUN else (4, 3, 1)
SETTINGS = {
    ".claude/settings.json": '{\n  "model": "opus",\n  "permissions": {"allow": ["Bash(ls)"]}\n}\n',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}',
    ".gemini/settings.json": '{\r\n\t// Mine.\r\n\t"ui": {"theme": "dark"}\r\n}\r\n',
    ".hermes/config.yaml": "# Mine.\nmodel: small\n",
    ".openclaw/openclaw.json": "{\n  // Mine.\n  gateway: {port: 1},\n}\n",
    ".config/opencode/opencode.json": "{}\n",
}


@pytest.fixture(scope="module", params=range(BATCHES))
def batch():
    """Has every test run once before any runs again."""


@pytest.fixture
def killer(request, tmp_path, batch):
    return Killer(f"{SEED} {request.node.name}", tmp_path)


def assert_hook_works(folder, number):
    event = EVENTS[number % len(EVENTS)]
    if number == 1:
        run(ONWARD_HOOK, "claude-code", cwd=folder, stdin=payload(folder, event))
    else:
        hear(folder, event)  # at a tenth of the cost
    assert hook_log.last_error() is None


def assert_next_save_mends_all(folder, number):
    """Save again, closing an old note so that the table stays short."""
    before = open_notes(folder)
    oldest = list(state_of(folder).notes.values())[:-4]
    saved = save(
        f"After {number}.", project=folder, active=[f"after {number}"], closes=[n.id for n in oldest]
    )
    assert not [line for line in saved.advice if "not updated" in line]
    expected = before - {note.summary for note in oldest} | {f"After {number}."}
    assert open_notes(folder) == expected
    assert rows(folder) == sorted(expected)
    assert strays(folder) == []


def test_a_killed_save_leaves_the_old_state_or_the_new(shop, killer):
    for number in killer.rounds(KILLS):
        old, summary = open_notes(shop), f"Victim {number}."
        printed = killer.run(shop, "save", summary, "--active", f"victim {number}")
        assert open_notes(shop) in ([old | {summary}] if "Saved" in printed else [old, old | {summary}])
        rows(shop)
        assert_hook_works(shop, number)
        assert_next_save_mends_all(shop, number)


def test_a_killed_close_leaves_the_old_state_or_the_new(shop, killer):
    assert_next_save_mends_all(shop, -1)
    for number in killer.rounds(KILLS):
        old, note = open_notes(shop), list(state_of(shop).notes.values())[-1]
        printed = killer.run(shop, "close", note.id)
        new = old - {note.summary}
        assert open_notes(shop) in ([new] if "Retired" in printed else [old, new])
        rows(shop)
        assert_hook_works(shop, number)
        assert_next_save_mends_all(shop, number)


def test_a_killed_edit_leaves_the_old_words_or_the_new(shop, killer):
    save("Under way.", project=shop, active=["Wording 0"], pending=["Other"])
    for number in killer.rounds(KILLS):
        [old], new = tasks(shop).keys() - {"Other"}, f"Wording {number + 1}"
        printed = killer.run(shop, "edit", old, new)
        allowed = [new] if new in printed else [old, new]
        assert tasks(shop) in [{name: "active", "Other": "pending"} for name in allowed]
        assert_hook_works(shop, number)
        onward.edit(next(iter(state_of(shop).notes)), f"Note {number}.", project=shop)
        assert sorted(open_notes(shop)) == rows(shop) == [f"Note {number}."]
        assert strays(shop) == []


def test_a_killed_undo_reverses_all_or_nothing(shop, killer):
    for number in killer.rounds(KILLS):
        old = open_notes(shop), tasks(shop)
        closes = list(state_of(shop).notes)
        save(f"Slip {number}.", project=shop, active=[f"slip {number}"], done=list(old[1]), closes=closes)
        new = open_notes(shop), tasks(shop)
        printed = killer.run(shop, "undo")
        assert (open_notes(shop), tasks(shop)) in ([old] if printed else [old, new])
        assert_hook_works(shop, number)
        assert_next_save_mends_all(shop, number)


@pytest.mark.parametrize("victim", ["save", "taking in"])
def test_a_kill_at_the_inbox_loses_nothing_and_leaves_nothing(project, killer, victim):
    project.commit(files={"web/a.js": ""})

    def save_in_a_sandbox():
        with sandbox(project / "web"):
            save(summary, active=[summary], closes=closes)
        print("Saved")

    for number in killer.rounds(KILLS):
        old, closes, summary = open_notes(project), list(state_of(project).notes), f"Boxed {number}."
        if victim == "save":
            is_saved = "Saved" in killer.call(project, save_in_a_sandbox)
        else:
            save_in_a_sandbox()
            is_saved = True
            killer.run(project, "log")
        for path in (project / "web").rglob("*.tmp"):
            os.utime(path, (0, 0))  # a new one may be a save's that is still running
        assert_hook_works(project, number)
        assert open_notes(project) in ([{summary}] if is_saved else [old, {summary}])
        assert files_holding("boxed", project / "web") == []
        assert project.git("status", "--porcelain") == ""


def test_a_killed_digest_ends_as_one_that_was_never_disturbed(project, killer):
    transcript = Transcript(project, at=time.time() - 3600)

    def turn_ends():
        hear(project, "SessionEnd", transcript.session, transcript.path)

    def digests():
        store = Digests(find_project(project))
        return {handle: (card.title, store.load(handle)["digest"]) for handle, card in store.cards.items()}

    for number in killer.rounds(KILLS):
        transcript.user(f"Now build part {number}.").command(f"make part{number}", error="No rule")
        transcript.tool("Write", {"file_path": str(project / f"part{number}.py")}, "ok").agent("Half done.")
        killer.call(project, turn_ends)
        assert f"part {number}" in hear(project, "SessionStart", f"reader {number}")
        turn_ends()
        survived = digests()
        if number % 4 == 3:
            Digests(find_project(project)).drop(lambda *whose: True)
            turn_ends()
            assert survived == digests() != {}
        assert hook_log.last_error() is None


def kept_session(folder, words):
    """A session that onward has digested and indexed, and that its host has deleted since."""
    transcript = Transcript(folder, at=time.time() - 3600).user(f"Plan the {words} trip, day by day.")
    transcript.command("touch trip.md").command(f"make {words}", error="No ferries")
    hear(folder, "Stop", transcript.session, transcript.path)
    assert transcript.session in found(words, folder)
    transcript.path.unlink()
    return transcript.session


@pytest.mark.parametrize("verb", ["private", "forget"])
def test_erasing_a_session_is_finished_by_the_next_command(project, home, killer, verb):
    neighbour = kept_session(project, "walrus")
    for number in killer.rounds(KILLS):
        session = kept_session(project, "zanzibar")
        killer.run(project, verb, session)
        enforce_privacy()  # as every command does
        if found("zanzibar", project):
            assert not privacy.is_private("claude-code", session)
            (private if verb == "private" else forget)(session, project=project)
        assert files_holding("zanzibar", project, home) == []
        assert found("walrus", project) == [neighbour]
        assert_hook_works(project, number)
    assert indexed_texts()


def test_a_killed_forget_is_finished_by_another(shop, home, killer):
    save("Kept.", project=shop, active=["kept"])
    for number in killer.rounds(KILLS):
        name = save("Off to zanzibar.", project=shop, active=[f"zanzibar {number}"]).handoff.id
        assert found("zanzibar", shop)
        killer.run(shop, "forget", name)
        assert open_notes(shop) in ({"Kept."}, {"Kept.", "Off to zanzibar."})
        assert_hook_works(shop, number)
        assert forget(name, project=shop).still_held == []
        assert files_holding("zanzibar", shop, home) == []
        assert rows(shop) == ["Kept."]


@pytest.mark.parametrize("reach", [[], ["--all"]], ids=["one", "all"])
def test_a_killed_purge_is_finished_by_another(repo, tmp_path, home, killer, reach):
    own = repo.write(".onward/local/config.toml", "# Mine\n")
    for _ in killer.rounds(KILLS):
        onward.init(project=repo, connect=False)
        save("Off to zanzibar.", project=repo, active=["Visit zanzibar"])
        kept_session(repo, "zanzibar")
        start = tmp_path if reach else repo
        killer.run(start, "purge", "--yes", *reach)
        assert "handoffs" not in repo.git("status", "--porcelain", "-uall")
        purge(project=start, all_projects=bool(reach), yes=True)
        assert files_holding("zanzibar", repo, home) == []
        assert not find_project(repo).is_opted_in()
        assert own.read_text() == "# Mine\n"


def test_a_killed_migration_of_the_released_index_loses_no_text(tmp_path, killer):
    def restore():
        shutil.rmtree(data_path(), ignore_errors=True)
        shutil.copytree(FIXTURES / "released/index-1", data_path())

    restore()
    index_everything()
    migrated = indexed_texts()
    for _ in killer.rounds(KILLS):
        restore()
        killer.run(tmp_path, "sessions", "--all")
        index_everything()
        assert indexed_texts() == migrated != []
        assert [path.name for path in Path(data_path()).glob("*index.sqlite3*")] == ["index.sqlite3"]


def test_a_killed_sync_loses_nothing_on_either_side(tmp_path, killer):
    team = Team(tmp_path)
    ours, theirs = team.clone("ours"), team.clone("theirs")
    # A kill on this machine does not reach the remote's own git.
    apart = "import os, sys; os.setsid(); os.execvp('git', ['git', 'receive-pack', sys.argv[1]])"
    ours.git("config", "remote.origin.receivepack", shlex.join([sys.executable, "-Sc", apart]))
    for number in killer.rounds(COSTLY_KILLS):
        for name, clone in (("Ours", ours), ("Theirs", theirs)):
            closes = [key for key, note in state_of(clone).notes.items() if note.summary.startswith(name)]
            save(f"{name} {number}.", project=clone, active=[f"{name} {number}"], closes=closes)
        sync(project=theirs)
        assert open_notes(theirs) == {f"Theirs {number}.", *([f"Ours {number - 1}."] if number else [])}
        old, new = open_notes(ours), {f"Ours {number}.", f"Theirs {number}."}
        killer.run(ours, "sync")
        assert open_notes(ours) in (old, new)
        assert_hook_works(ours, number)
        assert not sync(project=ours).problems
        assert rows(ours) == sorted(new)
        assert len(team.names_on_ref()) == 2 * (number + 1)
        assert ours.git("status", "--porcelain") == ""
    for repository in (ours, team.remote):
        repository.git("fsck", "--strict")


def test_a_killed_indexer_goes_on_where_it_stopped(project, killer, monkeypatch):
    monkeypatch.setattr(indexer, "COMMIT_EVERY", 0)  # as in a long run, which commits along the way
    growing = Transcript(project)
    for number in killer.rounds(KILLS):
        growing.user(f"Go on with step{number}.").agent("Done.")
        fresh = Transcript(project).user(f"Look into topic{number}.").agent("Looked.")
        killer.run(project, "search", "teapot")
        assert_hook_works(project, number)
        assert found(f"step{number}", project) == [growing.session]
        assert found(f"topic{number}", project) == [fresh.session]
        assert connection.damaged_copies() == []
    survived = indexed_texts()
    os.remove(connection.index_path())
    index_everything()
    assert survived == indexed_texts() != []


def indexed_texts():
    with closing(sqlite3.connect(connection.index_path())) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sorted(database.execute("SELECT text FROM turns"))


def test_a_killed_connect_leaves_each_file_old_or_new(project, home, killer):
    for name, text in SETTINGS.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_bytes(text.encode())
    original = host_files(home)
    assert not [problem for host in connect(project=project) for problem in host.problems]
    connected = host_files(home)
    disconnect()
    for number in killer.rounds(COSTLY_KILLS):
        killer.run(project, "connect")
        left = host_files(home)
        assert [n for n in connected if left.get(n) not in (original.get(n), connected[n])] == []
        assert_hook_works(project, number)
        if number % 2:
            connect(project=project)
            assert host_files(home) == connected
        disconnect()
        assert host_files(home) == original


def host_files(home):
    paths = (path for name in SETTINGS for path in (home / name).parent.rglob("*") if path.is_file())
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in paths}
