"""The project's state: the fold of its handoffs. A cache holds it until their files change."""

import os
import zlib
from collections.abc import Collection, Sequence
from typing import Any

from onward.migrations import project as migrations
from onward.model.errors import OnwardError
from onward.model.handoff import File, Handoff
from onward.model.ids import digest
from onward.model.record import Record, replace
from onward.model.state import (
    LastNote,
    Note,
    OpenItem,
    Place,
    RuleChange,
    State,
    apply,
    fold,
    in_order,
    rewrites_the_past,
    trim,
)
from onward.project import cache, git
from onward.project.identity import identity
from onward.project.prepare import prepare, refuse_links
from onward.project.root import Project
from onward.project.store import inbox
from onward.project.store.handoff_files import (
    FileListing,
    HandoffFiles,
    UnreadableFile,
    checksums_of,
    copy_to_safety,
    handoff_folders,
    handoff_name,
    is_copied,
    list_files,
    read_files,
    stored_names,
)
from onward.project.store.handoff_files import forgotten_among as forgotten_among
from onward.system import files

_WARNINGS_KEPT = 3
_FOLDER_IN_GIT = ".onward/handoffs/"


class Loaded(Record):
    """The state, and what is known of the files that it came from."""

    state: State
    problems: Sequence[UnreadableFile]
    warnings: Sequence[str]  # about unknown kinds and fields, for the newest few files
    uncopied: Sequence[str]  # names whose safe copy is missing or differs
    checksum: int  # the sum of the files' checksums
    last_name: str


def load_state(project: Project, *, near: str = "") -> Loaded:
    """The state, in which old decisions may be trimmed. `near` names a folder that may have an inbox."""
    waiting = inbox.take_in(project, near)
    listing = list_files(project)  # before any is read, so that a change meanwhile shows next time
    loaded = _from_cache(project, listing, cache.STATE)
    if not loaded:
        loaded = _from_files(project, listing, read_files(project, listing.checksums))
    if waiting:
        loaded.state = fold([*_read_stored(project).handoffs, *waiting])
        loaded.checksum += sum(zlib.crc32(handoff.id.encode()) for handoff in waiting)
    return loaded


def load_whole_state(project: Project) -> Loaded:
    """The state with every decision in it. It has a cache of its own, which is too large for a hook."""
    whole = None if inbox.take_in(project) else _from_cache(project, list_files(project), cache.WHOLE_STATE)
    if whole:
        return whole
    loaded = load_state(project)
    if not loaded.state.omitted:
        return loaded
    handoffs, _ = read_all(project)
    whole = replace(loaded, state=fold(handoffs))
    _write_cache(project, whole, cache.WHOLE_STATE)
    return whole


def read_all(project: Project) -> tuple[Sequence[Handoff], Sequence[UnreadableFile]]:
    """Every handoff, oldest first, and the files that could not be read."""
    waiting = inbox.take_in(project)
    stored = _read_stored(project)
    _keep_safe(project, stored)
    return in_order([*stored.handoffs, *waiting]), stored.problems


def reload(project: Project) -> HandoffFiles:
    """Read every stored handoff, and cache the state that they give."""
    listing = list_files(project)
    stored = read_files(project, listing.checksums)
    _from_files(project, listing, stored)
    return stored


def add_handoff(project: Project, loaded: Loaded, handoff: Handoff, data: bytes) -> None:
    """Store a handoff that follows the loaded state, and advance that state. The caller holds the lock."""
    name = handoff_name(handoff)
    path = project.path("handoffs", name)
    refuse_links(os.path.dirname(path))
    files.write_atomically(path, data)
    if project.common_dir:
        try:
            files.write_atomically(project.private("handoffs", name), data)
        except OSError:  # in a sandbox; the hook at the end of the turn makes the copy
            files.write_atomically(_own_marker(project, name), "")
            loaded.uncopied = [*loaded.uncopied, name]
    loaded.checksum += sum(checksums_of(project.path("handoffs"), [name]).values())
    loaded.last_name = max(loaded.last_name, name)
    if rewrites_the_past(handoff):
        handoffs, _ = read_all(project)
        loaded.state = fold(handoffs)
    else:
        apply(loaded.state, handoff)
    _write_cache(project, loaded)


def make_safe_copies(project: Project, loaded: Loaded | None = None, *, most: int | None = None) -> None:
    """Copy what only the work tree has, newest first, as far as the safe copy can be written.

    `loaded.uncopied` is left with what still waits. Without `loaded`, every copy is compared.
    """
    if loaded:
        loaded.uncopied = _copy(project, loaded.uncopied, most)
    else:
        _copy(project, _read_stored(project).uncopied, most)


def _keep_safe(project: Project, read: HandoffFiles) -> None:
    """Copy what was read from the work tree alone, such as a correction by hand: `git clean` may be next."""
    if project.is_writable():
        _copy(project, read.uncopied)


def _copy(project: Project, names: Sequence[str], most: int | None = None) -> list[str]:
    """Copy these to safety, unless they are borrowed. Returns those that still wait."""
    if not names:
        return []
    waiting = sorted(set(names) - borrowed(project, names))
    try:
        prepare(project)
        for name in waiting[::-1][:most]:
            copy_to_safety(project, name)
            files.remove(_own_marker(project, name))
            waiting.pop()
    except (OSError, OnwardError):
        pass  # a sandbox; the rest wait
    return waiting


def borrowed(project: Project, names: Collection[str]) -> set[str]:
    """Those of these work-tree files that may have come with somebody's unmerged branch.

    They count while they are in the work tree, but must not reach the safe copy, from where they would
    count on every branch and be synced. Git tracks them, and the default branch lacks them or differs.
    """
    if not names or not project.git_dir:
        return set()
    try:
        unmerged = _unmerged(project).intersection(names)
    except git.GitError:
        unmerged = set(names)
    return {name for name in unmerged if not _was_saved_here(project, name)}


def _unmerged(project: Project) -> set[str]:
    tracked = set()
    for entry in git.paths(project.root, "ls-files", "--stage", "--", _FOLDER_IN_GIT):
        _mode, blob, _stage, path = entry.split(maxsplit=3)
        tracked.add((path, blob))
    if not tracked:
        return set()
    refs = git.Refs(project)
    trunk = refs.default_branch()
    for ref in refs.names_of(trunk):
        # Here and at origin only: another remote may be a stranger's fork.
        if ref in (git.BRANCHES + trunk, f"refs/remotes/origin/{trunk}"):
            for entry in git.paths(project.root, "ls-tree", "-r", ref, "--", _FOLDER_IN_GIT):
                _mode, _kind, blob, path = entry.split(maxsplit=3)
                tracked.discard((path, blob))
    return {path.removeprefix(_FOLDER_IN_GIT) for path, _ in tracked}


def _was_saved_here(project: Project, name: str) -> bool:
    """Whether a sandboxed save made this file: git may track it before its safe copy is made."""
    try:
        if os.path.exists(_own_marker(project, name)):
            return True
    except (OSError, OnwardError):
        return False
    return migrations.was_saved_here(project.local(), name, files.stamp(project.path("handoffs", name)))


def _own_marker(project: Project, name: str) -> str:
    """Named for the file's content and this clone's identity, which a stranger's branch cannot know."""
    content = files.read_bytes(project.path("handoffs", name)).replace(b"\r\n", b"\n")
    return project.local(f"saved-here-{digest(identity(project).encode() + content)}")


def _read_stored(project: Project) -> HandoffFiles:
    names = []
    for folder in handoff_folders(project):
        names += stored_names(folder)
    return read_files(project, names)


def _from_files(project: Project, listing: FileListing, stored: HandoffFiles) -> Loaded:
    loaded = Loaded(
        state=fold(stored.handoffs),
        problems=stored.problems,
        warnings=stored.warnings[-_WARNINGS_KEPT:],
        uncopied=stored.uncopied,
        checksum=sum(listing.checksums.values()),
        last_name=max(listing.checksums, default=""),
    )
    _write_cache(project, loaded)
    _keep_safe(project, stored)
    return loaded


def _from_cache(project: Project, listing: FileListing, kept_in: cache.Cache) -> Loaded | None:
    """The cached state with any newer handoffs applied, or None if anything else has changed."""
    stored = kept_in.read(project, project.root)
    if not stored:
        return None
    loaded = _restore(stored)
    new_names = [name for name in listing.checksums if name > loaded.last_name]
    total = sum(listing.checksums.values())
    if total != loaded.checksum + sum(listing.checksums[name] for name in new_names):
        return None
    differing = {name for name in loaded.uncopied if not is_copied(project, name)}
    new = read_files(project, new_names)
    if new.problems or new.warnings:
        return None
    if listing.without_safe_copy - differing - set(new.uncopied) - _unreadable(loaded):
        return None  # the safe copy has lost some
    for handoff in new.handoffs:
        is_next = (handoff.order, handoff.id) > (loaded.state.order, loaded.state.latest)
        if not is_next or rewrites_the_past(handoff):
            return None
        apply(loaded.state, handoff)
    has_changed = bool(new_names) or len(differing) != len(loaded.uncopied)
    loaded.uncopied = sorted([*differing, *new.uncopied])
    loaded.checksum = total
    loaded.last_name = max(new_names, default=loaded.last_name)
    if has_changed:
        _write_cache(project, loaded, kept_in)
    return loaded


def _unreadable(loaded: Loaded) -> set[str]:
    return {"/".join(problem.path.split("/")[-2:]) for problem in loaded.problems}


def _write_cache(project: Project, loaded: Loaded, kept_in: cache.Cache = cache.STATE) -> None:
    if kept_in is cache.STATE and project.is_opted_in():
        trim(loaded.state)
    kept_in.write(project, loaded, project.root)


def _restore(stored: dict[str, Any]) -> Loaded:
    state = State(**stored["state"])
    state.facts = {key: OpenItem(**fact) for key, fact in stored["state"]["facts"].items()}
    for fact in state.facts.values():
        for name in vars(fact).keys() & {"done_on", "taken_from"}:
            setattr(fact, name, [Place(**place) for place in getattr(fact, name)])
    state.rule_changes = [RuleChange(**change) for change in stored["state"]["rule_changes"]]
    state.last_notes = {key: LastNote(**note) for key, note in stored["state"]["last_notes"].items()}
    state.notes = {}
    for key, note in stored["state"]["notes"].items():
        state.notes[key] = Note(**note)
        state.notes[key].files = [File(**file) for file in note["files"]]
    problems = [UnreadableFile(**problem) for problem in stored["problems"]]
    return replace(Loaded(**stored), state=state, problems=problems)
