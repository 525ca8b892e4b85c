"""Qwen Code's user settings: hooks, permission rules and skills."""

import os
import shutil

from onward.hosts.events import ConnectionHealth, Setup, Switch
from onward.hosts.install.hook_groups import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import combine, shared_skills
from onward.hosts.install.switches import switched_off_in
from onward.hosts.registry import HOSTS
from onward.model.record import replace

HOST = HOSTS["qwen-code"]
# What SubagentStart prints does not reach the subagent (0.24).
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "PostToolUse": 5, "Stop": 10, "SessionEnd": 5}
_MATCHERS = {"PostToolUse": "^(read_file|edit|write_file)$"}
_SWITCH = Switch(files=[".qwen/settings.json"], keys=["disableAllHooks"], off=True)


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or shutil.which("qwen") is not None


def connect(workspace: str) -> Setup:
    return combine(_hooks().connect(allow_verbs), shared_skills(HOST.name, install=True))


def disconnect() -> Setup:
    def edit(settings: Settings) -> None:
        if our_handlers(settings):
            remove_verbs(settings)

    return combine(_hooks().disconnect(edit), shared_skills(HOST.name, install=False))


def health() -> ConnectionHealth:
    """Whether the hooks are in place. They need no trust step."""
    hooks = _hooks()
    found = hooks.health()
    if not found.connected:
        return found
    return replace(
        found, problems=[*found.problems, *switched_off_in(_SWITCH, hooks.path)], switches=[_SWITCH]
    )


def _hooks() -> HookFile:
    return HookFile(
        host=HOST.name,
        path=HOST.path("settings.json"),
        timeouts=_TIMEOUTS,
        matchers=_MATCHERS,
        windows_shell="powershell",
    )
