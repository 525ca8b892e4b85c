"""Finding secrets and blanking them out.

`syntax`, `words` and `addresses` find candidates, and `verdict` judges each by its name, its position and
its look (`looks`). `nearby` goes by look alone, near one of the `cues`. A finder runs only where one of its
hints occurs, and reads a bounded stretch around each, so time grows in step with the text.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable

from onward.model.text import clip, one_line
from onward.redact import addresses, cues, nearby, syntax, words
from onward.redact.hints import Hints, Spelling
from onward.redact.looks import regex
from onward.redact.verdict import Secret as Secret

REDACTED = "[redacted]"

_NAME_HINTS = ("pass", "pw", "secret", "token", "key", "psk", "salt", "auth", "authorization")
_HINTS = Hints({*_NAME_HINTS, *syntax.PHRASES, *syntax.POSITIONAL, *addresses.FORMS, *cues.HINTS} - {"://"})
_MAX_PASSES = 8
_LONGEST_ANSWER = 300
_QUESTION_END = 400  # characters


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
    is_lone = len(answer) >= words.LONG_WORD and len(answer.split()) == 1 and answer.isascii()
    for secret in words.find_in_answer(answer, question, is_lone=is_lone):
        answer = answer.replace(secret, REDACTED)
    return answer


def redact_detail(detail: str, name: str) -> str:
    """An item's reason or state. One word may be the very secret that the item's name speaks of."""
    if len(detail.split()) == 1:
        detail = redact_answer(detail, f"{name}?")
    return redact(detail)


def safe_line(text: str, limit: int = 200) -> str:
    """Another program's words as one line of at most `limit` bytes, without secrets or escape codes."""
    return clip(redact(one_line(text[: limit + 4096])), limit)


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and not overlapping."""
    if not text:  # as most fields of a handoff are
        return []
    spelling = Spelling(text, _HINTS)
    certain = _candidates(text, spelling)
    guesses = [*nearby.find_near_cues(text, spelling), *nearby.find_unnamed(text)]
    if not certain and not guesses:
        return []
    placed = _merged(certain)
    # A guess by look cannot tell where a value ends, so it yields to any rule that can.
    starts = [secret.start for secret in placed]
    guessed = []
    for guess in guesses:
        before = bisect_left(starts, guess.end)
        if not before or placed[before - 1].end <= guess.start:
            guessed.append(guess)
    found = _merged([*placed, *guessed])
    return [secret for secret in found if not _is_placeholder(text, secret)]


def _is_placeholder(text: str, secret: Secret) -> bool:
    """A tag looks random, but hides a secret already."""
    return bool(regex(r"\[?redacted[\da-f-]{0,9}\]?").fullmatch(text, secret.start, secret.end))


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, secret.end)
        else:
            merged.append(secret)
    return merged


def _candidates(text: str, spelling: Spelling) -> list[Secret]:
    folded = spelling.folded
    found = list(words.find_long_words(text, spelling.plain, folded))
    if "://" in text:
        found += syntax.find_in_phrases(text, folded, "://")
    for hint in spelling.hints:
        if hint in syntax.PHRASES:
            found += syntax.find_in_phrases(text, folded, hint)
        if hint in _NAME_HINTS:
            found += syntax.find_assigned(text, folded, hint)
        if hint in syntax.POSITIONAL:
            found += syntax.find_positional(text, folded, hint)
    if " -" in text:
        found += syntax.find_after_flags(text)
    if "(" in text:
        found += words.find_short_arguments(text)
    found += addresses.find_in_addresses(text, spelling)
    return found


def _blanked(text: str, placeholder: Callable[[str], str]) -> str:
    # Blanking one secret can change how its neighbour reads, so go on until nothing is found.
    for _ in range(_MAX_PASSES):
        secrets = find_secrets(text)
        if not secrets:
            return text
        pieces = []
        position = 0
        for secret in secrets:
            pieces += [text[position : secret.start], placeholder(text[secret.start : secret.end])]
            position = secret.end
        text = "".join([*pieces, text[position:]])
    return placeholder(text)  # only a text built never to settle comes here


def _tagged(secret: str) -> str:
    """One bit of tag for each character, from 16 to 32, so that a short password gives little away."""
    digits = min(max(len(secret) // 4, 2), 8)
    number = int.from_bytes(secret.encode("utf-8", "replace"))
    # Under an odd modulus, secrets that differ in one ASCII character never share a tag.
    tag = f"{number % (16**digits - 5):0{digits}x}"
    if digits == 2:
        tag += f"-{number % 241:02x}"
    elif digits == 3:
        tag += f"-{number % 13:x}"
    return f"[redacted-{tag}]"
