"""Permission rules in Claude Code's syntax: the verbs that agents run unasked, and the flag that asks."""

import re
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.install.hook_file import our_handlers
from onward.hosts.install.json_settings import Settings
from onward.model.record import Record

_VERB = rf"""(?:Bash|PowerShell)\((?:.*/)?onward(?:\.exe)?['"]? (?:{"|".join(launcher.ALLOWED_VERBS)}) """


class _RuleList(Record):
    """One of the lists under `permissions`, and what onward puts in it."""

    name: str
    verbs: tuple[str, ...]
    ending: str  # what follows the verb in each rule
    receipt_key: str  # under which the receipt keeps such rules that are the user's own


_LISTS = (
    _RuleList(name="allow", verbs=launcher.ALLOWED_VERBS, ending="*", receipt_key="rules"),
    _RuleList(name="ask", verbs=launcher.VERBS_WITH_ALL, ending="*--all*", receipt_key="ask rules"),
)


def allow_verbs(settings: Settings, tools: Sequence[str] = ("Bash",)) -> None:
    """Add the rules. Call it before adding the hooks: a rule found without them is noted as the user's."""
    for rule_list in _LISTS:
        present = _onward_rules(settings, rule_list)
        if present and not our_handlers(settings):
            settings.receipt[rule_list.receipt_key] = present
        rules = []
        for tool in tools:
            for start in launcher.allowed_commands(rule_list.verbs):
                rules.append(f"{tool}({start} {rule_list.ending})")
        for rule in rules:
            settings.append(("permissions", rule_list.name), rule)
        # Any other is an earlier installation's.
        _remove(settings, rule_list, keep=rules + settings.receipt.get(rule_list.receipt_key, []))


def remove_verbs(settings: Settings) -> None:
    """Remove the rules that `allow_verbs` added."""
    for rule_list in reversed(_LISTS):
        _remove(settings, rule_list, keep=settings.receipt.pop(rule_list.receipt_key, []))


def _remove(settings: Settings, rule_list: _RuleList, keep: Sequence[str]) -> None:
    unwanted = [rule for rule in _onward_rules(settings, rule_list) if rule not in keep]
    settings.discard(("permissions", rule_list.name), lambda rule: rule in unwanted)


def _onward_rules(settings: Settings, rule_list: _RuleList) -> list[str]:
    pattern = _VERB + re.escape(f"{rule_list.ending})")
    rules = settings.listed("permissions", rule_list.name)
    return [rule for rule in rules if isinstance(rule, str) and re.fullmatch(pattern, rule)]
