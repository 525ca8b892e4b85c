"""What a public clone holds of a week: its commits, and the transcripts of its sessions."""

import json
import re
import subprocess
from dataclasses import dataclass
from datetime import datetime
from functools import cache

COMMIT_ID = re.compile(r"\b[0-9a-f]{7,40}\b")


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    authored: int
    committer: str
    committed: int
    message: str

    @property
    def subject(self):
        return self.message.partition("\n")[0]


@dataclass
class Line:
    """One record of a transcript. One without a time has that of the record before it."""

    time: float
    text: str
    branch: str
    edit: dict | None  # the host's report of a file that it changed
    names_commit: bool


@dataclass
class Session:
    id: str
    folder: str
    tree: str  # ends the name of its work tree's folder; empty for the main one
    lines: list[Line]


class Week:
    def __init__(self, manifest, clone):
        self.manifest = manifest
        self.clone = clone
        self.trunk = manifest["default"]["name"]
        tips = [branch["tip"] for branch in (manifest["default"], *manifest["branches"])]
        self.commits = self._read_commits([*tips, manifest["developer"]])
        self.developer = self.commits[manifest["developer"]].author
        self.short_ids = {commit[:7]: commit for commit in self.commits}
        self.sessions = [self._read_session(pointer) for pointer in manifest["sessions"]]
        self.lines_of_work = {self.trunk: self._first_parents(manifest["default"]["tip"])}
        for branch in manifest["branches"]:
            commits = self._first_parents(branch["tip"], f"^{branch['apart_from']}")
            self.lines_of_work.setdefault(branch["name"], []).extend(commits)

    def changes(self, commit):
        """The new mode and blob of each path that a commit changed. A deleted path has mode 000000."""
        return _changes(self.clone, commit.parents[0], commit.id) if commit.parents else {}

    def _read_commits(self, tips):
        """Every commit by id, parents first."""
        fields = "%H%x01%T%x01%P%x01%an%x01%at%x01%cn%x01%ct%x01%B"
        log = read(self.clone, "log", "-z", "--topo-order", "--reverse", f"--format={fields}", *tips)
        commits = {}
        for record in log.split("\0")[:-1]:
            name, tree, parents, author, authored, committer, committed, message = record.split("\x01", 7)
            commits[name] = Commit(
                name, tree, tuple(parents.split()), author, int(authored), committer, int(committed), message
            )
        return commits

    def _first_parents(self, *revisions):
        names = read(self.clone, "rev-list", "--first-parent", "--reverse", *revisions).split()
        return [self.commits[name] for name in names]

    def _read_session(self, pointer):
        lines, folders = [], []
        session_id, moment = "", 0
        for text in read(self.clone, "show", f"{pointer['commit']}:{pointer['path']}").split("\n"):
            if not text:
                continue
            record = json.loads(text)
            session_id = record.get("sessionId", session_id)
            if "timestamp" in record:
                moment = seconds(record["timestamp"])
            if "cwd" in record:
                folders.append(record["cwd"])
            names_commit = any(word[:7] in self.short_ids for word in COMMIT_ID.findall(text))
            lines.append(Line(moment, text, record.get("gitBranch", ""), _edit(record), names_commit))
        highest = min((folder for folder in folders if folders[0].startswith(folder)), key=len)
        return Session(session_id, highest, pointer.get("tree") or "", lines)


def read(clone, *arguments):
    command = ["git", "--git-dir", clone, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.decode(errors="replace")


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


@cache
def _changes(clone, parent, commit):
    fields = read(clone, "diff-tree", "-r", "-z", parent, commit).split("\0")[:-1]
    changes = {}
    for status, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, _ = status.split()
        changes[path] = (mode, blob)
    return changes


def _edit(record):
    result = record.get("toolUseResult")
    if isinstance(result, dict) and "filePath" in result and "structuredPatch" in result:
        return result
    return None
