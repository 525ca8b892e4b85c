"""`onward close`: retire notes, items and notices, by id or name, or all that a branch left."""

from onward.actions.save.draft import REDACTED, as_text, as_texts, clean_line, holds_secret, refuse_long
from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Saved, Writer, writing
from onward.model.branches import ends_with_branch
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import Item
from onward.model.record import replace
from onward.model.state import OpenItem
from onward.project.root import Folder, open_project
from onward.project.standing import standing
from onward.redact import redact_answer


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
    """Close these, a branch's work, or what has ended by itself. If one name is unknown, none is closed.

    What is closed stays in the log and in search. For a question, `because` is the answer.
    """
    if not (names or as_text(branch, "branch") or stale):
        raise UsageError("There is nothing to close", "give an id or a name from the briefing")
    because = as_text(because, "because")
    refuse_long(*as_texts(names, "the names"), because)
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
        if answer != because or holds_secret(because):
            writer.advice.append(REDACTED)
        reason = clean_line(answer)
        answers = [Item(kind="answer", name=question, detail=reason) for question in asked if reason]
        return writer.write(replace(writer.blank(), because=reason, items=answers), targets)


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
    branches = standing(writer.project, writer.state, writer.now)
    targets: list[Target] = []
    items: list[OpenItem] = []
    for ended in branches.ended:
        targets += map(note_target, ended.notes)
        items += ended.items
    targets += [item_target(item, writer.evidence.user) for item in [*items, *branches.expired]]
    if not targets:
        writer.advice.append("Nothing is left of a branch that has ended, and nothing has expired.")
    return targets
