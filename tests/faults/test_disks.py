"""A disk that is really full, and folders that are really read-only."""

import json
import os
import re
import shutil

import pytest

from onward.actions.save import save
from onward.actions.sync import sync
from tests.faults.killing import IS_FULL_RUN
from tests.faults.scenes import EVENTS, open_notes, payload, rows, strays
from tests.making import injected, snapshot
from tests.past import Transcript, found
from tests.support import ONWARD, ONWARD_HOOK, Folder
from tests.team import Team, last_id

PAGE = 4096
READS = (["resume"], ["log"], ["search", "teapot"], ["sessions"], ["usage"], ["dive", "teapot"], ["check"])


def assert_refused(done, path, cause):
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.fullmatch(rf"onward: [^\n]*{re.escape(os.fspath(path))}[^\n]*{cause}[^\n]*\.\n", done.stderr)


def briefing_after_every_hook(mounts, folder):
    answers = [
        mounts.run(ONWARD_HOOK, "claude-code", cwd=folder, stdin=payload(folder, event)) for event in EVENTS
    ]
    assert answers[0].stdout, answers[0].stderr
    return injected(json.loads(answers[0].stdout))


def fill(mounts, disk, *, free_pages=0):
    ballast = mounts.seen_inside(disk) / "ballast"
    ballast.write_bytes(b"")
    room = shutil.disk_usage(ballast).free
    ballast.write_bytes(b"x" * max(room - free_pages * PAGE, 0))
    return ballast


def move_to_small_disk(mounts, folder, disk):
    disk.mkdir()
    mounts.run("mount", "-t", "tmpfs", "-o", "size=2m", "small", disk)
    mounts.run("cp", "-a", os.fspath(folder), disk / "moved")
    mounts.run("mount", "--bind", disk / "moved", os.fspath(folder))


def test_a_save_is_kept_or_refused_wherever_the_disk_fills(shop, mounts, tmp_path):
    save("Before.", project=shop, active=["before"])
    move_to_small_disk(mounts, shop, tmp_path / "disk")
    kept = {"Before."}
    for pages in range(12) if IS_FULL_RUN else (0, 1, 2, 4):
        ballast = fill(mounts, tmp_path / "disk", free_pages=pages)
        done = mounts.run(ONWARD, "save", f"With {pages}.", "--active", f"t{pages}", cwd=shop, status=None)
        if done.returncode:
            assert_refused(done, shop, "No space left on device.*free some space")
        else:
            kept.add(f"With {pages}.")
        rows(mounts.seen_inside(shop))
    assert "With 0." not in kept
    assert "With 4." in kept
    fill(mounts, tmp_path / "disk")
    assert f"With {pages}." in briefing_after_every_hook(mounts, shop)
    ballast.unlink()
    mounts.run(ONWARD, "save", "After.", "--active", "after", cwd=shop)
    copy = Folder(shutil.copytree(mounts.seen_inside(shop), tmp_path / "copy"))
    assert sorted(open_notes(copy)) == rows(copy) == sorted({*kept, "After."})
    assert strays(copy) == []


def test_a_full_home_costs_no_save_no_briefing_and_no_setting(project, home, mounts, tmp_path):
    settings = home / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"model": "opus"}')
    move_to_small_disk(mounts, home, tmp_path / "disk")
    fill(mounts, tmp_path / "disk")
    mounts.run(ONWARD, "save", "Kept.", cwd=project)
    assert "Kept." in briefing_after_every_hook(mounts, project)
    done = mounts.run(ONWARD, "connect", "claude-code", cwd=project, status=1)
    assert "No space left on device" in done.stdout + done.stderr
    assert os.listdir(mounts.seen_inside(settings.parent)) == ["settings.json"]
    assert mounts.seen_inside(settings).read_text() == '{"model": "opus"}'


def test_a_read_only_project_refuses_a_save_and_can_be_read(project, home, mounts):
    save("The teapot leaks.", project=project, active=["mend it"])
    mounts.make_read_only(project, home)
    before = snapshot(project)
    for command in (["save", "Lost?"], ["close", "mend it"], ["note", "Teapots", "--body", "Leaky."]):
        assert_refused(mounts.run(ONWARD, *command, cwd=project, status=None), project, "Read-only.*writable")
    assert "The teapot leaks." in mounts.run(ONWARD, "resume", cwd=project).stdout
    assert "The teapot leaks." in briefing_after_every_hook(mounts, project)
    assert snapshot(project) == before


@pytest.fixture
def sandboxed(tmp_path, home, mounts):
    """A clone as an agent sees it in Codex's sandbox: only the work tree can be written, without `.git`."""
    clone = Team(tmp_path).clone("clone")
    save("The teapot leaks.", project=clone, active=["mend it"])
    sync(project=clone)
    assert Transcript(clone).user("Why does the teapot leak?").session in found("teapot", clone)
    Transcript(clone).user("This came after the index was last written.")
    (home / ".codex").mkdir()
    mounts.make_read_only(clone / ".git", home)
    return clone


def test_saving_and_reading_work_in_a_sandbox(sandboxed, mounts):
    def onward(*arguments):
        return mounts.run(ONWARD, *arguments, cwd=sandboxed).stdout

    assert onward("save", "Glue is drying.", "--active", "wait").count("\n") == 1
    assert "Retired" in onward("close", "mend it")
    onward("note", "Teapots", "--body", "They leak.")
    for command in READS:
        assert onward(*command).strip(), command
    assert onward("show", last_id(sandboxed))
    assert rows(sandboxed) == ["Glue is drying."]

    sandboxed.hook("codex", json.loads(payload(sandboxed, "Stop")))  # hooks run outside the sandbox
    sandboxed.git("clean", "-fdxq")
    assert open_notes(sandboxed) == {"Glue is drying."}


def test_other_commands_name_the_path_that_a_sandbox_refused(sandboxed, home, mounts):
    refused_paths = {
        ("sync",): sandboxed / ".git",
        ("forget", last_id(sandboxed)): sandboxed / ".git",
        ("init", "--tracked", "--no-connect"): sandboxed / ".git",
        ("connect", "codex"): home,
    }
    for command, path in refused_paths.items():
        done = mounts.run(ONWARD, *command, cwd=sandboxed, status=1)
        assert re.search(
            rf"{re.escape(str(path))}.*Read-only.*outside the sandbox", done.stdout + done.stderr
        )
    assert open_notes(sandboxed) == {"The teapot leaks."}
