"""Long words: a provider's key wherever it stands, and a random value a little way from a secret's name."""

from __future__ import annotations

from collections.abc import Iterator

import onward.redact.nearby as nearby
import onward.redact.phrases as phrases
from onward.model.text import word_set
from onward.redact import Finding
from onward.redact.looks import is_documented_example
from onward.redact.patterns import COMPILED, matches_at
from onward.redact.providers import DISTANT_HINTS, HINTS

Spans = list[tuple[int, int]]

# Parts of the words that `nearby` knows. Without one of them, it is not even imported.
_CUES = word_set(
    "key token secret pass pw psk auth cred bearer login salt pepper _pat pat: session= sid= sessid "
    "sessionid sig= signature= add_user jwt. hmac( securestring senha kennwort contrase "
    "密 令牌 パスワード 비밀번호 пароль токен"
)
_NAME_REACH = 100
_PREFIX_REACH = 12  # a prefix such as "ya29." stands before the word
_DISTANT_REACH = 250


def find(text: str, folded: str, spans: Spans) -> Iterator[Finding]:
    unlike_hashes = [(start, end) for start, end in spans if folded[start:end].strip("0123456789abcdef-")]
    words = " ".join({folded[max(start - _PREFIX_REACH, 0) : end] for start, end in unlike_hashes})
    leads = _leads(text, spans)
    hinted = [row for row in HINTS if row[0] in words] + [row for row in DISTANT_HINTS if row[0] in leads]
    for hint, name, expression in hinted:
        yield from _provider_keys(text, folded, hint, name, expression)
    if "cookie" in leads:
        yield from phrases.find(text, folded, "cookie")
    yield from _named_nearby(text, spans, [cue for cue in _CUES if cue in leads])


def _leads(text: str, spans: Spans) -> str:
    """What stands before each word, back to the word before it."""
    floors = [0, *(end for _, end in spans)]
    pairs = zip(floors, spans, strict=False)
    return " ".join([text[max(start - _DISTANT_REACH, floor) : start] for floor, (start, _) in pairs]).lower()


def _provider_keys(text: str, folded: str, hint: str, name: str, expression: str) -> Iterator[Finding]:
    for match in matches_at(hint, expression, text, folded):
        is_mid_word = hint[0].isalpha() and _is_mid_word(text, match.start())
        if not is_mid_word and not is_documented_example(match[0]):
            yield *match.span(match.lastgroup or 0), name


def _is_mid_word(text: str, position: int) -> bool:
    """A key may follow an escape such as `\\n` or `%20`, but "task-" holds no "sk-"."""
    return bool(COMPILED[r"(?<=[A-Za-z0-9])(?<!\\.)(?<!%..)"].match(text, position))


def _named_nearby(text: str, spans: Spans, cues: list[str]) -> Iterator[Finding]:
    done = 0
    for start, end in spans:
        floor = max(start - _NAME_REACH, done)
        is_cued = cues and any(map(text[floor:start].lower().__contains__, cues))
        if start >= done and (is_cued or text.startswith((" is ", " as ", "@", " | "), end)):
            first, done, is_secret = nearby.judge(text, floor, start, end)
            if is_secret:
                yield first, done, "secret"
        done = max(done, end)
