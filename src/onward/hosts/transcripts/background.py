"""Subagents and commands that go on in the background, after their calls have returned."""

import re
from collections.abc import Iterator

from onward.hosts.transcripts.calls import Call
from onward.hosts.transcripts.entries import Json, between
from onward.hosts.transcripts.translator import remember
from onward.model.transcript import Entry

NOTIFICATION = "<task-notification>"

_EXIT_CODE = r"exit code (\d{1,10})\)?$"
_STOPPED = ("killed", "stopped", "cancelled")


class Background:
    """Remembers each such call under the id that its host gave the task."""

    def __init__(self, memory: Json) -> None:
        self._tasks: Json = memory.setdefault("background", {})

    def add(self, task: str, key: str, call: Call) -> None:
        """Await the end of the task that a call started."""
        remember(self._tasks, task, [key, *call])

    def ended(self, time: float, task: str, status: str, exit_code: int | None = None) -> Iterator[Entry]:
        """The entries for a task's end, if this status is one and it has not been told before."""
        if task not in self._tasks or status not in ("completed", "failed", *_STOPPED):
            return
        key, *stored = self._tasks.pop(task)
        call = Call(*stored)
        if status in _STOPPED:
            yield from call.stopped(time, key)
        else:
            yield from call.ended(
                time, key, failed=status == "failed" or bool(exit_code), exit_code=exit_code
            )

    def notified(self, time: float, text: str) -> Iterator[Entry]:
        """The ends that a text of Claude Code's or Qwen Code's tells of."""
        for notification in text.split(NOTIFICATION)[1:]:
            head = notification.partition("<result>")[0]
            code = re.search(_EXIT_CODE, between(head, "<summary>", "</summary>"))
            task = between(head, "<task-id>", "</task-id>")
            status = between(head, "<status>", "</status>")
            yield from self.ended(time, task, status, int(code[1]) if code else None)
