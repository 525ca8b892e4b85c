"""The one module that runs git.

Every function here returns git's answer or raises GitError, so a failure cannot be mistaken for "no".
The user's settings do not change what git prints, and only the verbs made for it can reach a remote.
"""

import os
import re
import signal
import stat
import sys
from collections.abc import Mapping, Sequence

from onward.model.errors import OnwardError
from onward.model.ids import digest
from onward.model.record import Record
from onward.project.root import Project, first_line
from onward.system import programs

BRANCHES = "refs/heads/"
TRUNK_NAMES = ("main", "master", "trunk", "develop", "dev", "development")
# A detached work tree stands in for a branch, under a name that starts so. No real branch has a colon.
DETACHED = "detached:"
_REMOTES = "refs/remotes/"
_REFLOG_ENTRIES = 1000
_COMMITS_DESCRIBED = 10

_NETWORK_VERBS = ("clone", "fetch", "ls-remote", "push")
# These exit with 1 to say "there is none", and with more when they fail.
_VERBS_THAT_SAY_NO = ("check-ignore", "config", "merge-base", "rev-parse", "symbolic-ref")
_VERBS_THAT_DIFF = ("diff", "log", "show")
_SETTINGS = (
    "color.diff=false",
    "color.status=false",
    "color.ui=false",
    "core.abbrev=auto",
    "core.quotePath=false",
    "diff.algorithm=myers",
    "diff.context=3",
    "diff.interHunkContext=0",
    "diff.mnemonicPrefix=false",
    "diff.noprefix=false",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.renames=true",
    "diff.submodule=short",
    "format.pretty=medium",
    "grep.patternType=basic",
    "i18n.logOutputEncoding=UTF-8",
    "log.date=default",
    "log.decorate=false",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
    "status.renames=true",
    "status.showUntrackedFiles=normal",
)
# Variables that would point git at another repository, as inside a git hook, or change what it prints.
_DROPPED_VARIABLES = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|PREFIX|INDEX_FILE|GRAFT_FILE|SHALLOW_FILE|NAMESPACE|CONFIG"
    r"|.*OBJECT.*|REPLACE_REF_BASE|QUARANTINE_PATH|.*_PATHSPECS|DIFF_OPTS|EXTERNAL_DIFF"
    r"|ATTR_SOURCE|TRACE.*|REDIRECT_.*)"
)


class GitError(OnwardError):
    """Git gave no answer: it is missing, took too long or failed."""

    complaint = ""  # what it printed


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    timeout: float = 30,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Run git in a folder and return what it printed."""
    verb = _verb(arguments)
    command = ["git", "-C", folder]
    for setting in _SETTINGS:
        command += ["-c", setting]
    after_verb = arguments.index(verb) + 1
    command += arguments[:after_verb]
    if verb in _VERBS_THAT_DIFF:
        command += ["--no-ext-diff", "--no-textconv"]
    command += arguments[after_verb:]
    environment = {**_environment(verb), **(env or {})}
    try:
        done = programs.run(command, environment, timeout, stdin=stdin, starts_servers=verb in _NETWORK_VERBS)
    except TimeoutError:
        raise GitError(f"git {verb} gave no answer in {timeout:g} s", "try again") from None
    except (FileNotFoundError, PermissionError):  # the latter if PATH names a folder that may not be read
        raise GitError("git was not found", "install it, or add it to PATH") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git {verb} could not be started ({error})") from None

    complaint = " ".join(done.errors.decode(errors="replace").split())
    if _is_exit_status_lost():
        has_failed = "fatal:" in complaint
    elif verb in _VERBS_THAT_SAY_NO:
        has_failed = done.status not in (0, 1)
    else:
        has_failed = done.status != 0
    if has_failed:
        failure = GitError(f"git {verb} failed: {complaint}")
        failure.complaint = complaint
        raise failure
    return done.output


def text(folder: str, *arguments: str, timeout: float = 5) -> str:
    """What git printed, as text without the last line end."""
    return run(folder, *arguments, timeout=timeout).decode(errors="replace").rstrip("\n")


def paths(folder: str, verb: str, *arguments: str, timeout: float = 5) -> list[str]:
    """The entries that a verb such as `ls-files` lists. It adds `-z`, so any file name arrives intact."""
    listed = os.fsdecode(run(folder, verb, "-z", *arguments, timeout=timeout))
    return [path for path in listed.split("\0") if path]


def is_hash(word: str) -> bool:
    """Whether the word can only be a commit's id. A handoff may come from anywhere, and hold an option."""
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", word) is not None


def _verb(arguments: Sequence[str]) -> str:
    for word in arguments:
        if not word.startswith("-") and "=" not in word:
            return word
    return arguments[0]


def _environment(verb: str) -> dict[str, str]:
    if sys.platform == "win32":  # else a git.exe that came with a clone is tried first
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    environment = {name: os.environ[name] for name in os.environ if not _DROPPED_VARIABLES.fullmatch(name)}
    environment.update(GIT_OPTIONAL_LOCKS="0", GIT_TERMINAL_PROMPT="0", LC_ALL="C")
    if verb not in _NETWORK_VERBS:
        # A partial clone fetches what it lacks. Git before 2.45 may not know the first of these.
        environment.update(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="none")
    return environment


def _is_exit_status_lost() -> bool:
    """True if our parent had SIGCHLD ignored. Every program then seems to succeed."""
    return sys.platform != "win32" and signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN


class Head(Record):
    """What is checked out. A plain folder has no branch, and a new repository no commit."""

    branch: str = ""
    commit: str = ""


class Move(Record):
    """One entry of a reflog."""

    commit: str
    time: int
    message: str
    ref: str = ""


class Refs:
    """A repository's branches, remotes and user at one moment. A plain folder has none.

    Making one runs git twice, so pass it on rather than making another.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.user = ""
        self.remotes: list[str] = []  # origin first
        self._commits: dict[str, str] = {}
        self._targets: dict[str, str] = {}  # of symbolic refs
        self._checked_out = ""
        self._logs: dict[str, list[Move]] = {}
        if project.git_dir:
            self._list_refs()
            self._read_config()

    def head(self) -> Head:
        """What is checked out."""
        if self._checked_out:
            commit = self._commits[self._checked_out]
            return Head(branch=self._checked_out.removeprefix(BRANCHES), commit=commit)
        return head(self.project)

    def default_branch(self) -> str:
        """The branch that a remote calls its default, else one with a usual name, else the first one made."""
        for remote in self.remotes:
            prefix = f"{_REMOTES}{remote}/"
            name = self._targets.get(f"{prefix}HEAD", "").removeprefix(prefix)
            if self.tips(name):
                return name
        for name in TRUNK_NAMES:
            if self.tips(name):
                return name
        return self._first_branch()

    def branches(self) -> list[str]:
        """The name of every branch, here or on a remote."""
        names = set(self.local_branches())
        for remote in self.remotes:
            prefix = f"{_REMOTES}{remote}/"
            names.update(ref.removeprefix(prefix) for ref in self._commits if ref.startswith(prefix))
        return sorted(names - {"HEAD"})

    def local_branches(self) -> list[str]:
        """The name of every branch of this clone."""
        return [ref.removeprefix(BRANCHES) for ref in self._commits if ref.startswith(BRANCHES)]

    def names_of(self, branch: str) -> list[str]:
        """The refs that a branch has: here first, then on remotes."""
        candidates = [BRANCHES + branch]
        for remote in self.remotes:
            candidates.append(f"{_REMOTES}{remote}/{branch}")
        return [name for name in candidates if name in self._commits]

    def tips(self, branch: str) -> list[str]:
        """The commits that a branch is at: here first, then on remotes. Empty if it is gone."""
        return list(dict.fromkeys(self._commits[name] for name in self.names_of(branch)))

    def log(self, ref: str) -> list[Move]:
        """How a ref has moved lately, oldest first."""
        if ref not in self._logs:
            self._logs[ref] = self.moves(f"-n{_REFLOG_ENTRIES}", ref)
        return self._logs[ref]

    def moves(self, *selection: str) -> list[Move]:
        """The reflog entries that these arguments of `git log` select, oldest first."""
        options = ("--walk-reflogs", "--ignore-missing", "--date=unix", "--format=%H %gD %gs")
        printed = text(self.project.root, "log", *options, *selection, "--")
        moves = []
        for commit, ref, time, message in re.findall(r"(?m)^(\w+) (\S*)@\{(\d+)\} (.*)$", printed):
            moves.append(Move(commit=commit, time=int(time), message=message, ref=ref))
        return moves[::-1]

    def _list_refs(self) -> None:
        columns = "--format=%(refname)\t%(objectname)\t%(symref)\t%(HEAD)"
        listed = text(self.project.root, "for-each-ref", columns, BRANCHES, _REMOTES)
        for name, commit, target, mark in re.findall(r"(.+)\t(.+)\t(.*)\t(.)", listed):
            self._commits[name] = commit
            if target:
                self._targets[name] = target
            if mark == "*":
                self._checked_out = name

    def _read_config(self) -> None:
        """Only after `_list_refs`: in a repository that git refuses, `git config` would still answer."""
        remotes = {name.split("/")[2] for name in self._commits if name.startswith(_REMOTES)}
        listed = text(self.project.root, "config", "-z", "--get-regexp", r"^(user\.name|remote\..*\.url)$")
        for entry in listed.split("\0"):
            key, _, value = entry.partition("\n")
            if key == "user.name":
                self.user = value
            elif key:
                remotes.add(key.removeprefix("remote.").removesuffix(".url"))
        self.remotes = sorted(remotes, key=lambda name: (name != "origin", name))

    def _first_branch(self) -> str:
        """The branch that HEAD was on before its first checkout, for a trunk with a name of its own."""
        if not self._commits:
            return ""
        main_head = "HEAD" if self.project.git_dir == self.project.common_dir else "main-worktree/HEAD"
        messages = "\n".join(move.message for move in self.moves(main_head))
        before, _, after = messages.partition("checkout: moving from ")
        if "commit (initial)" not in before and "clone: from" not in before:
            return ""
        name = after.partition(" ")[0]
        if not name:
            name = text(self.project.root, "symbolic-ref", "-q", main_head).removeprefix(BRANCHES)
        return name if self.tips(name) else ""


def head(project: Project) -> Head:
    """What is checked out."""
    if not project.git_dir:
        return Head()
    commit = text(project.root, "rev-parse", "-q", "--verify", "HEAD")
    return Head(branch=_ask_branch(project), commit=commit)


def current_branch(project: Project) -> str | None:
    """The branch that is checked out: empty in a plain folder, and None if that cannot be known.

    This alone does not raise. Work that is saved while git refuses must still belong to its branch, so
    then the HEAD file is read. In a reftable that file names no real branch.
    """
    if not project.git_dir:
        return ""
    try:
        return _ask_branch(project)
    except GitError:
        line = first_line(os.path.join(project.git_dir, "HEAD"))
    if is_hash(line):
        return _branch_when_detached(project)
    if line.startswith(f"ref: {BRANCHES}") and not line.endswith("/.invalid"):
        return line.removeprefix(f"ref: {BRANCHES}")
    return None


def _ask_branch(project: Project) -> str:
    ref = text(project.root, "symbolic-ref", "-q", "HEAD")
    return ref.removeprefix(BRANCHES) or _branch_when_detached(project)


def _branch_when_detached(project: Project) -> str:
    """The branch that is being rebased or bisected, else the work tree's own name.

    No command tells this. Git's own shell prompt reads the same files.
    """
    for folder in ("rebase-merge", "rebase-apply"):
        ref = first_line(os.path.join(project.git_dir, folder, "head-name"))
        if ref.startswith(BRANCHES):
            return ref.removeprefix(BRANCHES)
    bisected = first_line(os.path.join(project.git_dir, "BISECT_START"))
    if bisected and not is_hash(bisected):
        return bisected
    return detached_name(project)


def detached_name(project: Project) -> str:
    """What stands for a branch while this work tree has none, such as `detached:review-3k9x`."""
    if project.git_dir == project.common_dir:
        return f"{DETACHED}HEAD"
    # Git gives a removed work tree's name to the next one. It writes this file once, so its time differs.
    try:
        made = os.stat(os.path.join(project.git_dir, "commondir")).st_mtime_ns
    except OSError:
        made = 0
    return f"{DETACHED}{os.path.basename(project.git_dir)}-{digest(b'%d' % made)[:4]}"


def lineage(project: Project, timeout: float = 30) -> str:
    """What all clones of a project share: the first commit of its main line.

    Empty for a plain folder, before the first commit, and in a shallow clone, which lacks it.
    """
    if not project.git_dir or text(project.root, "rev-parse", "--is-shallow-repository") == "true":
        return ""
    refs = Refs(project)
    # The default branch comes first, since HEAD may be on an orphan branch such as gh-pages.
    tips = refs.tips(refs.default_branch())
    tip = tips[0] if tips else refs.head().commit
    if not tip:
        return ""
    return text(project.root, "rev-list", "--first-parent", "--max-parents=0", tip, "--", timeout=timeout)


def uncommitted(project: Project, timeout: float = 5) -> list[str]:
    """The files that are changed, staged, deleted or new, from the project's root."""
    options = ("--porcelain", "--no-renames", "--untracked-files=all")
    lines = paths(project.root, "status", *options, timeout=timeout)
    return [line[3:] for line in lines if not _is_mount_point(project, line)]


class WorkTree(Record):
    """The branch with its upstream, the uncommitted changes, and the latest commits, in git's words."""

    branch: str
    changes: Sequence[str]
    commits: Sequence[str]


def describe(project: Project) -> WorkTree:
    """How the work tree stands, for a reader."""
    branch, *lines = text(project.root, "status", "--porcelain", "--branch", timeout=30).split("\n")
    commits = []
    if head(project).commit:
        log = text(project.root, "log", f"-{_COMMITS_DESCRIBED}", "--format=%h %cs %s", "HEAD", "--")
        commits = log.split("\n")
    changes = [line for line in lines if not _is_mount_point(project, line)]
    return WorkTree(branch=branch.removeprefix("## "), changes=changes, commits=commits)


def _is_mount_point(project: Project, status_line: str) -> bool:
    """Whether a line of `git status` names only a sandbox's stand-in for a file that must not be made.

    Claude Code's Linux sandbox mounts /dev/null on such names as `.bashrc`. From inside that is a device,
    and from outside an empty file that nobody may write.
    """
    if not status_line.startswith("?? "):
        return False
    try:
        status = os.lstat(os.path.join(project.root, status_line[3:]))
    except OSError:
        return False
    if stat.S_ISREG(status.st_mode):
        return status.st_size == 0 and not status.st_mode & stat.S_IWUSR
    return stat.S_ISCHR(status.st_mode)
