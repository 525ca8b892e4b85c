"""Editing a host's JSON settings, so that adding and then removing gives back the original bytes.

Objects, lists and the file itself are made as needed, and go again with their last member. What the text
cannot tell later, such as an empty object that the user had, is kept in a receipt in onward's data folder.
"""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from onward.hosts.install import json_spans
from onward.hosts.install.json_spans import SPACE, Node
from onward.hosts.install.settings import SettingsFile
from onward.hosts.protocols import Obstacle
from onward.system import files

Keys = Sequence[str | int]  # a number is a place in a list
_NEW = "{}\n"


class Settings(SettingsFile):
    """A JSON, JSONC or JSON5 settings file in memory."""

    def __init__(self, text: str | None, receipt: dict[str, Any]) -> None:
        super().__init__(text, receipt)
        self._found = text
        self._is_new = text is None or not text.strip(SPACE)
        self._splice(_NEW if text is None or self._is_new else text)
        if not isinstance(self._root.value, dict):
            raise ValueError("it holds no JSON object")
        self._start = self._text

    def get(self, *keys: str | int) -> Any:
        """The value under these keys, or None."""
        node = self._find(keys)
        return node.value if node else None

    def put(self, keys: Keys, value: object) -> None:
        """Set a value. Putting back one that was replaced also brings back its spelling."""
        node = self._find(keys)
        if node is None:
            self._insert(keys[:-1], str(keys[-1]), value)
        elif node.value != value:
            earlier = self.receipt.pop(_label(keys), None)
            if earlier is not None and json_spans.parse(earlier).value == value:
                self._replace(node, earlier)
            else:
                self.receipt[_label(keys)] = earlier or self._source(node)
                self._replace(node, json_spans.render(value))

    def append(self, keys: Keys, value: object) -> None:
        """Add a value to the end of a list, unless it is there."""
        node = self._find(keys)
        if not (node and isinstance(node.value, list) and value in node.value):
            self._insert(keys, None, value)

    def remove(self, keys: Keys) -> None:
        """Remove a key with its value, if it is there."""
        parent = self._find(keys[:-1])
        if parent is None:
            return
        index = _index_of(parent, keys[-1])
        if index is None:
            return
        own = _label(keys)
        inner = own.removesuffix("]") + ","
        for label in list(self.receipt):
            if label.startswith((own, inner)):
                del self.receipt[label]
        self._splice(json_spans.remove(self._text, parent, index))
        self._tidy(keys[:-1])

    def discard(self, keys: Keys, is_ours: Callable[[Any], bool]) -> None:
        """Remove the matching values from a list, if it is there."""
        values = self.get(*keys)
        if not isinstance(values, list):
            return
        for index in reversed(range(len(values))):
            if is_ours(values[index]):
                self.remove([*keys, index])

    def text(self) -> str | None:
        """The file as it now stands; None if there should be none."""
        if self._text == self._start or self._is_unneeded():
            return self._found
        return self._text

    def content_for(self, path: str) -> str | None:
        """The text to write. A linked file is emptied and not removed, so that the link does not dangle."""
        is_linked = os.path.islink(path) and os.path.exists(path)
        return _NEW if is_linked and self.text() is None else self.text()

    def _is_unneeded(self) -> bool:
        return self._is_new and not self._root.members

    def _insert(self, keys: Keys, key: str | None, value: object) -> None:
        container = self._find(keys)
        if container is None:
            self.receipt.pop(_label(keys), None)
            self._insert(keys[:-1], str(keys[-1]), [value] if key is None else {key: value})
            return
        name = ".".join(map(str, keys))
        if key is None and not isinstance(container.value, list):
            raise ValueError(f"{name} is not a list")
        if key is not None and not isinstance(container.value, dict):
            raise ValueError(f"{name} is not an object")
        if not keys and self._is_unneeded():
            self.receipt.pop(_label(keys), None)
            self.receipt.pop("blank", None)
            if self._found is not None:
                self.receipt["blank"] = self._found
        elif not container.members and self._is_bare(container):
            self.receipt[_label(keys)] = self._source(container)
        self._splice(json_spans.insert(self._text, container, key, value))

    def _tidy(self, keys: Keys) -> None:
        """Put an emptied container back as the user had it, or remove it if they had none."""
        node = self._find(keys)
        if node is None or not self._is_bare(node):
            return
        earlier = self.receipt.pop(_label(keys), None)
        if earlier:
            if earlier[0] == self._text[node.start]:  # it is still the same kind of container
                self._replace(node, earlier)
        elif keys:
            self.remove(keys)
        elif not (self._text[: node.start] + self._text[node.end :]).strip(SPACE):
            self._is_new = True
            self._found = self.receipt.pop("blank", None)

    def _find(self, keys: Keys) -> Node | None:
        node = self._root
        for key in keys:
            index = _index_of(node, key)
            if index is None:
                return None
            node = node.members[index].node
        return node

    def _source(self, node: Node) -> str:
        return self._text[node.start : node.end]

    def _is_bare(self, container: Node) -> bool:
        return not self._source(container)[1:-1].strip(SPACE)

    def _replace(self, node: Node, source: str) -> None:
        self._splice(self._text[: node.start] + source + self._text[node.end :])

    def _splice(self, text: str) -> None:
        self._root = json_spans.parse(text)
        self._text = text


def plain_json_problems(path: str, *, takes_bom: bool) -> list[Obstacle]:
    """What is wrong with a file, for a host that silently ignores one with comments or trailing commas."""
    text = files.read_text(path, exact=not takes_bom) if os.path.exists(path) else ""
    if not text.strip(SPACE):
        return []
    if text.startswith("\ufeff"):
        problem = f"It ignores all of {path}, because of its byte-order mark."
        return [Obstacle(problem, "Save the file without one.")]
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"It ignores all of {path}, which is not plain JSON (line {error.lineno})."
        return [Obstacle(problem, "Take out comments and trailing commas.")]
    return []


def _index_of(node: Node, key: str | int) -> int | None:
    if isinstance(key, int):
        return key if isinstance(node.value, list) and key < len(node.value) else None
    if not isinstance(node.value, dict):
        return None
    # Of two members with one key, the last counts, as in JavaScript.
    for index in reversed(range(len(node.members))):
        if node.members[index].key == key:
            return index
    return None


def _label(keys: Keys) -> str:
    return json.dumps(list(keys))
