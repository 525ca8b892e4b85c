"""Reading a document that has changed since it was last read."""

from __future__ import annotations

import os

from onward.core import history, markdown
from onward.core.errors import OnwardError, explain
from onward.core.record import replace
from onward.core.redact import redact
from onward.core.situation import Quote
from onward.core.state import Note
from onward.core.table import prose_lines, read_continuity
from onward.core.text import clip, one_line
from onward.core.times import DAY
from onward.core.written_times import read_timestamp
from onward.project import files
from onward.project.deleted_rows import deleted_by_hand
from onward.project.documents import HISTORY, LETTER, TABLE, Reading, is_stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.core.state import State
    from onward.core.table import Continuity, TableRow
    from onward.project.root import Project

_QUOTE_BYTES = 1500
_QUOTED_LINES = 80
_DATED_LINES = 8
_SUFFIXES = (".md", ".markdown", ".txt")


def writable_path(project: Project, path: str) -> str:
    """A document's real path. A clone's config or links could otherwise have notes appended to a script."""
    real = project.inside(path)
    if not real.lower().endswith(_SUFFIXES):
        raise OnwardError(
            f"{path} does not lead to a {' or '.join(_SUFFIXES)} file: rename it or name another."
        )
    return real


def read_document(project: Project, path: str) -> str:
    """A document's exact text. Refuses one that is outside the project, too large or not UTF-8."""
    real = project.inside(path)
    if not os.path.isfile(real):
        raise OnwardError(f"{path} is not a file: move it, or name another under [documents] in the config.")
    try:
        return files.read_text(real, exact=True)
    except OnwardError as error:
        raise OnwardError(str(error).replace(real, path)) from None


def read_afresh(project: Project, state: State, path: str, kind: str, earlier: Reading | None) -> Reading:
    """Read a document, and work out from the earlier reading which rows of ours were deleted."""
    place = os.path.join(project.root, path)
    reading = Reading(stamp=files.stamp(place), kind=kind, deleted=earlier.deleted if earlier else ())
    try:
        reading.modified = os.stat(place).st_mtime_ns
        text = read_document(project, path)
    except (OnwardError, OSError) as error:
        # A change of permissions leaves the stamp as it was, so the system's refusal is not remembered.
        return replace(
            reading, problem=explain(error), stamp="" if isinstance(error, OSError) else reading.stamp
        )
    if kind == HISTORY:
        return _history(reading, path, text)
    if kind == LETTER:
        return _letter(reading, path, text)
    continuity = read_continuity(text)
    reading.quote = _prose(continuity, path)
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


def _add_rows(project: Project, state: State, reading: Reading, path: str, continuity: Continuity) -> None:
    theirs = [row for row in continuity.rows if row.summary and not is_ours(project, state, row)]
    reading.has_section = True
    reading.rows = [as_note(row, path) for row in theirs]
    reading.unknown = ["" if row.edited else row.handoff for row in theirs]
    reading.ours = [row.handoff for row in continuity.rows if row.handoff]
    reading.problem = _conflict(continuity.outline, path)


def _conflict(outline: markdown.Outline, path: str) -> str:
    lines = outline.conflicts()
    return f"{path} has a merge conflict at line {lines[0] + 1}: run `onward check --fix`." if lines else ""


def _prose(continuity: Continuity, path: str) -> Quote | None:
    """The prose of the section that has the latest date in its heading, else of the last one."""
    outline = continuity.outline
    quotes = []
    for section in continuity.sections:
        lines = prose_lines(continuity, section)[:_QUOTED_LINES]
        if text := outline.prose(lines):
            quotes.append(Quote(source=path, text=text, time=read_timestamp(section.heading.title)[1]))
    newest = max(reversed(quotes), key=lambda quote: quote.time or 0, default=None)
    return _quote(path, newest.text, newest.time) if newest else None


def _letter(reading: Reading, path: str, text: str) -> Reading:
    outline = markdown.outline(text)
    lines = range(min(len(outline.lines), _QUOTED_LINES))
    times = (read_timestamp(line)[1] for line in outline.lines[:_DATED_LINES])
    has_title = bool(outline.headings) and (outline.headings[0].line, outline.headings[0].level) == (0, 1)
    prose = outline.prose(lines[has_title:])
    return replace(reading, quote=_quote(path, prose, next(filter(None, times), None)) if prose else None)


def _history(reading: Reading, path: str, text: str) -> Reading:
    lines = markdown.split_lines(text.removeprefix(markdown.BOM))
    ours = list(history.own_entries(lines))
    reading.last_entry = ours[-1].handoff if ours else ""
    if markdown.OURS in text:
        reading.problem = _conflict(markdown.outline(text), path)
    if entry := history.newest_of_others(lines, ours):
        reading.quote = _quote(path, entry.text, entry.time)
        reading.is_quote_last = bool(ours) and entry.line >= ours[-1].end
        may_be_later = "T" not in (entry.timestamp or "T") and (reading.is_quote_last or not ours)
        reading.quote_until = (entry.time or 0) + (DAY if may_be_later else 0)
    return reading


def _quote(path: str, text: str, time: float | None) -> Quote:
    # Cut twice, so that the last cut cannot leave half a secret that redaction would miss.
    return Quote(source=path, text=clip(redact(one_line(text[: 8 * _QUOTE_BYTES])), _QUOTE_BYTES), time=time)
