"""Search past sessions, handoffs and session notes."""

from collections.abc import Sequence

from onward.hosts.registry import enclosing_sessions
from onward.index.asked import asked_by_search
from onward.index.browse import select
from onward.index.indexer import Progress, consult
from onward.index.maintenance import every_project
from onward.index.notes import ClosedLines
from onward.index.query import Hit, find_hits
from onward.index.tokenize import query_terms
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.project.root import Folder, Project, find_project
from onward.project.store import read_all
from onward.sessions import store

MAX_RESULTS = 1000


class Found(Record):
    """What a search found."""

    results: list[Hit]  # one for each session, best first
    notices: list[str]  # what the results may lack, and why


def search(
    query: str,
    *,
    project: Folder = ".",
    all_projects: bool = False,
    limit: int = 8,
    host: str = "",
    branch: str = "",
    since: str = "",
    until: str = "",
    agent: str = "",
    progress: Progress | None = None,
    caller: tuple[str, str] | None = None,
) -> Found:
    """Find the sessions that best match plain words or a question, after updating the index.

    `caller` is the asking host and its session's id, either of which may be empty. Default: this shell's.
    """
    if not 1 <= limit <= MAX_RESULTS:
        raise UsageError(f"The limit is {limit}", f"choose from 1 to {MAX_RESULTS:,}")
    terms = query_terms(query)
    here = find_project(project)
    selection = select(None if all_projects else here, host, branch, since, until)
    if agent:
        selection.names = _work_of(agent, every_project(here) if all_projects else [here])
    callers = [caller] if caller and any(caller) else enclosing_sessions()
    asked, warnings = asked_by_search(here, all_projects=all_projects, is_agent=bool(callers))
    results, notices = consult(
        here,
        lambda catalog: find_hits(catalog, terms, selection, limit, callers, ClosedLines(here)),
        progress,
        asked,
    )
    return Found(results=results, notices=warnings + notices)


def _work_of(role: str, projects: Sequence[Project]) -> set[str]:
    """The ids of a role's handoffs, and of the sessions that were started in that role or saved under it."""
    names = {each.id for each in store.every_session() if each.agent.casefold() == role.strip().casefold()}
    for project in projects:
        handoffs, _ = read_all(project)
        for handoff in handoffs:
            if handoff.is_by(role):
                names.update((handoff.id, handoff.session))
    return names
