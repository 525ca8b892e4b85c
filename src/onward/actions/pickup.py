"""`onward pickup`: the command that reopens a session in its host, or starts another host on its digest."""

import os
import shutil
import time
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.command_line import command_line
from onward.hosts.registry import HOSTS, Host, host_named, title_of
from onward.index import browse
from onward.index.indexer import consult
from onward.model.errors import OnwardError
from onward.model.ids import unsaved_id
from onward.model.record import Record
from onward.project.root import Folder, Project, find_project
from onward.project.store import load_state
from onward.sessions import reading, update
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.digests import may_digest
from onward.sessions.scan import COMMAND_SECONDS, recover

# Only the id goes into it: recovered text never becomes part of a command line.
_FIRST_PROMPT = (
    "Carry on where session {id} left off. Run {onward} show {id} first, and say where things stand."
)


class Pickup(Record):
    """How to carry a session on. Nothing has been run."""

    id: str
    host: str  # the one to start
    folder: str
    arguments: Sequence[str]
    command: str  # all of it, as a line to paste
    problem: str = ""  # why it cannot be run on this machine as it is


def unfinished(*, project: Folder = ".") -> list[Unsaved]:
    """The project's unfinished sessions that have ended, latest first."""
    found = find_project(project)
    recovery = recover(found, load_state(found).state, time.time(), asking=None, quick=False)
    return sorted(
        (work for work in recovery.unsaved if work.ending != "running"), key=lambda work: -work.time
    )


def pickup(session: str = "", *, project: Folder = ".", host: str = "") -> Pickup:
    """The command for this session, or for the latest unfinished one. `host` is one to start afresh."""
    other, here = host_named(host) if host else None, find_project(project)
    if not (typed := session or next((work.id for work in unfinished(project=project)), "")):
        raise OnwardError("No session here was left unfinished", "name one from `onward sessions`")
    place, folder = _find(here, typed)
    name = unsaved_id(*place[:2])
    if other:
        if not may_digest(here, *place[:2]):
            raise OnwardError(f"Session {name} is private", "leave out --in to reopen it in its own host")
        prompt = _FIRST_PROMPT.format(id=name, onward=launcher.command_in_argument())
        if not (arguments := other.start_command(prompt)):
            raise OnwardError(f"{other.title} takes no first prompt", f"start it, and say: {prompt}")
        return _ready(name, other, folder if os.path.isdir(folder) else here.root, arguments)
    afresh = f"start a host on what onward kept, with `onward pickup {name} --in HOST`"
    if place[0] not in HOSTS or not update.locate(*place):
        raise OnwardError(f"{title_of(place[0])} no longer has the transcript of {name}", afresh)
    if not (arguments := HOSTS[place[0]].reopen_command(place[1])):
        raise OnwardError(f"{title_of(place[0])} has no command that reopens {name}", afresh)
    if not os.path.isdir(folder):
        raise OnwardError(f"Session {name} ran in {folder}, which is gone", f"restore it, or {afresh}")
    return _ready(name, HOSTS[place[0]], folder, arguments)


def _find(project: Project, typed: str) -> tuple[tuple[str, str, str], str]:
    """The session's host, id and transcript, and the folder that it started in."""
    updater = update.Updater(project, load_state(project).state, time.time(), seconds=COMMAND_SECONDS)
    if place := reading.find_session(updater, typed):
        work, source = reading.read_session(updater, place), update.locate(*place)
        return place, (work and work.folder) or (source and source.folder) or project.root
    past, _ = consult(project, lambda database: browse.find_session(database, typed, project))
    if not past or past.kind != "session":
        raise OnwardError(f"No session has the id {typed!r}", "see `onward sessions` for the ids")
    return (past.host, past.session, ""), past.folder or project.root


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
