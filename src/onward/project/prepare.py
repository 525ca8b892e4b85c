"""Opting in, and making `.onward/` ready for writing."""

import os
from contextlib import suppress

from onward.migrations import project as migrations
from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.identity import keep_identity
from onward.project.root import OPT_IN, Project, opt_in_token, opted_in_before_git
from onward.system import files

# Both ignore the file itself, so that it is never committed and never stands in a merge's way.
_IGNORE_ALL = "# Written by onward.\n*\n"
_IGNORE_ALL_BUT_HANDOFFS = "# Written by onward.\n/*\n!/config.toml\n!/handoffs/\n*.tmp\n"


def opt_in(project: Project) -> None:
    """Mark this clone or folder as one that onward serves."""
    prepare(project)
    if not os.path.exists(project.private(OPT_IN)):
        files.write_atomically(project.private(OPT_IN), "" if project.git_dir else opt_in_token(project.root))
    keep_identity(project)


def prepare(project: Project) -> None:
    """Create `.onward/`, and have git ignore what does not belong in it."""
    refuse_links(project.path(), project.path("handoffs"), project.path(".gitignore"), project.local())
    if project.git_dir and not os.path.exists(project.private(OPT_IN)) and opted_in_before_git(project.root):
        with suppress(OSError):  # a sandbox; the next hook does it
            _move_into_git_folder(project)
    rules = _IGNORE_ALL_BUT_HANDOFFS if load_config(project).tracked else _IGNORE_ALL
    path = project.path(".gitignore")
    if not os.path.exists(path) or files.read_bytes(path) != rules.encode():
        files.write_atomically(path, rules)
    os.makedirs(project.local(), exist_ok=True)
    migrations.remove_old_caches(project.local(), project.private())


def refuse_links(*paths: str) -> None:
    """A clone could bring a link that would have onward write elsewhere."""
    for path in paths:
        if os.path.islink(path):
            raise OnwardError(f"{path} is a symbolic link, which onward does not write through", "remove it")


def _move_into_git_folder(project: Project) -> None:
    """A plain folder has become a repository, where `git clean` would delete its opt-in and its settings."""
    if os.path.exists(project.local("config.toml")) and not os.path.exists(project.private("config.toml")):
        files.write_atomically(project.private("config.toml"), files.read_bytes(project.local("config.toml")))
    keep_identity(project)
    files.write_atomically(project.private(OPT_IN), "")
