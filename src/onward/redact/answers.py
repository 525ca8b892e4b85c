"""A secret that the user gives because the agent asked for it, so that its name is in another message."""

from __future__ import annotations

from collections.abc import Iterator

from onward.redact import names, verdict
from onward.redact.nearby import is_something_else
from onward.redact.patterns import COMPILED

_REQUEST = r"(?i)\?$|\b(?:paste|provide|enter|send|give|share|supply|need|tell me)\b"
_WORD = r"""[^\s"'`\x80-\U0010ffff]{6,}(?<![.,;:)])"""


def find(answer: str, question: str, *, is_lone: bool) -> Iterator[str]:
    """The answer's words that are secrets. A lone random word is one whatever was asked."""
    strength = max(_asked_for(question), names.VAGUE if is_lone else names.HARMLESS)
    for word in COMPILED[_WORD].findall(answer):
        if not is_something_else("", word, "") and verdict.is_secret(word, strength, verdict.SPOKEN):
            yield word


def _asked_for(question: str) -> int:
    """The strongest name in the sentences that ask for something. "The password hash" is none."""
    sentences = COMPILED[r"(?<=[.?!])\s+|\n"].split(question)
    words = COMPILED[r"\w[\w-]*"].findall(" ".join(filter(COMPILED[_REQUEST].search, sentences)))
    in_context = zip(words, ["", *words], [*words[1:], ""], strict=False)
    return max(
        (names.strength_of(word, before) for word, before, after in in_context if after not in names.ABOUT),
        default=names.HARMLESS,
    )
