"""Whose a session is. A path cannot tell, since projects move and others take their place.

So the store remembers where each project has been, and a session's owner is decided once.
"""

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from onward.hosts.registry import HOSTS, title_of
from onward.model.errors import explain
from onward.model.record import replace
from onward.model.transcript import Source
from onward.project import git
from onward.project.identity import birth, identity, keep_identity
from onward.project.root import Project, find_project
from onward.sessions import store
from onward.sessions.database import StoreError
from onward.sessions.store import KnownProject, Session
from onward.system.files import is_within
from onward.system.user_dirs import home

_FOLDERS_KEPT = 200
_GIT_SECONDS = 1


class Owners:
    """Decides owners. It remembers which project lies at each folder, so make a new one for each job."""

    def __init__(self) -> None:
        self.known = store.known_projects()
        self._present: dict[str, tuple[str, str]] = {}

    def place(self, source: Source, folder: str = "") -> Session:
        """A transcript's session, with its owner and the folder where it started. `store.register` keeps it.

        Give `folder` where only reading the transcript has told it.
        """
        session = store.load(source.host, source.session) or Session(host=source.host, id=source.session)
        if not source.subagent:
            session = replace(session, transcript=source.path)
        folder = folder or source.folder
        if session.folder or not os.path.isabs(folder):
            return session
        folder = os.path.realpath(folder)
        if session.owner and session.root and is_within(folder, session.root):
            return replace(session, folder=folder)
        # It may have started in a project whose hooks are silent, and only then come to one that opted in.
        return replace(session, folder=folder, owner=self.at(folder, source.modified) or session.owner)

    def at(self, folder: str, moment: float) -> str:
        """The identity of the project that held this real path at that time. Empty if none is known."""
        present_root, present = self._project_at(folder)
        if present_root and birth(present) <= moment:
            return present
        earlier = []
        heirs = [present]
        for name, known in self.known.items():
            for root in known.folders:
                if is_within(folder, root) and present_root in ("", root):
                    heirs.append(name)
                    if birth(name) <= moment:
                        earlier.append((len(root), birth(name), name))
        if earlier:
            _, _, innermost = max(earlier)
            return innermost
        # The session is older than them all, as after a second clone. The first to come is the likeliest.
        return min(heirs, key=birth) if present else ""

    def where_now(self, folder: str, owner: str) -> str:
        """Where a folder of the project with this identity lies today, as far as its moves are remembered."""
        known = self.known.get(owner)
        if not known or is_within(folder, known.root):
            return folder
        for old_root in sorted(known.moved_from, key=len, reverse=True):
            if is_within(folder, old_root):
                return known.root + folder[len(old_root) :]
        return folder

    def _project_at(self, folder: str) -> tuple[str, str]:
        """The root and identity of the project that holds a folder now."""
        if folder not in self._present:
            self._present[folder] = ("", "")
            if os.path.isdir(folder):
                project = find_project(folder)
                self._present[folder] = (project.root, identity(project))
        return self._present[folder]


class Claim:
    """Tells which sessions are a project's."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._identities = identities_of(project)
        self._trees = project.work_trees()
        self._parents = set(self._trees) - {os.path.realpath(home())}

    @cached_property
    def folders(self) -> list[str]:
        return folders_of(self._project)

    def covers(self, owner: str, folder: str) -> bool:
        """One with no owner counts if it started in the project's folders. Home claims none below it."""
        if owner:
            return owner in self._identities
        return folder in self._trees or any(is_within(folder, parent) for parent in self._parents)

    def seen_since(self, moment: float) -> list[Session]:
        """The project's sessions for which a hook has run since then, latest first."""
        store.take_over_records(self._project)
        return [session for session in store.seen_since(moment) if session.owner in self._identities]

    def transcripts(
        self, since: float = 0, known: Container[str] = (), problems: list[str] | None = None
    ) -> Iterator[Source]:
        """The project's main transcripts in every host, leaving out those with a known stamp."""
        owners = Owners()
        for host in HOSTS.values():
            with reporting(host.name, [] if problems is None else problems):
                reader = host.reader() if host.is_present() else None
                if not reader:
                    continue
                others: set[str] = set()
                for start, ids in store.ids_by_start(host.name).items():
                    if not self.covers(*start):
                        others.update(ids)
                for source in reader.recent(self.folders, since, known=known, skip=others):
                    session = owners.place(source)
                    if self.covers(session.owner, session.folder) or not (session.owner or session.folder):
                        yield source


def remember_project(project: Project) -> None:
    """Note where a project is now, and give it the sessions that only their folders tie to it."""
    name = identity(project)
    if not name:
        return
    keep_identity(project)
    store.take_over_records(project)
    before = store.known_projects().get(name) or KnownProject(root="", folders=[])
    trees = project.work_trees()
    is_linked = project.git_dir != project.common_dir and len(trees) > 1
    earlier_roots = dict.fromkeys([*before.moved_from, before.root])
    now = KnownProject(
        root=trees[1] if is_linked else project.root,
        moved_from=[root for root in earlier_roots if root and not _is_at(root, name)],
        folders=list(dict.fromkeys([*before.folders, *trees]))[-_FOLDERS_KEPT:],
        kin=before.kin if before.kin.isalnum() else _kin(project),
    )
    if now == before:
        return
    with suppress(StoreError):  # in a sandbox; the next hook makes up for it
        store.register(replace(each, owner=name) for each in _ownerless(project))
        store.save_project(name, now)


def sessions_of(project: Project) -> list[Session]:
    """The sessions that started in any of a project's work trees, but not in a project nested there."""
    store.take_over_records(project)
    return [*store.sessions_of(identities_of(project)), *_ownerless(project)]


@contextmanager
def reporting(host: str, problems: list[str]) -> Iterator[None]:
    """Turn any failure to read a host's sessions into a problem: other programs' files can hold anything."""
    try:
        yield
    except Exception as error:
        problems.append(f"A session of {title_of(host)} could not be read. {explain(error)}")


def folders_of(project: Project) -> list[str]:
    """Where to look for the project's transcripts: its work trees, and then where it has been."""
    folders = project.work_trees()
    known = store.known_projects().get(identity(project))
    if known:
        folders += reversed(known.folders)
    return list(dict.fromkeys(folders))


def identities_of(project: Project) -> set[str]:
    """The project's identity, and those of the earlier clones whose place it took."""
    name, known = identity(project), store.known_projects()
    ours = known.get(name) or KnownProject(root=project.root, folders=[project.root])
    identities = {name} - {""}
    for other, earlier in known.items():
        if other != name and earlier.kin and earlier.root in ours.folders:
            ours.kin = ours.kin or _kin(project)
            if earlier.kin == ours.kin:
                identities.add(other)
    return identities


def every_project(here: Project | None = None) -> list[Project]:
    """Each clone or folder that has opted in, once: by its main work tree, unless it is this one."""
    known = store.known_projects().values()
    folders = [each.root for each in known]
    for each in known:
        folders += each.folders
    projects = {here.private(): here} if here else {}
    for folder in dict.fromkeys(folders):
        if os.path.isdir(folder):
            project = find_project(folder)
            projects.setdefault(project.private(), project)
    return [project for project in projects.values() if project.is_opted_in()]


def _ownerless(project: Project) -> list[Session]:
    """The sessions that started in a project's folders before it was one."""
    claim = Claim(project)
    return [session for session in store.sessions_of([""]) if claim.covers("", session.folder)]


def _is_at(folder: str, name: str) -> bool:
    """Whether the project is still there, as it is after being copied."""
    return os.path.isdir(folder) and identity(find_project(folder)) == name


def _kin(project: Project) -> str:
    if not project.git_dir:
        return f"inode {os.stat(project.root).st_ino}"
    try:
        return git.lineage(project, _GIT_SECONDS)
    except git.GitError:
        return ""  # it is asked again next time
