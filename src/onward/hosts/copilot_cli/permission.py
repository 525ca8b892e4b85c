"""Whether a bash command line does nothing but run a verb that agents may run unasked."""

import re
import shlex

from onward.hosts import launcher

# Words and quoted text in which bash expands, redirects and chains nothing.
_LITERAL = r"""(?:[\w@%+=:,./ \t-]|\\\n|'[^']*+'|"(?:[^"\\$`!]|\\[^\n]|!(?=[ "]))*+")*+"""


def is_harmless(command: str) -> bool:
    """Anything in doubt is left to the host, which then asks the user."""
    if not re.fullmatch(_LITERAL, command := command.strip()):
        return False
    # Bash joins a continued line; within single quotes that changes only a text.
    program, verb, *arguments = [*shlex.split(command.replace("\\\n", "")), "", ""]
    is_ours = program in ("onward", launcher.program("onward"))
    return is_ours and verb in launcher.ALLOWED_VERBS and "--all" not in arguments
