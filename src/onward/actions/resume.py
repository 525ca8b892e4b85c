"""`onward resume`: the briefing, and the whole state behind it."""

import time
from collections.abc import Sequence
from typing import Any

from onward.briefing import ranking
from onward.briefing.gather import Gatherer, record_briefing
from onward.briefing.render import SMALLEST_BUDGET, brief
from onward.briefing.situation import Situation
from onward.briefing.unsaved import as_json
from onward.model.branches import BranchView, Ended
from onward.model.errors import OnwardError, UsageError
from onward.model.ids import short
from onward.model.record import Record
from onward.model.reports import Status
from onward.model.state import Note, OpenItem, State
from onward.model.statuses import merge_statuses
from onward.model.times import to_iso
from onward.project.branches import Branches
from onward.project.root import Folder, Project, find_project
from onward.project.staleness import assess
from onward.project.store import load_state, load_whole_state
from onward.sessions.lookup import identify

JsonObjects = Sequence[dict[str, Any]]


class Resumed(Record):
    """Where a project stands. Only `text` is cut to the budget; each list is newest first."""

    headline: str
    notes: JsonObjects
    tasks: JsonObjects
    constraints: JsonObjects
    decisions: JsonObjects
    rejected: JsonObjects
    platforms: JsonObjects
    crons: JsonObjects
    verify: JsonObjects
    beads: JsonObjects
    quotes: JsonObjects
    unsaved: JsonObjects
    recent_sessions: Sequence[str]
    problems: Sequence[str]
    text: str
    budget: int
    opted_in: bool
    goals: JsonObjects
    questions: JsonObjects
    answers: JsonObjects
    findings: JsonObjects
    own_rules: Sequence[str]
    ended: JsonObjects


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
    found = find_project(project)
    loaded = load_whole_state(found) if whole else load_state(found)
    reader = identify(found, session, host)
    gatherer = Gatherer(found, loaded, reader, time.time(), branch=branch or None)
    if branch:
        _require_branch(branch, gatherer.branches)
    spare = 0 if budget else gatherer.spare
    budget = budget or gatherer.budget
    is_elsewhere = find_project().root != found.root
    situation = gatherer.situation(None, name_project=is_elsewhere)
    situation.agent = agent or situation.agent
    briefing = brief(situation, budget, spare)
    if reader.id and not branch and found.is_opted_in():
        record_briefing(found, reader, situation, briefing)

    state = situation.state
    statuses = merge_statuses(state, situation.statuses)
    beads = ranking.open_beads(situation)
    return Resumed(
        headline=briefing.headline,
        text=briefing.text,
        budget=briefing.room,
        opted_in=found.is_opted_in(),
        notes=_notes(found, situation, gatherer.standing),
        goals=[_goal(goal, state) for goal in ranking.of_kind(situation, "goal")],
        tasks=[_task(task) for task in state.of_kind("task")],
        questions=[_item(item, text=item.name) for item in state.of_kind("question")],
        answers=[_item(item, question=item.name, answer=item.detail) for item in state.of_kind("answer")],
        findings=[_item(item, text=item.name) for item in state.of_kind("finding")],
        constraints=[_constraint(item) for item in state.of_kind("constraint")],
        decisions=[_item(item, text=item.name) for item in state.of_kind("decision")],
        rejected=[_item(item, approach=item.name, reason=item.detail) for item in state.of_kind("rejected")],
        verify=[_item(item, command=item.name) for item in state.of_kind("verify")],
        platforms=[_status(status) for status in statuses if status.kind == "platform"],
        crons=[_status(status) for status in statuses if status.kind == "cron"],
        own_rules=list(situation.own_rules),
        ended=[_ended(ended) for ended in situation.ended],
        beads=[{"id": bead.id, "title": bead.title, "status": bead.status} for bead in beads],
        quotes=[{"source": quote.source, "text": quote.text} for quote in situation.quotes],
        unsaved=as_json(situation.recovery),
        recent_sessions=list(situation.recovery.recent),
        problems=situation.problems,
    )


def _require_branch(branch: str, branches: Branches) -> None:
    """Refuse a branch that neither the saved work nor git knows. If git gave no answer, it may exist."""
    if not (branch in (branches.checked_out, *branches.saved) or branches.tips(branch) or branches.problems):
        raise OnwardError(
            f"There is no branch {branch!r}, and nothing open was saved on one", "check the name"
        )


def _notes(project: Project, situation: Situation, branches: BranchView) -> JsonObjects:
    """The notes that count, then those of ended branches, which say so."""
    left_behind = []
    for ended in branches.ended:
        left_behind += [note for note in reversed(ended.notes) if note.id not in situation.drift]
    drift = {**assess(project, left_behind, branches), **situation.drift}
    return [_note(note, drift[note.id].reasons) for note in (*situation.notes, *left_behind)]


def _note(note: Note, stale: Sequence[str]) -> dict[str, Any]:
    return {
        "id": short(note.id),
        "timestamp": note.timestamp,
        "agent": note.agent or None,
        "job": note.job or None,
        "host": note.host or None,
        "user": note.user or None,
        "summary": note.summary,
        "branch": note.branch or None,
        "stale": list(stale),
    }


def _item(item: OpenItem, **content: object) -> dict[str, Any]:
    return {
        "id": short(item.id),
        **content,
        "timestamp": to_iso(item.time),
        "agent": item.agent or None,
        "branch": item.branch or None,
        "user": item.user or None,
    }


def _task(task: OpenItem) -> dict[str, Any]:
    goal = short(task.goal) if task.goal else None
    return _item(task, name=task.name, status=task.status, reason=task.detail or None, goal=goal)


def _constraint(rule: OpenItem) -> dict[str, Any]:
    until = to_iso(rule.until) if rule.until else None
    return _item(rule, text=rule.name, scope=rule.scope or "project", until=until)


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
    next_name = step.name if step else None
    return _item(goal, name=goal.name, done=goal.done, total=goal.total, next=next_name, steps=steps)


def _ended(ended: Ended) -> dict[str, Any]:
    items = [{"id": short(item.id), "kind": item.kind, "text": item.name} for item in ended.items]
    return {"branch": ended.branch, "how": ended.how, "timestamp": to_iso(ended.time), "items": items}
