"""List past sessions."""

import time

from onward.hosts.registry import enclosing_sessions
from onward.index.asked import asked_by_search
from onward.index.browse import PastSession, list_sessions, select
from onward.index.indexer import Progress, consult
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.project.root import Folder, find_project
from onward.project.store import load_state
from onward.sessions.recovery import read_threads

MAX_SESSIONS = 1_000_000


class Listing(Record):
    """The newest sessions."""

    sessions: list[PastSession]
    total: int  # those beyond the limit included
    notices: list[str]  # what the list may lack, and why


def sessions(
    *,
    project: Folder = ".",
    all_projects: bool = False,
    limit: int = 20,
    host: str = "",
    branch: str = "",
    since: str = "",
    until: str = "",
    progress: Progress | None = None,
) -> Listing:
    """List sessions, saved or not, newest first, after updating the index."""
    if not 1 <= limit <= MAX_SESSIONS:
        raise UsageError(f"The limit is {limit}", f"choose from 1 to {MAX_SESSIONS:,}")
    here = find_project(project)
    selection = select(None if all_projects else here, host, branch, since, until)
    asked, warnings = asked_by_search(here, all_projects=all_projects, is_agent=bool(enclosing_sessions()))
    (found, total), notices = consult(
        here, lambda catalog: list_sessions(catalog, selection, limit), progress, asked
    )
    leads = {}
    for thread in read_threads(here, load_state(here).state, time.time()).all:
        if len(thread.members) > 1:
            leads.update({card.handle: f"u{thread.lead.card.handle}" for card in thread.cards})
    for session in found:
        session.thread = leads.get(session.id, "")
    return Listing(sessions=found, total=total, notices=warnings + notices)
