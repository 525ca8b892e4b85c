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
from onward.hosts.install.hook_groups import our_handlers, programs_of
from onward.hosts.install.json_settings import read_settings
from onward.hosts.install.plan import combine, file_changes, is_signed, name_taken, shared_skills
from onward.hosts.install.switches import switched_off_in

HOST = "gemini-cli"
_NAME = "onward"
_DESCRIPTION = "Briefs each session on where work stands."
_HEADING = "# Written by `onward connect gemini-cli`, and removed by `onward disconnect gemini-cli`."
_SIGNATURES = {"gemini-extension.json": _DESCRIPTION, "hooks.json": "onward-hook", "onward.toml": _HEADING}
_TIMEOUT_MS = 10_000
_MATCHERS = {"AfterTool": {"matcher": "^(read_file|replace|write_file|run_shell_command)$"}}
_SWITCH = Switch(files=[".gemini/settings.json"], keys=["hooksConfig", "enabled"], off=False)


def is_installed() -> bool:
    """Whether this user seems to have Gemini CLI. Antigravity also makes a `.gemini` folder."""
    return os.path.isdir(home(".gemini", "tmp")) or shutil.which("gemini") is not None


def connect(workspace: str) -> Setup:
    if taken := next(filter(_is_foreign, _files()), ""):
        return name_taken(taken, "file")
    changes = [change for path, content in _files().items() for change in file_changes(path, content)]
    return combine(Setup(changes=changes), shared_skills(HOST, install=True))


def disconnect() -> Setup:
    ours = [path for path in reversed(_files()) if not _is_foreign(path)]
    changes = [change for path in ours for change in file_changes(path, None)]
    return combine(Setup(changes=changes), shared_skills(HOST, install=False))


def health() -> ConnectionHealth:
    """Whether the extension is in place and switched on. Its hooks need no trust step."""
    if not is_signed(hooks := _extensions(_NAME, "hooks", "hooks.json"), "onward-hook"):
        return ConnectionHealth(connected=False)
    path = home(".gemini", "settings.json")
    problems = switched_off_in(_SWITCH, path)
    if _NAME in read_settings(path).listed("hooksConfig", "disabled"):
        problems.append(("onward's hooks are switched off.", "Run `/hooks enable onward` in Gemini CLI."))
    overrides = read_settings(_extensions("extension-enablement.json")).listed(_NAME, "overrides")
    if disabled := [rule[1:] for rule in overrides if str(rule).startswith("!")]:
        problem = f"onward's extension is switched off in {', '.join(disabled)}."
        problems.append((problem, "Run `gemini extensions enable onward`."))
    programs = programs_of(our_handlers(read_settings(hooks)))
    return ConnectionHealth(connected=True, problems=problems, switches=[_SWITCH], programs=programs)


def _extensions(*parts: str) -> str:
    return home(".gemini", "extensions", *parts)


def _is_foreign(path: str) -> bool:
    """A user may have their own policy for onward, under the obvious name."""
    return os.path.lexists(path) and not is_signed(path, _SIGNATURES[os.path.basename(path)])


def _files() -> dict[str, str]:
    """Hooks in an extension also run in a folder that the user has not trusted; those in settings do not."""
    manifest = {"name": _NAME, "version": "1.0.0", "description": _DESCRIPTION}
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
    return f"{_HEADING}\n" + tomlkit.dumps({"rule": [rule, asking]})
