"""`onward check`: find the notes that should not be trusted, and mend what can be mended."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

from onward.actions.close import close
from onward.bridges import beads
from onward.checks import repair
from onward.checks.inspect import checked_config, in_force, inspect, secret_findings
from onward.checks.rules import Finding
from onward.documents.catalog import HISTORY, TABLE, locked, places, present, read_document
from onward.documents.line_scanner import conflicts_in
from onward.documents.parsed import parse_documents
from onward.documents.update import history_path, renew_rows, whole_rows
from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES
from onward.model.record import Record
from onward.model.state import Note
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
    notices: Sequence[str] = ()  # which rules could not be applied, and why


def check(*paths: str, project: Folder = ".", fix: bool = False) -> Checked:
    """Check a project, or only these files and folders, which are relative to `project`. Needs no `init`."""
    found = find_project(project)
    config = checked_config(found)
    scope = [_named(found, project, path) for path in paths]
    documents = _documents(found, scope)
    fixed = _fix(found, documents, scope) if fix else []
    loaded = load_state(found)
    tracker = None
    if "restates-bead" not in config.check_disable:
        tracker = beads.current(found, loaded.state)
    notices = []
    subjects = []
    if found.git_dir and "restates-git" not in config.check_disable:
        try:
            subjects = _commit_subjects(found)
        except git.GitError as error:
            notices.append(f"Notes were not compared with commits. {error}")
    inspection = inspect(
        found,
        loaded,
        time.time(),
        documents=documents,
        tracker=tracker,
        scan=secret_scan.scan,
        subjects=subjects,
    )
    findings = list(inspection.findings)
    if "secret" not in config.check_disable:
        findings += _secrets_in_handoffs(found, scope, config)
    if "mirror-drift" not in config.check_disable:
        try:
            findings += _mirror_drift(found)
        except git.GitError as error:
            notices.append(f"The mirror site was not checked. {error}")
    findings = [finding for finding in findings if _covers(scope, finding.path)]
    return Checked(findings=in_force(findings, config), fixed=fixed, notices=notices)


def _named(project: Project, start: Folder, path: str) -> str:
    """A path from the command line as findings name it. A link's target goes by the document's name."""
    absolute = os.path.join(os.path.realpath(start), path)
    if not os.path.exists(absolute):
        raise OnwardError(f"There is no file {path}", "check the path")
    real = project.inside(absolute)
    for name in places(project):
        if os.path.realpath(os.path.join(project.root, name)) == real:
            return name
    return project.relative(real)


def _covers(scope: Sequence[str], path: str) -> bool:
    return not scope or any(name in (".", path) or path.startswith(f"{name}/") for name in scope)


def _documents(project: Project, scope: Sequence[str]) -> dict[str, str]:
    """The project's documents, and the kind of each other file that was named."""
    documents = present(project)
    for path in scope:
        if os.path.isfile(os.path.join(project.root, path)) and not path.startswith(".onward/"):
            documents.setdefault(path, HISTORY if "HISTORY" in os.path.basename(path).upper() else TABLE)
    return documents


def _commit_subjects(project: Project) -> list[str]:
    # With --ignore-missing, a branch that has no commit yet is an empty log and not a failure.
    log = git.text(project.root, "log", f"-n{_COMMITS}", "--format=%s", "--ignore-missing", "HEAD", "--")
    return log.split("\n")


def _secrets_in_handoffs(project: Project, scope: Sequence[str], config: Config) -> Iterator[Finding]:
    paths: dict[str, str] = {}
    for folder in handoff_folders(project):
        for name in stored_names(folder):
            paths.setdefault(name, f"{folder}/{name}")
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
        yield Finding(rule="mirror-drift", path=drifted.path, message=f"{drifted.message}.", fix=fix)


def _fix(project: Project, documents: Mapping[str, str], scope: Sequence[str]) -> list[str]:
    """Mend the documents and move stale notes to the history. Returns a sentence for each thing done."""
    done = [f"Gave the rows in {path} their notes' present words." for path in renew_rows(project)]
    to_close: list[Note] = []
    moved = 0
    with locked(project) if project.is_opted_in() else nullcontext():
        loaded = load_state(project)
        chosen = {path: kind for path, kind in documents.items() if _covers(scope, path)}
        done += repair.repair(project, loaded.state, chosen)
        stale: dict[str, list[Note]] = {}  # by document; onward's own notes have none
        for placed in inspect(project, loaded, time.time(), documents=documents).stale:
            if _covers(scope, placed.path):
                stale.setdefault(placed.note.document, []).append(placed.note)
        own_notes = stale.pop("", [])
        if project.is_opted_in():
            to_close += own_notes
        for path, notes in stale.items():
            if conflicts_in(read_document(project, path)):
                continue
            if _would_leave_git(project, path):
                done.append(
                    f"Left the stale rows in {path}: git tracks it, but no history that could keep their"
                    " text. Create TASK_HISTORY.md and run this again, or drop a row with `onward close ID`."
                )
                continue
            rows = whole_rows(project, notes)
            if project.is_opted_in() and path in places(project):
                to_close += [row for row in rows if _cost(row) <= _ROOM]
                rows = [row for row in rows if _cost(row) > _ROOM]
            if rows:  # no handoff can close these
                repair.archive_rows(project, loaded.state, path, rows)
                moved += len(rows)
    _close(to_close, project)
    moved += len(to_close)
    if moved:
        done.append(f"Moved {count(moved, 'stale note')} to the history.")
    return done


def _would_leave_git(project: Project, document: str) -> bool:
    """Whether a tracked document's rows would move only to files that git ignores."""
    if not project.git_dir or not project.is_opted_in():
        return False
    name = project.relative(project.inside(document))
    keepers = (history_path(project, parse_documents(project)), ".onward/handoffs/any.json")
    ignored = git.text(project.root, "check-ignore", "--", *keepers).splitlines()
    if len(ignored) != len(keepers):
        return False
    return bool(git.paths(project.root, "ls-files", "--", f":(literal){name}"))


def _cost(note: Note) -> int:
    """The bytes that closing a note takes in a handoff, which keeps a row's text."""
    if not note.document:
        return _BYTES_PER_CLOSE
    return _BYTES_PER_CLOSE + 2 * size(note.summary + note.agent)  # JSON's escapes can double a text


def _close(notes: Sequence[Note], project: Project) -> None:
    """Close notes, in as many handoffs as their size needs."""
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
