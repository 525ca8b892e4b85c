import json
import random

import pytest

import onward
from onward.actions.forget import forget
from onward.model.errors import OnwardError
from onward.model.handoff import Rewording, item_id
from onward.model.ids import short
from onward.model.record import fields
from onward.model.state import fold, trim
from onward.project.root import find_project
from onward.project.store import load_state, read_all
from tests.actions.test_plans import names, plan, state_of
from tests.making import NOW, handoff, task


def notes(project):
    return [note.summary for note in state_of(project).notes.values()]


def test_an_edited_step_keeps_its_place_status_goal_and_note(project):
    onward.save(
        "Why",
        project=project,
        goal="Mvoe",
        pending=["A", "C"],
        blocked=[("Tpyo", "DNS")],
        order=["A", "Tpyo"],
    )
    assert "Edited task" in project.onward("edit", "tpyo", "Typo").stdout
    project.onward("edit", "Mvoe", "Move")
    assert plan(project) == (0, 3, ["A", "Typo", "C"])
    assert [(t.status, t.detail) for t in state_of(project).of_kind("task") if t.name == "Typo"] == [
        ("blocked", "DNS")
    ]
    onward.save(project=project, done=["A", "C"])
    assert notes(project) == ["Why"]
    assert "is now 'Typo'" in project.onward("save", "--done", "Tpyo").stdout
    assert (plan(project), notes(project), names(project, "goal")) == ((3, 3, []), [], ["Move"])


def test_a_note_and_a_long_trimmed_decision_can_be_edited(project):
    saved = onward.save("Frist", project=project, decided=[f"Decision {number}" for number in range(70)])
    project.onward("edit", short(saved.handoff.id), "--force is unsafe")
    onward.edit("Decision 69", "The last", project=project)
    assert notes(project) == ["--force is unsafe"]
    assert "The last" in [each["text"] for each in project.json("resume")["decisions"]]


def test_what_a_teammate_does_under_the_old_name_reaches_the_edited_task():
    first = handoff("", task("Tpyo", "pending"))
    edit = handoff(at=NOW + 1, edits=[Rewording(target=item_id(task("Tpyo"), ""), text="Typo")])
    started, finished = (handoff("", task("Tpyo", status), at=NOW + 2) for status in ("active", "done"))
    assert [(t.name, t.status) for t in fold([first, edit, started]).facts.values()] == [("Typo", "active")]
    assert not fold([first, edit, finished]).facts


def test_undoing_an_edit_keeps_what_was_done_under_the_new_name(project):
    onward.save(project=project, pending=["Old"])
    edit = onward.edit("Old", "New", project=project)
    onward.save(project=project, active=["New"])
    onward.undo(edit.handoff.id, project=project)
    assert [(each.name, each.status) for each in state_of(project).facts.values()] == [("Old", "active")]
    onward.save(project=project, pending=["New"])
    assert names(project, "task") == ["New", "Old"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["edit", "digest", "x"], "several things"),
        (["edit", "A", "b"], "has those words"),
        (["edit", "A", " "], "is empty"),
        (["edit", "Z", "x"], "is closed"),
        (["edit", "Nope", "x"], "Nothing open"),
        (["undo", "zzzz"], "No handoff"),
        (["undo", "--session", "other"], "nothing to undo"),
    ],
)
def test_a_refusal_is_one_sentence_and_changes_nothing(project, arguments, cause):
    onward.save(project=project, pending=["A", "B", "Digest"], done=["Z"], crons=[("digest", "off")])
    error = project.onward(*arguments, status=None).stderr
    assert (cause in error, error.count("\n")) == (True, 1)
    assert len(onward.log(project=project).handoffs) == 1


def test_undo_walks_back_through_an_edit_a_close_and_a_save(project):
    onward.save("First", project=project, active=["T"], constraints=["Ask"])
    onward.save("Second", project=project, active=["T"])
    onward.close("Ask", project=project)
    onward.edit("T", "U", project=project)
    project.onward("undo")
    assert names(project, "task") == ["T"]
    assert "Restored constraint" in project.onward("undo").stdout
    answer = project.onward("undo").stdout
    assert all(text in answer for text in ("Removed note", "Second", "Restored note", "First"))
    assert "First" in (project / ".onward/NOTES.md").read_text()
    onward.save(project=project, decided=["Unrelated"])
    assert notes(project) == ["First"]
    onward.undo(project=project)
    last = onward.undo(project=project)
    assert project.onward("undo", status=1).stderr == "onward: There is nothing to undo.\n"
    assert "undone already" in project.onward("undo", last.handoff.undoes, status=1).stderr
    onward.undo(short(last.handoff.id), project=project)
    assert notes(project) == ["First"]
    assert project.onward("log").stdout.count("  undone") == 5


def test_the_last_one_is_never_a_parallel_sessions_or_a_teammates(project):
    onward.save(project=project, pending=["By hand"])
    onward.save(project=project, pending=["Mine"], session="a")
    onward.save(project=project, pending=["Parallel"], session="b")
    project.git("config", "user.name", "other")
    onward.save(project=project, pending=["Hers"])
    project.git("config", "--unset", "user.name")
    onward.undo(project=project, session="a")
    onward.undo(project=project)
    assert names(project, "task") == ["Hers", "Parallel"]
    with pytest.raises(OnwardError, match="nothing to undo"):
        onward.undo(project=project)


def test_undoing_the_close_of_a_hand_written_row_brings_its_words_back(project):
    table = "| Timestamp | Agent | Summary |\n|---|---|---|\n| 2026-03-04 | me | Ship it |\n"
    project.write("NOTES.md", f"## Session Continuity\n\n{table}")
    onward.close(project.json("resume")["notes"][0]["id"], project=project)
    onward.undo(project=project)
    assert "Ship it" in onward.resume(project=project).text


def test_forgetting_holds_through_edits_and_undos(project):
    secret = onward.save(project=project, decided=["Codename heron"]).handoff
    undoing = onward.undo(project=project).handoff
    forget(secret.id, project=project)
    onward.undo(undoing.id, project=project)
    assert not state_of(project).facts
    with pytest.raises(OnwardError, match="forgotten"):
        onward.undo(secret.id, project=project)

    onward.save(project=project, pending=["Old"])
    edit = onward.edit("Old", "New", project=project).handoff
    onward.save(project=project, done=["New"])
    onward.save(project=project, pending=["Mistake"])
    for forgotten in (edit, onward.undo(project=project).handoff):
        forget(forgotten.id, project=project)
    assert not state_of(project).facts


def as_json(state):
    trim(state)
    values = json.loads(json.dumps(state, default=fields))
    return json.dumps({**values, "trimmed": sorted(values["trimmed"].split())})


@pytest.mark.parametrize("seed", range(3))
def test_the_cache_a_fresh_fold_and_any_order_agree(project, seed):
    chance, found = random.Random(seed), find_project(project)

    def name():
        return chance.choice("ABCDEF")

    commands = [
        lambda: onward.save(project=project, goal=f"Goal {name()}", pending=[name(), name()]),
        lambda: onward.save("Note", project=project, active=[name()], questions=[f"{name()}?"]),
        lambda: onward.save(project=project, done=[chance.choice([name(), f"Goal {name()}"])]),
        lambda: onward.close(
            chance.choice(list(state_of(project).facts) or "A"), project=project, because="So"
        ),
        lambda: onward.edit(chance.choice(list(state_of(project).facts) or "A"), name(), project=project),
        lambda: onward.undo(chance.choice(["", *(each.id for each in read_all(found)[0])]), project=project),
    ]
    for _ in range(40):
        try:
            chance.choice(commands)()
        except OnwardError:
            continue
        history = list(read_all(found)[0])
        chance.shuffle(history)
        state = load_state(found).state
        assert as_json(state) == as_json(fold(history))
        assert {key: goal for goal in state.goals for key in state.facts[goal].steps} == {
            fact.id: fact.goal for fact in state.facts.values() if fact.goal
        }
