"""Reading what `save --from` is given: a JSON object, or text with labels or headings."""

import json
import re
from typing import Any

from onward.actions.save import arguments
from onward.actions.save.from_text import LISTS, PAIRS, TEXTS, from_text, key_of
from onward.model.errors import OnwardError, UsageError

_KEYS = (*TEXTS, *LISTS, *PAIRS, "keep")
# Agents often wrap either form in a code fence.
_FENCED = re.compile(r"```\w*[ \t]*[\r\n](.*)[\r\n]```", re.DOTALL)


def read_draft(text: str, origin: str) -> dict[str, Any]:
    """The keyword arguments for `save` that the text holds."""
    if (fenced := _FENCED.fullmatch(text.strip())) and "\n```" not in fenced[1]:
        text = fenced[1]
    looks_like_json = re.match(r'\s*(?:\{|\[\s*(?:[\[{"]|\]\s*\Z)|```json|//.*\n\s*\{)', text)
    is_json = looks_like_json or origin.lower().endswith(".json")
    return _from_json(text, origin) if is_json and text.strip() else from_text(text, origin)


def _from_json(text: str, origin: str) -> dict[str, Any]:
    try:
        document = json.loads(text, object_pairs_hook=lambda pairs: _without_duplicates(pairs, origin))
    except (ValueError, RecursionError) as error:
        fix = "correct it, with no comment or trailing comma"
        raise OnwardError(f"{origin} is not valid JSON ({error})", fix) from None
    if not isinstance(document, dict):
        raise OnwardError(f"{origin} is not a JSON object", 'write it as {"summary": "..."}')
    values: dict[str, Any] = {}
    for name, value in document.items():
        if (key := key_of(name)) not in _KEYS:
            raise OnwardError(f"{origin} has an unknown key, {name!r}", f"use {', '.join(_KEYS)}")
        try:
            if value is not None:
                _add(values, key, value, f"{name!r} in {origin}")
        except UsageError as error:  # the file is wrong, not the command line
            raise OnwardError(error.cause, error.fix) from None
    return values


def _add(values: dict[str, Any], key: str, value: object, where: str) -> None:
    if key == "keep":
        if not isinstance(value, bool):
            raise OnwardError(f"{where} must be true or false", "write it without quotes")
        values[key] = value
    elif key in TEXTS:
        if key == "goal" and isinstance(value, list) and len(value) == 1:
            value = value[0]
        values[key] = arguments.text(value, where)
    elif key in LISTS:
        values.setdefault(key, []).extend(
            arguments.texts(value if isinstance(value, list) else [value], where)
        )
    else:
        given = value if isinstance(value, list | dict) else [value]
        values.setdefault(key, []).extend(arguments.pairs(given, where))


def _without_duplicates(pairs: list[tuple[str, Any]], origin: str) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise OnwardError(f"{origin} has the key {key!r} twice", "put the values in one list")
        document[key] = value
    return document
