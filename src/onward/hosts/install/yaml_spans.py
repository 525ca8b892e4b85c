"""Splicing one member into or out of YAML text, at the positions that the parser gives."""

import json
from typing import Any, NamedTuple

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node


class Member(NamedTuple):
    """A mapping's key and value. An item of a list is both."""

    key: Node
    value: Node


def members(node: Node | None) -> list[Member]:
    """What a mapping or list holds."""
    if isinstance(node, MappingNode):
        return [Member(key, value) for key, value in node.value]
    if isinstance(node, CollectionNode):
        return [Member(item, item) for item in node.value]
    return []


def is_flow(node: Node | None) -> bool:
    """Whether a collection is written in brackets."""
    return isinstance(node, CollectionNode) and bool(node.flow_style)


def append(text: str, root: Node | None, addition: dict[str, Any]) -> str:
    """Add a key to the end of a document."""
    if root and is_flow(root):
        return _after_bracket(text, root, addition)
    lines = _lines(text, addition, root.start_mark.column if root else 0)
    if not text:
        return lines.lstrip() + "\n"
    end = _before_line_break(text, len(text)) if text.endswith("\n") else len(text)
    return text[:end] + lines + text[end:]


def prepend(text: str, owner: Member, addition: object) -> str:
    """Add a first member to a key's value. At the top it cannot separate a comment from its subject."""
    key, container = owner
    if is_flow(container):
        return _after_bracket(text, container, addition)
    # A list that is not indented starts after its dash, by the parser's marks.
    line = text[text.rfind("\n", 0, container.start_mark.index) + 1 : container.start_mark.index + 1]
    end = _line_end(text, key.end_mark.index)
    return text[:end] + _lines(text, addition, len(line) - len(line.lstrip(" "))) + text[end:]


def fill(text: str, owner: Member, addition: object, *, flow: bool) -> tuple[str, str]:
    """Replace a key's empty value. Also returns how that was spelled."""
    start, end = _value_span(text, owner)
    if flow:
        return f"{text[:start]} {_inline(addition)}{text[end:]}", text[start:end]
    line_end = _line_end(text, end)
    lines = _lines(text, addition, owner.key.start_mark.column + 2)
    return text[:start] + text[end:line_end] + lines + text[line_end:], text[start:end]


def empty(text: str, owner: Member, spelling: str) -> str:
    """Undo `fill`, for a value with one member."""
    start, end = _value_span(text, owner)
    if not is_flow(owner.value):
        text = remove(text, owner.value, 0)
        end = start
    return text[:start] + spelling + text[end:]


def remove(text: str, container: Node, index: int) -> str:
    """Take a member out: its lines or, in brackets, it and one comma."""
    found = members(container)
    start = found[index].key.start_mark.index
    end = _end(found[index].value)
    if is_flow(container):
        if index + 1 < len(found):
            end = text.index(",", end) + 1
            if text.startswith(" ", end):
                end += 1
        elif index:
            start = text.index(",", _end(found[index - 1].value))
        return text[:start] + text[end:]
    line_start = text.rfind("\n", 0, start) + 1
    if line_start:
        return text[: _before_line_break(text, line_start)] + text[_line_end(text, end) :]
    return text[end:].partition("\n")[2]


def block(value: object) -> list[str]:
    """The lines of nested mappings and lists. Keys must be plain words."""
    if not isinstance(value, list | dict):
        return [_inline(value)]
    lines = []
    if isinstance(value, list):
        for item in value:
            for number, line in enumerate(block(item)):
                lines.append(f"  {line}" if number else f"- {line}")
        return lines
    for key, inner in value.items():
        if isinstance(inner, list | dict):
            lines += [f"{key}:", *(f"  {line}" for line in block(inner))]
        else:
            lines.append(f"{key}: {_inline(inner)}")
    return lines


def _inline(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _lines(text: str, value: object, column: int) -> str:
    line_break = "\r\n" if "\r\n" in text else "\n"
    return "".join(f"{line_break}{' ' * column}{line}" for line in block(value))


def _after_bracket(text: str, container: Node, addition: object) -> str:
    start = text.index("{" if isinstance(container, MappingNode) else "[", container.start_mark.index) + 1
    return text[:start] + _inline(addition)[1:-1] + (", " if container.value else "") + text[start:]


def _value_span(text: str, owner: Member) -> tuple[int, int]:
    key, value = owner
    start = text.index(":", key.end_mark.index) + 1
    if value.start_mark.index == value.end_mark.index:  # nothing is written after the colon
        return start, start
    return start, value.end_mark.index


def _end(node: Node) -> int:
    """Where a value's last word ends. The parser's own mark for a block runs on past comments."""
    if is_flow(node) or not members(node):
        return int(node.end_mark.index)
    return _end(members(node)[-1].value)


def _line_end(text: str, position: int) -> int:
    next_line = text.find("\n", position) + 1
    return _before_line_break(text, next_line) if next_line else len(text)


def _before_line_break(text: str, line_start: int) -> int:
    return line_start - (2 if text.endswith("\r\n", 0, line_start) else 1)
