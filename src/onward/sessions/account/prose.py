"""Split a prompt or a reply into sentences, redacted and without its markup."""

from __future__ import annotations

from onward.model.text import clip, one_line, printable, size
from onward.redact import redact

LONGEST_SENTENCE = 420
_OPENING, _ENDING = 16_000, 4000  # of a longer text only these are read
_LONG_SENTENCE = 220
_WRAPPED_AT = 70
_WIDEST_TERMINAL = 220
_SHORT_HEADING = 60
_PUNCTUATION = str.maketrans(dict.fromkeys('.,!?;:()[]"*`~…。，！？、：👍🙏', " ") | {"’": "'"})
_ABBREVIATIONS = ("e.g.", "i.e.", "vs.", "etc.", "incl.", "cf.", "z.b.", "approx.")
_BULLETS = ("- ", "* ", "• ", "+ ", "[ ] ", "[x] ")
_SHELL_PROMPTS = ("$ ", "❯", "➜", "⎿", "⏺", "at ", 'File "', "Traceback", "PS ", ">>> ")


def words(text: str) -> list[str]:
    """A text's words in lower case."""
    return text.casefold().translate(_PUNCTUATION).split()


def brief(text: str, limit: int) -> str:
    """The text redacted, on one line and within so many bytes."""
    return clip(one_line(safe(text)), limit)


def safe(text: str) -> str:
    """As much as is worth reading, redacted. It is cut between words: half a secret would pass unseen."""
    if len(text) > _OPENING + _ENDING:
        opening, ending = text[:_OPENING].rpartition(" ")[0], text[-_ENDING:].partition(" ")[2]
        text = f"{opening}…\n{'```' * (text[_OPENING:-_ENDING].count('```') % 2)}\n…{ending}"
    return redact(printable(text.replace("\r", "\n" * ("\n" not in text))))  # a colour code can hide a secret


def sentences(markdown: str) -> list[str]:
    """A text's sentences in order. A heading, or a short line that ends in a colon, opens the next one."""
    found: list[str] = []
    heading = ""
    # Redacted again without its markup, which can hide a secret.
    for line in filter(None, redact("\n".join(_lines(safe(markdown)))).split("\n")):
        if line.endswith(":") and len(line) < _SHORT_HEADING and ". " not in line[4:]:
            found += [heading] if heading.count(" ") > 3 else []
            heading = line
            continue
        first, *rest = _split(line)
        found += [f"{heading} {first}".lstrip(), *rest]
        heading = ""
    return [clip(sentence, LONGEST_SENTENCE) for sentence in (*found, heading) if sentence]


def wordiness(sentence: str) -> float:
    """The share of a sentence that is plain words, in any script. Logs, code and data have few."""
    if sentence.startswith(_SHELL_PROMPTS) and not sentence.startswith(("at least", "at the", "at this")):
        return 0
    tokens = sentence.split()
    plain = sum(token.strip("\"'`*().,:;!?").replace("'", "").replace("-", "").isalpha() for token in tokens)
    if not sentence.isascii():  # some scripts put no spaces between words
        return max(plain / len(tokens), sum(map(str.isalpha, sentence)) / len(sentence) - 0.1)
    return plain / len(tokens)


def _lines(markdown: str) -> list[str]:
    """The lines outside code blocks. One that was only wrapped is joined to the line before."""
    lines: list[str] = []
    for index, part in enumerate(_without_wrappers(markdown).split("```")):
        block = part.partition("\n")[2].strip() or part
        if index % 2 and (len(block) > 120 or "\n" in block):
            continue
        raws = _unlinked(block if index % 2 else part).split("\n")
        margin, is_wrapped = _margin(raws), False
        for raw in raws:
            line = _bare(raw)
            goes_on = raw.lstrip()[:1].isalpha() and (margin or raw[:2] == "  ")
            if line and is_wrapped and goes_on:
                lines[-1] += f" {line}"
            elif line:
                lines.append(line)
            elif lines and raw.lstrip().startswith("|") and "--" in raw:
                lines.pop()  # a table's header
            is_wrapped = bool(line) and len(raw) > (margin or _WRAPPED_AT) and line[-1] not in ".:?!"
    return lines


def _margin(lines: list[str]) -> int:
    """The length past which a line was wrapped, if several end near one margin; else 0."""
    width = max(map(len, lines))
    is_filled = sum(len(line) > width - 15 for line in lines) >= 3
    return width - 25 if is_filled and _WRAPPED_AT <= width <= _WIDEST_TERMINAL else 0


def _bare(raw: str) -> str:
    line = " ".join(raw.split()).removesuffix("\\").lstrip("> ")
    if line.startswith("|"):
        line = ", ".join(filter(None, map(str.strip, line.split("|"))))
    is_heading = line.startswith(("# ", "##")) or (line[:2] == line[-2:] == "**" and line.count("**") == 2)
    line = line.lstrip("# ") if is_heading else line
    for bullet in _BULLETS:
        line = line.removeprefix(bullet)
    line = (line if "**/" in line or "/**" in line else line.replace("**", "")).replace("`", "").strip()
    if not any(map(str.isalnum, line)):
        return ""
    return f"{line}:" if is_heading and line[-1] not in ".:?!" else line


def _split(line: str) -> list[str]:
    for stop in "。！？":
        line = line.replace(stop, f"{stop}\n")
    found: list[str] = []
    for piece in line.replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n").split("\n"):
        if found and (size(found[-1]) < 12 or found[-1].lower().endswith(_ABBREVIATIONS)):
            found[-1] = f"{found[-1]} {piece.strip()}".rstrip()
        elif piece.strip():
            found.append(piece.strip())
    return [clause for sentence in found for clause in _clauses(sentence)]


def _clauses(sentence: str) -> list[str]:
    if size(sentence) <= _LONG_SENTENCE:
        return [sentence]
    clauses = [""]
    for piece in sentence.replace("; ", ";\n").replace(" — ", " —\n").split("\n"):
        if min(len(clauses[-1]), len(piece)) < _SHORT_HEADING:
            clauses[-1] = f"{clauses[-1]} {piece}".strip()
        else:
            clauses.append(piece)
    return clauses


def _without_wrappers(text: str) -> str:
    """Programs that drive a host put their own instructions first, in a tag such as <system_instruction>."""
    for _ in range(8):
        tag = text.lstrip()[1:60].partition(">")[0] if text.lstrip().startswith("<") else ""
        if not ("_" in tag or "-" in tag) or not (rest := text.partition(f"</{tag}>")[2]).strip():
            break
        text = rest
    return text


def _unlinked(markdown: str) -> str:
    """Each link as its text alone."""
    pieces = markdown.split("](")
    for index in range(1, len(pieces)):
        before, bracket, label = pieces[index - 1].rpartition("[")
        target, closing, after = pieces[index].partition(")")
        if bracket and closing and "\n" not in target:
            pieces[index - 1], pieces[index] = before + label, after
        else:
            pieces[index - 1] += "]("
    return "".join(pieces)
