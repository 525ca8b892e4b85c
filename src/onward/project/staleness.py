"""What has happened since each note was written."""

import os
from collections.abc import Sequence
from functools import cached_property

from onward.model.branches import BranchView
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.reports import Drift
from onward.model.state import Note, applies_to
from onward.model.text import count
from onward.model.times import DAY
from onward.project import git
from onward.project.history import RecentCommits
from onward.project.root import Project
from onward.system import files

_NAMED_FILES = 2
# Of a larger file, only the size and this much of its start are compared.
_COMPARED_BYTES = 1 << 20


def assess(project: Project, notes: Sequence[Note], view: BranchView) -> dict[str, Drift]:
    """Each note's drift, by id. Files are compared by content: committing a note's edits is not drift."""
    finder = _DriftFinder(project, view)
    return {note.id: finder.drift(note) for note in notes}


class _DriftFinder:
    def __init__(self, project: Project, view: BranchView) -> None:
        self.project = project
        self.view = view
        self.fingerprints: dict[str, str] = {}
        self.endings: dict[str, str] = {}
        for ended in view.ended:
            for note in ended.notes:
                self.endings[note.id] = ended.how
        for note in view.state.notes.values():
            if view.ending and note.branch == view.branch and (note.time or 0) <= view.ending.covers:
                self.endings[note.id] = view.ending.how

    @cached_property
    def commits(self) -> RecentCommits | None:
        try:
            return RecentCommits(self.project.root, self.view.commit)
        except git.GitError:
            return None

    def drift(self, note: Note) -> Drift:
        ending = self.endings.get(note.id)
        if ending == "gone":
            return Drift(reasons=[f"branch {note.branch} gone"], gone=True)
        if ending == "merged":
            changed, reasons = self._changed_files(note)
            return Drift(reasons=[*reasons, f"branch {note.branch} merged"], changed=changed, merged=True)
        if note.branch in self.view.absent:
            return Drift(reasons=[f"branch {note.branch} gone, or never pushed"], absent=True)
        if self.project.git_dir and not applies_to(note, self.view.checked_out, self.view.default_branch):
            return Drift()  # this work tree says nothing of that branch's files
        changed, reasons = self._changed_files(note)
        number, or_more = self._commits_since(note)
        if or_more:
            reasons.insert(0, f"{number}+ commits")
        elif number:
            reasons.insert(0, count(number, "commit"))
        return Drift(reasons=reasons, changed=changed, commits=number)

    def _changed_files(self, note: Note) -> tuple[list[str], list[str]]:
        """The note's files that differ now, and the phrases that say so."""
        changed = []
        for file in note.files:
            if file.path not in self.fingerprints:
                self.fingerprints[file.path] = fingerprint(self.project, file.path)
            if self.fingerprints[file.path] != file.fingerprint:
                changed.append(file.path)
        edited = [path for path in changed if self.fingerprints[path]]
        deleted = [path for path in changed if not self.fingerprints[path]]
        phrases = []
        if edited:
            phrases.append(f"{_listed(edited)} changed")
        if deleted:
            phrases.append(f"{_listed(deleted)} deleted")
        return changed, phrases

    def _commits_since(self, note: Note) -> tuple[int, bool]:
        if note.time is None or self.view.commit in ("", note.commit) or not self.commits:
            return 0, False
        moment = note.time
        if "T" not in (note.timestamp or ""):  # only a date, and that day's commits may have come before it
            moment += DAY
        try:
            return self.commits.since(note.commit, moment)
        except git.GitError:
            return 0, False


def _listed(paths: Sequence[str]) -> str:
    named = ", ".join(paths[:_NAMED_FILES])
    if len(paths) > _NAMED_FILES:
        return f"{named} and {len(paths) - _NAMED_FILES} more"
    return named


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
    compared = content[:_COMPARED_BYTES]
    if length >= _COMPARED_BYTES:
        compared += b"%d" % length
    return digest(compared.replace(b"\r\n", b"\n"))[:8]
