"""What a save carries on: the open tasks and goals that its names mean, and the notes that it retires."""

from collections.abc import Sequence

from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Writer
from onward.migrations.tags import with_former_tags
from onward.model.branches import GRACE, BranchView
from onward.model.handoff import Handoff, Item, item_id
from onward.model.ids import named_id, short
from onward.model.record import replace
from onward.model.state import Note, OpenItem, State, goals_on
from onward.sessions.endings import taken_over


def past_goals(writer: Writer, branches: BranchView, items: Sequence[Item]) -> list[str]:
    """The goals that have ended with their branch, and that these tasks would otherwise bring back."""
    tasks = [item for item in items if item.kind == "task"]
    endings = {}  # by goal
    for ending in branches.ended:
        if ending.how != "idle":
            endings.update({each.id: ending for each in ending.items if each.kind == "goal"})
    if not (tasks and endings):
        return []
    meant = map(writer.finder.meant_by, tasks)
    with_named_step = {task.goal for task in meant if task}
    kept = {item_id(item, "") for item in items if item.kind == "goal"}
    if not kept and not goals_on(branches.named, branches.branch, list(endings)):
        # To name a step within a week of the end, with no other goal in hand, is to carry on.
        kept = {goal for goal in with_named_step & endings.keys() if writer.now - endings[goal].time < GRACE}
    past = []
    for goal, ending in endings.items():
        if goal not in kept and (ending.branch == branches.branch or goal in with_named_step):
            past.append(goal)
    return past


def resolve_items(
    writer: Writer, state: State, items: Sequence[Item], past: Sequence[str]
) -> tuple[list[Item], list[Target]]:
    """The items as they are stored, and the open ones that they replace under another id.

    `state` is the writer's, with today's branch names.
    """
    branch = writer.evidence.branch
    items = [_as_redacted_before(writer.state, item, branch) for item in items]
    stored = []
    replaced = []
    goal = ""
    goals_here = goals_on(state, branch, past)
    if items and items[0].kind == "goal":  # a draft's goal comes first
        goal = item_id(items[0], branch)
    elif len(goals_here) == 1 and any(item.kind == "task" for item in items):
        goal = goals_here[0].id
        if writer.state.facts[goal].branch != branch:  # the fold knows nothing of a renamed branch
            stored.append(Item(kind="goal", name=goals_here[0].name))
    for item in items:
        meant = writer.finder.meant_by(item) if item.kind in ("task", "goal") else None
        if not meant:
            stored.append(item)
        elif _is_in_another_plan(state.facts[meant.id], item, goal, branch):
            stored.append(replace(item, scope="branch") if goal and branch else item)
        else:
            stored.append(_as_saved_before(writer, item, meant))
            writer.advice += _shared_name_advice(state, state.facts[meant.id], item, goal, branch)
            if item_id(stored[-1], branch) != meant.id:
                replaced.append(item_target(meant))
    by_id = {item_id(item, branch): item for item in stored}
    return list(by_id.values()), replaced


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


def _shared_name_advice(state: State, meant: OpenItem, item: Item, goal: str, branch: str) -> list[str]:
    """On one branch a name means one task, so a new goal cannot have a step of the same name."""
    is_new_goal = goal and state.current_id(goal) not in state.facts
    old_goal = state.facts.get(meant.goal)
    if not (is_new_goal and old_goal) or meant.branch != branch or item.status == "done":
        return []
    return [f"{meant.name!r} stays a step of {old_goal.name!r}: for the new goal, give it another name."]


def _is_in_another_plan(meant: OpenItem, item: Item, goal: str, branch: str) -> bool:
    """Two branches' plans may each have a step called "Update the docs"."""
    has_same_name = item_id(item, "") == item_id(Item(kind="task", name=meant.name), "")
    is_elsewhere = meant.branch != branch and meant.goal not in ("", goal)
    return has_same_name and is_elsewhere and item.status != "done" and bool(goal or meant.scope)


def _as_saved_before(writer: Writer, item: Item, meant: OpenItem) -> Item:
    """The item with the kind, scope and name of the open one that it means."""
    key = item_id(item, "")
    if key == meant.id:
        return replace(item, kind=meant.kind, scope=meant.scope)
    if writer.state.current_id(key) == meant.id:
        writer.advice.append(f"{item.name!r} was reworded, and is now {meant.name!r}.")
    return replace(item, kind=meant.kind, scope=meant.scope, name=meant.name)


def implied_targets(writer: Writer, state: State, handoff: Handoff) -> list[Target]:
    """Notes that this one carries on or whose rows were deleted, and unsaved work that it took over."""
    targets: list[Target] = []
    if handoff.summary:
        targets += map(note_target, _continued_notes(writer, state, handoff))
    for key in writer.documents.deleted:
        if key in state.notes and state.notes[key].branch == handoff.branch:
            targets.append(note_target(state.notes[key]))
            writer.advice.append(
                f"The row of note [{short(key)}] was deleted by hand, so the note is closed."
            )
    for key in taken_over(writer.project, state, writer.author, handoff, writer.now):
        targets.append(Target(id=key, kind="unsaved session", text=""))
    return targets


def _continued_notes(writer: Writer, state: State, handoff: Handoff) -> list[Note]:
    """The session's own earlier notes, and those that it was shown and whose work it continues."""
    author = writer.author
    tasks = {item_id(item, handoff.branch) for item in handoff.items if item.kind == "task"}
    notes = []
    for note in state.notes.values():
        is_own = handoff.session and note.session == handoff.session
        # A person at a terminal has no session, and is taken to have read every note.
        was_shown = not author.unattended and (not author.id or note.id in author.shown)
        if is_own or (was_shown and _is_same_work(note, handoff, tasks)):
            notes.append(note)
    return notes


def _is_same_work(note: Note, handoff: Handoff, tasks: set[str]) -> bool:
    same_role = note.agent.casefold() == handoff.agent.casefold()
    if note.tasks:
        return (same_role or not note.agent or not handoff.agent) and not tasks.isdisjoint(note.tasks)
    return same_role and note.branch == handoff.branch
