"""A hand-kept document as a tree: its headings, label lines, list items and table rows."""

import re
from collections.abc import Collection, Iterator, Sequence

from onward.documents import line_scanner
from onward.documents.by_heading import labels
from onward.documents.table import is_separator, split_cells
from onward.model.record import Record
from onward.model.reports import BLOCKED, NEXT, NOW, WORK
from onward.model.text import one_line

# What holds what: a node goes under the nearest one above it that has a lower rank. Headings are 1 to 6.
_LABEL, _PARAGRAPH, _ITEM, _LEAF = 10, 11, 20, 1000
_DEEPEST = 12
_LONGEST_LINE = 4000
_CODE_LINES = 3
# As the labels of a list's items, these more often explain a state than report work.
_ALSO_STATES = ("pending", "missing", "active")
_LOOSE_BULLET = re.compile(r"[–—] |(?=\[[ xX]\] )")  # not markdown's, but people begin items so
_BOLD_LABEL = re.compile(r"([^\w*\[]{0,4})(\*\*|__)(.{1,100}?)\2\s*([:：]|[-–—] |$|(?<=[:：.]\*\*))\s*(.*)")
_DASHED_LABEL = re.compile(r"([\w' ]{1,30}?) (?:[-–—→]|[-=]>) (.+)")
_HTML_TITLE = re.compile(r"(?i)(?:<details[^>]*>\s*)?<(summary|h[1-6])>(.{1,200})</\1>")
_PLAIN_LABEL = re.compile(r"((?:[^:：.`(]|\([^()]{0,60}\)){1,70})(?::(?: |$)|：)(.*)")


class Node(Record):
    """A heading or a line, and what stands under it."""

    rank: float
    label: str = ""  # a heading's title, or what comes before a colon
    text: str = ""
    role: str = ""  # what the label names
    children: list["Node"]

    @property
    def is_heading(self) -> bool:
        return self.rank < _LABEL

    @property
    def line(self) -> str:
        return ": ".join(filter(None, (self.label, self.text)))


def read_tree(outline: line_scanner.Outline, skipped: Collection[int] = ()) -> Node:
    """The document's root. The lines in `skipped` are left out."""
    path = [Node(rank=0, children=[])]
    for node in _Reader(outline, skipped).nodes():
        above = path[-1]
        is_awaited = above.role and not (above.is_heading or above.text or above.children)
        if is_awaited and node.rank == above.rank and not node.role:
            above.rank -= 0.5  # `- Next:` with its items beside it, not under it
        while _ends(path[-1], node) or len(path) > _DEEPEST:
            path.pop()
        path[-1].children.append(node)
        path.append(node)
    return path[0]


def _ends(above: Node, node: Node) -> bool:
    """Whether a node ends the one above. `Next: add jitter` may go on in a list, but not in a paragraph."""
    return above.rank >= node.rank or (node.rank == _PARAGRAPH and above.rank == _LABEL and bool(above.text))


class _Reader:
    def __init__(self, outline: line_scanner.Outline, skipped: Collection[int]) -> None:
        self.outline = outline
        self.skipped = skipped
        self.columns: Sequence[str] = ()  # of the table that is being read

    def nodes(self) -> Iterator[Node]:
        headings = {heading.line: heading for heading in self.outline.headings}
        lines, kinds = self.outline.lines, self.outline.kinds
        unended: Node | None = None  # what a wrapped line would continue
        code: list[str] = []
        for number, kind in enumerate([*kinds, line_scanner.BLANK]):
            if kind == line_scanner.CODE:
                code.append(lines[number])
                continue
            if len(code) > 2:
                yield _code(code[1:-1])
            code = []
            if kind == line_scanner.HEADING:
                yield _heading(headings[number])
            if kind != line_scanner.TEXT or number in self.skipped or not (node := self._line(number)):
                unended = None
            elif unended and _continues(node, unended):
                unended.text = f"{unended.text} {node.line}".strip()[:_LONGEST_LINE]
            else:
                unended = node if node.text and node.rank != _LEAF else None
                yield node

    def _line(self, number: int) -> Node | None:
        line = line_scanner.without_comments(self.outline.lines[number][:_LONGEST_LINE]).expandtabs(4)
        line = re.sub(r"^(?: {0,3}> ?)+", "", line)
        text = one_line(line)
        if text.startswith("|"):
            return self._row(text, "".join(self.outline.lines[number + 1 : number + 2]))
        self.columns = ()
        if not text.strip("-=*_ ") or text.lower() in ("<details>", "</details>"):
            return None
        item_rank = _ITEM + len(line) - len(line.lstrip())
        bullet = line_scanner.bullet(text)
        if bullet and bullet.box:
            return _labelled(text[text.index("[") :], item_rank)
        if bullet and bullet.text:
            return _labelled(bullet.text, item_rank)
        if loose := _LOOSE_BULLET.match(text):
            is_ledger_dash = text[0] in "–—" and text.endswith(":")
            return _labelled(text[loose.end() :], _LABEL if is_ledger_dash else item_rank)
        if re.fullmatch(r"(?i)[*_](?:last |\w+ )?(?:updated|created|generated|initiali[sz]ed)\b.*[*_]", text):
            return Node(rank=_LEAF, text=text, role=labels.ASIDE, children=[])  # a footer
        if title := self._loose_title(number, text):
            return Node(rank=_LABEL, label=title, role=labels.role_of(title), children=[])
        node = _labelled(text, _PARAGRAPH)
        if line.startswith("  ") and not node.role:
            node.rank = _LEAF - 1
        elif node.role or (node.label and not node.text and len(node.label.split()) <= 4):
            node.rank = _LABEL
        return node

    def _loose_title(self, number: int, text: str) -> str:
        """A part's name that Markdown takes for text: `##Next`, `NEXT STEPS` or `<summary>Next</summary>`."""
        tagged = _HTML_TITLE.fullmatch(text)
        title = _plain(re.sub(r"</?\w+>", "", tagged[2]) if tagged else text.strip("#= "))
        stands_alone = not number or self.outline.kinds[number - 1] != line_scanner.TEXT
        is_bare = (title.isupper() or stands_alone) and re.fullmatch(r"(?i)[a-z']+(?: [a-z']+){0,1}", title)
        is_marked = (tagged or text[0] in "#=") and ":" not in title
        return title if (is_marked or is_bare) and labels.role_of(title) else ""

    def _row(self, text: str, following: str) -> Node | None:
        cells = [_plain(cell).replace("\\|", "|") for cell in split_cells(text)]
        if is_separator(following) and not is_separator(text):
            self.columns = cells
            return None
        if is_separator(text) or not any(cell.strip("-–—") for cell in cells):
            return None
        if len(cells) == 2 and (role := labels.role_of(cells[0])):
            return Node(rank=_LEAF, label=cells[0].rstrip(":"), text=cells[1], role=role, children=[])
        row = Node(rank=_LEAF, role=next(filter(None, map(labels.role_of_cell, cells[1:])), ""), children=[])
        told: list[str] = []
        for column, cell in zip([*self.columns, *[""] * len(cells)], cells, strict=False):
            if (role := labels.role_of(column)) in (NEXT, BLOCKED) and told:
                row.children.append(Node(rank=_LEAF, label=column, text=cell, role=role, children=[]))
            elif cell.strip("-–—") and not cell.isdigit():
                told.append(cell)
        row.text = " — ".join(told)
        return row


def _code(lines: Sequence[str]) -> Node:
    """A few commands belong to the step above them. A longer listing is in no part."""
    commands = [one_line(line) for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if len(commands) > _CODE_LINES:
        return Node(rank=_LEAF, text="".join(lines).rstrip(), role=labels.ASIDE, children=[])
    return Node(rank=_LEAF, text=" ".join(f"`{command}`" for command in commands), children=[])


def _continues(node: Node, unended: Node) -> bool:
    is_prose = node.rank in (_PARAGRAPH, _LEAF - 1)
    return is_prose and not (node.label and node.rank == _PARAGRAPH and (unended.label or not node.text))


def _heading(heading: line_scanner.Heading) -> Node:
    title = _plain(line_scanner.without_comments(heading.title[:_LONGEST_LINE]).rstrip("# ")).rstrip(":")
    role = labels.role_of(title)
    label, text, *_ = *re.split(r"(?::| [-–—]+) (?![^(]*\))", title, maxsplit=1), ""
    if role in WORK and labels.role_of(label) and not re.match(r"\W*\d{4}-", text):  # `## Next: ship it`
        text = "" if labels.role_of(text) == role else text
        return Node(rank=heading.level, label=label, text=text, role=role, children=[])
    return Node(rank=heading.level, label=title, role=role, children=[])


def _labelled(text: str, rank: float) -> Node:
    if bold := _BOLD_LABEL.fullmatch(text):
        label, rest = bold[1] + bold[3], bold[5]
        if inner := _PLAIN_LABEL.fullmatch(label):  # `**Next: ship it.**`
            label, rest = inner[1], f"{inner[2]} {rest}"
    elif plain := _PLAIN_LABEL.fullmatch(text):
        label, rest = plain.groups()
    elif (dashed := _DASHED_LABEL.fullmatch(text)) and labels.role_of(dashed[1]) in (NEXT, NOW, BLOCKED):
        label, rest = dashed.groups()
    else:
        return Node(rank=rank, text=_plain(text), children=[])
    label = _plain(label)
    # A sentence may open with a label's words: "Next we tried the cache: no luck."
    is_name = len(re.sub(r"\(.*\)", "", label).split()) <= (4 if rest.strip() else 8)
    role = labels.role_of(label) if is_name and not label.startswith("[") else ""
    if rest and rank >= _ITEM and label.casefold() in _ALSO_STATES:
        role = ""
    return Node(rank=rank, label=label.rstrip("."), text=_plain(rest), role=role, children=[])


def _plain(text: str) -> str:
    return one_line(text.replace("**", ""))
