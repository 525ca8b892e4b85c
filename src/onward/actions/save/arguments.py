"""Checking the types of what `save` is given, by a program or in a JSON file."""

from collections.abc import Iterable, Mapping, Sequence

from onward.model.errors import UsageError

Pairs = Sequence[tuple[str, str]] | Mapping[str, str]

_FIRST_OF_A_PAIR = ("name", "task", "approach")
_SECOND_OF_A_PAIR = ("reason", "why", "state")


def text(value: object, where: str) -> str:
    """One text. None is an empty one."""
    if not isinstance(value, str | None):
        raise UsageError(f"{where} must be text", "give one text, in quotes")
    return value or ""


def texts(value: object, where: str) -> list[str]:
    """A list of texts."""
    return [text(element, f"Each of {where}") for element in _elements(value, where)]


def pairs(value: object, where: str) -> list[tuple[str, str]]:
    """A list of pairs, from that, from a mapping, or from objects such as {"name": ..., "reason": ...}."""
    if isinstance(value, Mapping):
        value = [value] if value.keys() & set(_SECOND_OF_A_PAIR) else list(value.items())
    return [_pair(element, where) for element in _elements(value, where)]


def _elements(value: object, where: str) -> Iterable[object]:
    if value is None:
        return ()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise UsageError(f"Items and closes are lists, and {where} is not", "put the text in one")
    return value


def _pair(value: object, where: str) -> tuple[str, str]:
    if isinstance(value, Mapping) and len(value) == 2:
        value = [value[key] for key in (*_FIRST_OF_A_PAIR, *_SECOND_OF_A_PAIR) if key in value]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise UsageError(f"{where} must hold pairs", 'write [["what", "why or state"]]')
    return text(value[0], where), text(value[1], where)
