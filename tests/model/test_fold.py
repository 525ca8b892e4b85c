"""The fold's rules for plans, edits and undos, one by one and with no files."""

from itertools import count

from onward.model.handoff import Item, Rewording, item_id
from onward.model.state import fold
from tests.making import NOW, handoff, task

_seconds = count(NOW)


def then(*items, summary="", **more):
    """A handoff that follows all those made before it."""
    return handoff(summary, *items, at=next(_seconds), **more)


def goal(name, status=""):
    return Item(kind="goal", name=name, status=status)


def key(item):
    return item_id(item, "")


def reword(item, text, **more):
    return then(edits=[Rewording(target=key(item), text=text)], **more)


def progress(state, name):
    found = state.facts[key(goal(name))]
    return found.done, found.total


def steps(state):
    return {each.name: [step.name for step in state.steps(each)] for each in state.of_kind("goal")}


def test_an_undo_that_is_undone_undoes_nothing():
    saved = then(task("A"))
    undo = then(undoes=saved.id)
    assert not fold([saved, undo]).facts
    assert list(fold([saved, undo, then(undoes=undo.id)]).facts) == [key(task("A"))]


def test_the_next_step_is_active_else_pending_else_blocked():
    history = [then(goal("G"), task("B", "blocked", "DNS"), task("P", "pending"), task("A"))]
    for name in "APB":
        state = fold(history)
        assert state.next_step(state.facts[key(goal("G"))]).name == name
        history.append(then(task(name, "done")))


def test_a_task_joins_only_the_goal_of_its_own_branch():
    state = fold(
        [then(goal("G"), branch="one"), then(task("A"), branch="two"), then(task("B"), branch="one")]
    )
    assert steps(state) == {"G": ["B"]}


def test_a_step_that_moves_to_another_branchs_goal_leaves_the_first():
    plans = [then(goal("G"), task("A"), branch="one"), then(goal("H"), branch="two")]
    assert steps(fold([*plans, then(task("A"), branch="two")])) == {"G": [], "H": ["A"]}
    assert steps(fold([*plans, then(task("A"), branch="three")])) == {"G": ["A"], "H": []}


def test_a_step_of_a_past_goal_that_is_saved_again_is_loose():
    state = fold([then(goal("G"), task("A")), then(task("A"), past_goals=[key(goal("G"))])])
    assert (steps(state), state.facts[key(task("A"))].goal) == ({"G": []}, "")


def test_two_people_who_finish_one_step_finish_it_once():
    state = fold([then(goal("G"), task("A"), task("B")), then(task("A", "done")), then(task("A", "done"))])
    assert progress(state, "G") == (1, 2)


def test_a_step_that_is_done_on_another_branch_is_progress():
    state = fold([then(goal("G"), task("A"), branch="one"), then(task("A", "done"), branch="two")])
    assert progress(state, "G") == (1, 1)


def test_a_reworded_goal_keeps_its_steps_and_gathers_more():
    history = [then(goal("G"), task("A")), reword(goal("G"), "H"), then(task("B"))]
    assert steps(fold(history)) == {"H": ["A", "B"]}
    assert progress(fold([*history, then(task("A", "done"))]), "H") == (1, 2)
    assert not fold([*history, then(goal("G", "done"))]).facts


def test_the_first_id_reaches_an_item_that_was_reworded_twice():
    history = [then(task("A")), reword(task("A"), "B"), reword(task("B"), "C")]
    assert not fold([*history, then(closes=[key(task("A"))])]).facts


def test_a_former_name_is_free_again_once_the_item_is_closed():
    history = [then(task("A")), reword(task("A"), "B"), then(task("B", "done")), then(task("B"))]
    assert sorted(fact.name for fact in fold([*history, then(task("A"))]).facts.values()) == ["A", "B"]


def test_two_steps_that_are_given_the_same_words_become_one():
    state = fold([then(goal("G"), task("A"), task("B")), reword(task("A"), "C"), reword(task("B"), "C")])
    assert steps(state) == {"G": ["C"]}


def test_a_note_retires_with_its_last_task_under_any_name():
    history = [then(task("A"), task("B"), summary="Why"), reword(task("A"), "C"), then(task("B", "done"))]
    assert fold(history).notes
    assert not fold([*history, then(task("C", "done"))]).notes


def test_a_rule_belongs_to_whoever_reworded_it_and_its_owner_is_told():
    rule = Item(kind="constraint", name="Never push")
    state = fold([then(rule, user="me"), reword(rule, "Always push", user="other")])
    assert [fact.teammate("me") for fact in state.facts.values()] == ["other"]
    assert [(each.name, each.owners) for each in state.rule_changes] == [("Never push → Always push", ["me"])]


def test_closing_an_expired_rule_or_ones_own_lifts_nothing():
    over = Item(kind="constraint", name="Freeze", until="2020-01-01T00:00:00Z")
    own = Item(kind="constraint", name="Ask")
    history = [then(over, user="me"), then(own, user="other")]
    assert not fold([*history, then(closes=[key(over), key(own)], user="other")]).rule_changes
