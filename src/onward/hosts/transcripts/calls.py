"""Tool calls as entries. Hosts differ in their tools' names, and in where they log a result."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from onward.hosts.tool_paths import PATH_KEYS, edits_in_patch, text_in
from onward.model.record import Record
from onward.model.transcript import Command, Edit, Entry, Subagent, ToolUse
from onward.system.files import is_within

_LONGEST_VALUE = 120
_LONGEST_SUBJECT = 300


class Call(NamedTuple):
    """What the entries need of a call, whose arguments may hold a whole file. A cursor can store it."""

    kind: Literal["command", "edit", "subagent", "read", "other"] = "read"
    tool: str = ""
    subject: str = ""
    edits: Mapping[str, bool] = {}  # each path, and whether the call deletes it

    def started(self, time: float, key: str) -> Entry:
        """The entry for its start."""
        if self.kind == "command":
            return Command(time=time, text=self.subject, key=key)
        if self.kind == "subagent":
            return Subagent(time=time, key=key, task=self.subject)
        return ToolUse(time=time, tool=self.tool, subject=self.subject, key=key, kind=self.kind)

    def ended(
        self, time: float, key: str, *, failed: bool, output: str = "", exit_code: int | None = None
    ) -> Iterator[Entry]:
        """The entries for its result."""
        if self.kind == "command":
            yield Command(
                time=time,
                text=self.subject,
                key=key,
                finished=True,
                failed=failed,
                output=output,
                exit_code=exit_code,
            )
        elif self.kind == "subagent":
            yield Subagent(time=time, key=key, task=self.subject, finished=True, failed=failed)
        elif self.kind == "edit" and not failed:
            for path, deleted in self.edits.items():
                yield Edit(time=time, path=path, deleted=deleted)
        elif self.kind != "read":
            yield ToolUse(
                time=time,
                tool=self.tool,
                subject=self.subject,
                key=key,
                kind=self.kind,
                finished=True,
                failed=failed,
                output=output,
            )

    def stopped(self, time: float, key: str) -> Iterator[Entry]:
        """The entries for its being refused or cut off. That says nothing of a command, which gets none."""
        if self.kind != "command":
            yield from self.ended(time, key, failed=True)


class Toolbox(Record):
    """A host's own tools, by what they do. Any tool that is not named here may change something."""

    shells: Sequence[str]
    editors: Sequence[str]
    deleters: Sequence[str] = ()
    delegators: Sequence[str] = ()
    readers: Sequence[str]  # also those that only keep the agent's own plan, or ask the user

    def call(self, tool: str, arguments: Any, folder: str) -> Call:
        """A call to a tool, by a session that runs in this folder."""
        if tool in self.readers:
            return Call("read", tool)
        if tool in self.shells:
            place = text_in(arguments, "workdir", "dir_path", "directory")
            return Call("command", tool, run_in(place, arguments.get("command", ""), folder))
        if tool in self.delegators:
            task = text_in(arguments, "description", "label", "goal", "task", "prompt")
            return Call("subagent", tool, short_line(task))
        if tool not in self.editors and tool not in self.deleters:
            return Call("other", tool_name(tool), subject_of(arguments))
        edits = {}
        for path, deleted in _edits_in(arguments).items():
            edits[os.path.join(folder, os.path.expanduser(path))] = deleted or tool in self.deleters
        return Call("edit", tool, ", ".join(edits), edits)


def run_in(place: str, command: str, folder: str) -> str:
    """A command that was given a place to run in, as it would be typed in the session's folder."""
    if not place or not folder or not command:
        return command
    folder = os.path.normpath(folder)
    place = os.path.normpath(os.path.join(folder, place))
    if is_within(place, folder):
        place = os.path.relpath(place, folder).replace(os.sep, "/")
    return command if place == "." else f"cd {shlex.quote(place)} && {command}"


def tool_name(tool: str) -> str:
    """A tool's name for people: `mcp__tracker__create` is `tracker.create`."""
    return tool.removeprefix("mcp__").replace("__", ".")


def subject_of(arguments: Any) -> str:
    """A call's plain arguments on one line. Each keeps its name, by which a secret is known."""
    if not isinstance(arguments, dict):
        return short_line(arguments or "")
    subject = ""
    for name, value in arguments.items():
        line = short_line(str(value)) if isinstance(value, str | int | float) else ""
        if line and len(subject) + len(name) + len(line) <= _LONGEST_SUBJECT:
            subject += f", {name}: {line}"
    return subject.removeprefix(", ")


def short_line(text: str) -> str:
    """The start of a text's first line, in whole words: no secret is cut in two and missed."""
    line = text.strip().partition("\n")[0].rstrip()
    if len(line) <= _LONGEST_VALUE:
        return line
    return f"{line[:_LONGEST_VALUE].rpartition(' ')[0]}…"


def _edits_in(arguments: Any) -> dict[str, bool]:
    if isinstance(arguments, str):
        return edits_in_patch(arguments)
    edits = edits_in_patch(text_in(arguments, "input", "patch", "patchText"))
    for change in arguments.get("replacements") or [arguments]:
        path = text_in(change, *PATH_KEYS)
        if path:
            edits[path] = False
    return edits
