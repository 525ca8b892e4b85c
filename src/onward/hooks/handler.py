"""What onward does when a host's hook calls. Each kind of event imports only what it needs."""

from __future__ import annotations

import os
from contextlib import suppress

from onward.hooks.file_notes import notes_on_files
from onward.hooks.session_events import answer
from onward.hosts.events import Event, Reply
from onward.model.ids import session_handle
from onward.project.root import Project, find_project
from onward.sessions.home import home_project
from onward.sessions.privacy import mark_if_asked
from onward.sessions.store import Session, load_session
from onward.system import hook_log

_NOT_OPTED_IN = "onward: this project has handoffs. If you trust it, `onward init` turns them on."


def respond(event: Event, now: float) -> Reply:
    """Answer one event. In a project that has not opted in, nothing is written."""
    if event.kind == "permission" or (event.kind == "file" and not event.paths and event.context is None):
        return Reply()
    project, session = _project_and_session(event)
    if event.kind not in ("file", "subagent"):
        mark_if_asked(project, event.host, event.session, event.folder)
    if not project:
        return Reply()
    if not project.is_opted_in():
        is_invited = _is_new(event) and os.path.isdir(project.path("handoffs"))
        return Reply(notice=_NOT_OPTED_IN if is_invited else "")
    reply = Reply()
    if event.kind != "file" or _is_due_a_briefing(event, session):
        reply = answer(project, event, now)
    if event.kind == "file":
        reply.context = f"{reply.context}\n{notes_on_files(project, event, now)}".strip()
    with suppress(OSError):  # in a sandbox
        hook_log.record_run(event.host, event.name)
    return reply


def _project_and_session(event: Event) -> tuple[Project | None, Session | None]:
    """The project where the session started, wherever its shell has gone since."""
    here = find_project(event.folder) if os.path.isdir(event.folder) else None
    handle = session_handle(event.host, event.session)
    session = load_session(here, handle) if here else None
    if session or event.elsewhere or _is_new(event):
        return here, session
    project = home_project(event.host, event.session, here) or here
    return project, load_session(project, handle) if project and project is not here else None


def _is_new(event: Event) -> bool:
    return event.kind == "start" and event.cause == "startup"


def _is_due_a_briefing(event: Event, session: Session | None) -> bool:
    """Some hosts compact in the middle of a turn, and send no event but the next tool's."""
    if event.agent or event.context is None:
        return False
    return not session or bool(session.waiting) or session.context != event.context
