"""Finding secrets by a small table of patterns, and blanking them out.

A pattern is compiled only once one of its hints occurs, and is tried only there. So clean text costs a few
substring searches, and no regular expression ever scans a whole text.
"""

from __future__ import annotations

from onward.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from re import Match

REDACTED = "[redacted]"


class Secret(Record):
    """Where a text holds a secret."""

    name: str
    start: int
    end: int


# Each pattern is a name, lower-case hints, and an expression that matches from a hint on.
# Its group `value`, if it has one, is the secret; else the whole match is.
_PREFIXED = (
    ("Anthropic key", b"sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI-style key", b"sk-", r"sk-(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,}"),
    (
        "GitHub token",
        b"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"(?:gh._[A-Za-z0-9]{20}|github_pat_\w{20})\w*",
    ),
    ("GitLab token", b"glpat- glrt-", r"gl\w+-[\w-]{20,}(?:\.\w+)*"),
    ("AWS key id", b"akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("Google key", b"aiza gocspx-", r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}"),
    ("Slack token", b"xox xapp-", r"(?:xox[a-z]|xapp)-\d[\w-]{14,}"),
    ("Stripe key", b"sk_live_ rk_live_ sk_test_ whsec_", r"(?:.k_...._|whsec_)[A-Za-z0-9]{16,}"),
    ("package registry token", b"npm_ pypi-", r"npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"),
    ("model provider key", b"hf_ gsk_ xai- pplx- r8_", r"[a-z8]+[_-][A-Za-z0-9]{30,}"),
    ("cloud provider token", b"dop_v1_ shpat_ lin_api_ sbp_", r"(?:[a-z1]{2,5}_){1,2}[A-Za-z0-9]{30,}"),
    ("tailnet or age key", b"tskey- age-secret-key-", r"(?:tskey|AGE-SECRET-KEY)-[\w-]{24,}"),
    ("SendGrid key", b"sg.", r"SG\.[\w-]{16,40}\.[\w-]{30,}"),
    ("Google access token", b"ya29.", r"ya29\.[\w.-]{30,}"),
    ("JSON web token", b"eyj", r"eyJ[\w-]{10,2000}+\.[\w-]{10,}+\.[\w-]*"),
)
_ASSIGNED = (
    r"""(?:\\?["'])?[ \t]{0,20}(?::=|=>|[:=](?![:=]))[ \t]{0,20}(?:\\?(?P<quote>["'`]))?"""
    r"""(?P<value>(?(quote)[^\n"'`\\]|[^\s"'`\\,;&]){4,}+)"""
)
_OPTIONS = r"(?= )(?:[^\n|;&]|(?<=\\)\n){0,300}?"  # of one command, up to the option that matters
_ARGUMENT = r"""(?P<value>[^\s"'`]{4,})"""
_IN_CONTEXT = (
    (
        "private key",
        b"-----begin",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"""(?:(?:[\s"',>]|\\[rn]){0,40}+(?:[A-Z][\w-]{6,8}: [^\n\\]{1,80}|[A-Za-z0-9+/=]{16,}))++"""
        r"""(?:[\w\s"',>+/=\\]{0,80}-----END [A-Z ]{1,40}-----)?""",
    ),
    ("password in a URL", b"://", r"://[^\s/:@]{0,100}:(?P<value>[^\s/\"'<>]{1,200})@(?=[\w\[])"),
    (
        "webhook",
        b"://",
        r"://(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<value>[\w/-]{24,})",
    ),
    ("Telegram bot token", b":aa", r"(?<=\d{8}):(?P<value>AA[\w-]{30,})"),
    ("bearer token", b"bearer ", r"(?i:bearer) (?=[\w.~+/-]{0,40}\d)(?P<value>[\w.~+/-]{12,}=*)"),
    (
        "authorization header",
        b"authorization",
        r"""(?i:authorization["']?[:=] ?["']?(?:basic|bearer|token|bot)) (?P<value>[\w.~+/-]{12,}=*)""",
    ),
    ("password", b"pass pwd", r"(?i:pass(?:w(?:or)?d|phrase)|(?<=_)(?:pass|pwd))" + _ASSIGNED),
    ("password", b"pass", r"(?<=--)password(?:=| (?=\S{0,40}\d))(?P<value>[^\s\"'`]{4,})"),
    ("password", b"curl ", rf"curl{_OPTIONS} (?:-u|--user) ?[\"']?[^\s:]{{0,100}}:{_ARGUMENT}"),
    ("password", b"mysql", rf"mysql(?:dump|admin)?{_OPTIONS} -p[\"']?{_ARGUMENT}"),
    ("secret", b"secret token", r"(?i:secret(?:_?key(?:_base)?)?|token)" + _ASSIGNED),
    (
        "secret",
        b"key",
        r"(?:(?<=_)KEY|(?i:(?:(?<=api)|(?<=api[_-])|(?<=access)|(?<=access[_-])|(?<=account)"
        r"|(?<=private)|(?<=private[_-]))key))" + _ASSIGNED,
    ),
)
_PLACEHOLDERS = "redacted xxxx **** ... … your example changeme placeholder privatekey"
_KEYWORDS = "true false none null undefined string required pass password secret token"
_KEY_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-."
_MASK = bytes(ord("x") if byte in _KEY_CHARACTERS else ord(" ") for byte in range(256))
_LONG_WORD = b"x" * 20
_PREFIXES, _CONTEXTS = (
    [(hint, name, expression) for name, hints, expression in table for hint in hints.split()]
    for table in (_PREFIXED, _IN_CONTEXT)
)


def redact(text: str) -> str:
    """The text with each secret replaced by `[redacted]`."""
    pieces, position = [], 0
    for secret in find_secrets(text):
        pieces += [text[position : secret.start], REDACTED]
        position = secret.end
    return "".join([*pieces, text[position:]]) if pieces else text


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and not overlapping."""
    folded = text.encode("ascii", "replace").lower()  # one byte for each character, so positions carry over
    long_words = b" ".join(_long_words(folded))
    hinted = [pattern for pattern in _PREFIXES if long_words.find(pattern[0]) >= 0] if long_words else []
    found = [secret for pattern in hinted for secret in _matches(text, folded, *pattern, is_prefix=True)]
    found += [secret for pattern in _CONTEXTS for secret in _matches(text, folded, *pattern)]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, secret.end)
        else:
            merged.append(secret)
    return merged


def _long_words(folded: bytes) -> Iterator[bytes]:
    mask = folded.translate(_MASK) + b" "
    end = 0
    while (start := mask.find(_LONG_WORD, end)) >= 0:
        end = mask.find(b" ", start)
        yield folded[start:end]


def _matches(
    text: str, folded: bytes, hint: bytes, name: str, expression: str, *, is_prefix: bool = False
) -> Iterator[Secret]:
    position = folded.find(hint)
    if position < 0:
        return
    import re

    pattern = re.compile(expression, re.ASCII)
    while position >= 0:
        match = None if is_prefix and _is_mid_word(folded, position) else pattern.match(text, position)
        if match:
            start, end = match.span("value" if "value" in pattern.groupindex else 0)
            if is_secret := _is_real(match):
                yield Secret(name=name, start=start, end=end)
            # A short value that is no secret may hold one. Searching a long one again would be quadratic.
            position = end - 1 if is_secret or end - start > 200 else position
        position = folded.find(hint, position + 1)


def _is_mid_word(folded: bytes, position: int) -> bool:
    """A key may follow an escape such as `\\n` or `%20`, but "task-" holds no "sk-"."""
    before = folded[max(position - 3, 0) : position]
    return before[-1:].isalnum() and before[-2:-1] != b"\\" and before[:1] != b"%"


def _is_real(match: Match[str]) -> bool:
    parts = match.groupdict()
    if "value" not in parts:
        return "xxxxxxxx" not in match[0].lower()
    lead = match[0][: match.start("value") - match.start()]
    return not _is_placeholder(parts["value"]) and ("quote" not in parts or _is_literal(lead, parts["value"]))


def _is_placeholder(value: str) -> bool:
    lowered = value.lower()
    is_hollow = lowered in _KEYWORDS.split() or any(word in lowered for word in _PLACEHOLDERS.split())
    return is_hollow or value.startswith(("<", "{", "[", "(", "%", "${", "$(")) or _is_variable(value)


def _is_variable(value: str) -> bool:
    """Whether this reads as `$db_pass` or `GITHUB_TOKEN`."""
    if value.startswith("$"):
        return value[1:].isidentifier() and (value.isupper() or value.islower() or value[1:].isalpha())
    return value.isidentifier() and value.isupper() and "_" in value


def _is_literal(lead: str, value: str) -> bool:
    """Whether what is assigned is the secret itself, rather than code, a path or prose about it."""
    is_quoted = lead[-1] in "\"'`"
    is_shell = lead.isupper() and lead.rstrip("\"'").endswith("=")
    is_path = value.startswith(("/", "./", "../", "~/")) and (value.islower() or "." in value)
    if is_path or value.startswith(("http://", "https://")):
        return False
    is_code = "(" in value or "[" in value or ("." in value and value.replace(".", "").isidentifier())
    if is_code and not is_quoted and not is_shell and (len(value) < 40 or value.islower()):
        return False
    has_digit = any(map(str.isdigit, value))
    if lead[:1] in "pP":
        is_label = " " in value and (not value.islower() or "pass" in value)
        return not is_label and (
            is_quoted or is_shell or has_digit or any(sign in value for sign in "!@#$%^+")
        )
    if " " in value or value.isdigit() or (lead.startswith("KEY") and len(value) < 16 and not has_digit):
        return False
    is_jumbled = len(value) >= 16 and 0.3 < sum(map(str.isupper, value)) / len(value) < 0.8
    return is_jumbled or (len(value) >= 8 and (has_digit or is_shell))
