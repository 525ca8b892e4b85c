"""A hand-kept document as a tree of blocks: headings, paragraphs, list items, table rows and code."""

import re
import unicodedata
from collections.abc import Collection, Iterator

from onward.documents import line_scanner
from onward.documents.line_scanner import CODE, HEADING, TEXT, Outline
from onward.model.record import Record

# A block stands under the nearest one above it that has a lower depth. Headings have depths 1 to 6.
_LABEL, _PARAGRAPH, _ITEM, _TABLE, _ROW, _LISTING, _FOLDED = 7, 8, 10, 100, 101, 102, 200
_LONGEST_CHAIN = 20
# Lines that people use as headings: `Next:`, `**Next**`, `NEXT STEPS`.
_LOOSE_HEADING = re.compile(r"[^.]{1,80}[:：]\W{0,3}|\W{0,4}\*\*[^*]{1,80}\*\*|[A-Z][A-Z' ]{2,40}")
_OPENS_WITH_LABEL = re.compile(r"(?:[^.:：\s]+ ){0,3}[^.:：\s]+(?::\W|：)")


class Block(Record):
    """A block's text as written, with wrapped lines joined."""

    place: int  # blocks are numbered from 0, in the document's order
    depth: int
    text: str
    is_heading: bool
    is_first_heading: bool = False
    above: list["Block"]  # all that it stands under, outermost first
    children: list["Block"]

    def with_all_below(self) -> Iterator["Block"]:
        """This block and all that stands under it, in the document's order."""
        yield self
        for child in self.children:
            yield from child.with_all_below()


def read_blocks(outline: Outline, skipped: Collection[int] = ()) -> list[Block]:
    """The document's blocks in order, without comments, rules and the lines in `skipped`."""
    blocks: list[Block] = []
    chain: list[Block] = []
    folded = 0  # whatever is in a `<details>`, even a heading, stands under its summary
    for depth, text in _pieces(outline, skipped):
        is_summary = depth == _LABEL and "<summary" in text
        if is_summary or text.startswith("</details"):
            folded = 0
        if text in ("<details>", "</details>"):
            continue
        block = Block(
            place=len(blocks),
            depth=depth + folded,
            text=text,
            is_heading=depth < _LABEL,
            above=[],
            children=[],
        )
        while chain and (chain[-1].depth >= block.depth or len(chain) > _LONGEST_CHAIN):
            chain.pop()
        if chain:
            block.above = list(chain)
            chain[-1].children.append(block)
        chain.append(block)
        blocks.append(block)
        if is_summary:
            folded = _FOLDED
    headings = [block for block in blocks if block.is_heading]
    if headings:
        headings[0].is_first_heading = True
    return blocks


def _pieces(outline: Outline, skipped: Collection[int]) -> Iterator[tuple[int, str]]:
    """The depth and text of each block."""
    levels = {heading.line: heading.level for heading in outline.headings}
    depth = 0
    lines: list[str] = []
    for number, kind in enumerate(outline.kinds):
        line = outline.lines[number].rstrip().expandtabs(4)
        is_rule = not line.strip("-=*_|:> ")
        new_depth = 0
        if kind == HEADING:
            new_depth = levels[number]
        elif kind == CODE:
            new_depth = _LISTING
        elif kind == TEXT and number not in skipped and not is_rule:
            new_depth = _depth(line, previous=depth)
        elif kind == TEXT and depth == _TABLE:
            continue  # the line under a table's header
        if new_depth == depth == _LISTING:
            lines.append(f"\n{line}")
        elif lines and _is_wrapped(line, new_depth, lines[0], depth):
            lines.append(f" {line.lstrip('> ')}")
        else:
            if depth:
                yield depth, "".join(lines)
            depth, lines = new_depth, [line]
    if depth:
        yield depth, "".join(lines)


def _depth(line: str, previous: int) -> int:
    unquoted = re.sub(r"^(?:> ?)+", "", line)
    text = unquoted.lstrip()
    indent = min(len(unquoted) - len(text), 80)
    if "<summary" in text:
        return _LABEL
    if text.startswith("|"):
        return _ROW if previous in (_TABLE, _ROW) else _TABLE
    if indent or line_scanner.bullet(text):
        return _ITEM + indent
    return _LABEL if _LOOSE_HEADING.fullmatch(text) else _PARAGRAPH


def _is_wrapped(line: str, depth: int, opening: str, previous: int) -> bool:
    """Whether a line goes on with the paragraph or item above it, which has that opening and depth."""
    if not (_PARAGRAPH <= previous < _TABLE and _LABEL <= depth < _TABLE):
        return False
    text = line.lstrip("> ")
    if line_scanner.bullet(text) or text.startswith(("<details", "</details")):
        return False
    if depth > previous or (text[0].islower() and not _OPENS_WITH_LABEL.match(opening[:100])):
        return True
    if _is_marked(text) and _is_marked(opening):  # on one line, a ❌ could be read with the words before it
        return False
    return depth != _LABEL and not _OPENS_WITH_LABEL.match(text[:100])


def _is_marked(line: str) -> bool:
    """Whether a line opens with a symbol, such as ✅."""
    return unicodedata.category(line.lstrip("> ")[0]) == "So"
