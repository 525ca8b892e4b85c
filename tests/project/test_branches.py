"""Where a branch or a commit stands, and what that means for the work saved on it."""

import time

import pytest

import onward
from onward import worker
from onward.model.state import fold
from onward.model.times import DAY
from onward.project import git
from onward.project.branches import Branches
from onward.project.root import find_project
from tests.support import Folder


def branches(folder, **options):
    return Branches(find_project(folder), fold([]), time.time(), **options)


def work_on(folder, branch, start="main", **saved):
    folder.git("switch", "-qc", branch, start)
    folder.commit(f"Work on {branch}", {f"{branch.replace('/', '-')}.py": f"{branch}\n"})
    if saved:
        onward.save(project=folder, **saved)
    return folder.git("rev-parse", "HEAD")


def land(folder, branch, way="squash"):
    folder.git("switch", "-q", "main")
    folder.git("merge", "-q", "--no-edit", "--squash" if way == "squash" else "--no-ff", branch)
    if way == "squash":
        folder.commit(f"Squash {branch}")


def tree(project, name, *options):
    project.git("worktree", "add", "-q", *options, project.path.parent / name)
    return Folder(project.path.parent / name)


def tasks(folder):
    return sorted((task["name"], task["branch"]) for task in onward.resume(project=folder).tasks)


def goals(folder):
    return [(goal["name"], goal["done"], goal["total"]) for goal in onward.resume(project=folder).goals]


def endings(folder):
    return [(each["branch"], each["how"]) for each in onward.resume(project=folder).ended]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_commit_that_was_rewritten_rebased_and_squashed_has_landed_with_no_save(project, wait, is_deleted):
    first = work_on(project, "fix")
    at = time.time()
    wait()
    project.commit("Otherwise", {"fix.py": "better\n"})
    project.git("switch", "-q", "main")
    project.commit("Elsewhere", {"other.py": "1\n"})
    project.git("rebase", "-q", "main", "fix")
    wait()
    land(project, "fix")
    if is_deleted:
        project.git("branch", "-qD", "fix")
    found = branches(project)
    assert (first, "fix") in [(made.commit, made.branch) for made in found.commits_made()]
    assert found.ending("fix", at).how == "merged"
    assert found.ending("fix", at).how == "merged"


def test_a_branch_of_which_git_has_no_trace_is_gone_only_if_it_was_here(project):
    assert branches(project).ending("far", 5) is None
    assert branches(project).ending("far", 5, was_here=True).how == "gone"


@pytest.mark.parametrize(
    ("name", "lasts"),
    [("release/1.2", True), ("2.x", True), ("develop", True), ("release/fix-notes", False), ("fix", False)],
)
def test_which_names_last(project, name, lasts):
    work_on(project, name, pending=["Backport"])
    land(project, name, "merge")
    assert branches(project).is_lasting(name) == lasts
    assert bool(tasks(project)) == lasts
    project.git("switch", "-q", name)
    assert "Backport pending. This branch was merged" in onward.resume(project=project).headline


def test_a_branch_that_goes_on_after_two_merges_lasts(project):
    work_on(project, "alice")
    for number in range(2):
        assert not branches(project).is_lasting("alice")
        land(project, "alice", "merge")
        project.git("switch", "-q", "alice")
        project.commit(f"More {number}", {"more.py": f"{number}\n"})
    assert branches(project).is_lasting("alice")


def test_a_merge_that_is_undone_ends_nothing(project):
    work_on(project, "fix", active=["Form"])
    land(project, "fix", "merge")
    assert endings(project) == [("fix", "merged")]
    project.git("reset", "-q", "--hard", "HEAD~1")
    assert tasks(project) == [("Form", "fix")]


def test_a_squash_is_found_after_main_is_merged_back(project):
    work_on(project, "fix", active=["Form"])
    land(project, "fix")
    project.git("switch", "-q", "fix")
    project.git("merge", "-q", "--no-edit", "main")
    project.git("switch", "-q", "main")
    assert endings(project) == [("fix", "merged")]


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_branch_that_is_made_anew_starts_afresh_only_after_a_merge(project, wait, is_merged):
    work_on(project, "fix", active=["Form"])
    if is_merged:
        land(project, "fix")
    wait()
    project.git("checkout", "-qB", "fix", "main")
    assert tasks(project) == ([] if is_merged else [("Form", "fix")])


def test_a_branch_that_is_reset_to_main_after_its_merge_goes_on_with_its_work(project, wait):
    work_on(project, "alice", active=["Form"])
    land(project, "alice")
    wait()
    project.git("switch", "-q", "alice")
    project.git("reset", "-q", "--hard", "main")
    assert tasks(project) == [("Form", "alice")]
    project.commit("Part two", {"form.py": "1\n"})
    land(project, "alice")
    assert endings(project) == [("alice", "merged")]


def test_what_there_is_no_time_for_is_open_until_the_worker_has_looked(project, monkeypatch):
    work_on(project, "fix", active=["Form"])
    land(project, "fix")
    at = time.time() - 60
    assert branches(project, patience=0).ending("fix", at) is None
    worker.refresh(project=project)
    runs, run_git = [], git.run
    monkeypatch.setattr(git, "run", lambda *given, **more: runs.append(given[1]) or run_git(*given, **more))
    assert branches(project, patience=0).ending("fix", at).how == "merged"
    assert runs == ["for-each-ref", "config"]


def test_two_branches_each_have_their_own_task_of_one_name(project):
    csv, login = tree(project, "csv"), tree(project, "login")
    onward.save("Stream the rows.", project=csv, pending=["Write tests"])
    onward.save("The cookie.", project=login, active=["Write tests"])
    onward.save(project=project, pending=["Write tests"])
    assert tasks(project) == [("Write tests", branch) for branch in ("csv", "login", "main")]
    for folder in (login, project):
        onward.save(project=folder, done=["Write tests"])
    (advice,) = onward.save(project=login, done=["Write tests"]).advice
    assert tasks(project) == [("Write tests", "csv")]
    assert [note["summary"] for note in onward.resume(project=csv).notes] == ["Stream the rows."]
    login.onward("save", *advice.split("`")[1].split())
    assert tasks(project) == []


def test_a_branch_takes_and_finishes_tasks_of_the_one_it_came_from(project):
    work_on(project, "one", goal="Parser", pending=["Tokens", "Tree", "Errors"])
    work_on(project, "two", "HEAD")
    assert onward.save(project=project, done=["Tokens"], active=["Tree"]).retired == []
    assert tasks(project) == [("Errors", "one"), ("Tree", "two")]
    assert goals(project) == [("Parser", 1, 3)]
    project.git("switch", "-q", "one")
    project.git("branch", "-qD", "two")
    assert tasks(project) == [("Errors", "one"), ("Tree", "one")]


def test_a_reworded_task_of_a_branch_answers_to_its_former_name(project):
    work_on(project, "fix", active=["Frm"])
    onward.edit("Frm", "Form", project=project)
    onward.save(project=project, done=["Frm"])
    assert tasks(project) == []


@pytest.mark.parametrize("way", ["merge", "squash"])
@pytest.mark.parametrize("saved", [{}, {"active": ["Tree"]}, {"done": ["Tree"]}])
def test_the_second_of_a_stack_keeps_the_goal(project, wait, way, saved):
    work_on(project, "one", goal="Parser", done=["Tokens"], pending=["Tree", "Errors"])
    work_on(project, "two", "HEAD", **saved)
    wait()
    land(project, "one", way)
    project.git("branch", "-qD", "one")
    project.git("switch", "-q", "two")
    assert [name for name, _, _ in goals(project)] == ["Parser"]
    assert ("Errors", "two") in tasks(project)
    onward.save(project=project, pending=["Docs"])
    assert goals(project)[0][2] == 4
    wait()
    land(project, "two", way)
    assert (goals(project), tasks(project)) == ([], [])


def test_a_stack_inherits_nothing_from_an_earlier_use_of_its_parents_name(project, wait):
    work_on(project, "fix", goal="Old", pending=["Left over"])
    land(project, "fix")
    project.git("branch", "-qD", "fix")
    wait()
    project.git("switch", "-qc", "fix")
    project.commit("Other work", {"other.py": "1\n"})
    onward.save(project=project, goal="New", pending=["Tree"])
    work_on(project, "two", "HEAD", decided=["Use a stack"])
    wait()
    land(project, "fix")
    assert tasks(project) == [("Tree", "two")]


def test_a_stacked_branch_with_no_commit_yet_is_not_merged_with_its_parent(project):
    work_on(project, "one")
    project.git("switch", "-qc", "two")
    onward.save(project=project, active=["Tree"])
    land(project, "one")
    assert tasks(project) == [("Tree", "two")]


def test_a_goal_ends_when_its_steps_are_done_and_have_landed(project):
    onward.save(project=project, goal="Retry", pending=["Cap", "Jitter"])
    work_on(project, "fix", done=["Cap", "Jitter"])
    project.git("switch", "-q", "main")
    assert goals(project) == [("Retry", 2, 2)]
    land(project, "fix")
    assert goals(project) == []
    onward.save(project=project, active=["Something else"])
    assert goals(project) == []


def test_on_main_a_goal_ends_when_its_steps_are_done_and_committed(project):
    onward.save(project=project, goal="Retry", pending=["Cap", "Jitter"])
    project.commit("Cap", {"cap.py": "1\n"})
    project.write("jitter.py", "1\n")
    onward.save(project=project, done=["Cap", "Jitter"])
    assert goals(project) == [("Retry", 2, 2)]
    project.commit("Jitter")
    assert goals(project) == []


def test_status_lists_leftovers_with_commands_that_work(project):
    work_on(project, "split", pending=["Backfill", "Tidy"], questions=["Which night?"])
    land(project, "split")
    assert "Backfill" not in onward.resume(project=project).text
    for _ in range(2):
        screen = project.onward("status").stdout
        assert all(words in screen for words in ("Tidy", "split merged", "onward close --stale"))
        project.onward(*screen.partition("To keep")[2].split()[1:4])
    resumed = onward.resume(project=project)
    assert [each["text"] for each in resumed.questions] == ["Which night?"]
    assert tasks(project) == [("Backfill", "main")]
    assert [each.text for each in onward.close(project=project, stale=True).retired] == ["Tidy"]


def test_the_backlog_survives_being_mentioned_on_a_branch(project):
    onward.save(project=project, pending=["Rotate the keys"])
    work_on(project, "typo", active=["Rotate the keys", "Typo"])
    land(project, "typo")
    assert tasks(project) == [("Rotate the keys", "main")]


def test_close_stale_takes_old_tasks_and_old_plans_whole(project, wait):
    onward.save(project=project, pending=["Old"])
    onward.save(project=project, goal="Forgotten", pending=["A", "B"])
    onward.save(project=project, goal="In hand", pending=["C", "D"])
    wait(20 * DAY)
    onward.save(project=project, done=["C"])
    retired = onward.close(project=project, stale=True).retired
    assert sorted(each.text for each in retired) == ["A", "B", "Forgotten", "Old"]


def test_a_detached_work_tree_has_its_own_tasks_which_end_with_it(project):
    review = tree(project, "review", "--detach")
    onward.save(project=review, active=["Read the diff"])
    assert "Resuming" not in onward.resume(project=project).headline
    assert onward.resume(project=review).headline == "Resuming Read the diff."
    project.git("worktree", "remove", "--force", review.path)
    assert tasks(project) == []
    assert tasks(tree(project, "review", "--detach")) == []


@pytest.mark.parametrize("pause", [0, 60])
@pytest.mark.parametrize("start", ["HEAD", "main"])
def test_a_detached_work_trees_work_passes_to_the_branch_made_there(project, wait, start, pause):
    codex = tree(project, "codex", "--detach")
    project.commit("Elsewhere", {"other.py": "1\n"})
    onward.save(project=codex, active=["Form"], constraints=["Only the form"], scope="branch")
    wait(pause)
    codex.git("switch", "-qc", "form", start)
    assert "Only the form (this branch only)" in onward.resume(project=codex).text
    project.git("worktree", "remove", "--force", codex.path)
    assert tasks(project) == [("Form", "form")]


def test_a_detached_work_trees_work_ends_when_its_commits_land(project):
    codex = tree(project, "codex", "--detach")
    codex.commit("Form", {"form.py": "1\n"})
    onward.save(project=codex, active=["Form"])
    land(project, codex.git("rev-parse", "HEAD"))
    assert [how for _, how in endings(project)] == ["merged"]


def test_a_bisect_keeps_its_branchs_rules(project):
    work_on(project, "fix", constraints=["Only the form"], scope="branch")
    for number in range(3):
        project.commit(f"More {number}")
    project.git("bisect", "start", "fix", "main")
    assert "Only the form" in onward.resume(project=project).text


def test_an_answer_names_the_task_that_waited_for_it(project):
    onward.save(project=project, questions=["Which store?"])
    onward.save(project=project, blocked=[("Cache", "needs a store"), ("Deploy", "DNS")])
    (advice,) = onward.close("Which store?", project=project, because="valkey").advice
    assert "valkey (may unblock: Cache)" in onward.resume(project=project).text
    project.onward("save", *advice.split("`")[1].split())
    assert "unblock" not in onward.resume(project=project).text


def test_a_question_that_is_asked_again_has_no_answer(project):
    onward.save(project=project, questions=["Deploy now?"])
    onward.close("Deploy now?", project=project, because="yes")
    onward.save(project=project, questions=["deploy now?"])
    assert onward.resume(project=project).answers == []


def test_every_reason_for_a_rejection_stands(project):
    for reason in ("stale prices", "memory", "memory", "stale prices, at night"):
        onward.save(project=project, rejected=[("Caching", reason)])
    reasons = sorted(each["reason"] for each in onward.resume(project=project).rejected)
    assert reasons == ["memory", "stale prices, at night"]
