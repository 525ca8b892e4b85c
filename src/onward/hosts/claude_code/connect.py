"""Claude Code's user settings: hooks, permission rules, skills and, on request, the status line."""

import os
import shutil

from onward.hosts import launcher
from onward.hosts.claude_code import status_wrapper
from onward.hosts.events import ConnectionHealth, Setup, Switch
from onward.hosts.install.hook_groups import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.install.switches import switched_off_in
from onward.hosts.registry import HOSTS
from onward.model.record import replace

HOST = HOSTS["claude-code"]
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 10, "StopFailure": 10, "SessionEnd": 5}
_EXTRAS = {"PostToolUse": 5, "SubagentStart": 10}
_FILE_TOOLS = "Read|Edit|Write|NotebookEdit|Bash"
_SWITCH = Switch(
    files=[".claude/settings.local.json", ".claude/settings.json"], keys=["disableAllHooks"], off=True
)
_POWERSHELL_TOOL = "CLAUDE_CODE_USE_POWERSHELL_TOOL"


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or shutil.which("claude") is not None


def connect(workspace: str, *, status_line: bool = False) -> Setup:
    advice = []

    def edit(settings: Settings) -> None:
        allow_verbs(settings, _shells(settings))
        if status_line or status_wrapper.is_wrapped(settings):
            advice.extend(status_wrapper.wrap(settings))

    hooks = _hooks().connect(edit)
    advice += [] if hooks.by_hand else [" ".join(obstacle) for obstacle in _obstacles()]
    return combine(
        hooks, Setup(changes=skill_changes(HOST.path("skills"), True, host=HOST.name), advice=advice)
    )


def disconnect() -> Setup:
    def edit(settings: Settings) -> None:
        if our_handlers(settings) or status_wrapper.is_wrapped(settings):
            remove_verbs(settings)
        status_wrapper.unwrap(settings)

    skills = Setup(changes=skill_changes(HOST.path("skills"), False, host=HOST.name))
    return combine(_hooks().disconnect(edit), skills)


def health() -> ConnectionHealth:
    """Whether the hooks are in place. Claude Code has no trust step for them."""
    found = _hooks().health()
    if not found.connected:
        return found
    return replace(found, problems=[*found.problems, *_obstacles()], switches=[_SWITCH])


def _hooks() -> HookFile:
    matchers = {"PostToolUse": f"{_FILE_TOOLS}|PowerShell" if launcher.ON_WINDOWS else _FILE_TOOLS}
    return HookFile(
        host=HOST.name, path=HOST.path("settings.json"), timeouts=_TIMEOUTS | _EXTRAS, matchers=matchers
    )


def _obstacles() -> list[tuple[str, str]]:
    """What else in the settings keeps Claude Code 2.1 from running the hooks."""
    path = HOST.path("settings.json")
    return plain_json_problems(path, takes_bom=True) + switched_off_in(_SWITCH, path)


def _shells(settings: Settings) -> list[str]:
    """The tools by which its agent may run a command."""
    is_chosen = os.environ.get(_POWERSHELL_TOOL) or settings.get("env", _POWERSHELL_TOOL)
    return ["Bash", "PowerShell"] if launcher.ON_WINDOWS or is_chosen else ["Bash"]
