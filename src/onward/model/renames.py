"""A branch that was renamed keeps its notes and items. The handoffs, and so the state, keep the old name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from onward.model.record import replace
from onward.model.state import Note, OpenItem, State

Rename = tuple[int, str, str]  # when, from, to
OnBranch = TypeVar("OnBranch", Note, OpenItem)


def with_renames(state: State, renames: Sequence[Rename]) -> State:
    """A copy of the state with today's branch names. The renames come oldest first."""
    return replace(
        state,
        notes={key: _renamed(note, renames) for key, note in state.notes.items()},
        facts={key: _renamed(fact, renames) for key, fact in state.facts.items()},
    )


def _renamed(record: OnBranch, renames: Sequence[Rename]) -> OnBranch:
    for when, old, new in renames:
        # A name can be used again, for another branch.
        if record.branch == old and int(record.time or 0) <= when:
            record = replace(record, branch=new)
    return record
