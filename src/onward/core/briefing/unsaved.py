"""Work that a session never saved, and how a briefing tells it."""

from __future__ import annotations

from onward.core.record import Record, fields
from onward.core.state import applies_to
from onward.core.text import clip, size
from onward.core.times import ago, to_iso
from onward.core.wording import fit, gist, inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from onward.core.briefing.inputs import Situation
    from onward.core.transcript import Ending

ENDINGS = {
    "limit": "hit its usage limit",
    "throttled": "was rate-limited",
    "error": "ended on an error",
    "interrupted": "was interrupted",
    "died": "died mid-turn",
    "closed": "closed without saving",
    "running": "still running elsewhere",
}


class Unsaved(Record):
    """Work that a session did after its last save, recovered from its transcript and redacted."""

    id: str
    host: str
    session: str
    time: float  # of its last activity
    ending: Ending
    branch: str = ""
    first_request: str = ""
    last_request: str = ""  # the last that says something, not a bare "yes"
    requests: Sequence[str] = ()  # oldest first, for a session that gets its own work back
    last_reply: str = ""
    plan: Sequence[str] = ()  # open steps
    files: Sequence[str] = ()  # relative to the project where they are inside it
    failing_command: str = ""
    title: str = ""
    finished: bool = False


class Recovery(Record):
    """What this project's recent transcripts say."""

    unsaved: Sequence[Unsaved] = ()  # other sessions', newest first
    own: Unsaved | None = None  # the briefed session's own, after a compaction
    recent: Sequence[str] = ()  # titles of the last three sessions
    problems: Sequence[str] = ()  # transcripts that could not be read
    finished: Sequence[Unsaved] = ()

    @property
    def sessions(self) -> list[Unsaved]:
        return [*self.unsaved, *self.finished]


def notice(situation: Situation, work: Unsaved, limit: int) -> str:
    """Another session's work, under a line that says whose it is and how it ended."""
    host = situation.host_titles.get(work.host, work.host)
    place = "" if applies_to(work, situation.branch) else f" on {fit(work.branch, 40)}"
    heading = f"Unsaved session [{work.id}], {host}{place}, {ago(work.time, situation.now)}"
    return unsaved_text(work, limit, heading=f"{heading}, {ENDINGS[work.ending]}")


def unsaved_text(work: Unsaved, limit: int, *, heading: str, every_request: bool = False) -> str:
    """Recovered work under a heading. Short fields stay whole, and long ones share what is left."""
    requests = [("Asked", work.first_request)]
    if every_request and work.requests:
        kept = list(work.requests)
        del kept[1 : -max(limit // 200, 1)]
        requests = [("Asked", request) for request in kept]
    elif work.last_request != work.first_request:
        requests.append(("Last asked", work.last_request))
    details = [
        *requests,
        ("Last said", work.last_reply),
        ("Open steps", "; ".join(work.plan)),
        ("Edited", ", ".join(work.files)),
        ("Failing", work.failing_command),
    ]
    labels = [f"  {label}: " for label, text in details if text]
    texts = [inert(text) for _, text in details if text]
    room = limit - size(heading) - sum(len(label) + 1 for label in labels)
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: size(texts[index]))):
        shorten = gist if "said" in labels[index] else clip
        texts[index] = shorten(texts[index], max(room // (len(texts) - done), 20))
        room -= size(texts[index])
    lines = [label + text for label, text in zip(labels, texts, strict=True)]
    return "\n".join([heading, *lines])


mention = notice


def own_account(situation: Situation, work: Unsaved, limit: int) -> str:
    return unsaved_text(work, limit, heading="This session, not yet saved:", every_request=True)


def finished_text(situation: Situation, work: Unsaved, limit: int) -> str:
    return fit(work.title, limit)


def as_json(recovery: Recovery) -> list[dict[str, Any]]:
    listed = [fields(work) for work in recovery.sessions]
    for work in listed:
        work["timestamp"] = to_iso(work.pop("time"))
    return [{k: list(v) if isinstance(v, tuple) else v for k, v in work.items()} for work in listed]
