"""GitHub's markdown, rendered to HTML in which nothing can run or load from outside."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import escape, unescape
from itertools import count
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin

from onward.core.record import Record
from onward.site.highlight import TOKEN_CLASSES, highlight

Resolve = Callable[[str], str | None]  # an address as written, to one that works in the site, if any

MAX_RAW_TAGS = 10_000  # parsing HTML is quadratic in its depth

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# Not these, which are more often placeholders, as in `<time>`, or could pose as the page's own parts.
_TAGS = (nh3.ALLOWED_TAGS | {"input", "picture", "section", "source", "tfoot"}) - {
    *("area", "article", "aside", "data", "footer", "header", "map", "nav", "time"),
}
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
_COMMENT_OR_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(?:/?([A-Za-z][^\s/<>]*))?", re.DOTALL)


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
    parser, env = _parser(), {"image": image, "tags": count()}
    tokens = parser.parse(text, env)
    html = _sanitised(parser.renderer.render(tokens, parser.options, env), link, image)
    sections = _sections(tokens)
    title = next((section.heading for section in sections if section.level == 1), "")
    paragraphs = (
        tokens[at + 1] for at, token in enumerate(tokens) if token.tag == "p" and token.nesting > token.level
    )
    opening = next(filter(None, map(_plain, paragraphs)), "")
    return Document(html=html, title=title, opening=opening, sections=sections)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": lambda code, language, _: highlight(code, language)})
    parser.use(gfm_plugin, front_matter=True)
    parser.use(anchors_plugin, max_level=6, permalink=True, permalinkSymbol="#", permalinkSpace=False)
    rules: dict[str, Callable[..., str]] = {
        "html_block": _raw_html,
        "html_inline": _raw_html,
        "image": _image,
        "front_matter": _front_matter,
    }
    for kind, rule in rules.items():
        parser.add_render_rule(kind, rule)
    return parser


def _raw_html(_: RendererHTML, tokens: Sequence[Token], at: int, _options: Any, env: Any) -> str:
    """An agent reads comments and tags such as `<name>`, so the page shows them instead of dropping them."""

    def visible(match: re.Match[str]) -> str:
        if match[0].startswith("<!--"):
            return f'<span class="html-comment">{escape(match[0])}</span>'
        is_markup = (match[1] or "").lower() in _TAGS and next(env["tags"]) < MAX_RAW_TAGS
        return match[0] if is_markup else escape(match[0])

    return _COMMENT_OR_TAG.sub(visible, tokens[at].content)


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    address = str(tokens[at].attrs["src"])
    if env["image"](address):
        return renderer.image(tokens, at, options, env)
    label = escape(_plain(tokens[at]) or "image")
    return f'<span class="absent-image" title="This image is not part of the site">{label}</span>'


def _front_matter(_: RendererHTML, tokens: Sequence[Token], at: int, *__: Any) -> str:
    code = highlight(tokens[at].content, "yaml")
    return f'<details class="front-matter"><summary>Front matter</summary><pre>{code}</pre></details>'


def _sanitised(html: str, link: Resolve, image: Resolve) -> str:
    failures: list[Exception] = []

    def resolved(_tag: str, attribute: str, value: str) -> str | None:
        try:
            return link(value) if attribute == "href" else image(value) if attribute == "src" else value
        except Exception as error:  # nh3 would swallow it
            failures.append(error)
            return None

    clean = nh3.clean(
        html,
        tags=_TAGS,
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
        elif token.content and tokens[at - 1].type != "heading_open":
            groups[-1][1].append(_plain(token))
    for section, texts in groups:
        section.text = " ".join(texts)
    return [section for section, _ in groups if section.heading or section.text]


def _plain(token: Token) -> str:
    if token.type == "html_block":
        text = unescape(re.sub(r"<[^<>]*>", " ", token.content))
    elif token.children is None:
        text = token.content
    else:
        kept = ("text", "code_inline", "softbreak", "hardbreak")
        text = "".join(
            child.content or " " * (child.tag == "br") for child in token.children if child.type in kept
        )
    return " ".join(text.split())
