"""`onward init`: opt a project in, and connect the hosts found."""

import os
from collections.abc import Sequence

from onward.actions import connect as connecting
from onward.documents.catalog import ROOT_HISTORY, ROOT_NOTES, locked
from onward.documents.update import create_root_documents, update_views
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.project import git
from onward.project.config import load_config, set_option
from onward.project.packaging import keep_out_of_packages
from onward.project.prepare import opt_in, prepare, release_handoffs, withheld_handoffs
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state, make_safe_copies
from onward.sessions.ownership import remember_project
from onward.sync.remote import has_handoffs
from onward.system import files, hook_log


class Initialized(Record):
    """What `init` did, or with `dry_run` would do."""

    root: str
    was_opted_in: bool
    tracked: bool
    documents: Sequence[str]  # asked for at the root
    connections: Sequence[connecting.Connection]
    remote_with_handoffs: str = ""  # looked for on the first run only
    advice: Sequence[str] = ()  # a sentence on each packager's file that was changed
    withheld: int = 0  # handoffs from before it was tracked, which stay out of git


def init(
    *,
    project: Folder = ".",
    tracked: bool = False,
    root_documents: bool = False,
    connect: bool = True,
    dry_run: bool = False,
    with_earlier: bool = False,
) -> Initialized:
    """Opt this clone or folder in. Doing it again changes nothing that is not asked for.

    Handoffs from before the project was tracked are offered for commit only `with_earlier`.
    """
    found = find_project(project)
    if tracked and not found.git_dir:
        raise UsageError(
            f"{found.root} is not a git repository", "run `git init` first, or leave out --tracked"
        )
    was_opted_in = found.is_opted_in()
    is_tracked = tracked or load_config(found).tracked or _has_tracked_handoffs(found)
    advice = []
    if not dry_run:
        _opt_in(found)
        if is_tracked:
            _track(found, for_everyone=tracked)
            prepare(found)
            if with_earlier:
                release_handoffs(found)
        advice = keep_out_of_packages(found)
        with locked(found):
            if root_documents:
                create_root_documents(found)
            loaded = load_state(found)
            make_safe_copies(found, loaded)
            update_views(found, loaded.state)
    return Initialized(
        root=found.root,
        was_opted_in=was_opted_in,
        tracked=is_tracked,
        documents=(ROOT_NOTES, ROOT_HISTORY) if root_documents else (),
        connections=connecting.connect(project=found.root, dry_run=dry_run) if connect else (),
        remote_with_handoffs="" if was_opted_in else _remote_with_handoffs(found),
        advice=advice,
        withheld=len(withheld_handoffs(found)) if is_tracked else 0,
    )


def _opt_in(project: Project) -> None:
    opt_in(project)
    try:
        hook_log.start_log()
        remember_project(project)
    except OSError:
        pass  # a home that cannot be written costs only `doctor` its evidence


def _has_tracked_handoffs(project: Project) -> bool:
    """True only if git says so. Without an answer the setting is left as it is."""
    try:
        return bool(project.git_dir and git.paths(project.root, "ls-files", "--", ".onward/handoffs"))
    except git.GitError:
        return False


def _track(project: Project, *, for_everyone: bool) -> None:
    # Kept for this clone too, since a branch from before today lacks the project's config.
    set_option(project, "", "tracked", True, own=True)
    if for_everyone:
        shared = project.path("config.toml")
        if not os.path.exists(shared):
            files.write_atomically(shared, "")
        set_option(project, "", "tracked", True)


def _remote_with_handoffs(project: Project) -> str:
    try:
        remotes = git.Refs(project).remotes
    except git.GitError:
        return ""
    if "origin" not in remotes and len(remotes) != 1:
        return ""
    return remotes[0] if has_handoffs(project.root, remotes[0]) else ""
