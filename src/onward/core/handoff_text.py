"""A handoff for a person to read."""

from onward.core.handoff import Handoff, Item, item_id
from onward.core.ids import short
from onward.core.text import one_line, printable

_LABELS = {"decision": "Decided", "verify": "Verify with"}


def describe(handoff: Handoff, *, is_open: bool, evidence: bool = False) -> str:
    """A heading, then the summary and items, indented so that none of them can pose as a heading."""
    who = " ".join(filter(None, (handoff.agent, handoff.host and f"({handoff.host})"))) or handoff.user
    standing = "open" if is_open else "retired" if handoff.summary else ""
    heading = (
        f"[{short(handoff.id)}]",
        handoff.timestamp,
        who,
        handoff.branch and f"on {handoff.branch}",
        standing,
    )
    lines = [
        *(printable(handoff.summary).split("\n") if handoff.summary else ()),
        *(_item(item, handoff.branch) for item in handoff.items),
        *(one_line(f"Closed row: {row.timestamp} {row.agent}: {row.summary}") for row in handoff.rows),
        *([f"Closes: {', '.join(map(short, handoff.closes))}"] if handoff.closes else ()),
        *(_evidence(handoff) if evidence else ()),
    ]
    return "\n".join(
        ["  ".join(map(one_line, filter(None, heading))), *(f"    {line}".rstrip() for line in lines)]
    )


def _item(item: Item, branch: str) -> str:
    label = (item.status or _LABELS.get(item.kind, item.kind)).capitalize()
    detail = f": {item.detail}" if item.detail else ""
    return one_line(f"{label} [{short(item_id(item, branch))}]: {item.name}{detail}")


def _evidence(handoff: Handoff) -> list[str]:
    facts = {
        "Id": handoff.id,
        "Session": handoff.session,
        "Commit": handoff.commit,
        "Files": ", ".join(file.path for file in handoff.files),
    }
    return [one_line(f"{label}: {value}") for label, value in facts.items() if value]
