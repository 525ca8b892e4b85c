"""Whose shell a command runs in, and so which project and which sessions are its own."""

import os
from collections.abc import Sequence
from contextlib import suppress

from onward.hosts.registry import HOSTS, Host, enclosing_sessions
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.config import load_config
from onward.project.root import Project, find_project
from onward.sessions import lookup, store
from onward.sessions.database import StoreError
from onward.sessions.store import Session
from onward.system.files import is_within
from onward.system.processes import calling_process, working_folder


class Reach(Record):
    """An agent's sessions and their projects. There are several where one host has started another."""

    sessions: Sequence[Session]
    homes: Sequence[Project]

    def includes(self, project: Project) -> bool:
        """Whether this is a work tree of the agent's project."""
        for home in self.homes:
            if project.root == home.root or (home.common_dir and project.common_dir == home.common_dir):
                return True
        return False

    def is_own(self, typed: str) -> bool:
        """Whether this id or handle names the agent's own session."""
        return any(typed.strip("[] ") in (session.id, session.handle) for session in self.sessions)

    def may_act_as(self, typed: str, project: Project, *, if_unknown: bool) -> bool:
        """Whether this id or handle names the agent's own session, or another of the project's."""
        if self.is_own(typed):
            return True
        named = lookup.known_session(typed, project)
        if not named:
            return if_unknown
        return lookup.belongs_to(project, named.host, named.id, named.folder)


def shell_reach(handle: str) -> Reach | None:
    """The reach of the agent whose shell this is, or None at a person's terminal.

    `handle` is what the command gives as its session. It counts only where the host leaves a doubt.
    """
    enclosing = enclosing_sessions()
    if not enclosing:
        return None
    here = find_project()
    sessions = []
    homes: list[Project] = []
    for name, told in enclosing:
        host = HOSTS[name]
        if told:
            own = [lookup.recorded(here, name, told) or Session(host=name, id=told)]
        else:
            own = _sessions_under_way(host, handle, here)
        sessions += own
        found = [store.home_of(session, here) for session in own]
        if not any(found):
            found = [_starting_project(host, told, here)]
        homes += filter(None, found)
    return Reach(sessions=sessions, homes=homes or [here])


def listening_group(reach: Reach | None) -> Session | None:
    """The group chat that this process may be answering, given its shell's reach if it has one.

    Failing that, a scheduled run, whose answer may be delivered to a group. A gateway tells neither its MCP
    servers nor, in Hermes, its shell which chat asks. So any counts that is in a turn.
    """
    sessions = list(reach.sessions) if reach else []
    for host in HOSTS.values():
        if host.has_jobs and not reach:
            sessions += _in_a_turn(host)
    chats = [session for session in sessions if session.shared]
    jobs = [session for session in sessions if session.unattended]
    listeners = chats or jobs
    return listeners[0] if listeners else None


def check_group(group: Session, project: Project, *, quotes_sessions: bool) -> None:
    """Refuse what a group may not hear: sessions' text, and in a chat anything until the user opts in."""
    if group.shared and not load_config(project).group_chats:
        raise OnwardError("This is a group chat, and the user has not opened onward to those.")
    if quotes_sessions:
        listener = "A group chat" if group.shared else "A scheduled job, whose answer may go to a group,"
        raise OnwardError(f"{listener} is told nothing of past sessions", "use `resume`, `log` or `search`")


def client_sessions(host: str, told: str) -> list[Session]:
    """An MCP client's own session. If it tells none, those that its process is in a turn of."""
    if told:
        return [Session(host=host, id=told)]
    sessions = []
    for each in HOSTS.values():
        if each.name == host or (host not in HOSTS and each.has_jobs):  # a gateway may give no name
            sessions += _in_a_turn(each)
    return sessions


def _in_a_turn(host: Host) -> list[Session]:
    """The sessions that this host is in a turn of, if it is the calling process."""
    process = calling_process(host.program)
    if process:
        with suppress(StoreError):
            return [each for each in store.seen_since(0) if each.process == process and each.mid_turn]
    return []


def _sessions_under_way(host: Host, handle: str, here: Project) -> list[Session]:
    """For a host that tells its shell no id: the sessions that its process is in a turn of."""
    running = _in_a_turn(host)
    named = lookup.known_session(handle, here)
    if named in running:
        return [named]
    # A gateway's shell starts in no project, and then the footer's handle is all that there is to go by.
    if named and named.host == host.name and host.has_jobs and not running and not here.is_opted_in():
        return [named]
    return running


def _starting_project(host: Host, session: str, here: Project) -> Project | None:
    """Where a session started that no hook has recorded, as in a project that has not opted in."""
    folder = ""
    if session:
        with suppress(Exception):  # other programs' files can hold anything
            source = host.reader().locate(session, "")
            folder = source.folder if source else ""
    elif host.stays_in_its_folder:
        folder = working_folder(calling_process(host.program))
    if not os.path.isdir(folder):
        return None
    start = find_project(folder)
    # One that started in no project, such as in a folder of clones, takes the one that it has gone into.
    if not start.git_dir and not start.is_opted_in() and is_within(here.root, start.root):
        return here
    return start
