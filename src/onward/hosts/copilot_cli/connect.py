"""Connecting Copilot: a hook file of onward's own, which VS Code reads too, and the skills."""

from onward.hosts.install.hook_connector import HookConnector
from onward.hosts.install.hook_groups import HookFile
from onward.hosts.registry import HOSTS

# Spelled as Claude Code does, which both accept. Only VS Code has a use for PreCompact.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"),
    *("PreCompact", "PermissionRequest", "Stop", "SessionEnd"),
)
_MATCHERS = {
    "PostToolUse": "view|edit|create|apply_patch|bash|powershell",
    "PermissionRequest": "bash|powershell",
}

CONNECTOR = HookConnector(
    programs=("copilot",),
    hooks=lambda: HookFile(
        host="copilot-cli",
        path=HOSTS["copilot-cli"].path("hooks", "onward.json"),
        timeouts=dict.fromkeys(_EVENTS, 10),
        matchers=_MATCHERS,
        grouped=False,
        timeout_key="timeoutSec",
        version=1,
    ),
    advice="Its hook lets Copilot's agent save and read onward's state unasked, even under --deny-tool.",
)
