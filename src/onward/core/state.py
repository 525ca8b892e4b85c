"""State: what is open, as a pure fold over the set of handoffs."""

from __future__ import annotations

from onward.core.record import Record
from onward.core.times import from_iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from onward.core.handoff import File, Handoff

from onward.core.handoff import item_id

REMEMBERED_SESSIONS = 100


class Note(Record):
    """An open note: a handoff's summary, or a row that someone else wrote."""

    id: str
    timestamp: str | None  # as written; a row may have only a date, or none
    time: float | None
    summary: str
    agent: str = ""
    host: str = ""
    user: str = ""
    session: str = ""
    branch: str = ""
    commit: str = ""
    ahead: bool = False
    tasks: Sequence[str] = ()  # ids of the tasks that it left open
    files: Sequence[File] = ()
    document: str = ""  # for someone else's row, the path that holds it


class Fact(Record):
    """The latest word on an open item."""

    id: str
    kind: str
    name: str
    status: str = ""
    detail: str = ""
    time: float
    since: float  # when it got this status
    agent: str = ""
    branch: str = ""
    handoff: str = ""  # empty for what a host reported


class State(Record):
    """Everything open. Each dict runs from oldest to newest."""

    notes: dict[str, Note]
    facts: dict[str, Fact]
    saves: dict[str, float]  # session id: when it last saved
    dismissed: dict[str, float]  # id of an unsaved session's notice: when it was closed
    order: int = 0  # of the last handoff
    latest: str = ""  # the last handoff's id
    time: float = 0  # and its time
    omitted: int = 0  # old decisions and rejections that `trim` left out

    def of_kind(self, kind: str) -> list[Fact]:
        """The open items of one kind, newest first."""
        return [fact for fact in reversed(self.facts.values()) if fact.kind == kind]


def in_order(handoffs: Iterable[Handoff]) -> list[Handoff]:
    """The handoffs once each, oldest first. A tombstone beats every copy; else the first copy wins."""
    by_id: dict[str, Handoff] = {}
    for handoff in handoffs:
        if handoff.forgotten or handoff.id not in by_id:
            by_id[handoff.id] = handoff
    return sorted(by_id.values(), key=lambda handoff: (handoff.order, handoff.id))


def fold(handoffs: Iterable[Handoff]) -> State:
    """The state that these handoffs add up to, whatever order they come in."""
    state = State(notes={}, facts={}, saves={}, dismissed={})
    for handoff in in_order(handoffs):
        apply(state, handoff)
    return state


def apply(state: State, handoff: Handoff) -> None:
    """Advance the state by a handoff that orders after all those in it."""
    raise NotImplementedError
