"""Rendering the private pages. In what people and agents wrote, a tag is text and nothing is loaded."""

import re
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
from onward.model.text import one_line, printable
from onward.model.times import ago, from_iso
from onward.model.wording import label
from onward.site import build
from onward.site.markdown import highlight

_SIGNS_OF_MARKDOWN = re.compile(r"(?m)^(?:#{1,6} \S|```)|\*\*\w|`\w[^`\n]{0,200}`")
_WEB_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_SHORTEST_STEM = 4


def fill(template: str, path: str, **values: Any) -> bytes:
    """One page. Its links are relative to its path, so that none holds the secret."""
    root = "../" * path.count("/")
    page = _templates().get_template(template).render({"root": root, "now": f"{root}now/", **values})
    return page.encode(errors="replace")


def assets() -> dict[str, bytes]:
    """The site's own assets and the viewer's, by their paths."""
    paths = ("assets/viewer.css", "assets/viewer.js")
    return build.assets() | {path: files("onward.site.viewer").joinpath(path).read_bytes() for path in paths}


def markdown(text: str) -> Markup:
    """A reply, a plan or a note."""
    return Markup(_parser().render(printable(text)))


def prompt(text: str) -> Markup:
    """What a user typed. It is often a pasted log, whose spacing markdown would lose."""
    if _SIGNS_OF_MARKDOWN.search(text):
        return markdown(text)
    return Markup('<p class="typed">{}</p>').format(printable(text))


def inline(text: str) -> Markup:
    """A line in which only `code` is markup."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def marked(content: str, terms: Sequence[str]) -> Markup:
    """Text, or HTML from this module, with the words of a search marked."""
    html = escape(content)
    longest_first = sorted(terms, key=len, reverse=True)
    words = "|".join(_pattern(term) for term in longest_first if " " not in term)
    if not words:
        return html

    def mark(text: re.Match[str]) -> str:
        parts = re.split(f"(?i)((?:{words})+)", normalize("NFC", unescape(text[0])))
        escaped = [str(escape(part)) for part in parts]
        escaped[1::2] = [f"<mark>{hit}</mark>" for hit in escaped[1::2]]
        return "".join(escaped)

    return Markup(re.sub(r"(?:^|(?<=>))[^<>]+", mark, str(html)))


def _pattern(term: str) -> str:
    """Search finds a word by its stem, at the start of a word or of a hump in camel case."""
    if not term.isascii():
        return re.escape(term)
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
    parser.disable(["entity", "escape", "image", "lheading", "reference"])
    parser.add_render_rule("link_open", _link)
    for kind in ("em_open", "em_close", "strong_open", "strong_close"):
        parser.add_render_rule(kind, _emphasis)
    return parser


def _link(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Only a link to the web leads anywhere. Agents also link to files, which are not served."""
    address = str(tokens[at].attrs["href"])
    if _WEB_ADDRESS.match(address):
        return f'<a href="{escape(address)}" rel="noreferrer">'
    return f'<a title="{escape(address)}">'


def _emphasis(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Underscores stay, as in `__init__.py`."""
    markup = tokens[at].markup
    return markup if "_" in markup else renderer.renderToken(tokens, at, options, env)


@cache
def _templates() -> Environment:
    environment = build.environment("onward.site.viewer", finalize=_printable)
    environment.filters.update(
        age=_age,
        clock=_clock,
        host=title_of,
        inline=inline,
        label=label,
        markdown=markdown,
        marked=marked,
        one_line=one_line,
        prompt=prompt,
        short=short,
    )
    return environment


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _seconds(moment: str | float) -> float:
    return from_iso(moment) if isinstance(moment, str) else moment


def _age(moment: str | float | None) -> str:
    return ago(_seconds(moment), time.time()) if moment else ""


def _clock(moment: str | float | None, layout: str = "%d %b %Y, %H:%M") -> str:
    return time.strftime(layout, time.localtime(_seconds(moment))) if moment else ""
