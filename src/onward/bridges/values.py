"""Making safe what another program printed."""

from __future__ import annotations

from onward.core.redact import redact
from onward.core.text import clip, one_line
from onward.core.times import from_iso


def plain(text: str, limit: int = 200) -> str:
    """One short line, without secrets or escape codes."""
    return clip(redact(one_line(text[: limit + 4096])), limit)


def moment(timestamp: object) -> float | None:
    """The time that a value gives, if it is one."""
    try:
        return from_iso(timestamp) if isinstance(timestamp, str) else None
    except (ValueError, OverflowError, OSError):
        return None
