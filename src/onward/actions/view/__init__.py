"""`onward view`: serve the site on loopback, with the private pages."""

import os
import threading
from collections.abc import Callable
from http import HTTPStatus

from onward.actions.view import past, saved
from onward.actions.view.page import NotFoundError, Page
from onward.model.errors import OnwardError, UsageError, explain
from onward.project.root import Folder, Project, find_project
from onward.site.build import Site, build
from onward.site.choices import load_choices
from onward.site.sources import Sources, files_in, plan_rooms
from onward.site.viewer.render import assets, fill
from onward.site.viewer.server import Query, Response, Server
from onward.system import files

_NOW = "now/index.html"


def view(*, project: Folder = ".", port: int | None = None) -> Server:
    """Start listening. The caller runs `serve_forever`, then closes it.

    The server's `url` holds a secret, and opens on Now. Without a port, any free one is taken.
    """
    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}", "choose one from 1 to 65535")
    return Server(_Viewer(find_project(project)).answer, port)


class _Viewer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._site = _LiveSite(project)
        self._assets = assets()
        self._routes: dict[str, Callable[[Project, Query], Page]] = {
            _NOW: _now_or_hits,
            "now/open.html": saved.open_items,
            "now/handoffs.html": saved.handoffs,
            "now/handoff.html": saved.handoff,
            "now/sessions.html": past.session_list,
            "now/session.html": past.session,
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
        name = f"{path}index.html" if path.endswith("/") else path or _NOW
        if name in self._routes:
            return self._fill(self._routes[name](self._project, query), path, query)
        content = self._assets.get(name)
        if not content and not name.startswith("now/"):
            content = self._site.file(name)
        if not content:
            raise NotFoundError("The site has no such page")
        return content

    def _fill(self, page: Page, path: str, query: Query) -> bytes:
        shared = {"project": os.path.basename(self._project.root), "words": query.get("q", "").strip()}
        return fill(page.template, path, **shared, **page.values)


class _LiveSite:
    """The site as it would be rendered now, kept in memory until one of its sources changes."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._site: Site | None = None
        self._plan: object = None
        self._stamps: dict[str, str] = {}

    def file(self, path: str) -> bytes | None:
        """One file of the site, if it has such a file."""
        with self._lock:
            return self._current().files.get(path)

    def _current(self) -> Site:
        choices, sources = load_choices(self._project), Sources(self._project)
        rooms = plan_rooms(sources, choices)
        plan = (choices.settings, rooms)
        # Stamped before they are read, so that an edit made during a render is not missed.
        names = [*self._stamps, *(file.source for file in files_in(rooms))]
        stamps = {name: self._stamp(name) for name in names}
        if self._site is None or (plan, stamps) != (self._plan, self._stamps):
            self._site = build(sources, choices, rooms, live=True)
            self._plan = plan
            self._stamps = {name: self._stamp(name) for name in self._site.manifest.image} | stamps
        return self._site

    def _stamp(self, name: str) -> str:
        return files.stamp(os.path.join(self._project.root, name))


def _now_or_hits(project: Project, query: Query) -> Page:
    return past.hits(project, query) if query.get("q", "").strip() else saved.now(project, query)
