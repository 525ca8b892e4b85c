"""OpenClaw's memory of a workspace: MEMORY.md, and a file for each day. USER.md is about the person."""

import os
from glob import glob

from onward.hosts.openclaw.connect import workspaces
from onward.project.root import Project
from onward.system import files


def paths(project: Project) -> list[str]:
    """Only a workspace has any. In another project, files of these names are just the project's."""
    if project.root not in map(os.path.realpath, workspaces()):
        return []
    days = sorted(glob("memory/[0-9][0-9][0-9][0-9]-*.md", root_dir=project.root), reverse=True)
    found = [os.path.join(project.root, name) for name in ("MEMORY.md", *days)]
    return [path for path in found if files.is_within(os.path.realpath(path), project.root)]
