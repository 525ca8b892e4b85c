"""Connecting Kilo, with OpenCode's plugin."""

from onward.hosts.opencode.connect import plugin_path
from onward.hosts.plugins.connect import Plugin

CONNECTOR = Plugin(
    host="kilo",
    programs=["kilo"],
    script="onward.hosts.opencode",
    path=lambda: plugin_path("kilo"),
    restart="Restart Kilo if it is running.",
    off_variables=["KILO_PURE"],
)
