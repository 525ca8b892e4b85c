"""What a dive found, and fitting that into a budget of bytes."""

from collections import Counter
from collections.abc import Sequence

from onward.briefing.budget import Section, spend
from onward.model.record import Record
from onward.model.text import clip, count, printable, size
from onward.model.wording import fit, inert
from onward.redact import redact

SMALLEST_BUDGET = 1000
_DEEPEST_INDENT = 12


class EntryList:
    """Entries of one kind, best first. Each list gets a fair share of the budget."""

    def __init__(self, noun: str, entries: Sequence[str], *, each: int = 300, whole: bool = False) -> None:
        self.noun = noun  # what one entry is, for counting those left out
        self.entries = [redact(printable(entry)) for entry in entries]
        self.each = each  # what an entry gets before any gets more
        self.whole = whole  # its entries were made to fit, and get that room however small the budget


class StepReport(Record):
    """What one step found, before it is cut to the budget."""

    number: int  # 0 for what belongs to no step
    kind: str
    title: str
    listings: Sequence[EntryList]


def render(heading: str, parts: Sequence[StepReport], budget: int) -> str:
    """The parts under a heading, then what was left out. With a final newline it is within the budget."""
    indented = {listing: list(map(_indent, listing.entries)) for part in parts for listing in part.listings}
    room = budget
    while True:
        sections = {
            listing: Section(
                entries,
                _shorten,
                each=min(listing.each, budget // (2 if listing.whole else 20)),
                essential=True,
            )
            for listing, entries in indented.items()
        }
        spend([sections[listing] for listing in _by_importance(parts)], room)
        blocks = [heading, *(_block(part, sections) for part in parts), _footer(parts, sections, budget // 3)]
        text = "\n\n".join(filter(None, blocks))
        if size(text) < budget or room <= 0:
            return text
        room -= max(min(size(text) - budget, room // 4), budget // 100)


def _by_importance(parts: Sequence[StepReport]) -> list[EntryList]:
    """A line from each step, then the summary, which is what a briefing sends its reader here for."""
    ranked = sorted(parts, key=lambda part: part.kind != "summary")
    filled = [[listing for listing in part.listings if listing.entries] for part in ranked]
    return [
        *(first for each in filled for first in each[:1]),
        *(rest for each in filled for rest in each[1:]),
    ]


def _indent(entry: str) -> str:
    """Only the report's own lines start at the margin, so no quoted text can pose as one."""
    first, *rest = entry.strip("\n").split("\n")
    depths = (min(len(line) - len(line.lstrip(" ")), _DEEPEST_INDENT) for line in rest)
    lines = [f"    {' ' * depth}{inert(line)}" for depth, line in zip(depths, rest, strict=True)]
    return "\n".join([f"  {inert(first)}", *filter(str.strip, lines)])


def _shorten(entry: str, limit: int) -> str:
    return clip(entry, limit).replace("\n…", "…")


def _block(part: StepReport, sections: dict[EntryList, Section]) -> str:
    lines = [text for listing in part.listings for text in sections[listing].texts]
    return "\n".join([f"[{part.number or '-'}] {fit(part.title, 60)}", *lines]) if lines else ""


def _footer(parts: Sequence[StepReport], sections: dict[EntryList, Section], limit: int) -> str:
    left_out, cut = Counter[str](), Counter[str]()
    for listing, section in sections.items():
        left_out[listing.noun] += len(section.items) - len(section.texts)
        cut[listing.noun] += sum(map(str.__ne__, section.texts, section.items))
    left_out["whole step"] = sum(bool(part.number) and not _block(part, sections) for part in parts)
    clauses = [
        f"{label} {', '.join(count(number, noun) for noun, number in counts.most_common() if number)}."
        for label, counts in (("Left out:", left_out), ("Cut short:", cut))
        if counts.total()
    ]
    if not clauses:
        return "[End] Nothing was cut to fit the budget."
    return f"[End] {clip(' '.join(clauses), limit)} For more: onward dive --budget BYTES, or --json for all."
