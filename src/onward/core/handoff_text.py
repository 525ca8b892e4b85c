"""A handoff for a person to read."""

from onward.core.handoff import Handoff, item_id
from onward.core.ids import short
from onward.core.text import one_line, printable
from onward.core.wording import author, item_line


def describe(handoff: Handoff, *, is_open: bool, evidence: bool = False) -> str:
    """A heading, then the summary and items, indented so that none of them can pose as a heading."""
    standing = "open" if is_open else "retired" if handoff.summary else ""
    heading = (
        f"[{short(handoff.id)}]",
        handoff.timestamp,
        author(handoff),
        handoff.branch and f"on {handoff.branch}",
        standing,
    )
    lines = [
        *(printable(handoff.summary).split("\n") if handoff.summary else ()),
        *(item_line(item, item_id(item, handoff.branch)) for item in handoff.items),
        *(one_line(f"Closed row: {row.timestamp} {row.agent}: {row.summary}") for row in handoff.rows),
        *([f"Closes: {', '.join(map(short, handoff.closes))}"] if handoff.closes else ()),
        *(_evidence(handoff) if evidence else ()),
    ]
    return "\n".join(
        ["  ".join(map(one_line, filter(None, heading))), *(f"    {line}".rstrip() for line in lines)]
    )


def _evidence(handoff: Handoff) -> list[str]:
    facts = {
        "Id": handoff.id,
        "Session": handoff.session,
        "Commit": handoff.commit,
        "Files": ", ".join(file.path for file in handoff.files),
    }
    return [one_line(f"{name}: {value}") for name, value in facts.items() if value]
