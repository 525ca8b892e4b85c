"""The project's state: a cached fold, plus what is new. The files are the truth, never the cache."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.handoff import File, Handoff
from onward.model.kinds import KINDS
from onward.model.record import Record, replace
from onward.model.state import Lifted, Note, OpenItem, State, apply, fold, in_order, rewrites_the_past, trim
from onward.project import cache
from onward.project.prepare import refuse_links
from onward.project.root import Project
from onward.project.store import inbox, month_stamps
from onward.project.store.borrowed import borrowed, known_borrowed, remember_own
from onward.project.store.handoff_files import (
    HandoffFiles,
    UnreadableFile,
    copy_to_safety,
    handoff_folders,
    handoff_name,
    month_folders,
    name_of,
    read_files,
    stored_names,
)
from onward.project.store.month_stamps import MonthStamp
from onward.system import files

# How many files a quick load checks one by one, for edits made in place.
_WATCHED_FILES = 200
_WARNINGS_KEPT = 3


class Loaded(Record):
    """The state, and the files that it came from."""

    state: State
    problems: Sequence[UnreadableFile]
    uncopied: Sequence[str]
    months: dict[str, MonthStamp]
    watched: int = 0
    borrowed: Sequence[str] = ()  # not to be copied, as far as that is known: see `borrowed.py`
    warnings: Sequence[str] = ()  # about unknown kinds and fields, for the newest few files

    @property
    def signature(self) -> str:
        """Changes whenever a handoff comes, goes or is edited."""
        return str(sum(month.checksum for month in self.months.values()))


def load_state(project: Project, *, quick: bool = False, near: str | None = None) -> Loaded:
    """The state, in which old decisions may be trimmed.

    With `quick` the time does not grow with the history: in a long one, an edit made in place to a retired
    handoff waits for the next ordinary load, and inboxes are searched for only if `near` names a folder.
    """
    waiting = inbox.take_in(project, near or "", search=not quick or near is not None)
    stored = cache.STATE.read(project, project.root)
    cached = _restore(stored) if stored else None
    loaded = (cached and _catch_up(project, cached, quick)) or _read_afresh(project)
    if loaded is not cached:
        _write_cache(project, loaded)
    if waiting:
        # With a month that does not exist, a cache written from this is never taken for the files' own state.
        return replace(
            loaded, state=fold([*_read_stored(project).handoffs, *waiting]), months={"": MonthStamp()}
        )
    return _with_known_set_aside(project, loaded)


def for_cache(project: Project, loaded: Loaded, state: State) -> Loaded:
    """What to cache so that `if_unchanged` gives back a part of the loaded state."""
    part = replace(loaded, state=state)
    return replace(part, watched=_watched(project, part))


def if_unchanged(project: Project, stored: dict[str, Any]) -> Loaded | None:
    """What `for_cache` made, unless handoffs have come, gone or changed since."""
    cached = _restore(stored)
    if inbox.take_in(project, search=False) or _catch_up(project, cached, quick=True) is not cached:
        return None
    return _with_known_set_aside(project, cached)


def load_whole_state(project: Project) -> Loaded:
    """The state with every decision in it, which in a long history means reading every handoff."""
    loaded = load_state(project)
    return replace(loaded, state=fold(read_all(project)[0])) if loaded.state.omitted else loaded


def read_all(project: Project) -> tuple[Sequence[Handoff], Sequence[UnreadableFile]]:
    """Every handoff, oldest first, and the files that could not be read."""
    waiting = inbox.take_in(project)
    reading = _read_stored(project)
    return in_order([*reading.handoffs, *waiting]) if waiting else reading.handoffs, reading.problems


def add_handoff(project: Project, loaded: Loaded, handoff: Handoff, data: bytes) -> None:
    """Store a handoff that follows the loaded state, and advance that state. The caller holds the lock."""
    name = handoff_name(handoff)
    work_tree, *safe = (f"{folder}/{name}" for folder in handoff_folders(project))
    refuse_links(os.path.dirname(work_tree))
    files.write_atomically(work_tree, data)
    try:
        for path in safe:
            files.write_atomically(path, data)
    except OSError:  # in a sandbox; the hook at the end of the turn makes the copy
        remember_own(project, name)
        safe, loaded.uncopied = [], [*loaded.uncopied, name]
    for path in (work_tree, *safe):
        folder = os.path.dirname(path)
        loaded.months[folder] = month_stamps.with_file(loaded.months.get(folder, MonthStamp()), path)
    if rewrites_the_past(handoff):
        loaded.state = fold(read_all(project)[0])
    else:
        apply(loaded.state, handoff)
    _write_cache(project, loaded)


def make_safe_copies(project: Project, loaded: Loaded | None = None, *, most: int | None = None) -> None:
    """Copy what only the work tree has, newest first, as far as the safe copy can be written."""
    loaded = loaded or load_state(project)
    if not loaded.uncopied:
        return
    _set_aside(loaded, borrowed(project, [*loaded.uncopied, *loaded.borrowed]))
    for name in sorted(loaded.uncopied, reverse=True)[:most]:
        try:
            copy_to_safety(project, name)
        except (OSError, OnwardError):
            return


def _with_known_set_aside(project: Project, loaded: Loaded) -> Loaded:
    if loaded.uncopied:
        _set_aside(loaded, known_borrowed(project, loaded.uncopied))
    return loaded


def _set_aside(loaded: Loaded, names: set[str]) -> None:
    loaded.uncopied = [name for name in (*loaded.uncopied, *loaded.borrowed) if name not in names]
    loaded.borrowed = sorted(names)


def _read_stored(project: Project) -> HandoffFiles:
    return read_files(project, (name for folder in handoff_folders(project) for name in stored_names(folder)))


def _all_months(project: Project) -> list[str]:
    return [f"{folder}/{month}" for folder in handoff_folders(project) for month in month_folders(folder)]


def _read_afresh(project: Project) -> Loaded:
    # Stamped first, so that a file that arrives meanwhile shows as a change next time.
    stamps = {folder: month_stamps.rescan(folder, MonthStamp())[0] for folder in _all_months(project)}
    reading = _read_stored(project)
    return Loaded(
        state=fold(reading.handoffs),
        problems=reading.problems,
        uncopied=reading.uncopied,
        months=stamps,
        warnings=reading.warnings[-_WARNINGS_KEPT:],
    )


def _catch_up(project: Project, cached: Loaded, quick: bool) -> Loaded | None:
    """The cached state with the newer handoffs applied, or None if anything else has changed."""
    folders = _all_months(project)
    quick = quick and sum(month.count for month in cached.months.values()) > _WATCHED_FILES
    if cached.months.keys() - folders or (quick and _watched(project, cached) != cached.watched):
        return None
    current: dict[str, MonthStamp] = {}
    added: set[str] = set()
    for folder in folders:
        known = cached.months.get(folder, MonthStamp())
        unchanged = month_stamps.quick_check(folder, known) if quick else None
        month, names = (unchanged, []) if unchanged else month_stamps.rescan(folder, known)
        if names is None:
            return None
        current[folder] = month
        added.update(f"{os.path.basename(folder)}/{name}" for name in names)
    if current == cached.months:
        return cached
    return _with_new_files(project, replace(cached, months=current), added)


def _with_new_files(project: Project, loaded: Loaded, names: set[str]) -> Loaded | None:
    if not names:
        return loaded
    copied = names.intersection(loaded.uncopied)
    reading = read_files(project, names - copied)
    state = loaded.state
    if reading.problems or reading.warnings:
        return None
    if any(
        (new.order, new.id) <= (state.order, state.latest) or rewrites_the_past(new)
        for new in reading.handoffs
    ):
        return None
    for handoff in reading.handoffs:
        apply(state, handoff)
    return replace(loaded, uncopied=[*(set(loaded.uncopied) - copied), *reading.uncopied])


def _watched(project: Project, loaded: Loaded) -> int:
    """A checksum of the files that a briefing quotes or names."""
    state, folder = loaded.state, project.path("handoffs")
    notes = list(state.notes)[-_WATCHED_FILES // 4 :]
    facts = list(reversed(state.facts.values()))
    facts.sort(key=lambda fact: KINDS[fact.kind].ages)
    sources = list(dict.fromkeys([*notes, *(fact.handoff for fact in facts)]))[:_WATCHED_FILES]
    return month_stamps.checksum(
        [*(f"{folder}/{name_of(key)}" for key in sources), *(p.path for p in loaded.problems)]
    )


def _write_cache(project: Project, loaded: Loaded) -> None:
    if project.is_opted_in():
        trim(loaded.state)
        loaded.watched = _watched(project, loaded)
        cache.STATE.write(project, loaded, project.root)


def _restore(stored: dict[str, Any]) -> Loaded:
    state = State(**stored["state"])
    state.notes = {key: Note(**note) for key, note in stored["state"]["notes"].items()}
    state.facts = {key: OpenItem(**fact) for key, fact in stored["state"]["facts"].items()}
    state.lifted = [Lifted(**lifted) for lifted in stored["state"].get("lifted", ())]
    for key, note in state.notes.items():
        note.files = [File(**file) for file in stored["state"]["notes"][key]["files"]]
    return Loaded(
        state=state,
        problems=[UnreadableFile(**problem) for problem in stored["problems"]],
        uncopied=[*stored["uncopied"], *stored["borrowed"]],
        months={folder: MonthStamp(**month) for folder, month in stored["months"].items()},
        watched=stored["watched"],
        warnings=stored.get("warnings", ()),
    )
