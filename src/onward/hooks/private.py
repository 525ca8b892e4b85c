"""Making a session private from its own hook."""

import os
from contextlib import suppress

from onward import background
from onward.hooks.call import Call, has_private_variable, is_private_prompt, privacy_requests
from onward.hosts.events import Event
from onward.hosts.registry import HOSTS
from onward.model.errors import OnwardError
from onward.project.root import INBOX, Project
from onward.project.store import inbox
from onward.sessions import journal, privacy
from onward.system import files


def answer_privacy(project: Project | None, event: Event) -> str:
    """Make the session private if it was asked for, and return what to tell the user."""
    requests = privacy_requests(project, event)
    is_typed = is_private_prompt(event)
    is_news = not privacy.is_private(event.host, event.session)
    is_launched = has_private_variable() and not HOSTS[event.host].runs_in_shared_server()
    if not (requests or is_typed or is_launched):
        return _server_notice(event) if is_news and event.kind == "start" else ""

    if is_news:
        privacy.mark_private(event.host, event.session)
        journal.erase_names(event.host, event.session)
    for request in requests:
        files.remove(request)
        inbox.clear_if_empty(os.path.join(event.folder, INBOX))
    if is_news and project and project.is_opted_in():
        background.start(project)  # which erases what was kept
    return "onward: this session is private." if is_typed else ""


def may_name_files(call: Call) -> bool:
    """Whether the names of the files that this session edits may be written down."""
    with suppress(OnwardError):  # a broken config may exclude it
        return privacy.may_keep(call.session.host, call.session.id, call.project.root)
    return False


def _server_notice(event: Event) -> str:
    host = HOSTS[event.host]
    return (
        f"onward: this session is NOT private. All of {host.title}'s sessions share one server, so"
        ' ONWARD_PRIVATE cannot tell them apart. Send "onward private" as a prompt,'
        f" or start with `ONWARD_PRIVATE=1 {host.without_server}`."
    )
