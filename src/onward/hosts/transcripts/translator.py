"""What every host's translator shares: its memory, its clock, the turns so far and the calls under way."""

import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from onward.hosts.transcripts.calls import Call, Toolbox
from onward.hosts.transcripts.entries import Json, both_ends
from onward.model.transcript import About, Entry, PlanMode, Source, Undo
from onward.redact import redact

_REMEMBERED_TURNS = 100  # how far back an undo can reach
_LATEST_TIME = 1 << 33  # the year 2242


class Translator:
    """Turns one host's records into entries.

    `memory` is plain JSON and is stored in the cursor, so a change to it needs a new edition in `jsonl`.
    """

    toolbox: Toolbox  # for `called`

    def __init__(self, source: Source, memory: Json) -> None:
        self.source = source
        self.memory = memory
        self.turns = Turns(memory)
        self.calls = Calls(memory)

    def wants(self, line: bytes) -> bool:
        """Whether a line is worth parsing. Say yes when in doubt.

        On real transcripts of Claude Code and Codex, this saves about 30% of a `words_only` read.
        """
        return True

    def translate(self, record: Json) -> Iterable[Entry]:
        """A record's entries. Raising one of MALFORMED skips the record, and counts it."""
        raise NotImplementedError

    def time_of(self, timestamp: Any) -> float:
        """An ISO 8601 time or, for a record without one, the last time seen."""
        try:
            moment = datetime.fromisoformat(timestamp).timestamp()
        except (TypeError, ValueError, OverflowError, OSError):
            moment = 0
        if 0 < moment < _LATEST_TIME:
            # What follows a prompt whose time was nudged must not come before that prompt.
            opened = self.memory.get("opened", 0)
            self.memory["time"] = opened if opened - 1 < moment < opened else moment
        time: float = self.memory.get("time", self.source.modified)
        return time

    def prompt_time(self, time: float) -> float:
        """A prompt's time, nudged past the last message's if need be: an undo removes entries by time."""
        spoke = self.memory.get("spoke", 0)
        if time <= spoke < time + 1:
            time = round(spoke + 0.001, 6)
            self.memory.update(time=time, opened=time)
        self.memory["spoke"] = time
        return time

    def has_changed(self, subject: str, fact: str) -> bool:
        """Remember a fact, and return whether it differs from the last one on this subject."""
        before: int | None = self.memory.get(subject)
        after = checksum(fact)
        self.memory[subject] = after
        return before != after

    def on_branch(self, branch: str | None) -> Iterator[About]:
        """The entry for a record's git branch, if that is one and has changed."""
        if branch and branch not in ("HEAD", self.memory.get("branch")):
            self.memory["branch"] = branch
            yield About(branch=branch)

    def called(self, time: float, key: str, tool: str, arguments: Any) -> Entry:
        """Await a call's result, and return the entry for its start."""
        call = self.toolbox.call(tool, arguments, self.memory.get("folder") or self.source.folder)
        self.calls.add(key, call)
        return call.started(time, key)

    def begin_turn(self, time: float, *parents: str | None) -> float:
        """Note a turn that follows these parent records, and return its prompt's time."""
        time = self.prompt_time(time)
        self.turns.begin(time, *(parent or "" for parent in parents))
        return time

    def undo_to(self, time: float, parent: str | None) -> Iterator[Undo]:
        """The undo, if the conversation goes on from a record that an earlier turn followed."""
        count = self.turns.count_since(parent or "")
        if count:
            yield Undo(time=self.prompt_time(time), since=self.turns.take_back(count))


class Turns:
    """Where the latest turns began, so that a translator can tell what an undo takes back.

    A turn is stored as its time, then checksums of the ids by which its host may point at its start.
    """

    def __init__(self, memory: Json) -> None:
        self._turns: list[list[float]] = memory.setdefault("turns", [])

    def __len__(self) -> int:
        return len(self._turns)

    def begin(self, time: float, *ids: str) -> None:
        """Remember a turn that began at this time."""
        checksums = [checksum(each) for each in dict.fromkeys(ids)]
        self._turns.append([time, *checksums])
        del self._turns[:-_REMEMBERED_TURNS]

    def count_since(self, start: str) -> int:
        """How many turns there are from the one with this id on; 0 if none has it."""
        wanted = checksum(start)
        for position, (_, *checksums) in enumerate(self._turns):
            if wanted in checksums:
                return len(self._turns) - position
        return 0

    def take_back(self, count: int) -> float:
        """Forget the last turns, at least one, and return when the first of them began."""
        first = max(len(self._turns) - count, 0)
        since, *_ = self._turns[first]
        del self._turns[first:]
        return since


class Calls:
    """Calls that await their results, by key. A key that is not awaited stands for a read."""

    def __init__(self, memory: Json) -> None:
        self._calls: Json = memory.setdefault("awaited", {})

    def add(self, key: str, call: Call) -> None:
        """Await a call's result."""
        remember(self._calls, key, call)

    def get(self, key: str) -> Call:
        """A call, which is still awaited."""
        return Call(*self._calls.get(key, ()))

    def pop(self, key: str) -> Call:
        """A call, which is no longer awaited."""
        return Call(*self._calls.pop(key, ()))

    def pop_all(self) -> dict[str, Call]:
        """Every call, none of which is awaited any longer."""
        return {key: self.pop(key) for key in list(self._calls)}


def plan_mode(memory: Json, time: float, *, on: bool) -> Iterator[PlanMode]:
    """The entry for entering or leaving plan mode, unless the session is in that state already."""
    if memory.get("planning", False) != on:
        memory["planning"] = on
        yield PlanMode(time=time, on=on)


def remember(table: dict[str, Any], key: str, value: object, limit: int = 32) -> None:
    """Add to a table in a translator's memory, dropping the oldest entry so that the cursor stays small."""
    table[key] = value
    if len(table) > limit:
        oldest = next(iter(table))
        del table[oldest]


def checksum(text: str) -> int:
    """What a cursor stores in place of a text, since it must stay small and hold no secret."""
    return zlib.crc32(text.encode(errors="replace"))


def storable(value: Any) -> Any:
    """A translator's memory, redacted and shortened: it goes to disk, and may hold a command's text."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, str):
        return both_ends(redact(value))
    return value
