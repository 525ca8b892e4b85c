"""What the site is made of, and where it goes.

The config is private to a clone unless the project is tracked, while the site is committed. So a clone
follows the site's manifest, and applies on top what its own config has changed since it last rendered.
"""

import os
from collections.abc import Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project import git
from onward.project.config import Config, load_config
from onward.project.root import Project
from onward.site import manifest
from onward.site.manifest import Manifest, read_manifest
from onward.system import files

SETTINGS = (
    "mirror_title",
    "mirror_artifacts",
    "documents_session_notes",
    "mirror_home_hero",
    "mirror_artifacts_hero",
    "mirror_notes_hero",
    "mirror_markdowns_hero",
)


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
    rendered = read_manifest(out)
    shared = rendered if rendered and files.is_within(out, project.root) else read_manifest(usual)
    is_committed = config.tracked and config.mirror_files
    settings, chosen = _followed(project, config, shared) if shared and not is_committed else _own(config)
    return Choices(out=out, settings=settings, files=chosen, rendered=rendered)


def remember_applied(project: Project) -> None:
    """Record that the site now reflects this clone's config."""
    files.write_cache(project.private("mirrored-config.json"), _own(load_config(project)))


def display_path(project: Project, path: str) -> str:
    """A path as messages name it: relative to the project where it is inside."""
    return project.relative(path) if files.is_within(path, project.root) else path


def _own(config: Config) -> tuple[dict[str, str], list[str]]:
    return {name: getattr(config, name) for name in SETTINGS}, list(config.mirror_files)


def _followed(project: Project, config: Config, shared: Manifest) -> tuple[dict[str, str], list[str]]:
    settings, chosen = _own(config)
    applied: Any = files.read_cache(project.private("mirrored-config.json")) or _own(Config())
    old_settings, old_chosen = applied[0], set(applied[1])
    for name, value in settings.items():
        if value == old_settings.get(name):
            settings[name] = shared.setting.get(name, value)
    theirs = shared.chosen.keys() - old_chosen - set(chosen)
    if theirs and project.git_dir:  # a stranger may choose only what the repository already publishes
        theirs &= set(_tracked(project))
    ours = {name for name in chosen if name in shared.chosen or name not in old_chosen}
    return settings, sorted(theirs | ours)


def usual_folder(project: Project, config: Config) -> str:
    """The configured folder; in a clone that has configured none, the one that holds a committed site."""
    folder = project.inside(config.mirror_out)
    if config.mirror_out == Config.mirror_out and project.git_dir and not os.path.exists(folder):
        found = _tracked(project, f"*/{manifest.NAME}")
        if len(found) == 1:
            return project.inside(os.path.dirname(found[0]))
    return folder


def _tracked(project: Project, *patterns: str) -> list[str]:
    return git.ask(project.root, "ls-files", "-z", "--", *patterns, timeout=30).split("\0")[:-1]
