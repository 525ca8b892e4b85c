"""`onward sync`: exchange handoffs with other machines, through a ref of their own on a git remote."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress

from onward.documents.catalog import locked
from onward.documents.update import update_views
from onward.erase import erase_forgotten
from onward.model.errors import OnwardError, UsageError, explain
from onward.model.record import Record
from onward.project import git
from onward.project.config import load_config, set_option
from onward.project.root import Folder, Project, open_project
from onward.project.store import load_state
from onward.redact import redact
from onward.sessions.recovery import recover
from onward.sync import ref_history, status
from onward.sync.choice import address_of
from onward.sync.exchange import exchange
from onward.sync.remote import RemoteError
from onward.system import files

_AGREED = "sync-address"  # where the usual remote led when the user last asked for a sync


class LeftBehind(Record):
    """A session's unsaved work. Only its transcript holds it, and that stays on this machine."""

    id: str
    host: str
    title: str


class Synced(Record):
    """What crossed, by handoff id, and a sentence on each file that did not."""

    remote: str
    sent: Sequence[str]
    received: Sequence[str]
    problems: Sequence[str]
    unsaved: Sequence[LeftBehind] = ()


def sync(*, project: Folder = ".", remote: str = "", join: bool | None = None) -> Synced:
    """Receive the remote's handoffs and send ours. `remote` is a git remote's name, a URL or a path.

    A first sync refuses handoffs from another origin, unless `join` says to take them or to keep apart.
    """
    found = open_project(project)
    typed = remote and _resolve(found, remote)  # a slip of the hand is nothing for `doctor` to report
    latest = load_state(found).state.latest
    try:
        resolved = typed or _resolve(found, "")
        synced = _sync(found, resolved, join)
    except (OnwardError, OSError) as error:
        status.record(found, latest, explain(error))
        raise
    if not typed or typed == load_config(found).sync_remote:
        _agree_to(found, resolved)
    state = load_state(found).state
    status.record(found, state.latest if state.latest in synced.received else latest)
    unsaved = recover(found, state, time.time(), asking=None).unsaved
    synced.unsaved = [LeftBehind(id=work.id, host=work.host, title=work.title) for work in unsaved]
    return synced


def sync_unasked(project: Project) -> None:
    """The automatic sync. It sends nothing to a remote that has been pointed at another repository."""
    agreed = files.read_cache(project.private(_AGREED))
    with suppress(OnwardError):  # being offline is no fault, and `sync` keeps its own record for `doctor`
        if agreed and not _leads_to(project, agreed):
            cause = f"The remote no longer leads to {agreed}, so automatic sync sends nothing"
            status.record(project, load_state(project).state.latest, cause)
        else:
            sync(project=project.root)


def configure(
    *, project: Folder = ".", auto: bool | None = None, remote: str = "", gbrain: bool | None = None
) -> None:
    """Switch automatic sync or GBrain on or off, in this clone's own config. `auto` also keeps the remote."""
    found = open_project(project)
    if auto:
        resolved = _resolve(found, remote)
        _agree_to(found, resolved)
        if remote:
            set_option(found, "sync", "remote", resolved)
    if auto is not None:
        set_option(found, "sync", "auto", auto)
    if gbrain is not None:
        set_option(found, "gbrain", "enabled", gbrain)


def _agree_to(project: Project, remote: str) -> None:
    files.write_cache(project.private(_AGREED), address_of(project, remote))


def _leads_to(project: Project, address: str) -> bool:
    with suppress(OnwardError):  # there is no such remote now
        return address_of(project, _resolve(project, "")) == address
    return False


def _sync(project: Project, remote: str, join: bool | None) -> Synced:
    name = redact(remote)
    problems = erase_forgotten(project)
    seen_before = ref_history.seen(project)
    try:
        done = exchange(project, remote, join)
    except RemoteError as reason:
        raise OnwardError(
            f"Cannot sync with {name} ({reason})", "nothing is lost, so try again later"
        ) from None
    finally:  # a push can fail after handoffs have arrived
        problems += [*erase_forgotten(project), *_update_views(project)]
    ref_history.remember_remote(project, name, done.ref)
    kept = ", ".join(ref_history.forgotten_in_history(project, seen_before))
    if kept:
        reset_advice = ref_history.reset_advice(name, done.ref)
        problems.append(f"The history of {done.ref} on {name} still holds forgotten {kept}: {reset_advice}.")
    return Synced(remote=name, sent=done.sent, received=done.received, problems=[*done.problems, *problems])


def _update_views(project: Project) -> list[str]:
    try:
        with locked(project):
            update_views(project, load_state(project).state, own_documents=False)
    except (OnwardError, OSError) as error:
        return [explain(error)]
    return []


def _resolve(project: Project, typed: str) -> str:
    """The remote as git will understand it from the project's root."""
    if not project.git_dir:
        raise OnwardError(
            f"{project.root} is not a git repository", "run `git init` and add a remote to sync with"
        )
    remote = typed or load_config(project).sync_remote
    names = git.text(project.root, "remote").split()
    if remote.startswith("-"):
        raise UsageError(f"{remote} is not a remote", "give a remote's name, a URL or a path")
    if remote in names or ":" in remote:
        return remote
    if os.path.exists(remote) and (typed or os.path.isabs(remote)):
        return os.path.abspath(remote)
    if not typed and remote == "origin" and len(names) == 1:
        return names[0]
    fix = f"pass --remote with one of {', '.join(names)}" if names else "add one with `git remote add`"
    raise OnwardError(f"This repository has no remote called {remote}", fix)
