"""Claude Code's user settings: hooks, permission rules, skills and, on request, the status line."""

import os
import re
import shutil

from onward.core.record import replace
from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup, Switch
from onward.hosts.install.hook_groups import HookFile, our_handlers
from onward.hosts.install.json_settings import Settings, plain_json_problems, read_settings
from onward.hosts.install.permission_rules import allow_verbs, remove_verbs
from onward.hosts.install.plan import combine, skill_changes
from onward.system.user_dirs import home

HOST = "claude-code"
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 10, "StopFailure": 10, "SessionEnd": 5}
_EXTRAS = {"PostToolUse": 5, "SubagentStart": 10}
_MATCHERS = {"PostToolUse": "Read|Edit|Write|NotebookEdit|Bash"}
_SWITCH = Switch(
    files=[".claude/settings.local.json", ".claude/settings.json"], keys=["disableAllHooks"], off=True
)
_WRAPPED = re.compile(
    r"\{ .+? --status-line 2>/dev/null \|\| cat; \} (?:>/dev/null|\| \{ :; (.*)\n\})", re.DOTALL
)


def is_installed() -> bool:
    return os.path.isdir(_path()) or shutil.which("claude") is not None


def connect(workspace: str, *, status_line: bool = False) -> Setup:

    def edit(settings: Settings) -> None:
        allow_verbs(settings)
        if status_line or _wrapped(settings):
            _wrap_status_line(settings)

    hooks = _hooks().connect(edit)
    advice = [] if hooks.by_hand else [" ".join(obstacle) for obstacle in _obstacles()]
    return combine(hooks, Setup(changes=skill_changes(_path("skills"), True, host=HOST), advice=advice))


def disconnect() -> Setup:

    def edit(settings: Settings) -> None:
        if our_handlers(settings) or _wrapped(settings):
            remove_verbs(settings)
        _unwrap_status_line(settings)

    skills = Setup(changes=skill_changes(_path("skills"), False, host=HOST))
    return combine(_hooks().disconnect(edit), skills)


def health() -> ConnectionHealth:
    """Whether the hooks are in place. Claude Code has no trust step for them."""
    found = _hooks().health()
    if not found.connected:
        return found
    return replace(found, problems=[*found.problems, *_obstacles()], switches=[_SWITCH])


def _hooks() -> HookFile:
    return HookFile(host=HOST, path=_path("settings.json"), timeouts=_TIMEOUTS | _EXTRAS, matchers=_MATCHERS)


def _obstacles() -> list[tuple[str, str]]:
    """What else in the settings keeps Claude Code 2.1 from running the hooks."""
    path = _path("settings.json")
    problems = plain_json_problems(path, takes_bom=True)
    if read_settings(path).get("disableAllHooks"):
        problems.append(("All its hooks are switched off.", f"Remove disableAllHooks from {path}."))
    return problems


def _path(*parts: str) -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or home(".claude"), *parts)


def _wrapped(settings: Settings) -> re.Match[str] | None:
    return _WRAPPED.fullmatch(str(settings.get("statusLine", "command")))


def _wrap_status_line(settings: Settings) -> None:
    """Listen ahead of the user's command, which the host's shell still runs, also once onward is gone."""
    wrapped = _wrapped(settings)
    own = wrapped[1] if wrapped else settings.get("statusLine", "command")
    hook = launcher.quote(launcher.program("onward-hook"))
    listener = f"{{ {hook} {HOST} --status-line 2>/dev/null || cat; }}"
    if own is not None:
        # The `:` and the newline keep the braces valid around a command that is empty or ends in a comment.
        settings.put(["statusLine", "command"], f"{listener} | {{ :; {own}\n}}")
    else:
        settings.put(["statusLine", "type"], "command")
        settings.put(["statusLine", "command"], f"{listener} >/dev/null")


def _unwrap_status_line(settings: Settings) -> None:
    wrapped = _wrapped(settings)
    if wrapped and wrapped[1] is not None:
        settings.put(["statusLine", "command"], wrapped[1])
    elif wrapped:
        settings.remove(["statusLine"])
