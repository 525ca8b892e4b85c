"""Connecting a host by one plugin file and the skills. Its settings are never edited."""

import json
import os
import shutil
from collections.abc import Callable
from importlib import resources

from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.plan import (
    combine,
    file_changes,
    is_signed,
    name_taken,
    programs_in_plugin,
    shared_skills,
)
from onward.hosts.registry import HOSTS
from onward.model.record import Record


class Plugin(Record):
    """A host's connector."""

    host: str
    program: str  # the command by which an installation is known, if its name is the host's alone
    script: str  # the package whose `plugin.js` follows `link.js`
    path: Callable[[], str]  # of the installed file, one folder below the host's settings
    restart: str  # how a running host comes to load it

    def is_installed(self) -> bool:
        settings = os.path.dirname(os.path.dirname(self.path()))
        return os.path.isdir(settings) or bool(self.program and shutil.which(self.program))

    def connect(self, workspace: str) -> Setup:
        if self._is_taken():
            return name_taken(self.path(), "plugin")
        changes = file_changes(self.path(), self._text())
        plugin = Setup(changes=changes, advice=[self.restart] if changes else [])
        return combine(plugin, shared_skills(self.host, install=True))

    def disconnect(self) -> Setup:
        changes = [] if self._is_taken() else file_changes(self.path(), None)
        return combine(Setup(changes=changes), shared_skills(self.host, install=False))

    def health(self) -> ConnectionHealth:
        """Whether the plugin is in place. None of these hosts has a trust step for it."""
        if not is_signed(self.path(), self._signature()):
            return ConnectionHealth(connected=False)
        return ConnectionHealth(connected=True, programs=programs_in_plugin(self.path()))

    def _signature(self) -> str:
        return f"// Written by `onward connect {self.host}`"

    def _is_taken(self) -> bool:
        return os.path.lexists(self.path()) and not is_signed(self.path(), self._signature())

    def _text(self) -> str:
        installed = {
            "hook": [launcher.program("onward-hook"), self.host],
            "allowed": launcher.allowed_commands(),
            "asked": launcher.allowed_commands(launcher.VERBS_WITH_ALL),
            "variable": HOSTS[self.host].session_variable,
        }
        link = resources.files(__package__).joinpath("link.js").read_text("utf-8")
        own = resources.files(self.script).joinpath("plugin.js").read_text("utf-8")
        heading = f"{self._signature()}, and removed by `onward disconnect {self.host}`."
        return "\n".join([heading, link.replace("__INSTALLED__", json.dumps(installed, indent=2)), own])
