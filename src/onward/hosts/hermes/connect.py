"""Connecting Hermes: shell hooks in `config.yaml`, the skills, and a project for its gateway."""

import os
import shlex
import shutil
from typing import Any

from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.hermes import paths
from onward.hosts.hermes.paths import HOST, WORKSPACE_FILE, home
from onward.hosts.hermes.wire import EVENTS
from onward.hosts.install import json_settings
from onward.hosts.install.plan import combine, file_changes, skill_changes
from onward.hosts.install.yaml_settings import Settings, edit_settings, read_settings
from onward.project.root import find_project

_TIMEOUT_SECONDS = 10
_CONSENT = "Start `hermes` in a terminal and allow onward's hooks; then restart its gateway, if you run one."


def is_installed() -> bool:
    return os.path.isdir(home()) or shutil.which("hermes") is not None


def connect(workspace: str) -> Setup:
    """Plan the connection. Consent to the hooks is the user's to give."""
    hooks = edit_settings(home("config.yaml"), _add_hooks)
    consent = [f"Hermes skips new hooks until you agree. {_CONSENT}"] if hooks.changes else []
    skills = Setup(changes=skill_changes(home("skills"), True, host=HOST), advice=consent)
    return combine(hooks, skills, _record_workspace(workspace))


def disconnect() -> Setup:
    changes = skill_changes(home("skills"), False, host=HOST) + file_changes(home(WORKSPACE_FILE), None)
    return combine(edit_settings(home("config.yaml"), _remove_hooks), Setup(changes=changes))


def health() -> ConnectionHealth:
    """Whether the hooks are in place, and whether the user has agreed to each."""
    settings = read_settings(home("config.yaml"))
    hooks = {(event, hook["command"]) for event in EVENTS for hook in _ours(settings, event)}
    if not hooks:
        return ConnectionHealth(connected=False)
    approvals = json_settings.read_settings(home("shell-hooks-allowlist.json")).listed("approvals")
    approved = [(each.get("event"), each.get("command")) for each in approvals if isinstance(each, dict)]
    agrees_to_all = str(settings.get("hooks_auto_accept")).lower() in ("true", "yes", "on")
    trusted = agrees_to_all or all(hook in approved for hook in hooks)
    problems = [] if trusted else [("Hermes skips onward's hooks until you agree to them.", _CONSENT)]
    if paths.workspace() and not _is_project(paths.workspace()):
        fix = "Run `onward connect hermes` in the project that they should work on."
        problems.append((f"Hermes's chats and jobs find no project in {paths.workspace()}.", fix))
    programs = [launcher.hook_program_in(command) for _, command in hooks]
    return ConnectionHealth(connected=True, trusted=trusted, problems=problems, programs=programs)


def _add_hooks(settings: Settings) -> None:
    # Hermes splits the command by POSIX rules on every system, and runs it without a shell.
    command = shlex.join([launcher.program("onward-hook"), HOST])
    for event in reversed(EVENTS):
        if [hook["command"] for hook in _ours(settings, event)] != [command]:
            settings.discard(["hooks", event], _is_ours)
            settings.add(["hooks", event], {"command": command, "timeout": _TIMEOUT_SECONDS})


def _remove_hooks(settings: Settings) -> None:
    for event in EVENTS:
        settings.discard(["hooks", event], _is_ours)


def _ours(settings: Settings, event: str) -> list[dict[str, Any]]:
    return list(filter(_is_ours, settings.listed("hooks", event)))


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(launcher.hook_program_in(hook.get("command")))


def _record_workspace(workspace: str) -> Setup:
    """The first project stays: `onward init` in another must not move the chats there."""
    path, recorded = home(WORKSPACE_FILE), paths.workspace()
    if not workspace or workspace == recorded:
        return Setup()
    kept = recorded if _is_project(recorded) else workspace
    return Setup(
        changes=file_changes(path, f"{kept}\n") if kept == workspace else [],
        advice=[
            f"Hermes's chats and scheduled jobs, group chats included, are briefed on {kept}; "
            f"to change that, edit {path}, and to end it, run `onward disconnect hermes`."
        ],
    )


def _is_project(folder: str) -> bool:
    return os.path.isdir(folder) and find_project(folder).is_opted_in()
