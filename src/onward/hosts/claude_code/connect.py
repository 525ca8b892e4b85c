"""Claude Code's user settings: hooks, permission rules, skills and, on request, the status line."""

import os
import re
import shutil

from onward.hosts import launcher
from onward.hosts.claude_code import HOST
from onward.hosts.install.hook_file import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import skill_changes
from onward.hosts.install.switches import switched_off, system_folder
from onward.hosts.protocols import Obstacle, Setup, Switch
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


class ClaudeCodeConnector(HookFile):
    host = HOST
    programs = ("claude",)
    file = ("settings.json",)
    timeouts = _TIMEOUTS
    tools = "Read|Edit|Write|NotebookEdit|Bash"
    is_filtered = True
    off_variables = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")

    def connect(self, workspace: str, *, status_line: bool = False) -> Setup:
        def edit(settings: Settings) -> None:
            allow_verbs(settings, _shell_tools(settings))
            if status_line or _wrapped_status_line(settings):
                _wrap_status_line(settings)
            self.add(settings)
            settings.advice += map(str, switched_off(Switch(keys=["disableAllHooks"], user=[self.path])))

        return self.plan_connecting(edit)

    def remove(self, settings: Settings) -> None:
        if our_handlers(settings) or _wrapped_status_line(settings):
            remove_verbs(settings)
        _unwrap_status_line(settings)
        super().remove(settings)

    def matcher(self) -> str:
        return f"{self.tools}|PowerShell" if launcher.ON_WINDOWS else self.tools

    def skills(self, *, install: bool) -> Setup:
        return Setup(changes=skill_changes(_path("skills"), HOST, install=install))

    def file_problems(self) -> list[Obstacle]:
        return plain_json_problems(self.path, takes_bom=True)

    def switches(self) -> list[Switch]:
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
            Switch(keys=["disableAllHooks"], managed=managed, user=[self.path], project=project),
            Switch(keys=["allowManagedHooksOnly"], managed=managed),
            Switch(keys=["strictPluginOnlyCustomization"], entry="hooks", managed=managed),
        ]


def _shell_tools(settings: Settings) -> list[str]:
    """The tools by which its agent may run a command."""
    if launcher.ON_WINDOWS or os.environ.get(_POWERSHELL_TOOL) or settings.get("env", _POWERSHELL_TOOL):
        return ["Bash", "PowerShell"]
    return ["Bash"]


def _wrap_status_line(settings: Settings) -> None:
    """Put onward in front of the user's own command, which still runs without it."""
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
        settings.advice.append(_CANNOT_PIPE)
        return
    if own is None:
        settings.put(["statusLine", "type"], "command")
    settings.put(["statusLine", "command"], command)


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


CONNECTOR = ClaudeCodeConnector()
