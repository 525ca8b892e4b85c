"""Taking forgotten text out of everything that onward keeps on this machine."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from onward.documents.catalog import locked, places
from onward.documents.update import scrub
from onward.index.maintenance import erase_barred, every_project, forget_handoff
from onward.migrations.project import remove_old_caches
from onward.model.errors import OnwardError, explain
from onward.model.handoff import Handoff, decode
from onward.model.likeness import holds, runs_of
from onward.project import cache, git
from onward.project.prepare import refuse_links
from onward.project.root import Project, find_project
from onward.project.store import borrowed, load_state
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, name_of, stored_names
from onward.sessions import privacy, store
from onward.sessions.digests import Digests
from onward.sessions.exclusions import excluded_folders, is_excluded
from onward.sessions.host_memory import memories
from onward.sessions.ownership import folders_of
from onward.sessions.store import Session
from onward.system import files


def erase(project: Project, handoff: Handoff, *, tracked_too: bool) -> list[str]:
    """Erase a handoff whose tombstone is stored. Returns a sentence on each place that may still hold it.

    The caller has cleared the caches. Files that git tracks change only in this work tree, and only with
    `tracked_too`: elsewhere the change would stand in the way of the merge that brings it.
    """
    remains = []
    for tree in work_trees(project):
        may_change_tracked = tracked_too and tree.root == project.root
        try:
            remains += _erase_in(tree, handoff, spare_tracked=not may_change_tracked)
        except (OnwardError, OSError) as error:
            remains.append(explain(error))
    runs = runs_of(handoff)
    try:
        # The other digests stay, since one may be all that is left of its session.
        Digests(project).drop(lambda kept: holds(json.dumps(kept, ensure_ascii=False), runs))
        store.take_over_records(project)
        store.erase_text([])  # the briefings that are kept for running sessions may quote it
        forget_handoff(handoff.id)
    except (OnwardError, OSError) as error:
        remains.append(explain(error))
    if project.common_dir:
        _remove_copy(project.private("handoffs"), handoff.id)  # last: while it is there, the work is not done
    return remains


def erase_forgotten(project: Project) -> list[str]:
    """Erase the handoffs whose tombstones have come by merge or sync, or whose erasing was cut short."""
    folders = handoff_folders(project)
    safe_folder = folders[-1]
    tombstones: set[str] = set()
    for folder in folders:
        tombstones.update(name for name in stored_names(folder) if name.endswith(TOMBSTONE_SUFFIX))
    # One that came with somebody's unmerged branch must not erase anything for good.
    new = [name for name in tombstones if not os.path.exists(os.path.join(safe_folder, name))]
    remains = []
    for name in sorted(tombstones - borrowed(project, new)):
        copy = read_copy(safe_folder, os.path.basename(name).removesuffix(TOMBSTONE_SUFFIX))
        if copy:
            clear_caches(project)
            remains += erase(project, copy, tracked_too=False)
    return remains


def read_copy(folder: str, handoff_id: str) -> Handoff | None:
    """A folder's copy of a handoff, which the store passes over once there is a tombstone."""
    path = os.path.join(folder, name_of(handoff_id))
    if not os.path.isfile(path):
        return None
    try:
        copy = decode(files.read_bytes(path))
    except OnwardError:
        return None
    return copy if copy.id == handoff_id else None


def clear_caches(project: Project) -> None:
    """Drop the caches that may quote a handoff."""
    folders = {project.private()}
    for tree in work_trees(project):
        folders.add(tree.local())
        remove_old_caches(tree.local(), tree.private())
        cache.remove_watch_lists(tree)
        # A killed write leaves its text behind, even for a cache that is renewed rather than dropped.
        for leftover in Path(tree.local()).glob(".*.json.*.tmp"):
            leftover.unlink(missing_ok=True)
    for folder in folders:
        for each in cache.CACHES:
            if not each.survives_forget:
                _remove(Path(folder, each.name))


def erase_private(project: Project | None = None) -> None:
    """Erase sessions, if any has been forgotten or become private since the last time."""
    if not privacy.is_enforced():
        erase_sessions(project)


def erase_sessions(project: Project | None = None) -> None:
    """Erase what any project on this machine, or the index, keeps of forgotten and private sessions."""
    stamp = privacy.rules_stamp()
    barred: list[Session] = []
    hidden: set[str] = set()
    for each in every_project(project):
        barred += _erase_sessions_in(each)
        hidden.update(session.handle for session in hidden_digests(each))
    hidden.update(erase_barred())
    store.erase_text([*barred, *_titled_but_barred()])
    privacy.note_enforced(stamp, hidden)


def hidden_digests(project: Project) -> list[Session]:
    """The sessions whose digests `exclude` hides. They are kept, since their transcripts are gone."""
    if not excluded_folders():
        return []
    hidden = []
    for host, session, *folders in Digests(project).whose():
        if not privacy.may_keep(host, session, *folders, project.root):
            hidden.append(Session(host=host, id=session, root=project.root))
    return hidden


def _titled_but_barred() -> list[Session]:
    titled = store.titled()
    marks = privacy.Marks()
    folders = {each.folder for each in titled} | {each.root for each in titled}
    excluded = set(filter(is_excluded, folders))
    return [each for each in titled if marks.has(each.host, each.id) or excluded & {each.folder, each.root}]


def _erase_sessions_in(project: Project) -> list[Session]:
    """Returns the sessions whose digests went. Their titles must go too: a fork's may be its parent's."""
    dropped = Digests(project).drop(lambda kept: privacy.must_erase(*kept["whose"], project.root))
    _remove(Path(cache.SCANNED.path(project)))  # so that what may be kept is digested again
    for tree in work_trees(project):
        remove_old_caches(tree.local(), tree.private())
    store.take_over_records(project)
    memories(project)  # which notes what those sessions remembered, while their transcripts are there
    return [Session(host=host, id=session) for host, session, *_ in dropped]


def work_trees(project: Project) -> list[Project]:
    """This clone's work trees that have a `.onward/`, with those that git has lost track of."""
    trees = {}
    for folder in folders_of(project):
        if os.path.isdir(os.path.join(folder, ".onward")):
            tree = find_project(folder)
            is_linked = os.path.islink(tree.path()) or os.path.islink(tree.local())
            if tree.private() == project.private() and not is_linked:
                trees[tree.root] = tree
    return list(trees.values())


def unreachable_trees(project: Project) -> Iterator[str]:
    """A sentence on each work tree that cannot be looked at from here."""
    if not project.common_dir:
        return
    reached = {find_project(folder).git_dir for folder in folders_of(project) if os.path.isdir(folder)}
    if project.common_dir not in reached and git.text(project.root, "config", "core.bare") != "true":
        yield "The main work tree could not be found from here: run this command there too."
    for pointer in Path(project.common_dir).glob("worktrees/*/gitdir"):
        if str(pointer.parent) not in reached:
            root = os.path.dirname(files.read_text(str(pointer)).strip())
            yield f"The work tree {root} is not there: if it has only moved, run this command there too."


def _erase_in(tree: Project, handoff: Handoff, *, spare_tracked: bool) -> list[str]:
    copy = f".onward/handoffs/{name_of(handoff.id)}"
    spared = tracked_files(tree, [copy, *places(tree)]) if spare_tracked else []
    with locked(tree):
        remains = scrub(tree, handoff, load_state(tree).state, spare=spared)
        if copy not in spared:
            _remove_copy(tree.path("handoffs"), handoff.id)
    for name in spared:
        path = Path(tree.root, name)
        if path.is_file() and handoff.id.encode() in files.read_bytes(str(path)):
            fix = f"merge the removal there, or run `onward forget {handoff.id}` there"
            remains.append(f"{path} is tracked by git: {fix}.")
    return remains


def tracked_files(tree: Project, names: list[str]) -> list[str]:
    """Those of these files, and of the files in these folders, that git tracks."""
    if not tree.git_dir:
        return []
    return git.paths(tree.root, "ls-files", "--", *(f":(literal){name}" for name in names))


def _remove_copy(folder: str, handoff_id: str) -> None:
    """Also what killed writes, editors and file managers left beside it, such as `ID - Copy.json`."""
    month = Path(folder, name_of(handoff_id)).parent
    refuse_links(folder, str(month))
    for path in sorted(month.glob(f"*{handoff_id}*"), key=lambda path: -len(path.name)):  # its own file last
        if TOMBSTONE_SUFFIX not in path.name:
            path.unlink(missing_ok=True)


def _remove(path: Path) -> None:
    for each in [*path.parent.glob(f".{path.name}.*.tmp"), path]:  # a killed write leaves the former
        each.unlink(missing_ok=True)
