"""Secrets that stand as words by themselves: providers' keys, random values near a name, and answers."""

from collections.abc import Iterator, Sequence

from onward.model.text import word_set
from onward.redact import cues, looks
from onward.redact.hints import Hints, Spelling
from onward.redact.looks import regex
from onward.redact.syntax import ALPHANUMERIC, READS_A_SECRET, matches_at
from onward.redact.verdict import (
    ABOUT,
    HARMLESS,
    LIKELY,
    OTHER_THINGS,
    PASSWORD,
    SPOKEN,
    VAGUE,
    Secret,
    is_secret,
    strength_of,
)

Spans = list[tuple[int, int]]
Hint = tuple[str, str, str]  # a key's lower-case start, what it is, and its expression

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"""(?:(?:[\s"',>]|\\[rn]){0,40}+(?:[A-Z][\w-]{6,8}: [^\n\\]{1,80}|[A-Za-z0-9+/=]{16,}))++"""
    r"""(?:[\w\s"',>+/=\\]{0,80}-----END [A-Z ]{1,40}-----)?"""
)
# What it is, lower-case hints, and an expression that matches from a hint on.
PROVIDERS = (
    ("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI-style key", "sk-", r"sk-(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,}"),
    (
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        r"(?:gh._[A-Za-z0-9]{20}|github_pat_\w{20})\w*",
    ),
    ("GitLab token", "glpat- glrt- gldt- glptt-", r"gl[a-z]+-[\w-]{20,}(?:\.\w+)*"),
    ("AWS key id", "akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("Google key", "aiza gocspx-", r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}"),
    ("Slack token", "xox xapp-", r"(?:xox[a-z]|xapp)-\d[\w-]{14,}"),
    ("Stripe key", "sk_live_ rk_live_ sk_test_ whsec_", r"(?:.k_...._|whsec_)[A-Za-z0-9]{16,}"),
    ("package registry token", "npm_ pypi-", r"npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"),
    ("package registry token", "dckr_pat_", r"dckr_pat_[\w-]{24,}"),
    ("model provider key", "hf_ gsk_ xai- pplx- r8_", r"[a-z8]+[_-][A-Za-z0-9]{30,}"),
    (
        "cloud provider token",
        "dop_v1_ shpat_ shpss_ lin_api_ sbp_ ntn_ glsa_ nfp_ sntryu_",
        r"(?:[a-z1]{2,6}_){1,2}[A-Za-z0-9]{30,}\w*",
    ),
    ("cloud provider token", "hvs. dp.st. atatt3", r"(?:hvs\.|dp\.st\.(?:\w{1,35}\.)?|ATATT3)[\w=-]{24,}"),
    ("tailnet or age key", "tskey- age-secret-key-", r"(?:tskey|AGE-SECRET-KEY)-[\w-]{24,}"),
    ("SendGrid key", "sg.", r"SG\.[\w-]{16,40}\.[\w-]{30,}"),
    ("Google access token", "ya29.", r"ya29\.[\w.-]{30,}"),
    (
        "JSON web token",
        "eyj",
        r"eyJ[\w-]{10,400}+\.[\w-]{10,}+\.[\w-]*|eyJ(?<![\w-]{4})[\w-]++\.[\w-]++\.[\w-]*",
    ),
    ("Telegram bot token", ":aa", r"(?<=\d{8}):(?P<key>AA[\w-]{30,})"),
)
_HINTS = [(hint, name, expression) for name, hints, expression in PROVIDERS for hint in hints.split()]
# These begin too far before their long word for the hint to be looked for there.
_DISTANT_HINTS = (
    ("-----begin", "private key", _PRIVATE_KEY),
    ("hooks.slack.com", "webhook", r"hooks\.slack\.com/\w+/(?P<key>[\w/-]{24,})"),
    ("/api/webhooks/", "webhook", r"/api/webhooks/(?P<key>\d{15,}/[\w-]{24,})"),
)

LONG_WORD = 20  # characters
_MASKED_LONG_WORD = b"x" * LONG_WORD
_WORD_MASK = bytes(ord("x" if chr(byte) in ALPHANUMERIC + "_+-" else " ") for byte in range(256))
_SHAPES = bytes.maketrans(ALPHANUMERIC.encode(), b"a" * 26 + b"A" * 26 + b"0" * 10)  # "Key42" is "Aaa00"

# Parts of the words that can name a secret nearby. Without one of them, nothing nearby is read.
_CUES = word_set(
    "key token secret pass pw psk auth cred bearer login salt pepper _pat pat: session= sid= sessid "
    "sessionid activate unseal encrypt literal= ("
)
_TELLING_PREFIX = (
    r"(?:[a-z\d]{1,12}[_-]){0,2}(?:live|sk|pat|secret|api|key|token|tok)[_-][\w-]{0,20}?[A-Za-z\d]{16}"
)
_NAME_REACH = 100
_PREFIX_REACH = 12  # a prefix such as "ya29." stands before the word
_DISTANT_REACH = 250

_MAX_WORDS_BETWEEN = 7
# Forms that take a secret next, with no word for one in them.
_LEADS = (
    r"session=|\bsid=|sess(?:ion)?id.?[=:] ?",  # a cookie
    r"require\(.\w+.\)\(|-encrypt |from-literal=\w+=",  # a client's or a tool's one argument
)
_ANY_LEAD = f"(?:{'|'.join(_LEADS)})[\"']?$"
# A call that makes a client, or signs, takes a key. So may any other constructor, if it is no UUID.
_CALL = r"""([A-Za-z][\w.:]{0,60}+)\((?:[^()]*, ?)?\s*b?\\?["']$"""
_TAKES_A_KEY = (
    r"(?i)client|api|sdk|wallet|signer|sign$|auth|cred|login|"
    r"connect|init|configure|account|hmac|fernet|cipher|"
    r"algolia|bot$|ai$|key|token|secret"
)
_TAKES_AN_ID = (
    r"(?i)id$|int$|sum$|path|file|blob|tree|ref$|revision|fetch|hash|digest|commit|"
    r"sha|(?:^|\.)(?:get|find|assert|equal|expect|delete|retrieve)|error|public"
)
_VALUE_CHARACTERS = ALPHANUMERIC + "/.+_-~"
_LINK_WORDS = word_set("is was to now value default set body b text string here")

_CUE_HINTS = Hints(cues.HINTS)
_REQUEST = r"(?i)[?？؟]$|\b(?:paste|provide|enter|send|give|share|supply|need|tell me)\b"
_ANSWER_WORD = r"""[^\s"'`\x80-\U0010ffff]{6,}(?<![.,;:)])"""


def find_long_words(text: str, plain: bytes, folded: str) -> Iterator[Secret]:
    """A provider's key wherever it stands, and a random value a little way from a secret's name."""
    spans = _odd_long_words(plain)
    if not spans:
        return
    yield from _provider_keys(text, folded, _HINTS, _with_prefixes(folded, spans))
    leads = _leads(text, spans)
    yield from _provider_keys(text, folded, _DISTANT_HINTS, leads)
    yield from _by_their_form(text, spans)
    yield from _named_nearby(text, spans, [cue for cue in _CUES if cue in leads])


def find_short_arguments(text: str) -> Iterator[Secret]:
    """A call's argument that is random, but too short to be a long word."""
    for argument in regex(r"""["'](?<=[( ].)(?![a-z]++["'])([A-Za-z\d]{12,19}+)["'][,)]""").finditer(text):
        start, end = argument.span(1)
        lead = text[max(start - _NAME_REACH, 0) : start]
        if looks.is_jumble(argument[1]) and _strength_as_argument(lead, argument[1]):
            yield Secret(name="secret", start=start, end=end)


def find_in_answer(answer: str, question: str, *, is_lone: bool) -> Iterator[str]:
    """An answer's words that are secrets. A lone random word is one whatever was asked."""
    strength = max(_asked_for(question), VAGUE if is_lone else HARMLESS)
    for word in regex(_ANSWER_WORD).findall(answer):
        if not _is_something_else("", word, "") and is_secret(word, strength, SPOKEN):
            yield word


def _odd_long_words(plain: bytes) -> Spans:
    """Where long words are, leaving out those that are shaped like ordinary identifiers."""
    mask = plain.translate(_WORD_MASK) + b" "  # every text comes here, and `re` is several times slower
    spans = []
    start = mask.find(_MASKED_LONG_WORD)
    while start >= 0:
        end = mask.find(b" ", start)
        word = plain[start:end]
        if _is_odd(word.translate(_SHAPES).decode()):
            spans.append((start, end))
        start = mask.find(_MASKED_LONG_WORD, end)
    return spans


def _is_odd(shape: str) -> bool:
    if "0a" in shape or "0A" in shape:
        return True
    return "a" * 20 in shape or "aAA" in shape or "aAaAa" in shape or "A" * 16 in shape


def _with_prefixes(folded: str, spans: Spans) -> str:
    """The words that are no hashes, each with what stands just before it."""
    words = set()
    for start, end in spans:
        if folded[start:end].strip("0123456789abcdef-"):
            words.add(folded[max(start - _PREFIX_REACH, 0) : end])
    return " ".join(words)


def _leads(text: str, spans: Spans) -> str:
    """What stands before each word, back to the word before it."""
    leads = []
    floor = 0
    for start, end in spans:
        leads.append(text[max(start - _DISTANT_REACH, floor) : start])
        floor = end
    return " ".join(leads).lower()


def _provider_keys(text: str, folded: str, hints: Sequence[Hint], nearby: str) -> Iterator[Secret]:
    for hint, name, expression in hints:
        if hint not in nearby:
            continue
        for match in matches_at(hint, expression, text, folded):
            is_mid_word = hint[0].isalpha() and _is_mid_word(text, match.start())
            if not is_mid_word and not looks.is_documented_example(match[0]):
                start, end = match.span(match.lastgroup or 0)
                yield Secret(name=name, start=start, end=end)


def _is_mid_word(text: str, position: int) -> bool:
    """A key may follow an escape such as `\\n` or `%20`, but "task-" holds no "sk-"."""
    return bool(regex(r"(?<=[A-Za-z0-9])(?<!\\.)(?<!%..)").match(text, position))


def _by_their_form(text: str, spans: Spans) -> Iterator[Secret]:
    """Any provider's key whose prefix says what it is, and the data of a Kubernetes Secret."""
    is_manifest = "kind: Secret" in text
    for start, end in spans:
        word = text[start:end]
        if regex(_TELLING_PREFIX).match(word):
            if looks.holds_random(word) and not looks.is_public_id(word) and not looks.is_stand_in(word):
                yield Secret(name="key", start=start, end=end)
        elif is_manifest and text.endswith(": ", 0, start) and looks.is_jumble(word):
            rest = regex(r"[\w+/]*+=*").match(text, end)
            yield Secret(name="secret", start=start, end=rest.end() if rest else end)


def _named_nearby(text: str, spans: Spans, hints: list[str]) -> Iterator[Secret]:
    """Random values that are not assigned to a secret's name, but stand within a few words of one."""
    done = 0
    for start, end in spans:
        floor = max(start - _NAME_REACH, done)  # nothing before it counts
        lead = text[floor:start].lower()
        is_cued = any(hint in lead for hint in hints)
        if start >= done and (is_cued or text.startswith((" is ", " as ", "@", " | "), end)):
            first, done = _whole_value(text, floor, start, end)
            if _is_named(text[floor:first], text[first:done], text[done : done + 100]):
                yield Secret(name="secret", start=first, end=done)
        done = max(done, end)


def _whole_value(text: str, floor: int, start: int, end: int) -> tuple[int, int]:
    """Base64, paths and dotted tokens run on past the word."""
    start = floor + len(text[floor:start].rstrip(_VALUE_CHARACTERS))
    if text[start - 1 : start + 1] == "\\n":
        start += 1
    rest = regex(r"(?:[\w/+~-]|\.(?=\w))*+={0,2}").match(text, end)
    return start, rest.end() if rest else end


def _is_named(lead: str, value: str, after: str) -> bool:
    if _is_something_else(lead, value, after):
        return False
    lead = lead.rpartition("[redacted")[2]  # what stands before an earlier secret spoke of that one
    strength = max(_strength_before(lead), _strength_after(lead, after), _strength_as_argument(lead, value))
    return is_secret(value, min(strength, LIKELY), SPOKEN)


def _is_something_else(lead: str, value: str, after: str) -> bool:
    """A flag, a function, a pinned version, a path, a slug or a public id."""
    if value.startswith(("//", "-")) or after.startswith("(") or lead.endswith("@"):
        return True
    is_path = "/" in value and ("." in value or looks.is_location(value))
    is_slug = value.islower() and "-" in value and not looks.is_hash_or_uuid(value)
    return is_path or is_slug or looks.is_public_id(value)


def _strength_as_argument(lead: str, value: str) -> int:
    if regex(r"\b[a-z][\w-]+ (?:login|activate|unseal)(?: --?[a-z-]+)* [\"']?$").search(lead):
        return LIKELY
    call = regex(_CALL).search(lead)
    if not call or regex(_TAKES_AN_ID).search(call[1]):
        return HARMLESS
    if regex(_TAKES_A_KEY).search(call[1]):
        return LIKELY
    if not any(part.istitle() or part[:1].isupper() for part in regex(r"[.:]+").split(call[1])):
        return HARMLESS
    return VAGUE if "-" in value else LIKELY


def _strength_before(lead: str) -> int:
    if regex(_ANY_LEAD).search(lead[-60:].lower()):
        return VAGUE
    clause = regex(r"[.!?;] |[.;]\n").split(lead)[-1]
    words = regex(r"\w[\w-]*").findall(clause)
    for index in reversed(range(max(len(words) - _MAX_WORDS_BETWEEN - 1, 0), len(words))):
        strength = strength_of(words[index], words[index - 1] if index else "")
        if strength:
            gap = clause.rpartition(words[index])[2]
            return _across(gap, strength)
    return HARMLESS


def _across(gap: str, strength: int) -> int:
    """What is left of a name's strength after the words between it and the value."""
    between = looks.words_of(gap)
    last = [word for word in between if word not in ("is", "was", "to")][-1:]
    attached = between[:1] if gap[:1] in " ." and gap[1:2].isalpha() else []
    if OTHER_THINGS.intersection(last) or ABOUT.intersection(last + attached):
        return HARMLESS
    is_linked = not between or between[-1] in _LINK_WORDS
    if "\n" in gap and not (is_linked or "```" in gap):
        return HARMLESS
    is_label = between[:1] in (["for"], ["of"]) and gap.rstrip(" *`\"'").endswith((":", "="))
    return strength if is_linked or is_label else VAGUE


def _strength_after(lead: str, after: str) -> int:
    """As in "… is the API key", between a user and a host, or piped to a login."""
    if after.startswith("@"):
        return LIKELY if lead.endswith(":") else HARMLESS
    if regex(r" \| " + READS_A_SECRET).match(after):
        return LIKELY
    told = regex(r" [ia]s (?:the|my|our|your) ((?:[\w-]+ ?){1,3})").match(after)
    words = told[1].split() if told else []
    if not words or not ABOUT.isdisjoint(words):
        return HARMLESS
    return max(map(strength_of, words, ["", *words]))


def _asked_for(question: str) -> int:
    """The strongest name in the sentences that ask for something. "The password hash" is none."""
    sentences = regex(r"(?<=[.?!])\s+|\n").split(question)
    requests = [sentence for sentence in sentences if regex(_REQUEST).search(sentence)]
    words = regex(r"\w[\w-]*").findall(" ".join(requests))
    strongest = HARMLESS
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if after not in ABOUT:
            strongest = max(strongest, strength_of(word, before))
    asked = " ".join(requests)
    for cue in cues.find_cues(asked, Spelling(asked, _CUE_HINTS)):
        if cue.is_foreign and cue.kind != cues.LOGIN:
            strongest = max(strongest, PASSWORD if cue.kind == cues.PASSWORD else LIKELY)
    return strongest
