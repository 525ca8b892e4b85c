"""Reading what `save --from` is given: a JSON object, or plain text with labelled lines."""

import json
import re
from typing import Any

from onward.core.errors import OnwardError

_TEXTS = ("summary", "agent", "session", "verify")
_LISTS = ("active", "pending", "done", "decided", "constraints", "closes")
_PAIRS = ("blocked", "rejected", "platforms", "crons")
# The flags' own spellings, and that of `resume --json`.
_OTHER_NAMES = {"constraint": "constraints", "platform": "platforms", "cron": "crons", "decisions": "decided"}
_FIRST_OF_A_PAIR = ("name", "task", "approach")
_SECOND_OF_A_PAIR = ("reason", "why", "state")


def read_draft(text: str, origin: str) -> dict[str, Any]:
    """The keyword arguments for `save` that the text holds."""
    looks_like_json = re.match(
        r'\s*(?:\{|\[\s*[\[\]{"]|```json|//.*\n\s*\{)', text
    ) or origin.lower().endswith(".json")
    return _from_json(text, origin) if looks_like_json else _from_lines(text, origin)


def _from_lines(text: str, origin: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    summary = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        label, _, rest = (part.strip() for part in line.partition(":"))
        key = _key(label)
        if not rest or key not in (*_LISTS, *_PAIRS, "agent", "verify"):
            summary.append(rest if key == "summary" and rest else line.rstrip())
        elif key in _TEXTS:
            values[key] = rest
        elif key in _LISTS:
            values.setdefault(key, []).append(rest)
        elif len(pair := re.split(r":\s", rest, maxsplit=1)) == 2:
            values.setdefault(key, []).append(tuple(pair))
        else:
            raise OnwardError(
                f"{origin}, line {number}, needs two parts: write `{label}: WHAT: WHY OR STATE`."
            )
    return {**values, "summary": "\n".join(summary).strip()}


def _from_json(text: str, origin: str) -> dict[str, Any]:
    try:
        document = json.loads(text, object_pairs_hook=lambda pairs: _without_duplicates(pairs, origin))
    except (ValueError, RecursionError) as error:
        raise OnwardError(f"{origin} is not valid JSON ({error}): correct it.") from None
    if not isinstance(document, dict):
        raise OnwardError(f'{origin} is not a JSON object: write it as {{"summary": "..."}}.')
    values: dict[str, Any] = {}
    for name, value in document.items():
        key = _key(name)
        if key not in (*_TEXTS, *_LISTS, *_PAIRS):
            known = ", ".join((*_TEXTS, *_LISTS, *_PAIRS))
            raise OnwardError(f"{origin} has an unknown key, {name!r}: use {known}.")
        if value is None:
            continue
        where = f"{name!r} in {origin}"
        if key in _TEXTS:
            values[key] = _text(value, where)
        elif key in _LISTS:
            values.setdefault(key, []).extend(_text(element, where) for element in _elements(value))
        else:
            values.setdefault(key, []).extend(_pair(element, where) for element in _pairs(value))
    return values


def _without_duplicates(pairs: list[tuple[str, Any]], origin: str) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise OnwardError(f"{origin} has the key {key!r} twice: put the values in one list.")
        document[key] = value
    return document


def _key(name: str) -> str:
    return _OTHER_NAMES.get(name.strip().lower(), name.strip().lower())


def _elements(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _pairs(value: object) -> list[Any]:
    is_mapping = isinstance(value, dict) and not value.keys() & _SECOND_OF_A_PAIR
    return (
        [list(pair) for pair in value.items()] if isinstance(value, dict) and is_mapping else _elements(value)
    )


def _pair(value: object, where: str) -> tuple[str, str]:
    if isinstance(value, dict) and len(value) == 2:
        value = [value[key] for key in (*_FIRST_OF_A_PAIR, *_SECOND_OF_A_PAIR) if key in value]
    if not isinstance(value, list) or len(value) != 2:
        raise OnwardError(f'{where} must hold pairs: write [["what", "why or state"]].')
    return _text(value[0], where), _text(value[1], where)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise OnwardError(f"{where} must be text: put it in quotes.")
    return value
