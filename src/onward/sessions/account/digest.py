"""The session digest: a bounded log of what matters in a transcript, folded one entry at a time.

Everything in it is an event with a time, so an undo or a save only has to filter by time. Every text is
redacted on its way in.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onward.model.record import Record, replace
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Entry,
    Mark,
    Message,
    Plan,
    PullRequest,
    Summary,
    ToolUse,
    Undo,
    WrittenPlan,
)
from onward.redact import redact_answer
from onward.sessions.account import checks, git_commands, phrases, salience, shell
from onward.sessions.account.prose import brief, sentences, words
from onward.sessions.account.salience import Weighed

# How many events of a kind are kept. The latest few always are; past that, the lightest goes first.
_KEPT = {"prompt": 100, "reply": 16, "remark": 24, "edit": 300, "check": 24, "commit": 100, "summary": 2}
_KEPT |= {"plan": 4, "steps": 3, "removed": 50}
_KEPT_OF_OTHERS = 12
_LATEST = 8
_STEPS = 40
_SHORT_ANSWER = 70
_TICK = 1e-5
_DISORDER = 300  # an entry dated further back than this shows that the clock was wrong


class Event(Record):
    """Something that happened in a session.

    kind          text              detail                  state               sentences
    prompt                          what it answers         the message's kind  the user's
    reply, remark                                                               the agent's
    plan          its title         its file                the verdict         its prose
    steps         "Done 1 of 3."                                                the open ones
    check         the command       its complaint or tally  as "failing test"
    command       it, if it failed  what it ran
    commit        its subject       its hash                what was staged
    pull request  its number        "create" or "merge"
    clean         the files that `git status` still listed
    stop          how the session would have ended, had it ended there

    A check's key is the folder that its script went to, and a queued prompt's is the message's.
    Of edit, removed, staged, branch, stash, conflict, push, summary and woken, the name says all.
    """

    time: float
    text: str = ""
    detail: str = ""
    state: str = ""
    key: str = ""
    sentences: Sequence[Weighed] = ()


def text_of(event: Event) -> str:
    """All that is kept of a message."""
    return " ".join(sentence or "…" for sentence, _ in event.sentences)


class Digest:
    """One session's events by kind, each list oldest first."""

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.events = {
            kind: [Event(**each) for each in kept] for kind, kept in stored.get("events", {}).items()
        }
        self.about = About(**stored.get("about", {}))
        self.folders: list[str] = stored.get("folders", [])  # all that it worked in: one may be excluded
        self.here: str = stored.get("here", "")  # where its shell is, if that is not where it started
        self.ran_in: str = stored.get("ran_in", "")  # the same, as the last command began
        self.undone: list[list[float]] = stored.get("undone", [])
        self.clock: float = stored.get("clock", 0)
        self.inherited_until: float = stored.get("inherited_until", 0)  # of a fork: its copied history's end

    def stored(self) -> dict[str, Any]:
        """The digest as plain values."""
        events = {kind: [vars(event) for event in kept] for kind, kept in self.events.items()}
        return {**vars(self), "events": events, "about": vars(self.about)}

    def of(self, kind: str, since: float = 0) -> list[Event]:
        """The events of a kind from some time on."""
        return [event for event in self.events.get(kind, ()) if event.time >= since]

    def last(self, kind: str) -> Event:
        """The latest event of a kind, or an empty one."""
        return kept[-1] if (kept := self.events.get(kind)) else Event(time=0)

    def add(self, entry: Entry) -> None:
        """Fold in the next entry of the session's own transcript."""
        if isinstance(entry, About):
            self._describe(entry)
        elif isinstance(entry, Undo):
            self.undone = [*self.undone[-50:], [entry.since, entry.time]]
            self._keep_only(0, entry.since)
        elif type(entry) in _HANDLERS:
            time = entry.time  # type: ignore[union-attr]
            # Hosts give many entries one time, and events are ordered by nothing else.
            self.clock = self.clock + _TICK if self.clock - _DISORDER < time <= self.clock else time
            if 0 < time < self.about.began:
                self.inherited_until = self.clock
            _HANDLERS[type(entry)](self, entry)

    def disinherit(self) -> None:
        """Drop what a fork copied from the session that it forked from."""
        self._keep_only(self.about.began, float("inf"))
        self.inherited_until = 0

    def add_delegated(self, entry: Entry) -> None:
        """Fold in an entry of a subagent, of whose work only what changed the repository counts."""
        if not isinstance(entry, Edit | Command) or any(a <= entry.time < b for a, b in self.undone):
            return
        clock, self.clock = self.clock, entry.time
        if isinstance(entry, Edit):
            self._log("edit", text=brief(entry.path, 400))
        elif entry.finished and ("git " in entry.text or "gh " in entry.text):
            self._log_git(
                entry, shell.doing(shell.parse(entry.text)), ("staged", "commit", "push", "pull request")
            )
        self.clock = clock

    def _describe(self, about: About) -> None:
        known = self.about
        known.began = max(known.began, about.began)
        if about.branch and about.branch != known.branch:
            known.branch = brief(about.branch, 200)
            self._log("branch", text=known.branch)
        known.folder = known.folder or about.folder
        if about.folder:
            self.here = about.folder * (about.folder != known.folder)
        if about.folder and about.folder not in self.folders:
            self.folders.append(about.folder)
        known.title = brief(about.title, 200) if about.title else known.title

    def _keep_only(self, start: float, end: float) -> None:
        self.events = {kind: [e for e in kept if start <= e.time < end] for kind, kept in self.events.items()}

    def _message(self, message: Message) -> None:
        if message.role == "agent":
            self._log("remark", sentences=salience.of_report(message.text))
            self._stop("asked" if message.kind == "question" else "replied")
            return
        question = message.about or text_of(self.last("remark"))
        message = replace(message, text=redact_answer(message.text, question))
        prompts = self.events.get("prompt", [])  # one that was queued comes again if it opens a turn
        prompts[-4:] = [prompt for prompt in prompts[-4:] if not message.key or prompt.key != message.key]
        if prompts and self._is_typed_again(prompts[-1], message):
            prompts.pop()
        replied = self._end_turn() if message.kind != "queued" else ()
        about = _question_in(message.about) if message.kind == "answer" else brief(message.about, 160)
        if message.kind == "said" and len(message.text) < _SHORT_ANSWER:
            about = _answered(message.text, [sentence for sentence, _ in replied])
        is_filler = message.kind in ("said", "queued") and not phrases.says_something(message.text)
        state = "courtesy" if phrases.is_courtesy(message.text) else "filler"
        self._log(
            "prompt",
            detail=about,
            state=state if is_filler else message.kind,
            sentences=salience.of_prompt(message.text),
            key=message.key if message.kind == "queued" else "",
        )
        if number := git_commands.pull_request_in(message.text[:400]):
            self._log("pull request", text=number)
        self._stop("working")

    def _is_typed_again(self, earlier: Event, message: Message) -> bool:
        """Whether a prompt says again, or at more length, one that has led to nothing yet."""
        stop = self.last("stop").text
        if stop in ("replied", "finished", "asked") or self.last("edit").time > earlier.time:
            return False
        before, now = words(text_of(earlier)), words(message.text[:4000])
        reworded = len(before) // 5 if stop == "interrupted" else 0
        is_alike = before[:3] == now[:3] and len(set(before) - set(now)) <= reworded
        return is_alike and earlier.state == message.kind == "said"

    def _end_turn(self) -> Sequence[Weighed]:
        """What the agent said last, if it stopped there, was its reply. Returns that."""
        remark = self.last("remark")
        if self.last("stop").text not in ("replied", "finished") or remark.time <= self._turn_began():
            return ()
        self._insert("reply", self.events["remark"].pop())
        return remark.sentences

    def _turn_began(self) -> float:
        return max(self.last("reply").time, self.last("prompt").time)

    def _command(self, command: Command) -> None:
        self._stop("working")
        if not command.finished:
            self.ran_in = self.here  # by the time of its result, the host tells where its `cd` led
            return
        script = shell.parse(command.text)
        steps = shell.doing(script)
        results = checks.results(command, steps)
        changed = shell.changed_files(script, self.ran_in, self.about.folder)
        for kind, path in changed if results or not command.failed else ():
            # An edit comes before whatever else the script did, such as to commit it.
            self._insert(kind, Event(time=self.clock - _TICK / 2 * (kind == "edit"), text=brief(path, 400)))
        folder = next((at for at, step in shell.in_folders(script) if steps and step is steps[-1]), "")
        for text, state, detail in results:
            self._log("check", text=text, state=state, detail=detail, key=brief(folder, 200))
        # In a long script, or one that searches, a failure is most often only a probe that found nothing.
        has_failed = command.failed and not results and 0 < len(steps) < 4 and "grep " not in command.text
        failure = shell.script(command.text) if has_failed else ""
        self._log("command", text=failure, detail=brief(",".join(map(shell.purpose, steps[:12])), 300))
        self._log_git(command, steps)

    def _log_git(self, command: Command, steps: Sequence[shell.Step], kinds: Sequence[str] = ()) -> None:
        if git_commands.is_in_scratch_folder(command.text, self.about.folder):
            return
        for kind, text, detail in git_commands.deeds(command, steps):
            if kind == "commit":
                # A commit takes what was staged for it. Not having seen that, assume that it took everything.
                staged = [event.text for event in self.of("staged", self.last("commit").time + _TICK / 2)]
                taken = git_commands.EVERYTHING if git_commands.EVERYTHING in staged else " ".join(staged)
                if not detail or all(detail != commit.detail for commit in self.of("commit")):
                    self._log(kind, text=text, detail=detail, state=taken[:3000] or git_commands.EVERYTHING)
            elif not kinds or kind in kinds:
                self._log(kind, text=text, detail=detail)

    def _edit(self, edit: Edit) -> None:
        self._log("edit", text=brief(edit.path, 400))
        self._stop("working")

    def _steps(self, plan: Plan) -> None:
        still_open = [(brief(step.text, 120), 1.0) for step in plan.steps if not step.done]
        done = f"Done {len(plan.steps) - len(still_open)} of {len(plan.steps)}."
        self._log("steps", text=done if plan.steps else "", sentences=still_open[:_STEPS])
        self._stop("working")

    def _plan(self, plan: WrittenPlan) -> None:
        earlier = self.last("plan")
        self._log(
            "plan",
            text=brief(plan.title, 120) or earlier.text,
            detail=brief(plan.file, 200) or earlier.detail,
            state=plan.state,
            sentences=salience.of_plan(plan.text) if plan.text else earlier.sentences,
        )
        self._stop("working" if plan.state == "accepted" else "asked")

    def _summary(self, summary: Summary) -> None:
        self._log("summary", sentences=salience.of_plan(summary.text))

    def _pull_request(self, link: PullRequest) -> None:
        number = str(link.number or git_commands.pull_request_in(link.url))
        if number and number != self.last("pull request").text:
            self._log("pull request", text=number)

    def _mark(self, mark: Mark) -> None:
        if mark.kind == "woken":
            self._end_turn()
            self._log("woken")
        elif mark.kind != "compacted" and (mark.kind, self.last("stop").text) != ("finished", "asked"):
            self._stop(mark.kind)

    def _tool_use(self, _: ToolUse) -> None:
        self._stop("working")

    def _stop(self, how: str) -> None:
        if self.last("stop").text != how:
            self._log("stop", text=how)

    def _log(self, kind: str, **fields: Any) -> None:
        self._insert(kind, Event(time=self.clock, **{name: value for name, value in fields.items() if value}))

    def _insert(self, kind: str, event: Event) -> None:
        kept = self.events.setdefault(kind, [])
        if kind in ("edit", "check"):  # an undo goes back to a prompt, so one for each turn is enough
            began = self.last("prompt").time
            kept[:] = [
                each
                for each in kept
                if (each.text, each.key) != (event.text, event.key) or not began < each.time <= event.time
            ]
        kept.append(event)
        if len(kept) > 1 and event.time < kept[-2].time and kind in ("edit", "commit", "staged", "push"):
            kept.sort(key=lambda each: each.time)  # a subagent's come late
        if len(kept) > _KEPT.get(kind, _KEPT_OF_OTHERS):
            del kept[_least_needed(kind, kept)]


_HANDLERS: dict[type, Any] = {
    Message: Digest._message,
    Command: Digest._command,
    Edit: Digest._edit,
    Plan: Digest._steps,
    WrittenPlan: Digest._plan,
    Summary: Digest._summary,
    PullRequest: Digest._pull_request,
    Mark: Digest._mark,
    ToolUse: Digest._tool_use,
}


def _least_needed(kind: str, kept: Sequence[Event]) -> int:
    if kind in ("prompt", "remark"):
        older = range(kind == "prompt", len(kept) - _LATEST)  # the first prompt says what it was all for
        return min(older, key=lambda index: _weight(kept[index], kind) * (1 + index / len(kept)))
    if kind in ("edit", "check"):
        latest = {event.text: index for index, event in enumerate(kept)}
        return next((index for index, event in enumerate(kept) if latest[event.text] != index), 0)
    return 0


def _weight(event: Event, kind: str) -> float:
    weights = [weight for _, weight in event.sentences]
    if kind == "remark":
        return sum(weights[:3])
    return max(weights, default=0) * {"answer": 2, "refusal": 2, "filler": 0.2, "courtesy": 0}.get(
        event.state, 1
    )


def _question_in(text: str) -> str:
    """The question itself, without what led up to it."""
    found = sentences(text) or [""]
    return brief(next((sentence for sentence in found if sentence.endswith(("?", "？"))), found[0]), 160)


def _answered(prompt: str, reply: Sequence[str]) -> str:
    """What a short prompt such as "yes" or "option 2" refers to in the reply before it."""
    said = words(prompt)
    labels = [
        word for word in said if len(word) == 1 and (word.isdigit() or "option" in said or len(said) == 1)
    ]
    chosen = [
        next(
            (
                line
                for line in reversed(reply)
                if words(line.casefold().removeprefix("option"))[:1] == [label]
            ),
            "",
        )
        for label in labels[:3]
    ]
    if any(chosen):
        return "; ".join(brief(line, 110) for line in chosen if line)
    proposals = [sentence for sentence in reply[-2:] if salience.is_proposal(sentence)]
    is_verdict = bool(said) and (
        said[0] in ("yes", "yeah", "no", "nope", "y")
        or (phrases.substance(prompt) < 2 and not phrases.is_question(prompt))
    )
    return brief(proposals[-1], 200) if proposals and is_verdict and not phrases.is_courtesy(prompt) else ""
