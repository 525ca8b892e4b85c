"""Regular expressions that are compiled at their first use, since a hook seldom needs any."""

from __future__ import annotations

import re
from collections.abc import Iterator
from re import Match, Pattern

ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_NEXT_FIELD = r"""[;,&][A-Za-z_][\w.-]{0,30}+=(?![=\s"']|$)|&&|\|\||</"""
_QUOTED = r"""(?P<quote>\"{3}(?!")|\\?["'`])(?P<quoted>(?:(?!(?P=quote))(?:[^\n\\]|\\.))++)(?P=quote)"""
_BARE = rf"""(?P<bare>(?:[^\s"'`\\”’，。;,&|<]++|(?!{_NEXT_FIELD})[;,&|<]|\\(?![nrt"'\s]))++)"""
# A quoted value, perhaps inside JSON, or else one that runs to the next space or field.
VALUE = rf"""(?:{_QUOTED}|[“‘]?(?:\\?["'])?{_BARE})"""
READS_A_SECRET = (  # a command that takes one from its standard input
    r"(?:sudo -k?S|chpasswd|passwd|[^\n|]{0,100}?(?:--pass\w+-(?:stdin|fd)|--with-token|secret (?:put|set)))"
)
_LONG_MATCH = 120


class _Compiled(dict[str, "Pattern[str]"]):
    def __missing__(self, expression: str) -> Pattern[str]:
        self[expression] = re.compile(expression, re.ASCII)
        return self[expression]


COMPILED = _Compiled()


def matches_at(hint: str, expression: str, text: str, folded: str) -> Iterator[Match[str]]:
    """The matches that begin where the hint occurs in the lower-case text."""
    match_at, position = COMPILED[expression].match, folded.find(hint)
    while position >= 0:
        if match := match_at(text, position):
            yield match
        position = folded.find(hint, resume_after(match) if match else position + 1)


def resume_after(match: Match[str]) -> int:
    """A short match may hold another. Searching a long one again would be quadratic."""
    return match.end() if match.end() - match.start() > _LONG_MATCH else match.start() + 1


def value_span(match: Match[str]) -> tuple[int, int]:
    """Where the `VALUE` of a match is, without its quotes or the punctuation after it."""
    if match["quoted"]:
        return match.span("quoted")
    start = match.start("bare")
    return start, start + len(match["bare"].rstrip(".,;:)]}>").removesuffix("**"))
