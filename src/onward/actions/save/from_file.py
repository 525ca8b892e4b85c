"""Reading what `save --from` is given: a JSON object, or plain text with labelled lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from onward.core.errors import OnwardError
from onward.core.kinds import KINDS

_TEXTS = ("summary", "agent", "session", "verify")
_ITEMS = [kind for kind in KINDS.values() if kind.argument not in ("", *_TEXTS) and kind.format == 1]
_LISTS = ("active", "pending", "done", *(kind.argument for kind in _ITEMS if not kind.detail), "closes")
_PAIRS = ("blocked", *(kind.argument for kind in _ITEMS if kind.detail))
# The flags' own spellings, and that of `resume --json`.
_OTHER_NAMES = {"constraint": "constraints", "platform": "platforms", "cron": "crons", "decisions": "decided"}
_FIRST_OF_A_PAIR = ("name", "task", "approach")
_SECOND_OF_A_PAIR = ("reason", "why", "state")
# Agents dress both forms in Markdown.
_FENCED = re.compile(r"```\w*[ \t]*[\r\n](.*)[\r\n]```", re.DOTALL)
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_BOLD_LABEL = re.compile(r"\A\*\*(\w+)(?::\*\*|\*\*:)")


def read_draft(text: str, origin: str) -> dict[str, Any]:
    """The keyword arguments for `save` that the text holds."""
    if (fenced := _FENCED.fullmatch(text.strip())) and "\n```" not in fenced[1]:
        text = fenced[1]
    is_json = re.match(r'\s*(?:\{|\[\s*[\[\]{"]|```json|//.*\n\s*\{)', text) or origin.lower().endswith(
        ".json"
    )
    return _from_json(text, origin) if is_json and text.strip() else _from_lines(text, origin)


def _from_lines(text: str, origin: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    summary = []
    for number, (label, rest) in enumerate(_labelled_lines(text), start=1):
        key = _key(label)
        if key in ("", "summary"):
            summary.append(rest)
        elif not rest:
            continue
        elif key in _TEXTS:
            values[key] = f"{values[key]} && {rest}" if key == "verify" and key in values else rest
        elif key in _LISTS:
            values.setdefault(key, []).append(rest)
        elif len(pair := re.split(r":\s", rest, maxsplit=1)) == 2:
            values.setdefault(key, []).append(tuple(pair))
        else:
            raise OnwardError(
                f"{origin}, line {number}, needs two parts", f"write `{label}: WHAT: WHY OR STATE`"
            )
    return {**values, "summary": "\n".join(summary).strip()}


def _labelled_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line's label, if any, and its text. A label that stands alone covers the list below it."""
    heading, is_listed = "", False
    for line in re.split(r"\r\n?|\n", text):
        bullet = _BULLET.match(line)
        content = line[bullet.end() if bullet else 0 :].strip()
        label, colon, rest = (part.strip() for part in _BOLD_LABEL.sub(r"\1:", content).partition(":"))
        if colon and _key(label) in (*_LISTS, *_PAIRS, "summary", "agent", "verify"):
            heading, is_listed = "" if rest or _key(label) == "summary" else label, False
            yield label, rest
        elif heading and (bullet or not content):
            is_listed = is_listed or bool(bullet)
            yield heading, content
        else:
            # Prose under a label with no list keeps that label, which is part of its meaning.
            yield "", f"{heading}: {content}" if heading and not is_listed else line.rstrip()
            heading = ""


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
        key = _key(name)
        if key not in (*_TEXTS, *_LISTS, *_PAIRS):
            known = ", ".join((*_TEXTS, *_LISTS, *_PAIRS))
            raise OnwardError(f"{origin} has an unknown key, {name!r}", f"use {known}")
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
            raise OnwardError(f"{origin} has the key {key!r} twice", "put the values in one list")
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
        raise OnwardError(f"{where} must hold pairs", 'write [["what", "why or state"]]')
    return _text(value[0], where), _text(value[1], where)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise OnwardError(f"{where} must be text", "put it in quotes")
    return value
