"""Repositories in states that are unusual, but that people do work in."""

import json
import os

import pytest

from onward.actions.check import check
from onward.actions.init import init
from onward.actions.resume import resume
from onward.actions.save import save
from onward.system import hook_log
from tests.faults.scenes import EVENTS, open_notes, payload, rows
from tests.making import injected
from tests.support import SCRIPTS, Folder, new_repository


def detached(repo):
    repo.git("checkout", "-q", "--detach")
    return repo, "detached:HEAD"


def without_commits(repo):
    empty = Folder(repo.path.with_name("empty"))
    empty.git("init", "-q")
    empty.write("README.md", "# Empty\n")
    return empty, "main"


def submodule(repo):
    library = new_repository(repo.path.with_name("library"))
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path.as_uri(), "lib")
    repo.commit("Add the library")
    return Folder(repo / "lib"), "main"


def mid_rebase(repo):
    repo.git("branch", "topic")
    repo.commit("Ours", {"README.md": "# Ours\n"})
    repo.git("checkout", "-q", "topic")
    repo.commit("Theirs", {"README.md": "# Theirs\n"})
    repo.git("rebase", "main", status=1)
    return repo, "topic"


def work_tree_of_a_bare_clone(repo):
    bare, tree = repo.path.with_name("bare.git"), repo.path.with_name("thé tree")
    repo.git("clone", "-q", "--bare", ".", bare)
    Folder(bare).git("worktree", "add", "-q", tree, "main")
    return Folder(tree), "main"


def with_a_broken_index(repo):
    repo.write(".git/index", b"not an index")
    return repo, "main"


def do_the_main_job(folder):
    """Opt in, save, and be briefed. Returns the handoff."""
    init(project=folder, connect=False)
    saved = save("README.md is next.", project=folder, agent="reader", active=["read"])
    answers = [folder.hook("claude-code", json.loads(payload(folder, event))) for event in EVENTS]
    assert "README.md is next." in injected(json.loads(answers[0]))
    assert hook_log.last_error() is None
    assert rows(folder) == ["README.md is next."]
    assert not resume(project=folder).problems
    assert not check(project=folder).findings
    return saved.handoff


@pytest.mark.parametrize(
    "arrange",
    [detached, without_commits, submodule, mid_rebase, work_tree_of_a_bare_clone, with_a_broken_index],
)
def test_the_main_job_works_and_leaves_git_as_it_was(repo, arrange):
    folder, branch = arrange(repo)
    before = [tree.git("status", status=None) for tree in (repo, folder)]
    assert do_the_main_job(folder).branch == branch
    assert [tree.git("status", status=None) for tree in (repo, folder)] == before


def test_a_submodule_is_a_project_of_its_own(project):
    library, _ = submodule(project)
    assert library.hook("claude-code", json.loads(payload(library, "SessionStart"))) == ""
    do_the_main_job(library)
    assert open_notes(project) == set()


def test_a_note_saved_during_a_rebase_outlives_its_abort(repo):
    do_the_main_job(mid_rebase(repo)[0])
    repo.git("rebase", "--abort")
    assert [note["summary"] for note in repo.json("resume")["notes"]] == ["README.md is next."]


def test_without_git_only_sync_is_refused(repo, monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("PATH", SCRIPTS)
        handoff = do_the_main_job(repo)
        assert (handoff.branch, handoff.commit) == ("main", "")  # only git can name the commit
        assert (
            repo.onward("sync", status=1).stderr
            == "onward: git was not found: install it, or add it to PATH.\n"
        )
    repo.commit("Moved on")
    monkeypatch.setenv("PATH", SCRIPTS)
    assert "README.md is next." in repo.hook("claude-code", json.loads(payload(repo, "SessionStart")))
    assert os.listdir(repo / ".git/onward/handoffs")


def test_a_note_may_name_a_file_that_the_locale_cannot_spell(project):
    project.write("thé.py", "")
    save("Brew thé.py next.", project=project)
    legacy = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Brew thé.py next." in project.onward("resume", env=legacy).stdout


def test_a_file_in_the_way_is_named(repo):
    repo.write(".onward", "")
    assert f"{repo / '.onward'} (" in repo.onward("init", "--no-connect", status=1).stderr
