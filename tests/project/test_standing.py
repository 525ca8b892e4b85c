"""A branch's work ends with the branch, with nobody tidying up."""

import os
import signal
import subprocess
import time

import pytest

import onward
from benchmarks.year import BUDGETS, MixedYear, Year, score
from onward.actions.sync import sync
from onward.model.errors import OnwardError
from onward.model.times import DAY, HOUR
from onward.project import git
from onward.project.root import find_project
from tests.making import start
from tests.support import ONWARD, Folder, run
from tests.team import Team

LINES = "".join(f"line {number}\n" for number in range(30))
WAYS = {
    "merge": [("merge", "-q", "--no-ff", "--no-edit", "fix")],
    "squash": [("merge", "-q", "--squash", "fix"), ("commit", "-qm", "Fix it (#7)")],
    "copies": [("cherry-pick", "main..fix")],
    "rebase": [
        ("rebase", "-q", "main", "fix"),
        ("switch", "-q", "main"),
        ("merge", "-q", "--ff-only", "fix"),
    ],
}


@pytest.fixture
def feature(project):
    """Back on main, with work saved on the branch `fix`."""
    project.commit("Client", {"client.py": LINES})
    project.git("switch", "-qc", "fix")
    project.commit("Begin", {"client.py": f"first\n{LINES}"})
    onward.save(
        "Half way.",
        project=project,
        goal="Cap the backoff",
        active=["Add jitter"],
        pending=["Write docs"],
        questions=["Which cap?"],
        decided=["Retry in the client"],
        constraints=["Touch only the client"],
        scope="branch",
    )
    project.commit("Go on", {"client.py": f"better\n{LINES}", "cap.py": "CAP = 1\n"})
    project.git("switch", "-q", "main")
    return project


def merge(project, way):
    for command in WAYS[way]:
        project.git(*command)


def open_tasks(project, **options):
    return sorted(task["name"] for task in onward.resume(project=project, **options).tasks)


def endings(project):
    return [(each["branch"], each["how"]) for each in onward.resume(project=project).ended]


@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_a_merged_branch_is_one_line_and_leaves_its_decisions(feature, wait, way, is_deleted, is_watched):
    feature.commit("Main moves, in the same file", {"client.py": f"{LINES}last\n"})
    if is_watched:
        assert open_tasks(feature) == ["Add jitter", "Write docs"]
    wait()
    merge(feature, way)
    feature.commit("And on", {"client.py": "rewritten\n"})
    if is_deleted:
        feature.git("branch", "-qD", "fix")
    resumed = onward.resume(project=feature)
    assert resumed.headline == "Nothing under way."
    assert [*resumed.tasks, *resumed.goals, *resumed.questions, *resumed.constraints] == []
    assert "with 2 tasks, 1 goal, 1 question" in resumed.text.replace("1 constraint, ", "")
    assert "On fix (merged)" in resumed.text
    wait(8 * DAY)
    text = onward.resume(project=feature).text
    assert "On fix (merged)" in text
    assert "]: Retry in the client\n" in text


def test_a_deleted_branch_ends_and_its_decisions_stay_its_own(feature):
    feature.git("branch", "-qD", "fix")
    text = start(feature)
    assert "On fix (branch gone)" in text
    assert "Retry in the client (on fix)" in text
    assert "Add jitter" not in text
    assert open_tasks(feature, branch="fix") == ["Add jitter", "Write docs"]


def test_a_branch_that_is_restored_has_its_work_again(feature, wait):
    tip = feature.git("rev-parse", "fix")
    feature.git("branch", "-qD", "fix")
    assert open_tasks(feature) == []
    wait(10 * DAY)
    feature.git("switch", "-qc", "fix", tip)
    assert open_tasks(feature) == ["Add jitter", "Write docs"]


def test_a_branch_that_is_left_never_ends_but_shrinks_behind_newer_work(feature, wait):
    wait(300 * DAY)
    for number in range(3):
        assert "Add jitter" in onward.resume(project=feature).text
        feature.git("switch", "-qc", f"newer-{number}", "main")
        onward.save(project=feature, active=[f"Newer {number}"])
    resumed = onward.resume(project=feature)
    assert "Older work on fix: 2 tasks, 1 goal, 1 question (onward status)" in resumed.text
    assert "Add jitter" not in resumed.text
    assert "Add jitter" in open_tasks(feature)
    assert "Which cap?" in feature.onward("status").stdout
    assert endings(feature) == []
    feature.git("switch", "-q", "fix")
    assert "Add jitter" in onward.resume(project=feature).text


@pytest.mark.parametrize("pause", [0, HOUR])
@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize("way", ["merge", "squash", None])
def test_a_name_that_is_used_again_starts_afresh(feature, wait, way, is_watched, pause):
    if way:
        merge(feature, way)
    feature.git("branch", "-qD", "fix")
    if is_watched:
        assert open_tasks(feature) == []
    wait(pause)
    feature.git("switch", "-qc", "fix")
    assert open_tasks(feature) == []
    onward.save(project=feature, active=["Something else"])
    feature.commit("Other work", {"other.py": "1\n"})
    assert open_tasks(feature) == ["Something else"]
    assert endings(feature) == [("fix", "merged" if way else "gone")]
    assert not onward.resume(project=feature).constraints


@pytest.mark.parametrize("pause", [DAY, 200 * DAY])
@pytest.mark.parametrize("way", ["merge", "squash"])
def test_new_commits_after_a_merge_carry_the_work_on(feature, wait, way, pause):
    merge(feature, way)
    assert open_tasks(feature) == []
    wait(pause)
    feature.git("switch", "-q", "fix")
    feature.commit("More", {"more.py": "1\n"})
    onward.save(project=feature, active=["Zero downtime"])
    feature.git("switch", "-q", "main")
    assert open_tasks(feature) == ["Add jitter", "Write docs", "Zero downtime"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_what_is_saved_on_a_branch_after_its_merge_is_new_work(feature, wait, is_deleted):
    merge(feature, "squash")
    wait()
    feature.git("switch", "-q", "fix")
    onward.save("It is out.", project=feature, active=["Watch the rollout"])
    feature.git("switch", "-q", "main")
    if is_deleted:
        feature.git("branch", "-qD", "fix")
    assert open_tasks(feature) == ["Watch the rollout"]
    assert "It is out." in start(feature)


@pytest.mark.parametrize("command", [("merge", "-q", "--ff-only"), ("merge", "-q", "--squash")])
def test_a_branch_with_items_and_no_note_ends_too(project, command):
    project.git("switch", "-qc", "fix")
    onward.save(project=project, active=["Add jitter"])
    project.commit("Work", {"cap.py": "1\n"})
    project.git("switch", "-q", "main")
    project.git(*command, "fix")
    project.commit("Land")
    project.git("branch", "-qD", "fix")
    assert endings(project) == [("fix", "merged")]


def test_part_of_a_branch_in_main_ends_nothing(feature):
    feature.git("cherry-pick", "fix~1")
    feature.commit("The same files, otherwise", {"client.py": f"other\n{LINES}", "cap.py": "CAP = 1\n"})
    assert endings(feature) == []


def test_a_branch_that_starts_over_from_main_is_not_merged(feature):
    feature.git("switch", "-q", "fix")
    feature.git("reset", "-q", "--hard", "main")
    assert endings(feature) == []


def test_a_branch_renamed_from_elsewhere_keeps_its_work(feature):
    feature.git("branch", "-m", "fix", "fix-backoff")
    assert {task["branch"] for task in onward.resume(project=feature).tasks} == {"fix-backoff"}


def test_a_rule_binds_only_its_branch_and_an_unknown_branch_is_refused(feature):
    assert "Touch only" not in start(feature)
    assert "Touch only the client (this branch only)" in feature.onward("resume", "--branch", "fix").stdout
    with pytest.raises(OnwardError, match="no branch 'fox'"):
        onward.resume(project=feature, branch="fox")


def test_a_teammates_branch_that_was_never_here_ends_with_its_squash(tmp_path):
    team = Team(tmp_path)
    mine, theirs = team.clone("mine"), team.clone("theirs", "-c", "user.name=reviewer")
    theirs.git("switch", "-qc", "fix")
    theirs.commit("Work", {"cap.py": "1\n"})
    onward.save("Half way.", project=theirs, active=["Add jitter"], constraints=["Answer in Japanese"])
    for clone in (theirs, mine):
        sync(project=clone)
    text = start(mine)
    assert "Active: Add jitter (reviewer's, on fix)" in text
    assert "Answer in Japanese (reviewer's, saved on fix)" in text
    assert "Resuming" not in text
    theirs.git("switch", "-q", "main")
    merge(theirs, "squash")
    theirs.git("push", "-q")
    mine.git("fetch", "-q")
    assert endings(mine) == [("fix", "merged")]
    mine.git("config", "user.name", "reviewer")
    assert "Answer in Japanese (saved on fix)" in start(mine, "two")


@pytest.mark.parametrize("trunk", ["dev", "production"])
def test_a_trunk_of_any_name_leads_a_new_branch(project, trunk):
    project.git("branch", "-m", trunk)
    onward.save("The cap is next.", project=project)
    project.git("switch", "-qc", "new")
    assert onward.resume(project=project).headline == "Resuming: The cap is next."


def test_a_remote_of_any_name_tells_the_trunk(repo, tmp_path):
    repo.git("switch", "-qc", "stable")
    repo.git("clone", "-q", "-o", "upstream", ".", tmp_path / "clone")
    Folder(tmp_path / "clone").git("switch", "-q", "main")
    assert git.Refs(find_project(tmp_path / "clone")).default_branch() == "stable"


def test_another_branchs_long_history_does_not_hide_this_ones(feature):
    onward.save("On main.", project=feature)
    for number in range(3):
        feature.commit(f"Later {number}")
    commit = (
        f"commit refs/heads/fix\ncommitter t <t@example.invalid> {int(time.time()) + 99} +0000\ndata 1\nx\n"
    )
    feature.git("fast-import", "--quiet", stdin=f"{commit}from refs/heads/fix^0\n{commit * 304}")
    assert onward.resume(project=feature).notes[0]["stale"] == ["3 commits"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGCHLD")
def test_a_parent_that_ignores_its_childrens_endings_changes_nothing(feature):
    onward.save("On main.", project=feature)
    merge(feature, "squash")
    text = subprocess.check_output(
        [ONWARD, "resume"],
        cwd=feature,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        text=True,
    )
    assert "Since then: 1 commit" in text
    assert "On fix (merged)" in text


def test_a_reftable_is_read_like_ordinary_refs(repo, tmp_path):
    repo.git("switch", "-qc", "stable")
    if run(
        "git", "clone", "-q", "--ref-format=reftable", repo.path, "clone", cwd=tmp_path, status=None
    ).returncode:
        pytest.skip("reftables need git 2.45")
    clone = Folder(tmp_path / "clone")
    clone.git("branch", "main", "origin/main")
    onward.init(project=clone, connect=False)
    assert git.Refs(find_project(clone)).default_branch() == "stable"
    clone.git("switch", "-qc", "wip")
    clone.commit("Theirs", {"README.md": "# Theirs\n"})
    onward.save("Half way.", project=clone, active=["Add jitter"])
    clone.git("branch", "-m", "fix")
    assert [note["branch"] for note in onward.resume(project=clone).notes] == ["fix"]
    clone.git("switch", "-q", "stable")
    clone.commit("Ours", {"README.md": "# Ours\n"})
    clone.git("rebase", "stable", "fix", status=1)
    assert onward.save("In a conflict.", project=clone).handoff.branch == "fix"
    clone.git("rebase", "--skip")
    clone.commit("Again", {"cap.py": "1\n"})
    clone.git("switch", "-q", "stable")
    assert endings(clone) == []
    clone.git("merge", "-q", "fix")
    assert endings(clone) == [("fix", "merged")]


def test_a_merged_branch_is_not_examined_again(feature, monkeypatch):
    merge(feature, "squash")
    onward.resume(project=feature)
    feature.commit("Later", {"client.py": "2\n"})
    runs, run_git = [], git.run
    monkeypatch.setattr(git, "run", lambda *given, **more: runs.append(given) or run_git(*given, **more))
    assert endings(feature) == [("fix", "merged")]
    assert runs
    assert not [arguments for arguments in runs if "log" in arguments]


@pytest.mark.skipif(os.name == "nt", reason="needs the benchmarks, which run on POSIX")
@pytest.mark.parametrize("kind", [Year, MixedYear])
def test_a_short_year_in_which_nobody_tidies_up(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("benchmarks.year.SCORED_DAYS", 4)
    year = kind(tmp_path, seed=1, days=40, branches=9)
    starts = year.run(time.time() - year.days * DAY)
    assert sum(len(start.ended_steps) for start in starts) > 50
    for budget in BUDGETS:
        held, faults = score(starts, budget)
        assert not any(faults.values()), faults
        assert held["all live facts"] >= 97, held


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_step_that_an_ended_branch_took_up_goes_back_to_its_plan(project, is_merged):
    onward.save(project=project, goal="Ship billing", pending=["Schema", "Backfill"])
    project.git("switch", "-qc", "fix")
    project.commit("Begin", {"schema.sql": LINES})
    onward.save(project=project, active=["Schema", "Try an index"])
    project.git("switch", "-q", "main")
    if is_merged:
        merge(project, "merge")
    project.git("branch", "-qD", "fix")
    assert "Done 0 of 2. Next: Schema. Then: Backfill" in start(project)
    assert [each.text for each in onward.close(project=project, stale=True, dry_run=True).retired] == [
        "Try an index"
    ]
