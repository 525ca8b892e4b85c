"""The kinds of item that a handoff can hold. Whatever differs between them is in this table."""

from onward.core.record import Record


class Kind(Record):
    """One kind of item."""

    letter: str  # starts its ids
    noun: str
    label: str  # starts its line, unless it has a status
    argument: str = ""  # of `save`, and the key in a file for `--from`
    detail: str = ""  # what its second text is, if it must have one
    shows_id: bool = False  # in a briefing; the others are closed by name
    ages: bool = False  # it leaves the briefing in time, and only the newest are cached


KINDS = {
    "task": Kind(letter="t", noun="task", label="Task"),
    "decision": Kind(
        letter="d", noun="decision", label="Decided", argument="decided", shows_id=True, ages=True
    ),
    "rejected": Kind(
        letter="r",
        noun="rejection",
        label="Rejected",
        argument="rejected",
        detail="reason",
        shows_id=True,
        ages=True,
    ),
    "constraint": Kind(
        letter="c", noun="constraint", label="Constraint", argument="constraints", shows_id=True
    ),
    "platform": Kind(letter="p", noun="platform", label="Platform", argument="platforms", detail="state"),
    "cron": Kind(letter="j", noun="cron job", label="Cron", argument="crons", detail="state"),
    "verify": Kind(letter="v", noun="verify command", label="Verify with", argument="verify"),
}
TASK_STATUSES = ("active", "pending", "blocked", "done")
