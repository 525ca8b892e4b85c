"""Checking handoffs that cross between machines. What a remote holds is a stranger's input."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from onward.core.handoff import MAX_BYTES, Handoff
from onward.core.handoff_format import ID_PATTERN, DamagedHandoff, decode, encode
from onward.core.record import Record
from onward.core.redact import redact
from onward.core.text import clip, one_line
from onward.project.handoff_files import handoff_name
from onward.project.sync_ref import REF, Entry, SyncRef

_NAME = re.compile(rf"[0-9]{{4}}-[0-9]{{2}}/{ID_PATTERN}(\.forgotten)?\.json")
_FILE_MODES = ("100644", "100755")


class Vetted(Record):
    """A handoff that is what its name says, and bytes that hold it without secrets."""

    name: str
    handoff: Handoff
    data: bytes


def vet(name: str, data: bytes) -> Vetted:
    """Check a handoff file, and redact it. Raises DamagedHandoff."""
    handoff = decode(data)
    if handoff_name(handoff) != name:
        raise DamagedHandoff("holds another handoff than its name says")
    if handoff.forgotten and (handoff.summary or handoff.items or handoff.rows):
        raise DamagedHandoff("is a tombstone with text in it")
    try:
        redacted = _redacted(document := json.loads(data))
    except RecursionError:
        raise DamagedHandoff("is nested too deeply") from None
    if redacted != document:  # else the bytes stay, with any keys that a later version added
        handoff = decode(json.dumps(redacted).encode())
        data = encode(handoff)
    return Vetted(name=name, handoff=handoff, data=data)


def vetted_entries(ref: SyncRef, entries: Sequence[Entry], problems: list[str]) -> Iterator[Vetted]:
    """The sound handoffs among a ref's entries. A sentence on each of the others is added to `problems`."""

    def refuse(entry: Entry, why: object) -> None:
        problems.append(f"{clip(one_line(entry.name), 80)} in {REF} {str(why).partition(': repair')[0]}.")

    readable = []
    for entry in entries:
        if entry.mode not in _FILE_MODES or not _NAME.fullmatch(entry.name):
            refuse(entry, "is no handoff file")
        elif entry.size > MAX_BYTES:
            refuse(entry, f"is over the limit of {MAX_BYTES >> 10} KiB")
        else:
            readable.append(entry)
    for entry, data in ref.read(readable):
        try:
            yield vet(entry.name, data)
        except DamagedHandoff as damage:
            refuse(entry, damage)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return redact(value) if isinstance(value, str) else value
