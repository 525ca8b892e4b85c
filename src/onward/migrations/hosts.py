"""What 0.1.0 left in hosts' settings. Connecting again renews it, and disconnecting removes it."""

import re

from onward.system import files

# How a hook command ended on Windows. Stock PowerShell cannot parse it.
OLD_HOOK_GUARDS = ("|| exit 0",)
# Where the skills went in Codex's own folder. Codex also lists the shared folder, and would show two copies.
OLD_CODEX_SKILLS = "skills"
# Rules that are still installed let an agent run these unasked.
FORMERLY_ALLOWED_VERBS = ("note",)
# How the rules ended that asked before `--all`, and the receipt's key for any that are the user's own.
OLD_ASK_RULE = r"(?:search|sessions|usage|status) \*--all\*\)"
OLD_ASK_RULES_KEY = "ask rules"

_PLUGIN_SIGNATURE = b"// Written by `onward connect "
_PLUGIN_RULES = re.compile(rb'("(?:allowed|asked)": \[)(?:\s*"(?:[^"\\]|\\.)*",?)+\s*\]')


def withdraw_plugin_approvals(path: str) -> None:
    """Empty the lists of commands in OpenCode's or Kilo's plugin, which outranked the user's own rules."""
    script = files.read_bytes(path)
    safe = _PLUGIN_RULES.sub(rb"\1]", script)
    if safe != script and _PLUGIN_SIGNATURE in script:
        files.write_atomically(path, safe)


def has_old_rules(allowed: list[object]) -> bool:
    """Whether these permission rules include 0.1.0's. Its rule for `note` by full path gives them away."""
    return any(re.fullmatch(r"Bash\(.*/onward\S* note \*\)", str(rule)) for rule in allowed)
