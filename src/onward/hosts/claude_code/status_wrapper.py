"""Wrapping the user's status-line command, so that onward sees its input. It still runs without onward."""

import os
import re
import shutil

from onward.hosts import launcher
from onward.hosts.install.json_settings import Settings

_UTF8 = "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)"
_FORMS = (
    r"\{ .+? --status-line 2>/dev/null \|\| cat; \} (?:>/dev/null|\| \{ :; (.*)\n\})",
    r"\$OutputEncoding = .+? --status-line \} catch \{ .+? \}\) (?:>\$null|\| & \{ \$input \| (.*)\n\})",
)
_CANNOT_PIPE = (
    "Your status line is left alone: PowerShell can pass its input on only to a program. "
    "Move it into a script file, then connect again."
)


def is_wrapped(settings: Settings) -> bool:
    return _wrapped(settings) is not None


def wrap(settings: Settings) -> list[str]:
    """Wrap the command. Returns advice if that cannot be done."""
    wrapped = _wrapped(settings)
    own = wrapped[1] if wrapped else settings.get("statusLine", "command")
    hook = f"{launcher.quote(launcher.program('onward-hook'))} claude-code --status-line"
    # The `:` and the newline keep the braces valid around a command that is empty or ends in a comment.
    if _has_bash():
        listener = f"{{ {hook} 2>/dev/null || cat; }}"
        command = f"{listener} >/dev/null" if own is None else f"{listener} | {{ :; {own}\n}}"
    elif own is None or (re.match(r"\s*[a-zA-Z&.~/]", str(own)) and not re.search(r"\$|::|\{", str(own))):
        listener = f"{_UTF8}; $(try {{ {hook} }} catch {{ [Console]::In.ReadToEnd() }})"
        command = f"{listener} >$null" if own is None else f"{listener} | & {{ $input | {own}\n}}"
    else:
        unwrap(settings)
        return [_CANNOT_PIPE]
    if own is None:
        settings.put(["statusLine", "type"], "command")
    settings.put(["statusLine", "command"], command)
    return []


def unwrap(settings: Settings) -> None:
    wrapped = _wrapped(settings)
    if wrapped and wrapped[1] is not None:
        settings.put(["statusLine", "command"], wrapped[1])
    elif wrapped:
        settings.remove(["statusLine"])


def _wrapped(settings: Settings) -> re.Match[str] | None:
    command = str(settings.get("statusLine", "command"))
    return next(filter(None, (re.fullmatch(form, command, re.DOTALL) for form in _FORMS)), None)


def _has_bash() -> bool:
    """On Windows, Claude Code runs the status line in Git Bash, and failing that in PowerShell."""
    if not launcher.ON_WINDOWS:
        return True
    beside_git = os.path.join(shutil.which("git") or os.devnull, "..", "..", "bin", "bash.exe")
    usual = os.path.join(os.environ.get("PROGRAMFILES", os.devnull), "Git", "bin", "bash.exe")
    chosen = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", "")
    return bool(os.environ.get("MSYSTEM")) or any(map(os.path.isfile, (chosen, beside_git, usual)))
