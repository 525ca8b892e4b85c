"""Connecting a host by one plugin file and the skills. Its settings are never edited.

Nothing is approved in advance. These hosts run commands unasked until the user says otherwise, and a plugin's
rules would then outrank the user's, and let redirections through.
"""

import json
import os
from collections.abc import Callable, Sequence
from importlib import resources

from onward.hosts import launcher
from onward.hosts.install.plan import (
    combine,
    file_changes,
    has_folder_or_program,
    is_signed,
    name_taken,
    programs_in_plugin,
    shared_skills,
)
from onward.hosts.protocols import ConnectionHealth, Setup
from onward.hosts.registry import HOSTS
from onward.migrations.hosts import withdraw_plugin_approvals
from onward.model.record import Record


class Plugin(Record):
    """A host's connector."""

    host: str
    programs: Sequence[str]  # the commands that show that it is installed
    script: str  # the package whose `plugin.js` follows `link.js`
    path: Callable[[], str]  # of the installed file, one folder below the host's settings
    restart: str  # how a running host comes to load it
    off_variables: Sequence[str] = ()  # environment variables that make it skip plugins

    def is_installed(self) -> bool:
        settings = os.path.dirname(os.path.dirname(self.path()))
        return has_folder_or_program(settings, *self.programs)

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
        programs = programs_in_plugin(self.path())
        return ConnectionHealth(connected=True, programs=programs, off_variables=self.off_variables)

    def withdraw_approvals(self) -> None:
        withdraw_plugin_approvals(self.path())

    def _signature(self) -> str:
        return f"// Written by `onward connect {self.host}`"

    def _is_taken(self) -> bool:
        return os.path.lexists(self.path()) and not is_signed(self.path(), self._signature())

    def _text(self) -> str:
        installed = {
            "hook": [launcher.program("onward-hook"), self.host],
            "variable": HOSTS[self.host].session_variable,
        }
        link = resources.files(__package__).joinpath("link.js").read_text("utf-8")
        own = resources.files(self.script).joinpath("plugin.js").read_text("utf-8")
        heading = f"{self._signature()}, and removed by `onward disconnect {self.host}`."
        return "\n".join([heading, link.replace("__INSTALLED__", json.dumps(installed, indent=2)), own])
