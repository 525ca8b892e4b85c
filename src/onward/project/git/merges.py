"""Whether a branch's commits have reached the trunk: by a merge, as rebased copies, or squashed."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from onward.model.record import Record
from onward.project import git
from onward.project.git.refs import Move

_MOST_COMMITS = 500
_MOST_PATHS = 200
_SQUASHES_TRIED = 4
# Whatever the user's config says, git prints the same and starts no other program.
_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative")


class Change(Record):
    """A commit and the files that it changed. A merge commit has none."""

    commit: str
    time: int  # when it was committed
    identity: str  # its author's time and subject, which a rebase or cherry-pick keeps
    paths: Sequence[str]


class Landing(Record):
    """How work came into the trunk."""

    time: int
    arrived: int  # in this clone, which may have fetched it later
    by_merge_commit: bool


class Trunk:
    """The branches that work is merged into."""

    def __init__(self, root: str, tips: Sequence[str]) -> None:
        self._root = root
        self._tips = tips

    def lacks(self, *commits: str) -> list[Change] | None:
        """What leads to these commits and is not in the trunk, newest first. None if git cannot tell."""
        return self._changes(*commits, "--not", *self._tips, "--")

    def gained(self, earlier_tips: Sequence[str]) -> list[Change] | None:
        """The commits that the trunk has gained. None if git cannot tell, or they are too many."""
        changes = self._changes(*self._tips, "--not", *earlier_tips, "--")
        return changes if changes is not None and len(changes) < _MOST_COMMITS else None

    def copy_of(self, work: Sequence[Change]) -> str:
        """The trunk's commit that completes a copy of all this work, if there is one."""
        tip, paths = work[0].commit, paths_of(work)
        wanted = {change.identity for change in work if change.paths or not paths}
        theirs = self._changes(*self._tips, "--not", tip, "--", *paths) or []
        copies = [change for change in theirs if change.identity in wanted]
        if {change.identity for change in copies} == wanted and len(copies) >= sum(
            change.identity in wanted for change in work
        ):
            return copies[0].commit
        likely = [change for change in reversed(theirs) if may_be_a_squash(change, paths)]
        likely.sort(key=lambda change: (change.time < work[0].time, -len(change.paths)))
        tried = likely[:_SQUASHES_TRIED]
        return next((change.commit for change in tried if self._is_squash(change.commit, tip)), "")

    def landing(self, commit: str, moves: Sequence[Move]) -> Landing | None:
        """When the trunk got a commit, given the trunk's reflogs. None if it does not have it."""
        listed = git.ask(
            self._root,
            "rev-list",
            "--ancestry-path",
            "--timestamp",
            "--parents",
            *self._tips,
            f"^{commit}",
            "--",
        )
        later = {
            key: (int(time), rest[0]) for time, key, *rest in map(str.split, listed.splitlines()) if rest
        }
        key = next((tip for tip in self._tips if tip in later or tip == commit), "")
        if not key:
            return None
        merge = ""
        while key in later:
            merge, key = key, later[key][1]
        arrivals = [move for move in moves if move.commit in later or move.commit == commit]
        arrived = min((move.time for move in arrivals if not move.message.startswith("clone")), default=0)
        if key != commit:
            return Landing(time=later[merge][0], arrived=arrived, by_merge_commit=True)
        made = git.ask(self._root, "rev-list", "--timestamp", "-1", commit, "--").partition(" ")[0]
        # A fast-forward leaves no commit of its own to tell its time.
        is_local = any(move.commit == commit and move.message.startswith("merge ") for move in arrivals)
        return Landing(time=arrived if is_local else int(made or 0), arrived=arrived, by_merge_commit=False)

    def _is_squash(self, commit: str, tip: str) -> bool:
        """Whether the commit makes every edit that the branch does, wherever the lines have moved to."""
        edits = self._edits(f"{commit}^...{tip}")
        return bool(edits) and edits <= self._edits(f"{commit}^..{commit}")

    def _edits(self, between: str) -> set[tuple[str, str]]:
        edits = set()
        patch = git.ask(self._root, "diff", "-U0", "--full-index", *_PLAIN, between, "--", timeout=2)
        for section in f"\n{patch}".split("\ndiff --git ")[1:]:
            header, _, hunks = section.partition("\n@@ ")
            path, _, details = header.partition("\n")
            lines = [line for line in hunks.split("\n")[1:] if line.startswith(("+", "-"))]
            edits |= {(path, line) for line in lines or [details]}
        return edits

    def _changes(self, *revisions: str) -> list[Change] | None:
        line = "--format=%x01%H %ct %at %s"
        options = (f"-n{_MOST_COMMITS}", "--topo-order", "--no-show-signature", "--no-follow", "--name-only")
        printed = git.answer(
            self._root, "--literal-pathspecs", "log", "-z", line, *options, *_PLAIN, *revisions, timeout=2
        )
        if printed is None:
            return None
        changes = []
        for entry in f"\0{printed}".split("\0\x01")[1:]:
            header, *paths = entry.replace("\0\n", "\0").rstrip("\0").split("\0")
            commit, time, identity = header.split(" ", 2)
            changes.append(Change(commit=commit, time=int(time), identity=identity, paths=paths))
        return changes


def paths_of(work: Sequence[Change]) -> list[str]:
    """The files that some commits changed, or as many as it takes to know their work by."""
    return list(dict.fromkeys(path for change in work for path in change.paths))[:_MOST_PATHS]


def may_be_a_squash(change: Change, paths: Collection[str]) -> bool:
    """Whether a commit changes enough of a branch's files. Some of those may have been changed back."""
    return 3 * len(set(change.paths).intersection(paths)) >= len(paths) > 0
