"""GitHub's markdown, rendered to HTML in which nothing can run or load from outside."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import unescape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin

from onward.model.record import Record
from onward.site.highlight import TOKEN_CLASSES, highlight
from onward.site.raw_html import TAGS, absent_image, attribute, block_of_html, show_placeholders

Resolve = Callable[[str], str | None]  # an address as written, to one that works in the site, if any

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
    "span": {"html-comment", "absent-image", *TOKEN_CLASSES},
}
_FORCED = {"input": {"type": "checkbox", "disabled": ""}}


class Section(Record):
    """The plain text under one heading."""

    level: int  # 0 before the first heading
    anchor: str
    heading: str
    text: str


class Document(Record):
    """A rendered markdown file."""

    html: str
    title: str  # its first top-level heading, if it has one
    opening: str  # its first paragraph, as plain text
    sections: Sequence[Section]


def render_markdown(text: str, link: Resolve, image: Resolve) -> Document:
    """Render a file. Every address in it passes through `link` or `image`."""
    parser, env = _parser(), {"image": image}
    tokens = parser.parse(text, env)
    show_placeholders(tokens, image)
    html = _sanitised(parser.renderer.render(tokens, parser.options, env), link, image)
    sections = _sections(tokens)
    title = next((section.heading for section in sections if section.level == 1), "")
    paragraphs = (
        tokens[at + 1] for at, token in enumerate(tokens) if token.tag == "p" and token.nesting > token.level
    )
    opening = next((text for text in map(_plain, paragraphs) if re.sub(r"<[^<>]*>", "", text)), "")
    return Document(html=html, title=title, opening=opening, sections=sections)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": lambda code, language, _: highlight(code, language)})
    parser.use(gfm_plugin, front_matter=True)
    parser.use(anchors_plugin, max_level=6, permalink=True, permalinkSymbol="#", permalinkSpace=False)
    parser.block.ruler.at("html_block", block_of_html, {"alt": ["paragraph", "reference", "blockquote"]})
    rules: dict[str, Callable[..., str]] = {"image": _image, "front_matter": _front_matter}
    for kind, rule in rules.items():
        parser.add_render_rule(kind, rule)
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
            return link(value) if name == "href" else image(value) if name == "src" else value
        except Exception as error:  # nh3 would swallow it
            failures.append(error)
            return None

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


def _sections(tokens: Sequence[Token]) -> list[Section]:
    groups: list[tuple[Section, list[str]]] = [(Section(level=0, anchor="", heading="", text=""), [])]
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            anchor, heading = str(token.attrs.get("id", "")), _plain(tokens[at + 1])
            groups.append((Section(level=int(token.tag[1]), anchor=anchor, heading=heading, text=""), []))
        elif token.type == "html_block" and (title := _html_title(token.content)):
            groups.append((Section(level=1, anchor="", heading=title, text=""), [_plain(token)]))
        elif token.content and tokens[at - 1].type != "heading_open":
            groups[-1][1].append(_plain(token))
    for section, texts in groups:
        section.text = " ".join(texts)
    return [section for section, _ in groups if section.heading or section.text]


def _html_title(html: str) -> str:
    """What an `<h1>` in this HTML says, or else how it describes its logo."""
    heading = "".join(re.split(r"(?i)</?h1\b[^<>]*>", html, maxsplit=2)[1:2])
    words = _without_tags(re.sub(r'<span class="absent-image"[^<]*', "", heading)).split()
    return " ".join(words or (attribute(heading, "alt") or _without_tags(heading)).split())


def _without_tags(html: str) -> str:
    return unescape(re.sub(r"<[^<>]*>", " ", html))


def _plain(token: Token) -> str:
    if token.type == "html_block":
        text = _without_tags(token.content)
    elif token.children is None:
        text = token.content
    else:
        kept = ("text", "code_inline", "softbreak", "hardbreak")
        text = "".join(
            child.content or " " * (child.tag == "br") for child in token.children if child.type in kept
        )
    return " ".join(text.split())
