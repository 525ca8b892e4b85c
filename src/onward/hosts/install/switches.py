"""Finding a project's setting that turns a host's hooks off."""

import os
import tomllib

from onward.core.errors import OnwardError
from onward.hosts.events import Switch
from onward.hosts.install.json_settings import read_settings
from onward.system import files


def switched_off(switch: Switch, folder: str) -> list[tuple[str, str]]:
    """The problem and its fix, if the settings in this folder turn the hooks off."""
    for path in (os.path.join(folder, *name.split("/")) for name in switch.files):
        value = _settings(path)
        for key in switch.keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is switch.off:
            return [
                ("This project switches all its hooks off.", f"Remove {'.'.join(switch.keys)} from {path}.")
            ]
        if value is not None:
            break
    return []


def _settings(path: str) -> object:
    try:
        return tomllib.loads(files.read_text(path)) if path.endswith(".toml") else read_settings(path).get()
    except (OnwardError, OSError, ValueError):  # the host cannot read it either
        return None
