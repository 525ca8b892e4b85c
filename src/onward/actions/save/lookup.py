"""Finding the open thing that an id or a name means."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from onward.core.briefing.unsaved import Unsaved
from onward.core.errors import OnwardError
from onward.core.handoff import Handoff, item_id
from onward.core.ids import matches, named_id, short, stem
from onward.core.kinds import KINDS
from onward.core.record import Record
from onward.core.state import Note, OpenItem, State, fold
from onward.core.text import clip, one_line
from onward.project.root import Project
from onward.project.store import read_all

# Comparing names takes time that grows with the square of their length.
_COMPARED_LENGTH = 200


class Target(Record):
    """Something that can be closed."""

    id: str
    kind: str  # "note", "unsaved session" or a kind of item
    text: str

    def __str__(self) -> str:
        shown = self.id if self.kind == "unsaved session" else short(self.id)
        return f"{self.kind} [{shown}] {clip(one_line(self.text), 70)}"


def of_note(note: Note) -> Target:
    """A note as a target."""
    return Target(id=note.id, kind="note", text=note.summary)


class Finder:
    """Looks up any number of ids and names. Transcripts and the history are read at most once."""

    def __init__(self, project: Project, state: State, rows: Sequence[Note]) -> None:
        self._project, self._state = project, state
        self._open = _Index([*map(of_note, [*state.notes.values(), *rows]), *_of_facts(state.facts.values())])

    def find_open(self, typed: str) -> Target | None:
        """What `typed` means; None if that is closed already. Raises if it is unknown or ambiguous."""
        found = self._open.find(typed) or self._find_unsaved(typed) or self._untrimmed.find(typed)
        if len(found) > 1:
            choices = " or ".join(f"{target.id} ({target.kind})" for target in found)
            raise OnwardError(f"{typed!r} could mean several things", f"use {choices}")
        if not found and not self._ever_open.find(typed):
            raise OnwardError(
                f"Nothing open is called {typed!r}, so nothing was changed", f"{_hint(self._state, typed)}"
            )
        return found[0] if found else None

    def task_name(self, typed: str) -> str:
        """The name of the open task that has this id. Any other text is a name as it stands."""
        tasks = [target for target in self._open.find(typed) if target.kind == "task"]
        return tasks[0].text if len(tasks) == 1 and tasks[0].id != named_id("t", typed) else typed

    def _find_unsaved(self, typed: str) -> list[Target]:
        return [
            Target(id=work.id, kind="unsaved session", text=f"from {work.host}")
            for work in self._unsaved
            if matches(typed, work.id) or matches(f"u{typed}", work.id) or typed == work.session
        ]

    @cached_property
    def _unsaved(self) -> Sequence[Unsaved]:
        from onward.recall.recovery.scan import recover

        return recover(self._project, self._state, time.time(), asking=None, quick=False).unsaved

    @cached_property
    def _history(self) -> Sequence[Handoff]:
        return read_all(self._project)[0]

    @cached_property
    def _untrimmed(self) -> "_Index":
        return _Index(_of_facts(fold(self._history).facts.values()))

    @cached_property
    def _ever_open(self) -> "_Index":
        ids = list(self._state.dismissed)
        for handoff in self._history:
            ids += [handoff.id, *handoff.closes, *(item_id(item, handoff.branch) for item in handoff.items)]
        return _Index(Target(id=key, kind="", text="") for key in ids)


def near_names(state: State, typed: str, kinds: Sequence[str] = ("task",)) -> list[str]:
    """The open names most like this one."""
    names = {_comparable(fact.name): fact.name for fact in state.facts.values() if fact.kind in kinds}
    wanted = _comparable(typed)
    containing = [name for name in names if wanted and (wanted in name or name in wanted)]
    nearest = dict.fromkeys([*get_close_matches(wanted, names, cutoff=0.5), *containing])
    return [names[name] for name in nearest][:3]


class _Index:
    def __init__(self, targets: Iterable[Target]) -> None:
        self._by_id = {target.id: target for target in targets}
        self._by_stem = defaultdict(list)
        self._by_command = defaultdict(list)
        for target in self._by_id.values():
            self._by_stem[stem(target.id)].append(target.id)
            if target.kind == "verify":
                self._by_command[target.text].append(target.id)

    def find(self, typed: str) -> list[Target]:
        # A verify command's id comes from its branch, which is not its name.
        named = [named_id(kind.letter, typed) for name, kind in KINDS.items() if name != "verify"]
        by_id = [key for key in self._by_stem.get(stem(typed), ()) if matches(typed, key)]
        keys = dict.fromkeys([*by_id, *named, *self._by_command.get(typed, ())])
        return [self._by_id[key] for key in keys if key in self._by_id]


def _of_facts(facts: Iterable[OpenItem]) -> list[Target]:
    return [Target(id=fact.id, kind=fact.kind, text=fact.name) for fact in facts]


def _comparable(name: str) -> str:
    return name[:_COMPARED_LENGTH].casefold()


def _hint(state: State, typed: str) -> str:
    if near := near_names(state, typed, ("task", "platform", "cron")):
        return f"use {' or '.join(map(repr, near))} if you meant that"
    return "see `onward resume` for the ids and names"
