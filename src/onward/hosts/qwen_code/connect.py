"""Qwen Code's user settings: hooks and skills.

Nothing is approved in advance. A rule for `onward save` would also match `ANY_VARIABLE=x onward save` (0.24),
and a variable can hide the agent's shell from onward, or run other code.
"""

from onward.hosts.install.hook_file import HookFile
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.permission_rules import remove_verbs
from onward.hosts.install.plan import apply
from onward.hosts.install.switches import system_folder, system_settings
from onward.hosts.protocols import Switch
from onward.hosts.qwen_code import HOST
from onward.migrations.hosts import has_old_rules

# What SubagentStart prints does not reach the subagent (0.24).
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "PostToolUse": 5, "Stop": 10, "SessionEnd": 5}


class QwenConnector(HookFile):
    host = HOST
    programs = ("qwen",)
    file = ("settings.json",)
    timeouts = _TIMEOUTS
    tools = "^(read_file|edit|write_file)$"
    windows_shell = "powershell"
    off_variables = ("QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE")

    def add(self, settings: Settings) -> None:
        _remove_old_rules(settings)
        super().add(settings)

    def remove(self, settings: Settings) -> None:
        _remove_old_rules(settings)
        super().remove(settings)

    def withdraw_approvals(self) -> None:
        for change in Settings.plan(self.path, _remove_old_rules).changes:
            apply(change)

    def switches(self) -> list[Switch]:
        folder = system_folder(
            linux="/etc/qwen-code",
            macos="/Library/Application Support/QwenCode",
            windows="C:/ProgramData/qwen-code",
        )
        managed, defaults = system_settings("QWEN_CODE", folder)
        user = [self.path, defaults]
        project = [".qwen/settings.json"]
        return [Switch(keys=["disableAllHooks"], managed=[managed], user=user, project=project)]


def _remove_old_rules(settings: Settings) -> None:
    if has_old_rules(settings.listed("permissions", "allow")):
        remove_verbs(settings)


CONNECTOR = QwenConnector()
