"""Finding the open thing that an id or a name means."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from onward.actions.save.draft import clean_name
from onward.migrations.project import with_former_tags
from onward.model.errors import OnwardError
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import matches, named_id, short, stem
from onward.model.record import Record
from onward.model.state import Note, OpenItem, State, applies_to, fold
from onward.model.text import clip, one_line
from onward.project.root import Project
from onward.project.store import read_all
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.recovery import recover

# Comparing names takes time that grows with the square of their length.
_COMPARED_LENGTH = 200


class Target(Record):
    """Something that can be closed."""

    id: str
    kind: str  # "note", "unsaved session" or a kind of item
    text: str
    owner: str = ""  # the git user whose item it is, if that is another

    def __str__(self) -> str:
        key = self.id if self.kind == "unsaved session" else short(self.id)
        text = f"{self.kind} [{key}] {clip(one_line(self.text), 70)}"
        if self.owner:
            text += f" ({clip(one_line(self.owner), 40)}'s)"
        return text


def note_target(note: Note) -> Target:
    """A note as a target."""
    return Target(id=note.id, kind="note", text=note.summary)


def item_target(item: OpenItem, me: str | None = None) -> Target:
    """An item as a target, which names its owner to another git user."""
    text = item.detail if item.kind == "answer" else item.name
    owner = "" if me is None else item.teammate(me)
    return Target(id=item.id, kind=item.kind, text=text, owner=owner)


def thread_target(work: Unsaved) -> Target:
    """A thread as a target. Its title stays out of the handoff, which others may read."""
    return Target(id=work.id, kind="unsaved session", text=f"from {work.host}")


class Finder:
    """Looks up any number of ids and names. Transcripts and the history are read at most once."""

    def __init__(self, project: Project, state: State, rows: Sequence[Note], branch: str, user: str) -> None:
        self._project = project
        self._state = state
        self._rows = rows
        self._branch = branch
        self._user = user

    def find_open(self, typed: str) -> Target | None:
        """What `typed` means; None if that is closed already. Raises if it is unknown or ambiguous."""
        found = self._open.find(typed) or self._find_unsaved(typed)
        if not found and self._state.omitted:
            found = self._open_with_omitted.find(typed)
        if found or self._ever_open.find(typed):
            return self._only(typed, found)
        name = clip(clean_name(typed), _COMPARED_LENGTH)
        near = [repr(clip(each, _COMPARED_LENGTH)) for each in _near_names(self._state, name)]
        fix = "see `onward resume` for the ids and names"
        if near:
            fix = f"use {' or '.join(near)} if you meant that"
        raise OnwardError(f"Nothing open is called {name!r}, so nothing was changed", fix)

    def meant_by(self, item: Item, is_in_reach: Callable[[OpenItem], bool]) -> OpenItem | None:
        """The open task, goal or question that an item names, by its id or any name that it has had."""
        kinds = ("task", "goal") if item.status == "done" else (item.kind,)
        found = [self.open_item(target.id) for target in self._open.find(item.name) if target.kind in kinds]
        candidates = [each for each in found if each.kind != "task"]
        tasks = [each for each in found if each.kind == "task"]
        tasks = [task for task in tasks if matches(item.name, task.id) or is_in_reach(task)]
        if tasks:
            task = max(tasks, key=lambda task: (task.branch == self._branch, task.time))
            # A goal's last step may share its name: then both are meant, and the goal takes the step along.
            if not any(list(goal.steps) == [task.id] for goal in candidates):
                candidates.insert(0, task)
        target = self._only(item.name, [item_target(each) for each in candidates])
        return self.open_item(target.id) if target else None

    def open_item(self, key: str) -> OpenItem:
        """The open item with this id."""
        return self._state.facts.get(key) or self._whole.facts[key]

    def _only(self, typed: str, found: Sequence[Target]) -> Target | None:
        """The one target that is meant. This branch's goes before those of other branches."""
        found = [target for target in found if not self._is_on_another_branch(target)] or found
        if len(found) > 1:
            choices = " or ".join(f"{target.id} ({self._describe(target)})" for target in found)
            raise OnwardError(f"{typed!r} could mean several things", f"use {choices}")
        return found[0] if found else None

    def _is_on_another_branch(self, target: Target) -> bool:
        item = self._state.facts.get(target.id)
        if item and (item.scope or item.kind in ("task", "verify")):
            return not applies_to(item, self._branch)
        return False

    def _describe(self, target: Target) -> str:
        item = self._state.facts.get(target.id)
        if item and (item.scope or item.kind == "task") and item.branch:
            return f"{target.kind} on {item.branch}"
        return target.kind

    def _find_unsaved(self, typed: str) -> list[Target]:
        return [
            thread_target(work)
            for work in self._unsaved
            if any(matches(each, key) for key in work.ids for each in (typed, f"u{typed}"))
            or typed in work.sessions
        ]

    @cached_property
    def _open(self) -> "_Index":
        notes = map(note_target, [*self._state.notes.values(), *self._rows])
        return _Index([*notes, *self._targets(self._state)], self._state.renamed, self._branch)

    @cached_property
    def _unsaved(self) -> Sequence[Unsaved]:
        recovery = recover(self._project, self._state, time.time(), asking=None)
        told = [*recovery.sessions, *recovery.saved, recovery.latest]
        return list({work.id: work for work in told if work}.values())

    @cached_property
    def _history(self) -> Sequence[Handoff]:
        handoffs, _problems = read_all(self._project)
        return handoffs

    @cached_property
    def _whole(self) -> State:
        return fold(self._history)

    @cached_property
    def _open_with_omitted(self) -> "_Index":
        """Also the old items that the loaded state leaves out."""
        return _Index(self._targets(self._whole), self._whole.renamed, self._branch)

    @cached_property
    def _ever_open(self) -> "_Index":
        targets = [Target(id=key, kind="", text="") for key in self._state.dismissed]
        for handoff in self._history:
            targets += [Target(id=key, kind="", text="") for key in (handoff.id, *handoff.closes)]
            for item in handoff.items:
                targets.append(Target(id=item_id(item, handoff.branch), kind=item.kind, text=item.name))
            targets += [Target(id=edit.target, kind="edit", text=edit.text) for edit in handoff.edits]
        return _Index(targets, (), self._branch)

    def _targets(self, state: State) -> list[Target]:
        return [item_target(item, self._user) for item in state.facts.values()]


def _near_names(state: State, typed: str) -> list[str]:
    """The open names most like this one."""
    names = {_comparable(item.name): item.name for item in state.facts.values()}
    wanted = _comparable(typed)
    containing = [name for name in names if wanted and (wanted in name or name in wanted)]
    nearest = dict.fromkeys([*get_close_matches(wanted, names, cutoff=0.5), *containing])
    return [names[name] for name in nearest][:3]


def _comparable(name: str) -> str:
    return name[:_COMPARED_LENGTH].casefold()


class _Index:
    """Targets by id and by name, including those that they had before an edit."""

    def __init__(self, targets: Iterable[Target], renamed: Iterable[Sequence[str]], branch: str) -> None:
        self._branch = branch
        self._by_id: dict[str, Target] = {}
        self._by_name = defaultdict(list)
        self._by_former_name = defaultdict(list)
        self._by_stem = defaultdict(list)  # each id with that stem, and the id that it stands for today
        for target in targets:
            self._by_id[target.id] = target
            self._by_stem[stem(target.id)].append((target.id, target.id))
            if target.kind not in ("", "note", "answer"):
                self._by_name[named_id("", target.text)].append(target.id)
        for former, key in renamed:
            self._by_stem[stem(former)].append((former, key))
            self._by_former_name[former[1:]].append(key)  # an id is a letter for its kind, then its name's

    def find(self, typed: str) -> list[Target]:
        keys = [key for known, key in self._by_stem[stem(typed)] if matches(typed, known)]
        name = named_id("", clean_name(typed))
        if not self._by_name[name]:
            keys += self._by_name[named_id("", with_former_tags(clean_name(typed)))]
        on_branch = named_id("", clean_name(typed), self._branch)
        formerly = self._by_former_name[on_branch] or self._by_former_name[name]
        keys += self._by_name[name] or self._by_name[named_id("", typed)] or formerly
        return [self._by_id[key] for key in dict.fromkeys(keys) if key in self._by_id]
