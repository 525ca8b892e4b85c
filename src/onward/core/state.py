"""State: what is open, as a pure fold over the set of handoffs."""

from __future__ import annotations

from onward.core.handoff import item_id
from onward.core.ids import kind_of
from onward.core.kinds import KINDS
from onward.core.record import Record
from onward.core.times import from_iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Protocol

    from onward.core.handoff import File, Handoff, Item

    class OnBranch(Protocol):
        branch: str


REMEMBERED_SESSIONS = 200
# More decisions, or rejections, than a briefing has room for.
KEPT_OF_A_KIND = 60
_URGENCY = {"active": 1, "blocked": 2}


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


class OpenItem(Record):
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
    notes: Sequence[str] = ()  # ids of the notes that left this task open


class State(Record):
    """Everything open. Each dict runs from oldest to newest."""

    notes: dict[str, Note]
    facts: dict[str, OpenItem]
    saves: dict[str, float]  # session id: when it last saved
    dismissed: dict[str, float]  # id of an unsaved session's notice, or of a row: when it was closed
    order: int = 0  # of the last handoff
    latest: str = ""  # the last handoff's id
    time: float = 0  # and its time
    trimmed: str = ""  # ids of what `trim` left out, in one string because that loads at once

    @property
    def omitted(self) -> int:
        """How many old decisions and rejections `trim` left out."""
        return self.trimmed.count(" ")

    def of_kind(self, kind: str) -> list[OpenItem]:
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
    moment = _moment(handoff)
    items = {item_id(item, handoff.branch): item for item in handoff.items}
    finished = [key for key, item in items.items() if item.status == "done"]
    still_open = {key: item for key, item in items.items() if item.status != "done"}
    closed = [fact for key in (*handoff.closes, *finished) if (fact := _close(state, key, moment))]
    # Read newest first, one save's items of a status are then in the order that they were given.
    by_urgency = sorted(still_open, key=lambda key: -_URGENCY.get(items[key].status, 0))
    for key in reversed(by_urgency):
        _restate(state, key, items[key], handoff, moment)
    for task in closed:
        _retire_finished_notes(state, task)
    if handoff.summary:
        tasks = [key for key, item in still_open.items() if item.kind == "task"]
        state.notes[handoff.id] = _note(handoff, moment, tasks)
    if handoff.session and (handoff.summary or handoff.items or handoff.forgotten):
        _remember(state.saves, handoff.session, moment)
    state.order, state.latest, state.time = handoff.order, handoff.id, moment


def trim(state: State) -> None:
    """Drop the text of all but the newest decisions and rejections, which otherwise grow without end."""
    old = [
        fact.id for name, kind in KINDS.items() if kind.ages for fact in state.of_kind(name)[KEPT_OF_A_KIND:]
    ]
    for key in old:
        del state.facts[key]
    state.trimmed += "".join(f"{key} " for key in old)


def _moment(handoff: Handoff) -> float:
    # The order is the time in milliseconds, unless somebody's clock ran ahead.
    second = from_iso(handoff.timestamp)
    return handoff.order / 1000 if handoff.order // 1000 == second else second


def _close(state: State, key: str, moment: float) -> OpenItem | None:
    if kind_of(key) in ("session", "row"):
        _remember(state.dismissed, key, moment)
    state.notes.pop(key, None)
    return _take(state, key)


def _take(state: State, key: str) -> OpenItem | None:
    state.trimmed = state.trimmed.replace(f"{key} ", "")
    return state.facts.pop(key, None)


def _restate(state: State, key: str, item: Item, handoff: Handoff, moment: float) -> None:
    earlier = _take(state, key)
    notes = [note for note in earlier.notes if note in state.notes] if earlier else []
    state.facts[key] = OpenItem(
        id=key,
        kind=item.kind,
        name=item.name,
        status=item.status,
        detail=item.detail,
        time=moment,
        since=earlier.since if earlier and item.status and earlier.status == item.status else moment,
        agent=handoff.agent,
        branch=handoff.branch,
        handoff=handoff.id,
        notes=[*notes, handoff.id] if handoff.summary and item.kind == "task" else notes,
    )


def _retire_finished_notes(state: State, task: OpenItem) -> None:
    for key in task.notes:
        if key in state.notes and not any(
            other in state.facts and key in state.facts[other].notes for other in state.notes[key].tasks
        ):
            del state.notes[key]


def _note(handoff: Handoff, moment: float, tasks: Sequence[str]) -> Note:
    return Note(
        id=handoff.id,
        timestamp=handoff.timestamp,
        time=moment,
        summary=handoff.summary,
        agent=handoff.agent,
        host=handoff.host,
        user=handoff.user,
        session=handoff.session,
        branch=handoff.branch,
        commit=handoff.commit,
        ahead=handoff.ahead,
        tasks=tasks,
        files=handoff.files,
    )


def _remember(times: dict[str, float], key: str, moment: float) -> None:
    times.pop(key, None)
    times[key] = moment
    if len(times) > REMEMBERED_SESSIONS:
        del times[next(iter(times))]


def applies_to(record: OnBranch, *branches: str) -> bool:
    """Whether a note, item or session belongs to one of these branches. One with no branch belongs to all."""
    return not record.branch or record.branch in branches
