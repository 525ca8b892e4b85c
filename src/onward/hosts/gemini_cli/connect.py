"""Connecting Gemini CLI: an extension, a policy file and the skills. Its settings are never edited."""

import json
import os

import tomlkit

from onward.hosts import launcher
from onward.hosts.command_line import powershell_word
from onward.hosts.gemini_cli import EVENTS, HOST, home
from onward.hosts.install.hook_file import our_handlers
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.plan import (
    combine,
    file_changes,
    has_folder_or_program,
    is_signed,
    name_taken,
    shared_skills,
)
from onward.hosts.install.switches import system_folder, system_settings
from onward.hosts.protocols import ConnectionHealth, Obstacle, Setup, Switch

_NAME = "onward"
_DESCRIPTION = "Briefs each session on where work stands."
_HEADING = "# Written by `onward connect gemini-cli`, and removed by `onward disconnect gemini-cli`."
_SIGNATURES = {"gemini-extension.json": _DESCRIPTION, "hooks.json": "onward-hook", "onward.toml": _HEADING}
_TIMEOUT_MS = 10_000
_MATCHERS = {"AfterTool": {"matcher": "^(read_file|replace|write_file|run_shell_command)$"}}


def is_installed() -> bool:
    """Whether this user seems to have Gemini CLI. Antigravity also makes a `.gemini` folder."""
    return has_folder_or_program(home(".gemini", "tmp"), "gemini")


def connect(workspace: str) -> Setup:
    changes = []
    for path, content in _files().items():
        if _is_foreign(path):
            return name_taken(path, "file")
        changes += file_changes(path, content)
    return combine(Setup(changes=changes), shared_skills(HOST, install=True))


def disconnect() -> Setup:
    changes = []
    for path in reversed(_files()):
        if not _is_foreign(path):
            changes += file_changes(path, None)
    return combine(Setup(changes=changes), shared_skills(HOST, install=False))


def health() -> ConnectionHealth:
    """Whether the extension is in place and switched on. Its hooks need no trust step."""
    hooks = _extensions(_NAME, "hooks", "hooks.json")
    if not is_signed(hooks, "onward-hook"):
        return ConnectionHealth(connected=False)
    problems = []
    if _NAME in Settings.read(home(".gemini", "settings.json")).listed("hooksConfig", "disabled"):
        fix = "Run `/hooks enable onward` in Gemini CLI."
        problems.append(Obstacle("onward's hooks are switched off.", fix))
    overrides = Settings.read(_extensions("extension-enablement.json")).listed(_NAME, "overrides")
    disabled = [rule[1:] for rule in overrides if str(rule).startswith("!")]
    if disabled:
        message = f"onward's extension is switched off in {', '.join(disabled)}."
        problems.append(Obstacle(message, "Run `gemini extensions enable onward`."))
    programs = [handler.program for handler in our_handlers(Settings.read(hooks))]
    return ConnectionHealth(connected=True, problems=problems, switches=_switches(), programs=programs)


def _switches() -> list[Switch]:
    folder = system_folder(
        linux="/etc/gemini-cli",
        macos="/Library/Application Support/GeminiCli",
        windows="C:/ProgramData/gemini-cli",
    )
    managed, defaults = system_settings("GEMINI_CLI", folder)
    user = [home(".gemini", "settings.json"), defaults]
    project = [".gemini/settings.json"]
    return [
        Switch(keys=["hooksConfig", "enabled"], off=False, managed=[managed], user=user, project=project),
        Switch(keys=["hooksConfig", "disabled"], entry=_NAME, managed=[managed, defaults], project=project),
    ]


def _extensions(*parts: str) -> str:
    return home(".gemini", "extensions", *parts)


def _is_foreign(path: str) -> bool:
    """Whether a file is somebody else's. A user may have their own policy under the obvious name."""
    return os.path.lexists(path) and not is_signed(path, _SIGNATURES[os.path.basename(path)])


def _files() -> dict[str, str]:
    """The files. Unlike hooks in settings, an extension's also run in a folder that is not trusted."""
    manifest = {"name": _NAME, "version": "1.0.0", "description": _DESCRIPTION}
    hook = {"type": "command", "name": _NAME, "command": _hook_command(), "timeout": _TIMEOUT_MS}
    hooks = {"hooks": {event: [{**_MATCHERS.get(event, {}), "hooks": [hook]}] for event in EVENTS}}
    return {
        _extensions(_NAME, "gemini-extension.json"): json.dumps(manifest, indent=2) + "\n",
        _extensions(_NAME, "hooks", "hooks.json"): json.dumps(hooks, indent=2) + "\n",
        home(".gemini", "policies", f"{_NAME}.toml"): _policy(),
    }


def _hook_command() -> str:
    """A command that cannot fail. One that does, as a missing hook would, swallows the prompt (0.72)."""
    if not launcher.ON_WINDOWS:
        return launcher.hook_command(HOST)
    program = powershell_word(launcher.program("onward-hook"))
    return f"try {{ & {program} {HOST} 2>$null }} catch {{}}; exit 0"  # the host runs PowerShell there


def _policy() -> str:
    """The permission rule, which an extension may not hold. Any rule of the user's own outranks it."""
    rule = {
        "toolName": "run_shell_command",
        "commandPrefix": tomlkit.item(launcher.allowed_commands()).multiline(True),
        "decision": "allow",
        "priority": 0,
        "modes": ["default", "autoEdit"],
    }
    return f"{_HEADING}\n" + tomlkit.dumps({"rule": [rule]})
