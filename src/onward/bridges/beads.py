"""Beads, the issue tracker (`bd`, or beads_rust's `br`): what is under way there. Only ever read."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from onward.documents.read import read_documents
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.reports import Attempt, Bead, SourceHealth, Tracker
from onward.model.state import State
from onward.model.text import words_in
from onward.model.times import DAY, MINUTE, ago, time_in
from onward.project import cache
from onward.project.root import Project
from onward.redact import safe_line
from onward.system import files
from onward.system.programs import ProgramError, ask_json, locate

Issue = dict[str, Any]

EXPORT = ".beads/issues.jsonl"
HOOK_EXPORT_BYTES = 512 * 1024  # the largest export that a briefing reads itself
MAX_EXPORT_BYTES = 64 * 1024 * 1024
TIMEOUT = 3.0  # seconds, while somebody waits
BACKGROUND_TIMEOUT = 15.0
# A Dolt server's writes change none of these, so the program is also asked every few minutes.
_SIGNS_OF_CHANGE = ("issues.jsonl", "last-touched", "beads.db", "beads.db-wal")
# When no Dolt server answers, bd 0.62 starts one, which would outlive us.
# Current versions also send usage metrics, which nobody asked onward to do.
ENVIRONMENT = {"BEADS_DOLT_AUTO_START": "0", "BD_DISABLE_METRICS": "1", "NO_COLOR": "1"}

# `done` is none of Beads' own statuses, but public trackers hold it. `br` calls a deleted issue `tombstone`.
FINISHED = ("closed", "done", "tombstone", "completed", "resolved", "cancelled", "canceled", "wontfix")
# Any other status is work under way: `hooked`, or a project's own, such as `in_review`.
NOT_STARTED = ("open", "draft", "backlog", "todo")
SET_ASIDE = ("deferred", "pinned", "archived")
BLOCKING_EDGES = ("blocks", "conditional-blocks", "waits-for")


def last_seen(project: Project, state: State) -> Tracker | None:
    """What a briefing shows: the last answer, or a small export if that is newer. Never runs the program."""
    root = _root(project)
    if not root:
        return None
    tracker, attempt = _load(project)
    names = _names(project, state)
    if attempt.key == _key(root, names):
        return tracker
    return _newer(tracker, _exported(root, names, HOOK_EXPORT_BYTES))


def is_due(project: Project, state: State, now: float) -> bool:
    """Whether a refresh could learn something."""
    root = _root(project)
    if not root:
        return False
    tracker, attempt = _load(project)
    has_program = tracker is not None and tracker.source != EXPORT
    key = _key(root, _names(project, state))
    return attempt.is_due(key, now, every=10 * MINUTE if has_program else DAY)


def current(project: Project, state: State) -> Tracker | None:
    """Ask the program now, briefly; else read the export."""
    return refresh(project, state, timeout=TIMEOUT)


def refresh(project: Project, state: State, *, timeout: float = BACKGROUND_TIMEOUT) -> Tracker | None:
    """Ask the program, else read the export, and keep the answer for hooks."""
    root = _root(project)
    if not root:
        return None
    tracker, attempt = _load(project)
    names = _names(project, state)
    answer, error = _ask(root, names, timeout)
    tracker = answer or _newer(tracker, _exported(root, names, MAX_EXPORT_BYTES))
    attempt = attempt.followed_by(_key(root, names), time.time(), error)
    cache.BEADS.write(project, [tracker, attempt])
    return tracker


def describe(project: Project) -> SourceHealth:
    """Where beads come from, and how old they are."""
    root = _root(project)
    if not root:
        return SourceHealth(summary="not used in this project")
    answer, error = _ask(root, set(), TIMEOUT)
    if answer:
        return SourceHealth(summary=f"{answer.source} answers")
    fix = "make `bd list` or `br list` work in this project"
    export = _exported(root, set(), MAX_EXPORT_BYTES)
    if export:
        summary = f"read from {EXPORT}, last changed {ago(export.checked_at, time.time())}"
        return SourceHealth(summary=summary, problem=error, fix=fix if error else "")
    if error:
        return SourceHealth(summary="cannot be read", problem=error, fix=fix)
    problem = f"neither bd nor br is on PATH, and there is no readable {EXPORT}"
    return SourceHealth(summary="cannot be read", problem=problem, fix="install Beads, or add it to PATH")


def named_in(text: str) -> set[str]:
    """The words of a text that could be bead ids (`PREFIX-HASH`, with `.N` for children), in lower case."""
    return {word for word in words_in(text) if "-" in word}


def _ask(root: str, names: set[str], timeout: float) -> tuple[Tracker | None, str]:
    """The answer of the first installed program that gives one in time, or else the first failure."""
    deadline = time.monotonic() + timeout
    error = ""
    for name, flags in _programs(os.path.join(root, ".beads")).items():
        if locate(name) and time.monotonic() < deadline:
            try:
                return _ask_program(name, flags, root, names, deadline), ""
            except ProgramError as failure:
                error = error or str(failure)
    return None, error


def _root(project: Project) -> str:
    """The folder whose `.beads` holds the tracker. As in bd, a `redirect` file is followed once."""
    root = project.beads_root()
    if not root:
        return ""
    try:
        target = _redirected(root)
    except (OnwardError, OSError, ValueError):
        return root
    is_tracker = os.path.basename(target) == ".beads" and os.path.isdir(target)
    return os.path.dirname(target) if is_tracker else root


def _redirected(root: str) -> str:
    text = files.read_bytes(os.path.join(root, ".beads", "redirect"), 4096).decode("utf-8-sig")
    lines = [line.strip() for line in text.split("\n")]
    paths = [line for line in lines if line and not line.startswith("#")]
    if not paths or paths[0].startswith(("\\\\", "//")):  # resolving that would call on the server it names
        return ""
    return os.path.realpath(os.path.join(root, paths[0]))


def _names(project: Project, state: State) -> set[str]:
    notes = [*state.notes.values(), *read_documents(project, state).rows]
    texts = [note.summary for note in notes]
    texts += [f"{task.name} {task.detail}" for task in state.of_kind("task")]
    return named_in(" ".join(texts))


def _key(root: str, names: set[str]) -> str:
    stamps = [files.stamp(os.path.join(root, ".beads", name)) for name in _SIGNS_OF_CHANGE]
    return digest(" ".join([*stamps, *sorted(names)]).encode())


def _exported(root: str, names: set[str], limit: int) -> Tracker | None:
    try:
        path = Project(root=root).inside(EXPORT)
        if not os.path.isfile(path):
            return None
        return read_export(EXPORT, files.read_bytes(path, limit), os.path.getmtime(path), names)
    except (OnwardError, OSError):
        return None


def _newer(kept: Tracker | None, export: Tracker | None) -> Tracker | None:
    """The program's last answer, unless the export is newer."""
    if export is None or (kept and kept.source != EXPORT and kept.checked_at >= export.checked_at):
        return kept
    return export


def _load(project: Project) -> tuple[Tracker | None, Attempt]:
    try:
        tracker, attempt = cache.BEADS.read(project)
        if tracker:
            tracker["beads"] = [Bead(**bead) for bead in tracker["beads"]]
            tracker = Tracker(**tracker)
        return tracker, Attempt(**attempt)
    except (TypeError, ValueError, KeyError):
        return None, Attempt()


def _programs(folder: str) -> dict[str, list[str]]:
    """The programs that can read this tracker, likeliest first, each with its read-only flags."""
    bd = {"bd": ["--readonly"]}
    names = files.names_in(folder)
    if any("dolt" in name for name in names):
        return bd
    if any(name.endswith(".db") for name in names):
        return {"br": ["--no-auto-import", "--no-auto-flush"], **bd}
    return {**bd, "br": ["--no-db"]}  # else br would create a database


def _ask_program(name: str, flags: Sequence[str], root: str, names: set[str], deadline: float) -> Tracker:
    def issues(*command: str) -> list[dict[str, Any]]:
        left = max(deadline - time.monotonic(), 0)
        answer = ask_json(name, [*command, "--json", *flags], folder=root, timeout=left, env=ENVIRONMENT)
        return _only_issues(_records(name, answer))

    found = issues("list", "--limit", "0")
    no_limit = ["--limit", "0"] if name == "br" else []  # here bd has neither a limit nor the flag
    blocked = issues("blocked", *no_limit)
    if names - {issue["id"].lower() for issue in found}:
        # Not `show`, which takes part of an id for the whole, and fails on a word that is none.
        found += issues("list", "--status", "closed", "--limit", "0")
    waiting = {issue["id"]: _blocked_by(issue) for issue in blocked}
    by_id = {issue["id"]: issue for issue in [*blocked, *found]}
    return Tracker(source=name, checked_at=time.time(), beads=_select(by_id.values(), waiting, names))


def _records(name: str, answer: object) -> list[object]:
    """Unwrap a list: bare, in bd's `data` envelope or in br's page of `issues`."""
    for wrapper in ("data", "issues"):
        if isinstance(answer, dict) and wrapper in answer:
            answer = answer[wrapper]
    if isinstance(answer, dict) and "error" in answer:
        raise ProgramError(f"{name} failed: {safe_line(str(answer['error']))}")
    if answer is not None and not isinstance(answer, list):  # Go prints an empty list as null
        raise ProgramError(f"{name} answered in a form that onward does not know")
    return answer or []


def _blocked_by(issue: dict[str, Any]) -> list[str]:
    others = issue.get("blocked_by")
    if not isinstance(others, list):
        return []
    return [other for other in others if isinstance(other, str)]


def _only_issues(records: Iterable[object]) -> list[Issue]:
    """The issues among these records. An export holds other things too, such as memories."""
    issues = []
    for record in records:
        if not isinstance(record, dict) or record.get("_type", "issue") != "issue":
            continue
        if all(isinstance(record.get(key), str) for key in ("id", "title", "status")):
            issues.append(record)
    return issues


def read_export(source: str, data: bytes, modified: float, names: set[str]) -> Tracker:
    """The tracker as an export has it. Unreadable lines are skipped."""
    by_id = {issue["id"]: issue for issue in _only_issues(_parsed_lines(data))}
    unfinished = {name for name, issue in by_id.items() if issue["status"] not in FINISHED}
    waiting = {}
    for name in unfinished:
        waiting[name] = [other for other in _blockers(by_id[name]) if other in unfinished]
    # A checkout resets the file's time, so the newest change in it counts if that is earlier.
    changes = filter(None, (time_in(issue.get("updated_at")) for issue in by_id.values()))
    checked_at = min(modified, max(changes, default=modified))
    return Tracker(source=source, checked_at=checked_at, beads=_select(by_id.values(), waiting, names))


def _select(issues: Iterable[Issue], waiting: Mapping[str, Sequence[str]], names: set[str]) -> list[Bead]:
    """The beads under way or blocked, and the closed ones among `names`. The most urgent come first."""
    beads = []
    for issue in sorted(issues, key=_urgency):
        blocked_by = waiting.get(issue["id"], ())
        if issue["status"] in FINISHED:
            if issue["id"].lower() in names:
                beads.append(_bead(issue, "closed", ()))
        elif issue["status"] in NOT_STARTED:
            if blocked_by:
                beads.append(_bead(issue, "blocked", blocked_by))
        elif issue["status"] not in SET_ASIDE:
            beads.append(_bead(issue, safe_line(issue["status"], 30), blocked_by))
    return beads


def _bead(issue: Issue, status: str, blocked_by: Sequence[str]) -> Bead:
    closed_at = issue.get("closed_at") or issue.get("updated_at")
    return Bead(
        id=safe_line(issue["id"]),
        title=safe_line(issue["title"]),
        status=status,
        blocked_by=[safe_line(other) for other in blocked_by],
        closed_at=time_in(closed_at) if status == "closed" else None,
    )


def _urgency(issue: Issue) -> tuple[int, str]:
    priority = issue.get("priority")
    return priority if isinstance(priority, int) else 2, issue["id"]


def _blockers(issue: Issue) -> list[str]:
    edges = issue.get("dependencies")
    if not isinstance(edges, list):
        return []
    blocking = [edge for edge in edges if isinstance(edge, dict) and edge.get("type") in BLOCKING_EDGES]
    return [str(edge.get("depends_on_id")) for edge in blocking]


def _parsed_lines(data: bytes) -> Iterator[object]:
    for line in data.splitlines():
        try:
            yield json.loads(line)
        except (ValueError, RecursionError):
            continue
