"""Claude Code's memory of a project: MEMORY.md, which is an index, and the files beside it."""

import re

from onward.hosts.registry import HOSTS
from onward.project.root import Project
from onward.system import files


def paths(project: Project) -> list[str]:
    """Work trees share the main one's memory, but in older versions each had its own.

    A folder chosen with `autoMemoryDirectory` may serve many projects, so it is left out.
    """
    found = []
    for root in project.work_trees():
        place = ("projects", re.sub(r"[^A-Za-z0-9]", "-", root), "memory")
        for name in sorted(files.names_in(HOSTS["claude-code"].path(*place))):
            if name.endswith(".md"):
                found.append(HOSTS["claude-code"].path(*place, name))
    return found
