"""Work that a session never saved."""

from collections.abc import Sequence

from onward.model.record import Record
from onward.model.text import size
from onward.model.transcript import Ending
from onward.model.wording import inert

# Its place in the account, its line's label, the number of the message that it is from, its text,
# and the place of a passage without which it would mislead, or -1.
Passage = tuple[int, str, int, str, int]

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


_SEPARATORS = dict.fromkeys(("Uncommitted", "Committed", "Edited"), ", ") | dict.fromkeys(
    ("Steps", "Git", "Failing", "Passed"), "; "
)


class Unsaved(Record):
    """Work that a session did after its last save, recovered from its transcript and redacted."""

    id: str
    host: str
    session: str
    time: float  # of its last activity
    ending: Ending
    branch: str = ""
    folder: str = ""  # where it started; known only for a session that is shown by itself
    title: str = ""
    finished: bool = False  # it left nothing for a successor
    outcome: str = ""  # of finished work: "committed" or "PR #209"
    is_whole: bool = True  # its transcript has been read to the end
    first_request: str = ""
    last_request: str = ""  # the last that says something, not a bare "yes"
    requests: Sequence[str] = ()  # oldest first, for a session that gets its own work back
    last_reply: str = ""
    plan: Sequence[str] = ()  # open steps
    files: Sequence[str] = ()  # relative to the project where they are inside it
    failing_command: str = ""
    passages: Sequence[Passage] = ()  # all that could be told, the most needed first


class Recovery(Record):
    """What this project's recent transcripts say."""

    unsaved: Sequence[Unsaved] = ()  # other sessions' unfinished work, the most pressing first
    finished: Sequence[Unsaved] = ()  # newest first
    own: Unsaved | None = None  # the briefed session's own, after a compaction
    recent: Sequence[str] = ()  # titles of the last three sessions that did any work
    problems: Sequence[str] = ()  # transcripts that could not be read

    @property
    def sessions(self) -> list[Unsaved]:
        """The unfinished sessions, then the finished ones."""
        return [*self.unsaved, *self.finished]

    @property
    def earlier(self) -> list[str]:
        """The recent titles that no notice and no finished session shows."""
        return [title for title in self.recent if all(work.title != title for work in self.sessions)]


def account(work: Unsaved, limit: int, heading: str) -> str:
    """As many whole passages as fit under a heading, in the order in which things happened."""
    heading += "" if work.is_whole else _NOT_READ
    chosen = _choose(work.passages, limit - size(heading))
    while True:
        in_order = sorted(chosen)
        body = "".join(
            _glue(before, passage) + passage[3]
            for before, passage in zip([None, *in_order], in_order, strict=False)
        )
        text = "\n  ".join([heading, *map(inert, body.split("\n")[1:])])
        if size(text) <= limit or not chosen:  # making it inert may have added a little
            return text
        chosen.pop()


def _choose(passages: Sequence[Passage], room: int) -> list[Passage]:
    chosen: list[Passage] = []
    by_place: dict[int, Passage] = {}
    for passage in passages:
        place, _, _, text, needs = passage
        if len(text) >= room or (needs >= 0 and needs not in by_place):
            continue
        before = by_place.get(max((other for other in by_place if other < place), default=-1))
        after = by_place.get(min((other for other in by_place if other > place), default=-1))
        cost = size(_glue(before, passage) + text)
        cost += size(_glue(passage, after)) - size(_glue(before, after)) if after else 0
        if cost <= room:
            room -= cost
            by_place[place] = passage
            chosen.append(passage)
    return chosen


def _glue(before: Passage | None, passage: Passage) -> str:
    """What stands between two passages."""
    place, label, message = passage[:3]
    if not before or before[1] != label:
        return f"\n  {label}: "
    if before[2] != message:
        return _SEPARATORS.get(label.partition(" ")[0], " | ")
    if before[0] + 1 != place:
        return " … "
    return " " if before[3][-1] in ".:;?!…—。！？" else "; "
