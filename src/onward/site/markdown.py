"""GitHub's markdown, rendered to HTML in which nothing can run or load from outside.

A tag that is only a placeholder, such as `<source>`, is shown as text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from html import escape, unescape
from itertools import pairwise
from typing import Any, NamedTuple

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import STANDARD_TYPES

from onward.model.record import Record
from onward.site.exact import keep_text

Resolve = Callable[[str], str | None]  # an address as written, to one that works in the site, if any

MAX_COLOURED = 20_000  # characters; some lexers are quadratic
MAX_COLOURED_LINE = 1_000

_FORMATTER = HtmlFormatter(nowrap=True)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_ATTRIBUTES = {
    **{heading: {"id", "align"} for heading in _HEADINGS},
    **{cell: {"style", "align", "colspan", "rowspan"} for cell in ("td", "th")},
    "a": {"href", "id", "name", "title"},
    "abbr": {"title"},
    "details": {"open"},
    "div": {"align"},
    "img": {"src", "alt", "title", "width", "height"},
    "input": {"checked"},
    "li": {"id", "value"},
    "ol": {"start"},
    "p": {"align"},
    "span": {"title"},
}
_CLASSES = {
    "a": {"header-anchor", "footnote-backref"},
    "details": {"front-matter"},
    "div": {"markdown-alert", *(f"markdown-alert-{kind}" for kind in ("tip", "warning", "caution"))},
    "li": {"task-list-item"},
    "p": {"markdown-alert-title"},
    "section": {"footnotes"},
    "span": {"as-written", "absent-image", *STANDARD_TYPES.values()},
}
_FORCED = {"input": {"type": "checkbox", "disabled": ""}}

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
# An attribute that may say something, which a browser would not show.
_TELLING = re.compile(
    r"(?i)\s(?!(?:href|src|width|height|v?align|id|name|start|(?:col|row)span)\b)[\w-]+\s?="
)
_SHOWN_WHOLE = (
    "inline",
    "fence",
    "code_block",
    "html_block",
    "hr",
    "front_matter",
    "table_open",
    "heading_open",
)


class Section(Record):
    """One heading, and its source up to the next."""

    level: int  # 0 before the first heading
    anchor: str
    heading: str
    text: str


class RenderedMarkdown(Record):
    """A rendered markdown file."""

    html: str
    title: str  # its first top-level heading, if it has one
    opening: str  # its first paragraph, as plain text
    sections: Sequence[Section]
    left_out: Sequence[str]  # lines of the source that the HTML has no place for


def render_markdown(text: str, link: Resolve, image: Resolve) -> RenderedMarkdown:
    """Render a file. Every address in it passes through `link` or `image`."""
    parser, env = _parser(), {"image": image, "link": link}
    tokens = parser.parse(text, env)
    _show_placeholders(tokens, link, image)
    html = _sanitised(parser.renderer.render(tokens, parser.options, env), link, image)
    lines = re.split(r"\r\n?|\n", text)
    sections = _sections(tokens, lines)
    titles = [section.heading for section in sections if section.level == 1]
    title = titles[0] if titles else ""
    return RenderedMarkdown(
        html=html, title=title, opening=_opening(tokens), sections=sections, left_out=_left_out(tokens, lines)
    )


def highlight(code: str, language: str) -> str:
    """Code as HTML: coloured if its language is known and it is of ordinary size, else plain."""
    lexer = _lexer(language.lower())
    if not lexer or len(code) > MAX_COLOURED or max(map(len, code.split("\n"))) > MAX_COLOURED_LINE:
        return escape(code)
    return pygments.highlight(code, lexer, _FORMATTER)


@cache
def _lexer(language: str) -> Lexer | None:
    return get_lexer_by_name(language, stripnl=False) if language in _languages() else None


@cache
def _languages() -> set[str]:
    """Built-in lexers only, since plug-ins differ between machines."""
    languages: set[str] = set()
    for _name, aliases, _patterns, _types in get_all_lexers(plugins=False):
        languages.update(aliases)
    return languages


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": lambda code, language, _: highlight(code, language)})
    parser.use(gfm_plugin, front_matter=True)
    parser.use(keep_text)
    parser.use(anchors_plugin, max_level=6, permalink=True, permalinkSymbol="#", permalinkSpace=False)
    parser.block.ruler.at("html_block", _block_of_html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("front_matter", _front_matter)
    return parser


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    address = str(tokens[at].attrs["src"])
    description = f"{_plain(tokens[at])} {tokens[at].attrs.get('title', '')}".strip()
    if env["image"](address):
        return f"{renderer.image(tokens, at, options, env)} {_as_written(description)}"
    return _absent_image(description, address)


def _fence(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Whatever follows the backticks is shown, unless it only names a language."""
    info = tokens[at].info.strip()
    title = _as_written(info) if info.lower() not in _languages() else ""
    return title + renderer.fence(tokens, at, options, env)


def _front_matter(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    code = highlight(tokens[at].content, "yaml")
    return f'<details class="front-matter"><summary>Front matter</summary><pre>{code}</pre></details>'


def _sanitised(html: str, link: Resolve, image: Resolve) -> str:
    failures: list[Exception] = []

    def resolved(_tag: str, name: str, value: str) -> str | None:
        try:
            if name == "href":
                return link(value)
            if name == "src":
                return image(value)
        except Exception as error:  # nh3 would swallow it
            failures.append(error)
            return None
        return value

    clean = nh3.clean(
        html,
        tags=TAGS,
        attributes=_ATTRIBUTES,
        allowed_classes=_CLASSES,
        attribute_filter=resolved,
        set_tag_attribute_values=_FORCED,
        filter_style_properties={"text-align"},
        url_schemes={"http", "https", "mailto", "data"},
        link_rel=None,
    )
    if failures:
        raise failures[0]
    # nh3 adds forced attributes in an order that differs from run to run.
    return clean.replace(' disabled="" type="checkbox">', ' type="checkbox" disabled="">')


def _opening(tokens: Sequence[Token]) -> str:
    """The first paragraph outside any list or quotation that is more than placeholders."""
    for token, following in pairwise(tokens):
        if token.type == "paragraph_open" and token.level == 0:
            text = _plain(following)
            if re.sub(r"<[^<>]*>", "", text):
                return text
    return ""


def _sections(tokens: Sequence[Token], lines: Sequence[str]) -> list[Section]:
    by_line = {0: Section(level=0, anchor="", heading="", text="")}
    for at, token in enumerate(tokens):
        title = _html_title(token.content) if token.type == "html_block" else ""
        if token.map and token.type == "heading_open":
            anchor, heading = str(token.attrs.get("id", "")), _plain(tokens[at + 1])
            by_line[token.map[0]] = Section(level=int(token.tag[1]), anchor=anchor, heading=heading, text="")
        elif token.map and title:
            by_line[token.map[0]] = Section(level=1, anchor="", heading=title, text="")
    for start, end in pairwise([*sorted(by_line), len(lines)]):
        by_line[start].text = " ".join(" ".join(lines[start:end]).split())
    return [section for section in by_line.values() if section.text]


def _left_out(tokens: Sequence[Token], lines: Sequence[str]) -> list[str]:
    """The lines that Markdown does not show, such as links' definitions and footnotes that nothing cites."""
    shown: set[int] = set()
    for token in tokens:
        if token.map and token.type in _SHOWN_WHOLE:
            shown.update(range(*token.map))
        elif token.map and token.type == "alert_open":
            shown.add(token.map[0])
    return [line for number, line in enumerate(lines) if number not in shown and line.strip(" \t>-*")]


def _html_title(html: str) -> str:
    """What an `<h1>` in this HTML says, or else how it describes its logo."""
    parts = re.split(r"(?i)</?h1\b[^<>]*>", html, maxsplit=2)
    if len(parts) == 1:
        return ""
    heading = parts[1]
    title = _without_tags(re.sub(r'<span class="(?:absent-image|as-written)"[^<]*', "", heading))
    if not title.strip():
        title = _attribute(heading, "alt") or _without_tags(heading.partition("</span>")[0])
    return " ".join(title.split())


def _without_tags(html: str) -> str:
    return unescape(re.sub(r"<[^<>]*>", " ", html))


def _plain(token: Token) -> str:
    if token.type == "html_block":
        text = _without_tags(token.content)
    elif token.children is None:
        text = token.content
    else:
        text = "".join(_inline_text(child) for child in token.children)
    return " ".join(text.split())


def _inline_text(token: Token) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "code_inline") else ""


class _Raw(NamedTuple):
    """A token of HTML."""

    token: Token
    paragraph: int | None  # the number of the one that it stands in; None for a block


class _Place(NamedTuple):
    """Where a tag begins."""

    token: int  # its number among those of HTML
    offset: int


def _block_of_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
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


def _show_placeholders(tokens: Sequence[Token], link: Resolve, image: Resolve) -> None:
    """Turn into text each tag that is not markup, and each image that the site lacks. Comments are shown."""
    raw = []
    for number, token in enumerate(tokens):
        if token.type == "html_block":
            raw.append(_Raw(token, paragraph=None))
        raw += [_Raw(child, number) for child in token.children or () if child.type == "html_inline"]
    markup = set(sorted(_markup(raw))[:MAX_RAW_TAGS])

    def shown(number: int, found: re.Match[str]) -> str:
        if found[0].startswith("<!--"):
            return _as_written(found[0])
        if _Place(number, found.start()) not in markup:
            return escape(found[0])
        source, address = _attribute(found["rest"], "src"), _attribute(found["rest"], "href")
        if found["name"].lower() == "img" and not image(source):
            return _absent_image(_attribute(found["rest"], "alt"), source)
        if _TELLING.search(found["rest"]) or (address and not link(address)):
            return _as_written(found[0]) + found[0]
        return found[0]

    for number, (token, _) in enumerate(raw):
        is_text = _Place(number, 0) not in markup and not token.content.startswith("<!--")
        if token.type == "html_inline" and is_text:
            token.type = "text"
        else:
            token.content = _COMMENT_OR_TAG.sub(partial(shown, number), token.content)


def _as_written(source: str) -> str:
    """Source that an agent reads and a browser would hide."""
    return f'<span class="as-written">{escape(source)}</span>' if source else ""


def _absent_image(description: str, address: str) -> str:
    """What stands in for an image that is remote, missing or private."""
    opening = '<span class="absent-image" title="This image is not part of the site">'
    return f"{opening}{escape(description or 'image')}</span> {_as_written(address)}"


def _attribute(html: str, name: str) -> str:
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
