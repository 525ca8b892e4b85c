"""The viewer's pages from the index: sessions, search and usage."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import groupby

from onward.actions.search import MAX_RESULTS, search
from onward.actions.sessions import MAX_SESSIONS, sessions
from onward.actions.show import show
from onward.actions.status import status
from onward.actions.usage import usage
from onward.actions.view.page import NotFoundError, Page, Paging, allowances, number_in, paging, terms_in
from onward.documents.session_notes import session_notes
from onward.hosts.command_line import reopen_line
from onward.hosts.registry import title_of
from onward.index.asked import Asked
from onward.index.browse import PastSession, ShownTurn, described, find_conversation, read_range, relatives_of
from onward.index.catalog import Catalog
from onward.index.display import SessionExcerpt
from onward.index.indexer import consult
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project.root import Project
from onward.redact import redact
from onward.site.viewer.chart import chart
from onward.site.viewer.server import Query

TURNS_PER_PAGE = 50
SESSIONS_PER_PAGE = 50
HITS_PER_PAGE = 20
CHART_DAYS = 14
# The page of a longer session does not wait for its digest: its script asks for that afterwards.
WAITED_FOR_TURNS = 500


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
    found = search(query["q"], project=project.root, limit=MAX_RESULTS)
    page = paging(len(found.results), HITS_PER_PAGE, number_in(query, "page"))
    values = {
        "hits": found.results[page.first - 1 : page.last],
        "page": page,
        "is_capped": page.total == MAX_RESULTS,
        "notices": found.notices,
        "terms": terms_in(query),
    }
    return Page("search.html", values)


def session_list(project: Project, query: Query) -> Page:
    """The project's sessions, newest first."""
    number = max(number_in(query, "page"), 1)
    listing = sessions(project=project.root, limit=min(number * SESSIONS_PER_PAGE, MAX_SESSIONS))
    page = paging(listing.total, SESSIONS_PER_PAGE, number)
    stands = status(project=project.root).projects[0]
    values = {
        "sessions": listing.sessions[page.first - 1 :],
        "page": page,
        "unfinished": [entry.id for entry in stands.unfinished],
        "running": [entry.id for entry in stands.running],
        "notices": listing.notices,
    }
    return Page("sessions.html", values)


def session(project: Project, query: Query) -> Page:
    """A session's digest and a page of its turns, or a session note."""
    typed = query.get("id", "")
    target = number_in(query, "around") or number_in(query, "start")
    asked = Asked(session=query.get("id", ""))
    opened, notices = consult(project, lambda catalog: _open(catalog, project, query, target), asked=asked)
    values: dict[str, object] = {"terms": terms_in(query), "notices": notices}
    if opened and opened.session.kind == "note":
        return Page("note.html", {"note": opened.session, "text": _note_text(project, opened), **values})
    digest: str | None = ""
    if not opened:
        excerpt = _excerpt(project, typed)
        if not excerpt:
            raise NotFoundError(f"No session has the id {typed!r}", "it may have been forgotten")
        opened = _Opened(session=excerpt.session, page=paging(0, TURNS_PER_PAGE, 1))
        digest = excerpt.digest
    elif opened.page.number == 1 and not opened.parent:
        digest = None
        if opened.session.turns <= WAITED_FOR_TURNS or "digest" in query:
            excerpt = _excerpt(project, f"u{opened.session.id}")
            digest = excerpt.digest if excerpt else ""
    own = opened.parent or opened.session
    runs = groupby(opened.turns, key=lambda turn: turn.role in ("command", "error"))
    values |= {
        "digest": None if digest is None else _labelled_lines(digest),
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
        "allowances": allowances(spent.limits),
        "chart": chart(days, date.today(), CHART_DAYS),
        "notices": spent.notices,
    }
    return Page("usage.html", values)


def _excerpt(project: Project, typed: str) -> SessionExcerpt | None:
    """What `show` has of a session, which need not be in the index. It may read the whole transcript."""
    try:
        excerpt = show(typed, project=project.root, with_turns=False).excerpt
    except OnwardError:
        return None
    return excerpt if isinstance(excerpt, SessionExcerpt) else None


def _note_text(project: Project, opened: _Opened) -> str:
    """A session note from its file. The index keeps no indents, but has other work trees' notes too."""
    for note in session_notes(project):
        if note.path == opened.session.session and note.text:
            return redact(note.text)
    return "\n\n".join(turn.text for turn in opened.turns if turn.role == "note")


def _labelled_lines(digest: str) -> list[tuple[str, str]]:
    lines = []
    for line in digest.splitlines():
        label, _, text = line.strip().partition(": ")
        lines.append((label, text))
    return lines


def _open(catalog: Catalog, project: Project, query: Query, target: int) -> _Opened | None:
    """The page that holds the turn `target`, or else the page that the query names."""
    row = find_conversation(catalog, query.get("id", ""), project)
    if not row:
        return None
    size = TURNS_PER_PAGE if row["kind"] == "session" else row["turns"] + 1
    page = paging(row["turns"], size, math.ceil(target / size) or number_in(query, "page"))
    turns = read_range(catalog.database, row, page.first, page.last)
    opened = _Opened(session=described(catalog, row), page=page, turns=turns)

    reply = number_in(query, "reply")
    replies = read_range(catalog.database, row, reply, reply)
    if replies:
        opened.reply = replies[0]
    relatives = relatives_of(catalog, row)
    if row["id"] == row["root"]:
        opened.subagents = relatives
    elif relatives:
        opened.parent = relatives[0]
    return opened
