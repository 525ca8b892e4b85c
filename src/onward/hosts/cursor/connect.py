"""Cursor's `hooks.json`, and the skills. Its allowlists are left to the user: their matching is untried."""

from onward.hosts.install.hook_connector import HookConnector
from onward.hosts.install.hook_groups import HookFile
from onward.hosts.registry import HOSTS

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "preCompact", "stop", "sessionEnd")

CONNECTOR = HookConnector(
    programs=("cursor", "cursor-agent"),
    hooks=lambda: HookFile(
        host="cursor",
        path=HOSTS["cursor"].path("hooks.json"),
        timeouts=dict.fromkeys(_EVENTS, 10),
        matchers={"postToolUse": "Read|Write"},
        grouped=False,
        version=1,
    ),
    advice=(
        "This connection follows Cursor's documents, and is untested. `onward doctor` tells if its hooks run."
    ),
)
