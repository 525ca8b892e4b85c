"""What a briefing may quote of a hand-kept document, and in what order.

The word lists here only decide what gets room first. Whatever is quoted keeps its own words and stands under
its own headings, so a wrong guess costs room and never changes the meaning.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from onward.documents import line_scanner
from onward.documents.blocks import Block, read_blocks
from onward.documents.catalog import CONTINUITY, LETTER, PROSE
from onward.documents.written_times import read_day
from onward.model.excerpts import excerpt
from onward.model.reports import Passage, Quote
from onward.model.text import clip, one_line, printable
from onward.model.times import DAY
from onward.redact import redact

DIVE_MARKER = "<!-- onward dive"
DIVE_TITLE = r"(?i)# (?:.{0,80}continuity (?:dive|procedure)|(?:the )?dive(?: procedure)?$)"
READ_CHARACTERS = 400_000
_KEPT_CHARACTERS = 12_000
_QUOTE_BYTES = 1500

_WORK = (
    r"\b(?:next(?!\W?js)|^(?:right )?now|in (?:progress|flight)|wip|still running|block(?:ers?|ed|ing)"
    r"|waiting|to.?dos?|remaining|pending|outstanding|unfinished|not (?:yet )?done|what.{1,4} left|left off"
    r"|stopped at|resume|pick up|start here|get back|(?:current|active) (?:focus|task|work)"
    r"|open (?:items|tasks|work|threads)|pr[oó]xim\w+|siguientes?|pendientes?|prochaines?|n[aä]chste\w?"
    r"|prossim\w|следующ\w+)\b|下一步|待办|次の|다음"
)
_BACKGROUND = (
    r"\b(?:do not|don.t|never|avoid|leave alone|constraints?|rules|gotchas?|traps|pitfalls|known issues"
    r"|questions|goals?|status|state|position|where (?:things|we)|tl dr|session continuity)\b"
)
_PAST = r"\b(?:previous|earlier|older|archived?|superseded|historical|obsolete|template)\b"
_TICKED = r"\s*(?:[-*+]|\d+[.)]) +(?:\[[xX]\]|✅|~~[^~]+~~(?:$| ?✅))|\| ?~~[^~]+~~ ?\|"
_UNTICKED = r"\s*(?:[-*+]|\d+[.)]) +\[ \]"
_WORD = r"[^\W\d_]+"
_HEADING_WORDS = 6
_LABEL_WORDS = 4


class _Run(NamedTuple):
    """Blocks that are quoted from the first onwards. The nth has its turn at `start + n * step`."""

    blocks: Sequence[Block]
    start: float
    step: float


def document_quote(
    outline: line_scanner.Outline, path: str, kind: str, *, modified: float, skipped: Collection[int] = ()
) -> Quote | None:
    """The quote of a document, without the lines in `skipped`. One with nothing to quote may be named."""
    if is_dive_procedure(outline.lines):
        return None
    blocks = read_blocks(_beginning(outline), skipped)
    current = _current(blocks, modified)
    work, background = _starts(current)
    if path == CONTINUITY and not work and _has_steps(blocks):
        return Quote(source=path, text="")
    if kind not in (LETTER, PROSE) and not work:  # general notes
        background = [block for block in background if "continuity" in _label(block)]

    runs = [_Run(list(block.with_all_below()), start=0, step=1) for block in work]
    runs += [_Run(list(block.with_all_below()), start=1.5, step=2) for block in background]
    for block in work + background:
        # The paragraph that opens a section may say how to take the rest: "This is out of date."
        openings = [heading.children[0] for heading in block.above if heading.is_heading]
        runs.append(_Run([first for first in [blocks[0], *openings] if not first.is_heading], 0.5, 0))
    if kind == LETTER:
        runs.append(_Run(current, start=_KEPT_CHARACTERS, step=1))
    passages = _passages(runs, {block.place for block in current}, len(blocks))
    if not passages:
        return Quote(source=path, text="") if kind == PROSE and blocks else None
    text = "\n".join(excerpt(passages, _QUOTE_BYTES))
    return Quote(source=path, text=text, passages=passages, leads=bool(work) or kind == LETTER)


def is_dive_procedure(lines: Sequence[str]) -> bool:
    """Whether a document calls itself the steps of a dive."""
    has_title = any(re.match(DIVE_TITLE, line.rstrip()) for line in lines[:5])
    return has_title or any(line.startswith(DIVE_MARKER) for line in lines)


def tells_of_work(outline: line_scanner.Outline) -> bool:
    """Whether a document seems to have a part on open work."""
    work, _ = _starts(read_blocks(outline))
    return bool(work)


def is_all_ticked(text: str) -> bool:
    """Whether a document is a checklist with no box left."""
    return bool(re.search(r"(?m)^ *[-*+] \[[xX]\]", text)) and "[ ]" not in text


def plain_quote(path: str, text: str, time: float | None) -> Quote:
    """A quote of the start of a text."""
    # Cut twice, so that the last cut cannot leave half a secret that redaction would miss.
    return Quote(source=path, text=clip(redact(one_line(text[: 8 * _QUOTE_BYTES])), _QUOTE_BYTES), time=time)


def _beginning(outline: line_scanner.Outline) -> line_scanner.Outline:
    """As much as is read. A document that is all in a code block, as pasted from a chat, loses its fence."""
    lines = list(outline.lines)
    if outline.fences and line_scanner.TEXT not in outline.kinds:
        for number in outline.fences:
            lines[number] = "\n"
    return line_scanner.outline("".join(lines)[:READ_CHARACTERS])


def _current(blocks: Sequence[Block], modified: float) -> list[Block]:
    """The blocks, without ticked items and without a log's entries before its newest."""
    logs: dict[str, dict[int, float]] = defaultdict(dict)  # each entry's date or number, by its place
    for block in blocks:
        numbered = re.match(r"(?i)#+\W*(?:session|day|entry|update) #?(\d{1,6})\b(?!-)", block.text)
        day = None
        if block.is_heading or re.match(r"\W{0,6}\d{4}-", block.text):
            day = read_day(block.text)
        if numbered:
            logs["numbered"][block.place] = int(numbered[1])
        elif day and day < modified + DAY and not _is_title(block):  # a later date is a deadline
            log = "dated" if block.is_heading or not block.above else f"under {block.above[-1].place}"
            logs[log][block.place] = day
    left_out = {block.place for block in blocks if re.match(_TICKED, block.text)}
    for entries in logs.values():
        newest = max(entries.values())
        needed: set[int] = set()
        for place in entries:
            if entries[place] == newest or re.match(_WORK, _label(blocks[place])):
                needed.update(block.place for block in [*blocks[place].above, blocks[place]])
        left_out.update(entries.keys() - needed)
    for block in blocks:
        if block.above and block.above[-1].place in left_out:
            left_out.add(block.place)
    return [block for block in blocks if block.place not in left_out]


def _starts(blocks: Sequence[Block]) -> tuple[list[Block], list[Block]]:
    """The blocks that seem to begin an account of open work, and those that seem to begin its background."""
    work: list[Block] = []
    background: dict[str, Block] = {}  # by label, as a later "Status:" is a detail of something else
    boxes = []
    settled = set()  # the places of blocks under which nothing further begins
    for block in blocks:
        label = _label(block)
        is_past = re.search(_PAST, label) and not re.search(_WORK, label) and not _is_title(block)
        if is_past and "below" in block.text and (work or background):
            break
        if is_past or (block.above and block.above[-1].place in settled):
            settled.add(block.place)
        elif re.search(_WORK, label) and not _is_empty(block):
            work.append(block)
            if not _is_title(block):
                settled.add(block.place)
        elif re.search(_BACKGROUND, label) and not (_is_empty(block) or _is_title(block)):
            background.setdefault(label, block)
        elif re.match(_UNTICKED, block.text):
            boxes.append(block)
    work.sort(key=lambda block: "next" not in _label(block))
    return work or boxes, list(background.values())


def _label(block: Block) -> str:
    """The first words of a heading, or the few that name a line, as in `Next: add jitter`."""
    text = re.sub(r"\(.*?\)", " ", block.text[:200].lower()).strip("| ")
    if block.is_heading:
        return " ".join(re.findall(_WORD, text)[:_HEADING_WORDS])
    label, *rest = re.split(r"[:：|]", text, maxsplit=1)
    words = re.findall(_WORD, label)
    return " ".join(words) if (rest or block.children) and len(words) <= _LABEL_WORDS else ""


def _is_title(block: Block) -> bool:
    return block.is_first_heading and block.depth == 1 and any(child.is_heading for child in block.children)


def _is_empty(block: Block) -> bool:
    """Whether a part only holds a place: "Blockers: none"."""
    texts = [child.text for child in block.children] or [block.text.partition(":")[2]]
    return all(
        re.fullmatch(r"(?i)[\W_]*(?:none(?: yet)?|nothing|n/a|tbd)?[\W_]*", text[:40]) for text in texts
    )


def _has_steps(blocks: Sequence[Block]) -> bool:
    steps = [block for block in blocks if re.match(r"(?i)[#\s]*(?:step )?\d\d?[.):]\s", block.text)]
    return len(steps) >= 3


def _passages(runs: Sequence[_Run], current: Collection[int], length: int) -> list[Passage]:
    """The runs' blocks in the order of their turns, redacted. What a block stands under comes before it."""
    turns = []
    for number, run in enumerate(runs):
        # A heading or label comes along with the first block under it.
        leaves = [block for block in run.blocks if block.place in current and not _only_introduces(block)]
        turns += [
            (run.start + turn * run.step, number, block.place, block) for turn, block in enumerate(leaves)
        ]
    passages: dict[int, Passage] = {}
    kept = 0
    for _, number, _, leaf in sorted(turns, key=lambda turn: turn[:3]):
        if kept > _KEPT_CHARACTERS:
            break
        for block in [*leaf.above, leaf]:
            if block.place in passages:
                continue
            kept += len(block.text)
            passages[block.place] = Passage(
                place=block.place,
                above=[each.place for each in block.above],
                text=_redacted(block.text),
                run=None if _only_introduces(block) else number,
                is_last=block.place == length - 1,
            )
    return list(passages.values())


def _only_introduces(block: Block) -> bool:
    return bool(block.children) and (block.is_heading or block.text.rstrip("*_").endswith(":"))


def _redacted(text: str) -> str:
    """A block that no briefing could hold is not kept."""
    return redact(printable(text)) if len(text) <= _KEPT_CHARACTERS else "…"
