import time

import pytest

import onward
from onward.model.handoff import File, encode
from onward.project.store.handoff_files import handoff_name
from tests.making import handoff, put, start
from tests.support import Folder


@pytest.fixture
def project(project):
    project.commit("Client", {"src/client.py": "one\n", "other.py": "one\n"})
    return project


def stale(folder):
    return onward.resume(project=folder).notes[0]["stale"]


def save_on_a_branch(project):
    project.git("switch", "-qc", "fix")
    project.commit("Fix", {"src/client.py": "fixed\n"})
    onward.save("client.py is fixed", project=project)


def test_committing_the_edits_that_a_note_is_about_is_no_alarm(project):
    project.write("src/client.py", "two\n")
    onward.save("The retry is half done", project=project)
    assert stale(project) == []
    project.commit()
    assert stale(project) == ["1 commit"]
    project.write("src/client.py", "two\r\n")
    assert stale(project) == ["1 commit"]
    project.write("src/client.py", "three\n")
    assert "Since then: 1 commit; src/client.py changed." in start(project)


def test_a_named_file_is_watched_and_an_unrelated_one_is_not(project):
    onward.save("See `client.py`.", project=project)
    project.commit("One", {"other.py": "two\n"})
    project.commit("Two")
    assert stale(project) == ["2 commits"]
    (project / "src/client.py").unlink()
    assert stale(project) == ["2 commits", "src/client.py deleted"]


def test_a_rebase_counts_only_what_is_new(project):
    save_on_a_branch(project)
    project.git("switch", "-q", "main")
    project.commit("Elsewhere", {"other.py": "two\n"})
    project.git("rebase", "main", "fix")
    assert stale(project) == ["1 commit"]


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("way", ["merge", "fast-forward", "squash", "cherry-pick"])
def test_a_merged_branch_is_told_however_it_was_merged(project, way, is_deleted):
    save_on_a_branch(project)
    project.git("switch", "-q", "main")
    if way != "fast-forward":
        project.commit("Elsewhere", {"other.py": "two\n"})
    assert stale(project) == []
    project.git(*{"squash": ["merge", "--squash"], "cherry-pick": ["cherry-pick"]}.get(way, ["merge"]), "fix")
    project.commit("Land")
    if is_deleted:
        project.git("branch", "-qD", "fix")
    project.git("pack-refs", "--all")
    assert stale(project)[-1] == "branch fix merged"
    assert not any("client.py" in reason for reason in stale(project))
    assert "On fix (merged)" in start(project)


def test_a_deleted_branch_is_gone(project):
    save_on_a_branch(project)
    project.git("switch", "-q", "main")
    project.git("branch", "-qD", "fix")
    assert stale(project) == ["branch fix gone"]


def test_another_machines_unpushed_branch_is_not_taken_for_finished_work(project):
    made = handoff("From the laptop", at=time.time(), agent="a", branch="laptop", commit="a" * 40, ahead=True)
    project.write(f".git/onward/handoffs/{handoff_name(made)}", encode(made))
    assert stale(project) == ["branch laptop gone, or never pushed"]
    assert "On laptop (not here)" in start(project)
    project.onward("check", "--fix")
    assert len(onward.resume(project=project).notes) == 1


def test_a_branch_with_no_commits_of_its_own_is_not_merged(project, tmp_path):
    project.git("worktree", "add", "-qb", "fix", tmp_path / "fix")
    fix = Folder(tmp_path / "fix")
    fix.write("new.py", "uncommitted\n")
    onward.save("Just begun", project=fix)
    assert stale(project) == []
    project.commit("Elsewhere", {"other.py": "two\n"})
    fix.git("merge", "-q", "main")
    assert stale(project) == []
    fix.commit("Now it has one")
    project.git("merge", "-q", "fix")
    assert stale(project)[-1] == "branch fix merged"


def test_a_shallow_clone_says_at_least_how_many(project, tmp_path):
    onward.init(project=project, tracked=True, connect=False)
    onward.save("See client.py", project=project)
    for number in range(3):
        project.commit(f"Later {number}", {"src/client.py": f"{number}\n"})
    project.git("clone", "-q", "--depth=2", project.path.as_uri(), tmp_path / "shallow")
    assert stale(tmp_path / "shallow") == ["2+ commits", "src/client.py changed"]


def test_a_strangers_evidence_is_no_argument_and_no_path(project, tmp_path):
    (tmp_path / "outside").write_text("private")
    files = [File(path="../outside", fingerprint=""), File(path="nul\0", fingerprint="")]
    put(project, handoff("Odd", at=time.time() + 9, commit=f"--output={tmp_path / 'made'}", files=files))
    assert stale(project) == []
    assert not (tmp_path / "made").exists()


def test_a_renamed_branch_keeps_its_note(project):
    project.git("switch", "-qc", "wip")
    onward.save("Cookie scope is too wide.", project=project, verify="make login")
    project.git("branch", "-m", "draft")
    project.git("branch", "-m", "fix/login")
    resumed = onward.resume(project=project)
    assert resumed.headline == "Resuming: Cookie scope is too wide."
    assert "Verify with: make login" in resumed.text
    project.git("switch", "-q", "main")
    assert "On fix/login [" in onward.resume(project=project).text
    assert onward.check(project=project).findings == []
    project.git("switch", "-q", "fix/login")
    assert [old.text for old in onward.save("Narrowed.", project=project).retired] == [
        "Cookie scope is too wide."
    ]


def test_a_name_that_is_used_again_after_a_rename_is_another_branch(project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    project.git("switch", "-qc", "wip")
    project.git("branch", "-m", "earlier")
    project.git("switch", "-qc", "wip")
    onward.save("Later work.", project=project)
    assert [note["branch"] for note in onward.resume(project=project).notes] == ["wip"]
