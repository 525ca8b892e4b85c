"""Markdown, line by line: what each line is, and replacing lines while every other byte stays.

A general parser will not do: people's tables lack their `|---|` line or have rows above the header, a
merge leaves markers in them, and a hook has no time to load one.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from onward.model.record import Record

# The kinds of line. A fence is CODE, like what it encloses. Comments and a heading's underline are HIDDEN.
TEXT, BLANK, HEADING, CODE, HIDDEN, CONFLICT = "text", "blank", "heading", "code", "hidden", "conflict"
OURS, BASE, DIVIDER, THEIRS = "<" * 7, "|" * 7, "=" * 7, ">" * 7
BOM = "\ufeff"

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_LINE_END = re.compile(r"\r\n?|\n")
_MARKER = re.compile(r"([<|=>])\1{6}(?!\S)")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_HASHES = re.compile(r"#{1,6}(?!\S)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,9}[.)])(?:\s+|\Z)(?:\[(?P<box>[ xX])\](?:\s+|\Z))?")
_COMMENT = r"<!--(?:(?:(?!<!--).)*?-->)?"
_BOLD = r"(?<![\w/*])\*\*(?![\s/.])([^*]+)\*\*(?![/*])"  # not the stars of `src/**/*.ts` or `2**n`


class Heading(Record):
    """A heading, without the `#` signs that open it."""

    line: int
    level: int
    title: str


class Bullet(Record):
    """The first line of a list's item."""

    text: str  # what follows its bullet or number, and its checkbox
    box: str  # " " for an empty checkbox, "x" for a ticked one, and nothing if it has none


class Outline(Record):
    """A document's lines, counted from 0 and with their line ends, and the kind of each."""

    lines: Sequence[str]
    kinds: Sequence[str]
    headings: Sequence[Heading]
    fences: Collection[int]  # the lines that open or close a block of code

    def prose(self, numbers: Iterable[int]) -> str:
        """What these lines say, on one line: no comments, code, rules or conflict markers."""
        parts = []
        for number in numbers:
            text = self.lines[number].strip()
            if self.kinds[number] == HEADING:
                parts.append(text.strip("# ").rstrip(":") + ":")
            elif self.kinds[number] == TEXT and text.strip("-=*_|: "):
                parts.append(re.sub(_BOLD, r"\1", re.sub(_COMMENT, "", text).removeprefix("> ")))
        return " ".join(parts)


def split_lines(text: str) -> list[str]:
    """Lines with their ends, and no byte-order mark. `str.splitlines` would also break at U+2028."""
    return _LINE.findall(text.removeprefix(BOM))


def outline(text: str) -> Outline:
    """Tell the kind of each line. Code and comments hold no headings."""
    lines = split_lines(text)
    kinds, fences = _scan(lines)
    headings = []
    for number, line in enumerate(lines):
        if kinds[number] == HEADING:
            title = line.strip().lstrip("#")
            headings.append(Heading(line=number, level=len(line.strip()) - len(title), title=title.strip()))
        elif kinds[number] == TEXT and _is_underlined(lines, kinds, number):
            kinds[number] = HEADING
            kinds[number + 1] = HIDDEN
            level = 1 if "=" in lines[number + 1] else 2
            headings.append(Heading(line=number, level=level, title=line.strip()))
    return Outline(lines=lines, kinds=kinds, headings=headings, fences=fences)


def bullet(line: str) -> Bullet | None:
    """The list item that this line begins, if any: `- text`, `2. text` or `* [x] text`."""
    text = line.strip()
    found = _BULLET.match(text)
    if not found:
        return None
    return Bullet(text=text[found.end() :], box=(found["box"] or "").lower())


def conflicts_in(text: str) -> list[int]:
    """The lines on which merge conflicts begin."""
    if OURS not in text:
        return []
    document = outline(text)
    starts = [number for number, line in enumerate(document.lines) if line.startswith(OURS)]
    return [number for number in starts if document.kinds[number] == CONFLICT]


def marker(line: str) -> str:
    """The conflict marker that this line is, if any."""
    found = _MARKER.match(line)
    return found[0] if found else ""


def inline(text: str) -> str:
    """One line of stored text, made unable to open a comment or a tag. Code spans stay readable."""
    parts = [text]
    if text.count("`") % 2 == 0 and "``" not in text and "\\`" not in text:
        parts = text.split("`")
    for outside_code in range(0, len(parts), 2):
        parts[outside_code] = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", parts[outside_code])
    return "`".join(parts).replace("<!--", "&lt;!--")


def line_end(text: str) -> str:
    """How the text's first line ends, which is how new lines will."""
    found = _LINE_END.search(text)
    return found[0] if found else "\n"


def splice(
    text: str,
    *,
    before: Mapping[int, Sequence[str]] | None = None,
    instead: Mapping[int, Sequence[str]] | None = None,
    remove: Collection[int] = (),
) -> str:
    """Insert, replace and remove lines by number.

    Every edit of a document goes through here, so its byte-order mark, its line ends and the lack of a last
    one all stay.
    """
    before = before or {}
    instead = {**dict.fromkeys(remove, ()), **(instead or {})}
    lines = split_lines(text)
    newline = line_end(text)
    is_unended = bool(lines) and not text.endswith(("\n", "\r"))
    if is_unended:
        lines[-1] += newline
    parts = []
    for number, line in enumerate([*lines, ""]):
        parts += [new + newline for new in before.get(number, ())]
        if number in instead:
            parts += [new + newline for new in instead[number]]
        else:
            parts.append(line)
    result = "".join(parts)
    if is_unended:
        result = result.removesuffix("\n").removesuffix("\r")
    return BOM + result if text.startswith(BOM) else result


def append(text: str, lines: Sequence[str]) -> str:
    """Add lines at the end, after a blank one."""
    existing = split_lines(text)
    if existing and existing[-1].strip():
        lines = ["", *lines]
    return splice(text, before={len(existing): lines})


def _scan(lines: Sequence[str]) -> tuple[list[str], set[int]]:
    """The kind of each line, and which lines are fences."""
    kinds = []
    fences = set()
    fence = ""  # the one that is open
    conflict = ""  # the marker that began this part of a conflict
    in_comment = False
    for number, line in enumerate(lines):
        text = line.strip()
        sign = marker(line)
        # Outside a conflict, a row of `=` underlines a heading, and a marker in code is an example.
        if sign and (conflict or (sign != DIVIDER and not fence)):
            conflict = "" if sign == THEIRS else sign
            kinds.append(CONFLICT)
        elif conflict == BASE:
            kinds.append(CONFLICT)
        elif fence:
            if text.startswith(fence) and not text.strip(fence[0]):
                fence = ""
                fences.add(number)
            kinds.append(CODE)
        elif in_comment or text.startswith("<!--"):
            in_comment = text.rfind("-->") <= text.rfind("<!--")
            kinds.append(HIDDEN)
        elif opening := _FENCE.match(text):
            fence = opening[0]
            fences.add(number)
            kinds.append(CODE)
        elif _HASHES.match(text) and not line.startswith(("    ", "\t")):
            kinds.append(HEADING)
        elif text:
            kinds.append(TEXT)
        else:
            kinds.append(BLANK)
    return kinds, fences


def _is_underlined(lines: Sequence[str], kinds: Sequence[str], number: int) -> bool:
    """Whether a line of text stands alone above `===` or `---`, which makes it a heading."""
    if number + 1 == len(lines) or kinds[number + 1] != TEXT:
        return False
    if number > 0 and kinds[number - 1] == TEXT:
        return False
    line = lines[number]
    return line[0].isalpha() and "|" not in line and bool(_UNDERLINE.fullmatch(lines[number + 1].strip()))
