"""Permission rules in Claude Code's syntax, for the verbs that agents run unasked. A denial outranks them."""

import re
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.install.hook_file import our_handlers
from onward.hosts.install.json_settings import Settings
from onward.migrations.hosts import FORMERLY_ALLOWED_VERBS, OLD_ASK_RULE, OLD_ASK_RULES_KEY

_ONWARD = r"""(?:Bash|PowerShell)\((?:.*/)?onward(?:\.exe)?['"]? """
_ALLOW_RULE = rf"(?:{'|'.join([*launcher.ALLOWED_VERBS, *FORMERLY_ALLOWED_VERBS])}) \*\)"
_USERS_OWN = "rules"  # the key under which the receipt keeps such rules that were there before


def allow_verbs(settings: Settings, tools: Sequence[str]) -> None:
    """Add the rules. Call it before adding the hooks: a rule found without them is noted as the user's."""
    if not our_handlers(settings):
        for name, ending, key in (
            ("allow", _ALLOW_RULE, _USERS_OWN),
            ("ask", OLD_ASK_RULE, OLD_ASK_RULES_KEY),
        ):
            present = _onward_rules(settings, name, ending)
            if present:
                settings.receipt[key] = present
    rules = []
    for tool in tools:
        rules += [f"{tool}({start} *)" for start in launcher.allowed_commands()]
    for rule in rules:
        settings.append(("permissions", "allow"), rule)
    # Any other is an earlier installation's.
    _remove(settings, "allow", _ALLOW_RULE, keep=rules + settings.receipt.get(_USERS_OWN, []))
    _remove(settings, "ask", OLD_ASK_RULE, keep=settings.receipt.get(OLD_ASK_RULES_KEY, []))


def remove_verbs(settings: Settings) -> None:
    """Remove the rules that `allow_verbs` added."""
    _remove(settings, "ask", OLD_ASK_RULE, keep=settings.receipt.pop(OLD_ASK_RULES_KEY, []))
    _remove(settings, "allow", _ALLOW_RULE, keep=settings.receipt.pop(_USERS_OWN, []))


def _remove(settings: Settings, name: str, ending: str, keep: Sequence[str]) -> None:
    unwanted = [rule for rule in _onward_rules(settings, name, ending) if rule not in keep]
    settings.discard(("permissions", name), lambda rule: rule in unwanted)


def _onward_rules(settings: Settings, name: str, ending: str) -> list[str]:
    """The rules in the list of this name that run onward and end so."""
    rules = settings.listed("permissions", name)
    return [rule for rule in rules if isinstance(rule, str) and re.fullmatch(_ONWARD + ending, rule)]
