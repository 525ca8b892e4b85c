"""Telling whether a text holds some of a handoff's words, however it has stored them."""

import re

from onward.model.handoff import Handoff

# Text is compared by runs of letters and digits, which escaping, markup and cutting leave as they were.
_RUN = 32
_SHORTEST = 8
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())


def words_of(handoff: Handoff) -> str:
    """All that a handoff says, a text to a line."""
    texts = [handoff.summary, handoff.because]
    texts += [edit.text for edit in handoff.edits]
    texts += [row.summary for row in handoff.rows]
    for item in handoff.items:
        texts += [item.name, item.detail]
    return "\n".join(texts)


def runs_of(handoff: Handoff) -> set[str]:
    """The runs of letters by which a handoff's words are known."""
    runs: set[str] = set()
    for line in words_of(handoff).split("\n"):
        letters = letters_of(line)
        if len(letters) >= _SHORTEST:
            runs.update(letters[start : start + _RUN] for start in range(0, len(letters) - _RUN, _RUN))
            runs.add(letters[-_RUN:])
    return runs


def holds(text: str, runs: set[str]) -> bool:
    """Whether any of these runs is in the text."""
    letters = letters_of(text)
    return any(run in letters for run in runs)


def letters_of(text: str) -> str:
    """A text's letters and digits, without their case."""
    letters = text.encode(errors="replace").translate(None, _NOT_LETTERS).decode()  # faster than a pattern
    if not letters.isascii():
        letters = re.sub(r"[^\x00-\x7f](?<!\w)", "", letters)
    return letters.casefold()
