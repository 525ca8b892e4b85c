"""Goals, questions, findings, scope and expiry, as they are saved and closed."""

import time

import pytest

import onward
from onward.actions.save.draft import read_until
from onward.model.times import from_iso
from onward.project.root import find_project
from onward.project.store import load_state
from tests.support import Folder


def state_of(project):
    return load_state(find_project(project)).state


def plan(project, number=0):
    """A goal's progress, and its open steps in order."""
    state = state_of(project)
    goal = state.facts[state.goals[number]]
    return goal.done, goal.total, [step.name for step in state.steps(goal)]


def names(project, kind):
    return sorted(fact.name for fact in state_of(project).of_kind(kind))


def test_steps_keep_the_order_given_across_options_and_saves(project):
    project.onward(
        "save", "--goal", "Move", "--pending", "A", "--blocked", "B", "DNS", "--pending=C", "--active", "D"
    )
    assert plan(project) == (0, 4, ["A", "B", "C", "D"])
    project.onward("save", "--done", "D", "--pending", "E", "--active", "C")
    assert plan(project) == (1, 5, ["A", "B", "C", "E"])
    project.onward("save", "--pending", "E", "--pending", "New", "--pending", "A")
    assert plan(project) == (1, 6, ["E", "B", "C", "New", "A"])


def test_tasks_without_a_goal_keep_their_order_too(project):
    onward.save(project=project, active=["Schema"], pending=["Backfill", "Dual write"])
    onward.save(project=project, done=["Schema"], active=["Backfill"], pending=["Delete backups"])
    tasks = sorted(state_of(project).of_kind("task"), key=lambda task: task.place)
    assert [task.name for task in tasks] == ["Backfill", "Dual write", "Delete backups"]


def test_a_later_task_joins_only_a_branchs_single_goal(project):
    onward.save(project=project, pending=["Loose"])
    onward.save(project=project, goal="One", pending=["A"])
    onward.save(project=project, active=["Loose"], pending=["B"])
    onward.save(project=project, goal="Two")
    onward.save(project=project, pending=["Whose"])
    onward.save(project=project, goal="two", pending=["C"])
    assert (plan(project, 0), plan(project, 1)) == ((0, 2, ["A", "B"]), (0, 1, ["C"]))


def test_a_step_that_is_closed_is_dropped_and_one_that_is_reopened_is_not_done(project):
    onward.save(project=project, goal="Move", pending=["A", "B"], done=["Z"])
    onward.close("A", project=project)
    assert plan(project) == (1, 2, ["B"])
    onward.save(project=project, active=["Z"])
    assert plan(project) == (0, 2, ["B", "Z"])


@pytest.mark.parametrize("ending", [("save", "--done"), ("close",)])
def test_a_goal_takes_its_steps_and_their_note_along(project, ending):
    onward.save("The plan", project=project, goal="Move", pending=["A", "B"])
    answer = project.onward(*ending, "move").stdout
    assert all(text in answer for text in ("] A", "] B", "The plan"))
    assert "No open task" not in answer
    assert state_of(project).facts == state_of(project).notes == {}


def test_two_branches_plans_may_have_a_step_of_the_same_name(project):
    for branch in ("one", "two", "three"):
        project.git("switch", "-qc", branch)
        assert not onward.save(project=project, goal=branch, pending=["Update the docs"]).advice
    onward.save(project=project, active=["Update the docs"])
    onward.save(project=project, done=["Update the docs"])
    project.git("switch", "-q", "one")
    onward.close("Update the docs", project=project)
    assert [plan(project, number) for number in range(3)] == [
        (0, 0, []),
        (0, 1, ["Update the docs"]),
        (1, 1, []),
    ]


def test_a_goal_gathers_steps_after_its_branch_is_renamed(project):
    project.git("switch", "-qc", "old")
    onward.save(project=project, goal="Move", pending=["A"])
    project.git("branch", "-m", "new")
    onward.save(project=project, pending=["B"])
    assert plan(project) == (0, 2, ["A", "B"])


def test_closing_a_question_with_a_reason_answers_it(project):
    project.onward("save", "--question", "Which store?", "--question", "Which port?")
    project.onward("close", "which store?", "--because", "ANSWER", status=2)
    project.onward("close", "which store?", "--because", "valkey")
    assert [(each.name, each.detail) for each in state_of(project).of_kind("answer")] == [
        ("Which store?", "valkey")
    ]
    assert "closed already" in project.onward("close", "Which store?").stdout
    project.onward("close", "--branch", "main", "--because", "Abandoned")
    assert (names(project, "question"), names(project, "answer")) == ([], ["Which store?"])
    assert "Because: Abandoned" in project.onward("log").stdout


def test_the_same_rule_in_three_scopes_is_three_rules(project):
    onward.save(project=project, constraints=["Docs only"])
    for branch in ("one", "two"):
        project.git("switch", "-qc", branch)
        project.onward("save", "--constraint", "Docs only", "--scope", "branch")
    assert len(names(project, "constraint")) == 3
    assert "constraint on two" in project.onward("close", "Docs only", status=1).stderr
    project.git("switch", "-q", "main")
    onward.close("Docs only", project=project)
    assert sorted(rule.branch for rule in state_of(project).of_kind("constraint")) == ["one", "two"]


def test_close_by_branch_keeps_what_was_learnt_and_a_dry_run_keeps_all(project):
    project.git("switch", "-qc", "fix")
    learnt = {"decided": ["D"], "findings": ["F"], "constraints": ["Everywhere"]}
    onward.save("Note", project=project, goal="G", active=["T"], questions=["Q"], **learnt)
    onward.save(project=project, constraints=["Here"], scope="branch")
    assert project.onward("close", "--branch", "fix", "--dry-run").stdout.count("Would close") == 5
    assert len(onward.log(project=project).handoffs) == 2
    project.onward("close", "--branch", "fix")
    assert sorted(fact.name for fact in state_of(project).facts.values()) == ["D", "Everywhere", "F"]
    assert "main" not in project.onward("close", "--branch", "fxi", status=1).stdout


def test_close_stale_takes_only_what_has_ended(project):
    onward.save(project=project, pending=["Stays"])
    assert "Nothing is left" in project.onward("close", "--stale").stdout
    project.git("switch", "-qc", "fix")
    project.commit(files={"fix.py": "pass\n"})
    onward.save("Note", project=project, goal="G", pending=["T"], decided=["D"])
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "fix")
    project.commit()
    project.git("branch", "-qD", "fix")
    assert len(project.json("close", "--stale")["retired"]) == 3
    assert sorted(fact.name for fact in state_of(project).facts.values()) == ["D", "Stays"]


def test_keep_leaves_the_sessions_own_note_open(project):
    onward.save("First", project=project, session="a")
    project.onward("save", "Second", "--session", "a", "--keep")
    assert len(state_of(project).notes) == 2


def test_until_is_for_constraints_platforms_and_crons(project):
    project.onward("save", "--constraint", "Freeze", "--until", "2h")
    project.onward("save", "--cron", "C", "off", "--decided", "D", "--until", "2h")
    ends = {fact.name: fact.until for fact in state_of(project).facts.values()}
    in_two_hours = pytest.approx(time.time() + 7200, abs=60)
    assert ends == {"Freeze": in_two_hours, "C": in_two_hours, "D": 0}


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("3d", "2026-03-07T09:00:00Z"),
        (" In 2 Weeks", "2026-03-18T09:00:00Z"),
        ("90min", "2026-03-04T10:30:00Z"),
        ("today", "2026-03-04T23:59:59Z"),
        ("Monday", "2026-03-09T23:59:59Z"),
        ("8:30", "2026-03-05T08:30:00Z"),
        ("2026-04-01", "2026-04-01T23:59:59Z"),
        ("2026-04-01 12:00", "2026-04-01T12:00:00Z"),
        ("2026-04-01T12:00:00+02:00", "2026-04-01T10:00:00Z"),
    ],
)
def test_until_takes_what_people_type(typed, moment):
    assert read_until(typed, from_iso("2026-03-04T09:00:00Z")) == moment


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *((["--until", bad], "not a time") for bad in ("soon", "2030-02-30", "-3d", "3", "9999-12-31T99")),
        *((["--until", past], "passed") for past in ("2020-01-01", "yesterday", "0d")),
        (["--until", "9" * 400 + "d"], "100 years"),
        (["--until", ""], "empty"),
        (["--scope", "team"], "branch or project"),
        (["--goal", "A", "--goal", "B"], "one goal"),
    ],
)
def test_a_bad_option_gets_one_sentence_and_saves_nothing(project, arguments, cause):
    error = project.onward("save", "--constraint", "Freeze", *arguments, status=2).stderr
    assert (cause in error, error.count("\n")) == (True, 1)
    assert not onward.log(project=project).handoffs


def test_limits_that_cannot_apply_are_refused(project, tmp_path):
    assert "has none" in project.onward("save", "--active", "T", "--until", "3d", status=2).stderr
    onward.init(project=Folder(tmp_path / "plain"), connect=False)
    with pytest.raises(onward.OnwardError, match="needs a branch"):
        onward.save(project=tmp_path / "plain", constraints=["C"], scope="branch")


def test_a_teammates_items_keep_her_name(project):
    onward.save(project=project, constraints=["Ask first", "No force push"], active=["T"])
    project.git("config", "user.name", "other")
    onward.save(project=project, constraints=["Ask first", "Answer in Japanese"], active=["T"])
    assert "(tester's)" in project.onward("close", "No force push").stdout
    state = state_of(project)
    owners = {fact.name: fact.teammate("tester") for fact in state.facts.values()}
    assert owners == {"Ask first": "", "Answer in Japanese": "other", "T": "other"}
    assert [(each.name, each.owners, each.user) for each in state.rule_changes] == [
        ("No force push", ["tester"], "other")
    ]


def test_a_mistyped_done_is_not_progress(project):
    onward.save(project=project, goal="Move", pending=["Schema", "Backfill"])
    onward.save(project=project, done=["Shema"])
    onward.save(project=project, goal="Move", done=["Scema"])
    assert plan(project) == (0, 2, ["Schema", "Backfill"])
    for _ in range(2):
        onward.save(project=project, done=["Schema"])
        assert plan(project) == (1, 2, ["Backfill"])


@pytest.mark.parametrize(
    ("first", "second", "is_named"),
    [
        ("Use SQLite", "Use Postgres", True),
        ("Use SQLite because it is embedded", "Use Postgres: we need many writers", True),
        ("Indent with tabs", "Indent with spaces", True),
        ("Use SQLite", "Use short names in every test", False),
        ("Use SQLite", "Deploy weekly", False),
    ],
)
def test_a_decision_that_may_reverse_another_names_it(project, first, second, is_named):
    onward.save(project=project, decided=[first])
    assert (first in "".join(onward.save(project=project, decided=[second]).advice)) == is_named


def test_a_near_miss_names_the_question_that_was_meant(project):
    onward.save(project=project, questions=["Which region?"])
    assert "use 'Which region?'" in project.onward("close", "Which region", status=1).stderr


@pytest.fixture
def reused(project):
    """On a new branch called `fix`. The last of that name was squashed with its goal still open."""
    project.git("switch", "-qc", "fix")
    project.commit(files={"fix.py": "pass\n"})
    onward.save(project=project, goal="Old", pending=["Left over", "Update the docs"])
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "fix")
    project.commit("Squashed")
    project.git("branch", "-qD", "fix")
    project.git("switch", "-qc", "fix")
    return project


def goals(project):
    return [(goal["name"], goal["total"]) for goal in onward.resume(project=project).goals]


def test_a_reused_branch_name_inherits_no_goal(reused):
    assert onward.save(project=reused, active=["Loose"]).retired == []
    assert goals(reused) == []
    onward.save(project=reused, goal="New", pending=["First"])
    onward.save(project=reused, pending=["Second", "Update the docs"])
    assert goals(reused) == [("New", 3)]
    assert plan(reused, 1) == (0, 3, ["First", "Second", "Update the docs"])


@pytest.mark.parametrize("given", [{"goal": "Old", "active": ["More"]}, {"active": ["Left over", "More"]}])
def test_naming_an_ended_goal_or_its_step_carries_it_on(reused, given):
    onward.save(project=reused, **given)
    assert goals(reused) == [("Old", 3)]


def test_the_last_step_of_a_goal_earns_a_way_to_end_it(project):
    onward.save(project=project, goal="Move", pending=["A", "B"])
    assert not onward.save(project=project, done=["A"]).advice
    (advice,) = onward.save(project=project, done=["B"]).advice
    project.onward("save", *advice.split("`")[1].split())
    assert names(project, "goal") == []


def test_a_goal_and_its_only_step_may_share_a_name(project):
    onward.save(project=project, goal="Move", active=["Move"], pending=["Tidy"])
    assert "several things" in project.onward("save", "--done", "Move", status=1).stderr
    onward.save(project=project, done=["Tidy"])
    onward.save(project=project, done=["Move"])
    assert state_of(project).facts == {}


def test_a_new_goal_is_told_that_a_step_stays_with_the_old_one(project):
    onward.save(project=project, goal="Ship billing", pending=["Update the docs"])
    assert not onward.save(project=project, goal="Ship billing", active=["Update the docs"]).advice
    saved = onward.save(project=project, goal="Retry uploads", pending=["Add jitter", "Update the docs"])
    assert any("'Update the docs' stays a step of 'Ship billing'" in line for line in saved.advice)
