"""Tokens by day, and whether an allowance lasts at its pace so far."""

import sqlite3
import time

from onward.model.record import Record
from onward.model.times import MINUTE, WEEK, ago
from onward.model.transcript import Limit
from onward.sessions.rate_limits import countdown, label, remainder

TOO_EARLY = 0.05  # of a window: a first reply says nothing of the pace


class Day(Record):
    """One host's tokens on one day in the user's zone."""

    date: str
    host: str
    input: int  # cached tokens included
    cached_input: int
    output: int


def tokens_by_day(database: sqlite3.Connection, first_day: str) -> list[Day]:
    """Tokens from that day on. A reply counts once, with its final figures, however many forks copied it."""
    query = """
        SELECT date(time, 'unixepoch', 'localtime') AS date, host,
            sum(input) AS input, sum(cached_input) AS cached_input, sum(output) AS output
        FROM (
            SELECT host, min(time) AS time,
                max(input) AS input, max(cached_input) AS cached_input, max(output) AS output
            FROM tokens JOIN main.conversations ON id = conversation  -- private sessions count too
            WHERE time >= ? GROUP BY host, tokens.key
        )
        WHERE date >= ? GROUP BY date, host ORDER BY date, host
    """
    earliest = time.mktime(time.strptime(first_day, "%Y-%m-%d")) - WEEK
    return [Day(**row) for row in database.execute(query, [earliest, first_day])]


def allowance_text(limit: Limit, now: float) -> str:
    """An allowance with the age of its reading, and whether it lasts at the pace so far."""
    reading = f"{label(limit)}: {remainder(limit, now)} (read {ago(limit.seen_at, now)})."
    return f"{reading} {_pace(limit, now)}".rstrip()


def _pace(limit: Limit, now: float) -> str:
    if limit.resets_at is None or limit.used_percent >= 100:
        return ""
    window = limit.window_minutes * MINUTE
    elapsed = limit.seen_at - (limit.resets_at - window)
    if elapsed <= TOO_EARLY * window:
        return "Too early to tell the pace."
    if limit.used_percent * window <= 100 * elapsed:
        return "At this pace it lasts until the reset."
    lasts = limit.seen_at + elapsed * (100 - limit.used_percent) / limit.used_percent - now
    if lasts <= 0:
        return "At that pace it would not have lasted until the reset."
    return f"At this pace it runs out in {countdown(lasts)}."
