"""The states of jobs and platforms: what their hosts report, with what agents saved."""

import re
from collections.abc import Sequence
from itertools import pairwise

from onward.model.ids import named_id
from onward.model.record import replace
from onward.model.reports import Status
from onward.model.state import State
from onward.model.text import word_set

_RECOVERED = word_set("recovered resolved fixed restored resumed lifted cleared reconnected unblocked")
_HEALTHY = word_set(
    "ok okay up fine good healthy connected running active working works scheduled enabled online live"
    " operational stable normal normally green passing passed success successful succeeded available back"
)
_TROUBLE = word_set(
    "out down fail fails failed failing failure failures error errors errored broken slow slowly late stuck"
    " limit limited throttled degraded expired expiring expires timeout timeouts flaky intermittent"
    " intermittently partially low exceeded exhausted blocked banned suspended paused offline disconnected"
    " outage issues problems unstable overdue behind stale 401 403 429 500 502 503"
)
_NEGATIONS = word_set("no not never without longer yet 0 zero isn't hasn't can't won't")
_HOPES = word_set("will should may might be being until awaiting waiting partially partly almost")
# They stand between a negation and what it negates: "not fully recovered", "no longer rate limited".
_PASSED_OVER = word_set("fully completely quite been really rate more any")


def sounds_healthy(state: str) -> bool:
    """Whether an agent's words for a job or platform say that it works. When in doubt, they do not."""
    is_healthy = is_troubled = False
    for before, word in pairwise(["", *_about_now(state)]):
        is_negated = before in _NEGATIONS
        if word in _TROUBLE and is_negated:
            is_healthy = True
        elif word in _TROUBLE:
            is_troubled = True
        elif word in _RECOVERED or word in _HEALTHY:
            if is_negated or before in _HOPES:
                return False
            if word in _RECOVERED:
                return True
            is_healthy = True
    return is_healthy and not is_troubled


def _about_now(state: str) -> list[str]:
    """Its words, without those that tell what was: "was down, back up", "fine after the outage"."""
    text = state.casefold().replace("\u2019", "'")
    if text.startswith("was "):
        text = text.replace(";", ",").partition(",")[2] or text
    words = re.sub(r"[.,;:!()-]", " ", text).split()
    turns = [place for place, word in enumerate(words[:-1]) if word in ("now", "but", "then")]
    if turns:
        words = words[turns[-1] + 1 :]
    if "after" in words[1:]:
        words = words[: words.index("after")]
    return [word for word in words if word not in _PASSED_OVER]


def merge_statuses(state: State, reported: Sequence[Status]) -> list[Status]:
    """What hosts report with what agents saved: failures first, then jobs by their next run."""
    merged = {named_id(status.kind, status.name): status for status in reported}
    for fact in (*state.of_kind("platform"), *state.of_kind("cron")):
        failing = not sounds_healthy(fact.detail)
        saved = Status(
            kind=fact.kind, name=fact.name, state=fact.detail, checked_at=fact.time, failing=failing
        )
        key = named_id(fact.kind, fact.name)
        merged[key] = _combine(merged[key], saved) if key in merged else saved
    return sorted(merged.values(), key=lambda status: (not status.failing, status.next_run or float("inf")))


def _combine(reported: Status, saved: Status) -> Status:
    # A host calls a rate-limited platform connected, so neither word replaces the other.
    if saved.state.casefold() == reported.state.casefold():
        return reported
    return replace(
        reported,
        state=f"{saved.state}; the host says {reported.state}",
        checked_at=min(saved.checked_at, reported.checked_at),
        failing=reported.failing or saved.failing,
    )
