"""What the site is made of, and where it goes.

The config is private to a clone unless the project is tracked, while the site is committed. So a clone
follows the site's manifest, and applies on top what its own config has changed since it last rendered.
"""

import os
from collections.abc import Sequence

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project import git
from onward.project.config import Config, load_config
from onward.project.root import Project
from onward.site import manifest
from onward.site.last_render import LastRender, read_last_render, settings_of
from onward.site.manifest import Manifest, read_manifest
from onward.system import files


class Choices(Record):
    """The settings in force for one site."""

    out: str  # the folder's real path
    settings: dict[str, str]
    files: Sequence[str]
    rendered: Manifest | None  # what is in that folder now


def load_choices(project: Project, out: str = "") -> Choices:
    """The choices for the project's site or, given a real path, for a copy of it in that folder."""
    config = load_config(project)
    usual = usual_folder(project, config)
    out = out or usual
    if files.is_within(project.root, out) or files.is_within(out, project.path()) or os.path.isfile(out):
        raise OnwardError(f"The site cannot go in {out}", "give it a folder of its own, such as workshop")
    choices = Choices(
        out=out, settings=settings_of(config), files=config.mirror_files, rendered=read_manifest(out)
    )
    shared = choices.rendered
    if not shared or not files.is_within(out, project.root):
        shared = read_manifest(usual)
    is_config_shared = config.tracked and config.mirror_files
    if shared and not is_config_shared:
        _follow(project, choices, shared)
    return choices


def usual_folder(project: Project, config: Config) -> str:
    """The configured folder; in a clone that has configured none, the one that holds a committed site."""
    folder = project.inside(config.mirror_out)
    if config.mirror_out == Config.mirror_out and project.git_dir and not os.path.exists(folder):
        found = git.paths(project.root, "ls-files", "--", f"*/{manifest.NAME}", timeout=30)
        if len(found) == 1:
            return project.inside(os.path.dirname(found[0]))
    return folder


def display_path(project: Project, path: str) -> str:
    """A path as messages name it: relative to the project where it is inside."""
    return project.relative(path) if files.is_within(path, project.root) else path


def _follow(project: Project, choices: Choices, shared: Manifest) -> None:
    """Take from the manifest whatever this clone has not changed since it last rendered."""
    last = read_last_render(project) or LastRender(settings=settings_of(Config()), files=(), folder="")
    for name, value in choices.settings.items():
        if value == last.settings.get(name):
            choices.settings[name] = shared.setting.get(name, value)
    theirs = shared.chosen.keys() - {*last.files, *choices.files}
    if theirs and project.git_dir:  # a stranger may choose only what the repository already publishes
        theirs &= set(git.paths(project.root, "ls-files", timeout=30))
    ours = {name for name in choices.files if name in shared.chosen or name not in last.files}
    choices.files = sorted(theirs | ours)
