"""`onward fleet`: what is open in many repositories. It only reads."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from onward.core.errors import OnwardError, explain
from onward.core.findings import Finding
from onward.core.record import Record, replace
from onward.core.times import to_iso
from onward.project.documents import read_documents
from onward.project.fleet_search import Visited, cloned, is_remote, projects_in
from onward.project.inspection import inspect
from onward.project.root import Folder, Project
from onward.project.store import load_state
from onward.recall.recovery import recover

_AT_ONCE = 8


class Repository(Record):
    """One repository's figures, or why there are none."""

    location: str  # a path, or a URL without its credentials
    at_rest: bool = False  # no open note or task
    open_notes: int = 0
    oldest_note: str | None = None  # its timestamp
    open_tasks: int = 0
    blockers: Sequence[str] = ()
    unsaved_sessions: int | None = None  # unknown for a URL
    findings: Sequence[Finding] = ()
    problems: Sequence[str] = ()  # files on the sync ref that were passed over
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
        if is_remote(place):
            yield place
            continue
        try:
            projects = projects_in(place)
        except OnwardError as error:
            yield Repository(location=place, error=str(error))
            continue
        for project in sorted(projects, key=lambda project: project.git_dir != project.common_dir):
            if (clone := project.common_dir or project.root) not in seen:
                seen.add(clone)
                yield project


def _visit(target: Project | str | Repository) -> Repository:
    if isinstance(target, Repository):
        return target
    location = re.sub(r"(?<=://)[^/]*@", "", target) if isinstance(target, str) else target.root
    try:
        if isinstance(target, Project):
            return _figures(Visited(**vars(target)), location, is_local=True)
        problems: list[str] = []
        with cloned(target, problems) as clone:
            return replace(_figures(Visited(**vars(clone)), location, is_local=False), problems=problems)
    except (OnwardError, OSError) as error:
        return Repository(location=location, error=explain(error))
    except Exception as error:  # a stranger's repository can hold anything, and must not stop the rest
        return Repository(location=location, error=f"Could not read it: {error!r}.")


def _figures(project: Project, location: str, *, is_local: bool) -> Repository:
    now, loaded = time.time(), load_state(project)
    state = loaded.state
    notes, tasks = [*state.notes.values(), *read_documents(project, state).rows], state.of_kind("task")
    times = [note.time for note in notes if note.time is not None]
    unsaved = recover(project, state, now, asking=None, quick=False).unsaved if is_local else None
    return Repository(
        location=location,
        at_rest=not (notes or tasks),
        open_notes=len(notes),
        oldest_note=to_iso(min(times)) if times else None,
        open_tasks=len(tasks),
        blockers=[task.name for task in tasks if task.status == "blocked"],
        unsaved_sessions=None if unsaved is None else len(unsaved),
        findings=inspect(project, loaded, now).findings,
    )
