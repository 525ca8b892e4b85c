"""Connecting OpenCode: one plugin file serves both versions."""

import os

from onward.hosts.plugins.connect import Plugin
from onward.system.user_dirs import home


def plugin_path(program: str) -> str:
    """Where OpenCode, or a fork of that name, loads the plugin from."""
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or home(".config"), program, "plugins", "onward.js")


CONNECTOR = Plugin(
    host="opencode",
    programs=["opencode"],
    script="onward.hosts.opencode",
    path=lambda: plugin_path("opencode"),
    restart="Restart OpenCode if it is running (version 2: `opencode service stop`).",
    off_variables=["OPENCODE_PURE"],
)
