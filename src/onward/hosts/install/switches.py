"""Finding a setting that turns a host's hooks off."""

import os
import tomllib

from onward.hosts.events import Switch
from onward.hosts.install.json_settings import read_settings
from onward.hosts.install.settings import value_at
from onward.model.errors import OnwardError
from onward.system import files


def switched_off(switch: Switch, folder: str) -> list[tuple[str, str]]:
    """The problem and its fix, if the settings of the project in this folder turn the hooks off."""
    for path in (os.path.join(folder, *name.split("/")) for name in switch.files):
        if value_at(_settings(path), *switch.keys) is not None:
            return switched_off_in(switch, path, "This project switches all its hooks off.")
    return []


def switched_off_in(
    switch: Switch, path: str, problem: str = "All its hooks are switched off."
) -> list[tuple[str, str]]:
    """The same for one file, such as the user's own settings."""
    is_off = value_at(_settings(path), *switch.keys) is switch.off
    return [(problem, f"Remove {'.'.join(switch.keys)} from {path}.")] if is_off else []


def _settings(path: str) -> object:
    try:
        return tomllib.loads(files.read_text(path)) if path.endswith(".toml") else read_settings(path).get()
    except (OnwardError, OSError, ValueError):  # the host cannot read it either
        return None
