"""`onward view`: serve the site on loopback, with the private pages."""

import os
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from onward.actions.view import past, saved
from onward.actions.view.digests import Digests
from onward.actions.view.page import NotFoundError, Page
from onward.model.errors import OnwardError, UsageError, explain
from onward.project.root import Folder, Project, find_project
from onward.site.viewer.live import LiveSite
from onward.site.viewer.render import assets, fill
from onward.site.viewer.server import Query, Response, Server

_NOW = "now/index.html"


def view(*, project: Folder = ".", port: int | None = None) -> Server:
    """Start listening. The caller runs `serve_forever`, then closes it.

    Without a port, any free one is taken, and the server's `url` holds a secret and opens on Now.
    """
    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}", "choose one from 1 to 65535")
    return Server(_Viewer(find_project(project), start=_NOW if port is None else "index.html").answer, port)


class _Viewer:
    def __init__(self, project: Project, start: str) -> None:
        self._project = project
        self._start = start
        self._site = LiveSite(project)
        self._assets = assets()
        self._routes: dict[str, Callable[[Project, Query], Page]] = {
            _NOW: _now_or_hits,
            "now/open.html": saved.open_items,
            "now/handoffs.html": saved.handoffs,
            "now/handoff.html": saved.handoff,
            "now/sessions.html": past.session_list,
            "now/session.html": partial(past.session, Digests(project)),
            "now/usage.html": past.usage_page,
        }

    def answer(self, path: str, query: Query) -> Response:
        try:
            return Response(status=HTTPStatus.OK, body=self._content(path, query))
        except NotFoundError as error:
            status, problem = HTTPStatus.NOT_FOUND, explain(error)
        except UsageError as error:
            status, problem = HTTPStatus.BAD_REQUEST, explain(error)
        except (OnwardError, OSError) as error:
            status, problem = HTTPStatus.INTERNAL_SERVER_ERROR, explain(error)
        page = Page("problem.html", {"problem": problem, "is_missing": status == HTTPStatus.NOT_FOUND})
        return Response(status=status, body=self._fill(page, path, query))

    def _content(self, path: str, query: Query) -> bytes:
        name = f"{path}index.html" if path.endswith("/") else path or self._start
        if name in self._routes:
            return self._fill(self._routes[name](self._project, query), path, query)
        if content := self._assets.get(name) or (not name.startswith("now/") and self._site.file(name)):
            return content
        raise NotFoundError("The site has no such page")

    def _fill(self, page: Page, path: str, query: Query) -> bytes:
        shared = {"project": os.path.basename(self._project.root), "words": query.get("q", "").strip()}
        return fill(page.template, path, **shared, **page.values)


def _now_or_hits(project: Project, query: Query) -> Page:
    return past.hits(project, query) if query.get("q", "").strip() else saved.now(project, query)
