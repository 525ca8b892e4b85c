"""The state as one branch sees it at one moment. Things end here, so that the fold stays pure."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from onward.model.handoff import KINDS
from onward.model.record import Record, replace
from onward.model.state import Note, OpenItem, State
from onward.model.times import WEEK

# How long an ended branch keeps its line, and a platform's or job's state counts without an `--until`.
GRACE = WEEK


Rename = tuple[int, str, str]  # when, from, to
Saved = TypeVar("Saved", Note, OpenItem)


class Ending(Record):
    """The end of a branch, or of one use of its name."""

    how: str  # "merged", "gone" or "idle"
    time: float
    covers: float  # what was saved on the branch later than this is new work


class Ended(Record):
    """The work that was open when its branch ended, oldest first."""

    branch: str
    how: str
    time: float
    notes: list[Note]
    items: list[OpenItem]


class BranchView(Record):
    """What counts here and now, and what has ceased to."""

    state: State
    named: State  # everything open, under today's branch names
    branch: str = ""
    default_branch: str = ""
    user: str = ""  # the git user here
    ended: Sequence[Ended] = ()  # newest first
    expired: Sequence[OpenItem] = ()
    absent: Collection[str] = ()  # branches that this clone has never had


def settle(state: State, branch: str, now: float, endings: Mapping[str, Sequence[Ending]]) -> BranchView:
    """Take out what has ended or expired, and other branches' rules. A branch's endings run oldest first."""
    ends = _Ends(endings)
    notes = {}
    for key, note in state.notes.items():
        ended = ends.covering(note.branch, note.time or 0)
        if ended:
            ended.notes.append(note)
        else:
            notes[key] = note
    facts = {}
    expired = []
    for key, saved in state.facts.items():
        fact, ended = _with_its_end(saved, state, ends)
        if ended and ends_with_branch(fact):
            ended.items.append(fact)
        elif _has_lapsed(fact, now):
            expired.append(fact)
        elif fact.scope and fact.branch != branch:
            continue
        elif ended and ended.how == "merged" and KINDS[fact.kind].ages:
            facts[key] = replace(fact, branch="")  # the whole project inherits it
        else:
            facts[key] = fact
    goals = [key for key in state.goals if key in facts]
    return BranchView(
        state=replace(state, notes=notes, facts=facts, goals=goals),
        named=state,
        branch=branch,
        ended=ends.with_work(),
        expired=expired,
    )


def ends_with_branch(fact: OpenItem) -> bool:
    """Decisions, findings, dead ends and the project's rules outlive the branch that they were saved on."""
    return bool(fact.scope) or fact.kind in ("task", "goal", "question", "verify")


def reopened(view: BranchView) -> BranchView:
    """With the work that was open when this branch last ended."""
    ended_here = [ended for ended in view.ended if ended.branch == view.branch]
    if not ended_here:
        return view
    last, live = ended_here[0], view.state
    kept_notes = live.notes.keys() | {note.id for note in last.notes}
    kept_facts = live.facts.keys() | {item.id for item in last.items}
    notes = {key: note for key, note in view.named.notes.items() if key in kept_notes}
    facts = {key: live.facts.get(key, fact) for key, fact in view.named.facts.items() if key in kept_facts}
    return replace(view, state=replace(live, notes=notes, facts=facts))


def with_renames(state: State, renames: Sequence[Rename]) -> State:
    """A copy of the state with today's branch names, which handoffs lack. Renames come oldest first."""
    return replace(
        state,
        notes={key: _renamed(note, renames) for key, note in state.notes.items()},
        facts={key: _renamed(fact, renames) for key, fact in state.facts.items()},
    )


def _renamed(record: Saved, renames: Sequence[Rename]) -> Saved:
    for when, old, new in renames:
        # A name can be used again, for another branch.
        if record.branch == old and int(record.time or 0) <= when:
            record = replace(record, branch=new)
    return record


class _Ends:
    """For each ending of a branch, the work that it ended."""

    def __init__(self, endings: Mapping[str, Sequence[Ending]]) -> None:
        self._by_branch: dict[str, list[tuple[Ending, Ended]]] = {}
        for branch, its_endings in endings.items():
            for ending in its_endings:
                ended = Ended(branch=branch, how=ending.how, time=ending.time, notes=[], items=[])
                self._by_branch.setdefault(branch, []).append((ending, ended))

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


def _with_its_end(fact: OpenItem, state: State, ends: _Ends) -> tuple[OpenItem, Ended | None]:
    """A step that a branch took up, and never called done, goes back to its plan if that goes on."""
    ended = ends.covering(fact.branch, _last_saved(fact, state))
    goal = state.facts.get(fact.goal)
    if ended and goal and not ends.covering(goal.branch, _last_saved(goal, state)):
        return replace(fact, branch=goal.branch, status="pending", detail=""), None
    return fact, ended


def _last_saved(fact: OpenItem, state: State) -> float:
    """When an item was last saved. A goal lasts as long as any of its steps."""
    if not fact.steps:
        return fact.time
    return max(each.time for each in (fact, *state.steps(fact)))


def _has_lapsed(fact: OpenItem, now: float) -> bool:
    if fact.until:
        return fact.has_expired(now)
    return fact.kind in ("platform", "cron") and now - fact.time >= GRACE
