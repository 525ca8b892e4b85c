"""Finding the open thing that an id or a name means."""

import time
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from onward.core.errors import OnwardError
from onward.core.handoff import ITEM_KINDS, Handoff, item_id
from onward.core.ids import matches, named_id, short
from onward.core.record import Record
from onward.core.state import Fact, Note, State, fold
from onward.core.text import clip, one_line
from onward.project.root import Project
from onward.project.store import read_all


class Target(Record):
    """Something that can be closed."""

    id: str
    kind: str  # "note", "unsaved session" or a kind of item
    text: str

    def __str__(self) -> str:
        shown = self.id if self.kind == "unsaved session" else short(self.id)
        return f"{self.kind} [{shown}] {clip(one_line(self.text), 70)}"


def of_note(note: Note) -> Target:
    """A note as a target."""
    return Target(id=note.id, kind="note", text=note.summary)


def find_open(project: Project, state: State, rows: Sequence[Note], typed: str) -> list[Target]:
    """What `typed` means; nothing if that is closed already. Raises if it is unknown or ambiguous."""
    notes, facts = [*state.notes.values(), *rows], list(state.facts.values())
    found = _matching(notes, facts, typed) or _unsaved(project, state, typed)
    if not found:
        handoffs = read_all(project)[0]
        found = _matching([], list(fold(handoffs).facts.values()), typed)
        if not found and not _was_open(state, handoffs, typed):
            raise OnwardError(f"Nothing open is called {typed!r}: {_hint(state, typed)}.")
    if len(found) > 1:
        choices = " or ".join(f"{target.id} ({target.kind})" for target in found)
        raise OnwardError(f"{typed!r} could mean several things: use {choices}.")
    return found


def near_names(state: State, typed: str, kinds: Sequence[str] = ("task",)) -> list[str]:
    """The open names most like this one."""
    names = {fact.name.casefold(): fact.name for fact in state.facts.values() if fact.kind in kinds}
    wanted = typed.casefold()[:200]
    containing = [name for name in names if wanted in name or name in wanted]
    return [
        names[name] for name in dict.fromkeys([*get_close_matches(wanted, names, cutoff=0.5), *containing])
    ][:3]


def _matching(notes: Sequence[Note], facts: Sequence[Fact], typed: str) -> list[Target]:
    named = {named_id(letter, typed) for letter in ITEM_KINDS.values()}
    return [
        *{note.id: of_note(note) for note in notes if matches(typed, note.id)}.values(),
        *(
            Target(id=fact.id, kind=fact.kind, text=fact.name)
            for fact in facts
            if matches(typed, fact.id) or (fact.name == typed if fact.kind == "verify" else fact.id in named)
        ),
    ]


def _unsaved(project: Project, state: State, typed: str) -> list[Target]:
    from onward.recall.recovery import recover

    return [
        Target(id=work.id, kind="unsaved session", text=f"from {work.host}")
        for work in recover(project, state, time.time(), asking=None, quick=False).unsaved
        if matches(typed, work.id) or typed == work.session
    ]


def _was_open(state: State, handoffs: Sequence[Handoff], typed: str) -> bool:
    named = {named_id(letter, typed) for letter in ITEM_KINDS.values()}
    return any(key in named or matches(typed, key) for key in (*state.dismissed, *_ids_in(handoffs)))


def _ids_in(handoffs: Sequence[Handoff]) -> Iterator[str]:
    for handoff in handoffs:
        yield handoff.id
        yield from handoff.closes
        yield from (item_id(item, handoff.branch) for item in handoff.items)


def _hint(state: State, typed: str) -> str:
    if near := near_names(state, typed, ("task", "platform", "cron")):
        return f"use {' or '.join(map(repr, near))} if you meant that"
    return "see `onward resume` for the ids and names"
