"""The commands by which hosts and agents reach onward. Absolute, since their PATH may lack it."""

import os
import shlex
import shutil
import sys
import sysconfig

ON_WINDOWS = os.name == "nt"
_SUFFIX = ".exe" if ON_WINDOWS else ""
_POSIX_GUARD = "2>/dev/null || true"
_WINDOWS_GUARD = "; exit 0"  # the same in Git Bash and PowerShell, whose stock version has no `||`
_OLD_WINDOWS_GUARD = "|| exit 0"
# Git Bash or PowerShell acts on these even between double quotes.
_LIVE_IN_QUOTES = "$`\u201c\u201d\u201e"
# What an agent may run without asking: writing and reading state. None deletes a handoff or sends one.
ALLOWED_VERBS = (
    *("save", "close", "edit", "undo", "note", "private"),
    *("resume", "log", "show", "search", "sessions", "usage", "dive", "status", "why"),
)
# With `--all` these read other projects, so hosts are told to ask first.
VERBS_WITH_ALL = ("search", "sessions", "usage", "status")


def program(name: str) -> str:
    """The path of `onward` or `onward-hook`. Links stay unresolved: they are what outlives an upgrade."""
    launched = os.path.abspath(sys.argv[0]) if sys.argv else ""
    folders = [os.path.dirname(os.path.abspath(sys.executable))]
    if os.path.basename(launched).removesuffix(".exe") in ("onward", "onward-hook"):
        folders.insert(0, os.path.dirname(launched))
    for folder in folders:
        if all(os.path.exists(os.path.join(folder, each + _SUFFIX)) for each in ("onward", "onward-hook")):
            return os.path.join(folder, name + _SUFFIX)
    scripts = sysconfig.get_path("scripts")
    found = shutil.which(name, path=scripts) or shutil.which(name)
    return os.path.abspath(found or os.path.join(scripts, name + _SUFFIX))


def quote(path: str) -> str:
    """A path as one word of a shell command, even the first."""
    if ON_WINDOWS:
        path = path.replace("\\", "/")  # Git Bash would drop backslashes
    if all(character.isalnum() or character in "/._-+:@" for character in path):
        return path
    return _quote_for_windows(path) if ON_WINDOWS else "'" + path.replace("'", "'\"'\"'") + "'"


def _quote_for_windows(path: str) -> str:
    """`C:/"Users/Your Name"`, for either shell. PowerShell does not run a word that starts with a quote."""
    drive, slash, rest = path.partition("/")
    if not slash or (drive and drive[1:] != ":"):
        drive, slash, rest = "", "", path
    word, mark = drive + slash, ""
    for character in rest:
        wanted = "'" if character in _LIVE_IN_QUOTES else '"'
        word += character if wanted == mark else mark + wanted + character
        mark = wanted
    return word + mark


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
    return "onward" if ON_WINDOWS and '"' in shell_command() else shell_command()


def allowed_commands(verbs: tuple[str, ...] = ALLOWED_VERBS) -> list[str]:
    """The starts of the commands that need no permission prompt."""
    return [f"{onward} {verb}" for onward in ("onward", quote(program("onward"))) for verb in verbs]


def hook_command(host: str) -> str:
    """The shell command for a host's hooks. It succeeds in silence once onward has been uninstalled."""
    return f"{quote(program('onward-hook'))} {host} {_WINDOWS_GUARD if ON_WINDOWS else _POSIX_GUARD}"


def is_outdated(command: str) -> bool:
    """Whether a hook command is the first release's for Windows, which stock PowerShell cannot parse."""
    return command.endswith(_OLD_WINDOWS_GUARD)


def hook_program_in(command: object) -> str:
    """The `onward-hook` in a hook command of any installation; empty if the command does anything else."""
    try:
        words = shlex.split(command) if isinstance(command, str) and "onward-hook" in command else []
    except ValueError:
        return ""
    guards = ("", _POSIX_GUARD, _WINDOWS_GUARD, _OLD_WINDOWS_GUARD)
    is_ours = len(words) > 1 and " ".join(words[2:]) in guards
    return words[0] if is_ours and os.path.basename(words[0]).removesuffix(".exe") == "onward-hook" else ""
