"""Qwen Code's user settings: hooks and skills.

Nothing is approved in advance. A rule for `onward save` would also match `ANY_VARIABLE=x onward save` (0.24),
and a variable can hide the agent's shell from onward, or run other code.
"""

from onward.hosts.install.hook_file import HookFile
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.permission_rules import remove_verbs
from onward.hosts.install.plan import apply, combine, has_folder_or_program, shared_skills
from onward.hosts.install.switches import system_folder, system_settings
from onward.hosts.protocols import ConnectionHealth, Setup, Switch
from onward.hosts.qwen_code import HOST
from onward.hosts.registry import HOSTS
from onward.migrations.hosts import has_old_rules

_path = HOSTS[HOST].path
# What SubagentStart prints does not reach the subagent (0.24).
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "PostToolUse": 5, "Stop": 10, "SessionEnd": 5}
_MATCHERS = {"PostToolUse": "^(read_file|edit|write_file)$"}


def is_installed() -> bool:
    return has_folder_or_program(_path(), "qwen")


def connect(workspace: str) -> Setup:
    return combine(_hook_file().connect(_remove_old_rules), shared_skills(HOST, install=True))


def disconnect() -> Setup:
    return combine(_hook_file().disconnect(_remove_old_rules), shared_skills(HOST, install=False))


def withdraw_approvals() -> None:
    for change in Settings.plan(_path("settings.json"), _remove_old_rules).changes:
        apply(change)


def health() -> ConnectionHealth:
    """Whether the hooks are in place. They need no trust step."""
    found = _hook_file().health()
    if found.connected:
        found.switches = [_switch()]
        found.off_variables = ["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"]
    return found


def _remove_old_rules(settings: Settings) -> None:
    if has_old_rules(settings.listed("permissions", "allow")):
        remove_verbs(settings)


def _hook_file() -> HookFile:
    return HookFile(
        host=HOST,
        path=_path("settings.json"),
        timeouts=_TIMEOUTS,
        matchers=_MATCHERS,
        windows_shell="powershell",
    )


def _switch() -> Switch:
    folder = system_folder(
        linux="/etc/qwen-code",
        macos="/Library/Application Support/QwenCode",
        windows="C:/ProgramData/qwen-code",
    )
    managed, defaults = system_settings("QWEN_CODE", folder)
    return Switch(
        keys=["disableAllHooks"],
        managed=[managed],
        user=[_path("settings.json"), defaults],
        project=[".qwen/settings.json"],
    )
