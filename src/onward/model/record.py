"""Typed records that cost nothing to import.

Importing `dataclasses` or `typing` would take longer than all the rest of a hook's work. So a record is a
`SimpleNamespace` at run time and a keyword-only dataclass to the type checker. Defaults are class
attributes, and must be immutable.
"""

from __future__ import annotations

from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar, dataclass_transform

    @dataclass_transform(kw_only_default=True)
    class Record: ...

    AnyRecord = TypeVar("AnyRecord", bound=Record)
else:
    Record = SimpleNamespace


def replace(record: AnyRecord, **changes: object) -> AnyRecord:
    """Return a copy of the record with some fields changed."""
    return type(record)(**{**vars(record), **changes})


def fields(record: Record) -> dict[str, Any]:
    """Return every field of the record, defaults included. Suits `json.dumps(default=fields)`."""
    return {name: getattr(record, name) for name in type(record).__annotations__}
