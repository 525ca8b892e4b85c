"""What has happened since each note was written. Runs git at most once, and not at all if nothing moved."""

from __future__ import annotations

import os

from onward.core.briefing.inputs import Drift
from onward.core.errors import OnwardError
from onward.core.ids import digest
from onward.core.record import Record
from onward.core.state import applies_to
from onward.core.text import count
from onward.core.times import DAY
from onward.project import cache
from onward.project.git.refs import Refs
from onward.project.store.handoff_files import name_of
from onward.system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from onward.core.state import Note
    from onward.project.git.commits import Commits
    from onward.project.git.refs import Head
    from onward.project.root import Project

_NAMED_FILES = 2
# Of a larger file, only the size and this much of its start are compared.
_COMPARED_BYTES = 1 << 20


class _Moved(Record):
    commits: int = 0
    or_more: bool = False
    merged: bool = False
    is_known: bool = False  # this clone has the note's commit


def assess(project: Project, notes: Sequence[Note]) -> dict[str, Drift]:
    """Each note's drift, by id. Files are compared by content: committing a note's edits is not drift."""
    if not notes:
        return {}
    finder = _DriftFinder(project, notes)
    drift = {note.id: finder.drift(note) for note in notes}
    finder.keep()
    return drift


class _DriftFinder:
    def __init__(self, project: Project, notes: Sequence[Note]) -> None:
        self.project = project
        self.refs = Refs(project)
        self.head: Head = self.refs.head()
        self.default = self.refs.default_branch()
        self.notes = notes
        branches = {self.default, *(note.branch for note in notes)}
        self.tips: Mapping[str, list[str]] = {branch: self.refs.tips(branch) for branch in branches}
        self.commits: Commits | None = None
        self.cached: dict[str, list[object]] = cache.DRIFT.read(project) or {}
        self.used: dict[str, list[object]] = {}

    def drift(self, note: Note) -> Drift:
        is_elsewhere = not applies_to(note, self.head.branch)
        is_side_branch = is_elsewhere and note.branch != self.default and bool(self.project.git_dir)
        moved = self._moved(note, is_side_branch)
        merged = is_side_branch and (moved.merged or self._work_is_here(note))
        if is_side_branch and not merged:  # this work tree says nothing of that branch's files
            return Drift() if self.tips[note.branch] else self._without_branch(note, moved)
        now = {file.path: self._fingerprint(file.path) for file in note.files}
        changed = [file.path for file in note.files if now[file.path] != file.fingerprint]
        reasons = [
            f"{moved.commits}+ commits"
            if moved.or_more
            else count(moved.commits, "commit")
            if moved.commits
            else "",
            _files_phrase([path for path in changed if now[path]], "changed"),
            _files_phrase([path for path in changed if not now[path]], "deleted"),
            f"branch {note.branch} merged" if merged else "",
        ]
        return Drift(
            reasons=list(filter(None, reasons)), commits=moved.commits, changed=changed, merged=merged
        )

    def keep(self) -> None:
        if any(self.cached.get(key) != value for key, value in self.used.items()):
            cache.DRIFT.write(self.project, self.used)

    def _without_branch(self, note: Note, moved: _Moved) -> Drift:
        """A note that sync brought may be about a branch that lives on, unpushed, on another machine."""
        name = name_of(note.id)
        was_here = (note.ahead and moved.is_known) or any(
            os.path.exists(os.path.join(root, ".onward", "handoffs", name))
            for root in self.project.work_trees()
        )
        if was_here:
            return Drift(reasons=[f"branch {note.branch} gone"], gone=True)
        return Drift(reasons=[f"branch {note.branch} gone, or never pushed"], absent=True)

    def _work_is_here(self, note: Note) -> bool:
        """Whether the default branch holds the very edits that the note was about, as after a squash."""
        work = [file for file in note.files if file.changed]
        was_committed = note.ahead or self.tips[note.branch][:1] != [note.commit]
        return (
            bool(work)
            and was_committed
            and self.head.branch == self.default
            and all(self._fingerprint(file.path) == file.fingerprint for file in work)
        )

    def _fingerprint(self, path: str) -> str:
        key, stamp = f"file {path}", files.stamp(os.path.join(self.project.root, path))
        known = self.used.get(key) or self.cached.get(key)
        self.used[key] = known if known and known[0] == stamp else [stamp, fingerprint(self.project, path)]
        return str(self.used[key][1])

    def _moved(self, note: Note, is_side_branch: bool) -> _Moved:
        if (
            not self.head.commit
            or note.time is None
            or (note.commit == self.head.commit and not is_side_branch)
        ):
            return _Moved()
        inputs = [
            self.head.commit,
            *((self.tips[self.default], self.tips[note.branch]) if is_side_branch else ()),
        ]
        known = self.cached.get(note.id)
        if known and known[0] == inputs and isinstance(known[1], dict):
            moved = _Moved(**known[1])
        elif commits := self._commits():
            # A row's time may be only a date, and that day's commits may well have come before it.
            moment = note.time + (DAY if "T" not in (note.timestamp or "") else 0)
            number, or_more = commits.since(note.commit, moment, self.head.commit)
            moved = _Moved(
                commits=number,
                or_more=or_more,
                is_known=note.commit in commits,
                merged=is_side_branch and self._landed(note, commits),
            )
        else:
            return _Moved()
        self.used[note.id] = [inputs, vars(moved)]
        return moved

    def _landed(self, note: Note, commits: Commits) -> bool:
        tip = (self.tips[note.branch] or [note.commit])[0]
        # A branch with no commits of its own is in the default branch too, but nothing was merged.
        has_work = note.ahead or (tip != note.commit and not self.refs.only_followed(note.branch))
        return has_work and any(
            commits.contains(target, tip) or commits.has_copy_of(target, tip)
            for target in self.tips[self.default]
        )

    def _commits(self) -> Commits:
        from onward.project.git.commits import Commits

        if self.commits is None:
            tips = [tip for tips in self.tips.values() for tip in tips]
            self.commits = Commits(
                self.project, [self.head.commit, *tips, *(note.commit for note in self.notes)]
            )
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
        with open(path, "rb") as file:
            content = file.read(_COMPARED_BYTES)
        if len(content) == _COMPARED_BYTES:
            content += b"%d" % os.path.getsize(path)
    except (OSError, ValueError, OnwardError):
        return ""
    return digest(content.replace(b"\r\n", b"\n"))[:8]
