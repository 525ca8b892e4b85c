"""Telling the HTML in a markdown file from placeholders such as `<source>`, which a page shows as text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape, unescape
from typing import NamedTuple

import nh3
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from onward.documents.table import HINT

MAX_RAW_TAGS = 10_000  # parsing HTML is quadratic in its depth

# Not these, which are more often placeholders, as in `<time>`, or could pose as the page's own parts.
TAGS = (nh3.ALLOWED_TAGS | {"input", "picture", "section", "source", "tfoot"}) - {
    *("area", "article", "aside", "data", "footer", "header", "map", "nav", "time"),
}
_STANDS_ALONE = ("br", "hr", "wbr")
# What each has when it is meant as markup.
_NEEDS_ATTRIBUTE = {
    "img": "src",
    "source": "src",
    "input": "check",
    "col": "=",
    "a": "name=",
    "div": "align=",
}
_END_IS_OPTIONAL = ("p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "tfoot", "colgroup")
_REST_OF_TAG = r"""(?:[^<>"]++|"[^"]*+"){0,60}+>|[^<>]*>|"""
_COMMENT_OR_TAG = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?:(?P<slash>/?)(?P<name>[A-Za-z][^\s/<>]*+)(?P<rest>{_REST_OF_TAG}))?", re.DOTALL
)
_OWN_COMMENT = re.compile(rf"<!-- onward (?:\d{{8}}T|added |dive )|{re.escape(HINT)}")


class _Raw(NamedTuple):
    """A token of HTML."""

    token: Token
    paragraph: int | None  # the number of the one that it stands in; None for a block


class _Place(NamedTuple):
    """Where a tag begins."""

    token: int  # its number among those of HTML
    offset: int


def block_of_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown's rule for a block of HTML, except that the markdown after a placeholder is still read."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    tag = _COMMENT_OR_TAG.match(line)
    if not tag or state.is_code_block(start):
        return False
    if line.startswith("<!--") or (tag["name"] and _may_open_block(state, tag, state.bMarks[start])):
        return html_block(state, start, end, silent)
    if not tag["name"] or tag[0] != line or not re.fullmatch(r"[\w-]+", tag["name"]):
        return False
    if not silent:  # a tag on a line of its own, as around the parts of a prompt
        state.push("paragraph_open", "p", 1)
        text = state.push("inline", "", 0)
        text.content = line
        text.children = []
        state.push("paragraph_close", "p", -1)
        state.line = start + 1
    return True


def show_placeholders(tokens: Sequence[Token], has_image: Callable[[str], object]) -> None:
    """Turn into text each tag that is not markup, and each image that the site lacks. Comments are shown."""
    raw = []
    for number, token in enumerate(tokens):
        if token.type == "html_block":
            raw.append(_Raw(token, paragraph=None))
        raw += [_Raw(child, number) for child in token.children or () if child.type == "html_inline"]
    markup = set(sorted(_markup(raw))[:MAX_RAW_TAGS])

    def shown(number: int, found: re.Match[str]) -> str:
        if _OWN_COMMENT.match(found[0]):
            return ""
        if found[0].startswith("<!--"):
            return f'<span class="html-comment">{escape(found[0])}</span>'
        if _Place(number, found.start()) not in markup:
            return escape(found[0])
        if found["name"].lower() == "img" and not has_image(attribute(found["rest"], "src")):
            return absent_image(attribute(found["rest"], "alt"))
        return found[0]

    for number, (token, _) in enumerate(raw):
        is_text = _Place(number, 0) not in markup and not token.content.startswith("<!--")
        if token.type == "html_inline" and is_text:
            token.type = "text"
        else:
            token.content = _COMMENT_OR_TAG.sub(partial(shown, number), token.content)


def absent_image(description: str) -> str:
    """What stands in for an image that is remote, missing or private."""
    label = escape(description or "image")
    return f'<span class="absent-image" title="This image is not part of the site">{label}</span>'


def attribute(html: str, name: str) -> str:
    """The value of the first attribute of this name."""
    found = re.search(rf"""(?i)\s{name}\s?=\s?(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", html)
    return unescape("".join(found.groups(""))) if found else ""


def _may_open_block(state: StateBlock, tag: re.Match[str], position: int) -> bool:
    name = tag["name"].lower()
    if name not in TAGS:
        return False
    last_ends = state.env.setdefault("last_ends", {})
    if name not in last_ends:
        ends = [end.start() for end in re.finditer(rf"(?i)</{name}\s*>", state.src)]
        last_ends[name] = max(ends, default=-1)
    return last_ends[name] >= position or _needs_no_end(name, tag["rest"])


def _needs_no_end(name: str, rest: str) -> bool:
    return name in _STANDS_ALONE or (name in _NEEDS_ATTRIBUTE and _NEEDS_ATTRIBUTE[name] in rest.lower())


def _markup(raw: Sequence[_Raw]) -> Iterator[_Place]:
    """The tags that are closed, or need not be. One that a paragraph opens must close in it."""
    opened: dict[str, list[_Place]] = defaultdict(list)
    for number, (token, paragraph) in enumerate(raw):
        for found in _COMMENT_OR_TAG.finditer(token.content):
            name = (found["name"] or "").lower()
            if name not in TAGS or not found["rest"]:
                continue
            place = _Place(number, found.start())
            if found["slash"]:
                while opened[name]:
                    start = opened[name].pop()
                    if raw[start.token].paragraph in (None, paragraph):
                        yield from (start, place)
                        break
                continue
            opened[name].append(place)
            if _needs_no_end(name, found["rest"]) or (name in _END_IS_OPTIONAL and paragraph is None):
                yield place
