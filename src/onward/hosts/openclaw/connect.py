"""Connecting OpenClaw: a small plugin, its entry in `openclaw.json`, and the skills."""

import json
import os
from importlib import resources

from onward.hosts import launcher
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.plan import (
    combine,
    file_changes,
    has_folder_or_program,
    is_signed,
    name_taken,
    programs_in_plugin,
    skill_changes,
)
from onward.hosts.openclaw import HOST, config, state
from onward.hosts.protocols import Change, ConnectionHealth, Obstacle, Setup
from onward.model.errors import OnwardError
from onward.project.root import find_project
from onward.system import files

_ID = "onward"
_ENTRY = ("plugins", "entries", _ID)
_ALLOW = ("plugins", "allow")
_SIGNATURE = "// Written by `onward connect openclaw`"
_MANIFESTS = {
    "package.json": {
        "name": _ID,
        "version": "1.0.0",
        "type": "module",
        "openclaw": {"extensions": ["./index.js"]},
    },
    "openclaw.plugin.json": {
        "id": _ID,
        "activation": {"onStartup": True},
        "contracts": {"agentToolResultMiddleware": ["openclaw"]},
        "configSchema": {"type": "object", "additionalProperties": False},
    },
}


def is_installed() -> bool:
    return has_folder_or_program(state(), "openclaw")


def connect(workspace: str) -> Setup:
    """Plan the connection. OpenClaw says on each turn which folder its agent works in."""
    if _is_taken():
        return name_taken(_plugin(), "plugin")
    changes = _plugin_changes(install=True) + skill_changes(state("skills"), HOST, install=True)
    setup = combine(Setup(changes=changes), Settings.plan(config(), _enable))
    if setup.changes:
        restart = "Restart OpenClaw's gateway if it is running: `openclaw gateway restart`."
        setup.advice = [restart, *map(str, _workspace_problems())]
    return setup


def disconnect() -> Setup:
    skills = Setup(changes=skill_changes(state("skills"), HOST, install=False))
    if _is_taken():
        return skills
    return combine(Settings.plan(config(), _disable), Setup(changes=_plugin_changes(install=False)), skills)


def health() -> ConnectionHealth:
    """Whether the plugin is in place, and whether the settings let it see prompts."""
    if not _is_ours():
        return ConnectionHealth(connected=False)
    fixes = _fixes(Settings.read(config()))
    problems = [Obstacle("OpenClaw does not run onward's plugin.", f"{fix} in {config()}.") for fix in fixes]
    problems += _workspace_problems()
    programs = programs_in_plugin(_plugin("index.js"))
    return ConnectionHealth(connected=True, trusted=not fixes, problems=problems, programs=programs)


def _fixes(settings: Settings) -> list[str]:
    """What must change in the settings before the plugin can work."""
    fixes = []
    if settings.get("plugins", "enabled") is False:
        fixes.append("Set plugins.enabled to true")
    if _ID in settings.listed("plugins", "deny"):
        fixes.append("Take onward out of plugins.deny")
    allowed = settings.listed(*_ALLOW)
    if allowed and _ID not in allowed:
        fixes.append("Add onward to plugins.allow")
    if settings.get(*_ENTRY, "enabled") is False:
        fixes.append("Set plugins.entries.onward.enabled to true")
    if not settings.get(*_ENTRY, "hooks", "allowConversationAccess"):
        fixes.append("Set plugins.entries.onward.hooks.allowConversationAccess to true")
    if settings.get(*_ENTRY, "hooks", "allowPromptInjection") is False:
        fixes.append("Set plugins.entries.onward.hooks.allowPromptInjection to true")
    return fixes


def _enable(settings: Settings) -> None:
    if settings.get(*_ENTRY) is None:  # else the user may have switched it off
        settings.put(_ENTRY, {"enabled": True, "hooks": {"allowConversationAccess": True}})
    if settings.get(*_ALLOW):  # starting this list would shut out every other plugin
        settings.append(_ALLOW, _ID)


def _disable(settings: Settings) -> None:
    if settings.get(*_ALLOW) != [_ID]:  # and ending it would let every other plugin in
        settings.discard(_ALLOW, lambda name: name == _ID)
    settings.remove(_ENTRY)


def workspaces() -> list[str]:
    """The default agent's workspace, then the other agents'. None, if the settings cannot be read."""
    try:
        settings = Settings.read(config())
        chosen = settings.get("agents", "defaults", "workspace")
        agents = settings.get("agents", "entries") or settings.get("agents", "list")
    except OnwardError:
        return []
    folders = [chosen or os.environ.get("OPENCLAW_WORKSPACE_DIR") or state("workspace")]
    if isinstance(agents, dict):
        agents = list(agents.values())
    if isinstance(agents, list):
        for agent in agents:
            if isinstance(agent, dict) and "workspace" in agent:
                folders.append(agent["workspace"])
    return [os.path.expanduser(str(folder)) for folder in folders]


def _workspace_problems() -> list[Obstacle]:
    for folder in workspaces()[:1]:
        if not os.path.isdir(folder) or not find_project(folder).is_opted_in():
            return [
                Obstacle(f"OpenClaw works in {folder}, which has not opted in.", "Run `onward init` there.")
            ]
    return []


def _plugin(*parts: str) -> str:
    return state("extensions", _ID, *parts)


def _is_ours() -> bool:
    return is_signed(_plugin("index.js"), _SIGNATURE)


def _is_taken() -> bool:
    half_written = files.leftovers(_plugin("index.js"))  # by a connect that was killed
    return len(files.names_in(_plugin())) > len(half_written) and not _is_ours()


def _plugin_changes(*, install: bool) -> list[Change]:
    """The signed file comes first and goes last, so that an interrupted run is still recognised."""
    template = resources.files(__package__).joinpath("plugin.js").read_text("utf-8")
    contents = {"index.js": template.replace("__HOOK__", json.dumps([launcher.program("onward-hook"), HOST]))}
    for name, manifest in _MANIFESTS.items():
        contents[name] = json.dumps(manifest, indent=2) + "\n"
    changes = []
    if install:
        for name, content in contents.items():
            changes += file_changes(_plugin(name), content)
    else:
        for name in reversed(contents):
            changes += file_changes(_plugin(name), None)
    return changes
