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


class Listing:
    """Entries of one kind, best first. Each list gets a fair share of the budget."""

    def __init__(
        self,
        noun: str,
        entries: Sequence[str],
        *,
        each: int = 300,
        whole: bool = False,
        is_redacted: bool = False,
    ) -> None:
        self.noun = noun  # what one entry is, for counting those left out
        self.entries = [printable(entry) for entry in entries]
        if not is_redacted:
            self.entries = [redact(entry) for entry in self.entries]
        self.each = each  # what an entry gets before any gets more
        self.whole = whole  # its entries were made to fit, and get that room however small the budget


class StepReport(Record):
    """What one step found, before it is cut to the budget."""

    number: int  # 0 for what belongs to no step
    kind: str
    title: str
    listings: Sequence[Listing]


def render(heading: str, reports: Sequence[StepReport], budget: int) -> str:
    """The steps under a heading, then what was left out. With a final newline it is within the budget."""
    listings = [listing for report in reports for listing in report.listings]
    room = budget
    while True:  # the headings and the footer take an unknown part of the room
        sections = {}
        for listing in listings:
            each = min(listing.each, budget // 2 if listing.whole else budget // 20)
            sections[listing] = Section(listing.entries, _shorten, each=each, essential=True)
        spend([sections[listing] for listing in _by_importance(reports)], room)
        blocks = [_block(report, sections) for report in reports]
        footer = _footer(reports, sections, budget // 3)
        text = "\n\n".join([heading, *filter(None, blocks), footer])
        excess = size(text) - budget
        if excess < 0 or room <= 0:
            return text
        room -= max(min(excess, room // 4), budget // 100)


def _by_importance(reports: Sequence[StepReport]) -> list[Listing]:
    """A line from each step, then the summary, which is what a briefing sends its reader here for."""
    firsts = []
    others = []
    for report in sorted(reports, key=lambda report: report.kind != "summary"):
        filled = [listing for listing in report.listings if listing.entries]
        firsts += filled[:1]
        others += filled[1:]
    return firsts + others


def _indent(entry: str) -> str:
    """Only the report's own lines start at the margin, so no quoted text can pose as one."""
    first, *rest = entry.strip("\n").split("\n")
    lines = [f"  {inert(first)}"]
    for line in rest:
        depth = min(len(line) - len(line.lstrip(" ")), _DEEPEST_INDENT)
        text = inert(line)
        if text.strip():
            lines.append(f"    {' ' * depth}{text}")
    return "\n".join(lines)


def _shorten(entry: str, limit: int) -> str:
    return clip(_indent(entry), limit).replace("\n…", "…")


def _block(report: StepReport, sections: dict[Listing, Section]) -> str:
    lines: list[str] = []
    for listing in report.listings:
        lines += sections[listing].texts
    if not lines:
        return ""
    return "\n".join([f"[{report.number or '-'}] {fit(report.title, 60)}", *lines])


def _footer(reports: Sequence[StepReport], sections: dict[Listing, Section], limit: int) -> str:
    left_out: Counter[str] = Counter()
    cut: Counter[str] = Counter()
    for listing, section in sections.items():
        left_out[listing.noun] += len(section.items) - len(section.texts)
        cut[listing.noun] += sum(
            text != _indent(item) for text, item in zip(section.texts, section.items, strict=False)
        )
    left_out["whole step"] = sum(not _block(report, sections) for report in reports if report.number)
    clauses = []
    for label, counts in (("Left out", left_out), ("Cut short", cut)):
        amounts = [count(number, noun) for noun, number in counts.most_common() if number]
        if amounts:
            clauses.append(f"{label}: {', '.join(amounts)}.")
    if not clauses:
        return "[End] Nothing was cut to fit the budget."
    return f"[End] {clip(' '.join(clauses), limit)} For more: onward dive --budget BYTES, or --json for all."
