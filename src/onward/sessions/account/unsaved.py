"""Sessions as the briefing, `status` and `show` take them."""

from collections.abc import Callable, Sequence

from onward.model.ids import unsaved_id
from onward.model.record import Record
from onward.model.text import size
from onward.model.transcript import Ending
from onward.sessions.account.card import Card
from onward.sessions.account.telling import Line, fit_lines

ENDINGS = {
    "limit": "hit its usage limit",
    "throttled": "was rate-limited",
    "error": "ended on an error",
    "interrupted": "was interrupted",
    "died": "died mid-turn",
    "closed": "closed without saving",
    "running": "still running elsewhere",
}
_NOT_READ = "\n  Its transcript has not been read to the end, so later work is missing here."
_FILES_LISTED = 20


class Unsaved(Record):
    """A thread of work, or one session, as redacted transcripts tell it. Its id is its leading session's."""

    id: str
    host: str
    session: str
    time: float  # of its last activity
    ending: Ending
    sessions: Sequence[str] = ()  # the hosts' ids of all its sessions, oldest first
    ids: Sequence[str] = ()  # and onward's
    branch: str = ""  # that its edits went to
    root: str = ""  # its work tree
    folder: str = ""  # where it started; known only for a session that is shown by itself
    context: int = 0  # the tokens that reopening it would load; likewise
    title: str = ""
    finished: bool = False  # it left nothing for a successor
    outcome: str = ""  # what became of its edits, in words
    is_saved: bool = False  # a note tells how it stands
    is_waiting: bool = False  # it ended on a reply, and git has it all: only the merge is left
    is_empty: bool = False  # it was cut off before it did or said anything
    is_behind: bool = False  # much newer work has passed it by
    is_whole: bool = True  # its transcript has been read to the end
    first_request: str = ""
    last_request: str = ""  # the last that says something, not a bare "yes"
    requests: Sequence[str] = ()  # oldest first, for a session that gets its own work back
    last_reply: str = ""
    plan: Sequence[str] = ()  # open steps
    files: Sequence[str] = ()  # relative to the project where they are inside it
    failing_command: str = ""
    lines: Callable[[], Sequence[Line]] = tuple  # its account, which is only made if it is shown

    @property
    def state(self) -> str:
        """How it stands, such as "3 sessions, hit its usage limit"."""
        is_at_rest = self.ending != "running" and (self.finished or self.is_waiting)
        parts = [f"{len(self.sessions)} sessions"] if len(self.sessions) > 1 else []
        parts.append(self.outcome if is_at_rest else ENDINGS[self.ending])
        return ", ".join(filter(None, parts))


class Recovery(Record):
    """What this project's recent transcripts say."""

    unsaved: Sequence[Unsaved] = ()  # unfinished threads, the most pressing first
    finished: Sequence[Unsaved] = ()  # newest first
    saved: Sequence[Unsaved] = ()  # threads that a note covers, but whose files are still uncommitted
    latest: Unsaved | None = None  # the last thread on this branch or work tree, finished or not
    before_latest: Unsaved | None = None  # one that finished here just before it, and saved no note
    is_midway: bool = False  # the last thread that did any work here is unfinished
    own: Unsaved | None = None  # the briefed session's own, after a compaction
    recent: Sequence[str] = ()  # titles of the last three sessions that did any work
    problems: Sequence[str] = ()  # transcripts that could not be read

    @property
    def sessions(self) -> list[Unsaved]:
        """The unfinished threads, then the finished ones."""
        return [*self.unsaved, *self.finished]

    @property
    def earlier(self) -> list[str]:
        """The recent titles that no other line shows."""
        shown = {work.title for work in [*self.sessions, self.latest] if work}
        return [title for title in self.recent if title not in shown]


def work_of(card: Card, ending: Ending) -> Unsaved:
    """A session as far as its card tells."""
    return Unsaved(
        id=unsaved_id(card.host, card.session),
        host=card.host,
        session=card.session,
        time=card.time,
        ending=ending,
        sessions=[card.session],
        branch=card.branch,
        root=card.root,
        title=card.title,
        is_whole=bool(card.stamp),
        first_request=card.first_request,
        last_request=card.last_request,
        last_reply=card.last_reply,
        plan=card.steps,
        files=list(card.edits)[:_FILES_LISTED],
        failing_command=card.failing_command,
    )


def account(work: Unsaved, limit: int, heading: str) -> str:
    """A session's account under a heading, in at most `limit` bytes."""
    if not work.is_whole:
        heading += _NOT_READ
    return heading + fit_lines(work.lines(), limit - size(heading))
