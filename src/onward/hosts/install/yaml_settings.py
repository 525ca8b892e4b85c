"""Editing lists in a host's YAML settings, so that adding and then removing gives back the original bytes.

Keys and the file itself are made as needed, and go again with their last member. An empty value that the
user had is kept in a receipt. Every edit is parsed again, and refused unless it changed just its own list.
"""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import Node

from onward.hosts.install import yaml_spans
from onward.hosts.install.settings import SettingsFile, value_at
from onward.hosts.install.yaml_spans import Member, is_flow, members

Keys = Sequence[str]
_BOM = "\ufeff"


class Settings(SettingsFile):
    """A YAML settings file in memory."""

    MAX_BYTES = 1024 * 1024  # the parser is slow

    def __init__(self, text: str | None, receipt: dict[str, str]) -> None:
        super().__init__(text, receipt)
        text = text or ""
        self._mark = _BOM if text.startswith(_BOM) else ""
        self._text = text.removeprefix(_BOM)
        self._root, self._values = _parse(self._text)

    def get(self, *keys: str) -> Any:
        """The value under these keys, or None."""
        return value_at(self._values, *keys)

    def add(self, keys: Keys, item: object) -> None:
        """Put an item first in a list."""
        path = self._path(keys)
        addition = _nested(keys[len(path) :], [item])
        label = _label(keys[: len(path)])
        self._check_shape(keys)
        for depth in range(len(path), len(keys)):
            self.receipt.pop(_label(keys[: depth + 1]), None)
        if not path:
            text = yaml_spans.append(self._text, self._root, addition)
        elif members(path[-1].value):
            text = yaml_spans.prepend(self._text, path[-1], addition)
        else:
            parent = self._node_at(path[:-1])
            text, self.receipt[label] = yaml_spans.fill(self._text, path[-1], addition, flow=is_flow(parent))
        self._accept(text, keys, [item, *(self.get(*keys) or [])])

    def discard(self, keys: Keys, is_ours: Callable[[Any], bool]) -> None:
        """Remove the matching items from a list, if it is there."""
        for index in reversed(range(len(self.listed(*keys)))):
            items = self.listed(*keys)
            if is_ours(items[index]):
                self._accept(self._without(keys, index), keys, items[:index] + items[index + 1 :])

    def text(self) -> str:
        """The file as it now stands."""
        return self._mark + self._text

    def content_for(self, path: str) -> str | None:
        """A file that onward made goes with its last entry."""
        if not os.path.lexists(path):
            self.receipt["file"] = "made"
        if not self.text() and self.receipt.pop("file", ""):
            return None
        return self.text()

    def _without(self, keys: Keys, index: int) -> str:
        path = self._path(keys)
        if len(path) < len(keys) or not self._root:
            raise ValueError(f"{_label(keys)} is merged in from elsewhere")
        while path and len(members(path[-1].value)) == 1:
            spelling = self.receipt.pop(_label(keys[: len(path)]), None)
            if spelling is not None:
                return yaml_spans.empty(self._text, path[-1], spelling)
            emptied = path.pop()
            index = members(self._node_at(path)).index(emptied)
        container = path[-1].value if path else self._root
        return yaml_spans.remove(self._text, container, index)

    def _node_at(self, path: list[Member]) -> Node | None:
        return path[-1].value if path else self._root

    def _path(self, keys: Keys) -> list[Member]:
        """The members that these keys lead through, as far as they exist."""
        path: list[Member] = []
        for key in keys:
            matching = [member for member in members(self._node_at(path)) if member.key.value == key]
            if not matching:
                break
            path.append(matching[-1])
        return path

    def _check_shape(self, keys: Keys) -> None:
        for depth in range(1, len(keys) + 1):
            value = self.get(*keys[:depth])
            if value in (None, [], {}):
                continue
            if depth == len(keys) and not isinstance(value, list):
                raise ValueError(f"{_label(keys)} is not a list")
            if depth < len(keys) and not isinstance(value, dict):
                raise ValueError(f"{_label(keys[:depth])} is not a mapping")

    def _accept(self, text: str, keys: Keys, items: list[object]) -> None:
        try:
            root, values = _parse(text)
            is_right = _with(values, keys, None) == _with(self._values, keys, None)
        except (ValueError, RecursionError):
            is_right = False
        if is_right:
            self._text, self._root, self._values = text, root, values
        if not is_right or (self.get(*keys) or []) != items:
            raise ValueError(f"its layout leaves no safe way to change {_label(keys)}")


class _LastKeyWins(SafeConstructor):
    """Takes a key that is given twice as PyYAML does, which Hermes reads its settings with."""

    def check_mapping_key(self, *_: Any) -> bool:
        return True


def _parse(text: str) -> tuple[Node | None, dict[object, Any]]:
    if re.search("\r(?!\n)|[\x85\u2028\u2029]", text):
        raise ValueError("it has a line break other than LF or CRLF")
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(text)
            loader = YAML(typ="safe", pure=True)
            loader.Constructor = _LastKeyWins
            values = loader.load(text)
    except Exception as error:  # ruamel.yaml 0.19 lets TypeError, AssertionError and others through
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"it is not valid YAML{place}") from None
    if values is None:
        return None, {}
    if not isinstance(values, dict):
        raise ValueError("it holds no YAML mapping")
    return root, values


def _nested(keys: Keys, value: object) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _with(values: object, keys: Keys, value: object) -> object:
    """A copy with this value under these keys."""
    if not keys:
        return value
    mapping = values if isinstance(values, dict) else {}
    return {**mapping, keys[0]: _with(mapping.get(keys[0]), keys[1:], value)}


def _label(keys: Keys) -> str:
    return ".".join(keys)
