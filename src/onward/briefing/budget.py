"""Spending a number of bytes on sections of items, so that no section or item crowds out the others."""

from collections.abc import Callable, Sequence
from typing import Any

from onward.model.text import size

# When the essential items are far from fitting anyway, this share goes to the other sections' first items.
RESERVE = 0.1
# An item cut shorter than this says too little to be worth its bytes.
SHORTEST = 70
# Enough for a note's byline and next step, or a blocker and its reason.
BRIEF = 200


class Section:
    """Items of one kind, best first. With a label they share a line; without, each has its own."""

    def __init__(
        self,
        items: Sequence[Any],
        describe: Callable[[Any, int], str],
        *,
        each: int,
        essential: bool = False,
        urgent: int = 0,
        label: str = "",
        grows: bool = True,
    ) -> None:
        self.items = items
        self.describe = describe  # an item in at most so many bytes
        self.each = each  # what an item gets before any item gets more
        self.essential = essential
        self.urgent = urgent  # when room is short, so many items go before all that is not urgent
        self.label = label
        self.grows = grows
        self.texts: list[str] = []

    @property
    def placed(self) -> Sequence[Any]:
        """The items that got room."""
        return self.items[: len(self.texts)]

    @property
    def left_out(self) -> int:
        """How many items got none."""
        return len(self.items) - len(self.texts)

    def render(self) -> list[str]:
        """The lines for the items that got room."""
        if self.label and self.texts:
            return [self.label + "; ".join(self.texts)]
        return self.texts

    def add(self, room: int, *, squeeze: bool = False) -> int:
        """Take the next item if it fits, and return the bytes used. With `squeeze` it is cut to fit."""
        if len(self.texts) == len(self.items):
            return 0
        overhead = size(self.label + "\n")
        if self.label and self.texts:
            overhead = size("; ")
        limit = self.each
        if squeeze:
            limit = max(min(limit, room - overhead), SHORTEST)
        text = self.describe(self.items[len(self.texts)], limit)
        if size(text) + overhead > room:
            return 0
        self.texts.append(text)
        return size(text) + overhead

    def fill(self, room: int) -> int:
        """Take items uncut for as long as they fit, and return the bytes used."""
        used = 0
        while True:
            cost = self.add(room - used)
            if not cost:
                return used
            used += cost

    def grow(self, room: int, up_to: int) -> int:
        """Let items that were cut have up to so many bytes each, and return the bytes used."""
        used = 0
        for index, text in enumerate(self.texts):
            if self.grows and "…" in text:
                longer = self.describe(self.items[index], min(up_to, size(text) + room - used))
                extra = size(longer) - size(text)
                if 0 < extra <= room - used:
                    self.texts[index] = longer
                    used += extra
        return used


def spend(sections: Sequence[Section], room: int) -> None:
    """Fill the sections, which come in order of importance, with no more than `room` bytes."""
    essential = [section for section in sections if section.essential]
    others = [section for section in sections if not section.essential]
    reserve = 0 if _all_fit(essential, int(room * (1 + RESERVE))) else int(room * RESERVE)
    if not _all_fit(essential, room):
        room -= _add_urgent(essential, room)
    room -= _add_firsts(essential, room)
    room -= _take_turns(essential, room - reserve)
    for section in others:
        used = section.add(min(room, reserve), squeeze=True)
        room -= used
        reserve -= used
    room -= _take_turns(essential, room)  # with what the others left of the reserve
    room -= _add_firsts(others, room)
    for section in essential:
        room -= section.grow(room // 2, up_to=2 * section.each)
    room -= _take_turns(others, room)
    for section in sections:
        room -= section.grow(room, up_to=room + 2 * section.each)


def _add_firsts(sections: Sequence[Section], room: int) -> int:
    """Give each section that is still empty its first item, cut to fit."""
    used = 0
    for section in sections:
        if not section.texts:
            used += section.add(room - used, squeeze=True)
    return used


def _add_urgent(sections: Sequence[Section], room: int) -> int:
    """Give the urgent items a short line each, every section's first before any one's second."""
    due = {section: min(section.urgent, len(section.items)) for section in sections}
    turns = []
    for turn in range(max(due.values())):
        turns += [section for section in sections if turn < due[section]]
    used = 0
    for section in turns:
        share = max(room // len(turns), BRIEF) if section.grows else room
        used += section.add(min(room - used, share), squeeze=True)
    return used


def _all_fit(sections: Sequence[Section], room: int) -> bool:
    for section in sections:
        for item in section.items:
            room -= size(section.describe(item, section.each)) + 2
            if room < 0:
                return False
    return True


def _take_turns(sections: Sequence[Section], room: int) -> int:
    """Give each next item to the section that has had the fewest bytes, until nothing more fits."""
    had = {section: sum(map(size, section.texts)) for section in sections}
    used = 0
    while had:
        section = min(had, key=lambda each: had[each])
        cost = section.add(room - used)
        if cost:
            had[section] += cost
            used += cost
        else:
            del had[section]
    return used
