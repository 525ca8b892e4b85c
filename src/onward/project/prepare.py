"""Opting in, and making `.onward/` ready for writing."""

import os
from contextlib import suppress
from glob import glob

from onward.migrations import project as migrations
from onward.model.errors import OnwardError
from onward.project.config import load_config
from onward.project.identity import keep_identity
from onward.project.root import OPT_IN, Project, opt_in_token, opted_in_before_git
from onward.system import files

# Both ignore the file itself, so that it is never committed and never stands in a merge's way.
_IGNORE_ALL = "# Written by onward.\n*\n"
_IGNORE_ALL_BUT_HANDOFFS = "# Written by onward.\n/*\n!/config.toml\n!/handoffs/\n*.tmp\n"
_WITHHELD = "# Written by onward: saved before the project was tracked. Delete a line to commit that one."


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
    before = files.read_bytes(path) if os.path.exists(path) else b""
    if before != rules.encode():
        if before == _IGNORE_ALL.encode():
            _withhold_handoffs(project)
        files.write_atomically(path, rules)
    os.makedirs(project.local(), exist_ok=True)
    migrations.remove_old_caches(project.local(), project.private())


def withheld_handoffs(project: Project) -> list[str]:
    """The handoffs from before the project was tracked, which git is still told to ignore."""
    path = project.path("handoffs", ".gitignore")
    lines = files.read_text(path).splitlines() if os.path.isfile(path) else []
    names = [line.removeprefix("/") for line in lines if line.endswith(".json")]
    return [name for name in names if os.path.exists(project.path("handoffs", name))]


def release_handoffs(project: Project) -> None:
    """Let git see the withheld handoffs."""
    files.remove(project.path("handoffs", ".gitignore"))


def _withhold_handoffs(project: Project) -> None:
    """They were saved for one person's eyes, and a teammate's commit is enough to make a project tracked."""
    names = sorted(glob("*/*.json", root_dir=project.path("handoffs")))
    lines = ["/" + name.replace(os.sep, "/") for name in names]
    if lines:
        path = project.path("handoffs", ".gitignore")
        refuse_links(path)
        files.write_atomically(path, "\n".join([_WITHHELD, "/.gitignore", *lines, ""]))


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
