"""Which statements of a handoff no longer hold. The index keeps the words; the project's state decides."""

import os
import time

from onward.index.turns import cleaned, item_text
from onward.model.errors import OnwardError
from onward.model.handoff import Item, item_id
from onward.model.state import State
from onward.project.root import Project, find_project
from onward.project.store import load_state
from onward.project.store.handoff_files import name_of, read_files


def closed_lines(handoff_id: str, folder: str, here: Project | None) -> set[str]:
    """A handoff's indexed lines whose items were closed, reworded or restated differently since."""
    for project in (here, find_project(folder) if os.path.isdir(folder) else None):
        try:
            if project and project.is_opted_in():
                for handoff in read_files(project, [name_of(handoff_id)]).handoffs:
                    state = load_state(project).state
                    ended = [item for item in handoff.items if _has_ended(item, handoff.branch, state)]
                    return {cleaned(item_text(item)) for item in ended}
        except (OnwardError, OSError):
            continue
    return set()  # the index has the last copy, and nothing tells what became of it


def _has_ended(item: Item, branch: str, state: State) -> bool:
    key = item_id(item, branch)
    if item.status == "done" or f"{key} " in state.trimmed:
        return False
    now = state.facts.get(key)
    if not now or now.has_expired(time.time()):
        return True
    return item.kind != "task" and (now.status, now.detail or item.detail) != (item.status, item.detail)
