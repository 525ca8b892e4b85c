"""Cursor's `hooks.json`, and the skills. Its allowlists are left to the user: their matching is untried."""

from onward.hosts.cursor import EVENTS, HOST
from onward.hosts.install.hook_file import HookFile
from onward.hosts.install.plan import combine, has_folder_or_program, shared_skills
from onward.hosts.protocols import ConnectionHealth, Setup
from onward.hosts.registry import HOSTS

_ADVICE = (
    "This connection follows Cursor's documents, and is untested. `onward doctor` tells if its hooks run."
)


def is_installed() -> bool:
    return has_folder_or_program(HOSTS[HOST].path(), "cursor", "cursor-agent")


def connect(workspace: str) -> Setup:
    hooks = _hook_file().connect()
    if hooks.changes:
        hooks.advice = [_ADVICE]
    return combine(hooks, shared_skills(HOST, install=True))


def disconnect() -> Setup:
    return combine(_hook_file().disconnect(), shared_skills(HOST, install=False))


def health() -> ConnectionHealth:
    return _hook_file().health()


def _hook_file() -> HookFile:
    return HookFile(
        host=HOST,
        path=HOSTS[HOST].path("hooks.json"),
        timeouts=dict.fromkeys(EVENTS, 10),
        matchers={"postToolUse": "Read|Write"},
        grouped=False,
        version=1,
    )
