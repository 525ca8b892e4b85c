"""Secrets that a fixed form gives away: URLs, cookies, SQL and pipes."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from onward.redact import Finding
from onward.redact.names import LIKELY, PASSWORD
from onward.redact.patterns import COMPILED, READS_A_SECRET, VALUE, matches_at, value_span
from onward.redact.verdict import LITERAL, is_secret

_URL = (
    r"""://(?:[^\s/:\["']{0,100}+:(?!\d{2,5}[/?,)]|\$\{?\w*PORT)(?P<password>[^\s"'`]{1,200}?)@(?![^\s/@]{0,60}@)[\w\[$]"""
    r"|(?P<user>[\w-]{20,200}+)(?::x-oauth-basic|:)?@)"
)
# For each hint: what is found there, and its form.
_PHRASES = {
    "://": ("password in a URL", _URL),
    "cookie": ("cookie", r"""(?i:cookie)["']?(?::| =| )[ "']{0,3}(?P<jar>[\w.-]{1,60}+=[^\n"'`]++)"""),
    "identified ": ("password", r"(?i:identified (?:with \w{1,40} )?by (?:password )?)" + VALUE),
    "echo ": ("password", rf"echo (?:-n )?{VALUE} ?\| ?{READS_A_SECRET}"),
}


def find(text: str, folded: str, hint: str) -> Iterator[Finding]:
    name, expression = _PHRASES[hint]
    for match in matches_at(hint, expression, text, folded):
        for start, end in _secrets(match):
            yield start, end, name


def _secrets(match: Match[str]) -> Iterator[tuple[int, int]]:
    text, part = match.string, match.lastgroup
    if part == "jar":
        cookies = COMPILED[r"(?<![\w.-])(?!_g)[\w.-]++=([^\s;\\]+)"].finditer(text, *match.span(part))
        strength, spans = LIKELY, [cookie.span(1) for cookie in cookies]
    elif part in ("quoted", "bare"):
        strength, spans = PASSWORD, [value_span(match)] if not _is_prose(match) else []
    else:
        strength, spans = PASSWORD if part == "password" else LIKELY, [match.span(part or 0)]
    yield from ((start, end) for start, end in spans if is_secret(text[start:end], strength, LITERAL))


def _is_prose(match: Match[str]) -> bool:
    """Unless it is shouted or its value quoted, "identified by" is English rather than SQL."""
    return not match[0].startswith(("echo", "IDENTIFIED")) and match["quote"] not in ("'", '"')
