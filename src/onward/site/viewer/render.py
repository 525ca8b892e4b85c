"""Rendering the private pages. In what people and agents wrote, a tag is text and nothing is loaded."""

import re
import shlex
import time
from collections.abc import Sequence
from functools import cache
from html import unescape
from importlib.resources import files
from typing import Any
from unicodedata import normalize

from jinja2 import Environment
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from onward.hosts.registry import title_of
from onward.model.ids import short
from onward.model.text import one_line
from onward.model.times import ago, from_iso
from onward.model.wording import label
from onward.site import build
from onward.site.exact import keep_text
from onward.site.markdown import highlight

_WEB_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_SHORTEST_STEM = 4


def fill(template: str, path: str, **values: Any) -> bytes:
    """One page. Its links are relative to its path, so that none holds the secret."""
    return build.fill(_templates(), template, path, {"now": "../" * path.count("/") + "now/", **values})


def assets() -> dict[str, bytes]:
    """The site's own assets and the viewer's, by their paths."""
    paths = ("assets/viewer.css", "assets/viewer.js")
    return build.assets() | {path: files("onward.site.viewer").joinpath(path).read_bytes() for path in paths}


def markdown(text: str) -> Markup:
    """A reply or a plan."""
    return Markup(_parser().render(text, {"link": _WEB_ADDRESS.match}))


def inline(text: str) -> Markup:
    """Text as typed, in which `code` is set apart and keeps its backticks."""
    return Markup(re.sub(r"`[^`\n]+`", r"<code>\g<0></code>", str(escape(text))))


def marked(content: str, terms: Sequence[str]) -> Markup:
    """Text, or HTML from this module, with the words of a search marked."""
    html = escape(content)
    longest_first = sorted(terms, key=len, reverse=True)
    words = "|".join(_pattern(term) for term in longest_first if " " not in term)
    if not words:
        return html

    def mark(text: re.Match[str]) -> str:
        parts = re.split(f"(?i)((?:{words})+)", unescape(text[0]))
        escaped = [str(escape(part)) for part in parts]
        escaped[1::2] = [f"<mark>{hit}</mark>" for hit in escaped[1::2]]
        return "".join(escaped)

    return Markup(re.sub(r"(?:^|(?<=>))[^<>]+", mark, str(html)))


def _pattern(term: str) -> str:
    """Search finds a word by its stem, at the start of a word or of a hump in camel case."""
    if not term.isascii():
        return f"{re.escape(term)}|{re.escape(normalize('NFD', term))}"
    start = r"(?:(?<![a-z0-9])|(?-i:(?=[A-Z])))"
    if len(term) < _SHORTEST_STEM:
        return rf"{start}{re.escape(term)}s?(?-i:(?![a-z]))"
    stem = term[: max(len(term) - 3, _SHORTEST_STEM)]
    return rf"{start}(?:{re.escape(term)}|{re.escape(stem)})(?-i:[a-z]*)"


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "highlight": lambda code, name, _: highlight(code, name)}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    # Each of these would drop characters from a path, a log or a piece of code.
    parser.disable(["entity", "image", "lheading", "reference"])
    parser.use(keep_text)
    parser.add_render_rule("link_open", _link)
    return parser


def _link(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Only a link to the web leads anywhere. Agents also link to files, which are not served."""
    address = str(tokens[at].attrs["href"])
    if _WEB_ADDRESS.match(address):
        return f'<a href="{escape(address)}" rel="noreferrer">'
    return "<a>"


@cache
def _templates() -> Environment:
    environment = build.environment("onward.site.viewer")
    environment.filters.update(
        age=_age,
        clock=_clock,
        host=title_of,
        inline=inline,
        label=label,
        markdown=markdown,
        marked=marked,
        one_line=one_line,
        shell=shlex.quote,
        short=short,
    )
    return environment


def _seconds(moment: str | float) -> float:
    return from_iso(moment) if isinstance(moment, str) else moment


def _age(moment: str | float | None) -> str:
    return ago(_seconds(moment), time.time()) if moment else ""


def _clock(moment: str | float | None, layout: str = "%d %b %Y, %H:%M") -> str:
    return time.strftime(layout, time.localtime(_seconds(moment))) if moment else ""
