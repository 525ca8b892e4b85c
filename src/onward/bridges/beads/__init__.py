"""Beads, the issue tracker (`bd`, or beads_rust's `br`): what is under way there. Only ever read."""

from __future__ import annotations

import os
import time

from onward.bridges.beads.cli import ProgramError, ask_tracker
from onward.bridges.beads.issues import read_export
from onward.documents.cache import read_documents
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.record import Record
from onward.model.reports import Attempt, Bead, SourceHealth, Tracker
from onward.model.state import State
from onward.model.text import words_in
from onward.model.times import DAY, MINUTE, ago
from onward.project import cache
from onward.project.root import Project
from onward.system import files

EXPORT = ".beads/issues.jsonl"
HOOK_EXPORT_BYTES = 512 * 1024  # the largest export that a hook reads itself
TIMEOUT = 3.0  # seconds, while somebody waits
BACKGROUND_TIMEOUT = 15.0
# A Dolt server's writes change none of these, so the program is also asked every few minutes.
_SIGNS_OF_CHANGE = ("issues.jsonl", "last-touched", "beads.db", "beads.db-wal")


class _Cached(Record):
    tracker: Tracker | None = None
    attempt: Attempt = Attempt()


def last_seen(project: Project, state: State) -> Tracker | None:
    """What the last refresh left, or a small export if that is newer. Never runs the program."""
    if not (root := _root(project)):
        return None
    cached, names = _load(project), _names(project, state)
    if cached.attempt.key == _key(root, names):
        return cached.tracker
    return _newer(cached.tracker, _exported(root, names, HOOK_EXPORT_BYTES))


def is_due(project: Project, state: State, now: float) -> bool:
    """Whether a refresh could learn something."""
    if not (root := _root(project)):
        return False
    cached = _load(project)
    has_program = cached.tracker is not None and cached.tracker.source != EXPORT
    key = _key(root, _names(project, state))
    return cached.attempt.is_due(key, now, every=10 * MINUTE if has_program else DAY)


def current(project: Project, state: State) -> Tracker | None:
    """Ask the program now, briefly; else read the export."""
    return refresh(project, state, timeout=TIMEOUT)


def refresh(project: Project, state: State, *, timeout: float = BACKGROUND_TIMEOUT) -> Tracker | None:
    """Ask the program, else read the export, and keep the answer for hooks."""
    if not (root := _root(project)):
        return None
    cached, names = _load(project), _names(project, state)
    answer, error = _ask(root, names, timeout)
    tracker = answer or _newer(cached.tracker, _exported(root, names, files.MAX_DOCUMENT_BYTES * 4))
    cache.BEADS.write(project, [tracker, cached.attempt.followed_by(_key(root, names), time.time(), error)])
    return tracker


def describe(project: Project) -> SourceHealth:
    """Where beads come from, and how old they are."""
    if not (root := _root(project)):
        return SourceHealth(summary="not used in this project")
    answer, error = _ask(root, set(), TIMEOUT)
    if answer:
        return SourceHealth(summary=f"{answer.source} answers")
    fix = "make `bd list` or `br list` work in this project"
    if export := _exported(root, set(), files.MAX_DOCUMENT_BYTES * 4):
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
    """The program's answer, or why there is none."""
    try:
        return ask_tracker(root, names, timeout), ""
    except ProgramError as failure:
        return None, str(failure)


def _root(project: Project) -> str:
    """The folder whose `.beads` holds the tracker. As in bd, a `redirect` file is followed once."""
    if not (root := project.beads_root()):
        return ""
    try:
        lines = files.decode(files.read_bytes(os.path.join(root, ".beads", "redirect"), 4096), "").split("\n")
        named = next((line for line in map(str.strip, lines) if line and not line.startswith("#")), ".beads")
        if named.startswith(("\\\\", "//")):  # resolving it would call on the server that it names
            return root
        target = os.path.realpath(os.path.join(root, named))
    except (OnwardError, OSError, ValueError):
        return root
    is_tracker = os.path.basename(target) == ".beads" and os.path.isdir(target)
    return os.path.dirname(target) if is_tracker else root


def _names(project: Project, state: State) -> set[str]:
    notes = [*state.notes.values(), *read_documents(project, state).rows]
    texts = [note.summary for note in notes] + [
        f"{task.name} {task.detail}" for task in state.of_kind("task")
    ]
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


def _load(project: Project) -> _Cached:
    try:
        tracker, attempt = cache.BEADS.read(project) or (None, {})
        if tracker:
            tracker = Tracker(**{**tracker, "beads": [Bead(**bead) for bead in tracker["beads"]]})
        return _Cached(tracker=tracker, attempt=Attempt(**attempt))
    except (TypeError, ValueError, KeyError):
        return _Cached()
