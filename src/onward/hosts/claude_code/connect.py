"""Claude Code's user settings: hooks, permission rules, skills and, on request, the status line."""

import os
import re
import shutil

from onward.hosts import launcher
from onward.hosts.events import ConnectionHealth, Setup
from onward.hosts.install.hook_groups import add_hooks, lost_programs, our_handlers, remove_hooks
from onward.hosts.install.json_settings import Settings, edit_settings, plain_json_problems, read_settings
from onward.hosts.install.plan import combine, skill_changes
from onward.system.user_dirs import home

HOST = "claude-code"
_TIMEOUTS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 10, "StopFailure": 10, "SessionEnd": 5}
_ALLOW = ("permissions", "allow")
_RULE = re.compile(rf"""Bash\((?:.*/)?onward(?:\.exe)?['"]? (?:{"|".join(launcher.ALLOWED_VERBS)}) \*\)""")
_WRAPPED = re.compile(
    r"\{ .+? --status-line 2>/dev/null \|\| cat; \} (?:>/dev/null|\| \{ :; (.*)\n\})", re.DOTALL
)


def is_installed() -> bool:
    return os.path.isdir(_path()) or shutil.which("claude") is not None


def connect(workspace: str, *, status_line: bool = False) -> Setup:

    def edit(settings: Settings) -> None:
        _allow_verbs(settings)
        add_hooks(settings, HOST, _TIMEOUTS)
        if status_line or _wrapped(settings):
            _wrap_status_line(settings)

    hooks = edit_settings(_path("settings.json"), edit)
    advice = [] if hooks.by_hand else [" ".join(obstacle) for obstacle in _obstacles()]
    return combine(hooks, Setup(changes=skill_changes(_path("skills"), True, host=HOST), advice=advice))


def disconnect() -> Setup:

    def edit(settings: Settings) -> None:
        if our_handlers(settings) or _wrapped(settings):
            users_own = settings.receipt.pop("rules", [])
            settings.discard(_ALLOW, lambda rule: _is_our_kind(rule) and rule not in users_own)
        remove_hooks(settings)
        _unwrap_status_line(settings)

    skills = Setup(changes=skill_changes(_path("skills"), False, host=HOST))
    return combine(edit_settings(_path("settings.json"), edit), skills)


def health() -> ConnectionHealth:
    """Whether the hooks are in place. Claude Code has no trust step for them."""
    settings = read_settings(_path("settings.json"))
    if not our_handlers(settings):
        return ConnectionHealth(connected=False)
    return ConnectionHealth(connected=True, problems=[*lost_programs(settings, HOST), *_obstacles()])


def _obstacles() -> list[tuple[str, str]]:
    """What else in the settings keeps Claude Code 2.1 from running the hooks."""
    path = _path("settings.json")
    problems = plain_json_problems(path, takes_bom=True)
    if read_settings(path).get("disableAllHooks"):
        problems.append(("All its hooks are switched off.", f"Remove disableAllHooks from {path}."))
    return problems


def _path(*parts: str) -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or home(".claude"), *parts)


def _is_our_kind(rule: object) -> bool:
    return isinstance(rule, str) and _RULE.fullmatch(rule) is not None


def _allow_verbs(settings: Settings) -> None:
    present = list(filter(_is_our_kind, settings.listed(*_ALLOW)))
    if present and not our_handlers(settings):
        settings.receipt["rules"] = present
    rules = [f"Bash({command} *)" for command in launcher.allowed_commands()]
    for rule in rules:
        settings.append(_ALLOW, rule)
    kept = rules + settings.receipt.get("rules", [])
    # Any other is an earlier installation's.
    settings.discard(_ALLOW, lambda rule: _is_our_kind(rule) and rule not in kept)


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
