"""The one transcript model. A host's reader only translates its own format into these records."""

from __future__ import annotations

from onward.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal

    Ending = Literal["limit", "error", "interrupted", "died", "closed", "running"]


class Source(Record):
    """Where one session's transcript is. Subagents' transcripts carry their parent's session id."""

    host: str
    session: str
    path: str  # a file, or the database that holds the session
    modified: float
    stamp: str  # changes whenever the transcript does
    folder: str = ""  # where the session ran, if that is known without reading it
    subagent: str = ""  # the subagent's own id
    unattended: bool = False  # a scheduled run


class Message(Record):
    """Words of the user or the agent. Never injected text, a tool's result or a command wrapper."""

    role: Literal["user", "agent"]
    time: float
    text: str
    key: str = ""  # the same in every copy that a fork or a compaction makes


class Command(Record):
    """A shell command that the agent ran. It may come twice under one key: when run, and with its result."""

    time: float
    text: str
    failed: bool = False
    output: str = ""  # kept for a failure only
    key: str = ""


class Edit(Record):
    """A file that the agent changed."""

    time: float
    path: str


class PlanStep(Record):
    """One step of a plan."""

    text: str
    done: bool = False


class Plan(Record):
    """The agent's whole plan as it stood at this time."""

    time: float
    steps: Sequence[PlanStep]


class Tokens(Record):
    """What one reply cost. Of all copies with one key, in any transcript of a host, the largest counts."""

    time: float
    key: str
    input: int  # cached tokens included
    cached_input: int
    output: int


class Limit(Record):
    """An allowance as a host reported it."""

    host: str
    window_minutes: int
    used_percent: float
    resets_at: float | None
    seen_at: float
    name: str = ""  # for a limit other than the plan's own, such as one model's


class About(Record):
    """What the transcript says of its session. A later value replaces an earlier one; empty says nothing."""

    folder: str = ""
    branch: str = ""
    title: str = ""


class Mark(Record):
    """A turning point: a turn that finished or was cut short, or a compaction."""

    time: float
    kind: Literal["finished", "interrupted", "limit", "error", "compacted"]


Entry = Message | Command | Edit | Plan | Tokens | Limit | About | Mark


class Batch(Record):
    """A bounded run of entries. Reading again from `cursor` gives just what follows them."""

    entries: Sequence[Entry]
    cursor: str
    skipped: int = 0  # records that were malformed or too long
    restarted: bool = False  # the transcript was rewritten, so these entries are from its start
