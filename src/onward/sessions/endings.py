"""How a session ended, and when its notice goes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from onward.model.handoff import Handoff
from onward.model.state import State
from onward.model.times import HOUR, MINUTE, WEEK
from onward.model.transcript import Ending
from onward.project import git
from onward.project.root import Project, find_project
from onward.sessions.account.card import Card
from onward.sessions.account.salience import topic
from onward.sessions.digests import Digests
from onward.sessions.store import Session
from onward.sessions.update import Updater
from onward.system import files
from onward.system.processes import is_alive

_PRESUMED_ALIVE = 3 * MINUTE
_OPEN_WHILE_IDLE = HOUR  # past this, a live process may be only a service that outlasts its sessions
_SUCCESSORS = 5
_SAME = 0.005  # seconds
_COMMITS_READ = 300
_GIT_SECONDS = 2


def ending_of(card: Card, session: Session | None, now: float) -> Ending:
    """How a session ended, by its transcript and by what its hooks saw, if any ran."""
    for cut_short in ("limit", "throttled", "error", "interrupted"):
        if card.stop == cut_short:
            return cut_short
    if session and session.ending and card.modified < session.seen + MINUTE:  # else it went on with no hook
        return session.ending
    quiet = now - max(card.modified, session.seen if session else 0)
    # Where no hook has told of a turn's end, only the transcript can.
    mid_turn = card.stop == "working" or (
        (not session or session.mid_turn) and card.stop not in ("finished", "")
    )
    alive = is_alive(session.process) if session else None
    if mid_turn:
        return "running" if alive or (alive is None and quiet < _PRESUMED_ALIVE) else "died"
    return "running" if alive and quiet < _OPEN_WHILE_IDLE else "closed"


def is_news(card: Card, state: State, now: float) -> bool:
    """Whether a session has unsaved work that is neither closed nor a week old."""
    is_closed = state.dismissed.get(f"u{card.handle}", 0) >= int(card.time)  # handoffs are dated in seconds
    return card.has_unsaved and now - card.time < WEEK and not is_closed


def is_carried_on(card: Card, cards: Sequence[Card]) -> bool:
    """Whether a fork went on from where a session stopped, or it only made a plan that another took up."""
    forks = (other for other in cards if other.inherited_until and other.handle != card.handle)
    if any(abs(fork.inherited_until - card.clock) < _SAME for fork in forks):
        return True
    is_only_plan = card.plan and "plan" in card.loose_ends and not card.uncommitted
    return bool(is_only_plan) and any(other.plan == card.plan and other.time > card.time for other in cards)


class LaterCommits:
    """What was committed after sessions ended."""

    def __init__(self, project: Project, now: float) -> None:
        self._project = project
        self._now = now
        self._by_root: dict[str, dict[str, int]] = {}

    def of(self, card: Card) -> set[str]:
        """Those of a session's uncommitted files that somebody has committed since."""
        if not card.uncommitted or not self._project.git_dir:
            return set()
        if card.root not in self._by_root:
            self._by_root[card.root] = _last_commits(self._tree(card.root), self._now - WEEK)
        return {path for path in card.uncommitted if self._by_root[card.root].get(path, 0) >= int(card.time)}

    def _tree(self, root: str) -> Project:
        tree = find_project(root) if os.path.isdir(root) else self._project
        return tree if tree.common_dir == self._project.common_dir else self._project


def is_finished_elsewhere(digests: Digests, card: Card, committed: set[str]) -> bool:
    """Whether a commit settled a session. If more was open, another must have worked on its files too."""
    if not card.uncommitted or len(committed) < len(card.uncommitted) or not card.stamp:
        return False
    if card.stop in ("finished", "replied") and set(card.loose_ends) <= {"talk"}:
        return True
    root = card.root or digests.project.root
    if not any(files.modified(os.path.join(root, path)) > card.modified + MINUTE for path in committed):
        return False
    later = sorted(
        (other for other in digests.cards.values() if other.time > card.time), key=lambda c: c.time
    )
    settled = [other for other in later if other.is_finished or not other.has_unsaved][:_SUCCESSORS]
    return any(not committed.isdisjoint(digests.load(other.handle).get("edits", ())) for other in settled)


def taken_over(project: Project, state: State, author: Session, handoff: Handoff, now: float) -> list[str]:
    """The notices that a save ends: its author was shown them, edited their files, and leaves a note."""
    if not (handoff.summary and author.notices):
        return []
    updater = Updater(project, state, now)
    edited, digests = updater.edits(author), updater.digests
    ended = []
    for key, branch, shown in author.notices:
        card = digests.cards.get(key[1:])
        if not card or card.time > shown or not is_news(card, state, now):
            continue
        paths = digests.load(card.handle).get("account", {}).get("files", ())
        # An edit through the shell is in no transcript. On another branch, a checkout would look like one.
        is_here = branch in ("", handoff.branch)
        if any(
            path in edited or (is_here and files.modified(os.path.join(project.root, path)) > shown)
            for path in paths
        ) or (not paths and _is_about(handoff.summary, card)):
            ended.append(key)
    return ended


def _is_about(note: str, card: Card) -> bool:
    """A session that edited nothing has no files to go by, only its subject."""
    subjects = [topic(title) for title in card.titles]
    return any(2 * len(subject & topic(note)) >= max(len(subject), 2) for subject in subjects)


def _last_commits(tree: Project, since: float) -> dict[str, int]:
    """When each file was last committed on what is checked out, by authors' dates, which a rebase keeps."""
    # A first commit adds whatever was there, and settles nothing.
    log = (
        "log",
        f"-{_COMMITS_READ}",
        f"--since=@{int(since)}",
        "--min-parents=1",
        "--no-renames",
    )
    try:
        names = ("--name-only", "-z", "--format=%x01%at")
        printed = git.text(tree.root, *log, *names, "HEAD", "--", timeout=_GIT_SECONDS)
    except git.GitError:
        return {}  # so nothing counts as settled
    commits: dict[str, int] = {}
    for commit in printed.split("\x01")[1:]:
        moment, *paths = (part.strip("\n") for part in commit.split("\0"))
        for path in paths[:500] if moment.isdecimal() else ():
            commits[path] = max(commits.get(path, 0), int(moment))
    return commits
