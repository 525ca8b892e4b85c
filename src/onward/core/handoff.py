"""The handoff: one immutable record of what a session changed."""

from __future__ import annotations

from collections.abc import Sequence

from onward.core.ids import named_id
from onward.core.kinds import KINDS
from onward.core.record import Record

FORMAT = 1
MAX_BYTES = 64 * 1024


class Item(Record):
    """One statement about the project."""

    kind: str
    name: str  # a task's, platform's or job's name; else the statement or command itself
    status: str = ""  # tasks only
    detail: str = ""  # why it is blocked or rejected, or the state of a platform or job


class Row(Record):
    """A Session Continuity row that someone else wrote, kept by the handoff that closed it."""

    timestamp: str
    agent: str
    summary: str


class File(Record):
    """What a file held when a note was written."""

    path: str  # relative to the project, with forward slashes
    fingerprint: str  # empty if there was no such file
    changed: bool = False  # part of the work, not merely named


class Handoff(Record):
    """A note, items and closes, with the evidence that onward added."""

    id: str
    order: int  # above that of every handoff that its author had seen
    timestamp: str
    agent: str = ""
    host: str = ""
    user: str = ""
    session: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False  # the branch had commits that the default branch lacked
    summary: str = ""
    items: Sequence[Item] = ()
    closes: Sequence[str] = ()
    rows: Sequence[Row] = ()
    files: Sequence[File] = ()
    forgotten: bool = False


def item_id(item: Item, branch: str) -> str:
    """Items with the same id replace each other. Each branch has one verify command."""
    return named_id(KINDS[item.kind].letter, branch if item.kind == "verify" else item.name)


def tombstone(handoff: Handoff) -> Handoff:
    """What stays of a forgotten handoff: its place in the order, and what it closed or finished."""
    finished = [item_id(item, handoff.branch) for item in handoff.items if item.status == "done"]
    return Handoff(
        id=handoff.id,
        order=handoff.order,
        timestamp=handoff.timestamp,
        session=handoff.session,
        closes=[*handoff.closes, *finished],
        forgotten=True,
    )
