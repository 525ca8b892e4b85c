"""What a briefing may quote of a document: its parts by heading, else its prose."""

import re
from collections.abc import Sequence

from onward.documents import line_scanner
from onward.documents.by_heading import labels
from onward.documents.by_heading.parts import BRIEFED, SortedDocument, read_parts
from onward.documents.catalog import CONTINUITY, LETTER, PROSE, TABLE
from onward.documents.table import Continuity, prose_lines
from onward.documents.written_times import read_timestamp
from onward.model.reports import WORK, Quote
from onward.model.text import clip, one_line, size
from onward.redact import redact

DIVE_MARKER = "<!-- onward dive"
DIVE_TITLE = r"(?i)# (?:.{0,80}continuity (?:dive|procedure)|(?:the )?dive(?: procedure)?$)"
_QUOTE_BYTES = 1500
_PART_BYTES = 1200
_ITEM_BYTES = 600
_QUOTED_LINES = 80
_DATED_LINES = 8


def document_quote(continuity: Continuity, path: str, kind: str) -> Quote | None:
    """The quote of a document that people keep by hand."""
    outline = continuity.outline
    if is_dive_procedure(outline.lines) or (kind == TABLE and _has_only_rows(continuity)):
        return None
    reading = read_by_heading(continuity)
    has_work = any(part in reading.parts for part in WORK)
    if not has_work:
        prose = _continuity_prose(continuity, path)
        if prose:
            return prose
    has_news = labels.STATUS in reading.parts or labels.LATEST in reading.parts
    if path == CONTINUITY and not (has_work or has_news) and _has_steps(outline):
        return None
    has_standing = has_news or labels.GOAL in reading.parts
    if has_work or (has_standing and kind in (LETTER, PROSE)):
        parts = [[label, *_leading(items)] for label, items in reading.parts.items() if label in BRIEFED]
        if kind == LETTER and reading.opening:
            parts.append([labels.OPENING, *_leading(reading.opening)])
        text = " ".join(f"{label}: {' | '.join(items)}" for label, *items in parts)
        return Quote(source=path, text=text, time=reading.time, parts=parts, leads=has_work)
    return _opening(outline, path) if kind == LETTER else None


def read_by_heading(continuity: Continuity) -> SortedDocument:
    """A document's parts. Its continuity tables are left out, since their rows are notes."""
    return read_parts(_unfenced(continuity.outline), continuity.table_lines())


def is_dive_procedure(lines: Sequence[str]) -> bool:
    """Whether a document calls itself the steps of a dive."""
    has_title = any(re.match(DIVE_TITLE, line.rstrip()) for line in lines[:5])
    return has_title or any(line.startswith(DIVE_MARKER) for line in lines)


def plain_quote(path: str, text: str, time: float | None) -> Quote:
    """A quote of the start of a text."""
    return Quote(source=path, text=_redacted(text, _QUOTE_BYTES), time=time)


def _has_only_rows(continuity: Continuity) -> bool:
    in_tables = len(continuity.table_lines())
    outline = continuity.outline
    return (
        in_tables > 0 and outline.kinds.count(line_scanner.TEXT) <= in_tables and len(outline.headings) <= 2
    )


def _unfenced(outline: line_scanner.Outline) -> line_scanner.Outline:
    """A document that is a title and one code block, as when pasted from a chat, read without the fence."""
    code = [number for number, kind in enumerate(outline.kinds) if kind == line_scanner.CODE]
    is_one_block = len(code) > 2 and code[-1] - code[0] == len(code) - 1
    if not is_one_block or line_scanner.TEXT in outline.kinds or len(outline.headings) > 1:
        return outline
    if outline.lines[code[0]].strip("`~ \r\n").lower() not in ("", "text", "txt", "md", "markdown", "yaml"):
        return outline
    if outline.headings and labels.role_of(outline.headings[0].title) in (*WORK, labels.OLD):
        return outline
    lines = list(outline.lines)
    lines[code[0]] = lines[code[-1]] = "\n"
    return line_scanner.outline("".join(lines))


def _has_steps(outline: line_scanner.Outline) -> bool:
    steps = [line for line in outline.lines if re.match(r"(?i)[#\s]*(?:step )?\d\d?[.):]\s", line)]
    return len(steps) >= 3


def _redacted(text: str, limit: int) -> str:
    # Cut twice, so that the last cut cannot leave half a secret that redaction would miss.
    return clip(redact(one_line(text[: 8 * _QUOTE_BYTES])), limit)


def _leading(items: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for place, item in enumerate(items):
        if sum(map(size, kept)) > _PART_BYTES:
            return [*kept, f"and {len(items) - place:,} more"]
        kept.append(_redacted(item, _ITEM_BYTES))
    return kept


def _continuity_prose(continuity: Continuity, path: str) -> Quote | None:
    """The prose of the section that has the latest date in its heading, else of the last one."""
    quotes = []
    for section in continuity.sections:
        text = continuity.outline.prose(prose_lines(continuity, section)[:_QUOTED_LINES])
        if text:
            quotes.append(Quote(source=path, text=text, time=read_timestamp(section.heading.title).time))
    if not quotes:
        return None
    newest = max(reversed(quotes), key=lambda quote: quote.time or 0)
    return plain_quote(path, newest.text, newest.time)


def _opening(outline: line_scanner.Outline, path: str) -> Quote | None:
    """The start of a document, after its title, with the first date that its top lines give."""
    has_title = outline.headings and outline.headings[0].line == 0 and outline.headings[0].level == 1
    prose = outline.prose(range(1 if has_title else 0, min(len(outline.lines), _QUOTED_LINES)))
    if not prose:
        return None
    for line in outline.lines[:_DATED_LINES]:
        time = read_timestamp(line).time
        if time:
            return plain_quote(path, prose, time)
    return plain_quote(path, prose, None)
