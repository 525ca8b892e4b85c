"""As much of a document as fits, in its own order and words. No sentence is cut, and every gap is marked."""

import re
from collections.abc import Sequence

from onward.model.reports import Passage
from onward.model.text import size
from onward.model.wording import inert

GAP = "…"
_PER_LINE = size("\n  ")  # as a briefing prints it
_NEVER_ABRIDGED = 200  # bytes


def excerpt(passages: Sequence[Passage], limit: int) -> list[str]:
    """The lines for the passages that fit in `limit` bytes, each with all that it stands under."""
    by_place = {passage.place: passage for passage in passages}
    shown: dict[int, list[str]] = {}
    room = limit - size(GAP) - _PER_LINE
    ended = set()
    for passage in passages:
        if passage.run is None or passage.run in ended:
            continue
        added = {}
        cost = 0
        for place in [*passage.above, passage.place]:
            if place not in shown:
                added[place] = _lines(by_place[place].text, max(limit // 3, _NEVER_ABRIDGED))
                cost += sum(size(line) + _PER_LINE for line in added[place])
                if place > 0 and place - 1 not in shown and place - 1 not in added:
                    cost += size(GAP) + _PER_LINE
        if cost > room:
            ended.add(passage.run)  # what follows may depend on it
        else:
            shown.update(added)
            room -= cost

    lines = []
    for place in sorted(shown):
        if place > 0 and place - 1 not in shown:
            lines.append(GAP)
        lines += shown[place]
    if not shown or not by_place[max(shown)].is_last:
        lines.append(GAP)
    return lines


def _lines(text: str, longest: int) -> list[str]:
    lines = []
    for line in _abridged(text, longest).split("\n"):
        if line.strip():
            indent = len(line) - len(line.lstrip(" "))
            lines.append(" " * min(indent, 12) + inert(line))
    return lines


def _abridged(text: str, longest: int) -> str:
    """A long block without its middle sentences or lines. Its end stays, as it may say "Resolved"."""
    if size(text) <= longest:
        return text
    *sentences, last = re.split(r"(?<=\w\w[.!?] )(?=[^a-z])|(?<=[。\n])(?=.)", text)
    kept = ""
    for sentence in sentences:
        if kept and size(kept + sentence + last) > longest:
            return f"{kept}[{GAP}] {last}"
        kept += sentence
    return text
