import os
import subprocess

import pytest

from onward.actions.save import save
from onward.actions.sync import sync
from tests.support import ONWARD, Folder
from tests.team import Team


def test_the_first_run_says_what_it_changes_and_how_to_undo_that(repo, home):
    (home / ".claude").mkdir()
    said = repo.onward("init").stdout
    for words in (
        str(home / ".claude" / "settings.json"),
        "this project's sessions",
        "exclude",
        "--status-line",
        "purge",
    ):
        assert words in said
    assert "this project's sessions" not in repo.onward("init").stdout


def test_it_mentions_a_remote_that_has_handoffs(tmp_path):
    team = Team(tmp_path)

    def first_run(name):
        team.remote.git("clone", "-q", team.remote.path, tmp_path / name)
        return Folder(tmp_path / name).onward("init", "--no-connect").stdout

    assert "onward sync" not in first_run("first")
    save("Begun.", project=tmp_path / "first")
    sync(project=tmp_path / "first")
    assert "onward sync" in first_run("second")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "is_connected"), [(b"n\n", False), (b"y\n", True)])
def test_at_a_terminal_it_asks_before_connecting(repo, home, answer, is_connected):
    (home / ".claude").mkdir()
    keyboard, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([ONWARD, "init"], cwd=repo, **streams) as process:
        os.close(terminal)
        shown = b""
        while b"Change these files?" not in shown:
            shown += os.read(keyboard, 4096)
        assert b"settings.json" in shown
        assert not (home / ".claude" / "settings.json").exists()
        os.write(keyboard, answer)
        assert process.wait(60) == 0
    assert (home / ".claude" / "settings.json").exists() == is_connected
