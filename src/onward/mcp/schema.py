"""The arguments that tools share, and their results. A model reads both, so both are kept short."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, Field

from onward.model.record import Record, fields
from onward.model.wording import fit

Handle = Annotated[str, Field(description="From the briefing's footer.")]
Role = Annotated[str, Field(description="Your role, such as reviewer.")]
Budget = Annotated[int, Field(description="The answer's size in bytes.")]
Turn = Annotated[int, Field(ge=0)]
Result = dict[str, Any]

RESULT_BYTES = 12_000
_MOST_ROWS = 50
_TEXT_BYTES = 600


class NamedReason(BaseModel, extra="forbid"):
    name: str
    reason: str


class NamedState(BaseModel, extra="forbid"):
    name: str
    state: str


def shortened(schema: Any) -> Any:
    """A JSON Schema without its titles and its empty defaults, which tell a model nothing."""
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        is_title = key == "title" and isinstance(value, str)  # and not an argument of that name
        is_empty_default = key == "default" and not value
        if not is_title and not is_empty_default:
            kept[key] = shortened(value)
    return kept


def bounded(record: Record | Result) -> Result:
    """A result in RESULT_BYTES, with every text inert. `left_out` counts what each list has lost."""
    for rows in range(_MOST_ROWS, 0, -1):
        result: Result = _cut(record, rows)
        if len(json.dumps(result, ensure_ascii=False).encode(errors="replace")) <= RESULT_BYTES:
            break
    return result


def _cut(value: Any, rows: int) -> Any:
    if isinstance(value, str):
        return fit(value, _TEXT_BYTES)
    if isinstance(value, list | tuple):
        return [_cut(inner, rows) for inner in value[:rows]]
    if isinstance(value, Record):
        value = fields(value)
    if not isinstance(value, dict):
        return value
    result = {}
    for name, inner in value.items():
        result[name] = _cut(inner, rows)
        if isinstance(inner, list | tuple) and len(inner) > rows:
            result.setdefault("left_out", {})[name] = len(inner) - rows
    return result
