"""The allowances that hosts last reported. Readings are kept as given, and never estimated."""

from __future__ import annotations

from collections.abc import Iterable

from onward.hosts.registry import HOSTS, title_of
from onward.model.text import clip, one_line
from onward.model.times import DAY, HOUR, MINUTE, WEEK, ago, span
from onward.model.transcript import Limit
from onward.system import files
from onward.system.user_dirs import data_path

FRESH = 15 * MINUTE
NEARLY_SPENT = 90  # percent
_RESET_JITTER = MINUTE  # some hosts work the reset time out anew for each reading


def record(limits: Iterable[Limit]) -> None:
    """Keep the newest reading of each allowance. One file for each host, so that hosts never race."""
    by_host: dict[str, list[Limit]] = {}
    for limit in limits:
        by_host.setdefault(limit.host, []).append(limit)
    for host, readings in by_host.items():
        kept = _stored(host)
        latest = _latest([*kept, *readings])
        if latest != kept:
            files.write_cache(_path(host), latest)


def newest(now: float) -> list[Limit]:
    """The last reading of each allowance whose window has not reset since, by host and window."""
    return [limit for host in sorted(HOSTS) for limit in newest_of(host, now)]


def newest_of(host: str, now: float) -> list[Limit]:
    """The same for one host."""
    readings = _stored(host)
    log = HOSTS[host].allowance_log()
    if log:
        readings += log.limits_since(max((limit.seen_at for limit in readings), default=0))
    return [limit for limit in _latest(readings) if now < _expiry(limit)]


def briefing_line(now: float) -> str:
    """The newest reading from any host, or nothing: "Codex weekly: 20% left, resets in 3 d 4 h"."""
    limits = newest(now)
    if not limits:
        return ""
    host = max(limits, key=lambda limit: limit.seen_at).host
    # The plan's longest window, unless another is all but spent.
    limit = max(
        (limit for limit in limits if limit.host == host),
        key=lambda limit: (not limit.name, limit.used_percent >= NEARLY_SPENT, limit.window_minutes),
    )
    age = f" (read {ago(limit.seen_at, now)})" if now - limit.seen_at > FRESH else ""
    return f"{label(limit)}: {remainder(limit, now)}{age}"


def label(limit: Limit) -> str:
    """Which allowance this is: "Codex weekly"."""
    seconds = limit.window_minutes * MINUTE
    window = "weekly" if abs(seconds - WEEK) < HOUR else span(seconds + 2 * MINUTE)  # 299 minutes are 5 h
    return one_line(f"{title_of(limit.host)} {clip(limit.name, 40)} {window}")


def percent_left(limit: Limit) -> int:
    """From 0 to 100, though a host may report more than 100% as used."""
    return round(min(max(100 - limit.used_percent, 0), 100))


def remainder(limit: Limit, now: float) -> str:
    """What is left of it: "20% left, resets in 3 d 4 h"."""
    left = f"{percent_left(limit)}% left"
    return left if limit.resets_at is None else f"{left}, resets in {countdown(limit.resets_at - now)}"


def countdown(seconds: float) -> str:
    """A duration in its two largest units: "3 d 4 h", "2 h 5 min"."""
    whole = max(int(seconds), 0)
    units = [(whole // DAY, "d"), (whole % DAY // HOUR, "h"), (whole % HOUR // MINUTE, "min")]
    shown = units[:2] if whole >= DAY else units[1:]
    return " ".join(f"{number} {unit}" for number, unit in shown if number) or "under 1 min"


def _expiry(limit: Limit) -> float:
    return limit.seen_at + limit.window_minutes * MINUTE if limit.resets_at is None else limit.resets_at


def _latest(limits: list[Limit]) -> list[Limit]:
    by_window: dict[tuple[str, int], Limit] = {}
    for limit in sorted(limits, key=lambda limit: limit.seen_at):
        window = (limit.name, round(limit.window_minutes / 10))
        if window not in by_window or not _is_outdated(limit, by_window[window]):
            by_window[window] = limit
    return [by_window[window] for window in sorted(by_window)]


def _is_outdated(later: Limit, kept: Limit) -> bool:
    """An idle session's status line repeats what it last heard. Within one window, use only grows."""
    if later.resets_at is None or kept.resets_at is None:
        return False
    if abs(later.resets_at - kept.resets_at) <= _RESET_JITTER:
        return later.used_percent < kept.used_percent
    return later.resets_at <= later.seen_at < kept.resets_at  # it speaks of a window that is over


def _path(host: str) -> str:
    return data_path("allowance", f"{host}.json")


def _stored(host: str) -> list[Limit]:
    stored = files.read_cache(_path(host))
    return [Limit(**reading) for reading in stored if _is_sound(reading)] if isinstance(stored, list) else []


def _is_sound(reading: object) -> bool:
    return (
        isinstance(reading, dict)
        and reading.keys() == Limit.__annotations__.keys()
        and all(isinstance(reading[key], str) for key in ("host", "name"))
        and all(_is_number(reading[key]) for key in ("window_minutes", "used_percent", "seen_at"))
        and (reading["resets_at"] is None or _is_number(reading["resets_at"]))
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e12
