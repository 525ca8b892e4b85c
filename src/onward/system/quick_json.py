"""JSON by the C code behind the `json` package, whose own import would double the cost of a quiet hook."""

from __future__ import annotations

from _json import encode_basestring_ascii, make_encoder, make_scanner
from types import SimpleNamespace

from onward.core.record import fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OPTIONS: Any = SimpleNamespace(
    strict=True,
    object_hook=None,
    object_pairs_hook=None,
    parse_float=float,
    parse_int=int,
    parse_constant=float,
)
_scan = make_scanner(_OPTIONS)


def loads(data: str | bytes) -> Any:
    """As `json.loads`."""
    try:
        text = (data.decode() if isinstance(data, bytes) else data).strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (StopIteration, ValueError, SystemError):  # the last when it cannot find its own error class
        pass
    import json

    return json.loads(data)  # which says what is wrong


def dumps(value: object) -> str:
    """As `json.dumps`, with records as objects."""
    encode = make_encoder(None, fields, encode_basestring_ascii, None, ": ", ", ", False, False, True)
    return "".join(encode(value, 0))
