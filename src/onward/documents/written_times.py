"""Dates and times as people write them in documents."""

import re
from typing import NamedTuple

from onward.model.times import from_iso

_WRITTEN = (
    r"(?<!\d)(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)"
    r"(?:(?:T|,? )~?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d{1,9})?)?"
    r"(?: ?(?P<half>[AP]M)\b)?"
    # `09:15-10:40Z` is a range, which the zone after it tells from an offset.
    r"(?:(?:[-–]~?\d\d?:\d\d(?::\d\d)?)? ?(?P<utc>Z|UTC|GMT)(?![\w+-])"
    r"| ?(?:UTC|GMT)?(?P<offset>[+-](?:0\d|1[0-4]):?(?:00|30|45))(?!\d))?)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_IN_WORDS = (
    rf"\b(?:(?P<before>\d\d?)(?:st|nd|rd|th)?\.? )?(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
    r"(?: (?P<after>\d\d?)(?:st|nd|rd|th)?)?,? (?P<year>\d{4})\b"
)


class WrittenTime(NamedTuple):
    """A date, with or without a time of day. Both fields are None for a text that has none."""

    timestamp: str | None = None  # ISO 8601, with the precision and zone that were written
    time: float | None = None


def read_timestamp(text: str) -> WrittenTime:
    """The first date in a text. An impossible time of day is left out."""
    found = re.search(_WRITTEN, " ".join(text[:200].split()), re.IGNORECASE | re.ASCII)
    if not found:
        return WrittenTime()
    date = f"{found['year']}-{found['month']:0>2}-{found['day']:0>2}"
    for timestamp in (date + _clock(found), date):
        try:
            return WrittenTime(timestamp, from_iso(timestamp))
        except (ValueError, OverflowError, OSError):
            continue
    return WrittenTime()


def read_day(text: str) -> float | None:
    """The time of the first date in a text, which may also name its month: "4 March 2026", "Mar 4, 2026"."""
    time = read_timestamp(text).time
    if time:
        return time
    start = text[:200].lower()
    if not any(month in start for month in _MONTHS):  # which spares every save compiling the pattern
        return None
    found = re.search(_IN_WORDS, start)
    if not found or not (found["before"] or found["after"]):
        return None
    month = _MONTHS.index(found["month"]) + 1
    return read_timestamp(f"{found['year']}-{month}-{found['before'] or found['after']}").time


def _clock(found: re.Match[str]) -> str:
    if not found["hour"]:
        return ""
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if found["half"].upper() == "PM":
            hour += 12
    zone = ""
    if found["utc"]:
        zone = "Z"
    elif found["offset"]:
        zone = f"{found['offset'][:3]}:{found['offset'][-2:]}"
    return f"T{hour:02}:{found['minute']}:{found['second'] or '00'}{found['fraction'] or ''}{zone}"
