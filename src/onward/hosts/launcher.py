"""The commands by which hosts and agents reach onward. Absolute, since their PATH may lack it."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from itertools import groupby

from onward.migrations.hosts import OLD_HOOK_GUARDS

ON_WINDOWS = os.name == "nt"
_SUFFIX = ".exe" if ON_WINDOWS else ""
_PROGRAMS = ("onward", "onward-hook")
_POSIX_GUARD = "2>/dev/null || true"
_WINDOWS_GUARD = "; exit 0"  # the same in Git Bash and PowerShell, whose stock version has no `||`
# Git Bash or PowerShell acts on these even between double quotes.
_LIVE_IN_QUOTES = "$`\u201c\u201d\u201e"
_FILTER = "onward-filter"
# What an agent may run without asking. `cli/guard.py` keeps each of them harmless.
ALLOWED_VERBS = (
    *("save", "close", "edit", "undo", "private"),
    *("resume", "log", "show", "search", "sessions", "usage", "dive", "status", "why"),
)


def program(name: str) -> str:
    """The path of one of onward's programs. Links stay unresolved: they are what outlives an upgrade."""
    for folder in _likely_folders():
        if all(os.path.exists(os.path.join(folder, each + _SUFFIX)) for each in _PROGRAMS):
            return os.path.join(folder, name + _SUFFIX)
    return os.path.join(sysconfig.get_path("scripts"), name + _SUFFIX)


def _likely_folders() -> Iterator[str]:
    """Where this installation's programs may be, the surest place first."""
    if sys.argv and os.path.basename(sys.argv[0]).removesuffix(".exe") in _PROGRAMS:
        yield os.path.dirname(os.path.abspath(sys.argv[0]))
    yield os.path.dirname(os.path.abspath(sys.executable))
    yield sysconfig.get_path("scripts")
    yield from filter(os.path.isabs, os.get_exec_path())


def quote(path: str) -> str:
    """A path as one word of a shell command, even the first.

    Hosts tie their trust to a command's bytes, so this must not change; `shlex.quote` differs on accents.
    """
    if ON_WINDOWS:
        path = path.replace("\\", "/")  # Git Bash would drop backslashes
    if re.fullmatch(r"[\w/.+:@-]*", path):
        return path
    if ON_WINDOWS:
        return _quote_for_windows(path)
    return "'" + path.replace("'", "'\"'\"'") + "'"


def _quote_for_windows(path: str) -> str:
    """`C:/"Users/Your Name"`, for either shell. PowerShell does not run a word that starts with a quote."""
    root = re.match(r"(?:.:)?/", path)
    word = root[0] if root else ""
    for is_live, characters in groupby(path.removeprefix(word), lambda each: each in _LIVE_IN_QUOTES):
        mark = "'" if is_live else '"'
        word += mark + "".join(characters) + mark
    return word


def shell_command() -> str:
    """`onward` as the briefing's footer prints it, and as permission rules allow it."""
    path = program("onward")
    # No rule lets Claude Code's PowerShell tool run a path that needs quotes (2.1).
    if ON_WINDOWS and '"' in quote(path):
        searched = (os.path.normcase(os.path.normpath(folder)) for folder in os.get_exec_path())
        if os.path.normcase(os.path.dirname(path)) in searched:
            return "onward"
    return quote(path)


def command_in_argument() -> str:
    """`onward` inside another program's argument, where Windows's shells would garble double quotes."""
    command = shell_command()
    return "onward" if ON_WINDOWS and '"' in command else command


def allowed_commands() -> list[str]:
    """The starts of the commands that need no permission prompt."""
    commands = []
    for spelling in ("onward", quote(program("onward"))):
        commands += [f"{spelling} {verb}" for verb in ALLOWED_VERBS]
    return commands


def hook_command(host: str) -> str:
    """The shell command for a host's hooks. It succeeds in silence once onward has been uninstalled."""
    guard = _WINDOWS_GUARD if ON_WINDOWS else _POSIX_GUARD
    return f"{quote(program('onward-hook'))} {host} {guard}"


def filtered_hook_command(host: str) -> str:
    """The same behind `hooks/onward-filter`, so that most calls start no Python. Windows may have no `sh`."""
    if ON_WINDOWS or not os.path.exists(program(_FILTER)):
        return hook_command(host)
    return f"sh {quote(program(_FILTER))} {hook_command(host)}"  # it may not be marked as executable


def hook_program_in(command: object) -> str:
    """The `onward-hook` in a hook command of any installation; empty if the command does anything else."""
    if not isinstance(command, str) or "onward-hook" not in command:
        return ""
    try:
        words = shlex.split(command)
        if words[0] == "sh" and _FILTER in command:
            del words[:2]
        path, _host, *guard = words
    except ValueError:
        return ""
    is_hook = os.path.basename(path).removesuffix(".exe") == "onward-hook"
    does_no_more = " ".join(guard) in ("", _POSIX_GUARD, _WINDOWS_GUARD, *OLD_HOOK_GUARDS)
    return path if is_hook and does_no_more else ""
