"""The state as one branch sees it at one moment. Things end here, so that the fold stays pure."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from onward.model.handoff import KINDS
from onward.model.record import Record, replace
from onward.model.state import Note, OpenItem, Place, State

WORK_KINDS = ("task", "goal", "question")

Rename = tuple[int, str, str]  # when, from, to
Saved = TypeVar("Saved", Note, OpenItem)


class BranchEnding(Record):
    """The end of a branch, or of one use of its name. The fields' names are stored."""

    how: str  # "merged" or "gone"
    time: float  # when it was merged, or last seen
    covers: float  # what was done under its name later than this is new work


class Ended(Record):
    """The work that was open when its branch ended, oldest first."""

    branch: str
    how: str
    time: float
    notes: list[Note]
    items: list[OpenItem]

    @property
    def leftovers(self) -> list[OpenItem]:
        """What somebody may still want to do or know."""
        return [item for item in self.items if item.kind in WORK_KINDS]


class BranchView(Record):
    """What counts here and now, and what has ceased to."""

    state: State
    named: State  # everything open, under today's branch names
    branch: str = ""
    default_branch: str = ""
    user: str = ""  # the git user here
    checked_out: str = ""  # which is `branch`, unless another was asked about
    commit: str = ""  # that is checked out; empty if git gave no answer
    ended: Sequence[Ended] = ()  # newest first
    ending: BranchEnding | None = None  # this branch's own, whose work still counts here
    expired: Sequence[OpenItem] = ()
    reached: Sequence[OpenItem] = ()  # goals whose steps are all done and have landed
    absent: Collection[str] = ()  # branches that this clone has never had
    quiet: Collection[str] = ()  # live branches that much newer work has left behind


def settle(
    state: State,
    branch: str,
    now: float,
    endings: Mapping[str, Sequence[BranchEnding]],
    *,
    heirs: Mapping[str, str] | None = None,
    default_branch: str = "",
) -> BranchView:
    """Take out what has ended or expired, and other branches' rules.

    A branch's endings run oldest first. `heirs` gives the stacked branch that a goal passes to.
    """
    ends = _Ends(endings, heirs or {}, state, default_branch)
    facts = {}
    expired = []
    for key, saved in state.facts.items():
        fact = ends.passed_on(saved) or saved
        ended = ends.covering(fact.branch, fact.time) if fact is saved else None
        if ended and ends_with_branch(fact):
            ended.items.append(fact)
        elif fact.has_expired(now) and fact.kind == "task":  # its blocker has ended, and the work is left
            facts[key] = replace(fact, status="pending", detail="", since=fact.until, until=0)
        elif fact.has_expired(now):
            expired.append(fact)
        elif fact.is_branch_rule and fact.branch != branch:
            continue
        elif ended and ended.how == "merged" and KINDS[fact.kind].ages:
            facts[key] = replace(fact, branch="")  # the whole project inherits it
        else:
            facts[key] = fact
    notes = {}
    for key, note in state.notes.items():
        ended = ends.covering(note.branch, note.time or 0)
        if ended and not (_follows_the_merge(note, ended) and facts.keys() & note.tasks):
            ended.notes.append(note)
        else:
            notes[key] = note
    live = replace(state, notes=notes, facts=facts, goals=[key for key in state.goals if key in facts])
    return BranchView(
        state=live,
        named=state,
        branch=branch,
        default_branch=default_branch,
        ended=ends.with_work(),
        expired=expired,
    )


def ends_with_branch(fact: OpenItem) -> bool:
    """Decisions, findings, dead ends and the project's rules outlive the branch that they were saved on."""
    return fact.is_branch_rule or fact.kind in (*WORK_KINDS, "verify")


def stale_tasks(state: State, before: float) -> list[OpenItem]:
    """The tasks that no save has touched since then. A step is fresh while anything in its plan is."""
    touched = {}  # by goal
    for goal in state.of_kind("goal"):
        times = [each.time for each in (goal, *state.steps(goal))]
        touched[goal.id] = max([*times, *(done.time for done in goal.done_on)])
    return [task for task in state.of_kind("task") if touched.get(task.goal, task.time) < before]


def name_today(branch: str, at: float, renames: Sequence[Rename]) -> str:
    """The name of the branch that had this one at that moment. Renames come oldest first."""
    for when, old, new in renames:
        if branch == old and int(at) <= when:  # later, the name is another branch's
            branch = new
    return branch


def with_renames(state: State, renames: Sequence[Rename]) -> State:
    """The state with today's branch names, which handoffs lack."""
    if not renames:
        return state
    notes = {}
    for key, note in state.notes.items():
        notes[key] = replace(note, branch=name_today(note.branch, note.time or 0, renames))
    facts = {}
    for key, fact in state.facts.items():
        facts[key] = replace(
            fact,
            branch=name_today(fact.branch, fact.time, renames),
            taken_from=[_renamed(each, renames) for each in fact.taken_from],
            done_on=[_renamed(each, renames) for each in fact.done_on],
        )
    return replace(state, notes=notes, facts=facts)


def _renamed(place: Place, renames: Sequence[Rename]) -> Place:
    return replace(place, branch=name_today(place.branch, place.time, renames))


class _Ends:
    """For each ending of a branch, the work that it ended; and where the work goes that outlives it."""

    def __init__(
        self,
        endings: Mapping[str, Sequence[BranchEnding]],
        heirs: Mapping[str, str],
        state: State,
        default_branch: str,
    ) -> None:
        self._heirs = heirs
        self._state = state
        self._default_branch = default_branch
        self._by_branch: dict[str, list[tuple[BranchEnding, Ended]]] = {}
        for branch, its_endings in endings.items():
            for ending in its_endings:
                ended = Ended(branch=branch, how=ending.how, time=ending.time, notes=[], items=[])
                self._by_branch.setdefault(branch, []).append((ending, ended))
        self._goal_homes = {goal.id: self._home_of_goal(goal) for goal in state.of_kind("goal")}

    def covering(self, branch: str, saved_at: float) -> Ended | None:
        for ending, ended in self._by_branch.get(branch, ()):
            if saved_at <= ending.covers:
                return ended
        return None

    def with_work(self) -> list[Ended]:
        found = []
        for pairs in self._by_branch.values():
            found += [ended for _, ended in pairs if ended.notes or ended.items]
        return sorted(found, key=lambda ended: -ended.time)

    def passed_on(self, fact: OpenItem) -> OpenItem | None:
        """An item of an ended branch, on the live branch that it passes to. None if there is none."""
        if fact.kind not in WORK_KINDS or not self.covering(fact.branch, fact.time):
            return None
        home = self._goal_homes.get(fact.id)
        if home is None:
            home = self._own_home(fact)
        if home is None:
            home = self._goal_homes.get(fact.goal)
        if home is None:
            return None
        return replace(fact, branch=home, status="pending" if fact.status == "active" else fact.status)

    def _own_home(self, fact: OpenItem) -> str | None:
        """Its branch while that lives, else the one that it was taken from. A follow-up goes to the trunk."""
        ended = self.covering(fact.branch, fact.time)
        if not ended:
            return fact.branch
        for place in reversed(fact.taken_from):
            if not self.covering(place.branch, place.time):
                return place.branch
        return self._default_branch if _follows_the_merge(fact, ended) else None

    def _home_of_goal(self, goal: OpenItem) -> str | None:
        """A goal lasts while a live branch holds one of its steps, or was stacked on the one that did."""
        home = self._own_home(goal)
        if home is not None:
            return home
        for step in self._state.steps(goal):
            if step.taken_from and self.covering(step.branch, step.time):
                continue  # it goes back to where it came from, and its goal does not follow
            home = self._own_home(step)
            if home is not None:
                return home
        for place in goal.done_on:
            if place.branch != self._default_branch and not self.covering(place.branch, place.time):
                return place.branch
        return self._heirs.get(goal.id) if goal.steps or not goal.finished else None


def _follows_the_merge(saved: Saved, ended: Ended) -> bool:
    return ended.how == "merged" and (saved.time or 0) > ended.time
