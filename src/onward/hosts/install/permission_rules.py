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
    """Add the rules. Call it before adding the hooks: a rule found without them is noted as the user's."""
    for name, (ending, own) in _LISTS.items():
        present = _onward_rules(settings, name)
        if present and not our_handlers(settings):
            settings.receipt[own] = present
        verbs = launcher.ALLOWED_VERBS if name == "allow" else launcher.VERBS_WITH_ALL
        rules = [f"{tool}({start} {ending})" for tool in tools for start in launcher.allowed_commands(verbs)]
        for rule in rules:
            settings.append(("permissions", name), rule)
        # Any other is an earlier installation's.
        _remove(settings, name, keep=[*rules, *settings.receipt.get(own, [])])


def remove_verbs(settings: Settings) -> None:
    """Remove the rules that `allow_verbs` added."""
    for name, (_, own) in reversed(_LISTS.items()):
        _remove(settings, name, keep=settings.receipt.pop(own, []))


def _remove(settings: Settings, name: str, keep: Sequence[str]) -> None:
    unwanted = [rule for rule in _onward_rules(settings, name) if rule not in keep]
    settings.discard(("permissions", name), lambda rule: rule in unwanted)


def _onward_rules(settings: Settings, name: str) -> list[str]:
    pattern = _VERB + re.escape(f"{_LISTS[name][0]})")
    rules = settings.listed("permissions", name)
    return [rule for rule in rules if isinstance(rule, str) and re.fullmatch(pattern, rule)]
