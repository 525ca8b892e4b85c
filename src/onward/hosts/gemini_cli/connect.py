"""Connecting Gemini CLI: an extension, a policy file and the skills. Its settings are never edited."""

import json
import os
import shutil

import tomlkit

from onward.hosts import launcher
from onward.hosts.command_line import powershell_word
from onward.hosts.events import ConnectionHealth, Setup, Switch
from onward.hosts.gemini_cli.folders import home
from onward.hosts.gemini_cli.wire import EVENTS
from onward.hosts.install.json_settings import read_settings
from onward.hosts.install.plan import file_changes, skill_changes

HOST = "gemini-cli"
_NAME = "onward"
_TIMEOUT_MS = 10_000
_MATCHERS = {"AfterTool": {"matcher": "^(read_file|replace|write_file|run_shell_command)$"}}
_SWITCH = Switch(files=[".gemini/settings.json"], keys=["hooksConfig", "enabled"], off=False)


def is_installed() -> bool:
    """Whether this user seems to have Gemini CLI. Antigravity also makes a `.gemini` folder."""
    return os.path.isdir(home(".gemini", "tmp")) or shutil.which("gemini") is not None


def connect(workspace: str) -> Setup:
    changes = [change for path, content in _files().items() for change in file_changes(path, content)]
    return Setup(changes=changes + skill_changes(home(".agents", "skills"), True, host=HOST))


def disconnect() -> Setup:
    changes = [change for path in reversed(_files()) for change in file_changes(path, None)]
    return Setup(changes=changes + skill_changes(home(".agents", "skills"), False, host=HOST))


def health() -> ConnectionHealth:
    """Whether the extension is in place and switched on. Its hooks need no trust step."""
    if not os.path.isfile(_extensions(_NAME, "hooks", "hooks.json")):
        return ConnectionHealth(connected=False)
    problems = []
    path = home(".gemini", "settings.json")
    settings = read_settings(path)
    if settings.get("hooksConfig", "enabled") is False:
        problems.append(("All its hooks are switched off.", f"Remove hooksConfig.enabled from {path}."))
    if _NAME in settings.listed("hooksConfig", "disabled"):
        problems.append(("onward's hooks are switched off.", "Run `/hooks enable onward` in Gemini CLI."))
    overrides = read_settings(_extensions("extension-enablement.json")).listed(_NAME, "overrides")
    if disabled := [rule[1:] for rule in overrides if str(rule).startswith("!")]:
        problem = f"onward's extension is switched off in {', '.join(disabled)}."
        problems.append((problem, "Run `gemini extensions enable onward`."))
    return ConnectionHealth(connected=True, problems=problems, switches=[_SWITCH])


def _extensions(*parts: str) -> str:
    return home(".gemini", "extensions", *parts)


def _files() -> dict[str, str]:
    """Hooks in an extension also run in a folder that the user has not trusted; those in settings do not."""
    manifest = {"name": _NAME, "version": "1.0.0", "description": "Briefs each session on where work stands."}
    hook = {"type": "command", "name": _NAME, "command": _hook_command(), "timeout": _TIMEOUT_MS}
    hooks = {"hooks": {event: [{**_MATCHERS.get(event, {}), "hooks": [hook]}] for event in EVENTS}}
    return {
        _extensions(_NAME, "gemini-extension.json"): json.dumps(manifest, indent=2) + "\n",
        _extensions(_NAME, "hooks", "hooks.json"): json.dumps(hooks, indent=2) + "\n",
        home(".gemini", "policies", f"{_NAME}.toml"): _policy(),
    }


def _hook_command() -> str:
    """A hook that fails, as a missing one does, swallows the user's prompt (0.72)."""
    if not launcher.ON_WINDOWS:
        return launcher.hook_command(HOST)
    program = powershell_word(launcher.program("onward-hook"))
    return f"try {{ & {program} {HOST} 2>$null }} catch {{}}; exit 0"  # the host runs PowerShell there


def _policy() -> str:
    """An extension may not allow commands. At the lowest priority, any rule of the user's own wins."""
    rule = {
        "toolName": "run_shell_command",
        "commandPrefix": tomlkit.item(launcher.allowed_commands()).multiline(True),
        "decision": "allow",
        "priority": 0,
        "modes": ["default", "autoEdit"],
    }
    asking = {
        "toolName": "run_shell_command",
        "commandRegex": rf".*onward\S* (?:{'|'.join(launcher.VERBS_WITH_ALL)}) .*--all",
        "decision": "ask_user",
        "priority": 1,
        "modes": ["default", "autoEdit"],
    }
    heading = "# Written by `onward connect gemini-cli`, and removed by `onward disconnect gemini-cli`.\n"
    return heading + tomlkit.dumps({"rule": [rule, asking]})
