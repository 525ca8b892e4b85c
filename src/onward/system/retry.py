"""When a slow source was last tried, and so whether the background run should try it again."""

from __future__ import annotations

from onward.model.record import Record
from onward.model.times import HOUR, MINUTE


class Attempt(Record):
    """The last try. The defaults stand for none at all."""

    time: float = 0
    key: str = ""  # a digest of the source's inputs at that time
    failures: int = 0  # in a row
    error: str = ""

    def is_due(self, key: str, now: float, every: float) -> bool:
        """Due once the key changes or `every` seconds pass. After failures, it backs off exponentially."""
        waited = abs(now - self.time)  # a clock that was set back must not stop all further tries
        if self.failures:
            return waited >= min(MINUTE << min(self.failures, 6), HOUR)
        return key != self.key or waited >= every

    def followed_by(self, key: str, now: float, error: str = "") -> Attempt:
        """The record of the next try."""
        return Attempt(time=now, key=key, failures=self.failures + 1 if error else 0, error=error)


class SourceHealth(Record):
    """What `onward doctor` says of a source. One that is switched off has no problem."""

    summary: str
    problem: str = ""
    fix: str = ""
