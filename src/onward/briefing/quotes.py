"""How a briefing words what people wrote in their own documents."""

from collections.abc import Iterator, Sequence
from itertools import product

from onward.model.reports import NEXT, NOW, TO_DO, WORK, Quote
from onward.model.text import clip, size
from onward.model.times import ago
from onward.model.wording import fit, inert

# The bytes that each item may have in each round. A round reaches every part before the next begins.
_FIRST_ITEM = 200
_LATER_ITEM = 140
_SHORTEST = 40
_SEPARATOR = " | "


def quote_text(quote: Quote, limit: int, *, now: float) -> str:
    """Text that lives elsewhere, and where. A document that was read by heading gets a line for each part."""
    opening = f"From {fit(quote.source, 70)}{_age(quote, now)}:"
    if not quote.parts and not quote.text:
        return opening.removesuffix(":")
    if not quote.parts:
        return f"{opening} {fit(quote.text, limit - size(opening) - 1)}"
    parts = [[inert(text) for text in part] for part in quote.parts]
    whole = _block(opening, parts)
    if size(whole) <= limit:
        return whole
    text = _block(opening, _shortened(parts, limit - size(opening) - size(" …")))
    return text if text.endswith("…") else f"{text} …"


def quote_headline(quote: Quote, limit: int) -> str:
    """`HANDOFF.md: Next: Add jitter. Blocked: The gateway is down.`"""
    firsts = {label: items[0] for label, *items in quote.parts if label in WORK}
    if NEXT in firsts or len(firsts) > 2:
        firsts.pop(TO_DO, None)
    headline = f"{fit(quote.source.rpartition('/')[2], 30)}:"
    while len(firsts) > 1 and (limit - size(headline)) // len(firsts) < _SHORTEST:
        if NOW in firsts and NEXT in firsts:
            del firsts[NOW]
        else:
            firsts.popitem()
    shares: dict[str, str] = {}
    room = limit - size(headline)
    # The shortest goes first, and leaves what it does not need to the others.
    for label in sorted(firsts, key=lambda label: size(firsts[label])):
        share = min(room // (len(firsts) - len(shares)), _LATER_ITEM) - size(f" {label}: .")
        text = fit(firsts[label], share).rstrip(":;,")
        if not text.endswith(tuple(".!?…。")):
            text += "."
        shares[label] = f" {label}: {text}"
        room -= size(shares[label])
    return headline + "".join(shares[label] for label in firsts)


def session_note_text(note: Quote, limit: int, *, now: float) -> str:
    """A session note's title, and where to read it."""
    opening = f"Session note{_age(note, now)}: "
    closing = f" ({fit(note.source, 100)})"
    return opening + fit(note.text, max(limit - size(opening + closing), _SHORTEST)) + closing


def _age(quote: Quote, now: float) -> str:
    return f", {ago(quote.time, now)}" if quote.time is not None else ""


def _block(opening: str, parts: Sequence[Sequence[str]]) -> str:
    lines = [f"{label}: {_SEPARATOR.join(items)}" for label, *items in parts if items]
    return "\n  ".join([opening, *lines])


def _shortened(parts: Sequence[Sequence[str]], room: int) -> list[list[str]]:
    """As much of the parts as fits. Each is a label and then its items, so its first item is at place 1."""
    kept = [[part[0]] for part in parts]
    for number, place, most in _turns(parts, room):
        part, taken = parts[number], kept[number]
        if place >= len(part) or place > len(taken):
            continue
        overhead = len(_SEPARATOR) if place > 1 else size(f"\n  {part[0]}: ")
        spent = size(taken[place]) + overhead if place < len(taken) else 0
        allowed = min(most, room + spent - overhead)
        text = clip(part[place], allowed)
        if allowed >= min(_SHORTEST, size(part[place])) and size(text) + overhead > spent:
            room -= size(text) + overhead - spent
            taken[place : place + 1] = [text]
    return kept


def _turns(parts: Sequence[Sequence[str]], room: int) -> Iterator[tuple[int, int, int]]:
    """Which part's item is next, its place, and the bytes that it may have.

    The start of each part comes first, the work before the rest; then more items; then more of each item.
    """
    work = [number for number, part in enumerate(parts) if part[0] in WORK]
    rest = [number for number in range(len(parts)) if number not in work]
    first = min(_FIRST_ITEM, max(room // max(len(work), 1) - 12, _SHORTEST))
    deepest = max(map(len, parts))
    rounds = (
        (work, range(1, 2), first),
        (work, range(2, 4), _LATER_ITEM),
        (rest, range(1, 2), _FIRST_ITEM),
        (work, range(1, 2), 3 * _FIRST_ITEM),
        (work, range(2, 7), 2 * _LATER_ITEM),
        (work + rest, range(2, deepest), _LATER_ITEM),
    )
    for numbers, places, most in rounds:
        for place, number in product(places, numbers):
            yield number, place, most
    for number in work + rest:
        for place in range(1, len(parts[number])):
            yield number, place, room
