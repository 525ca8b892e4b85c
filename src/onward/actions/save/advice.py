"""What `save` says about items that may not have done what their author meant."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from onward.actions.save.lookup import Target, item_target
from onward.model.handoff import Handoff, Item, finished_ids, item_id
from onward.model.ids import short
from onward.model.state import OpenItem, State, applies_to
from onward.model.text import word_set

# Each of these compares with every open item, while other saves wait.
_ITEMS_COMPARED = 20
_SIMILAR_NAMED = 3
_COMPARED_LENGTH = 400
_ALIKE = 0.7  # the share of their letters that a name and its misspelling have in common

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
_FILLER = word_set(
    "a an and are as at be by do for from in instead is it its no not of on or t than that the to we with"
)
_TASK_VERBS = word_set("add build create finish fix implement make write")
_START_OF_REASON = r"(?i)[:;,(]| [-–—] |\. | (?:because|since|as|so) "


def without_slips(state: State, handoff: Handoff, closed: Sequence[Target]) -> tuple[list[Item], list[str]]:
    """The items less each `done` that narrowly misses a task, and a sentence on each that ends nothing."""
    new = _new_items(state, handoff, closed)
    if any(item.kind == "goal" for item in new):  # a new plan may start with its first steps done
        return list(handoff.items), []
    items = {item_id(item, handoff.branch): item for item in handoff.items}
    others = [each for each in state.facts.values() if each.kind in ("task", "goal") and each.id not in items]
    advice: list[str] = []
    for item in new:
        if item.status != "done":
            continue
        near = _near_misses(item, others, handoff.branch) if len(advice) < _ITEMS_COMPARED else []
        if near:
            del items[item_id(item, handoff.branch)]
            choices = " or ".join(_named(each, handoff.branch) for each in near)
            advice.append(
                f"No open task here is called {item.name!r}, so it was not saved as done. "
                f"If you meant {choices}, save `--done {short(near[0].id)}`."
            )
        else:
            advice.append(f"No open task is called {item.name!r}.")
    return list(items.values()), advice


def about_items(state: State, handoff: Handoff, closed: Sequence[Target]) -> list[str]:
    """A sentence on each new item that is much like an open one."""
    new = _new_items(state, handoff, closed)
    touched = {item_id(item, handoff.branch) for item in handoff.items} | {target.id for target in closed}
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
    return similar[:_SIMILAR_NAMED]


def about_goals(state: State, handoff: Handoff) -> list[str]:
    """A sentence on each goal whose last open step this handoff has just finished."""
    done = set(finished_ids(handoff))
    return [
        f"Every step of the {item_target(goal)} is done, so it ends once they have landed. "
        f"To end it now, save `--done {short(goal.id)}`."
        for goal in state.of_kind("goal")
        if not goal.steps and not done.isdisjoint(goal.finished)
    ]


def _new_items(state: State, handoff: Handoff, closed: Sequence[Target]) -> list[Item]:
    """Those that are not open, be it under an id that this save closes."""
    closed_names = {target.text for target in closed}
    unopened = [item for item in handoff.items if not state.is_open(item_id(item, handoff.branch))]
    return [item for item in unopened if item.name not in closed_names]


def _near_misses(done: Item, others: Sequence[OpenItem], branch: str) -> list[OpenItem]:
    """The open tasks and goals whose names are most like this one: the likest first, then this branch's."""
    typed = done.name[:_COMPARED_LENGTH].casefold()
    ranked = []
    for other in others:
        name = other.name[:_COMPARED_LENGTH].casefold()
        matcher = SequenceMatcher(None, typed, name)
        likeness = matcher.ratio() if matcher.quick_ratio() >= _ALIKE else 0
        if likeness >= _ALIKE or _overlap(_stems(typed, "task"), _stems(name, "task"), "task"):
            ranked.append((likeness, applies_to(other, branch), other))
    ranked.sort(key=lambda each: each[:2], reverse=True)
    return [other for _, _, other in ranked[:_SIMILAR_NAMED]]


def _named(item: OpenItem, branch: str) -> str:
    place = "" if applies_to(item, branch) else f" on {item.branch}"
    return f"{item.name[:_COMPARED_LENGTH]!r} [{short(item.id)}]{place}"


def _most_alike(item: Item, others: Sequence[OpenItem], branch: str) -> OpenItem | None:
    """The open item most like a new one, if any is alike. Of equals, the newest."""
    closest = None
    best = 0.0
    for other in reversed(others):
        is_elsewhere = (other.scope or other.kind == "task") and not applies_to(other, branch)
        if is_elsewhere or other.kind not in _COMPARED_KINDS[item.kind]:
            continue
        likeness = _overlap(_stems(item.name, item.kind), _stems(other.name, item.kind), item.kind)
        are_decisions = item.kind == other.kind == "decision"
        if not likeness and are_decisions and _are_alternatives(item.name, other.name):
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
    words = set(re.findall(r"\w+", text[:_COMPARED_LENGTH].casefold())) - _FILLER
    if kind == "task":
        words -= _TASK_VERBS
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
