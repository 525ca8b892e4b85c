"""One wording for every host's scheduled jobs and chat platforms."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from onward.hosts.transcripts.entries import MALFORMED
from onward.model.errors import OnwardError
from onward.model.reports import Status
from onward.model.text import clip, one_line
from onward.redact import redact
from onward.system import files

_REASON_BYTES = 200


def read_state(path: str) -> dict[str, Any]:
    """A JSON object that a host keeps in a file, or an empty one if there is no such file."""
    if not os.path.exists(path):
        return {}
    try:
        state = json.loads(files.read_text(path), strict=False)
    except ValueError as error:
        raise OnwardError(f"{path} is not valid JSON ({error})", "correct it") from None
    if not isinstance(state, dict):
        raise OnwardError(f"{path} holds no JSON object", "correct it")
    return state


def each_job(
    records: Iterable[Any], now: float, describe: Callable[[Any, float], Status | None]
) -> list[Status]:
    """Each job's status, unless `describe` gives None. A malformed job is listed as unreadable."""
    found = []
    for record in records:
        try:
            status = describe(record, now)
        except MALFORMED:
            name = one_line(str(record.get("name") or "")) if isinstance(record, dict) else ""
            status = Status(kind="cron", name=name or "A job", state="cannot be read", checked_at=now)
        if status:
            found.append(status)
    names = Counter(status.name for status in found)
    for status in found:
        if names[status.name] > 1:  # a job's state and its note go by its name
            status.name = f"{status.name} {status.id}".strip()
    return found


def job(
    program: str,
    record: dict[str, Any],
    now: float,
    *,
    paused: str | None,
    error: str | None,
    next_run: float | None,
) -> Status:
    """A job, whose record has its `id` and `name`. `paused` and `error` are None, or else the reason."""
    parts = []
    if paused is not None:
        parts.append(with_reason("paused", paused))
    if error is not None:
        parts.append(with_reason("last run failed", error))
    key = str(record.get("id", ""))
    return Status(
        kind="cron",
        id=key,
        remedy=[program, "cron", "run", one_line(key)] if key else [],
        name=one_line(redact(record.get("name") or record["id"])),
        state="; ".join(parts) or "scheduled",
        checked_at=now,
        failing=error is not None and paused is None,
        next_run=next_run if paused is None else None,  # Hermes 0.19 keeps one for a paused job
    )


def platform(program: str, name: str, state: str, checked_at: float, *, failing: bool) -> Status:
    """A connection to a chat platform."""
    return Status(
        kind="platform",
        name=one_line(name),
        state=state,
        checked_at=checked_at,
        failing=failing,
        remedy=[program, "gateway", "restart"],
    )


def with_reason(state: str, reason: str | None) -> str:
    """A state with the host's reason for it. Errors quote addresses and tokens, so it is redacted."""
    if not reason:
        return one_line(state)
    return f"{one_line(state)}: {clip(one_line(redact(reason)), _REASON_BYTES)}"
