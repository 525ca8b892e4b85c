"""Telling whether a text holds some of a handoff's words, however it has stored them."""

import re

from onward.model.handoff import Handoff

# Text is compared by runs of letters and digits, which escaping, markup and cutting leave as they were.
_RUN = 32
_SHORTEST = 8
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


def runs_of(handoff: Handoff) -> set[str]:
    """The runs of letters by which a handoff's words are known."""
    texts = [handoff.summary, handoff.because]
    texts += [edit.text for edit in handoff.edits]
    texts += [row.summary for row in handoff.rows]
    for item in handoff.items:
        texts += [item.name, item.detail]
    runs: set[str] = set()
    for line in "\n".join(texts).split("\n"):
        letters = _letters(line)
        if len(letters) >= _SHORTEST:
            runs.update(letters[start : start + _RUN] for start in range(0, len(letters) - _RUN, _RUN))
            runs.add(letters[-_RUN:])
    return runs


def holds(text: str, runs: set[str]) -> bool:
    """Whether any of these runs is in the text."""
    letters = _letters(text)
    return any(run in letters for run in runs)


def _letters(text: str) -> str:
    if text.isascii():  # as most of an index is, and this way is much faster
        return text.encode().translate(None, _NOT_LETTERS).decode().lower()
    return re.sub(r"[\W_]+", "", text).casefold()
