"""Finding the projects below a folder, and bringing a remote one here for a look."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from onward.core.errors import OnwardError
from onward.project import files, git
from onward.project.root import Project, find_project
from onward.project.sync_ref import SyncRef, reason
from onward.project.sync_vetting import vetted_entries

CLONE_SECONDS = 300
_PASSED_OVER = ("node_modules", "site-packages", "__pycache__")


class Visited(Project):
    """A project that is only looked at. As before `init`, no cache is trusted or written."""

    def is_opted_in(self) -> bool:
        return False


def is_remote(place: str) -> bool:
    """Whether this is for git to clone: a URL, `host:path`, or a bare repository."""
    if os.path.isdir(place):
        return all(os.path.exists(os.path.join(place, name)) for name in ("HEAD", "objects", "refs"))
    return len(place.partition(":")[0]) > 1 and ":" in place  # one letter is a Windows drive


def projects_in(folder: str) -> list[Project]:
    """The projects in and below a folder; failing that, the one that it is part of."""
    own = find_project(folder)
    roots = list(_roots_below(os.path.realpath(folder), is_start=True))
    if roots:
        return [find_project(root) for root in roots]
    if own.git_dir or own.is_opted_in() or os.path.exists(os.path.join(own.root, "NOTES.md")):
        return [own]
    raise OnwardError(f"There is no repository or project in {folder}: check the path.")


@contextmanager
def cloned(url: str, problems: list[str]) -> Iterator[Project]:
    """A temporary clone of each branch's last commit, with the sync ref's handoffs as its safe copy."""
    with tempfile.TemporaryDirectory(prefix="onward-fleet-", ignore_cleanup_errors=True) as folder:
        source = os.path.abspath(url) if os.path.isdir(url) else url
        options = ("-q", "--depth=1", "--no-single-branch", "--no-tags", "--origin=origin", "--template=")
        try:
            git.run(
                folder,
                *("-c", f"core.hooksPath={os.devnull}", "clone", *options, "--", source, "clone"),
                timeout=CLONE_SECONDS,
                env={"GIT_LFS_SKIP_SMUDGE": "1"},
            )
        except git.GitError as error:
            raise OnwardError(f"Cannot clone it ({reason(error)}): check the URL and your access.") from None
        project = find_project(os.path.join(folder, "clone"))
        ref = SyncRef(project.root, "origin")
        for vetted in vetted_entries(ref, ref.entries(ref.fetch()), problems):
            files.write_atomically(project.private("handoffs", vetted.name), vetted.data, durable=False)
        yield project


def _roots_below(folder: str, *, is_start: bool = False) -> Iterator[str]:
    """Projects are not searched for more, but a starting folder's children count: it may be a workspace."""
    is_project = _is_root(folder)
    if is_project:
        yield folder
    if is_project and not is_start:
        return
    for child in _children(folder):
        if not is_project or _is_root(child):
            yield from _roots_below(child)


def _is_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in (".git", ".onward"))


def _children(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(
                entry.path
                for entry in entries
                if entry.is_dir(follow_symlinks=False)
                and entry.name[0] != "."
                and entry.name not in _PASSED_OVER
            )
    except OSError:
        return []
