"""`onward status`: where things stand, for a person."""

import os
import time
from collections.abc import Sequence

from onward.briefing import ranking
from onward.briefing.gather import Gatherer
from onward.briefing.render import SMALLEST_BUDGET
from onward.briefing.rule_changes import own_changes
from onward.briefing.situation import Situation
from onward.hosts.command_line import command_line
from onward.hosts.registry import enclosing_sessions, title_of
from onward.model.branches import Ended
from onward.model.errors import OnwardError, explain
from onward.model.excerpts import excerpt
from onward.model.ids import short
from onward.model.record import Record, replace
from onward.model.reports import Status
from onward.model.state import Note, OpenItem, applies_to
from onward.model.statuses import merge_statuses
from onward.model.times import WEEK, to_iso
from onward.model.transcript import Limit
from onward.model.wording import gist
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions import privacy, rate_limits
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.exclusions import is_excluded
from onward.sessions.store import Session

_NOTE_BYTES = 300
_THREADS_SHOWN = 5


class StatusRow(Record):
    """One line's worth of a project's state."""

    id: str
    text: str
    detail: str = ""  # a blocker's reason, a task's status, or a session's host and how it ended
    timestamp: str | None = None
    branch: str = ""  # only where it is another
    user: str = ""  # only where it is a teammate
    command: str = ""  # for a failing job or platform, the host's own that deals with it
    is_quoted: bool = False  # from a hand-kept document, with its own lines and headings


class GoalProgress(Record):
    """A goal, and how far it has come."""

    id: str
    name: str
    done: int
    total: int
    next: str | None
    active: Sequence[str] = ()  # the names of the steps under way
    branch: str = ""
    user: str = ""


class Leftovers(Record):
    """What was open when a branch was merged or deleted."""

    branch: str
    how: str  # "merged" or "gone"
    timestamp: str
    items: Sequence[StatusRow]  # each one's detail is its kind


class ProjectStatus(Record):
    """One project: first what needs the user, then what is under way."""

    root: str
    branch: str = ""
    questions: Sequence[StatusRow] = ()
    blockers: Sequence[StatusRow] = ()  # blocked tasks, and failing jobs and platforms
    unfinished: Sequence[StatusRow] = ()  # the newest threads with work left
    more_unfinished: int = 0
    running: Sequence[StatusRow] = ()  # sessions that are still at it
    goals: Sequence[GoalProgress] = ()
    tasks: Sequence[StatusRow] = ()  # those that belong to no goal
    notes: Sequence[StatusRow] = ()  # the leading note, or what a hand-kept document says is next
    other_notes: Sequence[StatusRow] = ()  # the latest of each other branch, which may be all that it has
    left_open: Sequence[Leftovers] = ()  # by branches that have ended, the latest first
    rule_changes: Sequence[StatusRow] = ()  # by agents, lately: the handoff, the rule, and what was done
    states: Sequence[StatusRow] = ()  # of jobs and platforms, as agents saved them
    open_notes: int = 0
    oldest_note: str | None = None  # its timestamp
    open_tasks: int = 0
    merged: bool = False  # whether the branch that is checked out was
    problems: Sequence[str] = ()
    opted_in: bool = True

    def needs_user(self) -> bool:
        return bool(self.questions or self.blockers or self.unfinished or self.problems)

    def is_under_way(self) -> bool:
        return bool(self.running or self.goals or self.tasks or self.notes or self.other_notes)

    def is_at_rest(self) -> bool:
        return not (self.needs_user() or self.is_under_way() or self.left_open)


class Overview(Record):
    """The projects, most urgent first, and the hosts' allowances as last reported."""

    projects: list[ProjectStatus]
    limits: list[Limit]
    warnings: Sequence[str] = ()  # about what `exclude` does not cover, or hides


def status(*, project: Folder = ".", all_projects: bool = False) -> Overview:
    """How this project stands, or every project on this machine that has opted in and is not excluded."""
    here = find_project(project)
    now = time.time()
    projects = [here]
    if all_projects:
        from onward.index.maintenance import every_project  # noqa: PLC0415 (one project needs no index)

        projects = [each for each in every_project(here) if not is_excluded(each.root)]
    statuses = [_status_or_problem(each, now) for each in projects]
    told = {problem for each in statuses for problem in each.problems}
    warnings = [] if enclosing_sessions() else privacy.warnings()  # which are not for an agent's eyes
    return Overview(
        projects=sorted(statuses, key=_urgency, reverse=True),
        limits=rate_limits.newest(now),
        warnings=[warning for warning in warnings if warning not in told],
    )


def _status_or_problem(project: Project, now: float) -> ProjectStatus:
    try:
        return project_status(Gatherer(project, load_state(project), Session(host="", id=""), now))
    except (OnwardError, OSError) as error:
        return ProjectStatus(root=project.root, problems=[explain(error)])


def project_status(gatherer: Gatherer) -> ProjectStatus:
    """How one project stands. `fleet` takes its figures from here."""
    reported = gatherer.jobs_run_here()  # first, since what fails there is a problem of the situation
    return status_in(gatherer.project, gatherer.situation(SMALLEST_BUDGET), reported)


def status_in(project: Project, situation: Situation, reported: Sequence[Status]) -> ProjectStatus:
    """How a project stands in a situation that is gathered already, with its hosts' jobs."""
    state = situation.state
    tasks = ranking.sort_tasks(situation)
    sessions = situation.recovery.unsaved
    stopped = [work for work in sessions if work.ending != "running"]
    newest = sorted(stopped, key=lambda work: -work.time)[:_THREADS_SHOWN]
    blockers = [_item(situation, task) for task in tasks.blocked]
    statuses = merge_statuses(state, reported)
    blockers += [_state(job) for job in statuses if job.failing]
    note_times = [note.time for note in situation.notes if note.time is not None]
    loose = [task for task in (*tasks.active, *tasks.pending, *tasks.dormant) if task.goal not in state.facts]
    notes = _notes(situation)
    elsewhere = [_note(situation, note) for note in ranking.sort_notes(situation).elsewhere]
    return ProjectStatus(
        root=project.root,
        branch=situation.branch,
        questions=[_item(situation, question) for question in ranking.of_kind(situation, "question")],
        blockers=blockers,
        unfinished=[_session(situation, work) for work in stopped if work in newest],
        more_unfinished=len(stopped) - len(newest),
        running=[_session(situation, work) for work in sessions if work.ending == "running"],
        goals=[_goal(situation, goal) for goal in ranking.of_kind(situation, "goal")],
        tasks=[_item(situation, task) for task in loose],
        notes=notes,
        other_notes=[row for row in elsewhere if row not in notes],
        left_open=[_leftovers(situation, ended) for ended in situation.ended if ended.leftovers],
        rule_changes=_rule_changes(situation),
        states=[_state(job) for job in statuses if job.saved and not job.failing],
        open_notes=len(situation.notes),
        oldest_note=to_iso(min(note_times)) if note_times else None,
        open_tasks=len(state.of_kind("task")),
        merged=situation.ending is not None,
        problems=situation.problems,
        opted_in=project.is_opted_in(),
    )


def _item(situation: Situation, item: OpenItem) -> StatusRow:
    return StatusRow(
        id=short(item.id),
        text=item.name,
        detail=item.detail or item.status,
        timestamp=to_iso(item.since),
        branch="" if applies_to(item, situation.branch) else item.branch,
        user=item.teammate(situation.user),
    )


def _rule_changes(situation: Situation) -> list[StatusRow]:
    """Those of the last week, and older ones until a headline has told them."""
    rows = []
    for change in own_changes(situation.state, situation.user):
        if situation.now - change.time < WEEK or change in situation.rule_changes:
            when = to_iso(change.time)
            rows.append(
                StatusRow(id=short(change.handoff), text=change.name, detail=change.verb, timestamp=when)
            )
    return rows


def _state(job: Status) -> StatusRow:
    command = command_line("", job.remedy) if job.failing and job.remedy else ""
    checked = to_iso(job.checked_at)
    return StatusRow(id="", text=job.name, detail=job.state, timestamp=checked, command=command)


def _leftovers(situation: Situation, ended: Ended) -> Leftovers:
    items = sorted(ended.leftovers, key=lambda item: (item.kind == "task", item.place))
    rows = [replace(_item(situation, item), detail=item.kind) for item in items]
    return Leftovers(branch=ended.branch, how=ended.how, timestamp=to_iso(ended.time), items=rows)


def _goal(situation: Situation, goal: OpenItem) -> GoalProgress:
    row = _item(situation, goal)
    step = situation.state.next_step(goal)
    return GoalProgress(
        id=row.id,
        name=goal.name,
        done=goal.done,
        total=goal.total,
        next=step.name if step else None,
        active=[each.name for each in situation.state.steps(goal) if each.status == "active"],
        branch=row.branch,
        user=row.user,
    )


def _session(situation: Situation, work: Unsaved) -> StatusRow:
    return StatusRow(
        id=work.id,
        text=work.title or "Untitled",
        detail=f"{title_of(work.host)}, {work.state}",
        timestamp=to_iso(work.time),
        branch="" if applies_to(work, situation.branch) else work.branch,
    )


def _notes(situation: Situation) -> list[StatusRow]:
    """The leading note, else what a document says is next, else another branch's note. Then the jobs'."""
    notes = ranking.sort_notes(situation)
    rows = [_note(situation, note) for note in notes.lead]
    for quote in situation.quotes:
        if quote.leads and not notes.lead:
            lines = excerpt(quote.passages, _NOTE_BYTES)
            rows.append(StatusRow(id="", text="\n".join(lines), detail=quote.source, is_quoted=True))
    if not rows:
        rows = [_note(situation, note) for note in notes.elsewhere[:1]]
    return rows + [_note(situation, note) for note in notes.jobs]


def _note(situation: Situation, note: Note) -> StatusRow:
    return StatusRow(
        id=short(note.id),
        text=gist(note.summary, _NOTE_BYTES),
        detail=f"job {note.job}" if note.job else "",
        timestamp=None if note.time is None else to_iso(note.time),
        branch="" if applies_to(note, situation.branch) else note.branch,
        user="" if ranking.is_mine(note, situation) else note.user,
    )


def _urgency(project: ProjectStatus) -> tuple[object, ...]:
    rows = (*project.questions, *project.blockers, *project.unfinished, *project.tasks, *project.notes)
    latest = max((row.timestamp or "" for row in rows), default="")
    return (
        bool(project.questions),
        bool(project.blockers),
        bool(project.unfinished),
        bool(project.problems),
        project.is_under_way(),
        latest,
        os.path.basename(project.root),
    )
