"""Serve the site on loopback, with the private room."""

import time
from collections.abc import Callable
from datetime import date
from http import HTTPStatus
from typing import Any

from onward.actions.log import log
from onward.actions.search import search
from onward.actions.show import show_session
from onward.actions.usage import usage
from onward.core.briefing.render import SMALLEST_BUDGET, brief
from onward.core.errors import OnwardError, UsageError, explain
from onward.core.ids import short
from onward.core.text import printable, size
from onward.core.times import ago, from_iso
from onward.hosts.registry import title_of
from onward.project.root import Folder, Project, find_project
from onward.project.session_log import Session
from onward.project.store import load_state
from onward.recall.tokens import allowance_text
from onward.runtime.gather import Gatherer
from onward.site.choices import load_choices
from onward.site.live import LiveSite
from onward.site.now import chart, timeline
from onward.site.server import Server
from onward.site.theme import NOW, Theme, assets

CHART_DAYS = 14
_SESSION_PAGE = "now/session.html"


def view(*, project: Folder = ".", port: int = 0) -> Server:
    """Start listening, on any free port by default. The caller runs `serve_forever`, then closes it."""
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}", "choose one from 1 to 65535")
    return Server(_Viewer(find_project(project)).answer, port)


class _Viewer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._site = LiveSite(project)
        self._assets = assets()

    def answer(self, path: str, query: dict[str, str]) -> tuple[HTTPStatus, bytes] | None:
        try:
            content = self._assets.get(path) or self._private_page(path, query) or self._site.file(path)
        except (OnwardError, OSError) as error:
            if not path.endswith(".html") or path.count("/") > 1:
                return None
            page = Theme("", live=True).fill("problem.html", path, NOW, problem=printable(explain(error)))
            return HTTPStatus.INTERNAL_SERVER_ERROR, page
        return (HTTPStatus.OK, content) if content else None

    def _private_page(self, path: str, query: dict[str, str]) -> bytes | None:
        if path == NOW.path:
            template, values = "now.html", self._now(query.get("q", "").strip())
        elif path == _SESSION_PAGE and (excerpt := self._excerpt(query)):
            template, values = "session.html", {"excerpt": excerpt}
        else:
            return None
        theme = Theme(load_choices(self._project).settings["mirror_title"], live=True)
        return theme.fill(template, path, NOW, age=_age, host_title=title_of, short=short, **values)

    def _now(self, words: str) -> dict[str, Any]:
        root, problems = self._project.root, list[str]()

        def attempt(step: Callable[[], Any]) -> Any:
            """The index may be out of reach, as in a sandbox; the briefing is still worth showing."""
            try:
                return step()
            except (OnwardError, OSError) as error:
                problems.append(explain(error))
                return None

        history = log(project=root)
        spent = attempt(lambda: usage(project=root, days=CHART_DAYS))
        found = attempt(lambda: search(words, project=root, limit=20)) if words else None
        days = [(day.date, title_of(day.host), day.input + day.output) for day in spent.days] if spent else []
        return self._next_session() | {
            "timeline": timeline(history.handoffs),
            "open_notes": history.open_notes,
            "usage": spent,
            "limits": [(limit, allowance_text(limit, time.time())) for limit in spent.limits]
            if spent
            else [],
            "chart": chart(days, date.today(), CHART_DAYS),
            "words": words,
            "found": found,
            "problems": list(dict.fromkeys([*problems, *(spent.notices if spent else ())])),
        }

    def _next_session(self) -> dict[str, Any]:
        """Not `resume`, which would brief the session whose shell started the server, and record that."""
        now, loaded = time.time(), load_state(self._project)
        gatherer = Gatherer(self._project, loaded, Session(host="", id="", seen=now), now, quick=False)
        budget = max(gatherer.config.budget, SMALLEST_BUDGET)
        briefing = brief(gatherer.situation(budget), budget).text
        return {
            "briefing": briefing,
            "used": size(briefing),
            "budget": budget,
            "tasks": loaded.state.of_kind("task"),
            "opted_in": self._project.is_opted_in(),
        }

    def _excerpt(self, query: dict[str, str]) -> object:
        turns = {
            name: int(query[name][:9]) for name in ("around", "start") if query.get(name, "").isdecimal()
        }
        around, start = turns.get("around"), turns.get("start")
        return query.get("id") and show_session(
            query["id"], project=self._project.root, around=around, start=start
        )


def _age(moment: str | float | None) -> str:
    return ago(from_iso(moment) if isinstance(moment, str) else moment, time.time())
