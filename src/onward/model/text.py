"""Keeping other people's text harmless and short."""

import re

_CONTROLS = (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0))
_DIRECTION_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
# A copy of ASCII that a model reads, but that nobody reviewing the text sees.
_INVISIBLE_TAGS = range(0xE0000, 0xE0080)
_UNPRINTABLE: dict[int, str | None] = {
    **dict.fromkeys((*_CONTROLS, *_DIRECTION_OVERRIDES, *_INVISIBLE_TAGS, 0x200B, 0x2060, 0xFEFF)),
    **dict.fromkeys((0x0B, 0x0C, 0x85, 0x2028, 0x2029), "\n"),
}


def printable(text: str) -> str:
    """Drop escape codes and control characters other than newline and tab; replace half surrogates."""
    if text.isprintable():
        return text
    if "\x1b" in text:
        text = re.sub(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))", "", text)
    return text.translate(_UNPRINTABLE).encode(errors="replace").decode()


def one_line(text: str) -> str:
    """Make the text printable, with each run of white space as one space."""
    return " ".join(printable(text.replace("\r", " ")).split())


def size(text: str) -> int:
    """The text's length in UTF-8 bytes, which is what budgets count."""
    return len(text.encode(errors="replace"))


def clip(text: str, limit: int) -> str:
    """Cut the text to `limit` bytes, ellipsis included, between words where that loses little."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return text
    kept = encoded[: max(limit - size("…"), 0)].decode(errors="ignore")
    whole_words = kept.rpartition(" ")[0]
    if len(whole_words) > 0.8 * len(kept):
        kept = whole_words
    return kept.rstrip(" ,;") + "…"


def count(number: int, noun: str) -> str:
    """Return "1 commit" or "3 commits"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def words_in(text: str) -> set[str]:
    """A text's words in lower case. A tracker's id, such as `shop-a1b.2`, is one word."""
    return set(re.findall(r"\w+(?:[.-]\w+)*", text.casefold()))


def word_set(words: str) -> frozenset[str]:
    """A word list, written with spaces between its words."""
    return frozenset(words.split())
