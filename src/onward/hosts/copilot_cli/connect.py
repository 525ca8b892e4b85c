"""Connecting Copilot: a hook file of onward's own, which VS Code reads too, and the skills."""

import os
import shutil

from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.hook_groups import HookFile
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.registry import HOSTS
from onward.system.user_dirs import home

HOST = HOSTS["copilot-cli"]
# Spelled as Claude Code does, which both accept. Only VS Code has a use for PreCompact.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"),
    *("PreCompact", "PermissionRequest", "Stop", "SessionEnd"),
)
_MATCHERS = {
    "PostToolUse": "view|edit|create|apply_patch|bash|powershell",
    "PermissionRequest": "bash|powershell",
}
_APPROVES = "Its hook lets Copilot's agent save and read onward's state unasked, even under --deny-tool."


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or shutil.which("copilot") is not None


def connect(workspace: str) -> Setup:
    hooks = _hooks().connect()
    return combine(hooks, _skills(install=True), Setup(advice=[_APPROVES] if hooks.changes else []))


def disconnect() -> Setup:
    return combine(_hooks().disconnect(), _skills(install=False))


def health() -> ConnectionHealth:
    """Whether the hook file is in place. The user's own hooks need no trust step."""
    return _hooks().health()


def _hooks() -> HookFile:
    return HookFile(
        host=HOST.name,
        path=HOST.path("hooks", "onward.json"),
        timeouts=dict.fromkeys(_EVENTS, 10),
        matchers=_MATCHERS,
        grouped=False,
        timeout_key="timeoutSec",
        version=1,
    )


def _skills(*, install: bool) -> Setup:
    return Setup(changes=skill_changes(home(".agents", "skills"), install, host=HOST.name))
