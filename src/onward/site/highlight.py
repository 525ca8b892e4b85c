"""Colouring code."""

from functools import cache
from html import escape

import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import STANDARD_TYPES

TOKEN_CLASSES = set(STANDARD_TYPES.values())
MAX_CHARACTERS = 20_000  # some lexers are quadratic
MAX_LINE = 1_000

_FORMATTER = HtmlFormatter(nowrap=True)


def highlight(code: str, language: str) -> str:
    """Code as HTML: coloured if its language is known and it is of ordinary size, else plain."""
    lexer = _lexer(language.lower())
    if not lexer or len(code) > MAX_CHARACTERS or max(map(len, code.split("\n"))) > MAX_LINE:
        return escape(code)
    return pygments.highlight(code, lexer, _FORMATTER)


@cache
def _lexer(language: str) -> Lexer | None:
    return get_lexer_by_name(language, stripnl=False) if language in _languages() else None


@cache
def _languages() -> set[str]:
    """Built-in lexers only, since plug-ins differ between machines."""
    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
