"""`onward pickup`: the command that reopens a session in its host, or starts another host on its digest."""

import os
import shutil
import time
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.command_line import command_line
from onward.hosts.registry import HOSTS, Host, enclosing_sessions, host_named, title_of
from onward.hosts.transcripts.prompts import PICKUP_PROMPT
from onward.index import indexer
from onward.model.errors import OnwardError
from onward.model.ids import unsaved_id
from onward.model.record import Record
from onward.model.times import HOUR, span
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.lookup import find_session
from onward.sessions.ownership import Owners
from onward.sessions.privacy import may_keep
from onward.sessions.recovery import Threads, read_threads
from onward.sessions.store import Session
from onward.sessions.update import Updater, locate

_LARGE_CONTEXT = 100_000  # tokens
_CACHE_LIFETIME = HOUR  # the longest that hosts keep a prompt cached by default


class Pickup(Record):
    """How to carry a session on. Nothing has been run."""

    id: str
    host: str  # the one to start
    folder: str
    arguments: Sequence[str]
    command: str  # all of it, as a line to paste
    problem: str = ""  # why it cannot be run on this machine as it is
    advice: str = ""  # why a fresh start may serve better than reopening


def unfinished(*, project: Folder = ".") -> list[Unsaved]:
    """The project's unfinished threads that are not running, the most pressing first."""
    return _stopped(_threads(find_project(project)))


def pickup(session: str = "", *, project: Folder = ".", host: str = "") -> Pickup:
    """The command for this session, or for the latest unfinished one. `host` is one to start afresh."""
    here = find_project(project)
    other = host_named(host) if host else None
    if session:
        meant = require_session(session, here)
        updater = Updater(here, load_state(here).state, time.time())
    else:
        threads = _threads(here)
        stopped = _stopped(threads)
        if not stopped:
            raise OnwardError("No session here was left unfinished", "name one from `onward sessions`")
        meant, updater = require_session(stopped[0].id, here), threads.updater
    name = unsaved_id(meant.host, meant.id)
    work = updater.account(meant)
    folder = work.folder if work else ""
    folder = folder or Owners().where_now(meant.folder, meant.owner) or here.root
    if other:
        if not may_keep(meant.host, meant.id, here.root):
            raise OnwardError(f"Session {name} is private", "leave out --in to reopen it in its own host")
        # Only the id goes into it: recovered text never becomes part of a command line.
        prompt = PICKUP_PROMPT.format(id=name, onward=launcher.command_in_argument())
        arguments = other.start_command(prompt)
        if not arguments:
            raise OnwardError(f"{other.title} takes no first prompt", f"start it, and say: {prompt}")
        return _ready(name, other, _where_the_edits_are(work, folder, here), arguments)

    afresh = f"start a host on what onward kept, with `onward pickup {name} --in HOST`"
    if not locate(meant):
        raise OnwardError(f"{title_of(meant.host)} no longer has the transcript of {name}", afresh)
    arguments = HOSTS[meant.host].reopen_command(meant.id)
    if not arguments:
        raise OnwardError(f"{title_of(meant.host)} has no command that reopens {name}", afresh)
    if not os.path.isdir(folder):
        raise OnwardError(f"Session {name} ran in {folder}, which is gone", f"restore it, or {afresh}")
    reopening = _ready(name, HOSTS[meant.host], folder, arguments)
    if work:
        reopening.advice = _advice(work)
    return reopening


def require_session(typed: str, project: Project) -> Session:
    """The session that somebody means, in any project. The indexer meets those that no hook saw."""
    session = find_session(typed, project)
    if not session:
        indexer.update(project)
        session = find_session(typed, project)
    if not session:
        raise OnwardError(f"No session has the id {typed!r}", "see `onward sessions` for the ids")
    return session


def _where_the_edits_are(work: Unsaved | None, started_in: str, here: Project) -> str:
    """The folder where a session started, unless it went on to another work tree."""
    if not os.path.isdir(started_in):
        started_in = here.root
    if work and os.path.isdir(work.root) and find_project(started_in).root != find_project(work.root).root:
        return work.root
    return started_in


def _threads(project: Project) -> Threads:
    return read_threads(project, load_state(project).state, time.time(), besides=enclosing_sessions())


def _stopped(threads: Threads) -> list[Unsaved]:
    stopped = [work for work in threads.sort_out().unsaved if work.ending != "running"]
    return sorted(stopped, key=lambda work: (work.is_waiting, work.is_empty, -work.time))


def _advice(work: Unsaved) -> str:
    """Reopening sends the whole context again, at the full price once the provider's cache has lapsed."""
    idle = time.time() - work.time
    if work.context < _LARGE_CONTEXT or idle < _CACHE_LIFETIME or not HOSTS[work.host].start_command("…"):
        return ""
    return (
        f"Reopening reloads about {round(work.context, -3):,} tokens, likely uncached after {span(idle)}. "
        f"To start afresh on its account instead: onward pickup {work.id} --in {work.host}"
    )


def _ready(name: str, host: Host, folder: str, arguments: Sequence[str]) -> Pickup:
    missing = OnwardError(
        f"{host.title} is not installed ({arguments[0]} is not on PATH)",
        f"install it, or start another host with `onward pickup {name} --in HOST`",
    )
    return Pickup(
        id=name,
        host=host.name,
        folder=folder,
        arguments=arguments,
        command=command_line(folder, arguments),
        problem="" if shutil.which(arguments[0]) else str(missing),
    )
