"""Reading TASK_HISTORY.md: which entries are onward's, and which of the others is the newest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from onward.documents import line_scanner
from onward.documents.written_times import read_timestamp
from onward.model.record import Record

# Both lines name the handoff, so that git never matches up parts of two branches' entries.
OPENING = "<!-- onward {} -->"
CLOSING = "<!-- onward {} ends -->"
_ID = r"(\d{8}T\d{6}Z-\w{1,32})"
_DATED_LINE = (
    r"(?i)[-*+> ]{0,6}(?:\[.\] )?[*_\[]{0,3}"
    r"(?:(?:date|time(?:stamp)?|created|started|completed|finished|(?:last )?updated)[*_: ]{1,6})?\d{4}\b"
)
_QUOTED_LINES = 60


class OwnEntry(Record):
    """An entry that onward wrote: lines `start` up to `end`."""

    handoff: str
    start: int
    end: int


class OtherEntry(Record):
    """An entry that someone else wrote."""

    line: int
    text: str
    timestamp: str | None = None
    time: float | None = None


def own_entries(lines: Sequence[str]) -> Iterator[OwnEntry]:
    """Each whole entry of onward's."""
    handoff, start = "", 0
    for number, line in enumerate(lines):
        if "<!-- onward " not in line:
            continue
        if line.startswith("## ") and (found := re.search(OPENING.format(_ID), line)):
            handoff, start = found[1], number
        elif handoff and line.strip() == CLOSING.format(handoff):
            yield OwnEntry(handoff=handoff, start=start, end=number + 1)
            handoff = ""


def newest_of_others(lines: Sequence[str], ours: Sequence[OwnEntry]) -> OtherEntry | None:
    """The newest entry that onward did not write: the one with the latest date, else the last."""
    theirs = list(lines)
    for entry in ours:
        theirs[entry.start : entry.end] = ["\n"] * (entry.end - entry.start)
    if not (text := "".join(theirs)).strip():
        return None
    outline = line_scanner.outline(text)
    starts = sorted({0, *entry_starts(outline), *(entry.end for entry in ours)})
    spans = [range(*pair) for pair in zip(starts, [*starts[1:], len(outline.lines)], strict=True)]
    spans = [span for span in spans if any(outline.kinds[line] == line_scanner.TEXT for line in span)]
    entries = [_entry(outline, span) for span in spans]
    if entries and _is_preamble(outline, spans[0], entries):
        del entries[0]
    appended = [entry for entry in entries if ours and entry.line >= ours[-1].end]
    return max(reversed(appended or entries), key=lambda entry: entry.time or 0, default=None)


def entry_starts(outline: line_scanner.Outline) -> list[int]:
    """The headings that begin entries: down to the highest level that has dates, else to level 2."""
    dated = [heading.level for heading in outline.headings if read_timestamp(heading.title)[0]]
    deepest = min(dated, default=2)
    return [heading.line for heading in outline.headings if heading.level <= deepest]


def _is_preamble(outline: line_scanner.Outline, span: range, entries: Sequence[OtherEntry]) -> bool:
    headings = [heading for heading in outline.headings if heading.line in span]
    if span.start or any(heading.level > 1 or read_timestamp(heading.title)[0] for heading in headings):
        return False
    has_items = any(outline.lines[line].startswith(("- ", "* ", "|")) for line in span)
    return len(entries) > 1 or not (has_items or entries[0].time)


def _entry(outline: line_scanner.Outline, span: range) -> OtherEntry:
    lines = [line for line in span if outline.kinds[line] in (line_scanner.TEXT, line_scanner.HEADING)]
    heading = lines[:1] if outline.kinds[lines[0]] == line_scanner.HEADING else []
    timestamp, time = read_timestamp(outline.lines[lines[0]]) if heading else (None, None)
    if not timestamp:
        candidates = (line for line in lines if re.match(_DATED_LINE, outline.lines[line]))
        dates = {line: read_timestamp(outline.lines[line]) for line in candidates}
        newest = max(reversed(dates), key=lambda line: dates[line][1] or 0, default=None)
        if newest is not None:
            timestamp, time = dates[newest]
            if re.match(r"[-*+] [*_\[]{0,3}\d", outline.lines[newest]):  # a list of dated items
                lines = [*heading, *lines[lines.index(newest) :]]
    return OtherEntry(
        line=span.start, text=outline.prose(lines[:_QUOTED_LINES]), timestamp=timestamp, time=time
    )
