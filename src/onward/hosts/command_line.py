"""Commands that start a host, as lines for a person to paste."""

import os
import shlex
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.registry import HOSTS


def command_line(folder: str, arguments: Sequence[str]) -> str:
    """`cd FOLDER && COMMAND`, or on Windows the same for PowerShell. Hosts work where they are started."""
    if not launcher.ON_WINDOWS or os.environ.get("MSYSTEM"):  # which Git Bash sets
        return " && ".join([*([f"cd {shlex.quote(folder)}"] if folder else []), shlex.join(arguments)])
    command = " ".join(map(powershell_word, arguments))
    return f"cd -LiteralPath {powershell_word(folder)}; if ($?) {{ {command} }}" if folder else command


def reopen_line(host: str, session: str, folder: str) -> str:
    """The line that reopens a session in its own host; empty if that has no way to."""
    arguments = HOSTS[host].reopen_command(session) if host in HOSTS else []
    return command_line(folder, arguments) if arguments else ""


def powershell_word(word: str) -> str:
    """Text as one argument. PowerShell takes curly quotes for straight ones."""
    if shlex.quote(word) == word and not set(word) & set("@,"):
        return word
    return "'" + "".join(2 * sign if sign in "'‘’‚‛" else sign for sign in word) + "'"
