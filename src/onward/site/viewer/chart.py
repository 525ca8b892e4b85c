"""Tokens by day, as bars on a scale of round numbers."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import count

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
    for day in (today - timedelta(back) for back in range(days)):
        parts = {host: tokens for when, host, tokens in spent if when == str(day) and tokens}
        bars.append(Bar(day=day, total=sum(parts.values()), parts=parts))
    most = max(1, *(bar.total for bar in bars))
    round_numbers = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in round_numbers if step * _MOST_STEPS >= most)
    ticks = range(0, most + step, step)
    hosts = sorted({host for bar in bars for host in bar.parts})
    colours = {host: number % COLOURS for number, host in enumerate(hosts)}
    return Chart(bars=bars, colours=colours, top=ticks[-1], ticks=[_abbreviated(tick) for tick in ticks])


def _abbreviated(number: int) -> str:
    return next((f"{number / unit:g}{letter}" for unit, letter in _UNITS if number >= unit), "0")
