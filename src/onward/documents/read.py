"""Parsing a document that has changed, and telling a row that somebody deleted from one that git took away.

When in doubt, assume git: a restored row can be deleted again, but a note closed in error goes unnoticed.
"""

from __future__ import annotations

import os
import re

from onward.documents import history_read, line_scanner
from onward.documents.catalog import HISTORY, NOTES_VIEW, READING_RULES, SESSION_NOTE, TABLE, ParsedDocument
from onward.documents.quote import document_quote, plain_quote
from onward.documents.session_notes import read_session_note
from onward.documents.table_read import Continuity, TableRow, read_continuity, wording_of
from onward.model.errors import OnwardError, explain
from onward.model.record import replace
from onward.model.state import Note, State
from onward.model.text import one_line
from onward.model.times import DAY
from onward.project import git
from onward.project.git.refs import head
from onward.project.root import Project
from onward.project.store.handoff_files import is_stored
from onward.redact import redact
from onward.system import files

_SUFFIXES = (".md", ".markdown", ".txt")
_COMMITS = 30


def writable_path(project: Project, path: str) -> str:
    """A document's real path. A clone's config or links could otherwise have notes appended to a script."""
    real = project.inside(path)
    if not real.lower().endswith(_SUFFIXES):
        raise OnwardError(
            f"{path} does not lead to a {' or '.join(_SUFFIXES)} file", "rename it or name another"
        )
    return real


def read_document(project: Project, path: str) -> str:
    """A document's exact text. Refuses one that is outside the project, too large or not UTF-8."""
    real = project.inside(path)
    if not os.path.isfile(real):
        raise OnwardError(f"{path} is not a file", "move it, or name another under [documents] in the config")
    try:
        return files.read_text(real, exact=True)
    except OnwardError as error:
        raise OnwardError(str(error).replace(real, path)) from None


def read_afresh(
    project: Project, state: State, path: str, kind: str, earlier: ParsedDocument | None
) -> ParsedDocument:
    """Read a document, and work out from the earlier reading which rows of ours were deleted."""
    place = os.path.join(project.root, path)
    reading = ParsedDocument(stamp=files.stamp(place), kind=kind, rules=READING_RULES)
    reading.deleted = earlier.deleted if earlier else ()
    if kind == SESSION_NOTE:
        return _session_note(project, reading, path)
    try:
        reading.modified = os.stat(place).st_mtime_ns
        text = read_document(project, path)
    except (OnwardError, OSError) as error:
        # A change of permissions leaves the stamp as it was, so the system's refusal is not remembered.
        return replace(
            reading, problem=explain(error), stamp="" if isinstance(error, OSError) else reading.stamp
        )
    reading.quote_since = reading.modified / 1e9
    if kind == HISTORY:
        return _history(reading, path, text)
    continuity = read_continuity(text)
    reading.quote = document_quote(continuity, path, kind)
    if earlier and earlier.quote and reading.quote and earlier.quote.text == reading.quote.text:
        reading.quote_since = earlier.quote_since or reading.quote_since  # only its rows have changed
    if kind == TABLE and continuity.sections:
        _add_rows(project, state, reading, path, continuity)
        if not reading.problem:
            reading.deleted = deleted_by_hand(project, state, path, earlier, reading)
    return reading


def as_note(row: TableRow, path: str) -> Note:
    """Someone else's row, fit to be shown and stored."""
    return Note(
        id=row.id,
        timestamp=row.timestamp,
        time=row.time,
        summary=redact(one_line(row.summary)),
        agent=redact(one_line(row.agent or "")),
        document=path,
    )


def is_ours(project: Project, state: State, row: TableRow) -> bool:
    """Whether a row is just as we wrote it, for a handoff that this clone has."""
    return (
        bool(row.handoff)
        and not row.edited
        and (row.handoff in state.notes or is_stored(project, row.handoff))
    )


def _add_rows(
    project: Project, state: State, reading: ParsedDocument, path: str, continuity: Continuity
) -> None:
    theirs = [row for row in continuity.rows if row.summary and not is_ours(project, state, row)]
    reading.has_section = True
    reading.rows = [as_note(row, path) for row in theirs]
    reading.unknown = ["" if row.edited else row.handoff for row in theirs]
    reading.ours = [row.handoff for row in continuity.rows if row.handoff]
    reading.wordings = [
        [row.handoff, wording_of(row.summary)] for row in continuity.rows if row.handoff and not row.edited
    ]
    reading.problem = _conflict(continuity.outline, path)


def _conflict(outline: line_scanner.Outline, path: str) -> str:
    lines = outline.conflicts()
    return f"{path} has a merge conflict at line {lines[0] + 1}: run `onward check --fix`." if lines else ""


def _session_note(project: Project, reading: ParsedDocument, path: str) -> ParsedDocument:
    note = read_session_note(project, os.path.join(project.root, path))
    if not note.problem:
        reading.quote = plain_quote(path, note.title, note.created)
        reading.quote_since = os.path.getmtime(os.path.join(project.root, path))
    return reading


def _history(reading: ParsedDocument, path: str, text: str) -> ParsedDocument:
    lines = line_scanner.split_lines(text.removeprefix(line_scanner.BOM))
    ours = list(history_read.own_entries(lines))
    reading.last_entry = ours[-1].handoff if ours else ""
    if line_scanner.OURS in text:
        reading.problem = _conflict(line_scanner.outline(text), path)
    if entry := history_read.newest_of_others(lines, ours):
        reading.quote = plain_quote(path, entry.text, entry.time)
        reading.is_quote_last = bool(ours) and entry.line >= ours[-1].end
        may_be_later = "T" not in (entry.timestamp or "T") and (reading.is_quote_last or not ours)
        reading.quote_until = (entry.time or 0) + (DAY if may_be_later else 0)
    return reading


def deleted_by_hand(
    project: Project, state: State, path: str, earlier: ParsedDocument | None, now: ParsedDocument
) -> list[str]:
    """The open notes whose rows somebody deleted from this document."""
    absent = state.notes.keys() - set(now.ours)
    known = absent.intersection(now.deleted)
    vanished = absent.intersection(earlier.ours if earlier else ()) - known
    if path == NOTES_VIEW or not project.git_dir:
        return sorted(known | vanished)
    branch = head(project).branch
    in_doubt = vanished | {key for key in absent - known if state.notes[key].branch == branch}
    if not in_doubt:
        return sorted(known)
    indexed = _indexed_time(project, path)
    if indexed is None:
        return sorted(known | vanished)
    is_as_git_left_it = indexed == now.modified
    if earlier and indexed <= earlier.modified and not is_as_git_left_it:
        # Git has not written the file since we saw those rows.
        known, in_doubt = known | vanished, in_doubt - vanished
    changes = _last_changes(project, path) if in_doubt else {}
    deletions = ("-",) if is_as_git_left_it else ("-", "+")
    return sorted(known | {key for key in in_doubt if changes.get(key) in deletions})


def _indexed_time(project: Project, path: str) -> int | None:
    """The file's time when git last wrote or staged it, or None if git does not track it."""
    name = project.relative(project.inside(path))
    entry = git.ask(project.root, "ls-files", "--debug", "--", f":(literal){name}")
    found = re.search(r"mtime: (\d+):(\d+)", entry)
    return int(found[1]) * 10**9 + int(found[2]) if found else None


def _last_changes(project: Project, path: str) -> dict[str, str]:
    """Whether the last commit of this branch to touch each row added it (+) or removed it (-)."""
    options = ("-p", "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--format=%x00", f"-n{_COMMITS}")
    log = git.ask(project.root, "log", *options, "--", f":(literal){project.relative(project.inside(path))}")
    changes: dict[str, str] = {}
    for commit in reversed(log.split("\0")):
        signs = re.findall(r"(?m)^([-+]).*<!-- onward (\S+) ", commit)
        changes.update((key, sign) for sign, key in sorted(signs, reverse=True))  # a moved row ends as +
    return changes
