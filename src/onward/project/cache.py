"""A project's caches: files of what can be worked out again."""

import os
from typing import Any

from onward.model.record import Record
from onward.project.root import OPT_IN, Project
from onward.system import files


class Cache(Record):
    """Used only once the project has opted in, and tied to that opt-in: a clone could bring a forged one."""

    name: str
    version: int = 1
    shared: bool = False  # by all work trees
    survives_forget: bool = False

    def path(self, project: Project) -> str:
        return project.private(self.name) if self.shared else project.local(self.name)

    def read(self, project: Project, *key: object) -> Any:
        """What was written under this key, or None."""
        if not project.is_opted_in():
            return None
        return files.read_cache(self.path(project), self._key(project, key))

    def write(self, project: Project, value: object, *key: object) -> None:
        if os.path.isdir(os.path.dirname(self.path(project))) and project.is_writable():
            files.write_cache(self.path(project), value, self._key(project, key))

    def _key(self, project: Project, key: tuple[object, ...]) -> list[object]:
        return [self.version, files.stamp(project.private(OPT_IN)), *key]


WATCH_LIST = "watched-"  # how the names of those files start; see `hooks/filtering.py`
STATE = Cache(name="state.json", version=10)
WHOLE_STATE = Cache(name="whole-state.json", version=STATE.version)  # with old decisions too
MENTIONS = Cache(name="mentions.json", version=2)
MENTIONED = Cache(name="mentioned.json", version=2)
BEADS = Cache(name="beads.json", survives_forget=True)
GBRAIN = Cache(name="gbrain.json", shared=True)
RULES_REPORTED = Cache(name="rules-reported.json", shared=True, survives_forget=True)
SCANNED = Cache(name="scanned.json", shared=True)  # the background run has looked at every transcript
CACHES = (SCANNED, STATE, WHOLE_STATE, MENTIONS, MENTIONED, BEADS, GBRAIN, RULES_REPORTED)


def watch_lists(project: Project) -> list[str]:
    """The paths of a work tree's watch lists."""
    return [project.local(name) for name in files.names_in(project.local()) if name.startswith(WATCH_LIST)]


def remove_watch_lists(project: Project) -> None:
    for path in watch_lists(project):
        files.remove(path)
