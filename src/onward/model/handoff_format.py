"""A handoff as a file. `handoff.schema.json` publishes the same rules."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

from onward.model.errors import OnwardError
from onward.model.handoff import FORMAT, Edit, File, Handoff, Item, Row, format_of
from onward.model.kinds import KINDS, TASK_STATUSES
from onward.model.record import Record, fields
from onward.model.text import printable
from onward.model.times import from_iso

ID_PATTERN = r"[0-9]{8}T[0-9]{6}Z-[0-9a-z]{8}"
# Far above any time in milliseconds, and still exact in every JSON reader.
MAX_ORDER = 2**53

_LISTS: dict[str, type[Record]] = {"items": Item, "rows": Row, "files": File, "edits": Edit}
_STATUSES = {"task": TASK_STATUSES, "goal": ("", "done")}
_TYPES: dict[str, type] = {"str": str, "int": int, "bool": bool}
_IN_WORDS: dict[type, str] = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}


class DamagedHandoff(OnwardError):  # noqa: N818
    """A file that cannot be read as a handoff. The message continues a sentence about that file."""


class TooNewHandoff(DamagedHandoff):
    """A file that a later version wrote."""


def encode(handoff: Handoff) -> bytes:
    """The file's bytes. Empty fields are left out."""
    document = {"format": format_of(handoff), **_filled(handoff)}
    return (json.dumps(document, indent=2, ensure_ascii=False, default=_filled) + "\n").encode()


def decode(data: bytes, unknown: set[str] | None = None) -> Handoff:
    """Read a file that anybody may have written. New keys and kinds are passed over, and put in `unknown`."""
    unknown = set() if unknown is None else unknown
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _damaged(f"not JSON: {error}") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int or document["format"] < 1:
        raise _damaged("no format number")
    if (number := document.pop("format")) > FORMAT:
        raise TooNewHandoff(f"is in a newer format ({number})", "upgrade onward to read it")
    if isinstance(items := document.get("items"), list):
        unknown.update(f"the kind {item['kind']!a:.40}" for item in items if _is_of_unknown_kind(item))
        document["items"] = [item for item in items if not _is_of_unknown_kind(item)]
    handoff: Handoff = _record(Handoff, document, unknown)
    _check_values(handoff)
    return handoff


def _is_of_unknown_kind(item: object) -> bool:
    return isinstance(item, dict) and isinstance(item.get("kind"), str) and item["kind"] not in KINDS


def _filled(record: Record) -> dict[str, Any]:
    kind = type(record)
    return {name: value for name, value in fields(record).items() if value or not hasattr(kind, name)}


def _record(kind: type, document: object, unknown: set[str]) -> Any:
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
            values[name] = value if is_plain else _value(name, expected, value, unknown)
        else:
            unknown.add(f"the field {name!a:.40}")
    return kind(**values)


@cache
def _shape(kind: type) -> tuple[dict[str, type], set[str]]:
    """A record's fields with their JSON types, and those of them that have no default."""
    types = {name: _TYPES.get(annotation, list) for name, annotation in kind.__annotations__.items()}
    return types, {name for name in types if not hasattr(kind, name)}


def _value(name: str, expected: type, value: Any, unknown: set[str]) -> Any:
    if type(value) is not expected:
        raise _damaged(f"{name} is not {_IN_WORDS[expected]}")
    if isinstance(value, list) and name in _LISTS:
        return [_record(_LISTS[name], each, unknown) for each in value]
    if isinstance(value, list):
        return [_value(name, str, each, unknown) for each in value]
    return printable(value) if isinstance(value, str) else value


def _check_values(handoff: Handoff) -> None:
    if not re.fullmatch(ID_PATTERN, handoff.id):
        raise _damaged("malformed id")
    if not 0 <= handoff.order < MAX_ORDER:
        raise _damaged("order out of range")
    _check_time("timestamp", handoff.timestamp)
    if not all(edit.text.strip() for edit in handoff.edits):
        raise _damaged("an edit with no text")
    for item in handoff.items:
        if not item.name.strip():
            raise _damaged(f"a {item.kind} with no name")
        if item.status not in _STATUSES.get(item.kind, ("",)):
            raise _damaged(f"wrong status for a {item.kind}")
        if item.scope not in ("", "branch"):
            raise _damaged("unknown scope")
        if item.until:
            _check_time("until", item.until)


def _check_time(name: str, written: str) -> None:
    try:
        from_iso(written)
    except (ValueError, OverflowError, OSError):
        raise _damaged(f"malformed {name}") from None


def _damaged(cause: str) -> DamagedHandoff:
    return DamagedHandoff(f"is damaged ({cause})", "repair or delete it")
