"""A random value that is not assigned to a secret's name, but stands within a few words of one."""

from onward.model.text import word_set
from onward.redact import looks, names, verdict
from onward.redact.patterns import ALPHANUMERIC, COMPILED, READS_A_SECRET

_MAX_WORDS_BETWEEN = 7
# Forms that take a secret next, with no word for one in them.
_LEADS = (
    r"session=|\bsid=|sess(?:ion)?id.?[=:] ?",  # a cookie
    r"[?&](?:x-\w+-)?sig(?:nature)?=",  # a signed URL
    r"\blogin |\b(?:add_user|change_password) \S+ |securestring (?:-string )?",  # a positional argument
    r"(?:\.login\(|jwt\.\w+\(|hmac\(|auth=?\(|auth: ?\[)[^()]+, ?",  # the second argument of a call
)
_ANY_LEAD = f"(?:{'|'.join(_LEADS)})[\"']?$"
_PUBLIC_ID = r"(?:toolu|msg|req|call|resp|pk|price|cus)_|sha\d|bafy|AAAA|0x"
_VALUE_CHARACTERS = ALPHANUMERIC + "/.+_-~"
_LINK_WORDS = word_set("is was to now value default set body b text string here")
_OTHER_THINGS = word_set("commit session request trace run build job branch image digest pod user at")


def judge(text: str, floor: int, start: int, end: int) -> tuple[int, int, bool]:
    """Where the whole value around a word is, and whether it is a secret. Nothing before `floor` counts."""
    start, end = _whole_value(text, floor, start, end)
    return start, end, _is_secret(text[floor:start], text[start:end], text[end : end + 100])


def _whole_value(text: str, floor: int, start: int, end: int) -> tuple[int, int]:
    """Base64, paths and dotted tokens run on past the word."""
    start = floor + len(text[floor:start].rstrip(_VALUE_CHARACTERS))
    if text[start - 1 : start + 1] == "\\n":
        start += 1
    rest = COMPILED[r"(?:[\w/+~-]|\.(?=\w))*+={0,2}"].match(text, end)
    return start, rest.end() if rest else end


def _is_secret(lead: str, value: str, after: str) -> bool:
    if is_something_else(lead, value, after):
        return False
    lead = lead.rpartition("[redacted")[2]  # what stands before an earlier secret spoke of that one
    strength = max(_strength_before(lead), _strength_after(lead, after))
    return verdict.is_secret(value, min(strength, names.LIKELY), verdict.SPOKEN)


def is_something_else(lead: str, value: str, after: str) -> bool:
    """A flag, a function, a pinned version, a path, a slug or a public id."""
    if value.startswith(("//", "-")) or after.startswith("(") or lead.endswith("@"):
        return True
    is_path = "/" in value and ("." in value or looks.is_location(value))
    is_slug = value.islower() and "-" in value and not looks.is_hash_or_uuid(value)
    return is_path or is_slug or bool(COMPILED[_PUBLIC_ID].match(value))


def _strength_before(lead: str) -> int:
    if COMPILED[_ANY_LEAD].search(lead[-60:].lower()):
        return names.LIKELY if lead.endswith("=") and "sig" in lead[-11:].lower() else names.VAGUE
    clause = COMPILED[r"[.!?;] |[.;]\n"].split(lead)[-1]
    if COMPILED[r"密码|密钥|令牌|パスワード|비밀번호|пароль|токен"].search(clause[-20:].lower()):
        return names.LIKELY
    words = COMPILED[r"\w[\w-]*"].findall(clause)
    for index in reversed(range(max(len(words) - _MAX_WORDS_BETWEEN - 1, 0), len(words))):
        if strength := names.strength_of(words[index], words[index - 1] if index else ""):
            gap = clause.rpartition(words[index])[2]
            return _across(gap, strength)
    return names.HARMLESS


def _across(gap: str, strength: int) -> int:
    """What is left of a name's strength after the words between it and the value."""
    between = looks.words_of(gap)
    last = [word for word in between if word not in ("is", "was", "to")][-1:]
    attached = between[:1] if gap[:1] in " ." and gap[1:2].isalpha() else []
    if _OTHER_THINGS.intersection(last) or names.ABOUT.intersection(last + attached):
        return names.HARMLESS
    is_linked = not between or between[-1] in _LINK_WORDS
    if "\n" in gap and not (is_linked or "```" in gap):
        return names.HARMLESS
    is_label = between[:1] in (["for"], ["of"]) and gap.rstrip(" *`\"'").endswith((":", "="))
    return strength if is_linked or is_label else names.VAGUE


def _strength_after(lead: str, after: str) -> int:
    """As in "… is the API key", between a user and a host, or piped to a login."""
    if after.startswith("@"):
        return names.LIKELY if lead.endswith(":") else names.HARMLESS
    if COMPILED[r" \| " + READS_A_SECRET].match(after):
        return names.LIKELY
    told = COMPILED[r" [ia]s (?:the|my|our|your) ((?:[\w-]+ ?){1,3})"].match(after)
    words = told[1].split() if told else []
    if not words or not names.ABOUT.isdisjoint(words):
        return names.HARMLESS
    return max(map(names.strength_of, words, ["", *words]))
