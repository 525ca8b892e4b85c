"""Choosing, from one session's entries, what would let a stranger carry on."""

from __future__ import annotations

import os

from onward.core.transcript import About, Command, Edit, Mark, Message, Plan
from onward.recall.recovery import phrases as words
from onward.system.files import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from onward.core.transcript import Entry

    Activity = Message | Command | Edit | Plan | Mark

_REQUESTS = 12
_STEPS = 8
_FILES = 20
_COMMANDS_THAT_ARE_WORK = 2
_COMMANDS_IN_A_WRAP_UP = 8
_REQUESTS_THAT_ARE_WORK = 3
_FAILURE_LIFE = 12  # commands; a failure left behind for longer was dealt with some other way


def after_save(entries: Sequence[Entry], saved: float) -> list[Activity]:
    """What happened after a save, which is dated in whole seconds."""
    start = saved + 1 if saved else 0
    return [e for e in entries if isinstance(e, Message | Command | Edit | Plan | Mark) and e.time >= start]


def edited_paths(activity: Sequence[Activity]) -> list[str]:
    """The files edited, latest first."""
    return list(dict.fromkeys(entry.path for entry in reversed(activity) if isinstance(entry, Edit)))


class SessionDigest:
    """One session's story. Every text that it gives out is redacted and short."""

    def __init__(self, entries: Sequence[Entry], saved: float) -> None:
        self.entries, self.saved = entries, saved
        self.unsaved = after_save(entries, saved)
        self.typed = _texts(self.unsaved, "user")
        self.requests = [text for text in self.typed if words.says_something(text)]
        self.commands = _once_each([entry for entry in self.unsaved if isinstance(entry, Command)])

    def title(self) -> str:
        """The host's title, else the first request or, if the session was only told to go on, its result."""
        told = self._all_requests()
        if not told and any(isinstance(entry, Edit) for entry in self.entries):
            told = _texts(self.entries, "agent")[-1:]
        return words.title(self._about("title") or next(iter(told), ""))

    def stop(self) -> str:
        """The mark that the transcript ends with; else whether it ends on a reply or in the midst of work."""
        for entry in reversed(after_save(self.entries, 0)):
            if not isinstance(entry, Mark):
                return "replied" if isinstance(entry, Message) and entry.role == "agent" else "working"
            if entry.kind != "compacted":
                return entry.kind
        return ""

    def work(self, roots: Sequence[str], *, own: bool) -> dict[str, Any] | None:
        """The fields of an Unsaved, or None if nothing since the save is worth telling."""
        paths = self._files(roots)
        if not (paths or self._is_work() or (own and self.requests)):
            return None
        # With no request since the save, the work goes on from the last one before it.
        requests = self.requests or self._all_requests()[-1:] or [""]
        told = [requests[0], *requests[1:][-_REQUESTS:]] if own else []
        return {
            "time": max(entry.time for entry in self.unsaved if _is_deed(entry)),
            "branch": words.brief(self._about("branch"), 200),
            "first_request": words.request(requests[0]),
            "last_request": words.request(requests[-1]),
            "requests": [words.request(text) for text in dict.fromkeys(told) if text],
            "last_reply": words.last_word(self._last_replies()),
            "plan": [words.brief(text, 120) for text in self._open_steps()[:_STEPS]],
            "files": [words.brief(path, 300) for path in paths[:_FILES]],
            "failing_command": words.script(self._failing_command(), 200),
        }

    def _is_work(self) -> bool:
        """Whether a session that edited nothing did more than greet, answer a question or wrap up a save."""
        if self.saved and not self.typed:
            return len(self.commands) > _COMMANDS_IN_A_WRAP_UP
        if len(self.requests) >= _REQUESTS_THAT_ARE_WORK or any(map(_has_open_steps, self._plans()[-1:])):
            return True
        is_unfinished = self.stop() in ("limit", "error", "working") or bool(self._failing_command())
        if not all(map(words.is_question, self.requests)):
            return is_unfinished or len(self.commands) >= _COMMANDS_THAT_ARE_WORK
        if not self.requests and is_unfinished:  # told only to go on, with what its briefing said
            return len(self.commands) >= _COMMANDS_THAT_ARE_WORK
        return len(self.commands) > _COMMANDS_IN_A_WRAP_UP and len(self.requests) != 1

    def _about(self, field: str) -> str:
        said = (getattr(entry, field) for entry in reversed(self.entries) if isinstance(entry, About))
        return next(filter(None, said), "")

    def _all_requests(self) -> list[str]:
        return [text for text in _texts(self.entries, "user") if words.says_something(text)]

    def _plans(self) -> list[Plan]:
        return [entry for entry in self.unsaved if isinstance(entry, Plan)]

    def _open_steps(self) -> list[str]:
        return [step.text for plan in self._plans()[-1:] for step in plan.steps if not step.done]

    def _last_replies(self) -> list[str]:
        """The replies to the last request that has any. An answer to "thanks" tells nothing."""
        replies: list[str] = []
        for entry in reversed(self.unsaved):
            if isinstance(entry, Message) and entry.role == "agent":
                replies.insert(0, entry.text)
            elif isinstance(entry, Message) and words.is_courtesy(entry.text):
                replies.clear()
            elif isinstance(entry, Message) and replies:
                return replies
        return [] if self.saved and self.requests else replies  # those only wrapped up the save

    def _files(self, roots: Sequence[str]) -> list[str]:
        """The project's edited files or, failing those, others that are not in a host's hidden folder."""
        folder = self._about("folder") or roots[0]
        inside, outside = [], []
        for written in edited_paths(self.unsaved)[: _FILES * 5]:
            path = os.path.normpath(os.path.join(folder, written))
            root = max((root for root in roots if is_within(path, root)), key=len, default="")
            if root:
                inside.append(os.path.relpath(path, root).replace(os.sep, "/"))
            elif f"{os.sep}." not in path:
                outside.append(path)
        return list(dict.fromkeys(path for path in inside if not path.startswith(".onward/"))) or outside

    def _failing_command(self) -> str:
        """The last failure that no later command made good."""
        later: list[str] = []
        for command in reversed(self.commands[-_FAILURE_LIFE:]):
            if not command.failed:
                later += words.purposes(command.text)
            elif not set(words.purposes(command.text)) <= set(later):
                return command.text
        return ""


def _texts(entries: Sequence[Entry], role: str) -> list[str]:
    return [entry.text for entry in entries if isinstance(entry, Message) and entry.role == role]


def _once_each(commands: Sequence[Command]) -> list[Command]:
    """A command may come again under its key, with its result."""
    return list({command.key or index: command for index, command in enumerate(commands)}.values())


def _has_open_steps(plan: Plan) -> bool:
    return not all(step.done for step in plan.steps)


def _is_deed(entry: Activity) -> bool:
    """Whether an entry moves the work on. A later "thanks", and its answer, do not bring a notice back."""
    if isinstance(entry, Message):
        return entry.role == "user" and words.says_something(entry.text)
    return not isinstance(entry, Mark)
