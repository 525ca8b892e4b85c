"""OpenClaw's memory of a workspace: MEMORY.md, and a file for each day. USER.md is about the person."""

import os
from glob import glob
from typing import Any

from onward.hosts.registry import HOSTS
from onward.project.root import Project
from onward.system import files


def paths(project: Project) -> list[str]:
    """Only a workspace has any. In another project, files of these names are just the project's."""
    found = []
    for name in ("MEMORY.md", *sorted(glob("memory/[0-9][0-9][0-9][0-9]-*.md", root_dir=project.root))):
        path = os.path.join(project.root, name)
        if os.path.isfile(path) and files.is_within(os.path.realpath(path), project.root):
            found.append(path)
    if not found:
        return []
    connector: Any = HOSTS["openclaw"].connector()  # slow to load, so only now
    return found if project.root in map(os.path.realpath, connector.workspaces()) else []
