"""Taking forgotten text out of everything that onward keeps on this machine."""

import os
from collections.abc import Iterator
from pathlib import Path

from onward.documents.catalog import places
from onward.documents.lock import locked
from onward.documents.update import scrub
from onward.index.maintenance import erase_barred, forget_handoff
from onward.index.projects import every_project
from onward.model.errors import OnwardError, explain
from onward.model.handoff import Handoff
from onward.model.handoff_format import decode
from onward.project import cache, git
from onward.project.prepare import refuse_links
from onward.project.root import Project, find_project
from onward.project.store import load_state
from onward.project.store.borrowed import borrowed
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, name_of, stored_names
from onward.sessions import privacy
from onward.sessions.digests import drop_barred_digests, drop_digests
from onward.sessions.ownership import folders_of
from onward.system import files


def erase(project: Project, handoff: Handoff, *, tracked_too: bool) -> list[str]:
    """Erase a handoff whose tombstone is stored. Returns a sentence on each place that may still hold it.

    Files that git tracks change only in this work tree, and only with `tracked_too`: elsewhere the change
    would stand in the way of the merge that brings it.
    """
    remains = []
    for tree in work_trees(project):
        try:
            remains += _erase_in(tree, handoff, spare_tracked=not (tracked_too and tree.root == project.root))
        except (OnwardError, OSError) as error:
            remains.append(explain(error))
    clear_caches(project)
    drop_digests(project)  # a reply may quote it
    try:
        forget_handoff(handoff.id)
    except (OnwardError, OSError) as error:
        remains.append(explain(error))
    if project.common_dir:
        _remove_copy(project.private("handoffs"), handoff.id)  # last: while it is there, the work is not done
    return remains


def erase_forgotten(project: Project) -> list[str]:
    """Erase the handoffs whose tombstones have come by merge or sync, or whose erasing was cut short."""
    folders = handoff_folders(project)
    names = {name for folder in folders for name in stored_names(folder) if name.endswith(TOMBSTONE_SUFFIX)}
    # One that came with somebody's unmerged branch must not erase anything for good.
    names -= borrowed(project, [name for name in names if not os.path.exists(f"{folders[-1]}/{name}")])
    copies = (read_copy(folders[-1], os.path.basename(name).removesuffix(TOMBSTONE_SUFFIX)) for name in names)
    return [remain for copy in copies if copy for remain in erase(project, copy, tracked_too=False)]


def read_copy(folder: str, handoff_id: str) -> Handoff | None:
    """A folder's copy of a handoff, which the store passes over once there is a tombstone."""
    path = os.path.join(folder, name_of(handoff_id))
    try:
        copy = decode(files.read_bytes(path)) if os.path.isfile(path) else None
    except OnwardError:
        return None
    return copy if copy and copy.id == handoff_id else None


def clear_caches(project: Project) -> None:
    """Drop what may quote a handoff or a session: caches, and the briefings kept for running sessions."""
    for folder in {project.private(), *(tree.local() for tree in work_trees(project))}:
        for each in cache.CACHES:
            if not each.survives_forget:
                _remove(Path(folder, each.name))
        for path in Path(folder).glob("sessions/*"):
            _drop_briefing(str(path))


def erase_private(project: Project | None = None) -> None:
    """Erase sessions, if any has been forgotten or become private since the last time."""
    if not privacy.is_enforced():
        erase_sessions(project)


def erase_sessions(project: Project | None = None) -> None:
    """Erase what any project on this machine, or the index, keeps of forgotten and private sessions."""
    stamp = privacy.rules_stamp()
    for each in every_project(project):
        drop_barred_digests(each)
        clear_caches(each)  # another session's briefing may quote one
    erase_barred()
    privacy.note_enforced(stamp)


def work_trees(project: Project) -> list[Project]:
    """This clone's work trees that have a `.onward/`, with those that git has lost track of."""
    roots = [root for root in folders_of(project) if os.path.isdir(os.path.join(root, ".onward"))]
    return [
        tree
        for tree in {tree.root: tree for tree in map(find_project, roots)}.values()
        if tree.private() == project.private() and not any(map(os.path.islink, (tree.path(), tree.local())))
    ]


def unreachable_trees(project: Project) -> Iterator[str]:
    """A sentence on each work tree that cannot be looked at from here."""
    reached = {tree.git_dir for tree in map(find_project, filter(os.path.isdir, folders_of(project)))}
    if project.common_dir not in reached and git.ask(project.root, "config", "core.bare") != "true":
        yield "The main work tree could not be found from here: run this command there too."
    for pointer in Path(project.common_dir).glob("worktrees/*/gitdir") if project.common_dir else ():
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
    paths = [Path(tree.root, name) for name in spared]
    return remains + [
        f"{path} is tracked by git: merge the removal there, or run `onward forget {handoff.id}` there."
        for path in paths
        if path.is_file() and handoff.id.encode() in files.read_bytes(str(path))
    ]


def tracked_files(tree: Project, names: list[str]) -> list[str]:
    """Those of these files, and of the files in these folders, that git tracks."""
    if not tree.git_dir:
        return []
    listed = git.run(tree.root, "ls-files", "-z", "--", *(f":(literal){name}" for name in names))
    return os.fsdecode(listed).split("\0")[:-1]


def _remove_copy(folder: str, handoff_id: str) -> None:
    path = Path(folder, name_of(handoff_id))
    refuse_links(folder, str(path.parent))
    _remove(path)


def _remove(path: Path) -> None:
    for each in [*path.parent.glob(f".{path.name}.*.tmp"), path]:  # a killed write leaves the former
        each.unlink(missing_ok=True)


def _drop_briefing(path: str) -> None:
    session = files.read_cache(path)
    if isinstance(session, dict) and session.get("briefing"):
        before = os.stat(path)
        files.write_cache(path, {**session, "briefing": "", "briefed_on": "", "context": None})
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # sessions are ranked by this time
