"""`onward fleet`: what is open in many repositories. It only reads."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from onward.actions.status import project_status
from onward.briefing.gather import Gatherer
from onward.checks.inspect import inspect
from onward.checks.rules import Finding
from onward.model.errors import OnwardError, explain
from onward.model.record import Record, replace
from onward.project import git
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions.exclusions import is_excluded
from onward.sessions.store import Session
from onward.sync.exchange import vetted_entries
from onward.sync.remote import SyncRef, reason
from onward.system import files

_AT_ONCE = 8
_CLONE_SECONDS = 300
_PASSED_OVER = ("node_modules", "site-packages", "__pycache__")


class Repository(Record):
    """One repository's figures, or why there are none."""

    location: str  # a path, or a URL without its credentials
    at_rest: bool = False  # as `status --all` has it
    open_notes: int = 0
    oldest_note: str | None = None  # its timestamp
    open_tasks: int = 0
    blockers: Sequence[str] = ()
    unsaved_sessions: int | None = None  # unknown for a URL
    findings: Sequence[Finding] = ()
    problems: Sequence[str] = ()  # such as files that were passed over
    error: str = ""


class Fleet(Record):
    """Every repository, in the order found."""

    repositories: Sequence[Repository]
    share_at_rest: float  # of those that could be read


def fleet(*places: Folder, progress: Callable[[int, int], None] | None = None) -> Fleet:
    """Look at the projects in these folders and at these git URLs. One that fails has an `error`."""
    targets = list(_targets([os.fspath(place) for place in places]))
    progress = progress or (lambda done, total: None)
    progress(0, len(targets))
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        futures = [pool.submit(_visit, target) for target in targets]
        for done, _ in enumerate(as_completed(futures), 1):
            progress(done, len(targets))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for all the rest
    repositories = [future.result() for future in futures]
    read = [repository.at_rest for repository in repositories if not repository.error]
    return Fleet(repositories=repositories, share_at_rest=sum(read) / len(read) if read else 0.0)


def _targets(places: Sequence[str]) -> Iterator[Project | str | Repository]:
    """Each URL, each clone once, and each folder that could not be searched."""
    seen = set()
    for place in dict.fromkeys(places):
        if _is_remote(place):
            yield place
            continue
        try:
            projects = _projects_in(place)
        except OnwardError as error:
            yield Repository(location=place, error=str(error))
            continue
        for project in sorted(projects, key=lambda project: project.git_dir != project.common_dir):
            clone = project.common_dir or project.root
            if clone not in seen:
                seen.add(clone)
                yield project


def _visit(target: Project | str | Repository) -> Repository:
    if isinstance(target, Repository):
        return target
    location = re.sub(r"(?<=://)[^/]*@", "", target) if isinstance(target, str) else target.root
    try:
        if isinstance(target, Project):
            return _figures(target, location, is_local=True)
        problems: list[str] = []
        with _cloned(target, problems) as clone:
            figures = _figures(clone, location, is_local=False)
        return replace(figures, problems=[*problems, *figures.problems])
    except (OnwardError, OSError) as error:
        return Repository(location=location, error=explain(error))
    except Exception as error:  # a stranger's repository can hold anything, and must not stop the rest
        return Repository(location=location, error=f"Could not read it: {error!r}.")


def _figures(project: Project, location: str, *, is_local: bool) -> Repository:
    project = _ReadOnlyProject(**vars(project))
    now = time.time()
    loaded = load_state(project)
    gatherer = Gatherer(project, loaded, Session(host="", id=""), now)
    stands = project_status(gatherer)
    unsaved = len(stands.unfinished) + stands.more_unfinished + len(stands.running)
    return Repository(
        location=location,
        at_rest=stands.is_at_rest(),
        open_notes=stands.open_notes,
        oldest_note=stands.oldest_note,
        open_tasks=stands.open_tasks,
        blockers=[blocker.text for blocker in stands.blockers],
        unsaved_sessions=unsaved if is_local else None,
        findings=inspect(project, loaded, now, stands=gatherer.standing).findings,
        problems=stands.problems,
    )


class _ReadOnlyProject(Project):
    """A project that is only looked at."""

    def is_writable(self) -> bool:
        return False


def _is_remote(place: str) -> bool:
    """Whether this is for git to clone: a URL, `host:path`, or a bare repository."""
    if os.path.isdir(place):
        return all(os.path.exists(os.path.join(place, name)) for name in ("HEAD", "objects", "refs"))
    return len(place.partition(":")[0]) > 1 and ":" in place  # one letter is a Windows drive


def _projects_in(folder: str) -> list[Project]:
    """The projects in and below a folder; failing that, the one that it is part of."""
    own = find_project(folder)
    roots = list(_roots_below(os.path.realpath(folder), is_start=True))
    if roots:
        # An excluded folder is left out of a search, and read when it is named.
        named = os.path.realpath(folder)
        return [find_project(root) for root in roots if root == named or not is_excluded(root)]
    if own.git_dir or own.is_opted_in() or os.path.exists(os.path.join(own.root, "NOTES.md")):
        return [own]
    raise OnwardError(f"There is no repository or project in {folder}", "check the path")


@contextmanager
def _cloned(url: str, problems: list[str]) -> Iterator[Project]:
    """A temporary clone of each branch's last commit, with the sync ref's handoffs as its safe copy."""
    with tempfile.TemporaryDirectory(prefix="onward-fleet-", ignore_cleanup_errors=True) as folder:
        source = os.path.abspath(url) if os.path.isdir(url) else url
        options = ("-q", "--depth=1", "--no-single-branch", "--no-tags", "--origin=origin", "--template=")
        try:
            git.run(
                folder,
                *("-c", f"core.hooksPath={os.devnull}", "clone", *options, "--", source, "clone"),
                timeout=_CLONE_SECONDS,
                env={"GIT_LFS_SKIP_SMUDGE": "1"},
            )
        except git.GitError as error:
            raise OnwardError(f"Cannot clone it ({reason(error)})", "check the URL and your access") from None
        project = find_project(os.path.join(folder, "clone"))
        ref = SyncRef(project.root, "origin")
        for name, data in vetted_entries(ref, ref.entries(ref.fetch()), problems):
            files.write_atomically(project.private("handoffs", name), data, durable=False)
        yield project


def _roots_below(folder: str, *, is_start: bool = False) -> Iterator[str]:
    """Projects are not searched for more, but a starting folder's children count: it may be a workspace."""
    is_project = _is_root(folder)
    if is_project:
        yield folder
    if is_project and not is_start:
        return
    for name in sorted(files.folders_in(folder)):
        if name.startswith(".") or name in _PASSED_OVER:
            continue
        child = os.path.join(folder, name)
        if not is_project or _is_root(child):
            yield from _roots_below(child)


def _is_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in (".git", ".onward"))
