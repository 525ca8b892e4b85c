"""What is approved in advance is harmless, however it is spelled.

`connect` lets agents run some verbs unasked. A host's rule only matches the start of a command, so the limits
are kept here. `onward --anywhere VERB` lifts them, and since no rule matches that, the host asks the user.
This guards what onward approved. It is no sandbox: an agent that may run anything can do anything.
"""

import os
import shlex
import stat
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from onward.cli.common import warn
from onward.hosts import launcher
from onward.hosts.command_line import powershell_word
from onward.migrations.hosts import FORMERLY_ALLOWED_VERBS
from onward.model.errors import OnwardError
from onward.project.root import find_project
from onward.sessions import lookup
from onward.sessions.reach import Reach, check_group, listening_group, shell_reach

GUARDED_VERBS = (*launcher.ALLOWED_VERBS, *FORMERLY_ALLOWED_VERBS)
_VERBS_THAT_QUOTE_SESSIONS = ("sessions", "status", "why", "dive")
_GROUP = "onward.group"


def guarded(run: Callable[..., None]) -> Callable[..., None]:
    """A verb's function, made to go to its session's project, and in an agent's shell to stay there."""

    @wraps(run)
    def run_guarded(**given: Any) -> None:
        context = click.get_current_context()
        handle = given.get("session") or ""
        verb = context.command.name or ""
        reach = shell_reach("" if verb == "private" else handle)
        if context.get_parameter_source("project") is ParameterSource.DEFAULT:
            given["project"] = _default_project(reach, handle)
        group = listening_group(reach)
        context.meta[_GROUP] = group
        if group:
            quotes_sessions = verb in _VERBS_THAT_QUOTE_SESSIONS or bool(given.get("stale"))
            check_group(group, find_project(given["project"]), quotes_sessions=quotes_sessions)
            if verb == "resume":
                given["session"] = group.id
        if reach and not may_go_anywhere():
            context.obj = reach
        refuse_overreach(given)
        run(**given)

    return run_guarded


def refuse_overreach(given: dict[str, Any]) -> None:
    """Stop a confined agent's command if these values take it beyond what was approved."""
    context = click.get_current_context()
    overreach = _overreach(context.obj, context.command.name or "", given) if context.obj else ""
    if overreach:
        raise _refusal(overreach)


def _overreach(reach: Reach, verb: str, given: dict[str, Any]) -> str:
    """What a command would do beyond what was approved. Empty if it stays within that."""
    project = find_project(given["project"])
    session = given.get("session") or ""
    if given.get("all_projects"):
        return "reads other projects"
    if not reach.includes(project):
        return "uses another project than this session's"
    if verb == "private" and session and not reach.is_own(session):
        return "erases what was kept of another session"
    # A briefing ties its session to the project, so `resume` may not name one whose project is unknown.
    if session and not reach.may_act_as(session, project, if_unknown=verb != "resume"):
        return "names a session that is not this project's"
    if verb == "save" and _reads_a_file(given.get("source"), given["summary"]):
        return "reads a file"
    if verb == "note" or given.get("write"):
        return "creates a file that git sees"
    return ""


def session_check(project: str) -> Callable[[str, str, str], None] | None:
    """What refuses a session that the caller may not read. Whose an id is, only finding it tells."""
    context = click.get_current_context()
    is_confined, group = context.obj is not None, context.meta.get(_GROUP)
    if not (is_confined or group):
        return None

    def check(host: str, session: str, folder: str) -> None:
        if group:
            check_group(group, find_project(project), quotes_sessions=bool(host))
        if is_confined and not lookup.belongs_to(find_project(project), host, session, folder):
            raise _refusal("reads another project's session")

    return check


def may_go_anywhere() -> bool:
    """Whether the command began `onward --anywhere`."""
    return bool(click.get_current_context().find_root().params["anywhere"])


def _default_project(reach: Reach | None, handle: str) -> str:
    """Without --project, a command goes to the project where its session started, wherever the shell is."""
    if not reach and not handle:
        return "."
    here = find_project()
    home = lookup.home_of_handle(handle, here)
    if not home and reach and not reach.includes(here):
        home = reach.homes[0]
    if not home or home == here:
        return "."
    if here.is_opted_in() and (not reach or reach.includes(home)):
        how = "run onward --anywhere VERB --project ." if reach else "add --project ."
        warn(f"using {home.root}, where this session started. For this folder, {how}")
    return home.root


def _reads_a_file(source: str | None, summary: str) -> bool:
    """Whether `save` would read a file: by its name, or through `< FILE`."""
    if source and source != "-":
        return True
    if "-" not in (source, summary) or not sys.stdin:
        return False
    status = os.fstat(sys.stdin.fileno())
    # A here-document is a pipe, or a file that the shell has already removed.
    return stat.S_ISREG(status.st_mode) and status.st_nlink > 0


def _refusal(overreach: str) -> OnwardError:
    quote = powershell_word if launcher.ON_WINDOWS else shlex.quote
    words = [launcher.shell_command(), "--anywhere", *map(quote, sys.argv[1:])]
    return OnwardError(
        f"Nothing was done: this {overreach}, which an agent may not do unasked. "
        f"If the user wants it, run this, so that the host can ask them:\n{' '.join(words)}"
    )
