"""kill -9 at seeded points. `FAULTS=full` makes it 1,000 kills, and `FAULTS_SEED` picks other points."""

import math
import os
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest

from onward.actions.connect import connect
from onward.actions.disconnect import disconnect
from onward.actions.save import save
from onward.actions.sync import sync
from onward.recall.index import connection, indexer
from onward.system import hook_log
from tests.faults.killing import Killer
from tests.faults.scenes import EVENTS, IS_FULL_RUN, SEED, open_notes, payload, rows, strays
from tests.past import Transcript, found
from tests.support import ONWARD_HOOK, run
from tests.team import Team, state_of

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]

TESTS = 7
KILLS = math.ceil(1000 / TESTS) if IS_FULL_RUN else 6
SETTINGS = {
    ".claude/settings.json": '{\n  "model": "opus",\n  "permissions": {"allow": ["Bash(ls)"]}\n}\n',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}',
    ".gemini/settings.json": '{\r\n\t// Mine.\r\n\t"ui": {"theme": "dark"}\r\n}\r\n',
    ".hermes/config.yaml": "# Mine.\nmodel: small\n",
    ".openclaw/openclaw.json": "{\n  // Mine.\n  gateway: {port: 1},\n}\n",
    ".config/opencode/opencode.json": "{}\n",
}


@pytest.fixture
def killer(request, tmp_path):
    return Killer(f"{SEED} {request.node.name}", tmp_path)


def assert_hook_works(folder, number):
    run(ONWARD_HOOK, "claude-code", cwd=folder, stdin=payload(folder, EVENTS[number % len(EVENTS)]))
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


def test_a_killed_sync_loses_nothing_on_either_side(tmp_path, killer):
    team = Team(tmp_path)
    ours, theirs = team.clone("ours"), team.clone("theirs")
    # A kill on this machine does not reach the remote's own git.
    apart = "import os, sys; os.setsid(); os.execvp('git', ['git', 'receive-pack', sys.argv[1]])"
    ours.git("config", "remote.origin.receivepack", shlex.join([sys.executable, "-Sc", apart]))
    for number in killer.rounds(KILLS):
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
    indexer.update(None)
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
    for number in killer.rounds(KILLS):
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
