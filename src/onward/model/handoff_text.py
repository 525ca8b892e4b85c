"""A handoff for a person to read."""

from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import short
from onward.model.text import one_line, printable
from onward.model.wording import author, item_line


def describe(handoff: Handoff, *, is_open: bool, evidence: bool = False, is_undone: bool = False) -> str:
    """A heading, then the summary and items, indented so that none of them can pose as a heading."""
    standing = "undone" if is_undone else "open" if is_open else "retired" if handoff.summary else ""
    heading = (
        f"[{short(handoff.id)}]",
        handoff.timestamp,
        author(handoff),
        handoff.branch and f"on {handoff.branch}",
        standing,
    )
    lines = [
        *(printable(handoff.summary).split("\n") if handoff.summary else ()),
        *(item_line(item, item_id(item, handoff.branch)) + _limits(item) for item in handoff.items),
        *(one_line(f"Closed row: {row.timestamp} {row.agent}: {row.summary}") for row in handoff.rows),
        *([f"Closes: {', '.join(map(short, handoff.closes))}"] if handoff.closes else ()),
        *([one_line(f"Because: {handoff.because}")] if handoff.because else ()),
        *(one_line(f"Edits [{short(edit.target)}]: {edit.text}") for edit in handoff.edits),
        *([one_line(f"Undoes: {short(handoff.undoes)}")] if handoff.undoes else ()),
        *(_evidence(handoff) if evidence else ()),
    ]
    return "\n".join(
        ["  ".join(map(one_line, filter(None, heading))), *(f"    {line}".rstrip() for line in lines)]
    )


def _limits(item: Item) -> str:
    limits = [*(["this branch only"] if item.scope else []), *([f"until {item.until}"] if item.until else [])]
    return f" ({', '.join(limits)})" if limits else ""


def _evidence(handoff: Handoff) -> list[str]:
    facts = {
        "Id": handoff.id,
        "Session": handoff.session,
        "Commit": handoff.commit,
        "Files": ", ".join(file.path for file in handoff.files),
    }
    return [one_line(f"{name}: {value}") for name, value in facts.items() if value]
