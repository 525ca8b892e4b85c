"""Planning and applying the file changes that connect and disconnect hosts, the two Agent Skills among them.

An installed skill's last line names the hosts that use it, since several may read one folder, and holds a
digest of the rest. A file without that line, or edited since, is the user's and is never touched.
"""

import json
import os
import re
import shutil
from importlib import resources
from pathlib import Path

from onward.hosts.protocols import Change, Setup
from onward.model.ids import digest
from onward.system import files
from onward.system.user_dirs import data_path, home

SKILLS = ("session-handoff", "session-start")
_SIGNATURE = re.compile(r"\n<!-- Installed by onward for (?P<hosts>[a-z, -]+); (?P<digest>\w+) -->\n*\Z")
_PLUGIN_PROGRAM = re.compile(rb'\[\s*("(?:[^"\\\n]|\\[\\"]|\\u[0-9a-f]{4})*onward-hook(?:\.exe)?"),')


def has_folder_or_program(folder: str, *programs: str) -> bool:
    """Whether a host seems to be installed, going by its folder and its commands."""
    return os.path.isdir(folder) or any(shutil.which(program) for program in programs)


def file_changes(path: str, content: str | None) -> list[Change]:
    """The change that gives a file this content, or removes it; none if it is so already."""
    current = files.read_bytes(path) if os.path.isfile(path) else None
    wanted = None if content is None else content.encode()
    if current == wanted and not files.leftovers(path):
        return []
    return [Change(path=path, content=content)]


def is_signed(path: str, signature: str) -> bool:
    """Whether this is a file that onward wrote, going by words that it always puts there."""
    return os.path.isfile(path) and signature.encode() in files.read_bytes(path)


def programs_in_plugin(path: str) -> list[str]:
    """The `onward-hook` that one of onward's JavaScript plugins calls."""
    return [json.loads(quoted) for quoted in _PLUGIN_PROGRAM.findall(files.read_bytes(path))]


def name_taken(path: str, what: str) -> Setup:
    """The plan where somebody else's file has the name that onward needs: it changes nothing."""
    return Setup(by_hand=[f"{path} is not onward's {what}: rename it, then connect again."])


def combine(*setups: Setup) -> Setup:
    """One plan that does all of these, in order."""
    changes: list[Change] = []
    advice: list[str] = []
    by_hand: list[str] = []
    for setup in setups:
        changes += setup.changes
        advice += setup.advice
        by_hand += setup.by_hand
    return Setup(changes=changes, advice=advice, by_hand=by_hand)


def receipt_path(path: str) -> str:
    """Where onward notes what it must know to leave this file or folder as it was found."""
    return data_path("receipts", digest(os.fsencode(path)))


def is_receipt(change: Change) -> bool:
    """Whether this is onward's own bookkeeping, and no file of a host's."""
    return files.is_within(change.path, data_path("receipts"))


def apply(change: Change) -> None:
    """Write or remove a file in one step. A folder that was made for it goes with its last file."""
    path = Path(change.path)
    for leftover in files.leftovers(change.path):
        os.unlink(leftover)
    if change.content is None:
        path.unlink(missing_ok=True)
        _remove_made_folders(path)
        return
    if is_receipt(change):
        files.write_atomically(change.path, change.content, mode=0o600)
        return
    for folder in path.parents:
        if not folder.exists():
            files.write_atomically(receipt_path(str(folder)), json.dumps({"made": str(folder)}), mode=0o600)
    files.write_atomically(change.path, change.content)


def _remove_made_folders(path: Path) -> None:
    for folder in path.parents:
        receipt = receipt_path(str(folder))
        if not os.path.exists(receipt) or files.names_in(str(folder)):
            return
        if folder.is_dir() and not folder.is_symlink():
            folder.rmdir()
        files.remove(receipt)


def skill_changes(folder: str, host: str, *, install: bool) -> list[Change]:
    """Plan a host's skills into a skills folder, or out of it once no other host uses them."""
    changes = []
    for name in SKILLS:
        path = os.path.join(folder, name, "SKILL.md")
        hosts = _hosts_using(path)
        if hosts is None:
            continue
        if install:
            hosts.add(host)
        else:
            hosts.discard(host)
        changes += file_changes(path, _signed_skill(name, hosts) if hosts else None)
    return changes


def shared_skills(host: str, *, install: bool) -> Setup:
    """The same for `~/.agents/skills`, which most hosts read."""
    return Setup(changes=skill_changes(home(".agents", "skills"), host, install=install))


def _hosts_using(path: str) -> set[str] | None:
    """The hosts that a skill is installed for; None if the file is the user's."""
    if not os.path.lexists(path):
        return set()
    if os.path.islink(path):
        return None
    text = files.read_bytes(path).decode(errors="replace").replace("\r\n", "\n")
    signature = _SIGNATURE.search(text)
    if signature and signature["digest"] == digest(text[: signature.start()].encode()):
        return set(signature["hosts"].split(", "))
    return None


def _signed_skill(name: str, hosts: set[str]) -> str:
    text = resources.files(__package__).joinpath("skill_texts", name, "SKILL.md").read_text("utf-8")
    return f"{text}\n<!-- Installed by onward for {', '.join(sorted(hosts))}; {digest(text.encode())} -->\n"
