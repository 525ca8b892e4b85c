"""A session in brief: what its digest says was done and left open. Git has no part in it."""

import os
import re
import tempfile
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence

from onward.model.ids import matches, session_handle
from onward.model.record import Record, replace
from onward.model.state import LastNote
from onward.model.times import MINUTE
from onward.model.transcript import Link
from onward.sessions.account.digest import CALLS, COMMANDS, WORDS, Digest, Event
from onward.sessions.account.quoting import is_question, says_something, shorten, title_of
from onward.system.files import is_within

HALTED = ("limit", "throttled", "error")
_REPLIED = ("finished", "replied")
_CALLS_IN_A_WRAP_UP = 8
_CHECKS_TOLD = 4
_REQUESTS_THAT_OUTDATE = 3


class Card(Record):
    """What lists need to know of a session, without loading its digest."""

    handle: str
    host: str
    session: str
    path: str  # of its transcript
    stamp: str  # of the transcript as it was read; empty if not to its end
    modified: float
    subagents: str = ""  # a stamp of their transcripts

    note: str = ""  # the id of its last note, which covers what came before it
    has_unsaved: bool = False
    title: str = ""
    began: float = 0
    time: float = 0  # when its work last moved
    clock: float = 0  # of its last entry
    root: str = ""  # the work tree that it edited most, or else ran in
    folders: Sequence[str] = ()  # all that it worked in
    branch: str = ""
    stop: str = ""  # the mark that ends it; else "replied", "asked" or "working"
    loose_ends: Sequence[str] = ()  # of "check", "plan", "question", "steps" and "subagent"
    edits: Mapping[str, float] = {}  # latest first; from the root, or else absolute
    deleted: Sequence[str] = ()  # of those
    ran_commands: bool = False  # which may have changed other files
    plan: str = ""  # the title of its written plan
    carries_on: Sequence[str] = ()  # the handles of the sessions that it picked up, forked or imported
    inherited_until: float = 0  # of a fork: the clock of the session that it copied, as it stood then
    resets_at: float = 0  # of the limit that stopped it, if known
    first_request: str = ""
    last_request: str = ""
    last_reply: str = ""
    steps: Sequence[str] = ()
    failing_command: str = ""

    @property
    def whose(self) -> list[str]:
        """What tells whether it may be kept."""
        return [self.host, self.session, *self.folders]

    @property
    def has_replied(self) -> bool:
        """Whether its last turn came to an end."""
        return self.stop in _REPLIED

    @property
    def is_concluded(self) -> bool:
        """Whether it ended on a reply and left nothing open, its files aside."""
        return self.has_replied and not self.loose_ends

    @property
    def awaits_subagents(self) -> bool:
        """Whether there may be news though its own transcript has not changed."""
        return bool(self.subagents) and (self.stop == "working" or "subagent" in self.loose_ends)


class Stretch:
    """The events of a session from some place on, and how things stood at their end."""

    def __init__(self, digest: Digest, start: int = 0) -> None:
        self.digest = digest
        self.start = start
        self.events = digest.events[start:]
        self._places = {id(event): place for place, event in enumerate(self.events)}
        typed = [prompt for prompt in self.of("prompt") if prompt.state not in ("answer", "refusal")]
        self.requests = [prompt for prompt in typed if says_something(prompt.text)]

    def of(self, *kinds: str) -> list[Event]:
        """The events of these kinds."""
        return [event for event in self.events if event.kind in kinds]

    def last(self, *kinds: str) -> Event | None:
        """The latest event of these kinds."""
        events = self.of(*kinds)
        return events[-1] if events else None

    def place(self, event: Event | None) -> int:
        """Where an event stands among the others. What is not among them came before."""
        return self._places.get(id(event), -1)

    def after(self, event: Event | None, *kinds: str) -> list[Event]:
        """The events of these kinds that came after one."""
        return [each for each in self.events[self.place(event) + 1 :] if each.kind in kinds]

    def stop(self) -> str:
        """How the session would have ended, had it ended here."""
        moves = self.digest.of(*WORDS, *CALLS, "prompt", "plan", "steps", "stop", "woken")
        # An answer to a timer does not finish the work that was cut off before it.
        while [move.kind for move in moves[-3:]] == ["woken", "reply", "stop"] and moves[3:]:
            if moves[-1].text != "finished":
                break
            del moves[-3:]
        mark = ""
        last = Event(kind="", time=0)
        for move in moves:
            if move.kind == "stop":
                mark = move.text
            elif move.kind != "woken":
                mark, last = "", move
        if mark not in ("", "finished"):
            return mark
        if last.state in ("question", "proposed"):
            return "asked"
        if last.kind == "reply":  # one that ends on a colon announces a call that was never logged
            return "working" if last.text.endswith(":") else mark or "replied"
        return mark or "working"

    @property
    def has_replied(self) -> bool:
        """Whether its last turn came to an end."""
        return self.stop() in _REPLIED

    def has_work(self) -> bool:
        """Whether there is more to it than a greeting or, after a note, than wrapping up."""
        if self.requests or self.of("edit", "plan") or self.open_steps():
            return True
        if any(prompt.state in ("answer", "refusal") for prompt in self.of("prompt")):
            return True
        calls = self.of(*COMMANDS, "tool", "subagent")
        if not self.start:
            return bool(calls)
        if self.stop() in HALTED or len(calls) > _CALLS_IN_A_WRAP_UP:
            return True
        return bool(calls) and (self.stop() == "working" or bool(self.failing()))

    def open_steps(self) -> Sequence[str]:
        """The open steps of its task list, unless the list was not kept up."""
        steps = self.last("steps")
        return steps.steps if steps and self.is_kept_up(steps) else ()

    def is_kept_up(self, steps: Event) -> bool:
        """False if the agent went on to work and report, or to other requests, without touching its list."""
        edits = self.after(steps, "edit", "commit", "subagent")
        if edits and self.after(edits[0], "reply"):
            return False
        return not self.is_outdated(steps)

    def is_outdated(self, event: Event) -> bool:
        """Whether the session has since gone on to several other requests."""
        return self.requests_after(event) >= _REQUESTS_THAT_OUTDATE

    def requests_after(self, event: Event) -> int:
        """How many requests came after an event."""
        return len(self.requests) - bisect(self.requests, self.place(event), key=self.place)

    def checks(self) -> list[Event]:
        """The last run of each check since the last edit and, of earlier ones, the last for each purpose."""
        last_edit = self.place(self.last("edit"))
        later: list[Event] = []
        told = []
        for check in reversed([event for event in self.events if event.purposes]):
            if self.place(check) > last_edit:
                is_superseded = any(_is_covered(check, other) for other in later)
            else:
                is_old = self.is_outdated(check)
                is_superseded = is_old or any(set(other.purposes) & set(check.purposes) for other in later)
            if not is_superseded:
                told.append(check)
            if check.state != "running":
                later.append(check)
        return told[:_CHECKS_TOLD][::-1]

    def failing(self) -> list[Event]:
        """The checks that failed, by their exit codes, and were not run again."""
        return [check for check in self.checks() if check.state == "failed" and check.kind == "check"]

    def loose_ends(self) -> list[str]:
        """What it left open, leaving aside how it stopped and what it did not commit."""
        ends = []
        if any(not self.after(check, "edit", "commit", "push") for check in self.failing()):
            ends.append("check")
        plan = self.last("plan")
        if plan and not self.after(plan, "edit", "commit"):
            ends.append("plan")
        last = self.last(*WORDS, "prompt")
        if last and last.kind == "reply" and (last.state == "question" or is_question(last.text)):
            ends.append("question")
        if self.open_steps():
            ends.append("steps")
        if any(subagent.state == "running" for subagent in self.of("subagent")):
            ends.append("subagent")
        return ends


def since_note(digest: Digest, note: LastNote | None) -> Stretch:
    """What a note does not cover: all that follows the call which saved it."""
    if not note:
        return Stretch(digest)
    saves = [save for save in digest.of("save") if save.text and matches(save.text, note.id)]
    if not saves:  # some hosts log no output
        unnamed = [save for save in digest.of("save") if not save.text]
        saves = [save for save in unnamed if abs(save.time - note.time) < MINUTE][:1]
    if saves:
        return Stretch(digest, Stretch(digest).place(saves[-1]) + 1)

    # It was saved from outside the transcript, so only the clock can tell. Its time is in whole seconds.
    for place, event in enumerate(digest.events):
        if event.time >= note.time + (0 if event.kind == "prompt" else 1):
            return Stretch(digest, place)
    return Stretch(digest, len(digest.events))


def describe(card: Card, digest: Digest, roots: Sequence[str], note: LastNote | None) -> Card:
    """The card of a transcript, filled in from its digest. `roots` are the project's work trees."""
    whole = Stretch(digest)
    unsaved = since_note(digest, note)
    has_unsaved = unsaved.has_work()
    told = unsaved if has_unsaved else whole
    requests = [request for request in told.requests if not request.detail] or whole.requests[-1:]
    moves = [*whole.requests[-1:], digest.last(*CALLS, "plan", "steps")]
    root, edits = _edits(digest, roots)
    words = [each for each in told.of(*WORDS) if each.state != "unprompted"]
    failing = told.failing()
    return replace(
        card,
        note=note.id if note else "",
        has_unsaved=has_unsaved,
        title=_title(digest, list(edits)),
        began=min((event.time for event in digest.events if event.time), default=0),
        time=(max(event.time for event in moves) or digest.clock) if card.stamp else card.modified,
        clock=digest.clock,
        root=root,
        folders=digest.folders,
        branch=digest.last("branch").text.removeprefix("HEAD"),
        stop=whole.stop() if card.stamp else "",
        loose_ends=unsaved.loose_ends(),
        edits={path: edit.time for path, edit in edits.items()},
        deleted=[path for path, edit in edits.items() if edit.state == "deleted"],
        ran_commands=bool(digest.of(*COMMANDS)),
        plan=digest.last("plan").detail,
        carries_on=[_handle(link) for link in digest.links if link.session],
        inherited_until=digest.inherited_until,
        resets_at=digest.resets_at,
        first_request=shorten(requests[0].text, 400) if requests else "",
        last_request=shorten(requests[-1].text, 400) if requests else "",
        last_reply=shorten(words[-1].text, 320) if words else "",
        steps=list(told.open_steps()[:8]),
        failing_command=failing[-1].text if failing else "",
    )


def is_worth_a_card(digest: Digest) -> bool:
    """False for a greeting, and for a copy of another session that has only answered a side question."""
    whole = Stretch(digest)
    if not digest.inherited_until and all(link.kind == "pickup" for link in digest.links):
        return whole.has_work() or bool(digest.links)
    own = [event for event in digest.events if event.time >= digest.about.began]
    if any(event.kind in (*COMMANDS, "edit", "plan", "tool") for event in own):
        return True
    has_asked = any(event.kind == "prompt" for event in own)
    return has_asked and whole.stop() not in (*_REPLIED, "interrupted")


def _handle(link: Link) -> str:
    return session_handle(link.host, link.session) if link.host else link.session.removeprefix("u")


def _title(digest: Digest, edited: Sequence[str]) -> str:
    others = [reply.text for reply in digest.of(*WORDS)[:3]]
    others += [f"Work on {os.path.basename(path)}" for path in edited[:1]]
    return digest.about.title or digest.opening_title or title_of(others)


def _is_covered(check: Event, later: Event) -> bool:
    """Whether a later run was of the same command or a wider one, however its output was filtered."""
    if not set(check.purposes) & set(later.purposes):  # `make` does not cover `make test`
        return False
    command, later_command = (each.text.partition(" |")[0] for each in (check, later))
    if not command.startswith("/") and "&& /" not in command:  # it may have been run again by its full path
        later_command = re.sub(r"(^|&& )/\S+/", r"\1", later_command)
    steps = [] if later_command.startswith("cd ") else later_command.split(" && ")
    return f" {later_command} " in f" {command} " or command in steps


def _edits(digest: Digest, roots: Sequence[str]) -> tuple[str, dict[str, Event]]:
    """The session's work tree, and each file's last edit, latest first."""
    folder = digest.about.folder or roots[0]
    home = _root_of(folder, roots) or _root_of(os.path.realpath(folder), roots) or folder
    roots = [*roots, home]  # the project may have moved since
    latest: dict[str, Event] = {}
    for edit in reversed(digest.of("edit")):
        path = os.path.join(folder, edit.text)
        if not _root_of(path, roots):  # the host may have come through a link
            path = os.path.realpath(path)
        latest.setdefault(path, edit)
    counts = Counter(filter(None, (_root_of(path, roots) for path in latest)))
    root = counts.most_common(1)[0][0] if counts else home

    edits = {}
    for path, edit in latest.items():
        if _root_of(path, roots) == root:
            name = os.path.relpath(path, root).replace(os.sep, "/")
            if not name.startswith((".onward/", ".git/")):
                edits[name] = edit
        elif _root_of(path, roots) or not _is_scratch(path):
            edits[path] = edit
    return root, edits


def _root_of(path: str, roots: Sequence[str]) -> str:
    return max((root for root in roots if is_within(path, root)), key=len, default="")


def _is_scratch(path: str) -> bool:
    """Whether a file outside the project is temporary, or in a host's own hidden folder."""
    return f"{os.sep}." in path or path.startswith(("/tmp/", "/private/", tempfile.gettempdir()))
