"""Connecting Copilot: a hook file of onward's own, which VS Code reads too, and the skills.

Nothing is approved in advance. Copilot's rules cannot name a verb, and a hook's approval would overrule the
user's `--deny-tool` (1.0.102).
"""

import os

from onward.hosts.copilot_cli import HOST
from onward.hosts.install.hook_file import HookFile
from onward.hosts.install.switches import system_folder
from onward.hosts.protocols import Switch

# Spelled as Claude Code does, which both accept. Only VS Code has a use for PreCompact.
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"),
    *("PreCompact", "Stop", "SessionEnd"),
)


class CopilotConnector(HookFile):
    host = HOST
    programs = ("copilot",)
    file = ("hooks", "onward.json")
    timeouts = dict.fromkeys(_EVENTS, 10)
    tools = "view|edit|create|apply_patch|bash|powershell"
    grouped = False
    timeout_key = "timeoutSec"
    version = 1

    def switches(self) -> list[Switch]:
        folder = system_folder(
            linux="/etc/github-copilot",
            macos="/Library/Application Support/GitHubCopilot",
            windows="C:/Program Files/GitHubCopilot",
        )
        managed = [os.path.join(folder, "managed-settings.json")]
        # Despite its help, 1.0.102 still runs these hooks when the user's settings.json has disableAllHooks.
        user = [self.path]
        project = [".github/copilot/settings.local.json", ".github/copilot/settings.json"]
        return [
            Switch(keys=["disableAllHooks"], user=user, project=project),
            Switch(keys=["allowManagedHooksOnly"], managed=managed),
            Switch(keys=["strictPluginOnlyCustomization"], entry="hooks", managed=managed),
        ]


CONNECTOR = CopilotConnector()
