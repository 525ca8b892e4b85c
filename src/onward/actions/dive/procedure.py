"""The dive's steps: the default ones, and those that a project's CONTINUITY.md lists."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote

from onward.documents.line_scanner import Outline, outline
from onward.documents.quote import DIVE_MARKER, is_dive_procedure, tells_of_work
from onward.model.record import Record
from onward.model.text import one_line, size

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

FILE_NAME = "CONTINUITY.md"
MAX_BYTES = 64 * 1024
PROJECT_FILES = (
    "README.md",
    "AGENTS.md",
    "CLAUDE.md",
    "SOUL.md",
    "IDENTITY.md",
    "USER.md",
    "TOOLS.md",
    "COLLABORATION.md",
)
MARKER = "<!-- onward dive runs the steps that it knows by name, reads linked files, and quotes the rest. -->"
DEFAULT_TEXT = f"""\
# Continuity dive

{MARKER}

Follow these steps only when asked for a dive, by hand or with `onward dive [TOPIC]`.
Low usage is no reason to stop or shorten it. If a step fails, say so and go on.

1. **Usage.** Report how much of each allowance is left (`onward usage`).
2. **Repository state.** Look at the branch, the uncommitted changes and the latest commits.
3. **Project frame.** Read the outline and opening of those that exist:
   {", ".join(PROJECT_FILES)}.
4. **Session notes.** Read the most recent ones.
5. **Site.** List the mirror site's rooms, and whether they have drifted (`onward mirror --check`).
6. **Search.** Search past sessions and decisions for the topic, else for the open tasks (`onward search`).
7. **Working summary.** Sum up what is under way, blocked, decided and next (`onward resume`).
"""

# A step is onward's own if its name, without filler, is one of these. "Check disk usage" is not.
_NAMES = {
    "usage": r"(?:token |model )?(?:usage|quotas?|allowances?|rate limits?)"
    r"(?: budget| limits| status| allowance)?|token budget",
    "repository": r"(?:repo(?:sitory)?|git|work(?:ing)? tree|branch)"
    r"(?: state| status| log| history| changes| commits)*|commits|re ?orient|orient(?:ation)?",
    "frame": r"(?:project )?frame(?: files)?|project (?:docs|documents|context|overview)",
    "notes": r"(?:session )?notes",
    "site": r"(?:mirror|site|mirror site|workshop|workshop site)(?: s)?(?: rooms| pages| drift)?",
    "search": r"(?:memory )?(?:search|query|recall)"
    r"(?: memory| history| sessions| decisions| topic| transcripts)*",
    "summary": r"(?:working |state |status )?summary|summari[sz]e(?: state| findings| work)?|sum"
    r"|open (?:work|tasks)|saved state|briefing|handoffs?",
}
_FILLER = frozenset(
    """
    a again all and any at brief briefly build check compact concise confirm create current earlier examine
    few final finally first form get give inspect last latest list load local look most newest over own past
    previous prior produce public quick quickly read recent relevant report reread review run scan short
    show skim the then this three through two up verify view write your yourself
    """.split()  # noqa: SIM905
)
# What follows one of these says when or how, unless nothing comes before it: "Re-orient to the repository".
_PREPOSITION = r"\b(?:about|after|before|by|for|from|if|in|of|on|to|under|using|when|with)\b"
_COMMANDS = {
    "onward usage": "usage",
    "onward mirror --check": "site",
    "onward resume": "summary",
    "onward search": "search",
}
_NUMBERED = r"(?i)(?:step )?\d{1,3}[.):] *"
# Word processors and chat windows put these where markdown needs a space.
_WIDE_SPACES = dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000), " ")


class DiveStep(Record):
    """One numbered step."""

    kind: str  # a key of _NAMES, or "text"
    title: str
    text: str
    links: Sequence[str] = ()  # targets that are not web addresses, as written
    named: Sequence[str] = ()  # what may be a file: code spans, and words that end in .md
    query: str = ""  # what follows `onward search`


class Procedure(Record):
    """Steps, and what the file says around them."""

    steps: Sequence[DiveStep]
    remarks: str = ""


def parse(text: str) -> Procedure | None:
    """The procedure in a text. None if it is something else, such as a ledger or a log."""
    if size(text) > MAX_BYTES:
        return None
    text = text.translate(_WIDE_SPACES)
    document = outline(text)
    lines = [line.rstrip() for line in document.lines]
    references: dict[str, object] = {}  # the parser collects the definitions of links here
    tokens = _parser().parse(text, references)
    spans = _numbered_headings(document) or _numbered_items(tokens)
    steps = []
    taken: set[int] = set()
    for span in spans:
        steps.append(_step(lines[span.start : span.stop], references))
        taken.update(span)
    if not _is_procedure(document, steps):
        return None
    stock = DEFAULT_TEXT.split("\n")
    remarks = [line for number, line in enumerate(lines) if number not in taken and line not in stock]
    return Procedure(steps=steps, remarks="\n".join(remarks).strip())


def default_steps() -> list[DiveStep]:
    """The seven steps that `dive --write` writes."""
    titles = re.findall(r"\*\*(.+)\.\*\*", DEFAULT_TEXT)
    return [DiveStep(kind=_kind_named(title), title=title, text="") for title in titles]


def has_default_text(step: DiveStep) -> bool:
    """Whether a step still has onward's wording, so that quoting it would add nothing."""
    if not step.text:
        return True
    return step.text.startswith("**") and f". {one_line(step.text)} " in f"{one_line(DEFAULT_TEXT)} "


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt()


def _is_procedure(document: Outline, steps: Sequence[DiveStep]) -> bool:
    lines = [line.rstrip() for line in document.lines]
    if is_dive_procedure(lines) and (steps or any(line.startswith(DIVE_MARKER) for line in lines)):
        return True
    known = {step.kind for step in steps} - {"text"}
    is_mostly_steps = 2 * sum(len(step.text) for step in steps) > sum(map(len, lines))
    return len(known) >= 3 or (is_mostly_steps and bool(known) and not tells_of_work(document))


def _numbered_headings(document: Outline) -> list[range]:
    """The lines of each numbered section, at the highest level that has any."""
    levels = [heading.level for heading in document.headings if re.match(_NUMBERED, heading.title)]
    if not levels:
        return []
    level = min(levels)
    headings = [heading for heading in document.headings if heading.level <= level]
    ends = [heading.line for heading in headings[1:]] + [len(document.lines)]
    spans = []
    for heading, end in zip(headings, ends, strict=True):
        if re.match(_NUMBERED, heading.title):
            spans.append(range(heading.line, end))
    return spans


def _numbered_items(tokens: Sequence["Token"]) -> list[range]:
    """The lines of each item of the outermost numbered lists."""
    spans = []
    for token in tokens:
        if token.type == "list_item_open" and token.level == 1 and token.info and token.map:
            spans.append(range(*token.map))
    return spans


def _step(lines: Sequence[str], references: dict[str, object]) -> DiveStep:
    first = re.sub(_NUMBERED, "", lines[0].lstrip("# "), count=1)
    text = "\n".join([first, *(line.strip() for line in lines[1:])]).strip()
    parts = _parser().parseInline(text, references)[0].children or []
    spans = [part.content for part in parts if part.type == "code_inline"]
    name = re.split(r"[.:;,](?!\w)|[(\n]| [-–—] |\*\*", text.lstrip("*_"), maxsplit=1)[0]
    command_kind, query = _first_command(spans)
    targets = [str(part.attrs["href"]) for part in parts if part.type == "link_open"]
    prose = " ".join(part.content for part in parts if part.type == "text")
    bare = [word.strip("().,;:") for word in prose.split()]
    return DiveStep(
        kind=_kind_named(name) or command_kind or "text",
        title=one_line(name.strip("*_")),
        text=text,
        links=[unquote(url.partition("#")[0]) for url in targets if not re.match(r"#|//|\w\w+:", url)],
        named=[*spans, *(word for word in bare if word.endswith(".md"))],
        query=query,
    )


def _kind_named(name: str) -> str:
    """The kind of onward's own step that has this name, if any."""
    for phrase in re.split(_PREPOSITION, name.lower()):
        words = " ".join(word for word in re.findall(r"[^\W_]+", phrase) if word not in _FILLER)
        if words in ("", "state", "status"):  # "the state of the repository"
            continue
        for kind, pattern in _NAMES.items():
            if re.fullmatch(pattern, words):
                return kind
        break
    return ""


def _first_command(spans: Sequence[str]) -> tuple[str, str]:
    """The kind of step that the first onward command in these code spans stands for, and its query."""
    for span in spans:
        if span.startswith("onward search "):
            return "search", span.removeprefix("onward search ").removesuffix("TOPIC")
        if span in _COMMANDS:
            return _COMMANDS[span], ""
    return "", ""
