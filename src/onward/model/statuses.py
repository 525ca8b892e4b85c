"""The states of jobs and platforms: what their hosts report, with what agents saved."""

from collections.abc import Sequence

from onward.model.ids import named_id
from onward.model.record import replace
from onward.model.reports import Status
from onward.model.state import State


def merge_statuses(state: State, reported: Sequence[Status]) -> list[Status]:
    """Failures first, then jobs by their next run. Saved words are quoted: only a host says what fails."""
    merged = {named_id(status.kind, status.name): status for status in reported}
    for fact in (*state.of_kind("platform"), *state.of_kind("cron")):
        saved = Status(kind=fact.kind, name=fact.name, state=fact.detail, checked_at=fact.time, saved=True)
        key = named_id(fact.kind, fact.name)
        merged[key] = _combine(merged[key], saved) if key in merged else saved
    return sorted(merged.values(), key=lambda status: (not status.failing, status.next_run or float("inf")))


def _combine(reported: Status, saved: Status) -> Status:
    # A host calls a rate-limited platform connected, so neither word replaces the other.
    if saved.state.casefold() == reported.state.casefold():
        return reported
    state = f"{saved.state}; the host says {reported.state}"
    return replace(reported, state=state, checked_at=saved.checked_at, saved=True)
