"""What a briefing draws on besides the state."""

from __future__ import annotations

from onward.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from onward.core.transcript import Ending


class Unsaved(Record):
    """Work that a session did after its last save, recovered from its transcript and redacted."""

    id: str
    host: str
    session: str
    time: float  # of its last activity
    ending: Ending
    branch: str = ""
    first_request: str = ""
    last_request: str = ""  # the last that says something, not a bare "yes"
    requests: Sequence[str] = ()  # oldest first, for a session that gets its own work back
    last_reply: str = ""
    plan: Sequence[str] = ()  # open steps
    files: Sequence[str] = ()  # relative to the project where they are inside it
    failing_command: str = ""


class Recovery(Record):
    """What this project's recent transcripts say."""

    unsaved: Sequence[Unsaved] = ()  # other sessions', newest first
    own: Unsaved | None = None  # the briefed session's own, after a compaction
    recent: Sequence[str] = ()  # titles of the last three sessions


class Quote(Record):
    """Text from elsewhere that may hold context: prose in a document, a history entry, a GBrain page."""

    source: str  # where to read the whole of it
    text: str
    time: float | None = None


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
    status: str  # "in_progress", "blocked" or "closed"
    blocked_by: Sequence[str] = ()
    closed_at: float | None = None


class Tracker(Record):
    """What the tracker last said: beads in progress or blocked, and closed ones that open notes name."""

    source: str  # the program, or the file that stood in for it
    checked_at: float
    beads: Sequence[Bead] = ()
