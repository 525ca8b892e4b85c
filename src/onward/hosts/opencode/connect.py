"""Connecting OpenCode: one plugin file for both versions, and the skills. Its settings are never edited."""

import json
import os
import shutil
from importlib import resources

from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.plan import file_changes, skill_changes
from onward.system import files
from onward.system.user_dirs import home

HOST = "opencode"
_SIGNATURE = b"// Written by `onward connect opencode`"


def is_installed() -> bool:
    return os.path.isdir(_config()) or shutil.which("opencode") is not None


def connect(workspace: str) -> Setup:
    path = _plugin_path()
    if os.path.lexists(path) and not _is_ours(path):
        return Setup(by_hand=[f"{path} is not onward's plugin: rename it, then connect again."])
    changes = file_changes(path, _plugin())
    return Setup(
        changes=changes + skill_changes(home(".agents", "skills"), True, host=HOST),
        advice=["Restart OpenCode if it is running (version 2: `opencode service stop`)."] if changes else [],
    )


def disconnect() -> Setup:
    is_taken = os.path.lexists(_plugin_path()) and not _is_ours(_plugin_path())
    changes = [] if is_taken else file_changes(_plugin_path(), None)
    return Setup(changes=changes + skill_changes(home(".agents", "skills"), False, host=HOST))


def health() -> ConnectionHealth:
    """Whether the plugin is in place. OpenCode has no trust step for it."""
    return ConnectionHealth(connected=_is_ours(_plugin_path()))


def _config(*parts: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or home(".config"), "opencode", *parts)


def _plugin_path() -> str:
    return _config("plugins", "onward.js")


def _is_ours(path: str) -> bool:
    return os.path.isfile(path) and _SIGNATURE in files.read_bytes(path)


def _plugin() -> str:
    template = resources.files(__package__).joinpath("plugin.js").read_text("utf-8")
    installed = {"hook": [launcher.program("onward-hook"), HOST], "allowed": launcher.allowed_commands()}
    return template.replace("__INSTALLED__", json.dumps(installed, indent=2))
