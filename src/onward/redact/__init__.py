"""Finding secrets and blanking them out.

A value is judged by its name (`names`), its position (`assigned`, `commands`, `phrases`, `long_words`) and
its look (`looks`) together, in `verdict`. A finder is imported only once one of its hints occurs, and reads
only a bounded stretch around each. So clean text costs a few substring searches.
"""

from collections.abc import Callable, Iterator

import onward.redact.answers as answers
from onward.model.record import Record
from onward.model.text import clip, one_line

Finding = tuple[int, int, str]  # start, end and what it is

REDACTED = "[redacted]"

_NAME_HINTS = ("pass", "pw", "secret", "token", "key", "authorization")
# Each with a character that its phrase needs too, which is far quicker to look for.
_PHRASE_HINTS = (("://", "@"), ("identified ", ""), ("echo ", "|"))
_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_ALPHANUMERIC = _LOWER + _LOWER.upper() + b"0123456789"
_SHAPES = bytes.maketrans(_ALPHANUMERIC, b"a" * 26 + b"A" * 26 + b"0" * 10)  # "Key42" has the shape "Aaa00"
_WORD_MASK = bytes(120 if byte in _ALPHANUMERIC + b"_+-" else 32 for byte in range(256))
_LONG_WORD = b"x" * 20
_MAX_PASSES = 8
_LONGEST_ANSWER = 300
_QUESTION_END = 400  # characters


class Secret(Record):
    """Where a text holds a secret."""

    name: str
    start: int
    end: int


def redact(text: str) -> str:
    """The text with each secret replaced by `[redacted]`. Redacting it again changes nothing."""
    return _blanked(text, lambda _: REDACTED)


def redact_name(text: str) -> str:
    """Like `redact`, for a text that identifies something: names that differ only in a secret stay apart.

    The placeholder is tagged, as in `[redacted-3fa9]`. Neither function changes the result any further.
    """
    return _blanked(text, _tagged)


def redact_answer(answer: str, question: str) -> str:
    """A user's short message, without a secret that only the agent's words before it show to be one."""
    if len(answer) > _LONGEST_ANSWER:
        return answer
    question = question[-_QUESTION_END:]
    is_lone = len(answer) >= len(_LONG_WORD) and len(answer.split()) == 1 and answer.isascii()
    if is_lone or any(map(question.lower().__contains__, _NAME_HINTS)):
        for secret in answers.find(answer, question, is_lone=is_lone):
            answer = answer.replace(secret, REDACTED)
    return answer


def safe_line(text: str, limit: int = 200) -> str:
    """Another program's words as one line of at most `limit` bytes, without secrets or escape codes."""
    return clip(redact(one_line(text[: limit + 4096])), limit)


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and not overlapping."""
    merged: list[Secret] = []
    for start, end, name in sorted(_findings(text), key=lambda finding: finding[0]):
        if merged and start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, end)
        else:
            merged.append(Secret(name=name, start=start, end=end))
    return merged


def _findings(text: str) -> Iterator[Finding]:
    plain = text.encode("ascii", "replace")  # one byte for each character, so positions carry over
    folded = plain.lower().decode()
    if spans := _odd_long_words(plain):
        import onward.redact.long_words as long_words

        yield from long_words.find(text, folded, spans)
    for hint, sign in _PHRASE_HINTS:
        if sign in folded and hint in folded:
            import onward.redact.phrases as phrases

            yield from phrases.find(text, folded, hint)
    for hint in _NAME_HINTS:
        if hint in folded:
            import onward.redact.assigned as assigned

            yield from assigned.find(text, folded, hint)
    if " -" in folded:
        import onward.redact.commands as commands

        yield from commands.find(text)


def _odd_long_words(plain: bytes) -> list[tuple[int, int]]:
    """Where long words are, leaving out those that are shaped like ordinary identifiers."""
    mask = plain.translate(_WORD_MASK) + b" "
    spans, ordinary, end = [], set(), 0
    while (start := mask.find(_LONG_WORD, end)) >= 0:
        end = mask.find(32, start)
        if (word := plain[start:end]) in ordinary:
            continue
        if _is_odd(word.translate(_SHAPES).decode()):
            spans.append((start, end))
        else:
            ordinary.add(word)
    return spans


def _is_odd(shape: str) -> bool:
    if "0" in shape and ("0a" in shape or "0A" in shape):
        return True
    return "a" * 20 in shape or ("A" in shape and ("aAA" in shape or "aAaAa" in shape or "A" * 16 in shape))


def _blanked(text: str, placeholder: Callable[[str], str]) -> str:
    # Blanking one secret can change how its neighbour reads, so go on until nothing is found.
    for _ in range(_MAX_PASSES):
        if not (secrets := find_secrets(text)):
            return text
        pieces, position = [], 0
        for secret in secrets:
            pieces += [text[position : secret.start], placeholder(text[secret.start : secret.end])]
            position = secret.end
        text = "".join([*pieces, text[position:]])
    return placeholder(text)  # only a text built never to settle comes here


def _tagged(secret: str) -> str:
    """One bit of tag for each character, from 8 to 32, so that a short password gives little away."""
    digits = min(max(len(secret) // 4, 2), 8)
    # Under an odd modulus, secrets that differ in one ASCII character never share a tag.
    tag = int.from_bytes(secret.encode("utf-8", "replace")) % (16**digits - 5)
    return f"[redacted-{tag:0{digits}x}]"
