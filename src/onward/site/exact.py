"""Keeping rendered text true to its source: Markdown eats no character, and invisible ones are marked."""

import re
from collections.abc import Sequence
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from onward.documents.table import split_cells

# Listed, since Unicode's own categories differ between versions of Python.
_INVISIBLE = (
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
# What emoji and some scripts are spelled with: a joiner or a selector after a visible character of theirs.
_SPELLING = f"(?<=[^\0-\x7f])(?<!{_INVISIBLE})(?:\ufe0f\u200d?|[\ufe0e\u200c\u200d])"
_TAG = '<(?:[^>"]|"[^"]*")*+>'
_EMPHASIS = ("em", "strong", "s")
_LISTS = ("bullet_list_open", "ordered_list_open")


def mark_invisible(html: str) -> str:
    """Wrap each invisible character, so that the style sheet shows its code and it reorders nothing."""
    if not re.search(_INVISIBLE, html):
        return html

    def marked(found: re.Match[str]) -> str:
        character = found["invisible"]
        if not character:
            return found[0]
        written = "&#13;" if character == "\r" else character  # a browser would make it a line feed
        return f'<bdi data-invisible="U+{ord(character):04X}">{written}</bdi>'

    return re.sub(f"{_TAG}|{_SPELLING}|(?P<invisible>{_INVISIBLE})", marked, html)


def keep_text(parser: MarkdownIt) -> None:
    """A plug-in that shows as written what only looks like markup, as in globs, paths, sums and diffs.

    The environment's `link` says where an address leads. One that leads nowhere is shown beside its link.
    """
    parser.core.ruler.after("block", "keep_blocks", _keep_blocks)
    parser.core.ruler.before("text_join", "keep_inline", _keep_inline)


def _keep_blocks(state: StateCore) -> None:
    """Show as source a diff, and a table with a row that is too long. Keep the numbers of a list."""
    lines = state.src.split("\n")
    groups: list[list[Token]] = []  # each a top-level block, or lists that touch one another
    for token in state.tokens:
        touches_list = groups and groups[-1][0].type in _LISTS and token.type in _LISTS
        if token.level == 0 and token.nesting >= 0 and not touches_list:
            groups.append([])
        groups[-1].append(token)
        if token.type == "list_item_open" and token.info:
            token.attrs["value"] = token.info
    state.tokens[:] = []
    for group in groups:
        spans = [token.map for token in group if token.map]
        if any(_would_lose_text(token, lines) for token in group):
            start, end = spans[0][0], max(span[1] for span in spans)
            source = "\n".join(lines[start:end]).rstrip()
            state.tokens.append(Token("code_block", "code", 0, map=[start, end], content=source))
        else:
            state.tokens.extend(group)
    for before, token in pairwise(state.tokens):
        if before.type in ("td_open", "th_open"):
            token.content = token.content.replace("|", "\\|")


def _would_lose_text(token: Token, lines: Sequence[str]) -> bool:
    if token.type == "table_open" and token.map:
        widths = [len(split_cells(line)) for line in lines[token.map[0] : token.map[1]]]
        return max(widths) > widths[0]
    return token.type == "bullet_list_open" and token.markup == "+"


def _keep_inline(state: StateCore) -> None:
    for block in state.tokens:
        if not block.children:
            continue
        tokens = [token for token in block.children if token.content or token.type != "text"]
        opened = []
        block.children = []
        for place, token in enumerate(tokens):
            block.children.append(token)
            if token.info == "escape":
                token.content = token.markup
            elif token.nesting == 1:
                opened.append(place)
            elif token.nesting == -1 and opened:
                start = opened.pop()
                if token.tag in _EMPHASIS and not _is_emphasis(tokens, start, place):
                    _make_text(tokens[start])
                    _make_text(token)
                elif token.tag == "a" and _is_index(tokens, start, state):
                    address = state.md.normalizeLinkText(str(tokens[start].attrs["href"]))
                    tokens[start].markup, token.markup = "[", f"]({address})"
                    _make_text(tokens[start])
                    _make_text(token)
                elif token.tag == "a":
                    block.children += _link_notes(tokens[start], state)


def _is_emphasis(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Whether a pair of marks stands around words, unlike those in `2*60*1000` or `src/**/*.ts`."""
    before = tokens[start - 1].content[-1:] if start else ""
    after = tokens[end + 1].content[:2] if end + 1 < len(tokens) else ""
    first, last = tokens[start + 1], tokens[end - 1]
    if re.match(r"(?a)[\w/\\.*]", before) or re.match(r"(?a)[\w/*]|\.\w", after):
        return False
    if first.type == "text" and first.content.startswith((*"./,*", "' ", "',", '" ', '",')):
        return False
    if last.type == "text" and last.content.endswith(tuple("/*")):
        return False
    is_one_word = end - start == 2 and first.type == "text" and " " not in first.content
    return not ("_" in tokens[start].markup and is_one_word)


def _is_index(tokens: Sequence[Token], start: int, state: StateCore) -> bool:
    """Whether a link is really code, such as `handlers[name](request)`."""
    link = tokens[start]
    follows_name = start and re.match(r"(?a)[\w\]]", tokens[start - 1].content[-1:])
    is_plain = not link.markup and not link.attrs.get("title")
    return bool(follows_name) and is_plain and not state.env["link"](str(link.attrs["href"]))


def _make_text(token: Token) -> None:
    token.type = "text"
    token.content = token.markup
    token.tag = ""
    token.nesting = 0


def _link_notes(link: Token, state: StateCore) -> list[Token]:
    """What a link says that its words do not: its title, and an address that cannot be followed."""
    address = str(link.attrs.get("href", ""))
    notes = []
    if link.markup not in ("autolink", "linkify") and not state.env["link"](address):
        notes.append(state.md.normalizeLinkText(address))
    if link.attrs.get("title"):
        notes.append(str(link.attrs["title"]))
    return [Token("text", "", 0, content=f" ({note})") for note in notes if note]
