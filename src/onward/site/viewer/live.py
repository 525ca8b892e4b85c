"""The site as it would be rendered now, rebuilt only when something that it is made from has changed."""

import os
import threading

from onward.project.root import Project
from onward.site.build import Site, build
from onward.site.choices import load_choices
from onward.site.rooms import plan_rooms
from onward.site.sources import Sources
from onward.system import files


class LiveSite:
    """Keeps the last render in memory, and writes nothing."""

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
        names = [*self._stamps, *(page.source for room in rooms for page in room.pages)]
        stamps = {name: self._stamp(name) for name in names}
        if self._site is None or (plan, stamps) != (self._plan, self._stamps):
            self._site, self._plan = build(sources, choices, rooms, live=True), plan
            self._stamps = {name: self._stamp(name) for name in self._site.manifest.image} | stamps
        return self._site

    def _stamp(self, name: str) -> str:
        return files.stamp(os.path.join(self._project.root, name))
