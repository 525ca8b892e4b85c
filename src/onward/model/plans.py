"""The part of the fold that keeps tasks in order, and under their goals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.model.handoff import Handoff, Item

if TYPE_CHECKING:
    from onward.model.state import OpenItem, State


def arrange(state: State, items: dict[str, Item], before: dict[str, OpenItem], handoff: Handoff) -> None:
    """Give a handoff's tasks their goals and places. `before` holds those of its items that were open."""
    stated = [key for key, item in items.items() if item.kind == "goal"]
    if stated:
        state.goals = [key for key in dict.fromkeys([*state.goals, *stated]) if key in state.facts]
    tasks = {key: item for key, item in items.items() if item.kind == "task"}
    if not tasks:
        return
    branch = handoff.branch
    here = goals_on(state, branch, handoff.past_goals)
    goal = state.facts.get(stated[0]) if stated else here[0] if len(here) == 1 else None
    for key, item in tasks.items():
        if (earlier := before.get(key)) and earlier.goal in handoff.past_goals and item.status != "done":
            remove(state, earlier)
            state.facts[key].goal, state.facts[key].place, owner = "", 0, goal
        elif earlier:
            own = state.facts.get(earlier.goal)
            owner = goal or own if earlier.branch != branch else own or (goal if stated else None)
        elif item.status == "done":  # a new plan may start half done; later, the name is a slip
            owner = goal if stated and stated[0] not in before else None
        else:  # new, or done before and opened again
            owner = goal or next((each for each in here if key in each.finished), None)
        if owner:
            _join(state, owner, key, is_done=item.status == "done")
    _place(state, [state.facts[key] for key in tasks if key in state.facts])


def goals_on(state: State, branch: str, past: Sequence[str]) -> list[OpenItem]:
    """A branch's open goals, but for the past ones."""
    return [goal for key in state.goals if (goal := state.facts[key]).branch == branch and key not in past]


def carry_over(earlier: OpenItem, fact: OpenItem) -> None:
    """Saying a task or goal again changes nothing of the plan."""
    if fact.kind == "task":
        fact.goal, fact.place = earlier.goal, earlier.place
    elif fact.kind == "goal":
        fact.steps, fact.finished = earlier.steps, earlier.finished


def remove(state: State, fact: OpenItem) -> None:
    """Take a step from its goal, or a goal from the open ones."""
    if goal := state.facts.get(fact.goal):
        goal.steps = [key for key in goal.steps if key != fact.id]
    if fact.kind == "goal":
        state.goals = [key for key in state.goals if key != fact.id]


def _join(state: State, goal: OpenItem, key: str, *, is_done: bool) -> None:
    if is_done:
        goal.finished = list(dict.fromkeys([*goal.finished, key]))
    elif (task := state.facts[key]).goal != goal.id:
        remove(state, task)
        task.goal, task.place = goal.id, 0
        goal.steps = [*goal.steps, key]
        goal.finished = [each for each in goal.finished if each != key]


def _place(state: State, tasks: list[OpenItem]) -> None:
    """Tasks keep their places and new ones come last, but one save's pending tasks stay in its order."""
    known = [task for task in tasks if task.place and task.status == "pending"]
    for task, place in zip(known, sorted(task.place for task in known), strict=True):
        task.place = place
    following = iter(known)
    follower = next(following, None)
    for task in tasks:
        if task is follower:
            follower = next(following, None)
        elif not task.place:
            state.places += 1
            is_inserted = task.status == "pending"
            task.place = _make_room(state, follower.place) if follower and is_inserted else state.places


def _make_room(state: State, place: int) -> int:
    for fact in state.facts.values():
        if fact.place >= place:
            fact.place += 1
    return place
