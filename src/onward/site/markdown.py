"""GitHub's markdown, rendered to HTML in which nothing can run or load from outside."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import escape, unescape
from itertools import pairwise
from typing import Any

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import STANDARD_TYPES

from onward.model.record import Record
from onward.site.raw_html import TAGS, absent_image, attribute, block_of_html, show_placeholders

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
    "li": {"id"},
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
    "span": {"html-comment", "absent-image", *STANDARD_TYPES.values()},
}
_FORCED = {"input": {"type": "checkbox", "disabled": ""}}


class Section(Record):
    """The plain text under one heading."""

    level: int  # 0 before the first heading
    anchor: str
    heading: str
    blocks: list[str]

    @property
    def text(self) -> str:
        return " ".join(self.blocks)


class RenderedMarkdown(Record):
    """A rendered markdown file."""

    html: str
    title: str  # its first top-level heading, if it has one
    opening: str  # its first paragraph, as plain text
    sections: Sequence[Section]


def render_markdown(text: str, link: Resolve, image: Resolve) -> RenderedMarkdown:
    """Render a file. Every address in it passes through `link` or `image`."""
    parser, env = _parser(), {"image": image}
    tokens = parser.parse(text, env)
    show_placeholders(tokens, image)
    html = _sanitised(parser.renderer.render(tokens, parser.options, env), link, image)
    sections = _sections(tokens)
    titles = [section.heading for section in sections if section.level == 1]
    title = titles[0] if titles else ""
    return RenderedMarkdown(html=html, title=title, opening=_opening(tokens), sections=sections)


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
    parser.use(anchors_plugin, max_level=6, permalink=True, permalinkSymbol="#", permalinkSpace=False)
    parser.block.ruler.at("html_block", block_of_html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.add_render_rule("image", _image)
    parser.add_render_rule("front_matter", _front_matter)
    return parser


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    address = str(tokens[at].attrs["src"])
    if env["image"](address):
        return renderer.image(tokens, at, options, env)
    return absent_image(_plain(tokens[at]))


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


def _sections(tokens: Sequence[Token]) -> list[Section]:
    sections = [Section(level=0, anchor="", heading="", blocks=[])]
    for at, token in enumerate(tokens):
        title = _html_title(token.content) if token.type == "html_block" else ""
        if token.type == "heading_open":
            anchor, heading = str(token.attrs.get("id", "")), _plain(tokens[at + 1])
            sections.append(Section(level=int(token.tag[1]), anchor=anchor, heading=heading, blocks=[]))
        elif title:
            sections.append(Section(level=1, anchor="", heading=title, blocks=[_plain(token)]))
        elif token.content and tokens[at - 1].type != "heading_open":
            sections[-1].blocks.append(_plain(token))
    return [section for section in sections if section.heading or section.text]


def _html_title(html: str) -> str:
    """What an `<h1>` in this HTML says, or else how it describes its logo."""
    parts = re.split(r"(?i)</?h1\b[^<>]*>", html, maxsplit=2)
    if len(parts) == 1:
        return ""
    heading = parts[1]
    title = _without_tags(re.sub(r'<span class="absent-image"[^<]*', "", heading))
    if not title.strip():
        title = attribute(heading, "alt") or _without_tags(heading)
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
