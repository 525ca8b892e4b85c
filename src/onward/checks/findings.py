"""What `onward check` finds."""

from onward.model.record import Record

RULES = (
    "stale-row",
    "stale-task",
    "overlong-row",
    "missing-agent",
    "bad-timestamp",
    "header-drift",
    "table-overgrown",
    "restates-git",
    "routine-result",
    "restates-bead",
    "conflict-markers",
    "damaged-handoff",
    "unreadable-document",
    "secret",
    "mirror-drift",
)


class Flaw(Record):
    """A broken rule, wherever it is."""

    rule: str
    message: str
    fix: str


class Finding(Record):
    """A broken rule at a place in the project."""

    rule: str
    path: str
    line: int  # from 1
    message: str
    fix: str


def located(flaw: Flaw, path: str, line: int) -> Finding:
    """The finding for a flaw at this place."""
    return Finding(rule=flaw.rule, path=path, line=line, message=flaw.message, fix=flaw.fix)
