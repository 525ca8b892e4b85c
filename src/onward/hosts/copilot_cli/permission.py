"""Whether a command line does nothing but run a verb that agents may run unasked."""

import re
import shlex

from onward.hosts import launcher

# Words and quoted text in which bash expands, redirects and chains nothing.
_LITERAL = r"""(?:[\w@%+=:,./ \t-]|\\\n|'[^']*+'|"(?:[^"\\$`!]|\\[^\n]|!(?=[ "]))*+")*+"""
# The same for PowerShell, which takes curly quotes for straight ones.
_POWERSHELL_LITERAL = r"""(?:[\w=:./ \t-]|'[^'\u2018-\u201b]*+'|"[^"$`\u201c-\u201e]*+")*+"""


def is_harmless(command: str) -> bool:
    """Anything in doubt is left to the host, which then asks the user."""
    if not re.fullmatch(_LITERAL, command := command.strip()):
        return False
    # Bash joins a continued line; within single quotes that changes only a text.
    program, verb, *arguments = [*shlex.split(command.replace("\\\n", "")), "", ""]
    is_ours = program in ("onward", *shlex.split(launcher.quote(launcher.program("onward"))))
    return is_ours and verb in launcher.ALLOWED_VERBS and "--all" not in arguments


def is_harmless_in_powershell(command: str) -> bool:
    """Its stock version lets a quoted text fall apart into arguments, so `--all` may stand nowhere."""
    command = command.strip()
    start = next((each for each in launcher.allowed_commands() if f"{command} ".startswith(f"{each} ")), "")
    is_literal = start and re.fullmatch(_POWERSHELL_LITERAL, command.removeprefix(start))
    return bool(is_literal) and "--all" not in re.sub("['\"]", "", command)
