"""The viewer's pages on where things stand: Now, the open items and the handoffs."""

import time

from onward.actions.status import status_in
from onward.actions.view.page import NotFoundError, Page, allowances, number_in, paging, terms_in
from onward.briefing.gather import Gatherer
from onward.briefing.render import Briefing
from onward.documents.read import read_documents
from onward.model.ids import matches
from onward.model.text import size
from onward.project.root import Project
from onward.project.standing import standing
from onward.project.store import load_state, read_all
from onward.sessions import rate_limits
from onward.sessions.store import Session
from onward.site.viewer.history import History
from onward.site.viewer.server import Query

HANDOFFS_PER_PAGE = 30
FINISHED_LISTED = 5


def now(project: Project, _: Query) -> Page:
    """What needs the user, what is under way, and the next briefing."""
    gatherer = _next_start(project)
    situation, briefing = gatherer.briefing()
    jobs = gatherer.jobs_run_here()  # afterwards, since a start hook would not meet their problems
    situation.problems = list(dict.fromkeys([*situation.problems, *gatherer.problems]))
    values = {
        "status": status_in(project, situation, jobs),
        "allowances": allowances(rate_limits.newest(gatherer.now)),
        "finished": situation.recovery.finished[:FINISHED_LISTED],
        "briefing": _without_handle(briefing, gatherer.session),
        "used": size(briefing.text),
        "budget": briefing.room,
    }
    return Page("now.html", values)


def open_items(project: Project, _: Query) -> Page:
    """Everything that is open, from the whole history: the cached state drops old decisions."""
    history, gatherer = History(read_all(project)[0]), _next_start(project)
    stands = standing(project, history.state, gatherer.now)
    placed = {item.id for item in stands.expired}
    for ended in stands.ended:
        placed.update(item.id for item in ended.items)
    live = [
        stands.state.facts.get(key, item) for key, item in stands.named.facts.items() if key not in placed
    ]
    values = {
        "stands": stands,
        "items": live[::-1],
        "notes": [*reversed(stands.state.notes.values()), *read_documents(project, stands.named).rows],
        "own_rules": gatherer.config.constraints,
        "briefed": gatherer.briefing()[1].items,
        "name_of": history.name_of,
    }
    return Page("open.html", values)


def handoffs(project: Project, query: Query) -> Page:
    """The history, newest first."""
    found, problems = read_all(project)
    entries = History(found).entries
    page = paging(len(entries), HANDOFFS_PER_PAGE, number_in(query, "page"))
    notices = [problem.message for problem in problems]
    return Page(
        "handoffs.html", {"entries": entries[page.first - 1 : page.last], "page": page, "notices": notices}
    )


def handoff(project: Project, query: Query) -> Page:
    """One handoff in full."""
    typed = query.get("id", "")
    entries = History(read_all(project)[0]).entries
    matching = [entry for entry in entries if matches(typed, entry.handoff.id)]
    if not matching:
        raise NotFoundError(f"No handoff has the id {typed!r}", "it may have been forgotten")
    entry = matching[0]
    undoing = None
    for other in entries:
        if other.handoff.undoes == entry.handoff.id and other.standing != "undone":
            undoing = other
            break
    return Page("handoff.html", {"entry": entry, "undoing": undoing, "terms": terms_in(query)})


def _next_start(project: Project) -> Gatherer:
    """Gathers as a start hook does, for a session that does not exist. Nothing is recorded of it."""
    return Gatherer(project, load_state(project), Session(host="", id="next"), time.time())


def _without_handle(briefing: Briefing, session: Session) -> str:
    """A session's handle takes its share of the budget, but this one's would name nothing."""
    return briefing.text.replace(f" --session {session.handle}", "")
