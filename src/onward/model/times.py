"""Times are epoch seconds in memory and ISO 8601 in UTC on disk."""

import re
import time
from datetime import datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), WEEK),
    **dict.fromkeys(("mo", "month", "months"), 30 * DAY),
}


def to_iso(moment: float) -> str:
    """Write epoch seconds as `2026-03-04T09:15:00Z`."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def from_iso(timestamp: str) -> float:
    """Read an ISO 8601 date or time; one with no zone is local. Raises ValueError."""
    return datetime.fromisoformat(timestamp).timestamp()


def time_in(value: object) -> float | None:
    """The time that a value from another program gives, or None if it is no ISO 8601 text."""
    if not isinstance(value, str):
        return None
    try:
        return from_iso(value)
    except (ValueError, OverflowError, OSError):
        return None


def span(seconds: float) -> str:
    """A duration in its largest unit, rounded down: "20 min", "47 h", "3 d"."""
    if seconds < HOUR:
        return f"{max(int(seconds // MINUTE), 0)} min"
    if seconds < 2 * DAY:
        return f"{int(seconds // HOUR)} h"
    return f"{int(seconds // DAY)} d"


def read_span(typed: str) -> float | None:
    """The seconds in a duration such as "6h" or "90 minutes", or None if it is not one."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", typed.strip().lower())
    if not found or found[2] not in _UNITS:
        return None
    return float(found[1]) * _UNITS[found[2]]


def ago(moment: float | None, now: float) -> str:
    """How long ago something happened: "just now", "2 h ago"."""
    if moment is None:
        return "undated"
    if moment > now + HOUR:
        return f"dated {span(moment - now)} ahead"
    return "just now" if now - moment < MINUTE else f"{span(now - moment)} ago"
