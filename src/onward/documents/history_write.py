"""Writing TASK_HISTORY.md. Each entry says what is open, for an agent that reads only the last 50 lines.

Entries are appended without reading the file, so a save costs the same however long it is.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from onward.documents import line_scanner
from onward.documents.catalog import HISTORY, HISTORY_VIEW, READING_RULES, ROOT_HISTORY, ParsedDocument
from onward.documents.history_read import CLOSING, OPENING, own_entries
from onward.documents.read import writable_path
from onward.documents.table_write import line_end, splice
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import short
from onward.model.kinds import KINDS
from onward.model.record import replace
from onward.model.reports import Status
from onward.model.state import Note, OpenItem, State
from onward.model.statuses import merge_statuses
from onward.model.text import clip, one_line
from onward.model.times import to_iso
from onward.model.wording import author, item_line, written_asides
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

PREAMBLE = ("# Task history", "", "Each entry is a checkpoint of what was open. The newest is the last.")
_ITEM_LINES = 42  # with its heading and the count of the rest, an entry has at most 47
_NOTE_BYTES = 2000
_ITEM_BYTES = 200
_RECENT = 5
VIEW_BYTES = 1024 * 1024
_OLDER = "TASK_HISTORY-"


def checkpoint(state: State, handoff: Handoff | None, statuses: Sequence[Status]) -> list[str]:
    """The lines of an entry for this state. If there are too many, each kind keeps a fair share."""
    groups = _groups(state, handoff, statuses)
    in_turn = [line for turn in zip_longest(*groups) for line in turn if line]
    kept = set(in_turn[:_ITEM_LINES])
    lines = [line for group in groups for line in dict.fromkeys(group) if line in kept]
    if len(in_turn) > _ITEM_LINES:
        lines.append(f"- {len(in_turn) - _ITEM_LINES:,} more: onward resume --json")
    title = to_iso(state.time)
    if handoff and handoff.branch:
        title += f" on {_text(handoff.branch)}"
    return _entry(state.latest, title, lines or ["- Nothing is open."])


def archive(key: str, moment: float, notes: Sequence[Note]) -> list[str]:
    """The lines of an entry that keeps the whole text of closed notes."""
    lines = [f"- Closed {_byline(note)}: {line_scanner.inline(one_line(note.summary))}" for note in notes]
    return _entry(key, f"{to_iso(moment)} closed notes", lines)


def without_handoff(text: str, handoff: Handoff, state: State) -> str:
    """The history without a handoff's entries, and without its note and items in later ones."""
    lines = line_scanner.split_lines(text.removeprefix(line_scanner.BOM))
    notes = tuple(f"- {word} [{short(handoff.id)}]" for word in ("Note", "Closed"))
    items = tuple(_item_line(item) for item in handoff.items if not _was_restated(item, handoff, state))
    reworded = [f": {_text(edit.text)}" for edit in handoff.edits]
    removed: list[int] = []
    for entry in own_entries(lines):
        span = range(entry.start, entry.end)
        if entry.handoff == handoff.id:
            removed += [*span, *(line for line in [span.start - 1] if line >= 0 and not lines[line].strip())]
        else:
            removed += [
                line for line in span if lines[line].startswith(notes) or _is_among(lines[line], items)
            ]
            if entry.handoff[:16] >= handoff.id[:16]:
                removed += [line for line in span if any(words in lines[line] for words in reworded)]
    return splice(text, instead=dict.fromkeys(removed, ()))


def _groups(state: State, handoff: Handoff | None, statuses: Sequence[Status]) -> list[list[str]]:
    merged = merge_statuses(state, statuses)
    tasks = state.of_kind("task")
    pending = sorted((task for task in tasks if task.status == "pending"), key=lambda task: task.place)
    branch = handoff.branch if handoff else ""
    notes = sorted(state.notes.values(), key=lambda note: note.branch == branch)[::-1]
    return [
        [_note_line(note, _NOTE_BYTES if note.id == state.latest else _ITEM_BYTES) for note in notes],
        *([_open_line(fact) for fact in state.of_kind(kind)] for kind in ("question", "goal")),
        [_status_line(status) for status in merged if status.failing],
        *([_item_line(task) for task in tasks if task.status == status] for status in ("blocked", "active")),
        [_item_line(task) for task in pending],
        [_item_line(item) for item in (handoff.items if handoff else ()) if item.status == "done"],
        [f"- Closed because: {_text(handoff.because)}"] if handoff and handoff.because else [],
        [_open_line(fact) for fact in state.of_kind("constraint")],
        *([_item_line(fact) for fact in state.of_kind(name)[:_RECENT]] for name in KINDS if KINDS[name].ages),
        [_status_line(status) for status in merged if not status.failing],
        [_item_line(fact) for fact in state.of_kind("verify") if fact.branch == branch],
    ]


def _open_line(fact: OpenItem) -> str:
    told = ", ".join(written_asides(fact, _text))
    return _item_line(fact) + (f" ({told})" if told else "")


def _entry(key: str, title: str, lines: Sequence[str]) -> list[str]:
    return [f"## {title} {OPENING.format(key)}", "", *lines, "", CLOSING.format(key)]


def _note_line(note: Note, limit: int) -> str:
    return f"- Note {_byline(note)}: {_text(note.summary, limit)}"


def _byline(note: Note) -> str:
    parts = (author(note), note.timestamp, note.branch and f"on {note.branch}", note.document)
    return f"[{short(note.id)}] {line_scanner.inline(one_line(', '.join(filter(None, parts))))}".strip()


def _item_line(item: Item | OpenItem) -> str:
    return f"- {item_line(item, quote=_text)}"


def _status_line(status: Status) -> str:
    due = f"next run {to_iso(status.next_run)}, " if status.next_run is not None else ""
    return (
        f"- {status.kind.capitalize()}: {_text(status.name)}: {_text(status.state)}"
        f" ({due}checked {to_iso(status.checked_at)})"
    )


def _text(text: str, limit: int = _ITEM_BYTES) -> str:
    return line_scanner.inline(clip(one_line(text), limit))


def _was_restated(item: Item, handoff: Handoff, state: State) -> bool:
    fact = state.facts.get(item_id(item, handoff.branch))
    return fact is not None and fact.handoff != handoff.id and _item_line(fact) == _item_line(item)


def _is_among(line: str, item_lines: tuple[str, ...]) -> bool:
    # A platform's or job's line goes on with what its host said, and when.
    is_status = line.startswith(("- Platform: ", "- Cron: "))
    bare = re.sub(r" \((?:done \d|only on |until \d)[^(]*\)$", "", line.rstrip())
    return line.startswith(item_lines) if is_status else line.rstrip() in item_lines or bare in item_lines


def history_path(project: Project, readings: Mapping[str, ParsedDocument]) -> str:
    """The history that gets new entries: the project's own if it has one that is in order, else the view."""
    configured = load_config(project).documents_history
    reading = readings.get(own := configured or ROOT_HISTORY)
    return own if (not reading.problem if reading else configured) else HISTORY_VIEW


def older_views(project: Project) -> list[str]:
    """The paths of the views that were set aside when they grew long."""
    return [f".onward/{name}" for name in files.names_in(project.path()) if name.startswith(_OLDER)]


def append_entries(
    project: Project,
    path: str,
    reading: ParsedDocument | None,
    entries: Sequence[Sequence[str]],
    last_entry: str,
) -> ParsedDocument:
    """Add entries to a history, and return its new reading."""
    if reading and reading.problem:
        raise OnwardError(reading.problem)
    real = writable_path(project, path)
    lines = [line for entry in entries for line in ("", *entry)]
    if reading and path == HISTORY_VIEW and os.path.getsize(real) > VIEW_BYTES:
        os.replace(os.path.join(project.root, path), project.path(f"{_OLDER}{last_entry}.md"))
        real, reading = writable_path(project, path), None
    if reading:
        _append(real, path, lines)
    else:
        files.write_atomically(real, "\n".join([*PREAMBLE, *lines, ""]), durable=path != HISTORY_VIEW)
        reading = ParsedDocument(stamp="", kind=HISTORY, rules=READING_RULES)
    return replace(
        reading,
        stamp=files.stamp(real),
        last_entry=last_entry,
        is_quote_last=False,
        quote_until=(reading.quote and reading.quote.time) or 0,
    )


def _append(real: str, path: str, lines: Sequence[str]) -> None:
    with open(real, "a+b", buffering=0) as file:
        file.seek(0)
        newline = line_end(file.read(4096).decode(errors="replace"))
        length = file.seek(0, os.SEEK_END)
        file.seek(max(length - 1, 0))
        ending = "" if file.read(1) in (b"", b"\n", b"\r") else newline
        data = (ending + "".join(line + newline for line in lines)).encode()
        if length + len(data) > files.MAX_DOCUMENT_BYTES:
            raise OnwardError(f"{path} has reached the limit of 16 MiB", "move its older entries elsewhere")
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            file.truncate(length)
            raise OSError(error.errno, error.strerror, real) from None
