"""`onward resume`: the briefing, and the whole state behind it."""

import time
from collections.abc import Sequence
from typing import Any

from onward.briefing import ranking
from onward.briefing.gather import Gatherer, after_briefing
from onward.briefing.render import SMALLEST_BUDGET, brief
from onward.briefing.situation import Situation
from onward.briefing.unsaved import as_json
from onward.model.branches import BranchView, Ended
from onward.model.errors import OnwardError, UsageError
from onward.model.ids import short
from onward.model.record import Record, replace
from onward.model.reports import Status
from onward.model.state import Note, OpenItem, State
from onward.model.statuses import merge_statuses
from onward.model.times import to_iso
from onward.project.git.refs import Refs
from onward.project.root import Folder, Project, find_project
from onward.project.staleness import assess
from onward.project.store import load_state, load_whole_state
from onward.sessions.caller import identify
from onward.sessions.store import store_session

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
    goals: Entries = ()
    questions: Entries = ()
    answers: Entries = ()
    findings: Entries = ()
    own_rules: Sequence[str] = ()
    ended: Entries = ()


def resume(
    *,
    project: Folder = ".",
    agent: str = "",
    session: str = "",
    host: str = "",
    budget: int | None = None,
    whole: bool = True,
    branch: str = "",
) -> Resumed:
    """Brief a session. Reading consumes nothing, and before `init` it writes nothing in the project.

    Without `whole`, the lists may lack old decisions and rejections, which spares reading a long history.
    """
    if budget is not None and budget < SMALLEST_BUDGET:
        raise UsageError(f"A briefing does not fit in {budget} bytes", f"give it at least {SMALLEST_BUDGET}")
    found, now = find_project(project), time.time()
    loaded = load_whole_state(found) if whole else load_state(found)
    reader = identify(found, session, now, host)
    gatherer = Gatherer(found, loaded, reader, now, quick=False, branch=branch or None)
    if branch:
        _require_branch(found, gatherer.standing)
    budget = budget or gatherer.budget
    situation = replace(gatherer.situation(None, name_project=find_project().root != found.root), agent=agent)
    briefing = brief(situation, budget)
    if reader.id and not branch and found.is_opted_in():
        store_session(found, after_briefing(reader, situation, briefing))
    return Resumed(
        headline=briefing.headline,
        text=briefing.text,
        budget=budget,
        opted_in=found.is_opted_in(),
        notes=_notes(found, situation, gatherer.standing),
        **_in_full(situation, gatherer.standing),
    )


def _require_branch(project: Project, stands: BranchView) -> None:
    saved: list[Note | OpenItem] = [*stands.named.notes.values(), *stands.named.facts.values()]
    refs, branch = Refs(project), stands.branch
    if not (
        refs.tips(branch) or branch == refs.head().branch or any(each.branch == branch for each in saved)
    ):
        raise OnwardError(
            f"There is no branch {branch!r}, and nothing open was saved on one", "check the name"
        )


def _notes(project: Project, situation: Situation, stands: BranchView) -> Entries:
    """The notes that count, then those of ended branches, which say so."""
    ended = [note for each in stands.ended for note in reversed(each.notes) if note.id not in situation.drift]
    drift = {**assess(project, ended, stands), **situation.drift}
    return [_note(note, drift[note.id].reasons) for note in (*situation.notes, *ended)]


def _in_full(situation: Situation, stands: BranchView) -> dict[str, Any]:
    state = situation.state
    # A platform's or job's last known state leaves the text after a week, but is listed here with its time.
    last_known = {fact.id: fact for fact in stands.expired if not fact.until}
    statuses = merge_statuses(replace(state, facts=last_known | state.facts), situation.statuses)
    return {
        "goals": [_goal(goal, state) for goal in ranking.of_kind(situation, "goal")],
        "tasks": [
            _fact(
                task,
                name=task.name,
                status=task.status,
                reason=task.detail or None,
                goal=short(task.goal) if task.goal else None,
            )
            for task in state.of_kind("task")
        ],
        "questions": [_fact(fact, text=fact.name) for fact in state.of_kind("question")],
        "answers": [_fact(fact, question=fact.name, answer=fact.detail) for fact in state.of_kind("answer")],
        "findings": [_fact(fact, text=fact.name) for fact in state.of_kind("finding")],
        "own_rules": list(situation.own_rules),
        "ended": [_ended(ended) for ended in situation.ended],
        "constraints": [
            _fact(
                fact,
                text=fact.name,
                scope=fact.scope or "project",
                until=to_iso(fact.until) if fact.until else None,
            )
            for fact in state.of_kind("constraint")
        ],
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
        "unsaved": as_json(situation.recovery),
        "recent_sessions": list(situation.recovery.recent),
        "problems": situation.problems,
    }


def _note(note: Note, stale: Sequence[str]) -> dict[str, Any]:
    return {
        "id": short(note.id),
        "timestamp": note.timestamp,
        "agent": note.agent or None,
        "host": note.host or None,
        "user": note.user or None,
        "summary": note.summary,
        "branch": note.branch or None,
        "stale": list(stale),
    }


def _fact(fact: OpenItem, **content: object) -> dict[str, Any]:
    origin = {"timestamp": to_iso(fact.time), "agent": fact.agent or None, "branch": fact.branch or None}
    return {"id": short(fact.id), **content, **origin, "user": fact.user or None}


def _status(status: Status) -> dict[str, Any]:
    return {
        "name": status.name,
        "state": status.state,
        "checked_at": to_iso(status.checked_at),
        "next_run": None if status.next_run is None else to_iso(status.next_run),
    }


def _goal(goal: OpenItem, state: State) -> dict[str, Any]:
    step = state.next_step(goal)
    steps = [each.name for each in state.steps(goal)]
    return _fact(goal, name=goal.name, done=goal.done, total=goal.total, next=step and step.name, steps=steps)


def _ended(ended: Ended) -> dict[str, Any]:
    items = [{"id": short(item.id), "kind": item.kind, "text": item.name} for item in ended.items]
    return {"branch": ended.branch, "how": ended.how, "timestamp": to_iso(ended.time), "items": items}
