"""What a value looks like, wherever it stands."""

import re
from functools import cache

from onward.model.handoff import ID_PATTERN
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
    r"(?i)(?:v|step|phase|stage|part|page|line|item|option|"
    r"task|issue|pr|round|take|try|case|field|form|input|"
    r"screen|tier|level|sprint|q|p|utf|sha|md|base|aes|rsa|[hre]s|"
    r"ed|x|oauth|argon|pbkdf|pkcs|bip|secp|http|tls|"
    r"ipv|u?int|[uif]|bytes|float|python|node|ec|s|log|auth|k|i|"
    r"rfc|iso|cve|soc|fips|fido|saml|ntlm|[bs]crypt|chacha|poly|"
    r"blake|curve|win|windows|ios|android|ubuntu|java|office|"
    r"postgres|mysql|chrome|edge|safari|firefox|port|error|code|version|user|"
    r"(?:var)?char|host|server|web|db|staging|prod|dev|test|"
    r"release|build|week|day|chapter|section|sheet|table|group|team|project|iphone|galaxy|pixel|macos|debian)-?\d[\d.]*[a-z]{0,2}\d?"
)
_SIGNS_IN_CODE = "|".join(
    (
        r"@[\w-]+\.\w|^[a-z][\w.-]*@[a-z][a-z\d-]*$(?<![a-z]0[a-z]{2})",  # an address
        r"^(?:[a-z][\w-]*|\w{1,5})@(?:v?\d{1,2}|latest)$|^v?\d+\.\d",  # a version
        r"^[\w-]+#\d{3,}$(?<!20\d\d)(?<!#123)",  # an issue
        r"^[@%&*#!]|^\$\w*$|\.[a-z*]|[a-z]\.[A-Z]|&&|\*\*|^\D*\*$",  # a variable, a pattern or an expression
        r"%[\dA-F]{2}.*%|%\d*[dsvfx]$",  # an escape or a format
    )
)
_SIGNS_IN_NAMES = "|".join(
    (
        r"^Sheet\d|![A-Z]{1,2}\d+$|\$\d[A-Z]|\$\w*\d$(?<!\d\d)",  # a spreadsheet's cell, or an inner class
        r"Id#|\d%$",  # an id, or a share
        r"@(?:[\da-f]{5,}|[a-z][a-z\d-]*(?<!\d\d)|\d\d?|[23]x)$|#(?:[a-z]\w*|L?\d{1,3})$",  # where a thing is
        r"%[\dA-Fa-f]{2}|^[a-z]\w*[*^&%]\w+$|^\w+[*^]\d+$",  # an escape, or arithmetic
    )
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
    is_padded = len(value) % 4 == 0 and regex(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+/]{14,}==?").fullmatch(
        value
    )
    if is_padded:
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
    start = (
        r"[a-z][a-z\d+]*://|arn:|~/|\.\.?/|[A-Z]:\\|/(?:Users|"
        r"[a-z.][a-z_.-]+)(?:/|$)|[a-z_-]{3,}/[a-z_-]{2,}/"
    )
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
    small_words = r"is|are|be|not|no|too|must|please|enter|pass\w*|required|user|account|your|secret|key"
    if value.count(" ") < 3 or not value.islower():  # a passphrase has these too
        small_words += "|the|an?|to|of|in|or|for"
    if value != value.strip():
        return True
    if " " not in value:
        return False
    if value[0].isupper() and not any(map(str.isdigit, value)):
        return True
    return bool(regex(rf"(?i)\b(?:{small_words})\b").search(value))


def is_public_id(value: str) -> bool:
    """A handoff's id, or one with a well-known prefix. These open nothing."""
    prefix = r"(?:toolu|msg|req|call|resp|pk|price|cus|user|org|acct|sub|prod|pi|evt|ch)_|sha\d|bafy|AAAA"
    return bool(regex(rf"{prefix}|0x(?![\da-fA-F]{{64}}$)|{ID_PATTERN}$").match(value))


def is_jumble(value: str) -> bool:
    """Letters of both cases that nobody could say. Unlike a hash, that is telling even when short."""
    if len(value) < 9 or value.islower() or value.isupper() or is_hash_or_uuid(value):
        return False
    for stretch in regex(r"[A-Za-z\d]{9,}").findall(value[:400]):
        if _is_unpronounceable(stretch) and not _is_identifier(stretch):
            return True
    return len(value) >= 16 and holds_random(value) and not is_term(value)


def is_choppy(value: str) -> bool:
    """Short runs of letters and digits, as in `rq6hAr2v`: too little to go by, unless it is announced."""
    if not value.isalnum() or value.isupper() or is_hash_or_uuid(value) or is_term(value):
        return False
    return len(words_of(value)) > 3 and not _is_identifier(value)


def _is_identifier(word: str) -> bool:
    """Such as `PBKDF2WithHmacSHA256`: words, abbreviations and numbers, with no stray letters between."""
    parts = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(word)
    strays = [
        part for part in parts if len(part) <= 2 or not (part.isupper() or _is_pronounceable(part.lower()))
    ]
    return len(strays) <= 1 and len(parts) > 1 and any(len(part) > 3 for part in parts)


def is_like_a_password(value: str) -> bool:
    """Made by a person to pass a password rule: with a sign, or with digits for letters."""
    if not 7 <= len(value) <= 40 or sum(map(str.isalpha, value)) < 3:
        return False
    if regex(_SIGNS_IN_CODE).search(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if regex(r"[!@#$%^&*]").search(value):
        is_mixed = not value.islower() and not value.isupper()
        return (has_digit and not _is_exclaimed_term(value)) or (is_mixed and _has_sign_for_letter(value))
    return _has_digits_for_letters(value)


def _is_exclaimed_term(value: str) -> bool:
    return bool(regex(_NUMBERED_TERMS).fullmatch(value.rstrip("!")))


def _has_sign_for_letter(value: str) -> bool:
    return bool(
        regex(r"[a-z][!&%][A-Za-z]|[A-Za-z][@$]{1,2}[a-z].*[!@$]|^[A-Z][a-z]+[A-Z]\w+!$").search(value)
    )


def _has_digits_for_letters(value: str) -> bool:
    """As in `s3cr3t`, but not `k8s-e2e`, `Base64Url2Json` or a hash."""
    if (
        len(value) > 24
        or is_hash_or_uuid(value)
        or regex(r"(?i)[\d.]{5}|i18n|l10n|a11y|k[38]s|e2e|[a-z]2[a-z]|\d{3}[a-z]").search(value)
    ):
        return False
    swaps = len(regex(r"[A-Za-z][013457]{1,2}(?=[a-z])").findall(value))
    plain = value.translate(str.maketrans("013457", "oieast"))
    is_sayable = 2 * sum(len(word) for word in words_of(plain) if _is_pronounceable(word)) > len(value)
    return is_sayable and (swaps > 1 or bool(swaps and regex(r"[A-Za-z][034][a-z]+\w*\d$").search(value)))


def is_surely_a_password(value: str) -> bool:
    """It has both cases, a digit and a sign, as hardly anything else has."""
    if value.islower() or value.isupper() or not any(map(str.isdigit, value)):
        return False
    return is_like_a_password(value) and not regex(_SIGNS_IN_NAMES).search(value)


def has_digit_for_letter(value: str) -> bool:
    """Such as `Envel0pe`, but not `Auth0client`."""
    if len(value) < 8 or not regex(r"[A-Za-z]+[013457][a-z][A-Za-z]*\d*").fullmatch(value):
        return False
    return not is_name(value) and not regex(r"(?i)auth0|s3|ec2|log4|web3|ipv4|html5|python3").search(value)


def is_word_and_number(value: str, *, digits: int) -> bool:
    """Such as `hunter2` or `Blue-Heron-42`, with at least so many digits, but not `sha256`."""
    if digits == 1 and regex(r"[A-Za-z]+[013457][a-z]{3,}[A-Za-z]*\d*").fullmatch(value):
        return has_digit_for_letter(value)
    joined = regex(r"([A-Z][a-z]{2,}\d{1,4})[A-Z][a-z]{3,}\d{0,4}").fullmatch(value)  # `Blue4Heron`
    if joined:
        return not regex(_NUMBERED_TERMS).fullmatch(joined[1])
    match = regex(r"([A-Za-z]{3,}(?:[_-]?[A-Za-z]{2,}){0,3}+)([_-]?)(\d{1,6})(?!fa$)[A-Za-z]{0,8}").fullmatch(
        value
    )
    if not match or len(match[3]) < digits or regex(_NUMBERED_TERMS).fullmatch(value):
        return False
    is_chosen = len(words_of(match[1])) > 1 or (match[1].istitle() and len(match[3]) > 1)
    if match[2] and not is_chosen:  # a ticket, or a numbered thing
        return False
    if regex(_NUMBERED_TERMS).fullmatch(words_of(match[1])[-1] + match[3]) or match[1].isupper():
        return False
    if value.islower() and len(regex(_AWKWARD).findall(value)) > 1:  # a generated id
        return False
    is_plain = match[1].lower() in ("password", "secret", "pass") and len(match[3]) > 1
    return is_plain or not (is_name(value) and not value[0].isupper())
