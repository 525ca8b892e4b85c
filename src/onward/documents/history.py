"""The entries of TASK_HISTORY.md: onward's own, and other people's.

Each of onward's says what is open, for an agent that reads only the last 50 lines.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from onward.documents.line_scanner import HEADING, TEXT, Outline, inline, outline, splice, split_lines
from onward.documents.written_times import WrittenTime, read_timestamp
from onward.model.handoff import KINDS, Handoff, Item, item_id
from onward.model.ids import short
from onward.model.record import Record
from onward.model.reports import Status
from onward.model.state import Note, OpenItem, State
from onward.model.statuses import merge_statuses
from onward.model.text import clip, one_line
from onward.model.times import to_iso
from onward.model.wording import author, item_line, written_asides

PREAMBLE = ("# Task history", "", "Each entry is a checkpoint of what was open. The newest is the last.")
# Both lines name the handoff, so that git never matches up parts of two branches' entries.
_OPENING = "<!-- onward {} -->"
_CLOSING = "<!-- onward {} ends -->"
_ID = r"(\d{8}T\d{6}Z-\w{1,32})"
_DATED_LINE = (
    r"(?i)[-*+> ]{0,6}(?:\[.\] )?[*_\[]{0,3}"
    r"(?:(?:date|time(?:stamp)?|created|started|completed|finished|(?:last )?updated)[*_: ]{1,6})?\d{4}\b"
)
_DATED_ITEM = r"[-*+] [*_\[]{0,3}\d"
_QUOTED_LINES = 60
_ITEM_LINES = 42  # with its heading and the count of the rest, an entry has at most 47
_NOTE_BYTES = 2000
_ITEM_BYTES = 200
_RECENT = 5
_NOT_ITEMS = ("- Note [", "- Closed [", "- Nothing is open", "- Platform: ", "- Cron: ")


class OwnEntry(Record):
    """An entry that onward wrote: lines `start` up to `end`."""

    handoff: str
    start: int
    end: int


class OtherEntry(Record):
    """An entry that someone else wrote."""

    line: int
    text: str
    dated: WrittenTime


def own_entries(lines: Sequence[str]) -> Iterator[OwnEntry]:
    """Each whole entry of onward's."""
    handoff, start = "", 0
    for number, line in enumerate(lines):
        if "<!-- onward " not in line:
            continue
        opening = re.search(_OPENING.format(_ID), line)
        if opening and line.startswith("## "):
            handoff, start = opening[1], number
        elif handoff and line.strip() == _CLOSING.format(handoff):
            yield OwnEntry(handoff=handoff, start=start, end=number + 1)
            handoff = ""


def own_lines(lines: Sequence[str]) -> set[int]:
    """The numbers of the lines that onward's entries take up."""
    numbers: set[int] = set()
    for entry in own_entries(lines):
        numbers.update(range(entry.start, entry.end))
    return numbers


def other_entries(lines: Sequence[str], ours: Sequence[OwnEntry]) -> list[OtherEntry]:
    """The entries that onward did not write, in file order."""
    theirs = list(lines)
    for entry in ours:
        theirs[entry.start : entry.end] = [" \n"] * (entry.end - entry.start)
    text = "".join(theirs)
    document = outline(text.rstrip())
    length = len(document.lines)
    starts = {0, *entry_starts(document), *(entry.end for entry in ours if entry.end < length), length}
    spans = [range(start, end) for start, end in pairwise(sorted(starts))]
    spans = [span for span in spans if TEXT in document.kinds[span.start : span.stop]]
    entries = [_other_entry(document, span) for span in spans]
    if entries and _is_preamble(document, spans[0], entries):
        del entries[0]
    return entries


def newest(entries: Sequence[OtherEntry]) -> OtherEntry:
    """The entry with the latest date, else the last."""
    return max(reversed(entries), key=lambda entry: entry.dated.time or 0)


def entry_starts(document: Outline) -> list[int]:
    """The headings that begin entries: down to the highest level that has dates, else to level 2."""
    dated = [heading.level for heading in document.headings if read_timestamp(heading.title).timestamp]
    deepest = min(dated, default=2)
    return [heading.line for heading in document.headings if heading.level <= deepest]


def time_in_id(handoff: str) -> str:
    """The part of a handoff's id that sorts entries by time."""
    return handoff.partition("-")[0]


def checkpoint(state: State, handoff: Handoff | None, statuses: Sequence[Status]) -> list[str]:
    """The lines of an entry for this state. If there are too many, each kind keeps a fair share."""
    groups = _groups(state, handoff, statuses)
    in_turn = []
    for turn in zip_longest(*groups):
        in_turn += [line for line in turn if line]
    kept = set(in_turn[:_ITEM_LINES])
    lines = []
    for group in groups:
        lines += [line for line in dict.fromkeys(group) if line in kept]
    if len(in_turn) > _ITEM_LINES:
        lines.append(f"- {len(in_turn) - _ITEM_LINES:,} more: onward resume --json")
    title = to_iso(state.time)
    if handoff and handoff.branch:
        title += f" on {_text(handoff.branch)}"
    return _entry(state.latest, title, lines or ["- Nothing is open."])


def archive(key: str, moment: float, notes: Sequence[Note]) -> list[str]:
    """The lines of an entry that keeps the whole text of closed notes."""
    lines = [f"- Closed {_byline(note)}: {inline(one_line(note.summary))}" for note in notes]
    return _entry(key, f"{to_iso(moment)} closed notes", lines)


def without_handoff(text: str, handoff: Handoff, state: State) -> str:
    """The history without a handoff's entries, and without its note and items in later ones."""
    lines = split_lines(text)
    notes = (f"- Note [{short(handoff.id)}]", f"- Closed [{short(handoff.id)}]")
    items = tuple(_item_line(item) for item in handoff.items if not _was_restated(item, handoff, state))
    items += tuple(_first_wordings(lines, handoff, state))
    edits = [f": {_text(edit.text)}" for edit in handoff.edits]
    removed: list[int] = []
    for entry in own_entries(lines):
        if entry.handoff == handoff.id:
            removed += range(entry.start, entry.end)
            if entry.start > 0 and not lines[entry.start - 1].strip():
                removed.append(entry.start - 1)
            continue
        is_later = time_in_id(entry.handoff) >= time_in_id(handoff.id)
        for number in range(entry.start, entry.end):
            line = lines[number]
            has_edit = is_later and any(words in line for words in edits)
            if has_edit or line.startswith(notes) or _is_among(line, items):
                removed.append(number)
    return splice(text, remove=removed)


def _first_wordings(lines: Sequence[str], handoff: Handoff, state: State) -> set[str]:
    """The lines that a handoff's own entry brought into the history. Its file may have been edited since."""
    earlier: set[str] = set()
    brought: set[str] = set()
    for entry in own_entries(lines):
        items = {_without_asides(line) for line in lines[entry.start : entry.end] if line.startswith("- ")}
        if entry.handoff == handoff.id:
            brought |= items - earlier
        earlier |= items
    # What came by a merge at the same time is another handoff's.
    others = {_item_line(fact) for fact in state.facts.values() if fact.handoff != handoff.id}
    return {line for line in brought - others if not line.startswith(_NOT_ITEMS)}


def _is_preamble(document: Outline, span: range, entries: Sequence[OtherEntry]) -> bool:
    """Whether the first of the entries is only the file's title and introduction."""
    if span.start > 0:
        return False
    for heading in document.headings:
        if heading.line in span and (heading.level > 1 or read_timestamp(heading.title).timestamp):
            return False
    if len(entries) > 1:
        return True
    has_items = any(document.lines[line].startswith(("- ", "* ", "|")) for line in span)
    return not has_items and not entries[0].dated.time


def _other_entry(document: Outline, span: range) -> OtherEntry:
    """An entry, dated by its heading or else by the latest of its lines that open with a date."""
    lines = [line for line in span if document.kinds[line] in (TEXT, HEADING)]
    heading = []
    dated = WrittenTime()
    if document.kinds[lines[0]] == HEADING:
        heading = lines[:1]
        dated = read_timestamp(document.lines[lines[0]])
    dates = {}
    if not dated.timestamp:
        for line in lines:
            if re.match(_DATED_LINE, document.lines[line]):
                dates[line] = read_timestamp(document.lines[line])
    if dates:
        latest = max(reversed(dates), key=lambda line: dates[line].time or 0)
        dated = dates[latest]
        if re.match(_DATED_ITEM, document.lines[latest]):  # a list of dated items is quoted from its newest
            lines = heading + lines[lines.index(latest) :]
    return OtherEntry(line=span.start, text=document.prose(lines[:_QUOTED_LINES]), dated=dated)


def _groups(state: State, handoff: Handoff | None, statuses: Sequence[Status]) -> list[list[str]]:
    """The lines of a checkpoint, kind by kind, the most pressing kind first."""
    branch = handoff.branch if handoff else ""
    merged = merge_statuses(state, statuses)
    tasks = state.of_kind("task")
    tasks_in_order = sorted(tasks, key=lambda task: task.place)
    notes = []
    newest_first = list(state.notes.values())[::-1]
    for note in sorted(newest_first, key=lambda note: note.branch != branch):
        limit = _NOTE_BYTES if note.id == state.latest else _ITEM_BYTES
        notes.append(f"- Note {_byline(note)}: {_text(note.summary, limit)}")
    groups = [
        notes,
        [_line_with_asides(fact) for fact in state.of_kind("question")],
        [_line_with_asides(fact) for fact in state.of_kind("goal")],
        [_status_line(status) for status in merged if status.failing],
        [_item_line(task) for task in tasks if task.status == "blocked"],
        [_item_line(task) for task in tasks if task.status == "active"],
        [_item_line(task) for task in tasks_in_order if task.status == "pending"],
    ]
    if handoff:
        groups.append([_item_line(item) for item in handoff.items if item.status == "done"])
    if handoff and handoff.because:
        groups.append([f"- Closed because: {_text(handoff.because)}"])
    groups.append([_line_with_asides(fact) for fact in state.of_kind("constraint")])
    for name, kind in KINDS.items():
        if kind.ages:
            groups.append([_item_line(fact) for fact in state.of_kind(name)[:_RECENT]])
    groups.append([_status_line(status) for status in merged if not status.failing])
    groups.append([_item_line(fact) for fact in state.of_kind("verify") if fact.branch == branch])
    return groups


def _entry(key: str, title: str, lines: Sequence[str]) -> list[str]:
    return [f"## {title} {_OPENING.format(key)}", "", *lines, "", _CLOSING.format(key)]


def _byline(note: Note) -> str:
    branch = f"on {note.branch}" if note.branch else ""
    parts = [part for part in (author(note), note.timestamp, branch, note.document) if part]
    return f"[{short(note.id)}] {inline(one_line(', '.join(parts)))}".strip()


def _item_line(item: Item | OpenItem) -> str:
    return f"- {item_line(item, quote=_text)}"


def _line_with_asides(fact: OpenItem) -> str:
    asides = ", ".join(written_asides(fact, _text))
    return f"{_item_line(fact)} ({asides})" if asides else _item_line(fact)


def _status_line(status: Status) -> str:
    times = f"checked {to_iso(status.checked_at)}"
    if status.next_run is not None:
        times = f"next run {to_iso(status.next_run)}, {times}"
    return f"- {status.kind.capitalize()}: {_text(status.name)}: {_text(status.state)} ({times})"


def _text(text: str, limit: int = _ITEM_BYTES) -> str:
    return inline(clip(one_line(text), limit))


def _was_restated(item: Item, handoff: Handoff, state: State) -> bool:
    """Whether another handoff has since saved the same item, in the same words."""
    fact = state.facts.get(item_id(item, handoff.branch))
    return fact is not None and fact.handoff != handoff.id and _item_line(fact) == _item_line(item)


def _is_among(line: str, item_lines: tuple[str, ...]) -> bool:
    if line.startswith(("- Platform: ", "- Cron: ")):  # these go on with what their host said, and when
        return line.startswith(item_lines)
    return line.rstrip() in item_lines or _without_asides(line) in item_lines


def _without_asides(line: str) -> str:
    return re.sub(r" \((?:done \d|only on |until \d)[^(]*\)$", "", line.rstrip())
