"""Commands that start a host, as lines for a person to paste."""

import os
import re
import shlex
from collections.abc import Sequence

from onward.hosts import launcher
from onward.hosts.registry import HOSTS


def command_line(folder: str, arguments: Sequence[str]) -> str:
    """`cd FOLDER && COMMAND`, or on Windows the same for PowerShell. Hosts work where they are started."""
    if not launcher.ON_WINDOWS or os.environ.get("MSYSTEM"):  # which Git Bash sets
        command = shlex.join(arguments)
        return f"cd {shlex.quote(folder)} && {command}" if folder else command
    command = " ".join(powershell_word(argument) for argument in arguments)
    return f"cd -LiteralPath {powershell_word(folder)}; if ($?) {{ {command} }}" if folder else command


def reopen_line(host: str, session: str, folder: str) -> str:
    """The line that reopens a session in its own host; empty if that has no way to."""
    if host not in HOSTS:
        return ""
    arguments = HOSTS[host].reopen_command(session)
    return command_line(folder, arguments) if arguments else ""


def powershell_word(word: str) -> str:
    """Text as one argument. PowerShell takes curly quotes for straight ones."""
    if re.fullmatch(r"[\w%+=:./-]+", word, re.ASCII):
        return word
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"
