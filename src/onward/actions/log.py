"""`onward log`: every handoff, retired ones included."""

from collections.abc import Sequence

from onward.model.handoff import Handoff
from onward.model.record import Record
from onward.model.state import undone_ids
from onward.project.root import Folder, find_project
from onward.project.store import load_state, read_all


class Log(Record):
    """A project's history."""

    handoffs: Sequence[Handoff]  # newest first
    open_notes: Sequence[str]  # ids of those whose note is still open
    problems: Sequence[str]
    undone: Sequence[str] = ()  # ids of those that no longer count


def log(*, project: Folder = ".", agent: str = "") -> Log:
    """Read the history, or one role's part in it. Forgotten handoffs are left out."""
    found = find_project(project)
    handoffs, problems = read_all(found)
    listed = [handoff for handoff in reversed(handoffs) if not handoff.forgotten]
    if agent:
        listed = [handoff for handoff in listed if handoff.is_by(agent)]
    return Log(
        handoffs=listed,
        open_notes=list(load_state(found).state.notes),
        problems=[problem.message for problem in problems],
        undone=sorted(undone_ids(handoffs)),
    )
