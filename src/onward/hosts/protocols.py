"""What a host's package provides, and the values that its connector returns.

A package has three modules. `__init__.py` is its Wire, `connect.py` is its Connector or holds one as
CONNECTOR, and `transcript.py` holds its READER. Every hook loads `__init__.py`, so that imports only light
modules, and never its siblings.
"""

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from onward.hosts.events import Event, Reply
from onward.model.record import Record
from onward.model.reports import Status
from onward.model.transcript import Batch, Limit, Source


class Change(Record):
    """One file as connecting or disconnecting would leave it."""

    path: str
    content: str | None  # None removes the file


class Setup(Record):
    """What connecting or disconnecting a host takes. Planning it writes nothing."""

    changes: Sequence[Change] = ()  # only files that would differ
    advice: Sequence[str] = ()  # what is left for the user, such as a trust step
    by_hand: Sequence[str] = ()  # for each file that cannot be parsed: why, and the lines to add


class Obstacle(NamedTuple):
    """Something that keeps a host's hooks from working, in two sentences for the user."""

    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


class Switch(Record):
    """A setting that silently turns onward's hooks off, and the JSON or TOML files that can hold it.

    In each list of files, the first that sets it decides.
    """

    keys: Sequence[str]
    off: bool = True  # the value that does it
    entry: str = ""  # if the setting can be a list: the entry that does it
    managed: Sequence[str] = ()  # an administrator's files, which overrule the rest; a name may hold a *
    user: Sequence[str] = ()
    project: Sequence[str] = ()  # relative to the project


class ConnectionHealth(Record):
    """Whether a host is connected, and what keeps its hooks from running."""

    connected: bool
    trusted: bool | None = None  # None where the host has no trust step, or does not tell
    problems: Sequence[Obstacle] = ()
    switches: Sequence[Switch] = ()  # for `doctor` to look up
    off_variables: Sequence[str] = ()  # environment variables that make it skip hooks
    programs: Sequence[str] = ()  # the `onward-hook` that each of its hooks calls


class Wire(Protocol):
    """`__init__.py`: the hook's input and output."""

    def parse(self, payload: dict[str, Any]) -> Event | None:
        """Translate a payload, or return None for an event that onward has no use for."""

    def render(self, event: Event, reply: Reply) -> str:
        """What to print, in just the fields that the host accepts for this event."""


class Connector(Protocol):
    """`connect.py`: the host's settings and skills, at user level."""

    def is_installed(self) -> bool:
        """Whether this user seems to have the host."""

    def connect(self, workspace: str) -> Setup:
        """Plan the connection. `workspace` is the opted-in project that it was asked from, or empty."""

    def disconnect(self) -> Setup:
        """Plan the removal of exactly what `connect` added."""

    def health(self) -> ConnectionHealth:
        """Whether the host is connected and trusts the hook."""


class Reader(Protocol):
    """`transcript.py`: lists and reads the host's transcripts, and never writes to them."""

    def sources(self, known: Container[str] = ()) -> Iterator[Source]:
        """Every transcript on this machine, subagents' too. One whose stamp is `known` may be left out."""

    def recent(
        self, folders: Sequence[str], since: float, *, known: Container[str] = (), skip: Container[str] = ()
    ) -> Iterator[Source]:
        """The main sessions active since then, in or below these folders, newest first.

        `known` holds the stamps of transcripts that were read already, and `skip` the ids of sessions that
        belong to other projects.
        """

    def locate(self, session: str, path: str) -> Source | None:
        """The transcript of a session that a hook saw. `path` is what the hook was told, if anything."""

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        """What follows the cursor, in bounded memory. An empty cursor reads everything."""

    def subagents(self, source: Source) -> Iterator[Source]:
        """The transcripts of a main session's subagents, each to be read with a cursor of its own."""


class Scheduler(Protocol):
    """`status.py`, for a host that runs jobs and keeps chat platforms connected."""

    def statuses(self, now: float) -> Sequence[Status]:
        """The host's jobs and platforms, from its files."""

    def workspace(self) -> str:
        """The folder where its jobs run, unless they name another; empty if that is not known."""

    def refresh(self, now: float) -> None:
        """In the background, now and then, ask what only a slow call tells, and keep it for `statuses`."""


class AllowanceLog(Protocol):
    """`allowance.py`, for a host that writes its allowance into its transcripts."""

    def limits_since(self, moment: float) -> Sequence[Limit]:
        """The latest readings from any project, if there are some since then. Quick enough for a hook."""


class StatusLine(Protocol):
    """Also in `__init__.py`, for a host that tells its allowance only to its status line."""

    def relay(self, payload: bytes) -> None:
        """Pass the payload on to the user's own status line."""

    def limits(self, payload: dict[str, Any], now: float) -> Sequence[Limit]:
        """The allowances in the payload."""
