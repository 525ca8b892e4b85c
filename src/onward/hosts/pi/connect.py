"""Connecting pi. It asks no permission for a command, so there is no rule to add."""

from onward.hosts.plugins.connect import Plugin
from onward.hosts.registry import HOSTS

CONNECTOR = Plugin(
    host="pi",
    programs=[],  # other programs are called pi too
    script="onward.hosts.pi",
    path=lambda: HOSTS["pi"].path("extensions", "onward.js"),
    restart="Run `/reload` in pi if it is running.",
)
