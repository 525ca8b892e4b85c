"""Permission rules in Claude Code's syntax: the verbs that agents run unasked, and the flag that asks."""

import re
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.install.hook_groups import our_handlers
from onward.hosts.install.json_settings import Settings

_VERB = rf"""(?:Bash|PowerShell)\((?:.*/)?onward(?:\.exe)?['"]? (?:{"|".join(launcher.ALLOWED_VERBS)}) """
# Each list, with what follows the verb in our rules, and the receipt's name for such rules of the user's own.
_LISTS = {"allow": ("*", "rules"), "ask": ("*--all*", "ask rules")}


def allow_verbs(settings: Settings, tools: Sequence[str] = ("Bash",)) -> None:
    """Add the rules, before the hooks: without those, any rule that is there already is the user's."""
    for name, (ending, own) in _LISTS.items():
        present = _our_kind(settings, name)
        if present and not our_handlers(settings):
            settings.receipt[own] = present
        verbs = launcher.ALLOWED_VERBS if name == "allow" else launcher.VERBS_WITH_ALL
        rules = [f"{tool}({start} {ending})" for tool in tools for start in launcher.allowed_commands(verbs)]
        for rule in rules:
            settings.append(("permissions", name), rule)
        # Any other is an earlier installation's.
        outdated = set(present) - {*rules, *settings.receipt.get(own, [])}
        settings.discard(("permissions", name), list(outdated).__contains__)


def remove_verbs(settings: Settings) -> None:
    """Remove the rules that `allow_verbs` added."""
    for name, (_, own) in reversed(_LISTS.items()):
        ours = set(_our_kind(settings, name)) - set(settings.receipt.pop(own, []))
        settings.discard(("permissions", name), list(ours).__contains__)


def _our_kind(settings: Settings, name: str) -> list[str]:
    pattern = _VERB + re.escape(f"{_LISTS[name][0]})")
    rules = settings.listed("permissions", name)
    return [rule for rule in rules if isinstance(rule, str) and re.fullmatch(pattern, rule)]
