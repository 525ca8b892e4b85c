"""Telling quickly which of many short texts, the hints, a text holds. Most hold none."""

from collections.abc import Iterable
from functools import lru_cache

_WORDS_ONLY = bytes(byte if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))
_REMEMBERED_WORDS = 50_000


class Hints:
    """A text can hold a hint only if one of its words holds the hint's letters, and words recur."""

    def __init__(self, hints: Iterable[str]) -> None:
        self._letters = [(max(_words(hint.encode()), key=len).decode(), hint) for hint in hints]
        self.in_word = lru_cache(_REMEMBERED_WORDS)(self._in_word)

    def _in_word(self, word: bytes) -> list[str]:
        spelled = word.decode()
        return [hint for letters, hint in self._letters if letters in spelled]


class Spelling:
    """A text in ASCII, with one character for each of its own, so that positions carry over."""

    def __init__(self, text: str, hints: Hints) -> None:
        self.plain = text.encode("ascii", "replace")
        lowered = self.plain.lower()
        self.folded = lowered.decode()
        self.spaced = b" %s " % lowered.translate(_WORDS_ONLY)
        self.words = set(self.spaced.split())
        possible = set().union(*filter(None, map(hints.in_word, self.words)))
        self.hints = [hint for hint in sorted(possible) if hint in self.folded]


def _words(text: bytes) -> list[bytes]:
    return text.translate(_WORDS_ONLY).split()
