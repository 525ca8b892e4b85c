"""Where the latest turns began, so that a reader can tell what an undo takes back."""

from __future__ import annotations

from typing import Any
from zlib import crc32

_REMEMBERED = 100  # how far back an undo can reach


class Turns:
    """Each turn's time, with checksums of the ids by which its host may point at its start."""

    def __init__(self, memory: dict[str, Any]) -> None:
        self._turns: list[list[float]] = memory.setdefault("turns", [])

    def __len__(self) -> int:
        return len(self._turns)

    def begin(self, time: float, *ids: str) -> None:
        """Remember a new turn."""
        self._turns.append([time, *map(checksum, dict.fromkeys(ids))])
        del self._turns[:-_REMEMBERED]

    def count_since(self, start: str) -> int:
        """How many turns there are from the one with this id on; 0 if none has it."""
        wanted = checksum(start)
        return next((len(self) - at for at, turn in enumerate(self._turns) if wanted in turn[1:]), 0)

    def take_back(self, count: int) -> float:
        """Forget the last turns, at least one, and tell when the first of them began."""
        since = self._turns[-count:][0][0]
        del self._turns[-count:]
        return since


def checksum(text: str) -> int:
    """What a cursor stores in place of a text, since it must stay small and hold no secret."""
    return crc32(text.encode(errors="replace"))
