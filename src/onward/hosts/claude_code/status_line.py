"""The status-line command: the only place where Claude Code tells how much of its allowance is used."""

from __future__ import annotations

import sys
from typing import Any

from onward.model.transcript import Limit

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}


def limits(payload: dict[str, Any], now: float) -> list[Limit]:
    """The allowances in a payload. There are none before the first reply, or with an API key."""
    reported = payload.get("rate_limits")
    readings = []
    for name, minutes in _WINDOW_MINUTES.items():
        window = reported.get(name) if isinstance(reported, dict) else None
        if isinstance(window, dict) and isinstance(used := window.get("used_percentage"), int | float):
            resets = window.get("resets_at")
            readings.append(
                Limit(
                    host="claude-code",
                    window_minutes=minutes,
                    used_percent=used,
                    resets_at=resets if isinstance(resets, int | float) else None,
                    seen_at=now,
                )
            )
    return readings


def relay(data: bytes) -> None:
    """Pass the payload on, unchanged, to the user's own status line, which is next in the pipeline."""
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pipe.write(data)
    except BrokenPipeError:
        pass  # their command reads no input
