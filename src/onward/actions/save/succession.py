"""Which notes a new note carries on, and so retires."""

from collections.abc import Collection

from onward.model.handoff import Handoff, item_id
from onward.model.state import Note, State


def continued_notes(state: State, handoff: Handoff, shown: Collection[str]) -> list[Note]:
    """The session's own earlier notes, and those that it was shown and whose work it continues."""
    if not handoff.summary:
        return []
    tasks = {item_id(item, handoff.branch) for item in handoff.items if item.kind == "task"}
    return [
        note
        for note in state.notes.values()
        if (handoff.session and note.session == handoff.session)
        or (note.id in shown and _follows(note, handoff, tasks))
    ]


def _follows(note: Note, handoff: Handoff, tasks: set[str]) -> bool:
    same_role = note.agent.casefold() == handoff.agent.casefold()
    if note.tasks:
        return (same_role or not note.agent or not handoff.agent) and not tasks.isdisjoint(note.tasks)
    return same_role and note.branch == handoff.branch
