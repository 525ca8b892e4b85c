"""Codex's user hooks and skills. It needs no permission rule: saving and reading stay inside its sandbox.

Whether the user has trusted the hooks is only ever read, never written.
"""

import hashlib
import json
import os
import re
import tomllib
from typing import Any

from onward.hosts import launcher
from onward.hosts.codex import HOST
from onward.hosts.install.hook_file import Handler, HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.install.settings import value_at
from onward.hosts.install.switches import system_folder
from onward.hosts.protocols import ConnectionHealth, Obstacle, Setup, Switch
from onward.hosts.registry import HOSTS
from onward.migrations.hosts import OLD_CODEX_SKILLS
from onward.system import files
from onward.system.hook_log import last_runs
from onward.system.user_dirs import home

_path = HOSTS[HOST].path
# Changing a timeout revokes every user's trust. Codex 0.177 allows Interrupt and SessionEnd 3 s at most.
_TIMEOUTS = {
    "SessionStart": 10,
    "UserPromptSubmit": 10,
    "Stop": 10,
    "Interrupt": 3,
    "SessionEnd": 3,
    "PostToolUse": 5,
    "SubagentStart": 10,
}
_TRUST_STEP = 'Start `codex` and trust onward\'s hooks at "Hooks need review"; until then Codex skips them.'
_REVIEW_AGAIN = "Codex will ask you to review the hooks that came after onward's, since they move up."


class CodexConnector(HookFile):
    host = HOST
    programs = ("codex",)
    file = ("hooks.json",)
    timeouts = _TIMEOUTS
    tools = "Bash|apply_patch"  # it reads files through its shell
    is_filtered = True
    needs_trust = True

    def connect(self, workspace: str) -> Setup:
        """Plan the connection. Trusting the hooks is left to the user."""
        setup = super().connect(workspace)
        is_changed = any(change.path == self.path for change in setup.changes)
        if is_changed or setup.by_hand or not self.health().trusted:
            setup.advice = [*setup.advice, _TRUST_STEP]
        return setup

    def remove(self, settings: Settings) -> None:
        if any(settings.get("hooks", ours.event, ours.group + 1) for ours in our_handlers(settings)):
            settings.advice.append(_REVIEW_AGAIN)
        super().remove(settings)

    def health(self) -> ConnectionHealth:
        found = super().health()
        if found.connected:
            found.trusted, trust_problems = _trust()
            found.problems = [*found.problems, *trust_problems]
        return found

    def skills(self, *, install: bool) -> Setup:
        setup = super().skills(install=install)
        old_folder = _path(OLD_CODEX_SKILLS)
        if os.path.realpath(old_folder) == os.path.realpath(home(".agents", "skills")):
            return setup
        return combine(setup, Setup(changes=skill_changes(old_folder, HOST, install=False)))

    def file_problems(self) -> list[Obstacle]:
        problems = plain_json_problems(self.path, takes_bom=False)
        unknown = Settings.read(self.path).get().keys() - {"hooks", "description"}
        if unknown:
            message = f"It ignores all of {self.path}, because of the key {min(unknown)}."
            problems.append(Obstacle(message, "Remove that key."))
        return problems

    def switches(self) -> list[Switch]:
        folder = system_folder(linux="/etc/codex", macos="/etc/codex", windows="C:/ProgramData/OpenAI/Codex")
        requirements = os.path.join(folder, "requirements.toml")
        managed_folder = _path() if launcher.ON_WINDOWS else folder
        managed = [requirements, os.path.join(managed_folder, "managed_config.toml")]
        user = [_path("config.toml"), os.path.join(folder, "config.toml")]
        project = [".codex/config.toml"]
        return [
            Switch(keys=["allow_managed_hooks_only"], managed=[requirements]),
            Switch(keys=["features", "hooks"], off=False, managed=managed, user=user, project=project),
            Switch(keys=["features", "codex_hooks"], off=False, managed=managed, user=user, project=project),
        ]


def _trust() -> tuple[bool | None, list[Obstacle]]:
    """Whether all of onward's hooks are trusted, and what keeps them from running."""
    config_path = _path("config.toml")
    try:
        config = tomllib.loads(files.read_text(config_path)) if os.path.exists(config_path) else {}
    except tomllib.TOMLDecodeError as error:
        return None, [Obstacle(f"{config_path} is not valid TOML ({error}).", "Correct it.")]
    handlers = our_handlers(Settings.read(_path("hooks.json")))
    states = [_recorded_state(config, handler) for handler in handlers]
    hashes = [value_at(state, "trusted_hash") for state in states]
    trusted = hashes == [_hash(handler) for handler in handlers]
    if not trusted and all(hashes):
        # A later Codex may hash differently, so a hook that has run since the file changed is proof too.
        trusted = last_runs().get((HOST, "SessionStart"), 0) > os.path.getmtime(_path("hooks.json"))
    problems = []
    if not trusted:
        problems.append(Obstacle("It does not trust onward's hooks yet.", _TRUST_STEP))
    if any(value_at(state, "enabled") is False for state in states):
        message = "One of onward's hooks is switched off."
        problems.append(Obstacle(message, "Switch it on with /hooks in Codex."))
    return trusted, problems


def _recorded_state(config: dict[str, Any], handler: Handler) -> Any:
    """What Codex has noted of a hook, which it knows by its file and its position there."""
    place = f"{_snake_case(handler.event)}:{handler.group}:{handler.index}"
    resolved = os.path.join(os.path.realpath(_path()), "hooks.json")
    states = value_at(config, "hooks", "state")
    return value_at(states, f"{_path('hooks.json')}:{place}") or value_at(states, f"{resolved}:{place}")


def _hash(handler: Handler) -> str:
    """A hook's hash, as Codex 0.177 works it out."""
    identity = {"event_name": _snake_case(handler.event), "hooks": [{"async": False, **handler.entry}]}
    if handler.matcher:
        identity["matcher"] = handler.matcher
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode(errors="replace")).hexdigest()


def _snake_case(event: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", event).lower()


CONNECTOR = CodexConnector()
