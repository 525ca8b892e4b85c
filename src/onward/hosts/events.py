"""What a hook call means, apart from how any one host spells it."""

from collections.abc import Sequence
from typing import Literal

from onward.model.record import Record
from onward.model.transcript import Ending

Kind = Literal["start", "prompt", "turn-end", "end", "file", "subagent"]
Cause = Literal["startup", "resume", "clear", "compact", "fork"]


class Event(Record):
    """One call of the hook. "file" follows a read or an edit, and "subagent" is the start of one."""

    kind: Kind
    name: str  # the host's own name for the event
    host: str  # the real caller: some hosts also run the hooks in Claude Code's settings
    session: str  # unique to a conversation: a host that keeps its id across a reset adds a suffix
    folder: str
    transcript: str = ""
    cause: Cause = "startup"  # of a start, or of a change of `context`
    prompt: str = ""  # what a person typed, if anything
    ending: Ending | None = None  # how a turn or session ended, where the event tells
    # For hosts that brief on a prompt: a value that changes when a compaction drops the briefing.
    # The prompt is answered with a briefing if the session has had none under this value.
    context: str | None = None
    deferred: bool = False  # of a start: the host mishandles text given now, so it waits for the next prompt
    replay: bool = False  # the host keeps no injected text, so each prompt gets the same briefing again
    unattended: bool = False  # a scheduled run
    job: str = ""  # the host's id for that run's job
    shared: bool = False  # a group chat: briefed only if the user opted in, and never from a transcript
    elsewhere: bool = False  # the agent's shell may start outside `folder`, so the footer names the project
    paths: Sequence[str] = ()  # of "file": absolute, or relative to `folder`
    tool: str = ""  # of "file": the host's name for it
    filtered: bool = False  # it came through `onward-filter`
    window: int = 0  # how many tokens the context can hold, if the payload tells
    agent: str = ""  # the subagent that it is about, if any; `session` is then its parent's
    occasion: str = ""  # identifies the prompt or compaction, so that a second delivery of it is recognised


class Reply(Record):
    """What the hook has to say. Both parts may be empty."""

    context: str = ""  # for the model
    notice: str = ""  # for the user
