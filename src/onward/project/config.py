"""Settings, from up to three TOML files. Later ones win: the user's, this clone's, the project's."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project import cache
from onward.project.root import Project
from onward.system import files
from onward.system.user_dirs import config_path


class Config(Record):
    """Every setting with its default. `check_stale_days` is `stale_days` under `[check]`."""

    tracked: bool = False
    budget: int = 3000
    require_agent: bool = False
    constraints: Sequence[str] = ()  # the user's own rules: those for every project, then this clone's
    exclude: Sequence[str] = ()  # folders, as written
    documents_notes: str = ""
    documents_history: str = ""
    documents_session_notes: str = "notes"
    check_disable: Sequence[str] = ()
    check_allow: Sequence[str] = ()
    check_stale_days: int = 7
    check_stale_commits: int = 20
    check_stale_task_days: int = 14
    check_max_summary: int = 280
    check_max_rows: int = 10
    dive_budget: int = 20_000
    mirror_title: str = ""
    mirror_out: str = "workshop"
    mirror_artifacts: str = "artifacts"
    mirror_files: Sequence[str] = ()
    mirror_home_hero: str = ""
    mirror_artifacts_hero: str = ""
    mirror_notes_hero: str = ""
    mirror_markdowns_hero: str = ""
    sync_auto: bool = False
    sync_remote: str = "origin"
    gbrain_enabled: bool = False
    warnings: Sequence[str] = ()  # not a setting: a sentence for each key that was passed over


SECTIONS = ("documents", "check", "dive", "mirror", "sync", "gbrain")
# These send data somewhere, so a file that comes with a clone may not set them.
OWN_SECTIONS = ("sync", "gbrain")


def load_config(project: Project) -> Config:
    """The settings in force. Cached, since tomllib is slow to load."""
    paths = [config_path(), project.private("config.toml"), project.path("config.toml")]
    stamps = [files.stamp(path) for path in paths]
    if not any(stamps):
        return Config()
    settings = cache.CONFIG.read(project, stamps)
    if not isinstance(settings, dict):
        settings = {"warnings": []}
        for path in filter(os.path.exists, paths):
            for setting, value in _read(path, project):
                adds_up = setting in ("constraints", "exclude", "warnings")
                settings[setting] = (
                    [*dict.fromkeys([*settings.get(setting, ()), *value])] if adds_up else value
                )
        cache.CONFIG.write(project, settings, stamps)
    return Config(**settings)


def set_option(project: Project, section: str, key: str, value: object, *, own: bool = False) -> str:
    """Change one setting, keeping the rest, and return the file's path: the project's if it has one."""
    import tomlkit

    shared = not own and section not in OWN_SECTIONS and os.path.exists(project.path("config.toml"))
    path = project.inside(".onward/config.toml") if shared else project.private("config.toml")
    load_config(project)  # a file that cannot be read gets its usual message, and stays untouched
    document = tomlkit.parse(files.read_text(path) if os.path.exists(path) else "")
    table = document.setdefault(section, tomlkit.table()) if section else document
    table[key] = value
    files.write_atomically(path, tomlkit.dumps(document))
    return path


def _read(path: str, project: Project | None = None) -> Iterator[tuple[str, Any]]:
    is_shared = project is not None and path == project.path("config.toml")
    try:
        document = tomllib.loads(files.read_text(project.inside(path) if project and is_shared else path))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{path} is not valid TOML ({error})", "correct it") from None
    for name, content in document.items():
        if project and is_shared and name in OWN_SECTIONS:
            raise OnwardError(
                f"{path} may not set [{name}]", f"move that to {project.private('config.toml')}"
            )
        is_misplaced = (name == "exclude" and path != config_path()) or (name == "constraints" and is_shared)
        if is_misplaced and content != []:
            yield (
                "warnings",
                [f"{path} may not set {name}, so that is passed over: move it to {config_path()}."],
            )
        elif name in SECTIONS and isinstance(content, dict):
            yield from (_checked(path, name, key, value) for key, value in content.items())
        else:
            yield _checked(path, "", name, content)


def _checked(path: str, section: str, key: str, value: object) -> tuple[str, Any]:
    setting = f"{section}_{key}".lstrip("_").replace("-", "_")
    written = f"{section}.{key}".lstrip(".")
    if section and key in ("constraints", "exclude"):
        return "warnings", [f"{path} has {key} under [{section}]: move it to the top."]
    if setting not in Config.__annotations__ or (not section and setting.startswith((*SECTIONS, "warnings"))):
        return "warnings", [f"{path} has an unknown setting, {written:.60}: correct or remove it."]
    default = getattr(Config, setting)
    if isinstance(default, tuple):
        is_right = isinstance(value, list) and all(isinstance(element, str) for element in value)
    else:
        is_right = type(value) is type(default) and not (isinstance(value, int) and value < 0)
    if not is_right:
        kinds = {
            bool: "true or false",
            int: "a whole number",
            str: "text in quotes",
            tuple: "a list of texts",
        }
        raise OnwardError(f"{path} sets {written} to {value!r}", f"make it {kinds[type(default)]}")
    return setting, value
