"""What this clone's config said when it last rendered the site."""

import json
from collections.abc import Sequence
from contextlib import suppress

from onward.migrations import site as migration
from onward.model.errors import OnwardError
from onward.model.record import Record, fields
from onward.project.config import Config, load_config
from onward.project.root import Project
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
_LAST_RENDER = "last-render.json"


class LastRender(Record):
    """This clone's own config when it last rendered the site. It is data: nothing else says what it was."""

    settings: dict[str, str]
    files: Sequence[str]
    folder: str  # relative to the project


def rendered_folder(project: Project, config: Config) -> str:
    """The site's folder, relative to the project, or nothing if this clone never rendered it. Runs no git."""
    last = read_last_render(project)
    if not last:
        return ""
    if last.folder and config.mirror_out == Config.mirror_out:
        return last.folder
    return config.mirror_out


def remember_render(project: Project, out: str) -> None:
    """Record that the site in this folder now reflects this clone's config."""
    config = load_config(project)
    last = LastRender(settings=settings_of(config), files=config.mirror_files, folder=project.relative(out))
    with suppress(OSError):  # a sandbox may keep the git directory read-only
        files.write_atomically(project.private(_LAST_RENDER), json.dumps(fields(last)))
        migration.remove_old(project.private(), project.local())


def settings_of(config: Config) -> dict[str, str]:
    return {name: getattr(config, name) for name in SETTINGS}


def read_last_render(project: Project) -> LastRender | None:
    try:
        return LastRender(**json.loads(files.read_bytes(project.private(_LAST_RENDER))))
    except (OnwardError, OSError, ValueError, TypeError):
        older = migration.read_last_render(project.private())
        return LastRender(**older) if older else None
