"""What a save carries on: the open tasks and goals that its names mean, and the notes that it retires."""

import itertools
from collections.abc import Sequence

from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Writer
from onward.migrations.project import with_former_tags
from onward.model.branches import WORK_KINDS
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import matches, named_id, short, unsaved_id
from onward.model.record import replace
from onward.model.state import Note, OpenItem, State, goals_on
from onward.model.text import clip
from onward.model.wording import author
from onward.project.branches import SAVE_PATIENCE, Branches
from onward.project.standing import view_of
from onward.project.store.handoff_files import name_of, read_files
from onward.sessions.endings import is_running, taken_over
from onward.sessions.lookup import recorded
from onward.sessions.store import Session
from onward.sessions.update import Updater


class Succession:
    """Works out which open items a save's names mean, on the branch where it is made."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._branch = writer.evidence.branch
        self._branches = Branches(
            writer.project, writer.state, writer.now, SAVE_PATIENCE, writer.evidence.refs
        )
        self._ancestors = self._branches.ancestors(self._branch)  # first, so that there is time for it
        self.view = view_of(self._branches, self._branch)
        self._goals_here: list[OpenItem] = []
        self._ended_on: dict[str, str] = {}  # the branch of each goal that has ended, the latest first
        # This branch's goal is still shown after its merge, but what is saved then is new work.
        merged_at = self.view.ending.covers if self.view.ending else 0
        for goal in goals_on(self.view.state, self._branch, ()):
            if all(each.time <= merged_at for each in (goal, *self.view.state.steps(goal))):
                self._ended_on[goal.id] = self._branch
            else:
                self._goals_here.append(goal)
        for ended in self.view.ended:
            self._ended_on.update({each.id: ended.branch for each in ended.items if each.kind == "goal"})

    def is_in_reach(self, task: OpenItem) -> bool:
        """Whether its name means this task here. Any other branch's is meant only by its id."""
        branch = self._branches.state.facts[task.id].branch
        live = self.view.state.facts.get(task.id)
        ours = {"", self._branch, self.view.default_branch, *self._ancestors}
        if branch in ours or (live and live.branch in ours):
            return True
        if not live:  # what an ended branch left
            return self._branches.is_lasting(self._branch)
        for place in live.taken_from:
            # A branch that only mentions a task of the backlog has not taken it from the others.
            if place.branch == self._branch or (place.branch in ours and task.status == "pending"):
                return True
        return False

    def without_held_tasks(self, items: Sequence[Item], closing: Sequence[Target]) -> list[Item]:
        """The items, less the tasks that they would take from a session that is still at work on them."""
        closed = {target.id for target in closing}
        free = []
        for item in items:
            task = self._task_taken_by(item)
            claim = _running_claim(self._writer, task) if task else None
            # To name a task by its id, or to close its note, is to take it on purpose.
            if not (task and claim) or matches(item.name, task.id) or closed.intersection(task.notes):
                free.append(item)
                continue
            holder = f"{author(claim)}, whose session [{unsaved_id(claim.host, claim.session)}] still runs"
            self._writer.advice.append(
                f"{task.name!r} stays with {holder}. Take another task or, if this one was handed to you, "
                f"save --active {short(task.id)}."
            )
        return free

    def past_goals(self, items: Sequence[Item]) -> list[str]:
        """The goals that have ended with their branch, and that these tasks would otherwise bring back."""
        tasks = [item for item in items if item.kind == "task"]
        if not (tasks and self._ended_on):
            return []
        with_named_step = {task.goal for task in map(self._meant_by, tasks) if task}
        kept = {self._goal_id(item) for item in items if item.kind == "goal"}
        if not kept and not self._goals_here:
            # To name a step of the goal that ended last, with no other in hand, is to carry on.
            kept = with_named_step.intersection(list(self._ended_on)[:1])
        past = []
        for goal, branch in self._ended_on.items():
            if goal not in kept and (branch == self._branch or goal in with_named_step):
                past.append(goal)
        return past

    def resolve(self, items: Sequence[Item], closing: Sequence[Target]) -> tuple[list[Item], list[Target]]:
        """The items as they are stored, and the open ones that end with this save or get another id."""
        writer, branch = self._writer, self._branch
        items = [_as_redacted_before(writer.state, item, branch) for item in items]
        stored = []
        replaced = []
        goal = ""
        goals_here = self._goals_here
        if items and items[0].kind == "goal":  # a draft's goal comes first
            goal = self._goal_id(items[0])
        elif len(goals_here) == 1 and any(item.kind == "task" for item in items):
            goal = goals_here[0].id
            if writer.state.facts[goal].branch != branch:  # the fold knows nothing of renames and heirs
                stored.append(Item(kind="goal", name=goals_here[0].name))
        for item in items:
            meant = self._meant_by(item)
            if meant and not self._is_in_another_plan(meant, item, goal):
                stored.append(_as_saved_before(writer, item, meant))
                writer.advice += self._shared_name_advice(meant, item, goal)
                if item_id(stored[-1], branch) != meant.id:
                    replaced.append(item_target(meant))
            elif item.kind == "task":
                stored.append(self._as_new_task(item))
            elif item.kind == "rejected":
                stored.append(self._beside_earlier_reasons(item, closing))
            else:
                stored.append(item)
        by_id = {item_id(item, branch): item for item in stored}
        replaced += [item_target(goal) for goal in self.view.reached if goal.id not in by_id]
        return list(by_id.values()), replaced

    def _meant_by(self, item: Item) -> OpenItem | None:
        if item.kind not in WORK_KINDS:
            return None
        return self._writer.finder.meant_by(item, self.is_in_reach)

    def _task_taken_by(self, item: Item) -> OpenItem | None:
        """The active task that a session would take with this item, here or from a backlog that it shares."""
        if item.status not in ("active", "pending") or not self._writer.author.id:
            return None
        meant = self._meant_by(item)
        if meant:
            return meant if meant.status == "active" else None
        for task in self.view.state.of_kind("task"):
            is_same = named_id("", task.name) == named_id("", item.name)
            if is_same and task.status == "active" and task.taken_from:
                return task
        return None

    def _goal_id(self, item: Item) -> str:
        meant = self._meant_by(item)
        return meant.id if meant else item_id(item, "")

    def _as_new_task(self, item: Item) -> Item:
        """A side branch is part of its tasks' ids, so that not even an unseen clone's task can share one."""
        is_on_a_side_branch = self._branch not in ("", self.view.default_branch)
        state = self._writer.state
        if is_on_a_side_branch or state.current_id(item_id(item, "")) in state.facts:
            return replace(item, scope="branch")
        return item

    def _beside_earlier_reasons(self, item: Item, closing: Sequence[Target]) -> Item:
        """An approach may fail for several reasons. A further one gets a number, so that all stand."""
        numbered = item
        for number in itertools.count(2):
            key = item_id(numbered, "")
            if not self._writer.state.is_open(key) or any(target.id == key for target in closing):
                break
            earlier = self._writer.finder.open_item(key)
            if earlier.detail.casefold() in item.detail.casefold():
                break
            self._writer.advice.append(
                f"{item.name!r} was also rejected for {clip(earlier.detail, 200)!r}, which still stands. "
                f"If it no longer holds, run `onward close {short(key)}`."
            )
            numbered = replace(item, name=f"{item.name} ({number})")
        return numbered

    def _is_in_another_plan(self, meant: OpenItem, item: Item, goal: str) -> bool:
        """A branch with a plan of its own has its own "Update the docs", whatever its parent's plan has."""
        has_same_name = named_id("", item.name) == named_id("", meant.name)
        is_elsewhere = self._branches.state.facts[meant.id].branch != self._branch
        is_planned = bool(goal) and meant.goal not in ("", goal)
        return has_same_name and is_elsewhere and is_planned and item.status != "done"

    def _shared_name_advice(self, meant: OpenItem, item: Item, goal: str) -> list[str]:
        """On one branch a name means one task, so a new goal cannot have a step of the same name."""
        state = self.view.state
        is_new_goal = goal and goal not in self._writer.state.facts
        old_goal = state.facts.get(meant.goal)
        if not (is_new_goal and old_goal) or old_goal.branch != self._branch or item.status == "done":
            return []
        return [f"{meant.name!r} stays a step of {old_goal.name!r}: for the new goal, give it another name."]


def _running_claim(writer: Writer, task: OpenItem) -> Handoff | None:
    """The handoff that made a task active, if another session saved it and still runs."""
    for handoff in read_files(writer.project, [name_of(task.handoff)]).handoffs:
        if _is_anothers_and_running(writer, handoff):
            return handoff
    return None


def _is_anothers_and_running(writer: Writer, saved: Note | Handoff) -> bool:
    if not saved.session or saved.session == writer.author.id:
        return False
    session = recorded(writer.project, saved.host, saved.session)
    session = session or Session(host=saved.host, id=saved.session)  # no hook has seen it
    card = Updater(writer.project, writer.state, writer.now).card_of(session)
    return is_running(session, card, writer.now)


def _as_redacted_before(state: State, item: Item, branch: str) -> Item:
    """The item with the id of an open one that was stored with the same secret, bare or under another tag."""
    if "[redacted-" not in item.name or item_id(item, branch) in state.facts:
        return item
    names = {named_id("", item.name), named_id("", with_former_tags(item.name))}
    for fact in state.of_kind(item.kind):
        is_own = fact.branch == branch or not (fact.scope or fact.kind == "verify")
        if is_own and fact.scope == item.scope and named_id("", fact.name) in names:
            return replace(item, id=fact.id)
    return item


def _as_saved_before(writer: Writer, item: Item, meant: OpenItem) -> Item:
    """The item with the kind, scope and name of the open one that it means."""
    key = item_id(replace(item, scope=meant.scope), writer.evidence.branch)
    if key == meant.id:
        return replace(item, kind=meant.kind, scope=meant.scope)
    if writer.state.current_id(key) == meant.id:
        writer.advice.append(f"{item.name!r} was reworded, and is now {meant.name!r}.")
    return replace(item, kind=meant.kind, scope=meant.scope, name=meant.name)


def implied_targets(
    writer: Writer, state: State, handoff: Handoff, replaced: Sequence[Target]
) -> list[Target]:
    """Notes that this one carries on or whose rows were deleted, and unsaved work that it took over."""
    targets: list[Target] = []
    if handoff.summary:
        targets += map(note_target, _continued_notes(writer, state, handoff, replaced))
    for key in writer.documents.deleted:
        if key in state.notes and state.notes[key].branch == handoff.branch:
            targets.append(note_target(state.notes[key]))
            writer.advice.append(
                f"The row of note [{short(key)}] was deleted by hand, so the note is closed."
            )
    for key in taken_over(writer.project, state, writer.author, handoff, writer.now):
        targets.append(Target(id=key, kind="unsaved session", text=""))
    return targets


def _continued_notes(
    writer: Writer, state: State, handoff: Handoff, replaced: Sequence[Target]
) -> list[Note]:
    """The session's or its job's earlier notes, and those that it was shown and whose work it continues."""
    reader = writer.author
    tasks = {item_id(item, handoff.branch) for item in handoff.items if item.kind == "task"}
    tasks.update(target.id for target in replaced)
    notes = []
    for note in state.notes.values():
        is_own = handoff.session and note.session == handoff.session
        # A person at a terminal has no session, and is taken to have read every note.
        was_shown = not reader.unattended and (not reader.id or note.id in reader.shown)
        if is_own or (note.job and (note.job, note.host) == (handoff.job, handoff.host)):
            notes.append(note)
        elif was_shown and not note.job and _is_same_work(note, handoff, tasks):
            if _is_anothers_and_running(writer, note):
                writer.advice.append(f"Note [{short(note.id)}] stays open, as its session is still running.")
            else:
                notes.append(note)
    return notes


def _is_same_work(note: Note, handoff: Handoff, tasks: set[str]) -> bool:
    same_role = note.agent.casefold() == handoff.agent.casefold()
    if note.tasks:
        return (same_role or not note.agent or not handoff.agent) and not tasks.isdisjoint(note.tasks)
    return same_role and note.branch == handoff.branch
