"""`onward close`: retire notes, items and notices, by id or name, or all that a branch left."""

from onward.actions.save.arguments import text, texts
from onward.actions.save.draft import REDACTED, clean_line, redaction_advice, refuse_long
from onward.actions.save.lookup import Target, item_target, note_target
from onward.actions.save.writing import Saved, Writer, writing
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import Item
from onward.model.record import replace
from onward.model.standing import ends_with_branch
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
    if not (names or text(branch, "branch") or stale):
        raise UsageError("There is nothing to close", "give an id or a name from the briefing")
    refuse_long(*texts(names, "the names"), because := text(because, "because"))
    with writing(open_project(project), session, host) as writer:
        targets = [
            *writer.find_all(names),
            *(_on_branch(writer, branch) if branch else ()),
            *(_stale(writer) if stale else ()),
        ]
        if dry_run or not targets:
            return writer.preview(targets)
        # Only a question that was named is answered: the reason for closing a branch answers nothing.
        asked = {
            each.text for name in names if (each := writer.finder.find_open(name)) and each.kind == "question"
        }
        answer = redact_answer(because, "?\n".join([*asked, ""]))
        writer.advice += redaction_advice(because) if answer == because else [REDACTED]
        reason = clean_line(answer)
        answers = [Item(kind="answer", name=name, detail=reason) for name in sorted(asked) if reason]
        return writer.write(replace(writer.blank(), because=reason, items=answers), targets)


def _on_branch(writer: Writer, branch: str) -> list[Target]:
    state = standing(writer.project, writer.state, writer.now).named
    work = [fact for fact in state.facts.values() if ends_with_branch(fact)]
    targets = [
        *(note_target(note) for note in state.notes.values() if note.branch == branch),
        *(item_target(fact, writer.evidence.user) for fact in work if fact.branch == branch),
    ]
    if not targets:
        others = sorted({*(note.branch for note in state.notes.values()), *(f.branch for f in work)} - {""})
        fix = f"use one of {', '.join(others[:8])}" if others else "see `onward resume` for what is"
        raise OnwardError(f"No work is open on branch {branch!r}", fix)
    return targets


def _stale(writer: Writer) -> list[Target]:
    here = standing(writer.project, writer.state, writer.now)
    facts = [*(fact for ended in here.ended for fact in ended.items), *here.expired]
    targets = [
        *(note_target(note) for ended in here.ended for note in ended.notes),
        *(item_target(fact, writer.evidence.user) for fact in facts),
    ]
    if not targets:
        writer.advice.append("Nothing is left of a branch that has ended, and nothing has expired.")
    return targets
