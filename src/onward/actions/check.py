"""`onward check`: find the notes that should not be trusted, and mend what can be mended."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

from onward.actions.close import close
from onward.bridges import beads
from onward.checks import repair
from onward.checks.findings import Finding
from onward.checks.inspect import checked_config, in_force, inspect, secret_findings
from onward.documents.cache import current_readings
from onward.documents.catalog import HISTORY, TABLE, places, present
from onward.documents.corrections import renew_rows
from onward.documents.history_write import history_path
from onward.documents.lock import locked
from onward.documents.read import read_document
from onward.documents.update import whole_rows
from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES
from onward.model.record import Record
from onward.model.state import Note, State
from onward.model.text import count, size
from onward.project import git
from onward.project.config import Config
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.project.store.handoff_files import handoff_folders, stored_names
from onward.site.drift import find_drift
from onward.system import files, secret_scan

_ROOM = MAX_BYTES - 4096  # the bytes that one handoff can spend on what it closes
_BYTES_PER_CLOSE = 300
_COMMITS = 100


class Checked(Record):
    """What is still wrong, and what `fix` did."""

    findings: Sequence[Finding]
    fixed: Sequence[str] = ()


def check(*paths: str, project: Folder = ".", fix: bool = False) -> Checked:
    """Check a project, or only these files and folders, which are relative to `project`. Needs no `init`."""
    found = find_project(project)
    config = checked_config(found)
    scope = [_named(found, project, path) for path in paths]
    documents = _documents(found, scope)
    fixed = list(_fix(found, documents, scope)) if fix else []
    loaded = load_state(found)
    tracker = None if "restates-bead" in config.check_disable else beads.current(found, loaded.state)
    has_git = found.git_dir and "restates-git" not in config.check_disable
    subjects = git.ask(found.root, "log", f"-n{_COMMITS}", "--format=%s").split("\n") if has_git else ()
    findings = [
        *inspect(
            found,
            loaded,
            time.time(),
            documents=documents,
            tracker=tracker,
            scan=secret_scan.scan,
            subjects=subjects,
        ).findings,
        *(() if "secret" in config.check_disable else _secrets_in_handoffs(found, scope, config)),
        *(() if "mirror-drift" in config.check_disable else _mirror_drift(found)),
    ]
    return Checked(
        findings=[one for one in in_force(findings, config) if _covers(scope, one.path)], fixed=fixed
    )


def _named(project: Project, start: Folder, path: str) -> str:
    absolute = os.path.join(os.path.realpath(start), path)
    if not os.path.exists(absolute):
        raise OnwardError(f"There is no file {path}", "check the path")
    real = project.inside(absolute)
    known = (name for name in places(project) if os.path.realpath(os.path.join(project.root, name)) == real)
    return next(known, project.relative(real))


def _covers(scope: Sequence[str], path: str) -> bool:
    return not scope or any(name in (".", path) or path.startswith(f"{name}/") for name in scope)


def _documents(project: Project, scope: Sequence[str]) -> dict[str, str]:
    """The project's documents, and the kind of each other file that was named."""
    documents = present(project)
    for path in scope:
        if os.path.isfile(os.path.join(project.root, path)) and not path.startswith(".onward/"):
            documents.setdefault(path, HISTORY if "HISTORY" in os.path.basename(path).upper() else TABLE)
    return documents


def _secrets_in_handoffs(project: Project, scope: Sequence[str], config: Config) -> Iterator[Finding]:
    paths = {
        name: f"{folder}/{name}" for folder in handoff_folders(project)[::-1] for name in stored_names(folder)
    }
    for path in paths.values():
        name = project.relative(path)
        if _covers(scope, name) and os.path.isfile(path) and not os.path.islink(path):
            try:
                text = files.read_text(path)
            except (OnwardError, OSError):
                continue  # found as a damaged handoff
            yield from secret_findings(name, text, secret_scan.scan, config)


def _mirror_drift(project: Project) -> Iterator[Finding]:
    for drifted in find_drift(project):
        fix = "Run `onward mirror`, and commit the site with its sources."
        yield Finding(rule="mirror-drift", path=drifted.path, line=1, message=f"{drifted.message}.", fix=fix)


def _fix(project: Project, documents: Mapping[str, str], scope: Sequence[str]) -> Iterator[str]:
    yield from (f"Gave the rows in {path} their notes' present words." for path in renew_rows(project))
    with locked(project) if project.is_opted_in() else nullcontext():
        loaded = load_state(project)
        chosen = {path: kind for path, kind in documents.items() if _covers(scope, path)}
        yield from repair.repair(project, loaded.state, chosen)
        inspection = inspect(project, loaded, time.time(), documents=documents)
        stale = [one.note for one in inspection.stale if _covers(scope, one.path)]
        movable = {path for path in {note.document for note in stale} if _may_change(project, path)}
        for path in sorted(path for path in movable if _would_leave_git(project, loaded.state, path)):
            movable.remove(path)
            yield (
                f"Left the stale rows in {path}: git tracks it, but no history that could keep their text."
                " Create TASK_HISTORY.md and run this again, or drop a row with `onward close ID`."
            )
        stale = [note for note in stale if note.document in movable]
        rows = whole_rows(project, [note for note in stale if note.document])
        stale = [*(note for note in stale if not note.document), *rows]
        closable = places(project).keys() | {""} if project.is_opted_in() else set()
        direct = [note for note in stale if note.document not in closable or _cost(note) > _ROOM]
        for path in dict.fromkeys(note.document for note in direct):
            repair.archive_rows(project, loaded.state, path, [row for row in direct if row.document == path])
    _close([note for note in stale if note.document in closable and _cost(note) <= _ROOM], project)
    if stale:
        yield f"Moved {count(len(stale), 'stale note')} to the history."


def _may_change(project: Project, document: str) -> bool:
    """A document must be free of conflicts; a note with none needs a handoff to close it."""
    return not repair.has_conflicts(read_document(project, document)) if document else project.is_opted_in()


def _would_leave_git(project: Project, state: State, document: str) -> bool:
    """Whether a tracked document's rows would move only to files that git ignores."""
    if not (document and project.git_dir and project.is_opted_in()):
        return False
    name = project.relative(project.inside(document))
    keepers = (history_path(project, current_readings(project, state)), ".onward/handoffs/any.json")
    ignored = git.ask(project.root, "check-ignore", "--", *keepers).splitlines()
    return len(ignored) == len(keepers) and bool(git.ask(project.root, "ls-files", "--", f":(literal){name}"))


def _cost(note: Note) -> int:
    # JSON's escapes can double a text.
    return _BYTES_PER_CLOSE + (2 * size(note.summary + note.agent) if note.document else 0)


def _close(notes: Sequence[Note], project: Project) -> None:
    batches: list[list[str]] = []
    room = 0
    for note in notes:
        if _cost(note) > room:
            batches.append([])
            room = _ROOM
        batches[-1].append(note.id)
        room -= _cost(note)
    for batch in batches:
        close(*dict.fromkeys(batch), project=project.root)
