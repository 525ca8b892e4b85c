"""onward's entries under `hooks` in a host's JSON file: adding, finding and removing them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from onward.hosts import launcher
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.plan import combine, has_folder_or_program, shared_skills
from onward.hosts.protocols import ConnectionHealth, Obstacle, Setup, Switch
from onward.hosts.registry import HOSTS
from onward.model.record import Record

# Without these a session is still briefed and recovered. Hosts differ in case.
_OPTIONAL_EVENTS = ("posttooluse", "subagentstart")
_FILTERED_EVENTS = ("PostToolUse", "Stop")


class Handler(Record):
    """One of onward's entries, and where it is."""

    event: str
    group: int
    index: int | None  # None where the host has no groups
    entry: dict[str, Any]
    matcher: str
    program: str  # the `onward-hook` that it calls

    @property
    def keys(self) -> list[str | int]:
        if self.index is None:
            return ["hooks", self.event, self.group]
        return ["hooks", self.event, self.group, "hooks", self.index]


class HookFile:
    """The connector of a host that has its hooks in a JSON file. A subclass says which hooks, and where."""

    host: str
    programs: Sequence[str]  # the commands that show that it is installed
    file: Sequence[str]  # the parts of its path in the host's folder
    timeouts: Mapping[str, int]  # by event
    tools: str  # a pattern of those after which the hook is wanted
    grouped = True  # Claude Code's layout; otherwise an event lists its entries directly
    timeout_key = "timeout"
    version: int | None = None  # a top-level key that the host demands
    is_filtered = False  # its payloads are Claude Code's, so `onward-filter` can read them
    needs_trust = False  # the host skips a changed command until the user has reviewed it
    windows_shell = ""  # to name in each entry, where the host would use cmd.exe
    off_variables: Sequence[str] = ()  # environment variables that make it skip hooks

    @property
    def path(self) -> str:
        return HOSTS[self.host].path(*self.file)

    def is_installed(self) -> bool:
        return has_folder_or_program(HOSTS[self.host].path(), *self.programs)

    def connect(self, workspace: str) -> Setup:
        return self.plan_connecting(self.add)

    def plan_connecting(self, edit: Callable[[Settings], None]) -> Setup:
        """Plan this edit and the skills, and advise on anything in the file that the host will not take."""
        hooks = Settings.plan(self.path, edit)
        if not hooks.by_hand:
            hooks.advice = [*hooks.advice, *map(str, self.file_problems())]
        return combine(hooks, self.skills(install=True))

    def disconnect(self) -> Setup:
        return combine(Settings.plan(self.path, self.remove), self.skills(install=False))

    def health(self) -> ConnectionHealth:
        """Whether the hooks are there, and can follow a session from start to end."""
        handlers = our_handlers(Settings.read(self.path))
        if not handlers:
            return ConnectionHealth(connected=False)
        problems = []
        if any(event.lower() not in _OPTIONAL_EVENTS for event in self._missing(handlers)):
            fix = f"Run `onward connect {self.host}`."
            problems.append(Obstacle("Its connection is incomplete or out of date.", fix))
        return ConnectionHealth(
            connected=True,
            problems=problems + self.file_problems(),
            switches=self.switches(),
            off_variables=self.off_variables,
            programs=[handler.program for handler in handlers],
        )

    def matcher(self) -> str:
        return self.tools

    def skills(self, *, install: bool) -> Setup:
        return shared_skills(self.host, install=install)

    def switches(self) -> list[Switch]:
        """The settings that keep the host from running a user's hooks."""
        return []

    def file_problems(self) -> list[Obstacle]:
        """What else in the file keeps the host from reading it."""
        return []

    def add(self, settings: Settings) -> None:
        """Update our entries in place and append missing ones: Codex ties trust to a hook's position."""
        if self.version is not None and settings.get("version") is None:
            settings.put(["version"], self.version)
            settings.receipt["others"] = settings.get("hooks") or {}
        present = our_handlers(settings)
        for handler in present:
            is_working = handler.entry["command"] == launcher.hook_command(self.host)
            if not (is_working and self.needs_trust):
                settings.put([*handler.keys, "command"], self._command(handler.event))
        for event in self._missing(present):
            entry = {
                "type": "command",
                "command": self._command(event),
                self.timeout_key: self.timeouts[event],
            }
            if launcher.ON_WINDOWS and self.windows_shell:
                entry["shell"] = self.windows_shell
            if self.grouped:
                entry = {"hooks": [entry]}
            if event.lower() == "posttooluse":
                entry = {"matcher": self.matcher(), **entry}
            settings.append(["hooks", event], entry)

    def remove(self, settings: Settings) -> None:
        """Remove our entries, each with its group unless that holds another's too."""
        for handler in reversed(our_handlers(settings)):
            has_own_group = handler.index is not None and len(settings.get(*handler.keys[:-1])) == 1
            settings.remove(handler.keys[:-2] if has_own_group else handler.keys)
        # Hooks that the user has added since may rely on the version.
        others = settings.receipt.pop("others", None)
        if others == (settings.get("hooks") or {}):
            settings.remove(["version"])

    def _missing(self, handlers: list[Handler]) -> list[str]:
        present = {handler.event for handler in handlers}
        return [event for event in self.timeouts if event not in present]

    def _command(self, event: str) -> str:
        if self.is_filtered and event in _FILTERED_EVENTS:
            return launcher.filtered_hook_command(self.host)
        return launcher.hook_command(self.host)


def our_handlers(settings: Settings) -> list[Handler]:
    """The entries that call `onward-hook`, from whichever installation."""
    events = settings.get("hooks")
    if not isinstance(events, dict):
        return []
    handlers = []
    for event, groups in events.items():
        for number, group in _objects(groups):
            entries = _objects(group["hooks"]) if "hooks" in group else [(None, group)]
            matcher = group.get("matcher") or ""
            for index, entry in entries:
                program = launcher.hook_program_in(entry.get("command"))
                if program:
                    handler = Handler(
                        event=event, group=number, index=index, entry=entry, matcher=matcher, program=program
                    )
                    handlers.append(handler)
    return handlers


def _objects(value: object) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects in a list, each with its position. Settings may hold anything in a list's place."""
    if isinstance(value, list):
        for index, element in enumerate(value):
            if isinstance(element, dict):
                yield index, element
