"""What hosts keep in their own memory about a project. onward only reads it, and passes it on redacted."""

import os
import re
from contextlib import suppress

from onward.hosts.registry import HOSTS
from onward.model.errors import OnwardError
from onward.model.record import Record, replace
from onward.model.text import printable
from onward.project.root import Project
from onward.redact import redact
from onward.sessions.exclusions import is_excluded
from onward.sessions.privacy import may_keep, rules_stamp
from onward.sessions.store import Session
from onward.system import files

INDEX = "MEMORY.md"
_MAX_BYTES = 1 << 20
_INDEX_BYTES = 25_000  # as much as Claude Code itself loads


class Memory(Record):
    """One file of a host's memory."""

    host: str
    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def label(self) -> str:
        """Such as "Claude Code's memory"."""
        return f"{HOSTS[self.host].title}'s memory"

    def read(self) -> str:
        """Its text, not yet redacted, without what a private or forgotten session had remembered."""
        withheld = self._withheld()
        if self.name in withheld:
            return ""
        entries = re.split(r"(?m)^(?=\S)", self._whole())  # an indented line continues the one above
        return "".join(entry for entry in entries if withheld.isdisjoint(_linked_names(entry)))

    def stamp(self) -> str:
        """A value that changes whenever `read` would give another text."""
        return " ".join([files.stamp(self.path), *sorted(map(printable, self._withheld()))])

    def _withheld(self) -> set[str]:
        """Of this file and those that it links to, the ones that a session off the record began."""
        if not rules_stamp():
            return set()
        folder = os.path.dirname(self.path)
        withheld = set()
        for name in {self.name, *_linked_names(self._whole())}:
            origin = _origin(replace(self, path=os.path.join(folder, name))._whole())
            if origin and not may_keep(self.host, origin):
                withheld.add(name)
        return withheld

    def _whole(self) -> str:
        """Empty if it is unreadable or too large, which is the host's affair."""
        with suppress(OSError, OnwardError):
            return files.decode(files.read_bytes(self.path, _MAX_BYTES), self.path)
        return ""


def memories(project: Project, *, besides: str = "") -> list[Memory]:
    """The files of every host but one. None in a project that has not opted in, or is excluded."""
    found = []
    for host in HOSTS.values():
        if host.has_memory and host.name != besides and host.is_present():
            found += [Memory(host=host.name, path=path) for path in host.memory_paths(project)]
    found = [memory for memory in found if os.path.isfile(memory.path)]
    if found and (not project.is_opted_in() or any(map(is_excluded, project.work_trees()))):
        return []
    return found


def index_lines(project: Project, *, besides: str = "") -> list[str]:
    """The entries of each host's index, labelled with their source."""
    lines = []
    for memory in memories(project, besides=besides):
        if memory.name == INDEX:
            lines += [f"{memory.label}: {entry}" for entry in _entries(redact(memory.read()[:_INDEX_BYTES]))]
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
