"""How a briefing words what people wrote in their own documents."""

from __future__ import annotations

from collections.abc import Sequence

from onward.model.reports import NEXT, NOW, TO_DO, WORK, Quote
from onward.model.text import clip, size
from onward.model.times import ago
from onward.model.wording import fit, inert

# The bytes that each item may have in each round. A round reaches every part before the next begins.
_FIRST_ITEM, _LATER_ITEM, _SHORTEST = 200, 140, 40
_SEPARATOR = " | "


def quote_text(quote: Quote, limit: int, *, now: float) -> str:
    """Text that lives elsewhere, and where. A document that was read by heading gets a line for each part."""
    opening = f"From {fit(quote.source, 70)}{_age(quote, now)}:"
    if not quote.parts:
        return f"{opening} {fit(quote.text, limit - size(opening) - 1)}" if quote.text else opening[:-1]
    parts = [[inert(text) for text in part] for part in quote.parts]
    if size(whole := _block(opening, parts)) <= limit:
        return whole
    text = _block(opening, _shortened(parts, limit - size(opening) - size(" …")))
    return text if text.endswith("…") else f"{text} …"


def quote_headline(quote: Quote, limit: int) -> str:
    """`HANDOFF.md: Next: Add jitter. Blocked: The gateway is down.`"""
    firsts = {part[0]: part[1] for part in quote.parts if part[0] in WORK}
    if NEXT in firsts or len(firsts) > 2:
        firsts.pop(TO_DO, None)
    headline = f"{fit(quote.source.rpartition('/')[2], 30)}:"
    while len(firsts) > 1 and (limit - size(headline)) // len(firsts) < _SHORTEST:
        del firsts[NOW if NOW in firsts and NEXT in firsts else list(firsts)[-1]]
    shares, room = {}, limit - size(headline)
    for waiting, label in enumerate(sorted(firsts, key=lambda label: size(firsts[label]))):
        share = min(room // (len(firsts) - waiting), _LATER_ITEM) - size(f" {label}: .")
        text = fit(firsts[label], share).rstrip(":;,")
        shares[label] = f" {label}: {text}{'' if text.endswith(tuple('.!?…。')) else '.'}"
        room -= size(shares[label])
    headline += "".join(shares[label] for label in firsts)
    return headline


def session_note_text(note: Quote, limit: int, *, now: float) -> str:
    """A session note's title, and where to read it."""
    opening, closing = f"Session note{_age(note, now)}: ", f" ({fit(note.source, 100)})"
    return opening + fit(note.text, max(limit - size(opening + closing), _SHORTEST)) + closing


def _age(quote: Quote, now: float) -> str:
    return f", {ago(quote.time, now)}" if quote.time is not None else ""


def _block(opening: str, parts: Sequence[Sequence[str]]) -> str:
    return "\n  ".join([opening, *(f"{label}: {_SEPARATOR.join(items)}" for label, *items in parts if items)])


def _shortened(parts: Sequence[Sequence[str]], room: int) -> list[list[str]]:
    """The start of each part, the work before the rest; then more items; then more of each item."""
    kept = [[part[0]] for part in parts]
    work = [at for at, part in enumerate(parts) if part[0] in WORK]
    rest = [at for at in range(len(parts)) if at not in work]
    first = min(_FIRST_ITEM, max(room // max(len(work), 1) - 12, _SHORTEST))
    deepest = max(map(len, parts))
    turns = [
        *((at, 1, first) for at in work),
        *((at, place, _LATER_ITEM) for place in (2, 3) for at in work),
        *((at, 1, _FIRST_ITEM) for at in rest),
        *((at, 1, 3 * _FIRST_ITEM) for at in work),
        *((at, place, 2 * _LATER_ITEM) for place in range(2, 7) for at in work),
        *((at, place, _LATER_ITEM) for place in range(2, deepest) for at in [*work, *rest]),
        *((at, place, room) for at in [*work, *rest] for place in range(1, len(parts[at]))),
    ]
    for at, place, most in turns:
        part, taken = parts[at], kept[at]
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
