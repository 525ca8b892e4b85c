"""What onward has seen of a work tree's documents, which they no longer show: rows that were deleted by hand.

This is data, not a cache. It holds ids and times, and no text.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from onward.documents.catalog import NOTES_VIEW
from onward.documents.parsed import ParsedDocument
from onward.migrations import documents as migration
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.record import Record, fields, replace
from onward.model.state import State
from onward.project import git
from onward.project.root import Project
from onward.system import files

_COMMITS = 30


class Sighting(Record):
    """One document, as onward last saw it."""

    modified: int = 0  # nanoseconds
    rows: Sequence[str] = ()  # ids of the handoffs that had a row
    deleted: Sequence[str] = ()  # ids of those whose rows somebody deleted
    quote: str = ""  # a digest of what a briefing would quote
    quote_since: float = 0  # when that last changed; a new row changes only the file


def load_sightings(project: Project) -> dict[str, Sighting]:
    """The last sighting of each document, by its path."""
    if not project.is_opted_in():
        return {}
    for path in _copies(project):
        with suppress(OnwardError, OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return _decode(json.loads(files.read_bytes(path)))
    return _decode(migration.read_sightings(project.local()))


def store_sightings(project: Project, sightings: Mapping[str, Sighting]) -> None:
    """Write each copy that differs and can be written. Nothing is written before `init`."""
    if not project.is_writable() or os.environ.get("ONWARD_NO_CACHE"):
        return
    content = json.dumps(sightings, default=fields).encode()
    has_deletions = any(sighting.deleted for sighting in sightings.values())
    for path in _copies(project):
        # A clone could bring a link. And only a writer creates `.onward/`, since git must ignore it.
        if os.path.islink(path) or (path.startswith(project.path()) and not os.path.isdir(project.local())):
            continue
        with suppress(OnwardError, OSError):
            if not os.path.exists(path) or files.read_bytes(path) != content:
                files.write_atomically(path, content, durable=has_deletions)
            migration.remove_old(project.local())


def compare(
    project: Project, state: State, earlier: Mapping[str, Sighting], documents: Mapping[str, ParsedDocument]
) -> dict[str, Sighting]:
    """New sightings, from the earlier ones and the documents as they are now."""
    sightings = {}
    for path, before in earlier.items():
        if before.deleted:  # a deletion outlasts its document, which `git clean` may take
            sightings[path] = Sighting(deleted=before.deleted)
    for path, document in documents.items():
        sightings[path] = _sighting(project, state, path, earlier.get(path, Sighting()), document)
    return sightings


def _copies(project: Project) -> list[str]:
    """A sandbox can write only the first, and `git clean` spares only the second."""
    paths = [project.local("seen-documents.json")]
    if project.git_dir != project.common_dir:
        paths.append(project.private(f"seen-documents-{os.path.basename(project.git_dir)}.json"))
    elif project.git_dir:
        paths.append(project.private("seen-documents.json"))
    return paths


def _decode(stored: dict[str, Any]) -> dict[str, Sighting]:
    sightings = {}
    for path, values in stored.items():
        sightings[path] = Sighting(
            modified=int(values["modified"]),
            rows=list(map(str, values["rows"])),
            deleted=list(map(str, values["deleted"])),
            quote=str(values["quote"]),
            quote_since=float(values["quote_since"]),
        )
    return sightings


def _sighting(project: Project, state: State, path: str, before: Sighting, now: ParsedDocument) -> Sighting:
    rows = sorted(set(now.handoffs()))
    after = replace(before, modified=now.modified, rows=rows)
    said = [now.quote.text, *(passage.text for passage in now.quote.passages)] if now.quote else []
    quote = digest("".join(said).encode()) if said else ""
    if quote != before.quote:
        after.quote = quote
        after.quote_since = now.modified / 1e9
    is_unchanged = now.modified == before.modified and rows == list(before.rows)
    if is_unchanged or now.problem or not now.has_section:
        return after
    try:
        deleted = _newly_deleted(project, state, path, before, after)
    except git.GitError:
        # The missing rows stay in the sighting, so they are neither closed nor put back until git answers.
        return replace(after, modified=before.modified, rows=sorted({*before.rows, *rows}))
    return replace(after, deleted=sorted(deleted.union(before.deleted).difference(rows)))


def _newly_deleted(project: Project, state: State, path: str, before: Sighting, after: Sighting) -> set[str]:
    """The open notes whose rows somebody deleted, as opposed to those that git took away.

    When in doubt, assume git: a restored row can be deleted again, but a note closed in error goes unnoticed.
    """
    absent = state.notes.keys() - {*after.rows, *before.deleted}
    vanished = absent.intersection(before.rows)
    if not absent or path == NOTES_VIEW or not project.git_dir:
        return vanished
    branch = git.head(project).branch
    in_doubt = vanished | {key for key in absent if state.notes[key].branch == branch}
    if not in_doubt:
        return set()
    pathspec = f":(literal){project.relative(project.inside(path))}"
    indexed = _indexed_time(project, pathspec)
    if indexed is None:
        return vanished
    is_as_git_left_it = indexed == after.modified
    deleted = set()
    if indexed <= before.modified and not is_as_git_left_it:  # git has not written it since we saw the rows
        deleted = vanished
    if in_doubt - deleted:
        for key, sign in _last_changes(project, pathspec).items():
            # If git's version has the row and the file was edited since, that edit removed it.
            if key in in_doubt and (sign == "-" or not is_as_git_left_it):
                deleted.add(key)
    return deleted


def _indexed_time(project: Project, pathspec: str) -> int | None:
    """The file's time when git last wrote or staged it, or None if git does not track it."""
    entry = git.text(project.root, "ls-files", "--debug", "--", pathspec)
    found = re.search(r"mtime: (\d+):(\d+)", entry)
    return int(found[1]) * 10**9 + int(found[2]) if found else None


def _last_changes(project: Project, pathspec: str) -> dict[str, str]:
    """Whether the last commit of this branch to touch each row added it (+) or removed it (-)."""
    options = ("-p", "-U0", "--no-color", "--format=%x00", f"-n{_COMMITS}")
    # With --ignore-missing, a branch that has no commit yet is an empty log and not a failure.
    log = git.text(project.root, "log", *options, "--ignore-missing", "HEAD", "--", pathspec)
    changes: dict[str, str] = {}
    for commit in log.split("\0"):
        # Sorted, + comes first, so a row that a commit only moved counts as added.
        for sign, key in sorted(re.findall(r"(?m)^([-+]).*<!-- onward ([\w-]+) ", commit)):
            changes.setdefault(key, sign)
    return changes
