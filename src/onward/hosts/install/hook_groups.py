"""onward's entries under `hooks` in a host's JSON file: adding, finding and removing them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.json_settings import Settings, edit_settings, read_settings
from onward.model.record import Record

# A connection that lacks these still works, as those of the first release do.
_EXTRAS = ("posttooluse", "subagentstart")


class Handler(Record):
    """One of onward's entries, and where it is."""

    event: str
    group: int
    index: int | None  # None where the host has no groups
    entry: dict[str, Any]
    matcher: str = ""

    @property
    def keys(self) -> list[str | int]:
        place: list[str | int] = ["hooks", self.event, self.group]
        return place if self.index is None else [*place, "hooks", self.index]


class HookFile(Record):
    """The hooks that a host should have, and the file that holds them."""

    host: str
    path: str
    timeouts: Mapping[str, int]  # by event
    matchers: Mapping[str, str] | None = None  # by event: the tools that it is wanted for
    grouped: bool = True  # Claude Code's layout; otherwise an event lists its entries directly
    timeout_key: str = "timeout"
    version: int | None = None  # a top-level key that the host demands
    windows_shell: str = ""  # to name in each entry, where the host would use cmd.exe

    def connect(self, also: Callable[[Settings], None] = lambda settings: None) -> Setup:
        """Plan adding the hooks, and whatever else belongs in the same file."""

        def edit(settings: Settings) -> None:
            also(settings)
            self._add(settings)

        return edit_settings(self.path, edit)

    def disconnect(self, also: Callable[[Settings], None] = lambda settings: None) -> Setup:
        """Plan removing our entries, each with its group unless that holds another's too."""

        def edit(settings: Settings) -> None:
            also(settings)
            for handler in reversed(our_handlers(settings)):
                has_own_group = handler.index is not None and len(settings.get(*handler.keys[:-1])) == 1
                settings.remove(handler.keys[:-2] if has_own_group else handler.keys)
            # Hooks that the user has added since may rely on the version.
            if "others" in settings.receipt and settings.receipt.pop("others") == (
                settings.get("hooks") or {}
            ):
                settings.remove(["version"])

        return edit_settings(self.path, edit)

    def health(self) -> ConnectionHealth:
        """Whether the hooks are there, and can follow a session from start to end."""
        handlers = our_handlers(read_settings(self.path))
        if not handlers:
            return ConnectionHealth(connected=False)
        problems = []
        is_outdated = any(launcher.is_outdated(handler.entry["command"]) for handler in handlers)
        if is_outdated or any(event.lower() not in _EXTRAS for event in self._missing(handlers)):
            problems.append(
                ("Its connection is incomplete or out of date.", f"Run `onward connect {self.host}`.")
            )
        return ConnectionHealth(connected=True, problems=problems, programs=programs_of(handlers))

    def _missing(self, handlers: list[Handler]) -> list[str]:
        return [event for event in self.timeouts if all(handler.event != event for handler in handlers)]

    def _add(self, settings: Settings) -> None:
        """Update our entries in place and append missing ones: Codex ties trust to a hook's position."""
        command = launcher.hook_command(self.host)
        if self.version is not None and settings.get("version") is None:
            settings.put(["version"], self.version)
            settings.receipt["others"] = settings.get("hooks") or {}
        present = our_handlers(settings)
        for handler in present:
            settings.put([*handler.keys, "command"], command)
        for event in self._missing(present):
            entry = {"type": "command", "command": command, self.timeout_key: self.timeouts[event]}
            if launcher.ON_WINDOWS and self.windows_shell:
                entry["shell"] = self.windows_shell
            matcher = {"matcher": self.matchers[event]} if self.matchers and event in self.matchers else {}
            settings.append(["hooks", event], {**matcher, **({"hooks": [entry]} if self.grouped else entry)})


def our_handlers(settings: Settings) -> list[Handler]:
    """The entries that call `onward-hook`, from whichever installation."""
    events = settings.get("hooks")
    return [
        Handler(event=event, group=group, index=index, entry=entry, matcher=members.get("matcher") or "")
        for event in (events if isinstance(events, dict) else ())
        for group, members in _objects(events[event])
        for index, entry in (_objects(members["hooks"]) if "hooks" in members else [(None, members)])
        if launcher.hook_program_in(entry.get("command"))
    ]


def programs_of(handlers: list[Handler]) -> list[str]:
    """The `onward-hook` that each entry calls."""
    return [launcher.hook_program_in(handler.entry["command"]) for handler in handlers]


def _objects(value: object) -> Iterator[tuple[int, dict[str, Any]]]:
    for index, element in enumerate(value if isinstance(value, list) else ()):
        if isinstance(element, dict):
            yield index, element
