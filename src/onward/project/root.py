"""Finding a project, and where its things live."""

import os

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.system.files import is_within, names_in, open_file
from onward.system.user_dirs import home

Folder = str | os.PathLike[str]

OPT_IN = "opted-in"
INBOX = ".onward-inbox"  # in a subfolder, if a sandbox lets nothing else be written


class Project(Record):
    """A git work tree, or a plain folder."""

    root: str
    git_dir: str = ""  # this work tree's own
    common_dir: str = ""  # shared by all work trees of the clone

    def path(self, *parts: str) -> str:
        """A path in `.onward/`."""
        return os.path.join(self.root, ".onward", *parts)

    def local(self, *parts: str) -> str:
        """A path in `.onward/local/`: this work tree's caches, writable in a sandbox."""
        return self.path("local", *parts)

    def private(self, *parts: str) -> str:
        """A path that all work trees share, and that no clone, checkout or `git clean` can touch."""
        return os.path.join(self.common_dir, "onward", *parts) if self.common_dir else self.local(*parts)

    def inside(self, relative: str) -> str:
        """The real path of a project's file. Refuses one that leads out of the project, or into `.git`."""
        path = os.path.realpath(os.path.join(self.root, relative))
        if not is_within(path, self.root) or ".git" in path[len(self.root) :].lower().split(os.sep):
            raise OnwardError(
                f"{relative} leads outside the project's files", f"use a path within {self.root}"
            )
        return path

    def relative(self, path: str) -> str:
        """A project's file as documents and handoffs name it."""
        try:
            return os.path.relpath(path, self.root).replace(os.sep, "/")
        except ValueError:  # on another of Windows's drives, as a work tree's safe copy may be
            return path.replace(os.sep, "/")

    def is_opted_in(self) -> bool:
        """Whether `onward init` has run in this clone or folder."""
        return os.path.exists(self.private(OPT_IN)) or opted_in_before_git(self.root)

    def is_writable(self) -> bool:
        """Whether a command that reads may leave caches here."""
        return self.is_opted_in()

    def beads_root(self) -> str:
        """The folder that holds `.beads`, if any. Linked work trees share the main one's."""
        for root in self._own_and_main_roots():
            if os.path.isdir(os.path.join(root, ".beads")):
                return root
        return ""

    def work_trees(self) -> list[str]:
        """The roots of all this clone's work trees, this one first."""
        if not self.common_dir:
            return [self.root]
        roots = self._own_and_main_roots()
        linked = os.path.join(self.common_dir, "worktrees")
        for name in names_in(linked):
            pointer = _follow(os.path.join(linked, name, "gitdir"))
            if pointer:
                roots.append(os.path.dirname(pointer))
        return list(dict.fromkeys(roots))

    def _own_and_main_roots(self) -> list[str]:
        if os.path.basename(self.common_dir) == ".git":
            return [self.root, os.path.dirname(self.common_dir)]
        return [self.root]


def find_project(start: Folder = ".") -> Project:
    """The project that a folder belongs to, opted in or not. A folder in none is its own project."""
    origin = os.path.realpath(start)
    if not os.path.isdir(origin):
        raise OnwardError(f"There is no folder {os.fspath(start)}", "check the path")
    user_home = os.path.realpath(home())
    folder = origin
    plain = ""  # the nearest folder that opted in without git
    while folder == origin or folder != user_home:
        repository = _repository_at(folder)
        if repository:
            # A marker below a git root may have come with the clone.
            return Project(root=plain) if plain and opted_in_before_git(plain) else repository
        if not plain and os.path.exists(Project(root=folder).local(OPT_IN)):
            plain = folder
        if folder in (user_home, os.path.dirname(folder)):
            break
        folder = os.path.dirname(folder)
    return Project(root=plain or origin)


def open_project(start: Folder = ".") -> Project:
    """The project that a folder belongs to, which must have opted in."""
    project = find_project(start)
    if not project.is_opted_in():
        raise OnwardError(f"{project.root} has not opted in", "run `onward init` there first")
    return project


def opt_in_token(root: str) -> str:
    """What a plain folder's marker holds: proof that it was made here, and did not come with a clone."""
    return str(os.stat(os.path.join(root, ".onward", "local")).st_ino)


def opted_in_before_git(root: str) -> bool:
    """Whether this folder opted in as a plain one."""
    marker = first_line(Project(root=root).local(OPT_IN))
    return bool(marker) and marker == opt_in_token(root)


def _repository_at(folder: str) -> Project | None:
    dot_git = os.path.join(folder, ".git")
    git_dir = dot_git if os.path.isdir(dot_git) else _follow(dot_git, prefix="gitdir: ")
    if not git_dir or not os.path.exists(os.path.join(git_dir, "HEAD")):
        return None
    common_dir = _follow(os.path.join(git_dir, "commondir")) or git_dir
    return Project(root=folder, git_dir=git_dir, common_dir=common_dir)


def _follow(pointer: str, prefix: str = "") -> str:
    target = first_line(pointer).removeprefix(prefix)
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target)) if target else ""


def first_line(path: str) -> str:
    """The first line of a small file, or nothing if it cannot be read."""
    try:
        with open_file(path) as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
