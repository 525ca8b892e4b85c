# FORWARD: use onward.project.git

from __future__ import annotations

import os

from onward.project import cache, git
from onward.project.root import Project
from onward.system import files
from onward.system.user_dirs import home


def user_name(project: Project) -> str:
    """`git config user.name`. Git is asked again only when one of its config files has changed."""
    if not project.git_dir:
        return ""
    variables = sorted(f"{name}={os.environ[name]}" for name in os.environ if name.startswith("GIT_CONFIG"))
    known = cache.GIT_USER.read(project, variables)
    if known and all(files.stamp(path) == stamp for path, stamp in known["stamps"].items()):
        return str(known["name"])
    listed = git.answer(project.root, "config", "--list", "--show-origin", "-z")
    if listed is None:
        return ""
    words = listed.split("\0")
    names = [entry.partition("\n")[2] for entry in words[1::2] if entry.startswith("user.name\n")]
    paths = [
        *(os.path.join(project.root, origin[5:]) for origin in words[::2] if origin.startswith("file:")),
        os.environ.get("GIT_CONFIG_GLOBAL") or home(".gitconfig"),
        os.path.join(os.environ.get("XDG_CONFIG_HOME") or home(".config"), "git", "config"),
    ]
    name = names[-1] if names else ""
    cache.GIT_USER.write(project, {"name": name, "stamps": {p: files.stamp(p) for p in paths}}, variables)
    return name
