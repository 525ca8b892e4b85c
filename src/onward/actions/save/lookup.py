"""Finding the open thing that an id or a name means."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from onward.actions.save.draft import clean_line, clean_name
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import matches, named_id, short, stem
from onward.model.kinds import KINDS
from onward.model.record import Record
from onward.model.state import Note, OpenItem, State, applies_to, fold
from onward.model.text import clip, one_line
from onward.project.root import Project
from onward.project.store import read_all
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.scan import recover

# Comparing names takes time that grows with the square of their length.
_COMPARED_LENGTH = 200


class Target(Record):
    """Something that can be closed."""

    id: str
    kind: str  # "note", "unsaved session" or a kind of item
    text: str
    owner: str = ""  # the git user whose item it is, if that is another

    def __str__(self) -> str:
        shown = self.id if self.kind == "unsaved session" else short(self.id)
        return f"{self.kind} [{shown}] {clip(one_line(self.text), 70)}" + (
            f" ({clip(one_line(self.owner), 40)}'s)" if self.owner else ""
        )


def note_target(note: Note) -> Target:
    """A note as a target."""
    return Target(id=note.id, kind="note", text=note.summary)


def item_target(fact: OpenItem, me: str | None = None) -> Target:
    """An item as a target, which names its owner to another git user."""
    text = fact.detail if fact.kind == "answer" else fact.name
    return Target(id=fact.id, kind=fact.kind, text=text, owner="" if me is None else fact.teammate(me))


class Finder:
    """Looks up any number of ids and names. Transcripts and the history are read at most once."""

    def __init__(self, project: Project, state: State, rows: Sequence[Note], branch: str, user: str) -> None:
        self._project, self._state, self._rows, self._branch, self._user = project, state, rows, branch, user

    def find_open(self, typed: str) -> Target | None:
        """What `typed` means; None if that is closed already. Raises if it is unknown or ambiguous."""
        found = self._open.find(typed) or self._find_unsaved(typed) or self._find_old(typed)
        if not found and not self._ever_open.find(typed):
            name = clip(clean_name(typed), _COMPARED_LENGTH)
            raise OnwardError(
                f"Nothing open is called {name!r}, so nothing was changed", _hint(self._state, name)
            )
        return self._only(typed, found)

    def meant_by(self, item: Item) -> OpenItem | None:
        """The open task or goal that an item names, by its id or any name that it has had."""
        kinds = ("task", "goal") if item.status == "done" else (item.kind,)
        found = [self.fact(target.id) for target in self._open.find(item.name) if target.kind in kinds]
        # Of the steps that share a name: this branch's, else the first to have had it.
        tasks = [fact for fact in found if fact.kind == "task"]
        nearest = [task for task in tasks if task.scope and applies_to(task, self._branch)] or [
            task for task in tasks if not task.scope
        ]
        goals = [fact for fact in found if fact.kind == "goal"]
        # A goal's last step may share its name: then both are meant, and the goal takes the step along.
        steps = [task for task in (nearest or tasks)[:1] if all([task.id] != list(g.steps) for g in goals)]
        candidates = [*steps, *goals]
        target = self._only(item.name, [item_target(fact) for fact in candidates])
        return self.fact(target.id) if target else None

    def fact(self, key: str) -> OpenItem:
        """The open item with this id."""
        return self._state.facts.get(key) or self._whole.facts[key]

    def _only(self, typed: str, found: Sequence[Target]) -> Target | None:
        if len(found) > 1:
            found = [target for target in found if not self._is_on_another_branch(target)] or found
        if len(found) > 1:
            choices = " or ".join(f"{target.id} ({self._described(target)})" for target in found)
            raise OnwardError(f"{typed!r} could mean several things", f"use {choices}")
        return found[0] if found else None

    def _is_on_another_branch(self, target: Target) -> bool:
        fact = self._state.facts.get(target.id)
        is_bound = fact and (fact.scope or fact.goal or fact.kind == "verify")
        return bool(fact and is_bound and not applies_to(fact, self._branch))

    def _described(self, target: Target) -> str:
        fact = self._state.facts.get(target.id)
        return f"{target.kind} on {fact.branch}" if fact and (fact.scope or fact.goal) else target.kind

    def _find_unsaved(self, typed: str) -> list[Target]:
        return [
            Target(id=work.id, kind="unsaved session", text=f"from {work.host}")
            for work in self._unsaved
            if matches(typed, work.id) or matches(f"u{typed}", work.id) or typed == work.session
        ]

    def _find_old(self, typed: str) -> list[Target]:
        return self._untrimmed.find(typed) if self._state.omitted else []

    @cached_property
    def _open(self) -> "_Index":
        notes = map(note_target, [*self._state.notes.values(), *self._rows])
        return _Index([*notes, *self._targets(self._state)], self._state.renamed)

    @cached_property
    def _unsaved(self) -> Sequence["Unsaved"]:
        return recover(self._project, self._state, time.time(), asking=None, quick=False).sessions

    @cached_property
    def _history(self) -> Sequence[Handoff]:
        return read_all(self._project)[0]

    @cached_property
    def _whole(self) -> State:
        return fold(self._history)

    @cached_property
    def _untrimmed(self) -> "_Index":
        return _Index(self._targets(self._whole), self._whole.renamed)

    @cached_property
    def _ever_open(self) -> "_Index":
        targets = [Target(id=key, kind="", text="") for key in self._state.dismissed]
        for handoff in self._history:
            targets += [Target(id=key, kind="", text="") for key in (handoff.id, *handoff.closes)]
            targets += [
                Target(id=item_id(i, handoff.branch), kind=i.kind, text=i.name) for i in handoff.items
            ]
            targets += [Target(id=edit.target, kind="edit", text=edit.text) for edit in handoff.edits]
        return _Index(targets, ())

    def _targets(self, state: State) -> list[Target]:
        return [item_target(fact, self._user) for fact in state.facts.values()]


def near_names(state: State, typed: str, kinds: Sequence[str]) -> list[str]:
    """The open names most like this one."""
    names = {_comparable(fact.name): fact.name for fact in state.facts.values() if fact.kind in kinds}
    wanted = _comparable(typed)
    containing = [name for name in names if wanted and (wanted in name or name in wanted)]
    nearest = dict.fromkeys([*get_close_matches(wanted, names, cutoff=0.5), *containing])
    return [names[name] for name in nearest][:3]


class _Index:
    def __init__(self, targets: Iterable[Target], renamed: Iterable[Sequence[str]]) -> None:
        self._by_id: dict[str, Target] = {}
        self._by_name = defaultdict(list)
        for target in targets:
            self._by_id[target.id] = target
            if target.kind not in ("", "note", "answer"):
                self._by_name[named_id("", target.text)].append(target.id)
        self._by_stem = defaultdict(list)
        for key in self._by_id:
            self._by_stem[stem(key)].append((key, key))
        self._by_former_name = defaultdict(list)
        for former, key in renamed:
            self._by_stem[stem(former)].append((former, key))
            self._by_former_name[former[1:]].append(key)

    def find(self, typed: str) -> list[Target]:
        # As it would be stored today, as it stands, and as earlier versions redacted it.
        names = [named_id("", name) for name in (clean_name(typed), typed, clean_line(typed))]
        by_id = [key for known, key in self._by_stem.get(stem(typed), ()) if matches(typed, known)]
        by_name = next(filter(None, map(self._by_name.get, names)), self._by_former_name.get(names[0], []))
        return [self._by_id[key] for key in dict.fromkeys([*by_id, *by_name]) if key in self._by_id]


def _comparable(name: str) -> str:
    return name[:_COMPARED_LENGTH].casefold()


def _hint(state: State, typed: str) -> str:
    if near := near_names(state, typed, list(KINDS)):
        return f"use {' or '.join(repr(clip(name, _COMPARED_LENGTH)) for name in near)} if you meant that"
    return "see `onward resume` for the ids and names"
