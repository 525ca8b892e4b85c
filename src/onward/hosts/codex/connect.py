"""Codex's user hooks and skills. It needs no permission rule: saving and reading stay inside its sandbox."""

import os
import shutil

from onward.hosts.codex.trust import TRUST_STEP, assess_trust
from onward.hosts.events import Change, ConnectionHealth, Setup, Switch
from onward.hosts.install.hook_groups import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems, read_settings
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.install.switches import switched_off_in
from onward.hosts.registry import HOSTS
from onward.model.record import replace
from onward.system.user_dirs import home

HOST = HOSTS["codex"]
# Changing a timeout revokes every user's trust. Codex 0.177 allows the last two events 3 s at most.
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 10, "Interrupt": 3, "SessionEnd": 3}
_EXTRAS = {"PostToolUse": 5, "SubagentStart": 10}
# Codex reads files through its shell.
_MATCHERS = {"PostToolUse": "Bash|apply_patch"}
_SWITCH = Switch(files=[".codex/config.toml"], keys=["features", "hooks"], off=False)


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or shutil.which("codex") is not None


def connect(workspace: str) -> Setup:
    """Plan the connection. Trusting the hooks is left to the user."""
    hooks = _hooks().connect()
    advice = [] if hooks.by_hand else [" ".join(obstacle) for obstacle in _obstacles()]
    if hooks.changes or hooks.by_hand or not health().trusted:
        advice.append(TRUST_STEP)
    return combine(hooks, Setup(changes=_skills(True), advice=advice))


def disconnect() -> Setup:
    advice = []

    def edit(settings: Settings) -> None:
        if any(settings.get("hooks", ours.event, ours.group + 1) for ours in our_handlers(settings)):
            advice.append(
                "Codex will ask you to review the hooks that came after onward's, since they move up."
            )

    hooks = _hooks().disconnect(edit)
    return combine(hooks, Setup(changes=_skills(False), advice=advice))


def health() -> ConnectionHealth:
    """Whether the hooks are in place, and whether the user has trusted them."""
    hooks = _hooks()
    if not (found := hooks.health()).connected:
        return found
    config = HOST.path("config.toml")
    trusted, problems = assess_trust(config, hooks.path, our_handlers(read_settings(hooks.path)))
    problems = [*found.problems, *_obstacles(), *problems, *switched_off_in(_SWITCH, config)]
    return replace(found, trusted=trusted, problems=problems, switches=[_SWITCH])


def _hooks() -> HookFile:
    return HookFile(
        host=HOST.name, path=HOST.path("hooks.json"), timeouts=_TIMEOUTS | _EXTRAS, matchers=_MATCHERS
    )


def _skills(install: bool) -> list[Change]:
    """They go where other hosts' do: Codex lists that folder and its own, and would show two copies."""
    shared, own = home(".agents", "skills"), HOST.path("skills")
    is_same = os.path.realpath(shared) == os.path.realpath(own)
    return [
        *skill_changes(shared, install, host=HOST.name),
        *([] if is_same else skill_changes(own, False, host=HOST.name)),
    ]


def _obstacles() -> list[tuple[str, str]]:
    """What else in the file keeps Codex 0.177 from reading it."""
    path = HOST.path("hooks.json")
    problems = plain_json_problems(path, takes_bom=False)
    if unknown := sorted(read_settings(path).get().keys() - {"hooks", "description"}):
        problems.append((f"It ignores all of {path}, because of the key {unknown[0]}.", "Remove that key."))
    return problems
