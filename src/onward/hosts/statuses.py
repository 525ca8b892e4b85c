"""One wording for every host's scheduled jobs and chat platforms."""

from __future__ import annotations

import json
import os

from onward.core.errors import OnwardError
from onward.core.situation import Status
from onward.core.text import clip, one_line
from onward.project import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REASON_BYTES = 200


def read_state(path: str) -> Any:
    """A JSON file that a host keeps, or an empty object if there is none."""
    try:
        return json.loads(files.read_text(path), strict=False) if os.path.exists(path) else {}
    except ValueError as error:
        raise OnwardError(f"{path} is not valid JSON ({error}): correct it.") from None


def job(name: str, now: float, *, paused: str | None, error: str | None, next_run: float | None) -> Status:
    """A job. `paused` and `error` are None, or the reason, which may be empty."""
    parts = [
        *([with_reason("paused", paused)] if paused is not None else []),
        *([with_reason("last run failed", error)] if error is not None else []),
    ]
    return Status(
        kind="cron",
        name=one_line(name),
        state="; ".join(parts) or "scheduled",
        checked_at=now,
        failing=error is not None and paused is None,
        next_run=next_run if paused is None else None,  # Hermes 0.19 keeps one for a paused job
    )


def platform(name: str, state: str, checked_at: float, *, failing: bool) -> Status:
    """A connection to a chat platform."""
    return Status(kind="platform", name=one_line(name), state=state, checked_at=checked_at, failing=failing)


def with_reason(state: str, reason: str | None) -> str:
    """A state with the host's reason for it. Errors quote addresses and tokens, so it is redacted."""
    if not reason:
        return one_line(state)
    from onward.core.redact import redact

    return f"{one_line(state)}: {clip(one_line(redact(reason)), _REASON_BYTES)}"
