"""Settings, from up to three TOML files. Later ones win: the user's, this clone's, the project's."""

import os
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.project import git
from onward.project.root import Project, find_project, first_line
from onward.system import files
from onward.system.user_dirs import config_path


class Config(Record):
    """Every setting with its default. `check_stale_days` is `stale_days` under `[check]`."""

    tracked: bool = False
    budget: int = 3000
    require_agent: bool = False
    constraints: Sequence[str] = ()  # the user's own rules: those for every project, then this clone's
    exclude: Sequence[str] = ()  # folders, as written
    group_chats: bool = False  # whether they are briefed, and their agents may use onward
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
    has_budget: bool = False  # not a setting: whether any file gives `budget`
    warnings: Sequence[str] = ()  # not a setting: a sentence for each key that was passed over


SECTIONS = ("documents", "check", "dive", "mirror", "sync", "gbrain")
# These send data somewhere, so a file that comes with a clone may not set them.
OWN_SECTIONS = ("sync", "gbrain")
_USER_ONLY = ("exclude", "group_chats")
_NOT_AT_THE_TOP = (*SECTIONS, "has_budget", "warnings")
# Lists that every file adds to, rather than replaces.
_ADDED_UP = ("constraints", "exclude", "warnings")
_KINDS = {bool: "true or false", int: "a whole number", str: "text in quotes", tuple: "a list of texts"}
_MOST_RULE_LINES = 300
_SAFE_COPY = "project-config.toml"
_MARKER = "config-copied"  # the stamp of this work tree's file when last seen, and whether git tracked it


def load_config(project: Project) -> Config:
    """The settings in force."""
    settings: dict[str, Any] = {}
    for path in (config_path(), project.private("config.toml")):
        if os.path.exists(path):
            _read_into(settings, path, _parse(path))
    path = _project_file(project)
    if os.path.exists(path):
        document = _parse(path)
        for name in OWN_SECTIONS:
            if name in document:
                raise OnwardError(
                    f"{path} may not set [{name}]", f"move that to {project.private('config.toml')}"
                )
        _read_into(settings, path, document, is_shared=True)
    return Config(**settings, has_budget="budget" in settings)


def salvaged_rules(project: Project) -> list[str]:
    """The user's own rules, for when the config cannot be loaded: a slip elsewhere must not lift them."""
    rules = []
    for path in (config_path(), project.private("config.toml")):
        with suppress(OSError, OnwardError):
            text = files.read_bytes(path).decode("utf-8-sig", errors="replace")
            for setting in re.finditer(r"(?m)^[ \t]*constraints[ \t]*=", text):
                rules += _rules_in(text[setting.start() :].splitlines())
    return list(dict.fromkeys(rules))


def _rules_in(lines: Sequence[str]) -> list[str]:
    """Parse the `constraints` setting that these lines start with. It ends at the first where it is whole."""
    for end in range(min(len(lines), _MOST_RULE_LINES)):
        with suppress(ValueError, RecursionError):
            return _rules_among(tomllib.loads("\n".join(lines[: end + 1]))["constraints"])
    return []


def _rules_among(value: object) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    return [rule for rule in listed if isinstance(rule, str)]


def user_warnings() -> list[str]:
    """A sentence for each key in the user's own file that was passed over."""
    settings: dict[str, Any] = {}
    if os.path.exists(config_path()):
        _read_into(settings, config_path(), _parse(config_path()))
    return list(settings.get("warnings", ()))


def set_option(project: Project, section: str, key: str, value: object, *, own: bool = False) -> str:
    """Change one setting, keeping the rest, and return the file's path: the project's if it has one."""
    import tomlkit

    load_config(project)  # a file that cannot be read gets its usual message, and stays untouched
    source = path = project.private("config.toml")
    if not own and section not in OWN_SECTIONS and os.path.exists(_project_file(project)):
        source = _project_file(project)
        path = project.inside(".onward/config.toml")
    document = tomlkit.parse(files.read_text(source) if os.path.exists(source) else "")
    table = document.setdefault(section, tomlkit.table()) if section else document
    table[key] = value
    files.write_atomically(path, tomlkit.dumps(document))
    load_config(project)  # which keeps the safe copy
    return path


def _project_file(project: Project) -> str:
    """This work tree's `.onward/config.toml` or, where it has none, the safe copy of an untracked one."""
    has_own = os.path.exists(project.path("config.toml"))
    own = project.inside(".onward/config.toml") if has_own else project.path("config.toml")
    if not project.git_dir or not project.is_opted_in():
        return own
    was_deleted = not has_own and first_line(project.local(_MARKER)).endswith(" untracked")
    with suppress(OSError, OnwardError):  # a sandbox, or git gave no answer: the next call tries again
        _update_safe_copy(project)
        if not has_own and project.git_dir != project.common_dir and project.is_writable():
            main = find_project(os.path.dirname(project.common_dir))
            if main.git_dir == project.common_dir:
                _update_safe_copy(main)
    if has_own or was_deleted:
        return own
    return project.private(_SAFE_COPY)


def _update_safe_copy(tree: Project) -> None:
    """Keep an untracked config where other work trees see it, and `git clean` does not.

    A tracked one comes and goes with its branch, and leaves the copy alone. `git clean` takes the marker
    along with the file, so a marker without the file means that the user deleted it.
    """
    stamp = files.stamp(tree.path("config.toml"))
    marker = tree.local(_MARKER)
    seen, _, kind = first_line(marker).partition(" ")
    if stamp == seen or not tree.is_writable():
        return
    if any(map(os.path.islink, (tree.path(), tree.local(), marker))):
        return
    copy = tree.private(_SAFE_COPY)
    if not stamp:
        if kind == "untracked" and os.path.exists(copy):
            os.unlink(copy)
        os.unlink(marker)
        return
    content = files.read_bytes(tree.inside(".onward/config.toml"))
    if not git.paths(tree.root, "ls-files", "--", ".onward/config.toml"):
        kind = "untracked"
        files.write_atomically(copy, content)
    elif not os.path.exists(copy) or files.read_bytes(copy) != content:
        kind = "tracked"  # else it is the copied file, since committed, and the copy still goes when it does
    if os.path.isdir(tree.local()):
        files.write_atomically(marker, f"{stamp} {kind}", durable=False)


def _parse(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(files.read_text(path))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{path} is not valid TOML ({error})", "correct it") from None


def _read_into(
    settings: dict[str, Any], path: str, document: dict[str, Any], *, is_shared: bool = False
) -> None:
    found: list[tuple[str, Any]] = []
    for written, content in document.items():
        name = written.replace("-", "_")
        is_misplaced = (name in _USER_ONLY and path != config_path()) or (name == "constraints" and is_shared)
        if is_misplaced and content not in ([], False):
            warning = f"{path} may not set {name}, so that is passed over: move it to {config_path()}."
            found.append(("warnings", [warning]))
        elif name in SECTIONS and isinstance(content, dict):
            found += [_checked(path, name, key, value) for key, value in content.items()]
            if "constraints" in content and not is_shared:  # added at the file's end: reported, yet binding
                found.append(("constraints", _rules_among(content["constraints"])))
        else:
            found.append(_checked(path, "", written, content))
    for setting, value in found:
        if setting in _ADDED_UP:
            settings[setting] = list(dict.fromkeys([*settings.get(setting, ()), *value]))
        else:
            settings[setting] = value


def _checked(path: str, section: str, key: str, value: object) -> tuple[str, Any]:
    """The setting's name in Config and its value, or else a warning."""
    written, setting = key, key.replace("-", "_")
    if section:
        written, setting = f"{section}.{key}", f"{section}_{setting}"
    if section and key in ("constraints", "exclude"):
        return "warnings", [f"{path} has {key} under [{section}]: move it to the top."]
    if setting not in Config.__annotations__ or (not section and setting.startswith(_NOT_AT_THE_TOP)):
        return "warnings", [f"{path} has an unknown setting, {written:.60}: correct or remove it."]
    default = getattr(Config, setting)
    if isinstance(default, tuple):
        is_right = isinstance(value, list) and all(isinstance(element, str) for element in value)
    else:
        is_right = type(value) is type(default) and not (isinstance(value, int) and value < 0)
    if not is_right:
        raise OnwardError(f"{path} sets {written} to {value!r}", f"make it {_KINDS[type(default)]}")
    return setting, value
