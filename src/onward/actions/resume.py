"""`onward resume`: the briefing, and the whole state behind it."""

import time
from collections.abc import Sequence
from typing import Any

from onward.core.briefing import ranking
from onward.core.briefing.inputs import Situation, Status
from onward.core.briefing.render import SMALLEST_BUDGET, brief
from onward.core.errors import UsageError
from onward.core.ids import short
from onward.core.record import Record, fields, replace
from onward.core.state import Note, OpenItem
from onward.core.times import to_iso
from onward.project.root import Folder, find_project
from onward.project.session_log import store_session
from onward.project.store import load_state, load_whole_state
from onward.runtime.gather import Gatherer, after_briefing
from onward.runtime.identity import identify

Entries = Sequence[dict[str, Any]]


class Resumed(Record):
    """Where a project stands. Only `text` is cut to the budget; each list is newest first."""

    headline: str
    notes: Entries
    tasks: Entries
    constraints: Entries
    decisions: Entries
    rejected: Entries
    platforms: Entries
    crons: Entries
    verify: Entries
    beads: Entries
    quotes: Entries
    unsaved: Entries
    recent_sessions: Sequence[str]
    problems: Sequence[str]
    text: str
    budget: int
    opted_in: bool


def resume(
    *,
    project: Folder = ".",
    agent: str = "",
    session: str = "",
    host: str = "",
    budget: int | None = None,
    whole: bool = True,
) -> Resumed:
    """Brief a session. Reading consumes nothing, and before `init` it writes nothing in the project.

    Without `whole`, the lists may lack old decisions and rejections, which spares reading a long history.
    """
    if budget is not None and budget < SMALLEST_BUDGET:
        raise UsageError(f"A briefing does not fit in {budget} bytes", f"give it at least {SMALLEST_BUDGET}")
    found, now = find_project(project), time.time()
    loaded = load_whole_state(found) if whole else load_state(found)
    reader = identify(found, session, now, host)
    gatherer = Gatherer(found, loaded, reader, now, quick=False)
    budget = budget or max(gatherer.config.budget, SMALLEST_BUDGET)
    situation = replace(gatherer.situation(None, name_project=find_project().root != found.root), agent=agent)
    briefing = brief(situation, budget)
    if reader.id and found.is_opted_in():
        store_session(found, after_briefing(reader, situation, briefing))
    return Resumed(
        headline=briefing.headline,
        text=briefing.text,
        budget=budget,
        opted_in=found.is_opted_in(),
        **_in_full(situation),
    )


def _in_full(situation: Situation) -> dict[str, Any]:
    state = situation.state
    statuses = ranking.merge_statuses(state, situation.statuses)
    return {
        "notes": [_note(note, situation.drift[note.id].reasons) for note in situation.notes],
        "tasks": [
            _fact(task, name=task.name, status=task.status, reason=task.detail or None)
            for task in state.of_kind("task")
        ],
        "constraints": [_fact(fact, text=fact.name) for fact in state.of_kind("constraint")],
        "decisions": [_fact(fact, text=fact.name) for fact in state.of_kind("decision")],
        "rejected": [
            _fact(fact, approach=fact.name, reason=fact.detail) for fact in state.of_kind("rejected")
        ],
        "platforms": [_status(status) for status in statuses if status.kind == "platform"],
        "crons": [_status(status) for status in statuses if status.kind == "cron"],
        "verify": [_fact(fact, command=fact.name) for fact in state.of_kind("verify")],
        "beads": [
            {"id": bead.id, "title": bead.title, "status": bead.status}
            for bead in ranking.open_beads(situation)
        ],
        "quotes": [{"source": quote.source, "text": quote.text} for quote in situation.quotes],
        "unsaved": [_unsaved(fields(work)) for work in situation.recovery.unsaved],
        "recent_sessions": list(situation.recovery.recent),
        "problems": situation.problems,
    }


def _note(note: Note, stale: Sequence[str]) -> dict[str, Any]:
    return {
        "id": short(note.id),
        "timestamp": note.timestamp,
        "agent": note.agent or None,
        "host": note.host or None,
        "summary": note.summary,
        "branch": note.branch or None,
        "stale": list(stale),
    }


def _fact(fact: OpenItem, **content: str | None) -> dict[str, Any]:
    origin = {"timestamp": to_iso(fact.time), "agent": fact.agent or None, "branch": fact.branch or None}
    return {"id": short(fact.id), **content, **origin}


def _status(status: Status) -> dict[str, Any]:
    return {
        "name": status.name,
        "state": status.state,
        "checked_at": to_iso(status.checked_at),
        "next_run": None if status.next_run is None else to_iso(status.next_run),
    }


def _unsaved(work: dict[str, Any]) -> dict[str, Any]:
    work["timestamp"] = to_iso(work.pop("time"))
    return {key: list(value) if isinstance(value, tuple) else value for key, value in work.items()}
