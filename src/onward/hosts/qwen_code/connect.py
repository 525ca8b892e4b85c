"""Qwen Code's user settings: hooks, permission rules and skills."""

import os
import shutil

from onward.core.record import replace
from onward.hosts.events import ConnectionHealth, Setup, Switch
from onward.hosts.install.hook_groups import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, read_settings
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.registry import HOSTS
from onward.system.user_dirs import home

HOST = HOSTS["qwen-code"]
# What SubagentStart prints does not reach the subagent (0.24).
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "PostToolUse": 5, "Stop": 10, "SessionEnd": 5}
_MATCHERS = {"PostToolUse": "^(read_file|edit|write_file)$"}
_SWITCH = Switch(files=[".qwen/settings.json"], keys=["disableAllHooks"], off=True)


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or shutil.which("qwen") is not None


def connect(workspace: str) -> Setup:
    return combine(_hooks().connect(allow_verbs), _skills(install=True))


def disconnect() -> Setup:

    def edit(settings: Settings) -> None:
        if our_handlers(settings):
            remove_verbs(settings)

    return combine(_hooks().disconnect(edit), _skills(install=False))


def health() -> ConnectionHealth:
    """Whether the hooks are in place. They need no trust step."""
    hooks = _hooks()
    found = replace(hooks.health(), switches=[_SWITCH])
    if found.connected and read_settings(hooks.path).get("disableAllHooks"):
        problem = ("All its hooks are switched off.", f"Remove disableAllHooks from {hooks.path}.")
        return replace(found, problems=[*found.problems, problem])
    return found


def _hooks() -> HookFile:
    return HookFile(
        host=HOST.name,
        path=HOST.path("settings.json"),
        timeouts=_TIMEOUTS,
        matchers=_MATCHERS,
        windows_shell="powershell",
    )


def _skills(*, install: bool) -> Setup:
    return Setup(changes=skill_changes(home(".agents", "skills"), install, host=HOST.name))
