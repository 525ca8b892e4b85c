"""What a value looks like, wherever it stands."""

import re
from functools import cache

from onward.model.text import word_set

_FILLERS = word_set("redacted xxxx *** ••• ... … your example changeme change-me change_me")
_FILLER_WORDS = word_set(
    "placeholder dummy fake mock sample test invalid wrong replace insert here todo tbd foo bar change"
)
_KEYWORDS = word_set(
    "enabled disabled always never true false none null nil undefined empty unset yes off auto default "
    "required optional hidden masked same string number boolean object unknown text bytes varchar value "
    "input prompt stdin env file inherit pass passwd password passphrase pwd secret token key flag option "
    "argument with from when instead"
)
# A value made of words, with one of these among them, names a secret or a type.
_NAMING_WORDS = word_set(
    "password passwd pass pwd secret secrets token key credential credentials creds cert tls auth array "
    "buffer bytes string str hash hashed"
)
_NUMBERED_TERMS = (
    r"(?i)(?:v|step|phase|stage|part|page|line|item|option|task|issue|pr|round|take|try|case|field|form|input|"
    r"screen|tier|level|sprint|q|p|utf|sha|md|base|aes|rsa|[hre]s|ed|x|oauth|argon|pbkdf|pkcs|bip|secp|http|tls|"
    r"ipv|u?int|[uif]|bytes|float|python|node|ec|s|log|auth|k|i)-?\d[\d.]*[a-z]{0,2}\d?"
)
_AWKWARD = r"[^aeiouy]{5}|q[^ul]|j[^aeious]|[^aeiounr]x|[^aeioutz]z|[vwz][bcfgkmpv]"
_FILE = r"(?i)\.(?:pem|key|pub|crt|p12|txt|json|ya?ml|toml|env|md|py|[jt]sx?|go|rs|sh|html|png|log)(?::\d+)*$"


@cache
def regex(expression: str) -> re.Pattern[str]:
    """An expression, compiled at its first use: compiling all of redaction's would slow every hook."""
    return re.compile(expression, re.ASCII)


def words_of(name: str) -> list[str]:
    """The lower-case words and numbers of `DB_PASSWORD`, `apiKey2` or a phrase."""
    return [word.lower() for word in regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)]


def holds_random(value: str) -> bool:
    """Whether some stretch of this was made by a machine, whatever is glued to it."""
    value = value[:400]
    stretches = regex(r"[A-Za-z0-9]{12,}").findall(value)
    if any(_is_unpronounceable(stretch) for stretch in stretches):
        return True
    if regex(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}").search(value):  # a UUID
        return True
    # Base64 and generated passwords are broken up by signs, but mix their cases all the way through.
    joined = "".join(regex(r"[A-Za-z0-9]+").findall(value))
    turns = len(regex(r"[a-z][A-Z]|\d[A-Za-z]|[A-Z]{2}[a-z]").findall(value))
    return len(joined) >= 14 and turns >= len(joined) / 7 and " " not in value and _is_unpronounceable(joined)


def _is_unpronounceable(stretch: str) -> bool:
    words = words_of(stretch)
    letters = sum(map(str.isalpha, stretch))
    if letters < 4 or len(set(stretch)) <= 5:
        return False
    if len(words) == 1:  # compounds such as "transporthttp" are awkward in one place at most
        return len(regex(_AWKWARD).findall(words[0])) > 2
    is_choppy = len(stretch) >= 20 and len(stretch) < 3 * len(words)
    spoken = sum(len(word) for word in words if _is_pronounceable(word))
    numbers = sum(map(str.isdigit, words))
    return is_choppy or spoken + 1 < 0.55 * (letters + 2 * numbers)


def _is_pronounceable(word: str) -> bool:
    has_vowels = 5 * sum(map(word.count, "aeiouy")) >= len(word) - 1
    return len(word) >= 3 and has_vowels and not regex(_AWKWARD).search(word)


def is_hash_or_uuid(value: str) -> bool:
    return not value.lower().strip("0123456789abcdef-")


def is_documented_example(value: str) -> bool:
    """AWS marks the keys in its manuals, and people type a run of x for theirs."""
    lowered = value.lower()
    return value.endswith(("EXAMPLE", "EXAMPLEKEY")) or "xxxxxxxx" in lowered


def is_location(value: str) -> bool:
    """A path, an address or a reference into a store of secrets."""
    start = r"[a-z][a-z\d+]*://|arn:|~/|\.\.?/|[A-Z]:\\|/(?:Users|[a-z.][a-z_.-]+)(?:/|$)|[a-z_-]{3,}/[a-z_-]{2,}/"
    is_plain_path = "/" in value and regex(r"[a-z_./-]+\d{0,4}").fullmatch(value)
    is_address = regex(r"[a-z][a-z.+-]*@(?:[a-z\d-]+\.)+[a-z\d]+").fullmatch(value)
    return bool(is_plain_path or is_address or regex(start).match(value) or regex(_FILE).search(value[-30:]))


def is_stand_in(value: str) -> bool:
    """A placeholder, a keyword, a variable or a template: something that stands where a secret would."""
    lowered = value.lower()
    if lowered in _KEYWORDS or any(filler in lowered for filler in _FILLERS):
        return True
    is_joined = "-" in value.strip("_-").replace("_", "-")
    if is_joined and not _FILLER_WORDS.isdisjoint(words_of(value)):
        return True
    is_variable = value.isidentifier() and value.isupper() and "_" in value
    return is_variable or len(set(lowered)) == 1 or _is_template(value)


def _is_template(value: str) -> bool:
    variable = r"[$@:](?:env:)?(?:[A-Z_][A-Z_\d]*|[a-z_][a-z_\d]*|[A-Za-z]+|\d)(?:[.:/-].*)?$"
    template = r"[<{\[(]|.*[$#{]\{|.*\$\(|%(?:[A-Z_]+%?$|[sv]$|\()|![A-Z][a-z]+$"
    return bool(regex(f"{template}|{variable}").match(value))


def is_code(value: str) -> bool:
    """A call, a subscript, a generic type or a chain of attributes."""
    expression = (
        r"[&*!@]?[A-Za-z_$][\w$]*(?:!?[(\[<{]|(?:[?!]?\.|::|->)[A-Za-z_$\[][\w$.?:>-]*(?:[(\[{!,)]|$))"
    )
    return bool(regex(expression).match(value))


def is_name(value: str) -> bool:
    """Words that name a secret or a type, such as `db-credentials-v2` or `Uint8Array`."""
    if value.isalnum() and regex(r"\d[a-z]{2}").search(value):  # no convention joins words like that
        return False
    words = words_of(value)
    is_compound = sum(map(str.isalpha, words)) > 1 or words[1:] in (["1"], ["2"])
    if not is_compound or not regex(r"[\w./-]+").fullmatch(value):
        return False
    return not _NAMING_WORDS.isdisjoint(words)


def is_reference(value: str) -> bool:
    """A name that nobody would choose for a password, unlike `my-secret-pw`."""
    telling = r"(?i)\.|credential|creds|cert|tls|^(?:db|new|current|user)[_-]?password$"
    return is_name(value) and bool(regex(telling).search(value))


def is_term(value: str) -> bool:
    """What prose and configuration are full of: `step2`, `JIRA-4821`, `blue-500`, `12-character`, a date."""
    slug = r"[A-Za-z\d]+(?:[-_./:,][A-Za-z\d]+)+"
    is_slug = regex(slug).fullmatch(value) and not is_scrambled(value)
    measure = r"[#~<>+-]?\d[\d.,]*[A-Za-z%+]{0,5}"
    return bool(is_slug or regex(_NUMBERED_TERMS).fullmatch(value) or regex(measure).fullmatch(value))


def is_scrambled(value: str) -> bool:
    """Digits stand in the middle of its letters more than once, as in `s3cr3t`."""
    return len(regex(r"[A-Za-z]\d+(?=[A-Za-z])").findall(value)) > 1


def is_made_up(value: str) -> bool:
    """Letters with digits or signs, as people make their passwords."""
    has_extra = regex(r"\d|[@#$%^&]|!.").search(value.strip("*_")) or is_exclaimed(value)
    return len(value) >= 6 and " " not in value and bool(has_extra) and any(map(str.isalpha, value))


def is_exclaimed(value: str) -> bool:
    return value.endswith("!") and not value[1:].islower() and not value.isupper()


def is_sentence(value: str) -> bool:
    """A label or a message, rather than a passphrase."""
    small_words = (
        r"(?i)\b(?:the|an?|is|are|be|to|of|in|not|no|too|must|please|enter|or|for|pass\w*|required)\b"
    )
    if value != value.strip():
        return True
    if " " not in value:
        return False
    if value[0].isupper() and not any(map(str.isdigit, value)):
        return True
    return bool(regex(small_words).search(value))
