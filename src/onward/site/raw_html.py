"""Telling the HTML in a markdown file from placeholders such as `<source>`, which a page shows as text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape, unescape

import nh3
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from onward.documents.table_write import HINT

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
_COMMENT_OR_TAG = re.compile(rf"<!--.*?(?:-->|\Z)|<(?:(/?)([A-Za-z][^\s/<>]*+)({_REST_OF_TAG}))?", re.DOTALL)
_OWN_COMMENT = re.compile(rf"<!-- onward (?:\d{{8}}T|added |dive )|{re.escape(HINT)}")

Place = tuple[int, int]  # a token's number, and an offset in its content


def block_of_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown's rule for a block of HTML, except that the markdown after a placeholder is still read."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    tag = _COMMENT_OR_TAG.match(line)
    if not tag or state.is_code_block(start):
        return False
    if line.startswith("<!--") or (tag[2] and _may_open_block(state, tag, state.bMarks[start])):
        return html_block(state, start, end, silent)
    if not tag[2] or tag[0] != line or not re.fullmatch(r"[\w-]+", tag[2]):
        return False
    if not silent:  # a tag on a line of its own, as around the parts of a prompt
        state.push("paragraph_open", "p", 1)
        text = state.push("inline", "", 0)
        text.content, text.children = line, []
        state.push("paragraph_close", "p", -1)
        state.line = start + 1
    return True


def show_placeholders(tokens: Sequence[Token], has_image: Callable[[str], object]) -> None:
    """Turn into text each tag that is not markup, and each image that the site lacks. Comments are shown."""
    raw = [each for token in tokens for each in token.children or [token] if each.type.startswith("html_")]
    paragraphs = {id(child): id(token) for token in tokens for child in token.children or ()}
    markup = set(sorted(_markup(raw, [paragraphs.get(id(token), 0) for token in raw]))[:MAX_RAW_TAGS])
    for number, token in enumerate(raw):
        if token.type == "html_inline" and (number, 0) not in markup and not token.content.startswith("<!--"):
            token.type = "text"
            continue

        def shown(found: re.Match[str], number: int = number) -> str:
            if found[0].startswith("<!--"):
                is_own = _OWN_COMMENT.match(found[0])
                return "" if is_own else f'<span class="html-comment">{escape(found[0])}</span>'
            if (number, found.start()) not in markup:
                return escape(found[0])
            is_absent = found[2].lower() == "img" and not has_image(attribute(found[3], "src"))
            return absent_image(attribute(found[3], "alt")) if is_absent else found[0]

        token.content = _COMMENT_OR_TAG.sub(shown, token.content)


def absent_image(description: str) -> str:
    """What stands in for an image that is remote, missing or private."""
    label = escape(description or "image")
    return f'<span class="absent-image" title="This image is not part of the site">{label}</span>'


def attribute(html: str, name: str) -> str:
    """The value of the first attribute of this name."""
    found = re.search(rf"""(?i)\s{name}\s?=\s?(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", html)
    return unescape("".join(found.groups(""))) if found else ""


def _may_open_block(state: StateBlock, tag: re.Match[str], position: int) -> bool:
    name = tag[2].lower()
    if name not in TAGS:
        return False
    last_ends = state.env.setdefault("last_ends", {})
    if name not in last_ends:
        last_ends[name] = max(
            (end.start() for end in re.finditer(rf"(?i)</{name}\s*>", state.src)), default=-1
        )
    return last_ends[name] >= position or _needs_no_end(name, tag[3])


def _needs_no_end(name: str, rest: str) -> bool:
    return name in _STANDS_ALONE or (name in _NEEDS_ATTRIBUTE and _NEEDS_ATTRIBUTE[name] in rest.lower())


def _markup(raw: Sequence[Token], paragraphs: Sequence[int]) -> Iterator[Place]:
    """The tags that are closed, or need not be. One that a paragraph opens must close in it."""
    opened: dict[str, list[Place]] = defaultdict(list)
    for number, token in enumerate(raw):
        for found in _COMMENT_OR_TAG.finditer(token.content):
            name, place = (found[2] or "").lower(), (number, found.start())
            if name not in TAGS or not found[3]:
                continue
            if found[1]:
                while opened[name]:
                    start = opened[name].pop()
                    if paragraphs[start[0]] in (0, paragraphs[number]):
                        yield from (start, place)
                        break
                continue
            opened[name].append(place)
            if _needs_no_end(name, found[3]) or (name in _END_IS_OPTIONAL and not paragraphs[number]):
                yield place
