"""Resolving merge conflicts among rows and history entries, by keeping both sides."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from onward.core import markdown
from onward.core.history import entry_starts, own_entries
from onward.core.record import Record
from onward.core.table import ADDED, read_continuity, split_cells
from onward.core.table_edits import splice


class _Conflict(Record):
    lines: range
    ours: range
    theirs: range


class _Entry(Record):
    text: str
    lines: Sequence[str]
    handoff: str


def resolve_rows(text: str) -> str:
    """Resolve each conflict that holds nothing but a continuity table's lines."""
    continuity = read_continuity(text)
    lines = [line.rstrip("\r\n") for line in continuity.outline.lines]
    in_tables = {line for table in continuity.tables for line in table.lines()}
    rows = {row.line for row in continuity.rows}
    doomed: set[int] = set()
    for conflict in _conflicts(continuity.outline):
        both = [*conflict.ours, *conflict.theirs]
        ours = {_content(lines[line]) for line in conflict.ours}
        added = [line for line in conflict.theirs if _content(lines[line]) not in ours]
        frame = [line for line in both if line not in rows and lines[line].strip() not in ("", ADDED)]
        if in_tables.issuperset(frame) and in_tables.intersection(both):
            has_added_rows = rows.intersection(added)
            kept = [line for line in conflict.ours if lines[line].strip() or not has_added_rows]
            ending = [line for line in conflict.theirs[-1:] if has_added_rows and not lines[line].strip()]
            doomed.update(set(conflict.lines) - {*kept, *added, *ending})
    return splice(text, instead=dict.fromkeys(doomed, ()))


def resolve_entries(text: str) -> str:
    """Resolve a history's conflicts. An entry that the two sides word differently is kept twice.

    Git matches up the lines that two new entries share, so each side is put together whole first.
    """
    outline = markdown.outline(text)
    conflicts = list(_conflicts(outline))
    if not conflicts or len(conflicts) != len(outline.conflicts()):
        return text
    ours = _entries(_side(outline, conflicts, [conflict.ours for conflict in conflicts]))
    theirs = _entries(_side(outline, conflicts, [conflict.theirs for conflict in conflicts]))
    lines: list[str] = []
    for is_own, run in groupby(_union(ours, theirs), key=lambda entry: bool(entry.handoff)):
        for entry in sorted(run, key=lambda entry: entry.handoff[:16]) if is_own else run:
            lines += [*([""] if lines and lines[-1].strip() else []), *entry.lines]
    while lines and not lines[-1].strip():
        lines.pop()
    return splice(text, before={0: lines}, instead=dict.fromkeys(range(len(outline.lines)), ()))


def _conflicts(outline: markdown.Outline) -> Iterator[_Conflict]:
    at: dict[str, int] = {}
    for number, kind in enumerate(outline.kinds):
        sign = markdown.marker(outline.lines[number]) if kind == markdown.CONFLICT else ""
        if sign == markdown.OURS:
            at = {}
        if sign:
            at.setdefault(sign, number)
        if sign == markdown.THEIRS and markdown.OURS in at and markdown.DIVIDER in at:
            start, divider = at[markdown.OURS], at[markdown.DIVIDER]
            ours = range(start + 1, min(at.get(markdown.BASE, divider), divider))
            yield _Conflict(lines=range(start, number + 1), ours=ours, theirs=range(divider + 1, number))
        if sign == markdown.THEIRS:
            at = {}


def _content(line: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in split_cells(line))


def _side(outline: markdown.Outline, conflicts: Sequence[_Conflict], sides: Sequence[range]) -> str:
    dropped = {line for conflict in conflicts for line in conflict.lines}.difference(*sides)
    return "".join(line for number, line in enumerate(outline.lines) if number not in dropped)


def _entries(text: str) -> list[_Entry]:
    outline = markdown.outline(text)
    own = {entry.start: entry for entry in own_entries(outline.lines)}
    starts = {0, *entry_starts(outline), *own, *(entry.end for entry in own.values()), len(outline.lines)}
    entries = []
    for start, end in pairwise(sorted(starts)):
        lines = [line.rstrip("\r\n") for line in outline.lines[start:end]]
        if content := "\n".join(lines).strip():
            entries.append(
                _Entry(text=content, lines=lines, handoff=own[start].handoff if start in own else "")
            )
    return entries


def _union(ours: Sequence[_Entry], theirs: Sequence[_Entry]) -> Iterator[_Entry]:
    """Our entries, with each of only theirs just before the shared one that follows it on their side."""
    unmatched = Counter(entry.text for entry in ours)
    before: dict[str, list[_Entry]] = {}
    waiting: list[_Entry] = []
    for entry in theirs:
        if unmatched[entry.text]:
            unmatched[entry.text] -= 1
            before.setdefault(entry.text, []).extend(waiting)
            waiting = []
        else:
            waiting.append(entry)
    for entry in ours:
        yield from before.pop(entry.text, ())
        yield entry
    yield from waiting
