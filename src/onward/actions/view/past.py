"""The viewer's pages from the index: sessions, search and usage."""

import sqlite3
import time
from collections.abc import Sequence
from datetime import date
from itertools import groupby

from onward.actions.search import search
from onward.actions.sessions import MAX_SESSIONS, sessions
from onward.actions.status import status
from onward.actions.usage import usage
from onward.actions.view.digests import Digests
from onward.actions.view.page import NotFoundError, Page, Paging, allowances, number_in, paging, terms_in
from onward.hosts.command_line import reopen_line
from onward.hosts.registry import title_of
from onward.index.browse import PastSession, ShownTurn, described, find_thread, read_range
from onward.index.indexer import consult
from onward.model.record import Record
from onward.project.root import Project
from onward.site.viewer.chart import chart
from onward.site.viewer.server import Query

TURNS_PER_PAGE = 50
SESSIONS_PER_PAGE = 50
HITS = 20
CHART_DAYS = 14


class _Opened(Record):
    """One page of a session. A session note is always whole."""

    session: PastSession
    page: Paging
    turns: Sequence[ShownTurn] = ()
    reply: ShownTurn | None = None  # the one that followed a hit
    parent: PastSession | None = None  # for a subagent
    subagents: Sequence[PastSession] = ()


def hits(project: Project, query: Query) -> Page:
    """What a search finds."""
    found = search(query["q"], project=project.root, limit=HITS)
    return Page("search.html", {"hits": found.results, "notices": found.notices, "terms": terms_in(query)})


def session_list(project: Project, query: Query) -> Page:
    """The project's sessions, newest first."""
    number = max(number_in(query, "page"), 1)
    listing = sessions(project=project.root, limit=min(number * SESSIONS_PER_PAGE, MAX_SESSIONS))
    page, stands = paging(listing.total, SESSIONS_PER_PAGE, number), status(project=project.root).projects[0]
    values = {
        "sessions": listing.sessions[page.first - 1 :],
        "page": page,
        "unfinished": [entry.id for entry in stands.unfinished],
        "running": [entry.id for entry in stands.running],
        "notices": listing.notices,
    }
    return Page("sessions.html", values)


def session(digests: Digests, project: Project, query: Query) -> Page:
    """A session's digest and a page of its turns, or a session note."""
    typed, target = query.get("id", ""), number_in(query, "around") or number_in(query, "start")
    opened, notices = consult(project, lambda database: _open(database, project, query, target))
    values: dict[str, object] = {"terms": terms_in(query), "notices": notices}
    if opened and opened.session.kind == "note":
        text = "\n\n".join(turn.text for turn in opened.turns if turn.role == "note")
        return Page("note.html", {"note": opened.session, "text": text, **values})
    digest: str | None = ""
    if not opened:
        if not (excerpt := digests.excerpt(typed)):
            raise NotFoundError(f"No session has the id {typed!r}", "it may have been forgotten")
        opened, digest = _Opened(session=excerpt.session, page=paging(0, TURNS_PER_PAGE, 1)), excerpt.digest
    elif opened.page.number == 1 and not opened.parent:
        digest = digests.text(opened.session, wait="digest" in query)
    own = opened.parent or opened.session
    runs = groupby(opened.turns, key=lambda turn: turn.role in ("command", "error"))
    values |= {
        "digest": digest and [line.strip().partition(": ")[::2] for line in digest.splitlines()],
        "reopen": reopen_line(own.host, own.session, own.folder),
        "runs": [(are_commands, list(turns)) for are_commands, turns in runs],
    }
    return Page("session.html", {"opened": opened, "target": target, **values})


def usage_page(project: Project, _: Query) -> Page:
    """The allowances, and tokens by day."""
    spent = usage(project=project.root, days=CHART_DAYS)
    days = [(day.date, title_of(day.host), day.input + day.output) for day in spent.days]
    values = {
        "usage": spent,
        "allowances": allowances(spent.limits, time.time()),
        "chart": chart(days, date.today(), CHART_DAYS),
        "notices": spent.notices,
    }
    return Page("usage.html", values)


def _open(database: sqlite3.Connection, project: Project, query: Query, target: int) -> _Opened | None:
    if not (thread := find_thread(database, query.get("id", ""), project)):
        return None
    size = TURNS_PER_PAGE if thread["kind"] == "session" else thread["turns"] + 1
    page = paging(thread["turns"], size, -(-target // size) or number_in(query, "page"))
    family = database.execute(
        "SELECT * FROM threads WHERE root = ? AND id != ? AND turns ORDER BY id != root, started",
        [thread["root"], thread["id"]],
    )
    relatives, reply = [PastSession(**described(row)) for row in family], number_in(query, "reply")
    is_subagent = thread["root"] != thread["id"]
    return _Opened(
        session=PastSession(**described(thread)),
        page=page,
        turns=read_range(database, thread, page.first, page.last),
        reply=next(iter(read_range(database, thread, reply, reply)), None),
        parent=relatives[0] if is_subagent and relatives else None,
        subagents=() if is_subagent else relatives,
    )
