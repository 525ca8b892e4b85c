"""Questions about commits: how far HEAD has moved, and whether work has reached the trunk.

All of them raise GitError when git cannot answer.
"""

from collections.abc import Collection, Sequence

from onward.model.record import Record
from onward.project import git

WINDOW = 300  # of HEAD's commits, beyond which nothing is counted
_MOST_COMMITS = 500
_MOST_PATHS = 200
_REFLOGS_READ = 3
_SQUASHES_TRIED = 3
_SECONDS = 2


class Commit(Record):
    """One commit."""

    id: str
    parents: Sequence[str]
    time: int  # when it was committed
    authored: int
    subject: str
    paths: Sequence[str]  # only if asked for; a merge commit has none

    @property
    def identity(self) -> tuple[int, str]:
        """What a rebase or cherry-pick keeps."""
        return self.authored, self.subject


def _log(root: str, *selection: str) -> list[Commit]:
    """The commits that these arguments of `git log` select."""
    options = ("-z", "--format=%x01%H %ct %at %P%x02%s", "--no-renames", "--ignore-missing")
    printed = git.text(root, "--literal-pathspecs", "log", *options, *selection, timeout=_SECONDS)
    commits = []
    for entry in f"\0{printed}".split("\0\x01")[1:]:
        header, *paths = entry.replace("\0\n", "\0").rstrip("\0").split("\0")
        facts, _, subject = header.partition("\x02")
        key, time, authored, *parents = facts.split()
        commits.append(
            Commit(
                id=key, parents=parents, time=int(time), authored=int(authored), subject=subject, paths=paths
            )
        )
    return commits


def has_commit(root: str, commit: str) -> bool:
    """Whether this clone has the commit."""
    return git.is_hash(commit) and bool(_log(root, "-n1", commit, "--"))


def paths_changed(root: str, commits: Sequence[str]) -> dict[str, set[str]]:
    """The files that each of these commits changed. For a merge, those unlike either side."""
    changed = {}
    for start in range(0, len(commits), _MOST_COMMITS):  # they must fit on a command line
        for commit in _log(
            root, "--no-walk", "-c", "--name-only", *commits[start : start + _MOST_COMMITS], "--"
        ):
            changed[commit.id] = set(commit.paths)
    return changed


class RecentCommits:
    """The newest commits that HEAD leads to. One run of git serves every note saved among them."""

    def __init__(self, root: str, head: str) -> None:
        self._root = root
        self._head = head
        self._recent = {commit.id: commit for commit in _log(root, f"-n{WINDOW}", head, "--")}

    def since(self, commit: str, moment: float) -> tuple[int, bool]:
        """How many commits HEAD has gained since it was at that commit, and whether there may be more."""
        if commit in self._recent:
            return len(self._recent) - len(self._ancestors([commit])), False
        number = self._since_fork(commit) if git.is_hash(commit) else None
        if number is not None:
            return number, False
        # Rewritten and pruned, never fetched, or older than the window: times have to do.
        newer = sum(each.authored >= int(moment) for each in self._recent.values())
        return newer, bool(commit) and newer == len(self._recent)

    def _since_fork(self, commit: str) -> int | None:
        """The count for a commit that was rebased since, or is on another branch."""
        left_behind = _log(self._root, f"-n{WINDOW}", commit, "--not", self._head, "--")
        forks = []
        for each in left_behind:
            forks += [parent for parent in each.parents if parent in self._recent]
        if not forks:
            return None
        shared = self._ancestors(forks)
        gained = [each.identity for each in self._recent.values() if each.id not in shared]
        for each in left_behind:
            if each.identity in gained:
                gained.remove(each.identity)
        return len(gained)

    def _ancestors(self, tips: Sequence[str]) -> set[str]:
        reached = set()
        waiting = list(tips)
        while waiting:
            key = waiting.pop()
            if key in self._recent and key not in reached:
                reached.add(key)
                waiting.extend(self._recent[key].parents)
        return reached


class Landing(Record):
    """How work came into the trunk. The fields' names are stored."""

    commit: str  # the trunk's commit that brought it
    time: float


class Trunk:
    """The branches that work is merged into."""

    def __init__(self, refs: git.Refs, names: Sequence[str]) -> None:
        self._refs = refs
        self._root = refs.project.root
        self._names = names
        tips = []
        for name in names:
            tips += refs.tips(name)
        self.tips = list(dict.fromkeys(tips))

    def lacks(self, *commits: str) -> list[Commit]:
        """What leads to these commits and is not in the trunk, newest first."""
        return self._with_paths(*commits, "--not", *self.tips, "--")

    def gained(self, earlier_tips: Sequence[str]) -> list[Commit] | None:
        """The commits that the trunk has gained, or None if they are too many to list."""
        commits = self._with_paths(*self.tips, "--not", *earlier_tips, "--")
        return commits if len(commits) < _MOST_COMMITS else None

    def lost(self, earlier_tips: Sequence[str]) -> set[str]:
        """The commits that a reset or a forced push has taken out of the trunk."""
        selection = ("--ignore-missing", *earlier_tips, "--not", *self.tips, "--")
        return set(git.text(self._root, "rev-list", *selection, timeout=_SECONDS).split())

    def merged_since(self, commit: str) -> set[str]:
        """The commits that the trunk's merge commits have brought in, since that one."""
        merged: set[str] = set()
        for merge in _log(self._root, f"-n{_MOST_COMMITS}", "--merges", *self.tips, f"^{commit}", "--"):
            merged.update(merge.parents[1:])
        return merged

    def landing(self, commit: str) -> Landing | None:
        """When the trunk got this very commit. None if it has not."""
        descendants = _log(self._root, "--ancestry-path", *self.tips, f"^{commit}", "--")
        later = {each.id: each for each in descendants}
        tips = [tip for tip in self.tips if tip in later or tip == commit]
        if not tips:
            return None

        # First parents lead down the trunk's own line: to the commit, or past the merge that brought it.
        line = [tips[0]]
        while line[-1] in later:
            line.append(later[line[-1]].parents[0])
        if line[-1] != commit:
            return Landing(commit=line[-2], time=later[line[-2]].time)

        # A fast-forward leaves no commit to tell its time. A fetch tells only when we heard of it.
        arrivals = [move for move in self._moves() if move.commit in later or move.commit == commit]
        first = min(arrivals, key=lambda move: move.time, default=None)
        if first and not first.message.startswith(("fetch", "pull", "clone")):
            return Landing(commit=commit, time=first.time)
        return Landing(commit=commit, time=_log(self._root, "-n1", commit, "--")[0].time)

    def landing_of_copy(self, work: Sequence[Commit]) -> Landing | None:
        """When the trunk got all of this work, as rebased copies or squashed. None if it has not."""
        tip = work[0]
        paths = paths_of(work)
        theirs = self._with_paths("--full-diff", *self.tips, "--not", tip.id, "--", *paths)

        wanted = [commit.identity for commit in work if commit.paths or not paths]
        copies = [commit for commit in theirs if commit.identity in wanted]
        if {commit.identity for commit in copies} == set(wanted) and len(copies) >= len(wanted):
            return self.landing(copies[0].id)

        failure = None
        for commit in _likely_squashes(theirs, tip, paths):
            try:
                if self._has_edits_of(commit, tip.id, paths):
                    return Landing(commit=commit.id, time=commit.time)
            except git.GitError as error:  # a partial clone may have the files of another candidate
                failure = error
        if failure:
            raise failure
        if len(tip.parents) > 1 and len(work) > 1:  # the trunk may have been merged back after the squash
            return self.landing_of_copy(work[1:])
        return None

    def _moves(self) -> list[git.Move]:
        """The reflogs of the trunk's refs. A remote's come first, as a fetch comes before its merge."""
        moves = []
        for name in self._names[:_REFLOGS_READ]:
            for ref in reversed(self._refs.names_of(name)):
                moves += self._refs.log(ref)
        return moves

    def _has_edits_of(self, commit: Commit, tip: str, paths: Sequence[str]) -> bool:
        """Whether by this commit the trunk has made every edit of a branch, wherever the lines have moved."""
        if not commit.parents:
            return False
        parent = commit.parents[0]
        fork = git.text(self._root, "merge-base", parent, tip)
        if not fork:
            return False
        edits = _edits(self._root, fork, tip, paths)
        if not edits:
            return False
        # Since the fork, so that a stack counts whose lower part was squashed before.
        if edits <= _edits(self._root, fork, commit.id, paths):
            return True
        return parent != fork and edits <= _edits(self._root, parent, commit.id, paths)

    def _with_paths(self, *revisions: str) -> list[Commit]:
        return _log(self._root, f"-n{_MOST_COMMITS}", "--date-order", "--name-only", *revisions)


def paths_of(work: Sequence[Commit]) -> list[str]:
    """The files that some commits changed, or as many as it takes to know their work by."""
    paths: list[str] = []
    for commit in work:
        paths += commit.paths
    return list(dict.fromkeys(paths))[:_MOST_PATHS]


def repeats(root: str, commit: str, original: str, paths: Sequence[str]) -> bool:
    """Whether a commit makes most of the changes that another commit, or a stash, made to these files."""
    paths = paths[:_MOST_PATHS]
    wanted = _edits(root, f"{original}^", original, paths)
    return 2 * len(wanted & _edits(root, f"{commit}^", commit, paths)) > len(wanted)


def _edits(root: str, before: str, after: str, paths: Sequence[str]) -> set[tuple[str, str]]:
    """Each added or removed line, with its file."""
    options = ("-U0", "--full-index", "--no-renames")
    limit = paths if len(paths) < _MOST_PATHS else ()  # a full list may be only the first of more
    command = ("--literal-pathspecs", "diff", *options, before, after, "--", *limit)
    patch = git.text(root, *command, timeout=_SECONDS)
    edits: set[tuple[str, str]] = set()
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@ ")
        path, _, details = header.partition("\n")
        lines = [line for line in hunks.split("\n")[1:] if line.startswith(("+", "-"))]
        edits.update((path, line) for line in lines or [details])
    return edits


def _likely_squashes(commits: Sequence[Commit], tip: Commit, paths: Collection[str]) -> list[Commit]:
    """The few commits whose files are most like a branch's, and then the newest, which may have it all."""
    wanted = set(paths)

    def unlikeness(commit: Commit) -> tuple[bool, float]:
        shared = len(wanted.intersection(commit.paths)) / len(wanted.union(commit.paths))
        return commit.time < tip.authored, -shared

    oldest_first = [commit for commit in reversed(commits) if wanted.intersection(commit.paths)]
    likely = sorted(oldest_first, key=unlikeness)[:_SQUASHES_TRIED]
    return likely + [commit for commit in oldest_first[-1:] if commit not in likely]
