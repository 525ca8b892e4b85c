"""What the viewer's routes share."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from onward.index.tokenize import query_terms
from onward.index.tokens import allowance_text
from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.model.transcript import Limit
from onward.sessions.rate_limits import label, percent_left
from onward.site.viewer.server import Query


class Page(NamedTuple):
    """A template, and what fills it."""

    template: str
    values: dict[str, Any]


class NotFoundError(OnwardError):
    """The address names nothing."""


class Paging(Record):
    """One of a list's pages. All are of one size, so paging back and forth shows each entry once."""

    number: int
    pages: int
    first: int  # entries are numbered from 1
    last: int
    total: int


def allowances(limits: Sequence[Limit]) -> list[dict[str, object]]:
    """The limits, as their bars show them."""
    bars = []
    for limit in limits:
        outlook = allowance_text(limit, time.time()).partition("% left")[2].lstrip(", ")
        bars.append({"name": label(limit), "left": percent_left(limit), "outlook": outlook})
    return bars


def paging(total: int, size: int, number: int) -> Paging:
    """The page with this number, or the nearest that there is."""
    pages = max(math.ceil(total / size), 1)
    number = min(max(number, 1), pages)
    first, last = (number - 1) * size + 1, min(number * size, total)
    return Paging(number=number, pages=pages, first=first, last=last, total=total)


def number_in(query: Query, name: str) -> int:
    """A number from the address; 0 if it has none."""
    return int(query[name][:9]) if query.get(name, "").isdecimal() else 0


def terms_in(query: Query) -> list[str]:
    """The words to mark, for a page that a search led to."""
    words = query.get("q", "").strip()
    return query_terms(words) if words else []
