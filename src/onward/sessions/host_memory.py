"""What hosts keep in their own memory about a project. onward only reads it, and passes it on redacted."""

import os
import re
from contextlib import suppress

from onward.hosts.registry import HOSTS
from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.likeness import letters_of
from onward.model.record import Record
from onward.project.root import Project
from onward.redact import redact
from onward.sessions.exclusions import is_excluded
from onward.sessions.privacy import may_keep, rules_stamp
from onward.sessions.remembered import line_key, withheld_lines
from onward.sessions.store import Session
from onward.system import files

INDEX = "MEMORY.md"
_MAX_BYTES = 1 << 20
_INDEX_BYTES = 25_000  # as much as Claude Code itself loads


class Memory(Record):
    """One file of a host's memory."""

    host: str
    path: str
    screened: str | None = None  # its text, if a part had to be left out

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def read(self) -> str:
        """Its text, not yet redacted. Empty if it is unreadable or too large, which is the host's affair."""
        if self.screened is not None:
            return self.screened
        with suppress(OSError, OnwardError):
            return files.decode(files.read_bytes(self.path, _MAX_BYTES), self.path)
        return ""

    def stamp(self) -> str:
        """A value that changes whenever `read` would give another text."""
        return files.stamp(self.path) if self.screened is None else digest(self.screened.encode())


def memories(project: Project, *, besides: str = "") -> list[Memory]:
    """The files of every host but one, without what sessions off the record had remembered.

    There are none in a project that has not opted in, or is excluded.
    """
    found = []
    for host in HOSTS.values():
        if host.has_memory and host.is_present():
            found += [Memory(host=host.name, path=path) for path in host.memory_paths(project)]
    found = [memory for memory in found if os.path.isfile(memory.path)]
    wanted = [memory for memory in found if memory.host != besides]
    if not wanted or not project.is_opted_in() or any(map(is_excluded, project.work_trees())):
        return []
    if rules_stamp():
        _screen(project, found)
    return [memory for memory in wanted if memory.screened != ""]


def _screen(project: Project, found: list[Memory]) -> None:
    """Leave out the files that a session off the record began, the links to them, and the lines it wrote."""
    texts = {memory.path: memory.read() for memory in found}
    lines = withheld_lines(project, texts)
    begun = set()
    for memory in found:
        origin = _origin(texts[memory.path])
        if origin and not may_keep(memory.host, origin):
            begun.add(memory.name)
    if not lines and not begun:
        return
    for memory in found:
        kept = ""
        is_in_withheld_section = False  # without its heading, an entry can mean its opposite
        for entry in re.split(r"(?m)^(?=\S)", texts[memory.path]):  # an indented line continues the one above
            is_written = any(line_key(memory.path, line) in lines for line in entry.splitlines())
            if entry.startswith("#"):
                is_in_withheld_section = is_written and entry.startswith("##")
            if not (is_written or is_in_withheld_section) and begun.isdisjoint(_linked_names(entry)):
                kept += entry
        if memory.name in begun or not letters_of(kept):
            memory.screened = ""
        elif kept != texts[memory.path]:
            memory.screened = kept


def index_lines(project: Project, *, besides: str = "") -> list[str]:
    """The entries of each host's index, labelled with their source."""
    lines = []
    for memory in memories(project, besides=besides):
        if memory.name == INDEX:
            entries = _entries(redact(memory.read()[:_INDEX_BYTES]))
            lines += [f"{HOSTS[memory.host].title}'s memory: {entry}" for entry in entries]
    return list(dict.fromkeys(lines))


def may_hear(session: Session) -> bool:
    """Whether a session surely has no group for an audience. A scheduled run's answer may go to one."""
    is_unknown_chat = session.host in HOSTS and HOSTS[session.host].has_jobs and not session.seen
    return not (session.shared or session.unattended or is_unknown_chat)


def _origin(text: str) -> str:
    """The session that began a file, which Claude Code records in its front matter."""
    if not text.startswith("---"):
        return ""
    front_matter = text.partition("\n---")[0]
    found = re.search(r"""(?m)^[ \t]*["']?originSessionId["']?[ \t]*:[ \t]*["']?([\w-]+)""", front_matter)
    return found[1] if found else ""


def _linked_names(text: str) -> list[str]:
    """The files beside it that a text links to."""
    return re.findall(r"\]\((?:\./)?([^()/\\\n\0]+\.md)\)", text)


def _entries(text: str) -> list[str]:
    """Each bullet or paragraph, whole, since half a rule can mean its opposite. Links keep their words."""
    text = re.sub(r"(?ms)\A---\n.*?^---$|^ *```.*?(?:^ *```|\Z)", "", text.replace("\r\n", "\n"))
    entries: list[str] = []
    heading = ""
    is_open = False
    for line in re.sub(r"\[([^\[\]\n]*)\]\([^()\s]*\.md\)", r"\1", text).split("\n"):
        marker = re.match(r"(?:[-*+]|\d+[.)]) +", line)
        if line.startswith("#"):
            heading = f"{line.strip('# ')}: " if line.startswith("##") else ""  # it may be "Never"
        elif is_open and line.strip() and not marker:
            entries[-1] += f" {line.strip()}"
        elif line.strip():
            entries.append(heading + line[marker.end() if marker else 0 :].strip())
        is_open = bool(line.strip()) and not line.startswith("#")
    return entries
