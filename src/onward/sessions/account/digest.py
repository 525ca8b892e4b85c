"""What a transcript says: a bounded list of events in order, folded one entry at a time.

The fold asks nobody else, so it can be stored and carried on. Every text is redacted on its way in.
"""

import os
import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from typing import Any

from onward.model.record import Record
from onward.model.text import clip, size
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Entry,
    Link,
    Mark,
    Message,
    Plan,
    PlanMode,
    PullRequest,
    Save,
    Subagent,
    Summary,
    Tokens,
    ToolUse,
    Undo,
    WrittenPlan,
)
from onward.redact import redact_answer
from onward.sessions.account import commands
from onward.sessions.account.quoting import (
    brief,
    is_question,
    pasted_lines,
    quote,
    safe,
    says_something,
    sentences,
    title_of,
)
from onward.system.files import is_within

WORDS = ("reply", "remark")
COMMANDS = ("command", "check", "commit", "push", "pull request")
CALLS = (*COMMANDS, "edit", "tool", "subagent", "look")

# How many of the latest events of a kind are kept. The first prompts are too: they say what it was all for.
_KEPT = {"prompt": 300, "edit": 500, "reply": 30, "remark": 16, "tool": 40, "command": 30, "check": 20}
_KEPT |= {"subagent": 30, "look": 30, "save": 30, "plan": 3, "summary": 2}
_KEPT_OF_OTHERS = 6
_FIRST_PROMPTS = 20
_TRIM_EVERY = 100
_MESSAGE_BYTES = 4000
_DOCUMENT_BYTES = 8000
_BARE_ANSWER = 30  # bytes
_SHORT_REPLY = 120
_LOOK_BACK = 60  # events, for the call that a result belongs to


class Event(Record):
    """Something that happened in a session.

    kind           text             detail             state
    prompt         the user's       what it answers    the message's kind
    reply          the agent's                         "question", "unprompted"
    remark         the agent's, with more calls after it
    edit           absolute path                       "deleted"
    COMMANDS       the script       what it printed    "running", "passed", "failed"; empty if unknown
    tool, look     name, subject    what it returned   "running", "failed"
    subagent       its task                            "running", "failed"
    plan           its prose        its title          "proposed", "accepted", "refused"
    steps          "Done 1 of 3."
    stop           the mark's kind
    mode           "plan" or empty
    save           the handoff's id, if it was printed
    address        of a pull request that the host linked
    Of branch, summary and woken, the name says all.
    """

    kind: str
    time: float
    text: str = ""
    detail: str = ""
    state: str = ""
    key: str = ""  # the host's for a call or a queued prompt; a plan's file
    purposes: Sequence[str] = ()  # of the checks that a command ran
    pasted: int = 0  # how many lines of a prompt were pasted
    steps: Sequence[str] = ()  # those still open


class Digest:
    """One session's events, oldest first, and what its transcript says of it."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.events = [Event(**event) for event in stored.get("events", ())]
        self.about = About(**stored.get("about", {}))
        self.links = [Link(**link) for link in stored.get("links", ())]  # to the sessions that it carries on
        self.folders: list[str] = stored.get("folders", [])  # all that it worked in: one may be excluded
        self.here: str = stored.get("here", "")  # where its shell is
        self.ran_in: str = stored.get("ran_in", "")  # where it was as the last command began
        self.opening_title: str = stored.get("opening_title", "")  # from its first request or plan
        self.undone: list[list[float]] = stored.get("undone", [])  # spans of time
        self.context: int = stored.get("context", 0)  # tokens
        self.resets_at: float = stored.get("resets_at", 0)  # of the limit that stopped it, if known
        self.clock: float = stored.get("clock", 0)  # the time of its last entry
        self.inherited_until: float = stored.get("inherited_until", 0)  # of a fork: its copied history's end
        self.inherited_from: float = stored.get("inherited_from", 0)  # and its start
        self.logged: int = stored.get("logged", 0)

    def stored(self) -> dict[str, Any]:
        """The digest as plain values."""
        events = [vars(event) for event in self.events]
        links = [vars(link) for link in self.links]
        return vars(self) | {"events": events, "links": links, "about": vars(self.about)}

    def of(self, *kinds: str) -> list[Event]:
        """The events of these kinds."""
        return [event for event in self.events if event.kind in kinds]

    def last(self, *kinds: str) -> Event:
        """The latest event of these kinds, or an empty one."""
        for event in reversed(self.events):
            if event.kind in kinds:
                return event
        return Event(kind="", time=0)

    def add(self, entry: Entry) -> None:
        """Fold in the next entry of the session's own transcript."""
        match entry:
            case About():
                self._about(entry)
            case Link() if entry not in self.links:
                self.links = [*self.links[-9:], entry]
            case Tokens():
                self.context = entry.context or self.context
            case Undo():
                self.undone = [*self.undone[-50:], [entry.since, entry.time]]
                self._keep_only(0, entry.since)
            case Message() | Command() | ToolUse() | Subagent() | Edit():
                self._set_clock(entry.time)
                self._add_exchange(entry)
            case Plan() | WrittenPlan() | Summary() | PullRequest() | PlanMode() | Save() | Mark():
                self._set_clock(entry.time)
                self._add_state(entry)

    def add_delegated(self, entry: Entry) -> None:
        """Fold in an entry of a subagent, of whose work only the edits count."""
        edits = []
        if isinstance(entry, Edit):
            edits = [entry]
        elif isinstance(entry, Command) and entry.finished and not entry.failed:
            edits = commands.Script(entry.text).edits(entry.time)
        for edit in edits:
            if not any(start <= edit.time < end for start, end in self.undone):
                place = bisect(self.events, edit.time, key=lambda event: event.time)
                self._insert(place, self._edit_event(edit, self.about.folder))

    def disinherit(self) -> None:
        """Drop what a fork copied from the session that it forked from."""
        self._keep_only(self.about.began, float("inf"))
        self.inherited_from = self.inherited_until = 0
        self.about.title = ""

    def redact_again(self) -> None:
        """For a digest that was folded under an earlier release's rules."""
        self.opening_title, self.about.title = safe(self.opening_title), safe(self.about.title)
        for event in self.events:
            event.text, event.detail = safe(event.text), safe(event.detail)
            event.steps = [safe(step) for step in event.steps]

    def _set_clock(self, time: float) -> None:
        self.clock = time or self.clock
        if 0 < time < self.about.began:
            self.inherited_from = self.inherited_from or time
            self.inherited_until = time

    def _add_exchange(self, entry: Message | Command | ToolUse | Subagent | Edit) -> None:
        match entry:
            case Message(role="agent"):
                self._words(entry)
            case Message():
                self._prompt(entry)
            case Command():
                self._command(entry)
            case ToolUse():
                self._tool_use(entry)
            case Subagent():
                self._subagent(entry)
            case Edit():
                self._turn_goes_on()
                if not self.last("edit").kind:
                    self._title_past_a_chore()
                self._insert(len(self.events), self._edit_event(entry, self.here))

    def _add_state(self, entry: Plan | WrittenPlan | Summary | PullRequest | PlanMode | Save | Mark) -> None:
        match entry:
            case Plan():
                still_open = [brief(step.text, 160) for step in entry.steps if not step.done]
                done = f"Done {len(entry.steps) - len(still_open)} of {len(entry.steps)}."
                self._turn_goes_on()
                self._log("steps", text=done, steps=still_open[:40])
            case WrittenPlan():
                self._plan(entry)
            case Summary():
                self._log("summary", text=quote(entry.text, _DOCUMENT_BYTES))
            case PullRequest():
                self._log("address", text=brief(entry.url, 200))
            case PlanMode():
                self._log("mode", text="plan" if entry.on else "")
            case Save():
                self._log("save", text=brief(entry.handoff, 40))
            case Mark(kind="woken"):
                self._log("woken")
            case Mark() if entry.kind != "compacted":
                self._log("stop", text=entry.kind)
                self.resets_at = entry.resets_at

    def _about(self, about: About) -> None:
        self.about.began = max(self.about.began, about.began)
        if about.title:
            self.about.title = brief(about.title, 200)
        if about.branch and about.branch != self.about.branch:
            self.about.branch = brief(about.branch, 200)
            self._log("branch", text=self.about.branch)
        if about.folder:
            self.about.folder = self.about.folder or about.folder
            self.here = about.folder
            if about.folder not in self.folders:
                self.folders.append(about.folder)

    def _words(self, message: Message) -> None:
        text = quote(message.text, _MESSAGE_BYTES)
        state = "question" if message.kind == "question" else ""
        # Short answers to a timer would pile up behind the real reply, so only the latest is kept.
        if size(text) < _SHORT_REPLY and self.last(*WORDS, *CALLS, "prompt", "woken").kind == "woken":
            state = state or "unprompted"
            self.events = [each for each in self.events if (each.kind, each.state) != ("reply", "unprompted")]
        self._log("reply", text=text, state=state)

    def _prompt(self, message: Message) -> None:
        before = self.last(*WORDS, *CALLS, "prompt")
        typed = redact_answer(message.text, message.about or self.last(*WORDS).text)
        text = quote(typed, _MESSAGE_BYTES)
        detail = ""
        if message.kind in ("answer", "refusal"):
            detail = _last_question(quote(message.about, 1000))
        elif size(text) <= _BARE_ANSWER and before.kind == "reply" and not is_question(text):
            detail = _what_it_answers(text, before.text)

        if message.key:  # one that was queued comes again if it opens a turn
            self.events = [each for each in self.events if (each.kind, each.key) != ("prompt", message.key)]
        if before.state == message.kind == "said" and text.startswith(before.text):  # sent again, at length
            self.events = [each for each in self.events if each is not before]
        if message.kind not in ("answer", "refusal") and not self.opening_title:
            self.opening_title = title_of([typed])
        key = message.key if message.kind == "queued" else ""
        pasted = sum(part.strip().count("\n") + 1 for part in message.pasted) or pasted_lines(typed)
        self._log("prompt", text=text, detail=detail, state=message.kind, key=key, pasted=pasted)

    def _command(self, command: Command) -> None:
        script = commands.Script(command.text)
        kind = script.kind()
        call = self._call(kind, script.spelled(self.about.folder), command.key)
        if not command.finished:
            self.ran_in = self.here  # by the time of its result, the host tells where its `cd` led
            return
        call.state = script.verdict(command)
        if script.checks:
            call.purposes = script.purposes()
        if kind != "look":
            call.detail = commands.printed(
                command.output, has_passed=(kind, call.state) == ("check", "passed")
            )
        if kind == "commit" and not command.failed:
            call.detail = commands.commit_line(command.output) or call.detail
        if script.checks or not command.failed:
            for edit in script.edits(call.time):
                self._insert(self.events.index(call), self._edit_event(edit, self.ran_in or self.here))

        # A script may try something out in another repository.
        folders = [os.path.join(self.about.folder, step.folder) for step in script.steps]
        is_at_home = all(is_within(folder, self.about.folder) and "$" not in folder for folder in folders)
        branch = commands.branch_in(command.output)
        if branch and is_at_home and kind != "look" and "git " in script.text:
            self._log("branch", text=brief(branch, 200))

    def _tool_use(self, use: ToolUse) -> None:
        if use.kind == "edit" and not use.failed:  # an Edit tells of it
            self._turn_goes_on()
            return
        subject = use.subject.replace(f"{self.about.folder}/", "") if self.about.folder else use.subject
        kind = "look" if use.kind == "read" else "tool"
        call = self._call(kind, brief(f"{use.tool} {subject}", 130), use.key)
        if use.finished and kind == "tool":
            call.state = "failed" if use.failed else ""
            call.detail = brief(use.output, 130)

    def _subagent(self, subagent: Subagent) -> None:
        known = [event for event in self.of("subagent") if event.key == subagent.key]
        call = known[-1] if known else self._call("subagent", brief(subagent.task, 130), subagent.key)
        call.state = "running"
        if subagent.finished:
            call.state = "failed" if subagent.failed else ""

    def _call(self, kind: str, text: str, key: str) -> Event:
        """The event of a call: the one that awaits this result, or else a new one."""
        for event in reversed(self.events[-_LOOK_BACK:]):
            is_same = event.key == key if key else (event.text, event.state) == (text, "running")
            if event.kind == kind and is_same and (key or kind != "look"):
                return event
        self._turn_goes_on()
        return self._log(kind, text=text, key=key, state="running")

    def _turn_goes_on(self) -> None:
        """Some hosts log words before they know that a call follows. Such words were not the reply."""
        before = self.last(*WORDS, *CALLS, "prompt", "woken")
        if before.kind == "reply":
            before.kind, before.state = "remark", ""

    def _edit_event(self, edit: Edit, folder: str) -> Event:
        path = edit.path
        if os.name == "nt":  # Git Bash writes "D:/shop" as "/d/shop"
            path = re.sub(r"^/(\w)/", lambda drive: f"{drive[1].upper()}:/", path)
        path = clip(safe(os.path.normpath(os.path.join(folder, path))), 1000)
        state = "deleted" if edit.deleted else ""
        return Event(kind="edit", time=edit.time or self.clock, text=path, state=state)

    def _plan(self, plan: WrittenPlan) -> None:
        """A plan comes again as it is rewritten or judged, and then only with what has changed."""
        earlier = self.last("plan")
        title = brief(plan.title, 120) or earlier.detail
        text = quote(plan.text, _DOCUMENT_BYTES) or earlier.text
        file = brief(plan.file, 200)
        if title == earlier.detail:
            file = file or earlier.key
        self.opening_title = self.opening_title or title_of([title])
        self._log("plan", text=text, detail=title, state=plan.state, key=file)

    def _keep_only(self, start: float, end: float) -> None:
        self.events = [event for event in self.events if start <= event.time < end]
        self.opening_title = _first_title(self.events)

    def _title_past_a_chore(self) -> None:
        """A first turn that commits or pushes before any edit only tidied up after earlier work."""
        opening = self.of("prompt", "plan", "commit", "push")
        if opening[1:] and opening[1].kind in ("commit", "push"):
            self.opening_title = _first_title(opening[1:]) or self.opening_title

    def _log(self, kind: str, **values: Any) -> Event:
        event = Event(kind=kind, time=self.clock, **{name: value for name, value in values.items() if value})
        self._insert(len(self.events), event)
        return event

    def _insert(self, place: int, event: Event) -> None:
        self.events.insert(place, event)
        self.logged += 1
        if self.logged % _TRIM_EVERY == 0:
            self._trim()

    def _trim(self) -> None:
        """Drop the oldest events of each kind. A file's edits count once in a turn, the unit of an undo."""
        first_prompts = {id(prompt) for prompt in self.of("prompt")[:_FIRST_PROMPTS]}
        counts: Counter[str] = Counter()
        edited_in_turn: set[str] = set()
        kept = []
        for event in reversed(self.events):
            if event.kind == "prompt":
                edited_in_turn.clear()
            elif event.kind == "edit":
                if event.text in edited_in_turn:
                    continue
                edited_in_turn.add(event.text)
            counts[event.kind] += 1
            if counts[event.kind] <= _KEPT.get(event.kind, _KEPT_OF_OTHERS) or id(event) in first_prompts:
                kept.append(event)
        self.events = kept[::-1]


def _first_title(events: Sequence[Event]) -> str:
    """The title of the first request or plan that gives one."""
    requests = [event for event in events if event.kind in ("prompt", "plan")]
    return title_of(each.detail if each.kind == "plan" else each.text for each in requests)


def _last_question(text: str) -> str:
    """The question itself, without what led up to it."""
    questions = [sentence for sentence in sentences(text) if is_question(sentence)]
    question = questions[-1].rpartition("; ")[2] if questions else text
    return clip(question, 160)


def _what_it_answers(prompt: str, reply: str) -> str:
    """What a short prompt such as "yes" or "2" refers to in the reply before it, if that is plain."""
    choice = re.fullmatch(r"(?i)(?:option )?(\d|[a-e])\W?", prompt)
    if choice:
        options = re.findall(rf"(?i)(?:^|[.:;?!] )((?:option )?{choice[1]}[.):] [^;]+?)(?=[;.] |$)", reply)
        if options:
            return clip(options[-1], 160)
    ending = sentences(reply)[-2:]
    if any(is_question(sentence) for sentence in ending):
        return _last_question(" ".join(ending))
    if ending and not says_something(prompt):
        return clip(ending[-1].rpartition("; ")[2], 100)
    return ""
