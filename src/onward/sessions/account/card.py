"""A session in brief, as lists need it."""

from collections.abc import Sequence

from onward.model.ids import unsaved_id
from onward.model.record import Record
from onward.model.transcript import Ending
from onward.sessions.account.unsaved import Unsaved


class Card(Record):
    """What lists need to know of a session that did some work. Its work is what followed its last save."""

    handle: str
    host: str
    session: str
    path: str  # of its transcript
    stamp: str  # of the transcript as it was read; empty if not to its end
    read_at: float
    modified: float
    saved: float
    time: float  # when its work last moved
    titles: Sequence[str]  # the best first
    root: str = ""  # the work tree that it ran in
    folders: Sequence[str] = ()  # all that it worked in
    branch: str = ""
    stop: str = ""  # the mark that ends it; else "replied", "asked" or "working"
    subagents: str = ""  # a stamp of their transcripts
    has_unsaved: bool = False
    loose_ends: Sequence[str] = ()
    uncommitted: Sequence[str] = ()
    plan: str = ""  # the title of its written plan
    outcome: str = ""
    clock: float = 0  # of its last entry
    inherited_until: float = 0  # of a fork: the clock of the session that it copied, as it stood then

    @property
    def whose(self) -> list[str]:
        """What tells whether it may be kept."""
        return [self.host, self.session, *self.folders]

    @property
    def is_finished(self) -> bool:
        """Whether, by its transcript alone, it left nothing for a successor."""
        return self.stop in ("finished", "replied") and not (self.loose_ends or self.uncommitted)

    @property
    def awaits_subagents(self) -> bool:
        """Whether there may be news though its own transcript has not changed."""
        return self.stop == "working" and bool(self.subagents)

    def work(self, ending: Ending) -> Unsaved:
        """The session as a briefing takes it."""
        return Unsaved(
            id=unsaved_id(self.host, self.session),
            host=self.host,
            session=self.session,
            time=self.time,
            ending=ending,
            outcome=self.outcome,
            is_whole=bool(self.stamp),
            title=next(iter(self.titles), ""),
            branch=self.branch,
            finished=self.is_finished,
        )
