"""Reading the WHEN of `--until`."""

import re
from datetime import datetime, time, timedelta

from onward.model.errors import UsageError
from onward.model.times import DAY, HOUR, MINUTE, WEEK, to_iso

_UNITS = {
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), WEEK),
    **dict.fromkeys(("mo", "month", "months"), 30 * DAY),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HORIZON = 100 * 365 * DAY
_EXAMPLES = "write a date such as 2030-03-04, a weekday, tomorrow, or a span such as 12h or 3d"


def read_until(typed: str, now: float) -> str:
    """The moment in ISO 8601. A day lasts to its end, in local time."""
    try:
        moment = _moment(" ".join(typed.lower().split()), now)
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"--until {typed[:60]!r} is not a time", _EXAMPLES) from None
    if moment <= now:
        raise UsageError(f"--until {typed!r} has passed already", "give a later time")
    if moment > now + _HORIZON:
        raise UsageError(f"--until {typed!r} is over 100 years away", "leave it out")
    return to_iso(moment)


def _moment(text: str, now: float) -> float:
    if (span := re.fullmatch(r"(?:in |\+)?(\d+(?:\.\d+)?) ?([a-z]+)", text)) and span[2] in _UNITS:
        return now + float(span[1]) * _UNITS[span[2]]
    today = datetime.fromtimestamp(now).date()
    days = {"today": 0, "tomorrow": 1, "yesterday": -1}
    for number, name in enumerate(_WEEKDAYS):
        days[name] = days[name[:3]] = (number - today.weekday()) % 7
    if text in days:
        text = str(today + timedelta(days[text]))
    elif re.fullmatch(r"\d?\d:\d\d", text):
        moment = datetime.combine(today, time.fromisoformat(text.zfill(5)))
        return (moment + timedelta(moment.timestamp() <= now)).timestamp()
    is_whole_day = len(text) <= len("2030-03-04")
    return (datetime.fromisoformat(text.upper()) + timedelta(seconds=is_whole_day * (DAY - 1))).timestamp()
