"""Claude Code's user settings: hooks, permission rules, skills and, on request, the status line."""

import os
import re
import shutil

from onward.hosts import launcher
from onward.hosts.claude_code import HOST
from onward.hosts.install.hook_file import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import combine, has_folder_or_program, skill_changes
from onward.hosts.install.switches import switched_off, system_folder
from onward.hosts.protocols import ConnectionHealth, Setup, Switch
from onward.hosts.registry import HOSTS

_path = HOSTS[HOST].path
_TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 10,
    "Stop": 10,
    "StopFailure": 10,
    "SessionEnd": 5,
    "PostToolUse": 5,
    "SubagentStart": 10,
}
_POWERSHELL_TOOL = "CLAUDE_CODE_USE_POWERSHELL_TOOL"

_UTF8 = "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)"
# The status line as `_wrap_status_line` writes it, for bash and for PowerShell.
_WRAPPED_FORMS = (
    r"\{ .+? --status-line 2>/dev/null \|\| cat; \} (?:>/dev/null|\| \{ :; (?P<own>.*)\n\})",
    r"\$OutputEncoding = .+? --status-line \} catch \{ .+? \}\) "
    r"(?:>\$null|\| & \{ \$input \| (?P<own>.*)\n\})",
)
_CANNOT_PIPE = (
    "Your status line is left alone: PowerShell can pass its input on only to a program. "
    "Move it into a script file, then connect again."
)


def is_installed() -> bool:
    return has_folder_or_program(_path(), "claude")


def connect(workspace: str, *, status_line: bool = False) -> Setup:
    advice = []

    def edit(settings: Settings) -> None:
        allow_verbs(settings, _shell_tools(settings))
        if status_line or _wrapped_status_line(settings):
            advice.extend(_wrap_status_line(settings))

    hook_file = _hook_file()
    hooks = hook_file.connect(edit)
    if not hooks.by_hand:
        obstacles = plain_json_problems(hook_file.path, takes_bom=True)
        obstacles += switched_off(Switch(keys=["disableAllHooks"], user=[hook_file.path]))
        advice += [str(obstacle) for obstacle in obstacles]
    return combine(hooks, Setup(changes=skill_changes(_path("skills"), HOST, install=True), advice=advice))


def disconnect() -> Setup:
    def edit(settings: Settings) -> None:
        if our_handlers(settings) or _wrapped_status_line(settings):
            remove_verbs(settings)
        _unwrap_status_line(settings)

    skills = Setup(changes=skill_changes(_path("skills"), HOST, install=False))
    return combine(_hook_file().disconnect(edit), skills)


def health() -> ConnectionHealth:
    """Whether the hooks are in place. Claude Code has no trust step for them."""
    hook_file = _hook_file()
    found = hook_file.health()
    if found.connected:
        found.problems = [*found.problems, *plain_json_problems(hook_file.path, takes_bom=True)]
        found.switches = _switches()
        found.off_variables = ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"]
    return found


def _hook_file() -> HookFile:
    tools = "Read|Edit|Write|NotebookEdit|Bash"
    if launcher.ON_WINDOWS:
        tools += "|PowerShell"
    return HookFile(
        host=HOST,
        path=_path("settings.json"),
        timeouts=_TIMEOUTS,
        matchers={"PostToolUse": tools},
        is_filtered=True,
    )


def _switches() -> list[Switch]:
    """The settings that keep Claude Code 2.1 from running a user's hooks."""
    folder = system_folder(
        linux="/etc/claude-code",
        macos="/Library/Application Support/ClaudeCode",
        windows="C:/Program Files/ClaudeCode",
    )
    managed = [
        _path("remote-settings.json"),  # its copy of what the organization's server sent
        os.path.join(folder, "managed-settings.d", "*.json"),
        os.path.join(folder, "managed-settings.json"),
    ]
    project = [".claude/settings.local.json", ".claude/settings.json"]
    return [
        Switch(keys=["disableAllHooks"], managed=managed, user=[_path("settings.json")], project=project),
        Switch(keys=["allowManagedHooksOnly"], managed=managed),
        Switch(keys=["strictPluginOnlyCustomization"], entry="hooks", managed=managed),
    ]


def _shell_tools(settings: Settings) -> list[str]:
    """The tools by which its agent may run a command."""
    if launcher.ON_WINDOWS or os.environ.get(_POWERSHELL_TOOL) or settings.get("env", _POWERSHELL_TOOL):
        return ["Bash", "PowerShell"]
    return ["Bash"]


def _wrap_status_line(settings: Settings) -> list[str]:
    """Put onward in front of the user's own command, which still runs without it. Returns any advice."""
    wrapped = _wrapped_status_line(settings)
    own = wrapped["own"] if wrapped else settings.get("statusLine", "command")
    hook = f"{launcher.quote(launcher.program('onward-hook'))} {HOST} --status-line"
    # The `:` and the newline keep the braces valid around a command that is empty or ends in a comment.
    if _has_bash():
        listener = f"{{ {hook} 2>/dev/null || cat; }}"
        command = f"{listener} >/dev/null" if own is None else f"{listener} | {{ :; {own}\n}}"
    elif own is None or _starts_a_program(str(own)):
        listener = f"{_UTF8}; $(try {{ {hook} }} catch {{ [Console]::In.ReadToEnd() }})"
        command = f"{listener} >$null" if own is None else f"{listener} | & {{ $input | {own}\n}}"
    else:
        _unwrap_status_line(settings)
        return [_CANNOT_PIPE]
    if own is None:
        settings.put(["statusLine", "type"], "command")
    settings.put(["statusLine", "command"], command)
    return []


def _unwrap_status_line(settings: Settings) -> None:
    wrapped = _wrapped_status_line(settings)
    if not wrapped:
        return
    if wrapped["own"] is None:
        settings.remove(["statusLine"])
    else:
        settings.put(["statusLine", "command"], wrapped["own"])


def _wrapped_status_line(settings: Settings) -> re.Match[str] | None:
    command = str(settings.get("statusLine", "command"))
    for form in _WRAPPED_FORMS:
        wrapped = re.fullmatch(form, command, re.DOTALL)
        if wrapped:
            return wrapped
    return None


def _starts_a_program(command: str) -> bool:
    """Whether a PowerShell command is the call of a program, and no expression or script block."""
    return bool(re.match(r"\s*[a-zA-Z&.~/]", command)) and not re.search(r"\$|::|\{", command)


def _has_bash() -> bool:
    """On Windows, Claude Code runs the status line in Git Bash, and failing that in PowerShell."""
    if not launcher.ON_WINDOWS or os.environ.get("MSYSTEM"):
        return True
    beside_git = os.path.join(shutil.which("git") or os.devnull, "..", "..", "bin", "bash.exe")
    usual = os.path.join(os.environ.get("PROGRAMFILES", os.devnull), "Git", "bin", "bash.exe")
    chosen = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")
    return any(os.path.isfile(path) for path in (chosen, beside_git, usual))
