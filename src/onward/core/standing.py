"""The state as it stands for one branch at one moment. Things end here, so that the fold stays pure."""

from __future__ import annotations

from onward.core.kinds import KINDS
from onward.core.record import Record, replace
from onward.core.times import WEEK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from onward.core.state import Note, OpenItem, State

# How long an ended branch keeps its line, and a platform's or job's state counts without an `--until`.
GRACE = WEEK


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


class Standing(Record):
    """What counts here and now, and what has ceased to."""

    state: State
    named: State  # everything open, under today's branch names
    branch: str = ""
    default_branch: str = ""
    user: str = ""  # the git user here
    ended: Sequence[Ended] = ()  # newest first
    expired: Sequence[OpenItem] = ()
    absent: Collection[str] = ()  # branches that this clone has never had


def settle(state: State, branch: str, now: float, endings: Mapping[str, Sequence[Ending]]) -> Standing:
    """Take out what has ended or expired, and other branches' rules. Each branch's endings run oldest first."""
    ended: dict[tuple[str, float], Ended] = {}

    def ended_with(record: Note | OpenItem, time: float) -> Ended | None:
        for ending in endings.get(record.branch, ()):
            if time <= ending.covers:
                if (key := (record.branch, ending.covers)) not in ended:
                    ended[key] = Ended(branch=key[0], how=ending.how, time=ending.time, notes=[], items=[])
                return ended[key]
        return None

    notes, facts, expired = {}, {}, []
    for key, note in state.notes.items():
        if end := ended_with(note, note.time or 0):
            end.notes.append(note)
        else:
            notes[key] = note
    for key, fact in state.facts.items():
        # A goal lasts as long as any of its steps.
        end = ended_with(
            fact, max(step.time for step in (fact, *state.steps(fact))) if fact.steps else fact.time
        )
        if end and is_branch_work(fact):
            end.items.append(fact)
        elif _has_lapsed(fact, now):
            expired.append(fact)
        elif not fact.scope or fact.branch == branch:
            facts[key] = (
                replace(fact, branch="") if end and end.how == "merged" and is_knowledge(fact) else fact
            )
    return Standing(
        state=replace(state, notes=notes, facts=facts),
        named=state,
        branch=branch,
        ended=sorted((end for end in ended.values() if end.notes or end.items), key=lambda end: -end.time),
        expired=expired,
    )


def reopened(stands: Standing) -> Standing:
    """With the work that was open when this branch last ended."""
    last = next((ended for ended in stands.ended if ended.branch == stands.branch), None)
    if not last:
        return stands
    live, whole = stands.state, stands.named
    back = {*(note.id for note in last.notes), *(item.id for item in last.items)}
    notes = {key: note for key, note in whole.notes.items() if key in live.notes or key in back}
    facts = {
        key: live.facts.get(key, fact)
        for key, fact in whole.facts.items()
        if key in live.facts or key in back
    }
    return replace(stands, state=replace(live, notes=notes, facts=facts))


def is_branch_work(fact: OpenItem) -> bool:
    """Whether an item ends with its branch."""
    return fact.kind in ("task", "goal", "question", "verify") or bool(fact.scope)


def is_knowledge(fact: OpenItem) -> bool:
    """Whether an item becomes the project's when its branch is merged."""
    return KINDS[fact.kind].ages


def _has_lapsed(fact: OpenItem, now: float) -> bool:
    if fact.until:
        return fact.has_expired(now)
    return fact.kind in ("platform", "cron") and now - fact.time >= GRACE
