"""Connecting Hermes: shell hooks in `config.yaml`, the skills, and a project for its gateway."""

import os
import shlex
from typing import Any

from onward.hosts import hermes, launcher
from onward.hosts.hermes import EVENTS, HOST, WORKSPACE_FILE, home
from onward.hosts.install import json_settings
from onward.hosts.install.plan import combine, file_changes, has_folder_or_program, skill_changes
from onward.hosts.install.yaml_settings import Settings
from onward.hosts.protocols import ConnectionHealth, Obstacle, Setup
from onward.project.root import find_project

_TIMEOUT_SECONDS = 10
_CONSENT = "Start `hermes` in a terminal and allow onward's hooks; then restart its gateway, if you run one."


def is_installed() -> bool:
    return has_folder_or_program(home(), "hermes")


def connect(workspace: str) -> Setup:
    """Plan the connection. Consent to the hooks is the user's to give."""
    hooks = Settings.plan(home("config.yaml"), _add_hooks)
    if hooks.changes:
        hooks.advice = [f"Hermes skips new hooks until you agree. {_CONSENT}"]
    skills = Setup(changes=skill_changes(home("skills"), HOST, install=True))
    return combine(hooks, skills, _record_workspace(workspace))


def disconnect() -> Setup:
    changes = skill_changes(home("skills"), HOST, install=False) + file_changes(home(WORKSPACE_FILE), None)
    return combine(Settings.plan(home("config.yaml"), _remove_hooks), Setup(changes=changes))


def health() -> ConnectionHealth:
    """Whether the hooks are in place, and whether the user has agreed to each."""
    settings = Settings.read(home("config.yaml"))
    hooks = []
    for event in EVENTS:
        hooks += [(event, hook["command"]) for hook in _ours(settings, event)]
    if not hooks:
        return ConnectionHealth(connected=False)
    approvals = json_settings.Settings.read(home("shell-hooks-allowlist.json")).listed("approvals")
    approved = [(each.get("event"), each.get("command")) for each in approvals if isinstance(each, dict)]
    agrees_to_all = str(settings.get("hooks_auto_accept")).lower() in ("true", "yes", "on")
    trusted = agrees_to_all or all(hook in approved for hook in hooks)
    problems = []
    if not trusted:
        problems.append(Obstacle("Hermes skips onward's hooks until you agree to them.", _CONSENT))
    workspace = hermes.workspace()
    if workspace and not _is_project(workspace):
        fix = "Run `onward connect hermes` in the project that they should work on."
        problems.append(Obstacle(f"Hermes's chats and jobs find no project in {workspace}.", fix))
    return ConnectionHealth(
        connected=True,
        trusted=trusted,
        problems=problems,
        off_variables=["HERMES_SAFE_MODE"],
        programs=[launcher.hook_program_in(command) for _, command in hooks],
    )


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
    """Record the project for chats and jobs, unless there is one: a later `init` must not move them."""
    path = home(WORKSPACE_FILE)
    recorded = hermes.workspace()
    if not workspace or workspace == recorded:
        return Setup()
    changes = []
    if not _is_project(recorded):
        recorded = workspace
        changes = file_changes(path, f"{workspace}\n")
    advice = (
        f"Hermes's direct chats and scheduled jobs are briefed on {recorded}; "
        f"to change that, edit {path}, and to end it, run `onward disconnect hermes`."
    )
    return Setup(changes=changes, advice=[advice])


def _is_project(folder: str) -> bool:
    return os.path.isdir(folder) and find_project(folder).is_opted_in()
