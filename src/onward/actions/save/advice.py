"""What `save` says about items that may not have done what their author meant."""

import re
from collections.abc import Iterator, Sequence

from onward.actions.save.lookup import Target, item_target, near_names
from onward.model.handoff import Handoff, Item, finished_ids, item_id
from onward.model.ids import short
from onward.model.state import OpenItem, State, applies_to

# Each of these compares with every open item, while other saves wait.
_UNMATCHED_WITH_HINTS = 5
_ITEMS_COMPARED = 20
_SIMILAR_NAMED = 3

# A decision can also be reversed by rejecting it, and the other way round.
_COMPARED_KINDS = {
    "task": ("task",),
    "goal": ("goal",),
    "question": ("question",),
    "finding": ("finding",),
    "constraint": ("constraint",),
    "decision": ("decision", "rejected"),
    "rejected": ("decision",),
}
_FILLER = (
    "a an and are as at be by do for from in instead is it its no not of on or t than that the to we with"
)
_TASK_VERBS = "add build create finish fix implement make write"
_REASON = r"(?i)[:;,(]| [-–—] |\. | (?:because|since|as|so) "


def about_items(state: State, handoff: Handoff, closed: Sequence[Target]) -> list[str]:
    """A sentence on each `done` that ends nothing, and on each new item that is much like an open one."""
    items = {item_id(item, handoff.branch): item for item in handoff.items}
    ending = {target.id for target in closed}
    new = [item for key, item in items.items() if not state.is_open(key) and not (item.scope and item.status)]
    others = [fact for key, fact in state.facts.items() if key not in items and key not in ending]
    stated = [item for item in new if item.status != "done" and item.kind in _COMPARED_KINDS][
        :_ITEMS_COMPARED
    ]
    similar = [advice for item in stated if (advice := _similar_advice(item, others, handoff))]
    # A plan may be saved with its first steps done.
    is_new_plan = any(item.kind == "goal" for item in new)
    done = [item for item in new if item.status == "done" and not is_new_plan]
    return [*_unmatched_advice(state, done), *similar[:_SIMILAR_NAMED]]


def about_goals(state: State, handoff: Handoff) -> list[str]:
    """A sentence on each goal whose last open step this handoff has just finished."""
    done = set(finished_ids(handoff))
    return [
        f"Every step of the {item_target(goal)} is done. If that reaches it, save `--done {short(goal.id)}`."
        for goal in state.of_kind("goal")
        if not goal.steps and not done.isdisjoint(goal.finished)
    ]


def _unmatched_advice(state: State, done: Sequence[Item]) -> Iterator[str]:
    for number, item in enumerate(done):
        near = near_names(state, item.name, ("task", "goal")) if number < _UNMATCHED_WITH_HINTS else []
        hint = f" Near names, still open: {', '.join(map(repr, near))}." if near else ""
        yield f"No open task is called {item.name!r}.{hint}"


def _similar_advice(item: Item, others: Sequence[OpenItem], handoff: Handoff) -> str:
    candidates = [
        fact
        for fact in reversed(others)
        if fact.kind in _COMPARED_KINDS[item.kind]
        and (not (fact.scope or fact.goal) or applies_to(fact, handoff.branch))
    ]
    likeness = {fact.id: _likeness(item, fact) for fact in candidates}
    closest = max(candidates, key=lambda fact: likeness[fact.id], default=None)
    if not closest or not likeness[closest.id]:
        return ""
    return (
        f"Still open, and much like {item.name[:70]!r}: {item_target(closest, handoff.user)}. "
        f"If the new one replaces it, run `onward close {short(closest.id)}`."
    )


def _likeness(item: Item, fact: OpenItem) -> float:
    """From 0, if they are not alike, to 1."""
    overlap = _overlap(_stems(item.name, item.kind), _stems(fact.name, item.kind), item.kind)
    if overlap or (item.kind, fact.kind) != ("decision", "decision"):
        return overlap
    return 0.1 if _are_alternatives(item.name, fact.name) else 0


def _are_alternatives(*decisions: str) -> bool:
    """Whether two decisions, reasons aside, differ in one word, and that is a name in both or in neither."""
    one, other = (re.split(_REASON, text[:400])[0].split() for text in decisions)
    if not 2 <= len(one) == len(other):
        return False
    differing = [(a, b) for a, b in zip(one, other, strict=True) if a.casefold() != b.casefold()]
    return len(differing) <= 1 and all(a.islower() == b.islower() for a, b in differing)


def _stems(text: str, kind: str) -> set[str]:
    ignored = f"{_FILLER} {_TASK_VERBS if kind == 'task' else ''}".split()
    words = [word for word in re.findall(r"\w+", text[:400].casefold()) if word not in ignored]
    return {word[:4] if word.isalpha() else word for word in words}


def _overlap(one: set[str], other: set[str], kind: str) -> float:
    """The share of their words that two texts have in common, or 0 if that is too few."""
    shared, (fewer, more) = len(one & other), sorted((len(one), len(other)))
    is_numbered = all(any(map(str.isdigit, "".join(words))) for words in (one - other, other - one))
    if not shared or (kind == "task" and is_numbered):  # "Migrate shard 1", "Migrate shard 2"
        return 0
    is_alike = (shared >= 2 and shared >= 0.6 * fewer and shared >= 0.3 * more) or shared == fewer >= more / 2
    return shared / len(one | other) if is_alike else 0
