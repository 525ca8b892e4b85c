"""Finding the settings and variables that silently turn a host's hooks off."""

import os
import sys
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

from onward.hosts.install.json_settings import Settings
from onward.hosts.install.settings import value_at
from onward.hosts.protocols import Obstacle, Switch
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.system import files


class _Position(Record):
    """How one file sets a switch."""

    path: Path
    is_off: bool
    setting: str  # what to take out of the file


def system_folder(*, linux: str, macos: str = "", windows: str = "") -> str:
    """A host's machine-wide settings folder. ONWARD_SYSTEM_ROOT moves it, so that tests read no real one."""
    folder = Path({"darwin": macos, "win32": windows}.get(sys.platform) or linux)
    root = os.environ.get("ONWARD_SYSTEM_ROOT")
    return str(root / folder.relative_to(folder.anchor) if root else folder)


def system_settings(prefix: str, folder: str) -> tuple[str, str]:
    """For Gemini CLI and its forks: the file that overrules the user's settings, and the one of defaults."""
    managed = os.environ.get(f"{prefix}_SYSTEM_SETTINGS_PATH") or os.path.join(folder, "settings.json")
    usual_defaults = os.path.join(os.path.dirname(managed), "system-defaults.json")
    return managed, os.environ.get(f"{prefix}_SYSTEM_DEFAULTS_PATH") or usual_defaults


def switched_off(switch: Switch, projects: Sequence[str] = ()) -> list[Obstacle]:
    """Where this switch is off: in managed settings, the user's, or those of these project folders."""
    managed = _position(switch, _managed_files(switch))
    if managed:
        message = f"Its managed settings switch onward's hooks off, with {managed.setting}."
        fix = f"Ask your administrator to remove {managed.setting} from {managed.path}."
        return [Obstacle(message, fix)] if managed.is_off else []

    obstacles = []
    user = _position(switch, map(Path, switch.user))
    if user and user.is_off:
        obstacles.append(
            Obstacle("All its hooks are switched off.", f"Remove {user.setting} from {user.path}.")
        )
    for folder in projects:
        project = _position(switch, [Path(folder, name) for name in switch.project])
        if project and project.is_off:
            hooks = "onward's hooks" if switch.entry else "all its hooks"
            fix = f"Remove {project.setting} from {project.path}."
            obstacles.append(Obstacle(f"This project switches {hooks} off.", fix))
    return obstacles


def switched_off_by_variables(names: Sequence[str]) -> list[Obstacle]:
    """Which of these variables are on in this environment."""
    obstacles = []
    for name in names:
        if os.environ.get(name, "").strip().lower() in ("1", "true", "yes", "on"):
            obstacles.append(Obstacle(f"{name} is set, so it skips onward's hooks.", f"Unset {name}."))
    return obstacles


def _managed_files(switch: Switch) -> list[Path]:
    """The files, with each pattern's in reverse order of name, since later drop-in files win."""
    found = []
    for path in map(Path, switch.managed):
        if "*" not in path.name:
            found.append(path)
        elif os.path.isdir(path.parent):
            visible = [each for each in path.parent.glob(path.name) if not each.name.startswith(".")]
            found += sorted(visible, reverse=True)
    return found


def _position(switch: Switch, paths: Iterable[Path]) -> _Position | None:
    """The switch in the first file that sets it. Hosts merge lists, so one without our entry sets nothing."""
    name = ".".join(switch.keys)
    for path in paths:
        value = value_at(_read(path), *switch.keys)
        if isinstance(value, bool):
            return _Position(path=path, is_off=value is switch.off, setting=name)
        if switch.entry and isinstance(value, list) and switch.entry in value:
            return _Position(path=path, is_off=True, setting=f'"{switch.entry}" in {name}')
    return None


def _read(path: Path) -> object:
    try:
        if path.suffix == ".toml":
            return tomllib.loads(files.read_text(str(path)))
        return Settings.read(str(path)).get()
    except (OnwardError, OSError, ValueError):  # the host cannot read it either
        return None
