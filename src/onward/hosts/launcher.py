"""The commands by which hosts and agents reach onward. Absolute, since their PATH may lack it."""

import os
import sys

_SUFFIX = ".exe" if os.name == "nt" else ""
_GUARDS = {"posix": "2>/dev/null || true", "nt": "|| exit 0"}
# What an agent may run without asking: writing and reading state. None deletes, sends or starts anything.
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
    import shutil
    import sysconfig

    scripts = sysconfig.get_path("scripts")
    found = shutil.which(name, path=scripts) or shutil.which(name)
    return os.path.abspath(found or os.path.join(scripts, name + _SUFFIX))


def quote(path: str) -> str:
    """A path as one word of a shell command."""
    if os.name == "nt":
        path = path.replace("\\", "/")  # Git Bash, which Claude Code uses there, would drop backslashes
    if all(character.isalnum() or character in "/._-+:@" for character in path):
        return path
    return f'"{path}"' if os.name == "nt" else "'" + path.replace("'", "'\"'\"'") + "'"


def shell_command() -> str:
    """`onward` as the briefing's footer prints it, and as permission rules allow it."""
    return quote(program("onward"))


def allowed_commands(verbs: tuple[str, ...] = ALLOWED_VERBS) -> list[str]:
    """The starts of the commands that need no permission prompt."""
    return [f"{onward} {verb}" for onward in ("onward", shell_command()) for verb in verbs]


def hook_command(host: str) -> str:
    """The shell command for a host's hooks. It succeeds in silence once onward has been uninstalled."""
    return f"{quote(program('onward-hook'))} {host} {_GUARDS[os.name]}"


def hook_program_in(command: object) -> str:
    """The `onward-hook` in a hook command of any installation; empty if the command does anything else."""
    import shlex

    try:
        words = shlex.split(command) if isinstance(command, str) and "onward-hook" in command else []
    except ValueError:
        return ""
    is_ours = len(words) > 1 and " ".join(words[2:]) in ("", *_GUARDS.values())
    return words[0] if is_ours and os.path.basename(words[0]).removesuffix(".exe") == "onward-hook" else ""
