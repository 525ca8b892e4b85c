"""Secrets in a table, CSV or markdown, under a heading that names them."""

from collections.abc import Iterator

from onward.redact.looks import regex
from onward.redact.verdict import LABELLED, SECRET, Secret, is_secret, strength_of

_HEADING = r"""[ "]*[A-Za-z_-]+(?: [A-Za-z]+){0,2}[ "\r]*"""
_LONGEST_LINE = 400


def find_in_column(text: str, position: int) -> Iterator[Secret]:
    """The secrets under the heading at this position, down to the first row that has none."""
    floor = max(position - _LONGEST_LINE, 0)
    start = max(text.rfind("\n", floor, position) + 1, floor)
    end = text.find("\n", position, position + _LONGEST_LINE)
    if end < 0 or not regex(r"""[\w ,;|\t"()\r-]+""").fullmatch(text, start, end):
        return
    divider = max(",;|\t", key=text[start:end].count)
    headings = text[start:end].split(divider)
    column = text.count(divider, start, position)
    strength = strength_of(headings[column])
    if len(headings) == 1 or strength < SECRET or not regex(_HEADING).fullmatch(headings[column]):
        return
    while True:
        row = regex(r"(?:\n[|: -]{3,400}\r?(?=\n))?\n([^\n]{1,400})").match(text, end)
        if not row:
            return
        cells = row[1].split(divider)
        if len(cells) != len(headings):
            return
        value = cells[column].strip(' "`\r')
        if " " in value or cells[column] == headings[column] or not is_secret(value, strength, LABELLED):
            return
        first = text.index(value, row.start(1) + len(divider.join(cells[:column])))
        yield Secret(name="secret", start=first, end=first + len(value))
        end = row.end()
