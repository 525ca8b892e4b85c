"""Making `.onward/` ready for writing."""

from __future__ import annotations

import os

from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.root import Project
from onward.system import files

# Both ignore the file itself, so that it is never committed and never stands in a merge's way.
_IGNORE_ALL = "# Written by onward.\n*\n"
_IGNORE_ALL_BUT_HANDOFFS = "# Written by onward.\n/*\n!/config.toml\n!/handoffs/\n*.tmp\n"


def prepare(project: Project) -> None:
    """Create `.onward/`, and have git ignore what does not belong in it."""
    refuse_links(project.path(), project.path("handoffs"), project.path(".gitignore"), project.local())
    rules = _IGNORE_ALL_BUT_HANDOFFS if load_config(project).tracked else _IGNORE_ALL
    path = project.path(".gitignore")
    if not os.path.exists(path) or files.read_bytes(path) != rules.encode():
        files.write_atomically(path, rules)
    os.makedirs(project.local(), exist_ok=True)


def refuse_links(*paths: str) -> None:
    """A clone could bring a link that would have onward write elsewhere."""
    if link := next(filter(os.path.islink, paths), None):
        raise OnwardError(f"{link} is a symbolic link, which onward does not write through", "remove it")
