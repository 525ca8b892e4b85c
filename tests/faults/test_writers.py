"""Many saves at once: 16, or 64 with `FAULTS=full`."""

import subprocess
from contextlib import ExitStack

from onward.actions.save import save
from onward.project.root import find_project
from onward.project.store import read_all
from onward.system import hook_log
from tests.faults.killing import IS_FULL_RUN
from tests.faults.scenes import EVENTS, open_notes, payload, rows, strays
from tests.support import ONWARD, ONWARD_HOOK
from tests.team import add_work_tree

WRITERS = 64 if IS_FULL_RUN else 16
SUMMARIES = sorted(f"Writer {number}." for number in range(WRITERS))


def save_at_once(trees):
    """Start every writer and some hooks, and only then give them the input that they wait for."""
    with ExitStack() as running:

        def start(tree, *command):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            return running.enter_context(subprocess.Popen(command, cwd=tree, encoding="utf-8", **pipes))

        writers = {
            start(trees[number % len(trees)], ONWARD, "save", "--from", "-"): f"{text}\nActive: task {number}"
            for number, text in enumerate(SUMMARIES)
        }
        hooks = {start(trees[0], ONWARD_HOOK, "claude-code"): payload(trees[0], event) for event in EVENTS}
        for process, text in (writers | hooks).items():
            process.stdin.write(text)
            process.stdin.close()
        for process in writers:
            printed = process.stdout.read()
            assert (process.wait(), printed[:7], printed.count("\n")) == (0, "Saved [", 1), printed
        assert {process.wait() for process in hooks} == {0}
    assert hook_log.last_error() is None


def test_saves_at_once_keep_every_handoff_and_a_whole_table(shop):
    save_at_once([shop])
    assert sorted(open_notes(shop)) == rows(shop) == SUMMARIES
    history = shop / "TASK_HISTORY.md" if (shop / "NOTES.md").exists() else shop / ".onward/TASK_HISTORY.md"
    text = history.read_text("utf-8")
    assert [made.id for made in read_all(find_project(shop))[0] if made.id not in text] == []
    assert strays(shop) == []


def test_saves_at_once_from_several_work_trees_reach_them_all(project):
    trees = [project, *(add_work_tree(project, branch) for branch in ("one", "two", "three"))]
    save_at_once(trees)
    for tree in trees:
        assert sorted(open_notes(tree)) == SUMMARIES
        save(project=tree, decided=["A work tree's table catches up at its next save."])
        assert rows(tree) == SUMMARIES
        assert strays(tree) == []
