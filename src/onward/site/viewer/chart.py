"""Tokens by day, as bars on a scale of round numbers."""

from collections.abc import Sequence
from datetime import date, timedelta

from onward.model.record import Record

COLOURS = 6
_MOST_STEPS = 4
_UNITS = ((10**9, "B"), (10**6, "M"), (10**3, "k"), (1, ""))


class Bar(Record):
    """One day."""

    day: date
    total: int
    parts: dict[str, int]  # by host


class Chart(Record):
    """The last days, newest first."""

    bars: Sequence[Bar]
    colours: dict[str, int]  # by host
    top: int  # the end of the scale
    ticks: Sequence[str]  # evenly spaced, from 0 to the top


def chart(spent: Sequence[tuple[str, str, int]], today: date, days: int) -> Chart:
    """Stack the tokens, given as (ISO date, host, count), of the days up to today."""
    bars = []
    hosts: set[str] = set()
    for back in range(days):
        day = today - timedelta(back)
        parts = {host: tokens for when, host, tokens in spent if when == str(day) and tokens}
        bars.append(Bar(day=day, total=sum(parts.values()), parts=parts))
        hosts.update(parts)
    most = max(1, *(bar.total for bar in bars))
    step = _round_number(most / _MOST_STEPS)
    ticks = range(0, most + step, step)
    colours = {host: number % COLOURS for number, host in enumerate(sorted(hosts))}
    return Chart(bars=bars, colours=colours, top=ticks[-1], ticks=[_abbreviated(tick) for tick in ticks])


def _round_number(least: float) -> int:
    """The first of 1, 2, 5, 10, 20, 50 and so on that is at least this much."""
    power = 1
    while 5 * power < least:
        power *= 10
    return min(digit * power for digit in (1, 2, 5) if digit * power >= least)


def _abbreviated(number: int) -> str:
    for unit, letter in _UNITS:
        if number >= unit:
            return f"{number / unit:g}{letter}"
    return "0"
