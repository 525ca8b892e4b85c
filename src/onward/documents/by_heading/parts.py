"""Sorting what a hand-kept document says into its parts: the next step, the focus, the blockers."""

import re
from collections.abc import Collection, Iterator, Sequence

from onward.documents import line_scanner
from onward.documents.by_heading import labels
from onward.documents.by_heading.labels import (
    CONSTRAINTS,
    DECIDED,
    DONE,
    GOAL,
    LATEST,
    OLD,
    QUESTIONS,
    STATUS,
    WARNINGS,
)
from onward.documents.by_heading.tree import Node, read_tree
from onward.documents.written_times import read_day
from onward.model.record import Record
from onward.model.reports import BLOCKED, NEXT, NOW, TO_DO, WORK

BRIEFED = (NEXT, NOW, BLOCKED, TO_DO, GOAL, CONSTRAINTS, QUESTIONS, STATUS, LATEST, WARNINGS)
# Under these, "Status:" or "Goal:" within an item is a detail of that item.
_LISTS = (NEXT, BLOCKED, TO_DO, QUESTIONS, CONSTRAINTS, WARNINGS, DECIDED)
_OPEN = (*WORK, QUESTIONS, WARNINGS)
_UNTICKED = "unticked"
_INTRODUCTION = 300  # characters; a line up to this long that ends in a colon is joined to the next
_DATE_LABEL = (
    r"(?i)\W*(?:(?:last[ _])?updated?|date|as of|last (?:session|activity)|written|generated|timestamp)\b"
)
_NUMBERED_ENTRY = r"(?i)\W*(?:session|day|entry|update|handoff|checkpoint) #?(\d{1,6})\b(?!-)"


class SortedDocument(Record):
    """What a document says, by heading."""

    parts: dict[str, list[str]]  # the items of each part that it has, the most useful part first
    rest: Sequence[Sequence[str]]  # a heading and its lines, for all that is in no part
    opening: Sequence[str]  # what it says before its first section
    time: float | None  # when it says that it was written


def read_parts(outline: line_scanner.Outline, skipped: Collection[int] = ()) -> SortedDocument:
    """Read a document, leaving out the lines in `skipped`. Of dated entries only the newest counts."""
    sorter = _Sorter()
    root = read_tree(outline, skipped)
    sorter.sort_children(root, "", "")
    found = sorter.found
    if sorter.mentioned and NEXT not in found:
        found[NEXT] = sorter.mentioned[:1]
    if unticked := found.pop(_UNTICKED, None):
        if NEXT in found or TO_DO in found:
            sorter.rest["Unticked"] = unticked
        else:
            found[TO_DO] = unticked
    titles = [node.line for node in root.children if node.rank == 1]
    return SortedDocument(
        parts={role: list(dict.fromkeys(found[role])) for role in (*BRIEFED, DECIDED, DONE) if role in found},
        rest=[[title, *lines] for title, lines in sorter.rest.items()],
        opening=[line for title in ("", *titles[:1]) for line in sorter.rest.get(title, ())],
        time=max(sorter.times, default=None),
    )


class _Sorter:
    def __init__(self) -> None:
        self.found: dict[str, list[str]] = {}
        self.rest: dict[str, list[str]] = {}
        self.times: list[float] = []
        self.mentioned: list[str] = []  # next steps in running text

    def sort_children(self, parent: Node, role: str, title: str) -> None:
        """Sort what stands under a node, which is in this part and under this heading."""
        entries = [] if role in _LISTS else _entries(parent.children)
        if entries:
            self._newest(entries[0], role, title)
        logged = set(map(id, entries))
        for node in parent.children:
            if id(node) not in logged:
                self._sort(node, role, title)
        for entry in entries[1:]:
            self._set_aside(entry, title)

    def _newest(self, entry: Node, role: str, title: str) -> None:
        self.times += filter(None, [read_day(entry.line)])
        if role == OLD and not any(part in self.found for part in WORK) and _has_work(entry):
            role = ""  # a log whose newest entry alone says what comes next
        self._sort(entry, role or LATEST, title)

    def _sort(self, node: Node, outer: str, title: str) -> None:
        if re.match(_DATE_LABEL, node.line) or node.rank == 1:
            dated = node.line if node.text or not node.children or node.rank == 1 else node.children[0].line
            self.times += filter(None, [read_day(dated)])
        role = _role(node, outer)
        title = node.line if node.is_heading else title
        if role == OLD and node.role == OLD and re.search(r"(?i)log\b|history", node.label):
            self._log(node, title)
        elif role == OLD or node.role == labels.ASIDE or (role in _OPEN and labels.is_finished(node.line)):
            self._set_aside(node, title)
        elif node.role == role and node.label and role:
            self._labelled(node, role, title)
        elif node.is_heading and role not in _LISTS:
            if role:
                self._add(role, f"{node.line}:" if node.children else node.line, title)
            self.sort_children(node, role, title)
        else:
            self._item(node, role, title)

    def _log(self, node: Node, title: str) -> None:
        entries = _entries(node.children)
        for child in node.children:
            if entries and child is entries[0]:
                self._newest(child, OLD, title)
            else:
                self._set_aside(child, title)

    def _labelled(self, node: Node, role: str, title: str) -> None:
        keeps_label = role == STATUS and not re.search(r"(?i)stat(?:e|us)", node.label)
        if (
            node.text
            and not labels.says_nothing(node.text)
            and not (role in _OPEN and labels.is_finished(node.text))
        ):
            if keeps_label:
                self._add(role, node.line, title)
            elif node.is_heading and node.children and not node.children[0].role:
                self._add(role, f"{node.text}:", title)
            else:
                self._add(role, node.text, title)
        self.sort_children(node, role, title)

    def _item(self, node: Node, role: str, title: str) -> None:
        """An item with its details. One that only introduces a list gives way to that list's items."""
        is_introduction = not node.is_heading and not node.text and len(node.children) > 1
        if role in _LISTS and not is_introduction and not any(child.is_heading for child in node.children):
            for listing in (child for child in node.children if child.role == labels.ASIDE):
                self._set_aside(listing, title)
            details = [line for child in node.children for line in _open_lines(child)]
            self._add(
                role,
                f"{node.line.rstrip('.:')}: {'; '.join(details).replace(':;', ':')}"
                if details
                else node.line,
                title,
            )
            return
        if role not in _LISTS and node.line.startswith("[ ]") and role not in (NOW, GOAL):
            self._add(_UNTICKED, node.line, title)
        elif not (node.label and node.text and labels.says_nothing(node.text)):
            self._add(role, node.line if node.text or not node.children else f"{node.line}:", title)
        self.sort_children(node, role, title)

    def _add(self, role: str, text: str, title: str) -> None:
        text = re.sub(r"^(?:\[ \]|\d\d?[.)] )", "", text).strip()
        if labels.says_nothing(text):
            return
        if role not in _LISTS and (step := labels.next_step_in(text, is_news=bool(role))):
            self.mentioned.append(step)
        items = self.found.setdefault(role, []) if role else self.rest.setdefault(title, [])
        if items and items[-1].endswith(":") and len(items[-1]) < _INTRODUCTION:
            text = f"{items.pop()} {text}"
        items.append(text)

    def _set_aside(self, node: Node, title: str) -> None:
        lines = list(_lines(node))
        self.rest.setdefault(node.line if node.is_heading else title, []).extend(lines[node.is_heading :])


def _role(node: Node, outer: str) -> str:
    """The part that a node belongs to, given the one that it stands in."""
    if outer == OLD or not node.role:
        return outer
    if node.rank == 1 and node.role in (OLD, STATUS, DONE):  # the document's own title
        return outer
    if not node.label:  # a row, by its status
        return node.role if outer not in _LISTS or node.role == DONE else outer
    if outer in _LISTS and node.role == OLD and not re.search(r"(?i)previous|archived|supersed", node.label):
        return outer  # a step such as "Archive old logs"
    is_aside = not node.is_heading and node.text and outer in _LISTS
    return outer if is_aside and node.role not in (*WORK, QUESTIONS, DONE) else node.role


def _entries(nodes: Sequence[Node]) -> list[Node]:
    """Those of the nodes that are a log's entries, newest first."""
    for order in (_date, _number):
        dated = [(key, node) for node in nodes if (key := order(node))]
        if dated and (len(dated) > 1 or dated[0][1].is_heading):
            dated = dated if dated[0][0] > dated[-1][0] else dated[::-1]
            return [node for _, node in sorted(dated, key=lambda pair: -pair[0])]
    return []


def _date(node: Node) -> float | None:
    is_dated = node.is_heading or re.match(
        r"\W{0,2}(?:\d{4}\b|\d\d? \w{3,9} \d{4}|\w{3,9} \d\d?, \d)", node.line
    )
    is_entry = is_dated and node.role in ("", STATUS, DONE) and (node.rank > 1 or bool(node.children))
    return read_day(node.line) if is_entry else None


def _number(node: Node) -> float | None:
    found = re.match(_NUMBERED_ENTRY, node.label) if node.is_heading else None
    return int(found[1]) if found else None


def _has_work(node: Node) -> bool:
    return any(child.role in WORK or _has_work(child) for child in node.children)


def _lines(node: Node) -> Iterator[str]:
    yield node.line
    for child in node.children:
        yield from _lines(child)


def _open_lines(node: Node) -> Iterator[str]:
    if node.role != labels.ASIDE and not labels.is_finished(node.line):
        yield node.line.removeprefix("[ ] ").rstrip(".")
        for child in node.children:
            yield from _open_lines(child)
