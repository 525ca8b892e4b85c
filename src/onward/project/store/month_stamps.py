"""Telling cheaply whether a month's folder of handoffs has changed, and whether it has only grown."""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterable

from onward.model.record import Record
from onward.project.store.handoff_files import file_names
from onward.system import files

# A folder's time is coarse: a change this soon after the last may leave it as it was.
_SETTLING_SECONDS = 2


class MonthStamp(Record):
    """A month's folder as it was last seen."""

    stamp: str = ""
    settled: bool = False
    count: int = 0
    last: str = ""  # the greatest name, which is the newest
    checksum: int = 0


def checksum(paths: Iterable[str]) -> int:
    """A sum that changes when any of the files does."""
    return sum(zlib.crc32(files.stamp(path).encode()) for path in paths)


def quick_check(folder: str, known: MonthStamp) -> MonthStamp | None:
    """The stamp as it is now, if the folder itself shows no change. A file edited in place goes unseen."""
    if files.stamp(folder) != known.stamp:
        return None
    if known.settled:
        return known
    settled = _is_settled(folder)
    return (
        MonthStamp(**{**vars(known), "settled": settled}) if len(file_names(folder)) == known.count else None
    )


def rescan(folder: str, known: MonthStamp) -> tuple[MonthStamp, list[str] | None]:
    """The stamp as it is now, with its new names, or None if more has happened than newer files arriving."""
    stamp, settled = files.stamp(folder), _is_settled(folder)
    names = file_names(folder)
    added = [name for name in names if name > known.last]
    old_sum = checksum(f"{folder}/{name}" for name in names if name <= known.last)
    total = old_sum + checksum(f"{folder}/{name}" for name in added)
    current = MonthStamp(
        stamp=stamp, settled=settled, count=len(names), last=max(names, default=""), checksum=total
    )
    return current, added if old_sum == known.checksum else None


def with_file(known: MonthStamp, path: str) -> MonthStamp:
    """The stamp after we added this file. It is unsettled, so the next check finds any that others added."""
    folder, name = os.path.split(path)
    return MonthStamp(
        stamp=files.stamp(folder),
        settled=False,
        count=known.count + 1,
        last=max(known.last, name),
        checksum=known.checksum + checksum([path]),
    )


def _is_settled(folder: str) -> bool:
    try:
        return abs(time.time() - os.stat(folder).st_mtime) > _SETTLING_SECONDS
    except OSError:
        return False
