"""The modules that make up a host's package. Only `wire.py` and `connect.py` are required.

A module may instead hold its part as an instance, named WIRE, CONNECTOR or READER.
"""

from collections.abc import Container, Iterator, Sequence
from typing import Any, Protocol

from onward.hosts.events import ConnectionHealth, Event, Reply, Setup
from onward.model.reports import Status
from onward.model.transcript import Batch, Limit, Source


class Wire(Protocol):
    """`wire.py`: the hook's input and output. On the hot path."""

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
    """`transcript.py`: the host's transcripts, opened read-only. On the hot path."""

    def sources(self, known: Container[str] = ()) -> Iterator[Source]:
        """Every transcript on this machine. A file whose stamp is `known` may be left out."""

    def recent(
        self, folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
    ) -> Iterator[Source]:
        """Main sessions active since then, in or below these folders. A `known` stamp may be left out.

        With `quick` a hook is waiting: do about a millisecond of work, and miss sessions if need be.
        """

    def locate(self, session: str, path: str) -> Source | None:
        """The transcript of a session that a hook saw; `path` is what the hook was told, if anything."""

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        """What follows the cursor (empty: everything), in bounded memory."""

    def subagents(self, source: Source) -> Iterator[Source]:
        """The transcripts of a main session's subagents, each to be read with a cursor of its own."""


class Scheduler(Protocol):
    """`status.py`, for a host that runs jobs and keeps chat platforms connected. On the hot path."""

    def statuses(self, now: float) -> Sequence[Status]:
        """The host's jobs and platforms, from its files."""

    def refresh(self, now: float) -> None:
        """In the background, ask the host for what only a slow call tells, and keep it for `statuses`."""

    def is_due(self, now: float) -> bool:
        """Whether `refresh` has anything to do."""


class StatusLine(Protocol):
    """`status_line.py`, for a host that tells its allowance only to its status line. On the hot path."""

    def relay(self, payload: bytes) -> None:
        """Pass the payload on to the user's own status line."""

    def limits(self, payload: dict[str, Any], now: float) -> Sequence[Limit]:
        """The allowances in the payload."""
