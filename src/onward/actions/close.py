"""`onward close`: retire notes, items and notices, by id or name, or all that a branch left."""

from collections.abc import Sequence

from onward.actions.save.draft import (
    REDACTED,
    as_text,
    as_texts,
    clean_line,
    lost_a_secret,
    refuse_long,
    refuse_placeholders,
)
from onward.actions.save.lookup import Target, item_target, note_target, thread_target
from onward.actions.save.writing import Saved, Writer, writing
from onward.model.branches import ends_with_branch, stale_tasks
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import Item, item_id
from onward.model.ids import short
from onward.model.record import replace
from onward.model.state import Note, State
from onward.model.times import DAY
from onward.project import git
from onward.project.config import load_config
from onward.project.root import Folder, open_project
from onward.project.standing import standing
from onward.redact import redact_answer
from onward.sessions.recovery import recover


def close(
    *names: str,
    project: Folder = ".",
    session: str = "",
    host: str = "",
    because: str = "",
    branch: str = "",
    stale: bool = False,
    dry_run: bool = False,
) -> Saved:
    """Close these, a branch's work, or all that is stale. If one name is unknown, none is closed.

    What is closed stays in the log and in search. For a question, `because` is the answer.
    """
    if not (names or as_text(branch, "branch") or stale):
        raise UsageError("There is nothing to close", "give an id or a name from the briefing")
    because = as_text(because, "because")
    refuse_long(*as_texts(names, "the names"), because)
    refuse_placeholders(because)
    with writing(open_project(project), session, host) as writer:
        targets = writer.find_all(names)
        # Only a question that was named is answered: the reason for closing a branch answers nothing.
        asked = sorted({target.text for target in targets if target.kind == "question"})
        if branch:
            targets += _on_branch(writer, branch)
        if stale:
            targets += _stale(writer)
        if dry_run or not targets:
            return writer.preview(targets)
        answer = redact_answer(because, "".join(f"{question}?\n" for question in asked))
        reason = clean_line(answer)
        if lost_a_secret(because, reason):
            writer.advice.append(REDACTED)
        answers = [Item(kind="answer", name=question, detail=reason) for question in asked if reason]
        saved = writer.write(replace(writer.blank(), because=reason, items=answers), targets)
        return replace(saved, advice=[*saved.advice, *_still_blocked(writer.state, answers)])


def _on_branch(writer: Writer, branch: str) -> list[Target]:
    state = standing(writer.project, writer.state, writer.now).named
    items = [item for item in state.facts.values() if ends_with_branch(item)]
    targets = [note_target(note) for note in state.notes.values() if note.branch == branch]
    targets += [item_target(item, writer.evidence.user) for item in items if item.branch == branch]
    if targets:
        return targets
    branches = {note.branch for note in state.notes.values()} | {item.branch for item in items}
    others = sorted(branches - {""})
    fix = f"use one of {', '.join(others[:8])}" if others else "see `onward resume` for what is"
    raise OnwardError(f"No work is open on branch {branch!r}", fix)


def _stale(writer: Writer) -> list[Target]:
    """What ended branches left, what has expired or been reached, and old tasks and threads."""
    git.Refs(writer.project)  # raises if git fails, which must not read as "nothing has ended"
    view = standing(writer.project, writer.state, writer.now)
    notes: list[Note] = []
    items = [*view.expired, *view.reached]
    for ended in view.ended:
        notes += ended.notes
        items += ended.items
    days = load_config(writer.project).check_stale_task_days
    if days:
        tasks = stale_tasks(view.state, writer.now - days * DAY)
        goals = {task.goal for task in tasks}
        items += [*tasks, *(goal for goal in view.state.of_kind("goal") if goal.id in goals)]
    threads = []
    for work in recover(writer.project, writer.state, writer.now, asking=None).unsaved:
        is_old = bool(days) and work.time < writer.now - days * DAY
        if work.ending != "running" and (work.is_behind or is_old):
            threads.append(replace(thread_target(work), text=work.title))
    if not (notes or items or threads):
        writer.advice.append(
            "Nothing is left of a branch that has ended, and nothing is stale or has expired."
        )
    return [*map(note_target, notes), *(item_target(item, writer.evidence.user) for item in items), *threads]


def _still_blocked(state: State, answers: Sequence[Item]) -> list[str]:
    advice = []
    for answer in answers:
        for task in state.waiting_for(state.facts[item_id(answer, "")]):
            advice.append(
                f"Still blocked: {item_target(task)}. If this frees it, save `--pending {short(task.id)}`."
            )
    return advice
