"""What a briefing draws on besides the state."""

from __future__ import annotations

from onward.core.briefing.unsaved import Recovery
from onward.core.record import Record
from onward.core.standing import Ended
from onward.core.state import Note, State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


class Quote(Record):
    """Text from elsewhere that may hold context: prose in a document, a history entry, a GBrain page."""

    source: str  # where to read the whole of it
    text: str
    time: float | None = None
    parts: Sequence[Sequence[str]] = ()  # each a label and then its items, best first
    leads: bool = False  # it tells of work under way, and is not behind the saved state


class Status(Record):
    """The state of a scheduled job or a platform connection, as its host reports it."""

    kind: str  # "cron" or "platform"
    name: str
    state: str  # such as "paused", "connected" or "last run failed: timeout"
    checked_at: float
    failing: bool = False
    next_run: float | None = None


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


class Situation(Record):
    """Everything that one briefing is made from."""

    state: State  # as it stands for this branch, now
    now: float
    notes: Sequence[Note]  # others' rows included, newest first
    drift: Mapping[str, Drift]  # by note id; a note that is missing here was not looked at, and is not shown
    host_titles: Mapping[str, str]
    branch: str = ""
    default_branch: str = ""
    agent: str = ""  # the reader's role, if known
    user: str = ""  # the git user here
    own_rules: Sequence[str] = ()  # from the user's config
    ended: Sequence[Ended] = ()
    session_note: Quote | None = None  # the newest, while it is fresh
    recovery: Recovery = Recovery()
    statuses: Sequence[Status] = ()
    tracker: Tracker | None = None
    quotes: Sequence[Quote] = ()
    problems: Sequence[str] = ()
    allowance: str = ""
    save_command: str = "onward save"
