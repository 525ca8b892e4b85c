"""One message as OpenCode stores it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onward.model.record import Record


class StoredMessage(Record):
    """A message with its parts, from any of the layouts."""

    kind: str  # user, assistant, compaction, idle, or one that onward has no use for
    created: int  # epoch milliseconds; a fork's copy has a new id, but keeps this
    data: dict[str, Any]
    parts: Sequence[dict[str, Any]]

    @property
    def time(self) -> float:
        return self.created / 1000

    @property
    def is_final(self) -> bool:
        """Whether the host is done with this message and all before it. It updates them in place."""
        return self.kind == "idle" or "completed" in self.data.get("time", ())
