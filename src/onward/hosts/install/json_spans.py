"""Where each value of a JSON, JSONC or JSON5 text lies, and edits that change no other character."""

import json
import re
from collections.abc import Iterator
from typing import Any

from onward.model.record import Record

MAX_DEPTH = 100
SPACE = " \t\r\n\v\f\xa0\ufeff"
_ESCAPES = {'"': r"\"", "\t": r"\t", r"\x": r"\u00", r"\v": r"\u000b", r"\0": r"\u0000"}
_TOKEN = re.compile(
    rf"""(?P<space>[{SPACE}]+)|(?P<comment>//[^\r\n]*|/\*.*?\*/)"""
    r"""|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\w$.+-]+|[][{}:,]|(?P<stray>.|\Z)""",
    re.DOTALL,
)


class Node(Record):
    """A value and its place in the text."""

    value: Any
    start: int
    end: int
    members: "list[Member]"
    content_end: int = 0  # of the last token or comment before the closing bracket


class Member(Record):
    """An element of an array, or a key of an object with its value."""

    key: str
    start: int
    node: Node
    comma: int | None  # where the comma after it is
    after: int  # the end of whatever comes before it, white space aside
    after_line_comment: bool


def parse(text: str) -> Node:
    """Find every value in the text. Raises ValueError, which names the line."""
    parser = _Parser(text)
    root = parser.node(0)
    parser.take("")
    return root


def insert(text: str, container: Node, key: str | None, value: object) -> str:
    """Add a last member, laid out like its neighbours. `remove` undoes it, but for an empty one's spacing."""
    newline, unit = _layout(text)
    last = container.members[-1] if container.members else None
    at = container.content_end
    closer = container.end - 1
    member = "" if key is None else f"{render(key)}: "
    is_on_own_line = last and _breaks_line(text[last.after : last.start])
    if last and not is_on_own_line and not _breaks_line(text[last.node.end : closer]):
        member = " " + member + render(value)
    else:
        outer = _indent_at(text, container.start)
        indent = _indent_at(text, last.start) if last and is_on_own_line else outer + unit
        member = f"\n{member}{render(value, unit)}".replace("\n", newline + indent)
        if at == container.start + 1:
            return text[:at] + member + newline + outer + text[closer:]
    if not last:
        return text[:at] + member + text[at:]
    if last.comma is not None:
        return text[:at] + member + "," + text[at:]
    return text[: last.node.end] + "," + text[last.node.end : at] + member + text[at:]


def remove(text: str, container: Node, index: int) -> str:
    """Take a member out with one comma and the white space before it. Comments around it stay."""
    member = container.members[index]
    rest = text[member.node.end :]
    if member.comma is not None:
        rest = text[member.node.end : member.comma] + text[member.comma + 1 :]
    would_join_comment = member.after_line_comment and not _breaks_line(rest[:1])
    before = text[: member.start if would_join_comment else member.after]
    if member.comma is None and index > 0:  # the last member takes the comma before it
        comma = container.members[index - 1].comma
        if comma is not None:
            before = before[:comma] + before[comma + 1 :]
    return before + rest


def render(value: object, indent: str | None = None) -> str:
    """A value as JSON that can be written as UTF-8."""
    return json.dumps(value, indent=indent, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _layout(text: str) -> tuple[str, str]:
    """The text's line break, and one level of its indentation."""
    indented = re.search(r"""^([ \t]+)[\w"']""", text, re.MULTILINE)
    newline = "\r\n" if "\r\n" in text else "\n"
    return newline, indented[1] if indented else "  "


def _breaks_line(text: str) -> bool:
    return "\n" in text or "\r" in text


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _json5_scalar(token: str) -> object:
    """A string or a number in a spelling that plain JSON lacks."""
    if len(token) > 1 and token[0] in "\"'":
        return json.loads('"' + re.sub(r'(?s)\\(?:\r\n|.)|["\t]', _json_escape, token[1:-1]) + '"')
    return int(token, 16) if "x" in token.lower() else float(token)


def _json_escape(found: re.Match[str]) -> str:
    """A character or an escape of a JSON5 string, as plain JSON spells it."""
    if found[0] in _ESCAPES:
        return _ESCAPES[found[0]]
    character = found[0][-1]
    if character in 'bfnrtu"\\':
        return found[0]
    return character.strip("\r\n")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: Iterator[re.Match[str]] = _TOKEN.finditer(text)
        self.next = self.previous = next(self.tokens)
        if self.next.lastgroup in ("space", "comment"):
            self.take()

    def node(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self.error(f"values are nested over {MAX_DEPTH} deep")
        if self.next[0] not in ("{", "["):
            value = self.scalar()
            token = self.take()
            return Node(value=value, start=token.start(), end=token.end(), members=[])
        opener = self.take()
        closer = "}" if opener[0] == "{" else "]"
        members: list[Member] = []
        while self.next[0] != closer and (not members or members[-1].comma is not None):
            members.append(self.member(depth, is_keyed=closer == "}"))
        if closer == "}":
            value = {member.key: member.node.value for member in members}
        else:
            value = [member.node.value for member in members]
        content_end = self.previous.end()
        end = self.take(closer).end()
        return Node(value=value, start=opener.start(), end=end, members=members, content_end=content_end)

    def member(self, depth: int, *, is_keyed: bool) -> Member:
        start = self.next.start()
        previous = self.previous
        key = ""
        if is_keyed:
            is_name = self.next[0].replace("$", "_").isidentifier()
            key = self.next[0] if is_name else self.scalar()
            if not isinstance(key, str):
                raise self.error()
            self.take()
            self.take(":")
        node = self.node(depth + 1)
        return Member(
            key=key,
            start=start,
            node=node,
            comma=self.take().start() if self.next[0] == "," else None,
            after=previous.end(),
            after_line_comment=previous[0].startswith("//"),
        )

    def scalar(self) -> Any:
        try:
            return json.loads(self.next[0])
        except ValueError:
            try:
                return _json5_scalar(self.next[0])
            except ValueError:
                raise self.error() from None

    def take(self, expected: str | None = None) -> re.Match[str]:
        """Return the next token, and move on past white space and comments."""
        token = self.previous = self.next
        if expected is not None and token[0] != expected:
            raise self.error()
        for following in self.tokens:
            if following.lastgroup == "comment":
                self.previous = following
            elif following.lastgroup != "space":
                self.next = following
                break
        return token

    def error(self, reason: str = "") -> ValueError:
        line = self.text.count("\n", 0, self.next.start()) + 1
        # Only the first character is quoted: the token could be a key that the settings hold.
        found = f"unexpected {self.next[0][0]!r}" if self.next[0] else "it ends too early"
        return ValueError(f"line {line}: {reason or found}")
