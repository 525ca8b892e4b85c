"""The state as it stands for one branch at one moment. Things end here, so that the fold stays pure."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from onward.model.kinds import KINDS
from onward.model.record import Record, replace
from onward.model.state import Note, OpenItem, State
from onward.model.times import WEEK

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
    """Take out what has ended or expired, and other branches' rules. A branch's endings run oldest first."""
    ended = {
        name: [
            (each.covers, Ended(branch=name, how=each.how, time=each.time, notes=[], items=[]))
            for each in some
        ]
        for name, some in endings.items()
    }

    def end_of(record: Note | OpenItem, time: float) -> Ended | None:
        for covers, end in ended.get(record.branch, ()):
            if time <= covers:
                return end
        return None

    notes, facts, expired = {}, {}, []
    for key, note in state.notes.items():
        if end := end_of(note, note.time or 0):
            end.notes.append(note)
        else:
            notes[key] = note
    for key, saved in state.facts.items():
        fact, end = _with_its_end(saved, state, end_of)
        if end and ends_with_branch(fact):
            end.items.append(fact)
        elif _has_lapsed(fact, now):
            expired.append(fact)
        elif not fact.scope or fact.branch == branch:
            is_inherited = end and end.how == "merged" and KINDS[fact.kind].ages
            facts[key] = replace(fact, branch="") if is_inherited else fact
    with_work = [end for some in ended.values() for _, end in some if end.notes or end.items]
    return Standing(
        state=replace(state, notes=notes, facts=facts, goals=[key for key in state.goals if key in facts]),
        named=state,
        branch=branch,
        ended=sorted(with_work, key=lambda end: -end.time),
        expired=expired,
    )


def ends_with_branch(fact: OpenItem) -> bool:
    """Decisions, findings, dead ends and the project's rules outlive the branch that they were saved on."""
    return bool(fact.scope) or fact.kind in ("task", "goal", "question", "verify")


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


def _with_its_end(
    fact: OpenItem, state: State, end_of: Callable[[OpenItem, float], Ended | None]
) -> tuple[OpenItem, Ended | None]:
    """A step that a branch took up, and never called done, goes back to its plan if that goes on."""
    end = end_of(fact, _last_word_on(fact, state))
    if end and (goal := state.facts.get(fact.goal)) and not end_of(goal, _last_word_on(goal, state)):
        return replace(fact, branch=goal.branch, status="pending", detail=""), None
    return fact, end


def _last_word_on(fact: OpenItem, state: State) -> float:
    """A goal lasts as long as any of its steps."""
    return max(each.time for each in (fact, *state.steps(fact))) if fact.steps else fact.time


def _has_lapsed(fact: OpenItem, now: float) -> bool:
    if fact.until:
        return fact.has_expired(now)
    return fact.kind in ("platform", "cron") and now - fact.time >= GRACE
