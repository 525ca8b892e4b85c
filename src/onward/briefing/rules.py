"""The rules that bind a session. They are given whole, since half a rule can mean its opposite."""

from __future__ import annotations

from collections.abc import Sequence

from onward.briefing import ranking
from onward.briefing.situation import Situation
from onward.model.branches import BranchView
from onward.model.text import count
from onward.model.wording import fact_text, inert

_WHOLE = 1 << 20


def rule_lines(situation: Situation) -> list[str]:
    """A line for each rule: the user's own, then the saved constraints, nearest first."""
    branch, trunk = situation.branch, situation.default_branch
    return [
        *(f"User's rule: {inert(rule)}" for rule in situation.own_rules),
        *(
            fact_text(fact, _WHOLE, branch=branch, now=situation.now, me=situation.user, trunk=trunk)
            for fact in ranking.of_kind(situation, "constraint")
        ),
    ]


def overflow_text(left_out: int) -> str:
    """What a briefing says when the rules alone are too much for it."""
    return (
        f"No room for {count(left_out, 'more constraint')}, or anything else: first read onward resume --json"
    )


def rules_text(stands: BranchView, own_rules: Sequence[str], now: float) -> str:
    """The rules alone, for a subagent."""
    situation = Situation(
        state=stands.state,
        now=now,
        notes=(),
        drift={},
        host_titles={},
        branch=stands.branch,
        default_branch=stands.default_branch,
        user=stands.user,
        own_rules=own_rules,
    )
    return "\n".join(rule_lines(situation))
