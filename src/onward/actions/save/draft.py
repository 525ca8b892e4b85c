"""What an agent asks to have saved, checked and redacted."""

from collections.abc import Iterable, Sequence

from onward.core.errors import OnwardError, UsageError
from onward.core.handoff import MAX_BYTES, Item, item_id
from onward.core.kinds import KINDS
from onward.core.record import Record
from onward.core.redact import redact
from onward.core.text import one_line, printable, size

Pairs = Sequence[tuple[str, str]]


class Draft(Record):
    """A handoff before onward has added its evidence."""

    summary: str = ""
    agent: str = ""
    items: Sequence[Item] = ()
    closes: Sequence[str] = ()  # ids or names, as typed
    redacted: bool = False


def make_draft(summary: str, agent: str, items: Sequence[Item], closes: Sequence[str]) -> Draft:
    """Refuse what cannot be saved, and make the rest safe to store."""
    texts = [summary, agent, *closes, *(text for item in items for text in (item.name, item.detail))]
    refuse_oversized(sum(map(size, texts)))
    draft = Draft(
        summary=redact(printable(summary).strip()),
        agent=_clean(agent),
        items=_without_repeats(map(_clean_item, items)),
        closes=closes,
        redacted=any(redact(text) != text for text in map(printable, texts)),
    )
    if not (draft.summary or draft.items or draft.closes):
        raise UsageError("There is nothing to save", 'give a summary, or an item such as --active "TASK"')
    return draft


def refuse_oversized(length: int) -> None:
    """Refuse a handoff of so many bytes if that is over the limit."""
    if length > MAX_BYTES:
        raise OnwardError(
            f"This handoff is {length - MAX_BYTES:,} bytes over the limit of {MAX_BYTES >> 10} KiB, so "
            "nothing was saved",
            "put the details in a file and name that file in the summary",
        )


def _clean(text: str) -> str:
    # Before and after joining the lines, since either can be what makes a secret recognisable.
    return redact(one_line(redact(text)))


def _clean_item(item: Item) -> Item:
    name, detail = _clean(item.name), _clean(item.detail)
    what, needed = KINDS[item.kind].noun, "reason" if item.status == "blocked" else KINDS[item.kind].detail
    if not name:
        raise UsageError(f"A {what} is empty", "give it some text, or leave it out")
    if needed and not detail:
        raise UsageError(
            f"The {item.status + ' ' if item.status else ''}{what} {name!r} has no {needed}", "give one"
        )
    return Item(kind=item.kind, name=name, status=item.status, detail=detail)


def _without_repeats(items: Iterable[Item]) -> list[Item]:
    """The last word on each item. A task may be both active and blocked, but not both open and done."""
    by_id: dict[str, Item] = {}
    for item in items:
        earlier = by_id.get(key := item_id(item, ""))
        if earlier and earlier.status != item.status and "done" in (earlier.status, item.status):
            raise UsageError(
                f"The task {item.name!r} is both {earlier.status} and {item.status}", "choose one"
            )
        by_id[key] = item
    return list(by_id.values())
