"""What translators share where a tool's result comes in a later record than its call."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from onward.hosts.tool_paths import paths_in_call
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.turns import Turns
from onward.model.transcript import Command, Edit, Entry, Message, ToolUse, Undo


class ToolCalls(jsonl.Translator):
    """Remembers what each call was about until its result comes."""

    shells: tuple[str, ...] = ()
    editors: tuple[str, ...] = ()

    def called(self, time: float, key: str, tool: str, arguments: Any) -> Iterator[Entry]:
        """The entries for the start of a call."""
        if tool in self.shells:
            subjects = [arguments.get("command", "")]
            yield Command(time=time, text=subjects[0], key=key)
        else:
            subjects = self.edited(arguments) if tool in self.editors else []
            yield ToolUse(time=time, tool=tool)
        jsonl.remember(self.memory.setdefault("calls", {}), key, [tool, subjects])

    def returned(self, time: float, key: str, *, failed: bool, output: str = "") -> Iterator[Entry]:
        """The entries for the result of a call that ran."""
        tool, subjects = self.forget(key)
        if tool in self.shells:
            yield Command(time=time, text=subjects[0], key=key, finished=True, failed=failed, output=output)
        elif not failed:
            yield from (Edit(time=time, path=self.absolute(path)) for path in subjects)

    def refused(self, time: float, key: str, reason: str) -> Message:
        """What the user said on refusing a call."""
        tool, subjects = self.forget(key)
        about = subjects[0] if subjects else tool
        return Message(role="user", time=time, text=reason, key=f"{key} refusal", kind="refusal", about=about)

    def tool_of(self, key: str) -> str:
        """The tool of a call that awaits its result; empty for any other."""
        return str(self.memory.get("calls", {}).get(key, [""])[0])

    def forget(self, key: str) -> tuple[str, list[str]]:
        """Stop waiting for a call. Returns its tool, and its command or files."""
        tool, subjects = self.memory.get("calls", {}).pop(key, ("", []))
        return tool, subjects

    def edited(self, arguments: Any) -> list[str]:
        return paths_in_call(arguments)

    def absolute(self, path: str) -> str:
        return os.path.join(self.memory.get("folder") or self.source.folder, os.path.expanduser(path))

    def begin_turn(self, time: float, *parents: str | None) -> float:
        """Note a turn that follows these parent records, and return its prompt's time."""
        time = self.prompt_time(time)
        Turns(self.memory).begin(time, *(parent or "" for parent in parents))
        return time

    def undo_to(self, time: float, parent: str | None) -> Iterator[Undo]:
        """The undo, if the conversation goes on from a record that an earlier turn followed."""
        turns = Turns(self.memory)
        if count := turns.count_since(parent or ""):
            yield Undo(time=self.prompt_time(time), since=turns.take_back(count))
