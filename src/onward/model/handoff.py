"""The handoff: one immutable record of what a session changed."""

from __future__ import annotations

from collections.abc import Sequence

from onward.model.ids import named_id
from onward.model.kinds import KINDS
from onward.model.record import Record

FORMAT = 2  # the newest that this version reads
MAX_BYTES = 64 * 1024


class Item(Record):
    """One statement about the project."""

    kind: str
    name: str  # a task's, platform's or job's name; else the statement or command itself
    status: str = ""  # a task's; a goal's only when it is done
    detail: str = ""  # why it is blocked or rejected, or the state of a platform or job
    scope: str = ""  # "branch" if it belongs to the handoff's branch alone
    until: str = ""  # when it ends, in ISO 8601


class Edit(Record):
    """New words for a note or item."""

    target: str  # its id
    text: str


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
    because: str = ""  # why it closes what it does
    edits: Sequence[Edit] = ()
    undoes: str = ""  # the id of a handoff that no longer counts
    past_goals: Sequence[str] = ()  # ids of goals that had ended with their branch, and get none of its tasks


def item_id(item: Item, branch: str) -> str:
    """Items with the same id replace each other. Each branch has one verify command."""
    if item.kind == "verify":
        return named_id("v", branch)
    return named_id(KINDS[item.kind].letter, f"{branch}\0{item.name}" if item.scope else item.name)


def format_of(handoff: Handoff) -> int:
    """The oldest format that can hold the handoff, so that as many versions as possible read it."""
    is_new = any(KINDS[item.kind].format > 1 or item.scope or item.until for item in handoff.items)
    return 2 if is_new or handoff.because or handoff.edits or handoff.undoes else 1


def finished_ids(handoff: Handoff) -> list[str]:
    """The ids of the tasks and goals that a handoff marks done."""
    return [item_id(item, handoff.branch) for item in handoff.items if item.status == "done"]


def tombstone(handoff: Handoff) -> Handoff:
    """What stays of a forgotten handoff: its place in the order, and what it closed, finished or undid."""
    return Handoff(
        id=handoff.id,
        order=handoff.order,
        timestamp=handoff.timestamp,
        session=handoff.session,
        closes=[*handoff.closes, *finished_ids(handoff)],
        forgotten=True,
        undoes=handoff.undoes,
    )
