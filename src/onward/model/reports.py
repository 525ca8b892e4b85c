"""What documents, hosts, trackers and git report to a briefing, and how asking them went."""

from collections.abc import Sequence
from typing import Self

from onward.model.record import Record
from onward.model.times import HOUR, MINUTE


class Passage(Record):
    """A heading, paragraph, list item, table row or block of code in a document that people keep."""

    place: int  # its number in the document
    above: Sequence[int]  # the places of the headings and items that it stands under
    text: str
    run: int | None  # once a passage does not fit, its run ends; None if it only introduces others
    is_last: bool


class Quote(Record):
    """Text from elsewhere that may hold context: prose in a document, a history entry, a GBrain page."""

    source: str  # where to read the whole of it
    text: str  # empty for a file that is only named
    time: float | None = None
    passages: Sequence[Passage] = ()  # of a hand-kept document, in the order in which they get room
    leads: bool = False  # it may tell of work under way, and has changed lately


class Status(Record):
    """The state of a scheduled job or a platform connection, as its host reports it."""

    kind: str  # "cron" or "platform"
    name: str
    state: str  # such as "paused", "connected" or "last run failed: timeout"
    checked_at: float
    failing: bool = False
    next_run: float | None = None
    saved: bool = False  # the state is an agent's words, as of `checked_at`
    id: str = ""  # the host's, for a job
    remedy: Sequence[str] = ()  # the host's command that tries it again, should it fail


class Bead(Record):
    """An issue in the project's tracker."""

    id: str
    title: str
    status: str  # such as "in_progress", "blocked" or "closed"; a project may have its own
    blocked_by: Sequence[str] = ()
    closed_at: float | None = None


class Tracker(Record):
    """What the tracker last said: beads in progress or blocked, and closed ones that open notes name."""

    source: str  # the program, or the file that stood in for it
    checked_at: float
    beads: Sequence[Bead] = ()


class Drift(Record):
    """What has happened in the repository since a note was written."""

    reasons: Sequence[str] = ()  # all of the below, in words
    commits: int = 0
    changed: Sequence[str] = ()  # the note's files that have changed or been deleted
    merged: bool = False
    gone: bool = False
    absent: bool = False  # this clone lacks its branch, but may never have had it


class Attempt(Record):
    """The last time that a slow source was asked. The defaults stand for none at all."""

    time: float = 0
    key: str = ""  # a digest of the source's inputs at that time
    failures: int = 0  # in a row
    error: str = ""

    def is_due(self, key: str, now: float, every: float) -> bool:
        """Due once the key changes or `every` seconds pass. After failures, it backs off exponentially."""
        waited = abs(now - self.time)  # a clock that was set back must not stop all further tries
        if self.failures:
            pause: int = MINUTE * 2 ** min(self.failures, 6)
            return waited >= min(pause, HOUR)
        return key != self.key or waited >= every

    def followed_by(self, key: str, now: float, error: str = "") -> Self:
        """The record of the next try."""
        failures = self.failures + 1 if error else 0
        return type(self)(time=now, key=key, failures=failures, error=error)


class SourceHealth(Record):
    """What `onward doctor` says of a source. One that is switched off has no problem."""

    summary: str
    problem: str = ""
    fix: str = ""
