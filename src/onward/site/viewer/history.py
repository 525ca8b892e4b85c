"""Handoffs as a person reads them: each change says what it is, and names what it concerns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from onward.model.handoff import KINDS, Handoff, Item, Rewording, item_id
from onward.model.ids import kind_of, short
from onward.model.record import Record, replace
from onward.model.state import fold, undone_ids
from onward.model.wording import gist, label

_NOTE_BYTES = 160


class Change(Record):
    """One thing that a handoff did."""

    kind: str  # an item's kind, a task's status, "closed", "edited" or "undone"
    label: str
    text: str
    detail: str = ""
    item: Item | None = None  # if it saved one
    handoff: str = ""  # the id of another that it concerns
    closed_by: Handoff | None = None  # the one that later closed its item


class HistoryEntry(Record):
    """A handoff, and what has become of it."""

    handoff: Handoff
    changes: Sequence[Change]
    standing: str  # "open", "retired" or "undone"; empty if it has no note and still counts
    reworded: str  # its note's words today, if they differ
    closed_by: Handoff | None = None  # the one that closed its note


class _Subject(Record):
    """What an id named at some point of the history."""

    noun: str
    text: str
    handoff: str
    item: Item | None = None
    branch: str = ""


class History:
    """Takes handoffs oldest first, and lists them newest first."""

    def __init__(self, handoffs: Sequence[Handoff]) -> None:
        self.state = fold(handoffs)
        self._undone = undone_ids(handoffs)
        self._subjects: dict[str, _Subject] = {}
        self._open: dict[str, list[Change | HistoryEntry]] = defaultdict(list)  # what tells of each id
        self.entries = [self._entry(handoff) for handoff in handoffs if not handoff.forgotten][::-1]

    def name_of(self, key: str) -> str:
        """An item's latest name, even if it is closed."""
        return self._subject(key).text

    def _entry(self, handoff: Handoff) -> HistoryEntry:
        changes = list(self._changes(handoff))
        told = handoff.summary or "; ".join(f"{change.label}: {change.text}" for change in changes)
        summary = gist(told, _NOTE_BYTES)
        self._subjects[handoff.id] = _Subject(noun="note", text=summary, handoff=handoff.id)
        note = self.state.notes.get(handoff.id)
        standing = ""
        if handoff.id in self._undone:
            standing = "undone"
        elif note:
            standing = "open"
        elif handoff.summary:
            standing = "retired"
        entry = HistoryEntry(
            handoff=handoff,
            changes=changes,
            standing=standing,
            reworded=note.summary if note and note.summary != handoff.summary else "",
        )
        self._open[handoff.id].append(entry)
        return entry

    def _changes(self, handoff: Handoff) -> Iterator[Change]:
        for item in handoff.items:
            self._remember(item, handoff.branch, handoff.id)
            words = "Goal done" if item.kind == "goal" and item.status else label(item)
            kind = item.status or item.kind
            change = Change(kind=kind, label=words, text=item.name, detail=item.detail, item=item)
            self._open[item_id(item, handoff.branch)].append(change)
            yield change
        for key in handoff.closes:
            if handoff.id not in self._undone:
                for told in self._open.pop(key, ()):
                    told.closed_by = handoff
            if kind_of(key) != "row" or not handoff.rows:
                closed = self._subject(key)
                yield Change(
                    kind="closed", label=f"Closed {closed.noun}", text=closed.text, handoff=closed.handoff
                )
        yield from (Change(kind="closed", label="Closed row", text=row.summary) for row in handoff.rows)
        yield from (self._edit(edit, handoff) for edit in handoff.edits)
        if handoff.undoes:
            undone = self._subject(handoff.undoes)
            yield Change(kind="undone", label="Undid", text=undone.text, handoff=undone.handoff)

    def _edit(self, edit: Rewording, handoff: Handoff) -> Change:
        old = self._subject(edit.target)
        if handoff.id not in self._undone:
            self._subjects[edit.target] = replace(old, text=edit.text)
            if old.item and old.item.kind != "answer":
                reworded = replace(old.item, name=edit.text)
                self._remember(reworded, old.branch, handoff.id)
                self._open[item_id(reworded, old.branch)] = self._open.pop(edit.target, [])
        words = f"Reworded {old.noun}"
        return Change(
            kind="edited", label=words, text=edit.text, detail=f"Was: {old.text}", handoff=old.handoff
        )

    def _remember(self, item: Item, branch: str, handoff: str) -> None:
        text = item.detail if item.kind == "answer" else item.name
        self._subjects[item_id(item, branch)] = _Subject(
            noun=KINDS[item.kind].noun, text=text, handoff=handoff, item=item, branch=branch
        )

    def _subject(self, key: str) -> _Subject:
        if key in self._subjects:
            return self._subjects[key]
        if kind_of(key) == "session":
            return _Subject(noun="notice", text=f"Unsaved session {key}", handoff="")
        return _Subject(noun=kind_of(key), text=f"[{short(key)}], whose text is not here", handoff="")
