"""Cursor's `hooks.json`, and the skills. Its allowlists are left to the user: their matching is untried."""

import os
import shutil

from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.hook_groups import HookFile
from onward.hosts.install.plan import combine, skill_changes
from onward.hosts.registry import HOSTS
from onward.system.user_dirs import home

HOST = HOSTS["cursor"]
_EVENTS = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "preCompact", "stop", "sessionEnd")
_UNTRIED = (
    "This connection follows Cursor's documents, and is untested. `onward doctor` tells if its hooks run."
)


def is_installed() -> bool:
    return os.path.isdir(HOST.path()) or any(map(shutil.which, ("cursor", "cursor-agent")))


def connect(workspace: str) -> Setup:
    hooks = _hooks().connect()
    return combine(hooks, _skills(install=True), Setup(advice=[_UNTRIED] if hooks.changes else []))


def disconnect() -> Setup:
    return combine(_hooks().disconnect(), _skills(install=False))


def health() -> ConnectionHealth:
    """Whether the hooks are in place. The user's own need no trust step."""
    return _hooks().health()


def _hooks() -> HookFile:
    return HookFile(
        host=HOST.name,
        path=HOST.path("hooks.json"),
        timeouts=dict.fromkeys(_EVENTS, 10),
        matchers={"postToolUse": "Read|Write"},
        grouped=False,
        version=1,
    )


def _skills(*, install: bool) -> Setup:
    return Setup(changes=skill_changes(home(".agents", "skills"), install, host=HOST.name))
