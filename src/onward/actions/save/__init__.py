"""`onward save`: write one handoff, and retire what it carries on."""

from collections.abc import Sequence

from onward.actions.save.advice import about_goals, about_items
from onward.actions.save.arguments import Pairs, pairs, text, texts
from onward.actions.save.draft import Draft, make_draft
from onward.actions.save.evidence import gather_evidence
from onward.actions.save.lookup import Target, note_target
from onward.actions.save.steps import past_goals, resolve_items
from onward.actions.save.succession import continued_notes
from onward.actions.save.writing import Saved, Writer, writing
from onward.checks.summary import advise
from onward.model.errors import UsageError
from onward.model.handoff import Handoff, Item
from onward.model.ids import short
from onward.model.record import replace
from onward.model.state import State
from onward.project.config import load_config
from onward.project.root import Folder, open_project
from onward.project.standing import standing
from onward.sessions.endings import taken_over

__all__ = ["Saved", "save"]


def save(
    summary: str = "",
    *,
    project: Folder = ".",
    agent: str = "",
    session: str = "",
    host: str = "",
    active: Sequence[str] = (),
    pending: Sequence[str] = (),
    done: Sequence[str] = (),
    blocked: Pairs = (),
    decided: Sequence[str] = (),
    rejected: Pairs = (),
    constraints: Sequence[str] = (),
    platforms: Pairs = (),
    crons: Pairs = (),
    verify: str = "",
    closes: Sequence[str] = (),
    goal: str = "",
    questions: Sequence[str] = (),
    findings: Sequence[str] = (),
    scope: str = "project",
    until: str = "",
    keep: bool = False,
    order: Sequence[str] = (),
) -> Saved:
    """Save what has changed. What is left out stays as it was.

    New tasks follow one another as active, pending, blocked, unless `order` lists their names otherwise.
    """
    items = [
        *_items("goal", [goal] if text(goal, "goal") else []),
        *_items("task", texts(pending, "pending"), "pending"),
        *_items("task", texts(active, "active"), "active"),
        *_detailed("task", pairs(blocked, "blocked"), "blocked"),
        *_items("task", texts(done, "done"), "done"),
        *_items("decision", texts(decided, "decided")),
        *_detailed("rejected", pairs(rejected, "rejected")),
        *_items("finding", texts(findings, "findings")),
        *_items("question", texts(questions, "questions")),
        *_items("constraint", texts(constraints, "constraints")),
        *_detailed("platform", pairs(platforms, "platforms")),
        *_detailed("cron", pairs(crons, "crons")),
        *_items("verify", [verify] if text(verify, "verify") else []),
    ]
    draft = make_draft(
        text(summary, "summary"),
        text(agent, "agent"),
        items,
        texts(closes, "closes"),
        scope=text(scope, "scope").strip().lower(),
        until=text(until, "until"),
        order=texts(order, "order"),
    )
    found = open_project(project)
    if draft.summary and not draft.agent and load_config(found).require_agent:
        raise UsageError("This project asks each note for a role", "add one, such as --agent implementer")
    evidence = gather_evidence(found, draft.summary, is_work=bool(draft.summary or draft.items))
    if not evidence.branch and any(item.scope for item in draft.items):
        raise UsageError("--scope branch needs a branch, and none is checked out", "switch to one first")
    with writing(found, text(session, "session"), text(host, "host"), evidence) as writer:
        return _write(writer, draft, keep=keep)


def _items(kind: str, names: Sequence[str], status: str = "") -> list[Item]:
    return [Item(kind=kind, name=name, status=status) for name in names]


def _detailed(kind: str, given: Sequence[tuple[str, str]], status: str = "") -> list[Item]:
    return [Item(kind=kind, name=name, status=status, detail=detail) for name, detail in given]


def _write(writer: Writer, draft: Draft, *, keep: bool) -> Saved:
    targets = writer.find_all(draft.closes)
    if not (draft.summary or draft.items or targets):
        return Saved(handoff=None, advice=writer.advice)
    stands = standing(writer.project, writer.state, writer.now)
    shown, past = stands.named, past_goals(writer, stands, draft.items)
    items, replaced = resolve_items(writer, shown, draft.items, past)
    handoff = replace(writer.blank(), agent=draft.agent, summary=draft.summary, items=items, past_goals=past)
    targets += [*replaced, *(() if keep else _implied_targets(writer, shown, handoff))]
    writer.advice += [*about_items(writer.state, handoff, targets), *draft.advice]
    if handoff.summary:
        writer.advice += advise(handoff.summary, load_config(writer.project))
    saved = writer.write(handoff, targets)
    return replace(saved, advice=[*saved.advice, *about_goals(writer.state, handoff)])


def _implied_targets(writer: Writer, state: State, handoff: Handoff) -> list[Target]:
    """Notes that this one carries on or whose rows were deleted, and unsaved work that it took over."""
    author = writer.author
    shown = () if author.unattended else author.shown if author.id else state.notes
    notes = continued_notes(state, handoff, shown)
    for key in writer.documents.deleted:
        if key in state.notes and state.notes[key].branch == handoff.branch:
            notes.append(state.notes[key])
            writer.advice.append(
                f"The row of note [{short(key)}] was deleted by hand, so the note is closed."
            )
    sessions = taken_over(writer.project, state, author, handoff, writer.now)
    return [*map(note_target, notes), *(Target(id=key, kind="unsaved session", text="") for key in sessions)]
