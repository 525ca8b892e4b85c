"""Quoting what was said: redacted, on one line, and shortened by position and length alone."""

import re
from collections.abc import Iterable
from itertools import dropwhile, groupby

from onward.model.text import clip, one_line, printable, size
from onward.redact import redact

GAP = " … "
_OPENING_READ = 16_000  # characters; of a longer text, only both ends are read
_ENDING_READ = 6000
_LONGEST_RUN = 6  # lines of code or output that are quoted whole
_TITLE_BYTES = 64
_SENTENCE_END = r"(?<=[.!?])(?<!\d\.)\s+|(?<=[。！？])"
# A sentence that gives the agent its part. Many sessions open with the same one.
_ROLE = r"(?i)(?:you(?: are|['’]re)|(?:please |I want you to |you will )?act as) (?:an?|the|my|our) "
_BULLET = r"\s*(?:[-*+•]|\d+[.)])\s+"
# Neither touches a name, as code does in `handlers[name](request)` and `x**2 + y**2`.
_LINK = r"(?a)(?<![\w\])])\[([^][]{1,200})\]\((?!http)([^)]{1,500})\)"
_BOLD = r"(?a)(?<![\w)])\*\*(?=[^\s/*])([^*]{1,500})(?<![\s(/])\*\*(?!\w)"
# A deep indent, a time, a log level, a shell's prompt, an exception's name, or a place in a file.
_OUTPUT_OPENING = (
    r"\s{4}|\t|\s*(?:\[|\d+[-:/]\d|(?:\w+ )?(?:[A-Z]{3,}[:!\]]|WARN\b)|(?:error|warning|fatal|hint):"
    r"|\(use \"git |\*\* \(|[$❯➜⎿⏺>] |[\w.]+(?:Error|Warning):|\S+:\d+:|File \"|at \S+ \(|Traceback )"
)
_TOOLS_ADVICE = r"\[(?:notice|INFO|WARN)|hint: |npm (?:WARN|ERR!|warn|notice) |\s*= (?:help|note): "


def safe(text: str) -> str:
    """As much as is worth reading, redacted. It is cut between words: half a secret would pass unseen."""
    if len(text) > _OPENING_READ + _ENDING_READ:
        start = text[:_OPENING_READ].rpartition(" ")[0] or text[:_OPENING_READ]
        ending = text[-_ENDING_READ:].partition(" ")[2]
        text = f"{start}\n…\n{ending}"
    return redact(printable(re.sub(r"\r\n?", "\n", text)))


def brief(text: str, limit: int) -> str:
    """The start of a text, redacted and on one line."""
    return clip(one_line(safe(text)), limit)


def quote(markdown: str, limit: int) -> str:
    """A message on one line, without its markup, and with only the ends of long code or output."""
    lines = []
    is_diff = "\n+ " in markdown  # hardly anyone lists with this sign
    for is_output, run in _runs(safe(markdown)):
        kept = run
        if is_output and len(run) > _LONGEST_RUN:
            kept = [*run[:2], "…", *run[-2:]]
        lines += [_without_markup(line, is_output or is_diff) for line in kept]
    text = ""
    for line in lines:
        if text and line:
            text += "; " if text[-1].isalnum() and line != "…" else " "
        text += line
    # Markup can hide a secret from the first redaction, and so can the stars that were kept as code.
    text = one_line(text)
    starless = text.replace("**", "")
    if starless != text and redact(starless) != starless:
        text = starless
    return shorten(redact(text), limit)


def pasted_lines(message: str) -> int:
    """How many lines a message has, if much of it is a program's output. Else 0."""
    lines = 0
    output = 0
    for is_output, run in _runs(message[:_OPENING_READ]):
        lines += len(run)
        if is_output:
            output += len(run)
    ends_on_advice = lines > 1 and re.match(_TOOLS_ADVICE, message.rstrip().rpartition("\n")[2])
    if not ends_on_advice and (output < 3 or output < lines / 3):
        return 0
    return message.strip().count("\n") + 1


def shorten(text: str, limit: int, opening_share: float = 0.6) -> str:
    """Both ends of a text in `limit` bytes, cut between sentences where that loses little."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return text
    room = limit - size(GAP)
    if room < 60:
        return clip(text, limit)
    start = _start_of(text, int(room * opening_share))
    ending = encoded[size(start) - room :].decode(errors="ignore")
    ending = ending[min(_breaks(ending, 0, 0.3), default=0) :].lstrip(" …")
    return f"{start}{GAP}{ending}".strip()


def sentences(text: str) -> list[str]:
    """The sentences of a text that is on one line."""
    return [sentence for sentence in re.split(_SENTENCE_END, text) if sentence]


def is_question(text: str) -> bool:
    """Whether a text ends on a question mark."""
    return text.endswith(("?", "？"))


def says_something(text: str) -> bool:
    """Whether a prompt is longer than "yes", "q" or "continue". Some scripts put no spaces between words."""
    words = text.split(maxsplit=1)
    return len(words) > 1 or len(text) > 12 or (len(text) > 4 and not text.isascii())


def title_of(candidates: Iterable[str]) -> str:
    """A few words to know a session by: the opening of the first of these texts that says something."""
    for candidate in candidates:
        prose = [run for is_output, run in _runs(safe(candidate[:2000])) if not is_output]
        text = quote("\n".join(prose[0]) if prose else candidate, 2000)
        text = re.sub(r"\S{20,}/([^\s/]+/[^\s/]+)", r"\1", text)  # addresses differ at their ends
        title = ""
        request = list(dropwhile(lambda sentence: re.match(_ROLE, sentence), sentences(text)))
        for sentence in request or sentences(text):
            title = f"{title} {sentence}".strip()
            if size(title) >= 15:
                break
        if says_something(title):
            return clip(title, _TITLE_BYTES).rstrip(".:")
    return ""


def _runs(text: str) -> list[tuple[bool, list[str]]]:
    """The lines in runs, each with whether it is code or output rather than prose."""
    marked = []
    is_fenced = False
    for line in text.split("\n"):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            is_fenced = not is_fenced
        elif line.strip():
            marked.append((is_fenced or _looks_like_output(line), line))
    runs = groupby(marked, key=lambda pair: pair[0])
    return [(is_output, [line for _, line in run]) for is_output, run in runs]


def _looks_like_output(line: str) -> bool:
    if re.match(rf"{_BULLET}|#+ |\|.*\|\s*$", line):
        return False
    if re.match(_OUTPUT_OPENING, line):
        return True
    letters = sum(map(str.isalpha, line[:200]))
    return letters < 0.75 * len(line[:200].replace(" ", ""))


def _without_markup(line: str, is_output: bool) -> str:
    line = re.sub(r"[─━═]{3,}", "", line.replace("`", "")).strip()
    if re.fullmatch(r"[-|:=_* ]+", line):  # a rule, or the line under a table's head
        return ""
    if line.startswith("|") and line.endswith("|"):
        line = line.strip("| ")
    if not is_output:  # there, these are a comment and a diff's signs
        if re.match(r"#+ ", line):
            line = line.lstrip("# ").rstrip(":") + ":"
        line = re.sub(r"^[-*•] (?!\*\s)", "", line)
    return re.sub(_BOLD, r"\1", re.sub(_LINK, _link_text, line))


def _link_text(link: re.Match[str]) -> str:
    """A link's words, and where it leads unless they name that file."""
    words, target = link.groups()
    file = target.rpartition("/")[2].partition(".")[0]
    return words if file in words else f"{words} ({target})"


def _start_of(text: str, limit: int) -> str:
    start = text.encode(errors="replace")[:limit].decode(errors="ignore")
    return start[: max(_breaks(start, 0.7, 1), default=len(start))].rstrip(" …")


def _breaks(text: str, start: float, end: float) -> list[int]:
    """Where sentences part within this share of a text, or failing that where words do."""
    for pattern in (rf"{_SENTENCE_END}|(?<=;) ", " "):
        places = [found.start() for found in re.finditer(pattern, text)]
        places = [place for place in places if start * len(text) <= place <= end * len(text)]
        if places:
            return places
    return []
