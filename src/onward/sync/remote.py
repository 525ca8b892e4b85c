"""The ref that carries handoffs on a git remote. Plumbing only: no index, branch or work tree is involved."""

import io
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from onward.model.errors import OnwardError
from onward.model.record import Record
from onward.model.text import clip
from onward.project import git
from onward.redact import redact

REF = "refs/onward/handoffs"
PROJECT_REFS = "refs/onward/projects/"  # each is named for a project's first commit, or its origin
# The remote's ref as last seen. It keeps those objects from being pruned, and so from being fetched again.
SEEN_REF = "refs/onward/seen"
NETWORK_SECONDS = 60
_PROBE_SECONDS = 3
MOST_MONTHS = 1200
_FETCH_ALONE = ("--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=")
_PROJECT = "Project: "
_ORIGIN = "Origin: "
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")


class RemoteError(OnwardError):
    """The remote could not be reached, or refused. The message is git's reason."""


class TreeEntry(Record):
    """Something in the ref's tree."""

    name: str
    mode: str
    object: str
    size: int  # 0 for anything but a file


class SyncRef:
    """onward's ref on one remote, as seen from one repository."""

    def __init__(self, folder: str, remote: str, lineage: str = "", origin: str = "") -> None:
        self.name = REF
        self.lineage = lineage  # the project's first commit, by which the ref names it
        self.origin = origin  # where its code is kept, which the ref names too
        self._folder = folder
        self._remote = remote
        self._options = [
            "-c",
            f"core.hooksPath={os.devnull}",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ]
        if re.fullmatch(r"[\w.-]+", remote):
            self._options += ["-c", f"remote.{remote}.mirror=false"]  # a mirror push would force every ref

    def advertised(self) -> dict[str, str]:
        """The commit of each of onward's refs on the remote."""
        listed = self._git_over_network("ls-remote", self._remote, REF, f"{PROJECT_REFS}*")
        tips = {}
        for line in listed.decode(errors="replace").splitlines():
            tip, _, name = line.partition("\t")
            tips[name] = tip
        return tips

    def fetch(self, advertised: Mapping[str, str] | None = None) -> str:
        """Get the remote's commit, and return its id. Empty if the remote has no such ref yet."""
        if advertised is None:
            advertised = self.advertised()
        tip = advertised.get(self.name, "")
        if tip and tip != git.text(self._folder, "rev-parse", "-q", "--verify", SEEN_REF):
            self._git_over_network("fetch", "-q", "--no-filter", *_FETCH_ALONE, self._remote, self.name)
            self._git("update-ref", SEEN_REF, tip)
        return tip

    def lineages(self, commit: str) -> list[str]:
        """The projects that have pushed to the commit's ref. Older commits name none."""
        return self._trailers(commit, _PROJECT)

    def origins(self, commit: str) -> list[str]:
        """The origins of the clones that have pushed to the commit's ref, newest first."""
        return self._trailers(commit, _ORIGIN)

    def _trailers(self, commit: str, label: str) -> list[str]:
        if not commit:
            return []
        messages = git.text(self._folder, "log", "--format=%b", commit, "--", timeout=60)
        return re.findall(rf"(?m)^{label}(.+)$", messages)

    def entries(self, commit: str) -> list[TreeEntry]:
        """What the commit's month folders hold. Not recursive: a small tree can nest to billions of files."""
        if not commit:
            return []
        months = [f"{entry.name}/" for entry in self._list(commit) if _MONTH.fullmatch(entry.name)]
        if len(months) > MOST_MONTHS:
            raise OnwardError(
                f"{self.name} holds over {MOST_MONTHS} months of handoffs", "delete that ref on the remote"
            )
        return list(self._list(commit, *months)) if months else []

    def read(self, entries: Sequence[TreeEntry]) -> Iterator[tuple[TreeEntry, bytes]]:
        """Each file with its content."""
        for start in range(0, len(entries), 500):
            batch = entries[start : start + 500]
            wanted = "".join(f"{entry.object}\n" for entry in batch).encode()
            output = io.BytesIO(self._git("cat-file", "--batch", stdin=wanted))
            for entry in batch:
                output.readline()  # its id, kind and size
                yield entry, output.read(entry.size)
                output.readline()

    def commit(self, parent: str, added: Mapping[str, bytes], removed: Collection[str]) -> str:
        """Make a commit that differs from its parent in just these files, and return its id."""
        branch = "refs/onward/outgoing"  # fast-import needs a name; the reset keeps it from being written
        try:
            author = git.text(self._folder, "var", "GIT_COMMITTER_IDENT")
        except git.GitError:  # no name is set, and nothing reads this one
            author = f"onward <> {time.time():.0f} +0000"
        message = "Exchange handoffs\n\n"
        if self.lineage:
            message += f"{_PROJECT}{self.lineage}\n"
        if self.origin:
            message += f"{_ORIGIN}{self.origin}\n"
        stream = [f"commit {branch}\nmark :1\ncommitter {author}\n".encode(), _data(message.encode())]
        if parent:
            stream.append(f"from {parent}\n".encode())
        stream += [f"D {name}\n".encode() for name in removed]
        stream += [f"M 100644 inline {name}\n".encode() + _data(content) for name, content in added.items()]
        stream.append(f"\nget-mark :1\nreset {branch}\n\n".encode())
        return self._git("fast-import", "--quiet", stdin=b"".join(stream)).decode().strip()

    def push(self, commit: str) -> None:
        """Move the remote's ref forward to this commit. Fails if somebody else has moved it meanwhile."""
        alone = ("--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        self._git_over_network("push", "-q", *alone, self._remote, f"{commit}:{self.name}")
        self._git("update-ref", SEEN_REF, commit)

    def _list(self, commit: str, *folders: str) -> Iterator[TreeEntry]:
        for line in self._git("ls-tree", "-z", "--long", "--full-tree", commit, *folders).split(b"\0")[:-1]:
            details, _, name = line.decode(errors="replace").partition("\t")
            mode, _, object_id, size = details.split()
            yield TreeEntry(name=name, mode=mode, object=object_id, size=int(size) if size.isdigit() else 0)

    def _git_over_network(self, *arguments: str) -> bytes:
        try:
            return self._git(*arguments, timeout=NETWORK_SECONDS)
        except git.GitError as error:
            raise RemoteError(reason(error)) from None

    def _git(self, *arguments: str, stdin: bytes = b"", timeout: float = 60) -> bytes:
        return git.run(self._folder, *self._options, *arguments, stdin=stdin, timeout=timeout)


def has_handoffs(folder: str, remote: str) -> bool:
    """Whether a remote says, soon and without asking the user anything, that it has the ref."""
    silent = {"SSH_ASKPASS_REQUIRE": "force", "SSH_ASKPASS": "false", "GCM_INTERACTIVE": "never"}
    try:
        return bool(git.run(folder, "ls-remote", "--", remote, REF, timeout=_PROBE_SECONDS, env=silent))
    except git.GitError:
        return False


def reason(error: git.GitError) -> str:
    """Git's complaint, without its advice or any password in a URL."""
    said = re.split(r" (?:hint:|fatal: Could not read from remote)", error.complaint or error.cause)
    return clip(redact(said[0].removeprefix("fatal: ")), 300).rstrip(". ")


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
