"""A handoff as a file. `handoff.schema.json` publishes the same rules."""

from __future__ import annotations

import json
import re
from functools import cache

from onward.core.errors import OnwardError
from onward.core.handoff import FORMAT, File, Handoff, Item, Row
from onward.core.kinds import KINDS, TASK_STATUSES
from onward.core.record import Record, fields
from onward.core.text import printable
from onward.core.times import from_iso

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ID_PATTERN = r"[0-9]{8}T[0-9]{6}Z-[0-9a-z]{8}"
# Far above any time in milliseconds, and still exact in every JSON reader.
MAX_ORDER = 2**53

_LISTS: dict[str, type[Record]] = {"items": Item, "rows": Row, "files": File}
_TYPES: dict[str, type] = {"str": str, "int": int, "bool": bool}
_IN_WORDS: dict[type, str] = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}


class DamagedHandoff(OnwardError):  # noqa: N818
    """A file that cannot be read as a handoff. The message continues a sentence about that file."""


class TooNewHandoff(DamagedHandoff):
    """A file that a later version wrote."""


def encode(handoff: Handoff) -> bytes:
    """The file's bytes. Empty fields are left out."""
    document = {"format": FORMAT, **_filled(handoff)}
    return (json.dumps(document, indent=2, ensure_ascii=False, default=_filled) + "\n").encode()


def decode(data: bytes) -> Handoff:
    """Read a file that anybody may have written. Keys that this version does not know are passed over."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(f"not JSON: {error}") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int or document["format"] < 1:
        raise _damaged("no format number")
    if document["format"] > FORMAT:
        raise TooNewHandoff(f"is in a newer format ({document['format']})", "upgrade onward to read it")
    handoff: Handoff = _record(Handoff, document)
    _check_values(handoff)
    return handoff


def _filled(record: Record) -> dict[str, Any]:
    kind = type(record)
    return {name: value for name, value in fields(record).items() if value or not hasattr(kind, name)}


def _record(kind: type, document: object) -> Any:
    if not isinstance(document, dict):
        raise _damaged(f"{kind.__name__.lower()} is not an object")
    expected_types, required = _shape(kind)
    if not document.keys() >= required:
        raise _damaged(f"no {min(required - document.keys())}")
    values = {}
    for name, value in document.items():
        if expected := expected_types.get(name):
            # Nearly every value is plain text, and a fresh clone has every handoff to read.
            is_plain = expected is str and type(value) is str and value.isprintable()
            values[name] = value if is_plain else _value(name, expected, value)
    return kind(**values)


@cache
def _shape(kind: type) -> tuple[dict[str, type], set[str]]:
    """A record's fields with their JSON types, and those of them that have no default."""
    types = {name: _TYPES.get(annotation, list) for name, annotation in kind.__annotations__.items()}
    return types, {name for name in types if not hasattr(kind, name)}


def _value(name: str, expected: type, value: Any) -> Any:
    if type(value) is not expected:
        raise _damaged(f"{name} is not {_IN_WORDS[expected]}")
    if isinstance(value, list):
        return [_record(_LISTS[name], each) if name in _LISTS else _value(name, str, each) for each in value]
    return printable(value) if isinstance(value, str) else value


def _check_values(handoff: Handoff) -> None:
    if not re.fullmatch(ID_PATTERN, handoff.id):
        raise _damaged("malformed id")
    if not 0 <= handoff.order < MAX_ORDER:
        raise _damaged("order out of range")
    try:
        from_iso(handoff.timestamp)
    except (ValueError, OverflowError, OSError):
        raise _damaged("malformed timestamp") from None
    for item in handoff.items:
        if item.kind not in KINDS:
            raise _damaged("unknown kind of item")
        if not item.name.strip():
            raise _damaged(f"a {item.kind} with no name")
        if item.status not in (TASK_STATUSES if item.kind == "task" else ("",)):
            raise _damaged(f"wrong status for a {item.kind}")


def _damaged(cause: str) -> DamagedHandoff:
    return DamagedHandoff(f"is damaged ({cause})", "repair or delete it")
