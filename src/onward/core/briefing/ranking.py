"""Sorting a situation's notes, tasks and statuses by how much they matter to the next session."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onward.core.briefing.inputs import Bead, Drift, Situation, Status, Tracker
from onward.core.ids import named_id
from onward.core.record import Record, replace
from onward.core.state import Note, OpenItem, State, applies_to
from onward.core.text import words_in
from onward.core.times import DAY

DORMANT_AFTER = 14 * DAY
DECISIONS_LAST = 30 * DAY
_HEALTHY_WORDS = (
    "ok",
    "up",
    "fine",
    "healthy",
    "connected",
    "running",
    "active",
    "working",
    "scheduled",
    "enabled",
)


class Notes(Record):
    """Open notes by where they stand, each group newest first."""

    lead: Sequence[Note]  # one, or none
    here: Sequence[Note]
    elsewhere: Sequence[Note]  # the newest of each other branch
    past: Sequence[Note]  # the newest of each merged or vanished branch


class Tasks(Record):
    """Open tasks by status, each group newest first."""

    blocked: Sequence[OpenItem]
    active: Sequence[OpenItem]
    pending: Sequence[OpenItem]
    dormant: Sequence[OpenItem]


def newest_first(state: State, rows: Sequence[Note]) -> list[Note]:
    """The state's notes with others' rows among them. Our own keep their order, even under a wrong clock."""
    if rows and (rows[0].time or 0) > (rows[-1].time or 0):
        rows = rows[::-1]
    dated = [(row.time or 0, row) for row in rows]
    latest = 0.0
    for note in state.notes.values():
        latest = max(latest, note.time or 0)
        dated.append((latest, note))
    dated.sort(key=lambda pair: pair[0])
    return [note for _, note in reversed(dated)]


def candidates(notes: Sequence[Note], branch: str, default_branch: str, most: int) -> list[Note]:
    """The notes that a briefing might show, so that only their files and branches need looking at."""
    here = [note for note in notes if applies_to(note, branch)]
    default = [note for note in notes if note.branch == default_branch != branch]
    others = _one_per_branch(note for note in notes if not applies_to(note, branch, default_branch))
    return list({note.id: note for note in (*here[:most], *default[:2], *others[:most])}.values())


def sort_notes(situation: Situation) -> Notes:
    """Lead with this branch's newest note, else the default branch's. The reader's own role goes first."""
    notes = [note for note in situation.notes if note.id in situation.drift]
    here = [note for note in notes if applies_to(note, situation.branch)]
    # A note from a detached HEAD may be about any branch, so it gives way to this branch's own.
    choice = (
        [note for note in here if note.branch == situation.branch or not note.commit]
        or here
        or [note for note in notes if note.branch == situation.default_branch]
    )
    role = situation.agent.casefold()
    lead = ([note for note in choice if role and note.agent.casefold() == role] or choice)[:1]
    rest = [note for note in notes if not lead or note is not lead[0]]
    others = _one_per_branch(note for note in rest if not applies_to(note, situation.branch))
    is_past = {note.id: situation.drift[note.id].merged or situation.drift[note.id].gone for note in others}
    return Notes(
        lead=lead,
        here=[note for note in rest if applies_to(note, situation.branch)],
        elsewhere=[note for note in others if not is_past[note.id]],
        past=[note for note in others if is_past[note.id]],
    )


def sort_tasks(situation: Situation) -> Tasks:
    """This branch's tasks come first. A task that the tracker shows is left to the tracker."""
    beads = open_beads(situation)
    tasks = [task for task in situation.state.of_kind("task") if not any(_is(task, bead) for bead in beads)]
    tasks.sort(key=lambda task: not applies_to(task, situation.branch))
    fresh = [task for task in tasks if situation.now - task.time < DORMANT_AFTER]
    dormant = [
        task for task in tasks if situation.now - task.time >= DORMANT_AFTER and task.status != "blocked"
    ]
    return Tasks(
        blocked=[task for task in tasks if task.status == "blocked"],
        active=[task for task in fresh if task.status == "active"],
        pending=[task for task in fresh if task.status == "pending"],
        dormant=sorted(dormant, key=lambda task: task.status != "active"),
    )


def open_beads(situation: Situation) -> list[Bead]:
    """The tracker's issues that are in progress or blocked."""
    return [bead for bead in situation.tracker.beads if bead.status != "closed"] if situation.tracker else []


def with_closed_beads(
    drift: dict[str, Drift], notes: Sequence[Note], tracker: Tracker | None
) -> dict[str, Drift]:
    """The notes' drift, with the beads that they name and that have closed since."""
    closed = [bead for bead in tracker.beads if bead.status == "closed"] if tracker else []
    for note in notes if closed else ():
        words = words_in(note.summary)
        reasons = [
            f"{bead.id} closed"
            for bead in closed
            if bead.id.casefold() in words
            and (bead.closed_at is None or bead.closed_at >= int(note.time or 0))
        ]
        drift[note.id] = replace(drift[note.id], reasons=[*reasons, *drift[note.id].reasons])
    return drift


def merge_statuses(state: State, reported: Sequence[Status]) -> list[Status]:
    """What hosts report with what agents saved: failures first, then jobs by their next run."""
    merged = {named_id(status.kind, status.name): status for status in reported}
    for fact in (*state.of_kind("platform"), *state.of_kind("cron")):
        failing = fact.detail.casefold().partition(" ")[0].strip(".,;:") not in _HEALTHY_WORDS
        saved = Status(
            kind=fact.kind, name=fact.name, state=fact.detail, checked_at=fact.time, failing=failing
        )
        key = named_id(fact.kind, fact.name)
        merged[key] = _combine(merged[key], saved) if key in merged else saved
    return sorted(merged.values(), key=lambda status: (not status.failing, status.next_run or float("inf")))


def _combine(reported: Status, saved: Status) -> Status:
    # A host calls a rate-limited platform connected, so neither word replaces the other.
    if saved.state.casefold() == reported.state.casefold():
        return reported
    return replace(
        reported,
        state=f"{saved.state}; the host says {reported.state}",
        checked_at=min(saved.checked_at, reported.checked_at),
        failing=reported.failing or saved.failing,
    )


def _is(task: OpenItem, bead: Bead) -> bool:
    return bead.id.casefold() in words_in(task.name) or task.id == named_id("t", bead.title)


def _one_per_branch(notes: Iterable[Note]) -> list[Note]:
    newest: dict[str, Note] = {}
    for note in notes:
        newest.setdefault(note.branch, note)
    return list(newest.values())
