"""What `save` says about items that may not have done what their author meant."""

import re
from collections.abc import Sequence

from onward.actions.save.lookup import Target, item_target, near_names
from onward.model.handoff import Handoff, Item, finished_ids, item_id
from onward.model.ids import short
from onward.model.state import OpenItem, State, applies_to

# Each of these compares with every open item, while other saves wait.
_UNMATCHED_WITH_HINTS = 5
_ITEMS_COMPARED = 20
_SIMILAR_NAMED = 3
_COMPARED_LENGTH = 400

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
_START_OF_REASON = r"(?i)[:;,(]| [-–—] |\. | (?:because|since|as|so) "


def about_items(state: State, handoff: Handoff, closed: Sequence[Target]) -> list[str]:
    """A sentence on each `done` that ends nothing, and on each new item that is much like an open one."""
    items = {item_id(item, handoff.branch): item for item in handoff.items}
    new = [item for key, item in items.items() if not state.is_open(key) and not (item.scope and item.status)]
    advice = []
    if all(item.kind != "goal" for item in new):  # a new plan may be saved with its first steps done
        advice += _unmatched_advice(state, [item for item in new if item.status == "done"])
    touched = items.keys() | {target.id for target in closed}
    others = [other for other in state.facts.values() if other.id not in touched]
    stated = [item for item in new if item.status != "done" and item.kind in _COMPARED_KINDS]
    similar = []
    for item in stated[:_ITEMS_COMPARED]:
        closest = _most_alike(item, others, handoff.branch)
        if closest:
            similar.append(
                f"Still open, and much like {item.name[:70]!r}: {item_target(closest, handoff.user)}. "
                f"If the new one replaces it, run `onward close {short(closest.id)}`."
            )
    return advice + similar[:_SIMILAR_NAMED]


def about_goals(state: State, handoff: Handoff) -> list[str]:
    """A sentence on each goal whose last open step this handoff has just finished."""
    done = set(finished_ids(handoff))
    return [
        f"Every step of the {item_target(goal)} is done. If that reaches it, save `--done {short(goal.id)}`."
        for goal in state.of_kind("goal")
        if not goal.steps and not done.isdisjoint(goal.finished)
    ]


def _unmatched_advice(state: State, done: Sequence[Item]) -> list[str]:
    advice: list[str] = []
    for item in done:
        sentence = f"No open task is called {item.name!r}."
        near = near_names(state, item.name, ("task", "goal")) if len(advice) < _UNMATCHED_WITH_HINTS else []
        if near:
            sentence += f" Near names, still open: {', '.join(map(repr, near))}."
        advice.append(sentence)
    return advice


def _most_alike(item: Item, others: Sequence[OpenItem], branch: str) -> OpenItem | None:
    """The open item most like a new one, if any is alike. Of equals, the newest."""
    closest = None
    best = 0.0
    for other in reversed(others):
        is_elsewhere = (other.scope or other.goal) and not applies_to(other, branch)
        if is_elsewhere or other.kind not in _COMPARED_KINDS[item.kind]:
            continue
        likeness = _overlap(_stems(item.name, item.kind), _stems(other.name, item.kind), item.kind)
        if (
            not likeness
            and item.kind == other.kind == "decision"
            and _are_alternatives(item.name, other.name)
        ):
            likeness = 0.1
        if likeness > best:
            closest, best = other, likeness
    return closest


def _are_alternatives(decision: str, other: str) -> bool:
    """Whether two decisions, reasons aside, differ in one word, and that is a name in both or in neither."""
    words = re.split(_START_OF_REASON, decision[:_COMPARED_LENGTH])[0].split()
    other_words = re.split(_START_OF_REASON, other[:_COMPARED_LENGTH])[0].split()
    if len(words) < 2 or len(words) != len(other_words):
        return False
    differing = [(a, b) for a, b in zip(words, other_words, strict=True) if a.casefold() != b.casefold()]
    return len(differing) <= 1 and all(a.islower() == b.islower() for a, b in differing)


def _stems(text: str, kind: str) -> set[str]:
    words = set(re.findall(r"\w+", text[:_COMPARED_LENGTH].casefold())) - set(_FILLER.split())
    if kind == "task":
        words -= set(_TASK_VERBS.split())
    return {word[:4] if word.isalpha() else word for word in words}


def _overlap(one: set[str], other: set[str], kind: str) -> float:
    """The share of their words that two texts have in common, or 0 if that is too few."""
    shared = len(one & other)
    if not shared:
        return 0
    if kind == "task" and _has_digit(one - other) and _has_digit(other - one):
        return 0  # "Migrate shard 1", "Migrate shard 2"
    fewer, more = sorted((len(one), len(other)))
    shares_most = shared >= max(2, 0.6 * fewer, 0.3 * more)
    is_contained = shared == fewer and fewer >= more / 2
    if shares_most or is_contained:
        return shared / len(one | other)
    return 0


def _has_digit(words: set[str]) -> bool:
    return any(character.isdigit() for character in "".join(words))
