"""What has happened since each note was written. Git runs only when HEAD has moved other than by a commit."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.record import replace
from onward.model.reports import Drift
from onward.model.standing import Standing
from onward.model.state import Note, applies_to
from onward.model.text import count
from onward.model.times import DAY
from onward.project import cache
from onward.project.git.commits import Commits
from onward.project.git.refs import Refs
from onward.project.root import Project
from onward.project.standing import standing
from onward.project.store import load_state
from onward.system import files

_NAMED_FILES = 2
# Of a larger file, only the size and this much of its start are compared.
_COMPARED_BYTES = 1 << 20


def assess(project: Project, notes: Sequence[Note], stands: Standing | None = None) -> dict[str, Drift]:
    """Each note's drift, by id. Files are compared by content: committing a note's edits is not drift."""
    if not notes:
        return {}
    finder = _DriftFinder(project, stands or standing(project, load_state(project).state, time.time()))
    drift = {note.id: finder.drift(note) for note in notes}
    finder.keep()
    return drift


class _DriftFinder:
    def __init__(self, project: Project, stands: Standing) -> None:
        self.project = project
        self.stands = stands
        self.refs = Refs(project)
        self.head = self.refs.head()
        self.endings = {note.id: ended.how for ended in stands.ended for note in ended.notes}
        self.commits: Commits | None = None
        self.cached: dict[str, list[Any]] = cache.DRIFT.read(project) or {}
        self.used: dict[str, list[Any]] = {}

    def drift(self, note: Note) -> Drift:
        ending = self.endings.get(note.id)
        if ending == "gone":
            return Drift(reasons=[f"branch {note.branch} gone"], gone=True)
        if ending == "merged":
            return self._of_files(note, Drift(merged=True), last=f"branch {note.branch} merged")
        if note.branch in self.stands.absent:
            return Drift(reasons=[f"branch {note.branch} gone, or never pushed"], absent=True)
        if self.project.git_dir and not applies_to(note, self.head.branch, self.stands.default_branch):
            return Drift()  # this work tree says nothing of that branch's files
        number, or_more = self._commits_since(note)
        commits = f"{number}+ commits" if or_more else count(number, "commit") if number else ""
        return self._of_files(note, Drift(commits=number), first=commits)

    def keep(self) -> None:
        if any(self.cached.get(key) != value for key, value in self.used.items()):
            cache.DRIFT.write(self.project, self.used)

    def _of_files(self, note: Note, drift: Drift, *, first: str = "", last: str = "") -> Drift:
        now = {file.path: self._fingerprint(file.path) for file in note.files}
        changed = [file.path for file in note.files if now[file.path] != file.fingerprint]
        reasons = [
            first,
            _files_phrase([path for path in changed if now[path]], "changed"),
            _files_phrase([path for path in changed if not now[path]], "deleted"),
            last,
        ]
        return replace(drift, reasons=list(filter(None, reasons)), changed=changed)

    def _fingerprint(self, path: str) -> str:
        key, stamp = f"file {path}", files.stamp(os.path.join(self.project.root, path))
        known = self.used.get(key) or self.cached.get(key)
        self.used[key] = known if known and known[0] == stamp else [stamp, fingerprint(self.project, path)]
        return str(self.used[key][1])

    def _commits_since(self, note: Note) -> tuple[int, bool]:
        head = self.head.commit
        if not head or note.time is None or note.commit == head:
            return 0, False
        at, number, or_more = self.cached.get(note.id) or (note.commit, 0, False)
        if at != head:
            if made := self.refs.commits_made(self.head, since=at):
                number += made
            elif commits := self._commits():
                # A row's time may be only a date, and that day's commits may well have come before it.
                moment = note.time + (DAY if "T" not in (note.timestamp or "") else 0)
                number, or_more = commits.since(note.commit, moment)
            else:
                return 0, False
        self.used[note.id] = [head, number, or_more]
        return number, or_more

    def _commits(self) -> Commits:
        if self.commits is None:
            self.commits = Commits(self.project, self.head.commit)
        return self.commits


def _files_phrase(paths: Sequence[str], verb: str) -> str:
    more = f" and {len(paths) - _NAMED_FILES} more" if len(paths) > _NAMED_FILES else ""
    return f"{', '.join(paths[:_NAMED_FILES])}{more} {verb}" if paths else ""


def fingerprint(project: Project, relative: str) -> str:
    """A short digest of a project's file, the same with either line ending. Empty if it is missing."""
    try:
        path = project.inside(relative)
        if not os.path.isfile(path):
            return ""
        with files.open_file(path) as file:
            return fingerprint_of(file.read(_COMPARED_BYTES), os.path.getsize(path))
    except (OSError, ValueError, OnwardError):
        return ""


def fingerprint_of(content: bytes, length: int) -> str:
    """The fingerprint of a file of that length, given its content or as much as is compared."""
    compared = content[:_COMPARED_BYTES] + (b"%d" % length if length >= _COMPARED_BYTES else b"")
    return digest(compared.replace(b"\r\n", b"\n"))[:8]
