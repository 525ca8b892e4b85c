"""Whose a session is. A path cannot tell, since projects move and others take their place.

So the data folder remembers where each project has been, and in which one a hook first saw each session.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from onward.model.ids import session_file_name
from onward.model.record import Record
from onward.model.times import WEEK
from onward.model.transcript import Source
from onward.project.git.refs import head
from onward.project.identity import birth, identity, keep_identity, lineage
from onward.project.root import Project, find_project
from onward.system import files
from onward.system.user_dirs import data_path

# For a caller with many questions: the root and identity of the project that holds each folder now.
Present = dict[str, tuple[str, str]]

_FOLDERS_KEPT = 200
_SIGHTINGS_KEPT = 2 * WEEK
_GIT_SECONDS = 1


class KnownProject(Record):
    """A project on this machine, as it was last seen."""

    root: str  # of its main work tree
    folders: Sequence[str]  # every root that it has had, removed work trees included
    moved_from: Sequence[str] = ()  # the earlier roots of its main work tree
    kin: str = ""  # what a project made anew at its place shares with it, as a second clone does


class Sighting(Record):
    """A session as a hook first saw it."""

    host: str
    session: str
    transcript: str
    owner: str  # the project's identity
    folder: str  # its root then


def known_projects() -> dict[str, KnownProject]:
    """Every project that a hook or the index has met, by identity. Some may be gone."""
    stored = files.read_cache(data_path("projects.json")) or {}
    return {name: KnownProject(**entry) for name, entry in stored.items()}


def remember_project(project: Project) -> None:
    """Note where the project is now. Should two runs race, the loser's next one makes up for it."""
    if not (name := identity(project)):
        return
    keep_identity(project)
    known = known_projects()
    before = known.get(name) or KnownProject(root="", folders=[])
    trees = project.work_trees()
    is_main = project.git_dir == project.common_dir
    root = project.root if is_main else trees[min(1, len(trees) - 1)]
    earlier = dict.fromkeys([*before.moved_from, before.root])
    now = KnownProject(
        root=root,
        moved_from=[each for each in earlier if each and not _is_at(each, name)],
        folders=list(dict.fromkeys([*before.folders, *trees]))[-_FOLDERS_KEPT:],
        kin=before.kin if before.kin.isalnum() else _kin(project),
    )
    if now != before:
        files.write_cache(data_path("projects.json"), {**known_projects(), name: now})


def remember_session(project: Project, host: str, session: str, transcript: str) -> None:
    """For hooks: note where a session's transcript is and, the first time, that it is this project's."""
    seen = sighting(host, session)
    if not session or (seen and transcript in ("", seen.transcript)):
        return
    known = known_projects().get(identity(project))
    if not (known and known.kin and project.root in known.folders):  # listing work trees takes a while
        remember_project(project)
    keep_identity(project)
    owner, folder = (seen.owner, seen.folder) if seen else (identity(project), project.root)
    seen = Sighting(host=host, session=session, transcript=transcript, owner=owner, folder=folder)
    files.write_cache(_sighting_path(host, session), seen)


def sighting(host: str, session: str) -> Sighting | None:
    """What a hook saw of this session, if that was lately."""
    return _read_sighting(_sighting_path(host, session))


def sightings() -> Iterator[Sighting]:
    """All the sessions that hooks saw lately."""
    return filter(None, map(_read_sighting, _sighting_paths()))


def prune_sightings(now: float) -> None:
    """Drop those of sessions that ended long ago. Call it only when the index has read them."""
    for path in _sighting_paths():
        if files.modified(path) < now - _SIGHTINGS_KEPT:
            seen = _read_sighting(path)
            if not seen or files.modified(seen.transcript) < now - _SIGHTINGS_KEPT:
                files.remove(path)


def forget_projects(names: set[str]) -> None:
    """Drop where the projects with these identities have been, and the sightings of their sessions."""
    for path in _sighting_paths():
        if (seen := _read_sighting(path)) and seen.owner in names:
            files.remove(path)
    known = known_projects()
    others = {name: each for name, each in known.items() if name not in names}
    if others != known:
        files.write_cache(data_path("projects.json"), others)


def belongs_to(project: Project, source: Source) -> bool:
    """Whether a transcript that was found by its folder is this project's."""
    if owner := owner_of(source):
        return owner == identity(project) or owner in identities_of(project)
    folder = source.folder and os.path.realpath(source.folder)
    return not folder or any(files.is_within(folder, tree) for tree in project.work_trees())


def owner_of(source: Source, present: Present | None = None) -> str:
    """The identity of the project where a session started. Empty if none is known."""
    seen = sighting(source.host, source.session)
    folder = os.path.realpath(source.folder) if os.path.isabs(source.folder) else ""
    if seen and files.is_within(folder, seen.folder):
        return seen.owner
    # It may have started in a project whose hooks are silent, and only then have come to one that opted in.
    return (folder and owner_at(folder, source.modified, present)) or (seen.owner if seen else "")


def folders_of(project: Project) -> list[str]:
    """Where to look for the project's transcripts: its work trees, and then where it has been."""
    known = known_projects().get(identity(project))
    return list(dict.fromkeys([*project.work_trees(), *reversed(known.folders if known else ())]))


def where_now(folder: str, owner: str) -> str:
    """Where a folder of the project with this identity lies today, as far as its moves are remembered."""
    known = known_projects().get(owner)
    if not known or files.is_within(folder, known.root):
        return folder
    left = max((root for root in known.moved_from if files.is_within(folder, root)), key=len, default="")
    return known.root + folder[len(left) :] if left else folder


def identities_of(project: Project) -> set[str]:
    """The project's identity, and those of the earlier clones whose place it took."""
    name, known = identity(project), known_projects()
    ours = known.get(name) or KnownProject(root=project.root, folders=[project.root])
    replaced = {other: each.kin for other, each in known.items() if each.root in ours.folders and each.kin}
    kin = ours.kin or (_kin(project) if replaced else "")
    return {name, *(other for other in replaced if replaced[other] == kin)} - {""}


def owner_at(folder: str, moment: float, present: Present | None = None) -> str:
    """The identity of the project that held this real path at that time. Empty if none is known to have."""
    present = {} if present is None else present
    if folder not in present:
        project = find_project(folder) if os.path.isdir(folder) else None
        present[folder] = (project.root, identity(project)) if project else ("", "")
    top, name = present[folder]
    if top and birth(name) <= moment:
        return name
    holders = [
        (len(root), birth(other), other)
        for other, known in known_projects().items()
        for root in known.folders
        if files.is_within(folder, root) and top in ("", root)
    ]
    if earlier := [holder for holder in holders if holder[1] <= moment]:
        return max(earlier)[2]
    # The session is older than them all, as after a second clone. The first to come is the likeliest heir.
    return min([(birth(name), name), *(holder[1:] for holder in holders)])[1] if name else ""


def _is_at(folder: str, name: str) -> bool:
    """Whether the project is still there, as it is after being copied."""
    return os.path.isdir(folder) and identity(find_project(folder)) == name


def _kin(project: Project) -> str:
    if not project.git_dir:
        return f"inode {os.stat(project.root).st_ino}"
    return lineage(project, _GIT_SECONDS) or head(project).commit  # the latter, so as not to ask git again


def _sighting_path(host: str, session: str) -> str:
    return data_path("sightings", session_file_name(host, session))


def _sighting_paths() -> list[str]:
    folder = data_path("sightings")
    return [os.path.join(folder, name) for name in files.names_in(folder) if name.isalnum()]


def _read_sighting(path: str) -> Sighting | None:
    stored = files.read_cache(path)
    return Sighting(**stored) if stored else None
