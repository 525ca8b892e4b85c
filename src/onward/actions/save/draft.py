"""What an agent asks to have saved, checked and redacted."""

import time
from collections.abc import Iterable, Sequence

from onward.actions.save.until import read_until
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import MAX_BYTES, Item, item_id
from onward.model.ids import named_id
from onward.model.kinds import KINDS
from onward.model.record import Record, replace
from onward.model.text import one_line, printable, size
from onward.redact import redact, redact_answer, redact_name

REDACTED = "Something that looked like a secret was redacted."


class Draft(Record):
    """A handoff before onward has added its evidence."""

    summary: str = ""
    agent: str = ""
    items: Sequence[Item] = ()
    closes: Sequence[str] = ()  # ids or names, as typed
    advice: Sequence[str] = ()


def make_draft(
    summary: str,
    agent: str,
    items: Sequence[Item],
    closes: Sequence[str],
    *,
    scope: str = "",
    until: str = "",
    order: Sequence[str] = (),
) -> Draft:
    """Refuse what cannot be saved, and make the rest safe to store."""
    texts = [summary, agent, *(text for item in items for text in (item.name, item.detail))]
    refuse_long(*texts, *closes)
    cleaned = _in_order(_without_repeats(map(_clean_item, items)), order)
    draft = Draft(
        summary=clean_note(summary),
        agent=clean_line(agent),
        items=_with_end(_with_scope(cleaned, scope), until),
        closes=closes,
        advice=redaction_advice(*texts) or [REDACTED] * any(map(_has_lost_its_detail, items)),
    )
    if not (draft.summary or draft.items or draft.closes):
        raise UsageError("There is nothing to save", 'give a summary, or an item such as --active "TASK"')
    if scope == "branch" and not any(item.scope for item in draft.items):
        draft.advice = [*draft.advice, "--scope is for constraints, and this save has none."]
    return draft


def refuse_long(*texts: str) -> None:
    """Refuse at once texts that no handoff can hold."""
    if sum(map(size, texts)) > MAX_BYTES:
        raise oversized()


def oversized(excess: int = 0) -> OnwardError:
    """The error for a handoff that is too large, by so many bytes if that is known."""
    by = f"{excess:,} bytes " if excess else ""
    return OnwardError(
        f"This handoff is {by}over the limit of {MAX_BYTES >> 10} KiB, so nothing was saved",
        "put the details in a file and name that file in the summary",
    )


def redaction_advice(*texts: str) -> list[str]:
    """A sentence if any of the texts holds a secret."""
    return [REDACTED] if any(redact(text) != text for text in map(printable, texts)) else []


def clean_note(text: str) -> str:
    """A summary as it is stored."""
    return redact(printable(text).strip())


def clean_line(text: str) -> str:
    """A reason or role as it is stored."""
    # Before and after joining the lines, since either can be what makes a secret recognisable.
    return redact(one_line(redact(text)))


def clean_detail(text: str, name: str) -> str:
    """An item's reason or state. One word may be the very secret that the item's name speaks of."""
    return clean_line(redact_answer(text, f"{name}?") if len(text.split()) == 1 else text)


def clean_name(text: str) -> str:
    """An item's name as it is stored. Names that differ only in a secret stay apart."""
    return redact_name(one_line(redact_name(text)))


def _has_lost_its_detail(item: Item) -> bool:
    return clean_detail(item.detail, item.name) != clean_line(item.detail)


def _clean_item(item: Item) -> Item:
    name, detail = clean_name(item.name), clean_detail(item.detail, item.name)
    what, needed = KINDS[item.kind].noun, "reason" if item.status == "blocked" else KINDS[item.kind].detail
    if not name:
        raise UsageError(f"A {what} is empty", "give it some text, or leave it out")
    if needed and not detail:
        raise UsageError(
            f"The {item.status + ' ' if item.status else ''}{what} {name!r} has no {needed}", "give one"
        )
    return Item(kind=item.kind, name=name, status=item.status, detail=detail)


def _without_repeats(items: Iterable[Item]) -> list[Item]:
    """The last of each repeated item. A task may be both active and blocked, but not both open and done."""
    by_id: dict[str, Item] = {}
    for item in items:
        earlier = by_id.get(key := item_id(item, ""))
        if earlier and earlier.status != item.status and "done" in (earlier.status, item.status):
            raise UsageError(
                f"The task {item.name!r} is both {earlier.status} and {item.status}", "choose one"
            )
        by_id[key] = item
    return list(by_id.values())


def _in_order(items: list[Item], order: Sequence[str]) -> list[Item]:
    """Sort: the goal, the tasks that `order` names, the active ones, and then the rest as they came."""
    keys = dict.fromkeys(named_id("t", clean_name(name)) for name in order)
    places = {key: place for place, key in enumerate(keys)}
    return sorted(
        items,
        key=lambda item: (
            item.kind != "goal",
            places.get(item_id(item, ""), len(places)),
            item.status != "active",
        ),
    )


def _with_scope(items: list[Item], scope: str) -> list[Item]:
    if scope not in ("", "project", "branch"):
        raise UsageError(f"There is no scope {scope[:60]!r}", "use branch or project")
    is_narrow = scope == "branch"
    return [replace(item, scope=scope) if is_narrow and item.kind == "constraint" else item for item in items]


def _with_end(items: list[Item], typed: str) -> list[Item]:
    if not typed:
        return items
    until = read_until(typed, time.time())
    if not any(KINDS[item.kind].expires for item in items):
        raise UsageError(
            "--until ends constraints, platforms and crons, and this save has none",
            "add one, or leave it out",
        )
    return [replace(item, until=until) if KINDS[item.kind].expires else item for item in items]
