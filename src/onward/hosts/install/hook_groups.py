"""onward's entries under `hooks`, in the layout that Claude Code and Codex share."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from onward.core.record import Record
from onward.hosts import launcher
from onward.hosts.install.json_settings import Settings


class Handler(Record):
    """One of onward's entries, and where it is."""

    event: str
    group: int
    index: int
    entry: dict[str, Any]

    @property
    def keys(self) -> list[str | int]:
        return ["hooks", self.event, self.group, "hooks", self.index]


def our_handlers(settings: Settings) -> list[Handler]:
    """The entries that call `onward-hook`, from whichever installation."""
    events = settings.get("hooks")
    return [
        Handler(event=event, group=group, index=index, entry=entry)
        for event in (events if isinstance(events, dict) else ())
        for group, members in _objects(events[event])
        for index, entry in _objects(members.get("hooks"))
        if launcher.hook_program_in(entry.get("command"))
    ]


def add_hooks(settings: Settings, host: str, timeouts: Mapping[str, int]) -> None:
    """Add or update an entry for each event. Nothing moves, since Codex ties trust to a hook's place."""
    command = launcher.hook_command(host)
    present = our_handlers(settings)
    for handler in present:
        settings.put([*handler.keys, "command"], command)
    for event, timeout in timeouts.items():
        if all(handler.event != event for handler in present):
            entry = {"type": "command", "command": command, "timeout": timeout}
            settings.append(["hooks", event], {"hooks": [entry]})


def remove_hooks(settings: Settings) -> None:
    """Remove our entries, each with its group unless that holds another's too."""
    for handler in reversed(our_handlers(settings)):
        is_alone = len(settings.get(*handler.keys[:-1])) == 1
        settings.remove(handler.keys[:-2] if is_alone else handler.keys)


def lost_programs(settings: Settings, host: str) -> list[tuple[str, str]]:
    """A problem, with its fix, for each `onward-hook` that the entries name and that is gone."""
    programs = {launcher.hook_program_in(handler.entry["command"]) for handler in our_handlers(settings)}
    return [
        (f"Its hooks call {program}, which is gone.", f"Run `onward connect {host}`.")
        for program in sorted(programs)
        if os.path.isabs(program) and not os.path.exists(program)
    ]


def _objects(value: object) -> Iterator[tuple[int, dict[str, Any]]]:
    for index, element in enumerate(value if isinstance(value, list) else ()):
        if isinstance(element, dict):
            yield index, element
