"""Connecting a host that needs only a file of hooks and the shared skills, and has no trust step."""

import os
import shutil
from collections.abc import Callable, Sequence

from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.hook_groups import HookFile
from onward.hosts.install.plan import combine, shared_skills
from onward.hosts.registry import HOSTS
from onward.model.record import Record


class HookConnector(Record):
    """Such a host's connector."""

    programs: Sequence[str]  # the commands that show that it is installed
    hooks: Callable[[], HookFile]  # called late, since the path depends on the environment
    advice: str  # told whenever connecting changes the hooks

    def is_installed(self) -> bool:
        return os.path.isdir(HOSTS[self.hooks().host].path()) or any(map(shutil.which, self.programs))

    def connect(self, workspace: str) -> Setup:
        setup = self.hooks().connect()
        advice = Setup(advice=[self.advice] if setup.changes else [])
        return combine(setup, shared_skills(self.hooks().host, install=True), advice)

    def disconnect(self) -> Setup:
        return combine(self.hooks().disconnect(), shared_skills(self.hooks().host, install=False))

    def health(self) -> ConnectionHealth:
        return self.hooks().health()
