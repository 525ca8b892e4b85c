"""What people and agents wrote, as HTML. Markdown is rendered, but a tag is text and nothing is loaded."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import unescape
from typing import Any
from unicodedata import normalize

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from onward.model.text import printable
from onward.site.highlight import highlight

_SIGNS_OF_MARKDOWN = re.compile(r"(?m)^(?:#{1,6} \S|```)|\*\*\w|`\w[^`\n]{0,200}`")
_WEB_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_SHORTEST_STEM = 4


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
    if not (words := "|".join(_pattern(term) for term in sorted(terms, key=len)[::-1] if " " not in term)):
        return html

    def mark(text: re.Match[str]) -> str:
        parts = re.split(f"(?i)((?:{words})+)", normalize("NFC", unescape(text[0])))
        return "".join(f"<mark>{escape(p)}</mark>" if n % 2 else escape(p) for n, p in enumerate(parts))

    return Markup(re.sub(r"(?:^|(?<=>))[^<>]+", mark, str(html)))


def _pattern(term: str) -> str:
    """Search finds a word by its stem, at the start of a word or of a hump in camel case."""
    if not term.isascii():
        return re.escape(term)
    start = r"(?:(?<![a-z0-9])|(?-i:(?=[A-Z])))"
    if len(term) < _SHORTEST_STEM:
        return rf"{start}{re.escape(term)}s?(?-i:(?![a-z]))"
    return (
        rf"{start}(?:{re.escape(term)}|{re.escape(term[: max(len(term) - 3, _SHORTEST_STEM)])})(?-i:[a-z]*)"
    )


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "highlight": lambda code, name, _: highlight(code, name)}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    # Each of these would drop characters from a path, a log or a piece of code.
    parser.disable(["entity", "escape", "image", "lheading", "reference"])
    rules: dict[str, Callable[..., str]] = {"link_open": _link}
    rules |= dict.fromkeys(("em_open", "em_close", "strong_open", "strong_close"), _emphasis)
    for kind, rule in rules.items():
        parser.add_render_rule(kind, rule)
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
