"""The one transcript model. A host's reader only translates its own format into these records."""

from collections.abc import Sequence
from typing import Literal

from onward.model.record import Record

MessageKind = Literal["said", "queued", "command", "goal", "question", "answer", "refusal"]
PlanState = Literal["proposed", "accepted", "refused"]
Ending = Literal["limit", "throttled", "error", "interrupted", "died", "closed", "running"]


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
    words_only: bool = False  # of calls, the caller needs only commands, their failures and the first Edit
    with_arguments: bool = False  # the caller wants Arguments, which the hosts that have a memory give


class Message(Record):
    """Words of the user or the agent. Never injected text, a tool's result or a command wrapper.

    A "command" is a slash command or a skill as it was typed, name and all. A "goal" is an objective that
    the host keeps the agent working toward.
    """

    role: Literal["user", "agent"]
    time: float
    text: str
    key: str = ""  # the same in every copy that a fork or a compaction makes
    kind: MessageKind = "said"
    about: str = ""  # the question answered, or the tool or plan refused
    pasted: Sequence[str] = ()  # the parts of the text that the host recorded as pasted


class Summary(Record):
    """The host's own account of the session so far, written for a compaction."""

    time: float
    text: str
    key: str = ""


class Command(Record):
    """A shell command that the agent ran. It may come twice under one key: when run, and with its result."""

    time: float
    text: str
    failed: bool = False
    output: str = ""  # of a long one, both ends
    key: str = ""
    finished: bool = False  # false while it runs, and for ever if it was refused or its end was not logged
    exit_code: int | None = None  # None unless the host told it


class ToolUse(Record):
    """Any other call. Like a command, it may come twice under one key. An editor's success is an Edit."""

    time: float
    tool: str  # an MCP server's is `server.tool`, where the host tells them apart
    subject: str = ""  # a short line from its arguments, not yet redacted
    key: str = ""
    kind: Literal["read", "edit", "other"] = "other"  # a "read" changes nothing, such as a search
    finished: bool = False
    failed: bool = False
    output: str = ""  # of a long one, both ends


class Arguments(Record):
    """All that a call was given, as the host logged it."""

    values: object


class Save(Record):
    """An `onward save`, by shell or MCP, that is not known to have failed."""

    time: float
    handoff: str = ""  # the id that it printed, if the host logs output


class Subagent(Record):
    """A task that the agent handed to another. It comes again under its key when that has ended."""

    time: float
    key: str
    task: str = ""  # a short line; the second entry may leave it out
    finished: bool = False
    failed: bool = False


class PullRequest(Record):
    """A pull request that the host itself linked to the session."""

    time: float
    url: str


class Edit(Record):
    """A file that the agent changed."""

    time: float
    path: str
    deleted: bool = False


class PlanStep(Record):
    """One step of a plan."""

    text: str
    done: bool = False


class Plan(Record):
    """The agent's whole task list as it stood at this time."""

    time: float
    steps: Sequence[PlanStep]


class WrittenPlan(Record):
    """A plan in prose. It comes again as it is rewritten or judged; an empty field then says nothing."""

    time: float
    title: str = ""
    text: str = ""  # Markdown
    file: str = ""
    state: PlanState = "proposed"
    key: str = ""  # the same for the same text


class PlanMode(Record):
    """The session entered or left the mode in which the agent only plans, and may change nothing."""

    time: float
    on: bool


class Tokens(Record):
    """What one reply cost. Of all copies with one key, in any transcript of a host, the largest counts."""

    time: float
    key: str
    input: int  # cached tokens included
    cached_input: int
    output: int
    context: int = 0  # how much the session's context held after this reply; 0 if this does not tell
    window: int = 0  # how much it can hold, where the host records that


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

    folder: str = ""  # but the session belongs to the first, where it started
    branch: str = ""
    title: str = ""
    began: float = 0  # entries dated earlier were inherited from the session that this one forked from


class Link(Record):
    """The session that this one carries on from. A fork of a fork may name several, the nearest last."""

    kind: Literal["fork", "import", "pickup"]
    host: str  # empty for a pickup
    session: str  # the host's id, or empty if that is lost. For a pickup, the id that onward shows


class Mark(Record):
    """A turning point: a turn that finished or was cut short, a compaction, or a turn that nobody typed.

    Some hosts log a reply before they know that a call follows, so later work cancels "finished".
    "limit" is a spent allowance, and "throttled" a rate limit that passes by itself.
    """

    time: float
    kind: Literal["finished", "interrupted", "limit", "throttled", "error", "compacted", "woken"]
    resets_at: float = 0  # of a limit, where the host tells


class Undo(Record):
    """The user took back every earlier entry of this transcript dated `since` or later. Tokens stay spent."""

    time: float
    since: float


Entry = (
    Message
    | Summary
    | Command
    | ToolUse
    | Arguments
    | Save
    | Subagent
    | PullRequest
    | Edit
    | Plan
    | WrittenPlan
    | PlanMode
    | Tokens
    | Limit
    | About
    | Link
    | Mark
    | Undo
)


class Batch(Record):
    """A bounded run of entries. Reading again from `cursor` gives just what follows them."""

    entries: Sequence[Entry]
    cursor: str
    skipped: int = 0  # records that were malformed or too long
    restarted: bool = False  # the transcript was rewritten, so these entries are from its start
