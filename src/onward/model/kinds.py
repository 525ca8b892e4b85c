"""The kinds of item that a handoff can hold. Whatever differs between them is in this table."""

from onward.model.record import Record


class Kind(Record):
    """One kind of item."""

    letter: str  # starts its ids
    noun: str
    label: str  # starts its line, unless it has a status
    argument: str = ""  # of `save`, and the key in a file for `--from`
    detail: str = ""  # what its second text is, if it must have one
    shows_id: bool = False  # in a briefing; the others are closed by name
    ages: bool = False  # it leaves the briefing in time, and only the newest are cached
    expires: bool = False  # `--until` applies to it
    format: int = 1  # the first handoff format that has it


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
        letter="c", noun="constraint", label="Constraint", argument="constraints", shows_id=True, expires=True
    ),
    "platform": Kind(
        letter="p", noun="platform", label="Platform", argument="platforms", detail="state", expires=True
    ),
    "cron": Kind(letter="j", noun="cron job", label="Cron", argument="crons", detail="state", expires=True),
    "verify": Kind(letter="v", noun="verify command", label="Verify with", argument="verify"),
    "goal": Kind(letter="g", noun="goal", label="Goal", argument="goal", shows_id=True, format=2),
    "question": Kind(
        letter="q", noun="question", label="Question", argument="questions", shows_id=True, format=2
    ),
    # Its name is the question, which `close --because` closes as it saves the answer.
    "answer": Kind(
        letter="a", noun="answer", label="Answered", detail="answer", shows_id=True, ages=True, format=2
    ),
    "finding": Kind(
        letter="f", noun="finding", label="Found", argument="findings", shows_id=True, ages=True, format=2
    ),
}
TASK_STATUSES = ("active", "pending", "blocked", "done")
