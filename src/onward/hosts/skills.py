"""Installing the two Agent Skills.

An installed skill's last line names the hosts that use it, since several may read one folder, and holds a
digest of the rest. A file without that line, or edited since, is the user's and is never touched.
"""

import os
import re
from importlib import resources

from onward.core.ids import digest
from onward.hosts.events import Change
from onward.hosts.setups import file_changes
from onward.project import files

SKILLS = ("session-handoff", "session-start")
_SIGNATURE = re.compile(r"\n<!-- Installed by onward for ([a-z, -]+); (\w+) -->\n*\Z")


def skill_changes(folder: str, install: bool, *, host: str) -> list[Change]:
    """Plan a host's skills into a skills folder, or out of it once no other host uses them."""
    changes = []
    for name in SKILLS:
        path = os.path.join(folder, name, "SKILL.md")
        users = _users(path)
        if users is not None:
            users = users | {host} if install else users - {host}
            changes += file_changes(path, _signed(name, users) if users else None)
    return changes


def _users(path: str) -> set[str] | None:
    if not os.path.lexists(path):
        return set()
    if os.path.islink(path):
        return None
    text = files.read_bytes(path).decode(errors="replace").replace("\r\n", "\n")
    signature = _SIGNATURE.search(text)
    if signature and signature[2] == digest(text[: signature.start()].encode()):
        return set(signature[1].split(", "))
    return None


def _signed(name: str, users: set[str]) -> str:
    text = resources.files("onward.hosts").joinpath("skill_texts", name, "SKILL.md").read_text("utf-8")
    return f"{text}\n<!-- Installed by onward for {', '.join(sorted(users))}; {digest(text.encode())} -->\n"
