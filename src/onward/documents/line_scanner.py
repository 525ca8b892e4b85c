"""What each line of a markdown document is.

A general parser will not do: people's tables lack their `|---|` line or have rows above the header, a
merge leaves markers in them, and a hook has no time to load one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from onward.model.record import Record

TEXT, BLANK, HEADING, CODE, HIDDEN, CONFLICT = "text", "blank", "heading", "code", "hidden", "conflict"
OURS, BASE, DIVIDER, THEIRS = "<" * 7, "|" * 7, "=" * 7, ">" * 7
BOM = "\ufeff"


class Heading(Record):
    """A heading, without its `#` signs."""

    line: int
    level: int
    title: str


class Outline(Record):
    """A document's lines, counted from 0 and with their line ends, and the kind of each."""

    lines: Sequence[str]
    kinds: Sequence[str]
    headings: Sequence[Heading]

    def conflicts(self) -> list[int]:
        """The lines on which conflicts begin."""
        return [
            number
            for number, kind in enumerate(self.kinds)
            if kind == CONFLICT and self.lines[number].startswith(OURS)
        ]

    def prose(self, numbers: Sequence[int]) -> str:
        """What these lines say, on one line: no comments, code, rules or conflict markers."""
        parts = []
        for number in numbers:
            kind, text = self.kinds[number], self.lines[number].strip()
            if kind == HEADING:
                parts.append(text.strip("# ").rstrip(":") + ":")
            elif kind == TEXT and text.strip("-=*_|: "):
                parts.append(without_comments(text).removeprefix("> ").replace("**", ""))
        return " ".join(parts)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also break at form feeds and U+2028."""
    return [line.decode() for line in text.encode().splitlines(keepends=True)]


def marker(line: str) -> str:
    """The conflict marker that this line is, if any."""
    start = line[:7]
    return start if start in (OURS, BASE, DIVIDER, THEIRS) and not line[7:8].strip() else ""


def outline(text: str) -> Outline:
    """Sort a document's lines. Code fences and comments hold no headings."""
    lines = split_lines(text.removeprefix(BOM))
    kinds = list(_kinds(lines))
    headings = []
    for number, line in enumerate(lines):
        if kinds[number] == HEADING:
            title = line.strip().lstrip("#")
            headings.append(Heading(line=number, level=len(line.strip()) - len(title), title=title.strip()))
        elif kinds[number] == TEXT and _is_underlined(lines, kinds, number):
            kinds[number], kinds[number + 1] = HEADING, HIDDEN
            headings.append(Heading(line=number, level=1 + ("-" in lines[number + 1]), title=line.strip()))
    return Outline(lines=lines, kinds=kinds, headings=headings)


def inline(text: str) -> str:
    """One line of stored text, made unable to open a comment or a tag. Code spans stay readable."""
    if "<" not in text:
        return text
    has_plain_spans = text.count("`") % 2 == 0 and "``" not in text and "\\`" not in text
    parts = text.split("`") if has_plain_spans else [text]
    parts[::2] = [re.sub(r"<(?=[A-Za-z/!?])", "&lt;", part) for part in parts[::2]]
    return "`".join(parts).replace("<!--", "&lt;!--")


def _kinds(lines: Sequence[str]) -> Iterator[str]:
    fence = conflict = ""
    in_comment = False
    for line in lines:
        text, sign = line.strip(), marker(line)
        is_indented = line.startswith(("    ", "\t"))
        if sign and (conflict or (sign != DIVIDER and not fence)):
            conflict = "" if sign == THEIRS else sign
            yield CONFLICT
        elif conflict == BASE:
            yield CONFLICT
        elif fence:
            fence = "" if text.startswith(fence) and not text.strip(fence[0]) else fence
            yield CODE
        elif in_comment or text.startswith("<!--"):
            in_comment = text.rfind("-->") <= text.rfind("<!--")
            yield HIDDEN
        elif fence := _opening_fence(text):
            yield CODE
        elif text.startswith("#") and not is_indented and re.match(r"#{1,6}(?:\s|$)", text):
            yield HEADING
        else:
            yield TEXT if text else BLANK


def _opening_fence(text: str) -> str:
    if not text.startswith(("```", "~~~")):
        return ""
    label = text.lstrip(text[0])
    return "" if text[0] == "`" and "`" in label else text[: len(text) - len(label)]


def _is_underlined(lines: Sequence[str], kinds: Sequence[str], number: int) -> bool:
    if number + 1 == len(lines) or kinds[number + 1] != TEXT or (number and kinds[number - 1] == TEXT):
        return False
    rule, line = lines[number + 1].strip(), lines[number]
    is_rule = len(rule) >= 3 and not rule.strip(rule[0]) and rule[0] in "=-"
    return is_rule and line[0].isalpha() and "|" not in line


def without_comments(text: str) -> str:
    """A line without the comments that open and close in it."""
    first, *rest = text.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else part for part in rest)
