"""Which open task or goal each name in a save means."""

from collections.abc import Sequence

from onward.actions.save.lookup import Target, item_target
from onward.actions.save.writing import Writer
from onward.model.handoff import Item, item_id
from onward.model.plans import goals_on
from onward.model.record import replace
from onward.model.standing import GRACE, Standing
from onward.model.state import OpenItem, State


def past_goals(writer: Writer, stands: Standing, items: Sequence[Item]) -> list[str]:
    """The goals that have ended with their branch, and that these tasks would otherwise bring back."""
    tasks = [item for item in items if item.kind == "task"]
    ended = {
        fact.id: end for end in stands.ended if end.how != "idle" for fact in end.items if fact.kind == "goal"
    }
    if not (tasks and ended):
        return []
    stated = {item_id(item, "") for item in items if item.kind == "goal"}
    named = {fact.goal for task in tasks if (fact := writer.finder.meant_by(task))}
    has_new_goal = bool(stated or goals_on(stands.named, stands.branch, list(ended)))
    # To name a step within a week of the end, with no other goal in hand, is to carry on.
    carried_on = {key for key in named & ended.keys() if writer.now - ended[key].time < GRACE}
    kept = stated if has_new_goal else carried_on
    return [
        key for key, end in ended.items() if key not in kept and (end.branch == stands.branch or key in named)
    ]


def resolve_items(
    writer: Writer, shown: State, items: Sequence[Item], past: Sequence[str]
) -> tuple[list[Item], list[Target]]:
    """The items as they are stored, and the open ones that they replace under another id.

    `shown` is the state with today's branch names.
    """
    branch = writer.evidence.branch
    goal = next((item_id(item, branch) for item in items if item.kind == "goal"), "")
    stored, replaced = [], []
    own = goals_on(shown, branch, past)
    if not goal and len(own) == 1 and any(item.kind == "task" for item in items):
        goal = own[0].id
        if writer.state.facts[goal].branch != branch:  # the fold knows nothing of a renamed branch
            stored.append(Item(kind="goal", name=own[0].name))
    for item in items:
        fact = writer.finder.meant_by(item) if item.kind in ("task", "goal") else None
        if not fact:
            stored.append(item)
        elif _is_in_another_plan(shown.facts[fact.id], item, goal, branch):
            stored.append(replace(item, scope="branch") if goal and branch else item)
        else:
            stored.append(_as_saved_before(writer, item, fact))
            writer.advice += _left_behind(shown, shown.facts[fact.id], item, goal, branch)
            replaced += [item_target(fact)] if item_id(stored[-1], branch) != fact.id else []
    return list({item_id(item, branch): item for item in stored}.values()), replaced


def _left_behind(shown: State, fact: OpenItem, item: Item, goal: str, branch: str) -> list[str]:
    """On one branch a name means one task, so a new goal cannot have a step of the same name."""
    is_new_goal = goal and shown.current_id(goal) not in shown.facts
    other = shown.facts.get(fact.goal) if is_new_goal and fact.branch == branch else None
    if not other or item.status == "done":
        return []
    return [f"{fact.name!r} stays a step of {other.name!r}: for the new goal, give it another name."]


def _is_in_another_plan(fact: OpenItem, item: Item, goal: str, branch: str) -> bool:
    """Two branches' plans may each have a step called "Update the docs"."""
    is_named = item_id(item, "") == item_id(Item(kind="task", name=fact.name), "")
    is_elsewhere = fact.branch != branch and fact.goal not in ("", goal)
    return is_named and is_elsewhere and item.status != "done" and bool(goal or fact.scope)


def _as_saved_before(writer: Writer, item: Item, fact: OpenItem) -> Item:
    key = item_id(item, "")
    if key != fact.id and writer.state.current_id(key) == fact.id:
        writer.advice.append(f"{item.name!r} was reworded, and is now {fact.name!r}.")
    return replace(item, kind=fact.kind, name=item.name if key == fact.id else fact.name, scope=fact.scope)
