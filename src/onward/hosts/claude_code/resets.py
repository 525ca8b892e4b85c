"""When an allowance resets, from the sentence that Claude Code logs. 2.1.89 records it nowhere else."""

import re
from datetime import datetime, timedelta

from onward.model.times import MONTHS

_EPOCH = r"usage limit reached\|(\d{10})"  # in 1.0
_CLOCK = r"resets (?:(\w{3}) (\d\d?)(?:,| at) )?(\d\d?)(?::(\d\d))?([ap])m \(([\w/+-]+)\)"


def reset_in(sentence: str, said_at: float) -> float:
    """The time in "resets 4:30am (Asia/Tokyo)" or "resets Apr 5, 3pm (UTC)". 0 if it is not certain."""
    epoch = re.search(_EPOCH, sentence)
    if epoch:
        return float(epoch[1])
    clock = re.search(_CLOCK, sentence)
    if not clock:
        return 0
    from zoneinfo import ZoneInfo

    month, day, hour, minute, half, zone = clock.groups()
    try:
        said = datetime.fromtimestamp(said_at, ZoneInfo(zone)).replace(second=0, microsecond=0)
        reset = said.replace(hour=int(hour) % 12 + (12 if half == "p" else 0), minute=int(minute or 0))
        if month:
            reset = reset.replace(month=MONTHS.index(month) + 1, day=int(day))
        if reset < said:
            reset = reset.replace(year=said.year + 1) if month else reset + timedelta(days=1)
    except (KeyError, ValueError, OSError, OverflowError):  # no such zone or date
        return 0
    return reset.timestamp()
