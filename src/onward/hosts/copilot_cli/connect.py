"""Connecting Copilot: a hook file of onward's own, which VS Code reads too, and the skills.

Nothing is approved in advance. Copilot's rules cannot name a verb, and a hook's approval would overrule the
user's `--deny-tool` (1.0.102).
"""

import os

from onward.hosts.copilot_cli import HOST
from onward.hosts.install.hook_file import HookFile
from onward.hosts.install.plan import combine, has_folder_or_program, shared_skills
from onward.hosts.install.switches import system_folder
from onward.hosts.protocols import ConnectionHealth, Setup, Switch
from onward.hosts.registry import HOSTS

_path = HOSTS[HOST].path
# Spelled as Claude Code does, which both accept. Only VS Code has a use for PreCompact.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"),
    *("PreCompact", "Stop", "SessionEnd"),
)
_MATCHERS = {"PostToolUse": "view|edit|create|apply_patch|bash|powershell"}


def is_installed() -> bool:
    return has_folder_or_program(_path(), "copilot")


def connect(workspace: str) -> Setup:
    return combine(_hook_file().connect(), shared_skills(HOST, install=True))


def disconnect() -> Setup:
    return combine(_hook_file().disconnect(), shared_skills(HOST, install=False))


def health() -> ConnectionHealth:
    found = _hook_file().health()
    if found.connected:
        found.switches = _switches()
    return found


def _hook_file() -> HookFile:
    return HookFile(
        host=HOST,
        path=_path("hooks", "onward.json"),
        timeouts=dict.fromkeys(_EVENTS, 10),
        matchers=_MATCHERS,
        grouped=False,
        timeout_key="timeoutSec",
        version=1,
    )


def _switches() -> list[Switch]:
    folder = system_folder(
        linux="/etc/github-copilot",
        macos="/Library/Application Support/GitHubCopilot",
        windows="C:/Program Files/GitHubCopilot",
    )
    managed = [os.path.join(folder, "managed-settings.json")]
    # Despite its help, 1.0.102 still runs these hooks when the user's settings.json has disableAllHooks.
    user = [_path("hooks", "onward.json")]
    project = [".github/copilot/settings.local.json", ".github/copilot/settings.json"]
    return [
        Switch(keys=["disableAllHooks"], user=user, project=project),
        Switch(keys=["allowManagedHooksOnly"], managed=managed),
        Switch(keys=["strictPluginOnlyCustomization"], entry="hooks", managed=managed),
    ]
