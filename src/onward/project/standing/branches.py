"""What has become of each branch that has open work. It is remembered until something moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from onward.model.record import Record, replace
from onward.model.renames import Rename, with_renames
from onward.model.standing import GRACE, Ending
from onward.model.state import Note, OpenItem, State
from onward.model.times import DAY
from onward.project import cache
from onward.project.git.refs import BRANCHES, Move, Refs
from onward.project.root import Project

if TYPE_CHECKING:
    from onward.project.standing.inquiry import Inquiry

Saved = Note | OpenItem

IDLE_AFTER = 30 * DAY
_OTHERS_KEPT = 500
# Work is merged into these as well as into the default branch.
_INTEGRATION_BRANCHES = ("develop", "dev")


class Branch(Record):
    """What was last known of a branch."""

    tips: Sequence[str] = ()
    trunk: Sequence[str] | None = None  # the tips that it was compared with
    birth: str = ""  # tells one use of its name from the next
    saved: float = 0  # its latest note or item
    seen: float = 0  # when it last existed, to the day
    active: float = 0  # its latest commit
    work: str = ""  # the latest commit known to have been made on it
    paths: Sequence[str] | None = None  # the files that its commits change; None if those have changed
    ending: Ending | None = None
    earlier: Sequence[Ending] = ()  # of earlier uses of its name


class Branches:
    """The side branches that notes and items were saved on."""

    def __init__(self, project: Project, refs: Refs, current: str, now: float) -> None:
        self.project, self.refs, self.current, self.now = project, refs, current, now
        self.default = refs.default_branch()
        self.trunk_names = list(dict.fromkeys([self.default, *_INTEGRATION_BRANCHES]))
        self._known: dict[str, Branch] = {}
        self._renames: list[Rename] = []
        self._inquiry: Inquiry | None = None
        self._trunk: list[str] | None = None

    @property
    def trunk(self) -> list[str]:
        """The tips of the branches that work is merged into."""
        if self._trunk is None:
            self._trunk = list(
                dict.fromkeys(tip for name in self.trunk_names for tip in self.refs.tips(name))
            )
        return self._trunk

    def refresh(self, state: State) -> State:
        """Bring what is known up to date, and return the state under today's branch names."""
        if not _by_branch(state, self.default):
            return state
        stored = cache.BRANCHES.read(self.project) or {"branches": {}, "renames": []}
        known: dict[str, Branch] = {}
        self._renames = [(when, old, new) for when, old, new in stored["renames"]]
        renames = None
        while renames != self._renames:  # looking into a missing branch may show that it was renamed
            renames = list(self._renames)
            named = _renamed(state, renames)
            saved = _by_branch(named, self.default)
            known = {name: _restore(stored["branches"].get(name, {})) for name in saved}
            self._known = {name: self._update(name, known[name], saved[name]) for name in saved}
            found = self._inquiry.renames if self._inquiry else None
            self._renames = sorted(dict.fromkeys([*renames, *(found or ())]), key=lambda each: each[0])
        if self._known != known or len(self._renames) != len(stored["renames"]):
            branches = {name: vars(branch) for name, branch in self._known.items()}
            # Another caller's state may have more branches than this one's.
            others = [pair for pair in stored["branches"].items() if pair[0] not in branches]
            branches.update(others[:_OTHERS_KEPT])
            cache.BRANCHES.write(self.project, {"branches": branches, "renames": renames})
        return named

    def endings(self) -> dict[str, list[Ending]]:
        """Each branch's endings, oldest first."""
        return {
            name: [*branch.earlier, *filter(None, (branch.ending, self._idleness(name, branch)))]
            for name, branch in self._known.items()
        }

    def absent(self) -> set[str]:
        """The branches that are not here, though nothing shows that they have ended."""
        return {name for name, branch in self._known.items() if not branch.tips and not branch.ending}

    def _idleness(self, name: str, branch: Branch) -> Ending | None:
        time = max(branch.saved, branch.active) + IDLE_AFTER
        is_idle = time <= self.now and name != self.current
        return Ending(how="idle", time=time, covers=float("inf")) if is_idle else None

    def _update(self, name: str, known: Branch, saved: Sequence[Saved]) -> Branch:
        latest = max(each.time or 0 for each in saved)
        ending = known.ending or self._idleness(name, replace(known, saved=latest))
        is_long_over = bool(ending and self.now - ending.time > GRACE and latest <= known.saved)
        if known.ending and is_long_over and name != self.current:
            return known
        tips = self.refs.tips(name)
        if not tips and name == self.current and not self.refs.head().commit:  # it awaits its first commit
            return Branch(saved=latest, seen=latest, tips=[""])
        has_moved = tips != list(known.tips)
        log = self.refs.log(BRANCHES + name) if tips and (has_moved or name == self.current) else None
        birth = known.birth if log is None else _birth(log)
        branch = replace(known, saved=latest)
        if tips and self.now - known.seen > DAY:
            branch.seen = self.now
        is_same_branch = known.trunk is not None and birth == known.birth and bool(tips) == bool(known.tips)
        if is_same_branch and (tips or latest <= known.saved):
            is_merged = known.ending and known.ending.how == "merged"
            if not has_moved and (known.trunk == self.trunk or is_merged or is_long_over):
                return branch
            # A commit cannot merge it.
            if log and known.trunk == self.trunk and not known.ending and _only_advanced(known, tips, log):
                work = last_commit(log) or known.work
                return replace(branch, tips=tips, active=min(log[-1].time, self.now), work=work, paths=None)
            if not has_moved and not self._inquire().may_have_landed(branch):
                return replace(branch, trunk=self.trunk)
        return self._inquire().examine(name, branch, saved, tips, birth) or known

    def _inquire(self) -> Inquiry:
        from onward.project.standing.inquiry import Inquiry

        self._inquiry = self._inquiry or Inquiry(self)
        return self._inquiry


def birth_index(log: Sequence[Move]) -> int | None:
    """Where in its reflog a branch was made, or made anew by `checkout -B`."""
    births = ("branch: Created from", "branch: Reset to")
    return next((n for n in reversed(range(len(log))) if log[n].message.startswith(births)), None)


def last_commit(log: Sequence[Move]) -> str:
    """The last commit that a reflog shows being made on its branch."""
    made = [
        move for move in log[birth_index(log) or 0 :] if move.message.startswith(("commit", "cherry-pick"))
    ]
    return made[-1].commit if made else ""


def _only_advanced(known: Branch, tips: Sequence[str], log: Sequence[Move]) -> bool:
    """Whether the reflog leads from the branch's known tip to its present one."""
    return log[-1].commit == tips[0] and any(move.commit == known.tips[0] for move in log)


def _birth(log: Sequence[Move]) -> str:
    index = birth_index(log)
    return "" if index is None else f"{log[index].time} {log[index].commit[:12]}"


def _by_branch(state: State, default: str) -> dict[str, list[Saved]]:
    """What was saved on each side branch, the one saved on last coming first."""
    saved: dict[str, list[Saved]] = {}
    everything: list[Saved] = [*state.notes.values(), *state.facts.values()]
    for each in reversed(everything):
        saved.setdefault(each.branch, []).append(each)
    return {name: some for name, some in saved.items() if name and name != default}


def _renamed(state: State, renames: Sequence[Rename]) -> State:
    if not renames:
        return state
    return with_renames(state, renames)


def _restore(stored: dict[str, Any]) -> Branch:
    branch = Branch(**stored)
    if branch.ending:
        branch.ending = Ending(**stored["ending"])
    if branch.earlier:
        branch.earlier = [Ending(**ending) for ending in stored["earlier"]]
    return branch
