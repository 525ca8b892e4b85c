"""What a briefing draws on besides the state."""

from collections.abc import Collection, Mapping, Sequence

from onward.model.branches import BranchEnding, Ended
from onward.model.record import Record
from onward.model.reports import Drift, Quote, Status, Tracker
from onward.model.state import Note, RuleChange, State
from onward.sessions.account.unsaved import Recovery


class Situation(Record):
    """Everything that one briefing is made from."""

    state: State  # as it stands for this branch, now
    now: float
    notes: Sequence[Note]  # others' rows included, newest first
    drift: Mapping[str, Drift]  # by note id; a note that is missing here was not looked at, and is not shown
    branch: str = ""
    default_branch: str = ""
    agent: str = ""  # the reader's role, if known
    job: str = ""  # the scheduled job that the reader is a run of
    user: str = ""  # the git user here
    own_rules: Sequence[str] = ()  # from the user's config
    rule_changes: Sequence[RuleChange] = ()  # that no headline has told yet
    ended: Sequence[Ended] = ()
    ending: BranchEnding | None = None  # this branch's own
    quiet: Collection[str] = ()  # branches that much newer work has left behind
    session_note: Quote | None = None  # the newest, while it is fresh
    recovery: Recovery = Recovery()
    statuses: Sequence[Status] = ()
    tracker: Tracker | None = None
    quotes: Sequence[Quote] = ()
    memory: Sequence[str] = ()  # lines from the other hosts' own memory of the project
    problems: Sequence[str] = ()
    allowance: str = ""
    save_command: str = "onward save"
