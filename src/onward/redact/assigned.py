"""Values that directly follow a name: in code, configuration, markup, flags, SQL and prose."""

from __future__ import annotations

from collections.abc import Iterator
from re import Match

from onward.redact import Finding, names, verdict
from onward.redact.patterns import ALPHANUMERIC, COMPILED, VALUE, resume_after, value_span

_TYPE = r"(?: ?: ?[\w&'.\[\]<>|? ]{1,30}?| string|\[\d*\]) "
_OWNER = r"(?: (?:for|of)(?: [\w.@-]{1,30}+){1,3}?)"
_LINKS = {
    "equals": rf"(?:{_TYPE}| FOR \S{{1,80}})?[ \t]{{0,30}}+(?::=|=>|\?=|<-|=(?![=~]))",
    "field": r"""(?:,|\ \{|></?\w{1,9}>)?\s{0,30}+["'<]?(?:[Vv]alue|default)["']? ?[=:>]""",
    "colon": rf"(?: \([\w ]{{1,20}}\)\**|{_OWNER})? {{0,3}}(?::(?!:)-?|：)(?:\*\*|__)?(?: [|>]-?\r?\n)?",
    "fallback": r"""(?:\)? ?(?:\?\?|\|\|)|(?:\)|(?<=\])) or) ?(?=["'])""",  # `env.TOKEN ?? "…"`
    "tag": r">(?=[^\s<]{4,200}+</)",
    "argument": r"""(?:(?<=["']),|\((?=["'])) ?(?=\\?["'])""",
    # Most names stand in ordinary sentences, so these ask for a quote, a digit or a sign at once.
    "words": rf"(?:(?<=')s|{_OWNER}? (?:is now|is|was|(?:set |reset |changed )?to|->?|[→—–|]):?)?"
    r"(?=[ \t]{1,9}+(?:[\"'`]|[A-Za-z*_-]{0,30}+[\d@#$%^&+!]))",
}
_ANY_LINK = "|".join(f"(?P<{link}>{expression})" for link, expression in _LINKS.items())
_SCHEME = r"(?:Basic|Bearer|[Tt]oken|Bot|Api-?Key|SSWS) "
# Bold type, a string's prefix, a header's scheme or a shell variable with a default may open the value.
_OPENING = rf"""(?:\*\*|[bfrNE@](?=["']))?(?:{_SCHEME}|\$\{{\w{{1,60}}:?-)?"""
_ASSIGNMENT = (
    rf"""(?P<name>[\w-]{{2,50}}+)(?:\\?["'`\]*]){{0,3}}+(?:{_ANY_LINK})"""
    rf"(?P<gap>[ \t]{{0,30}}+){_OPENING}{VALUE}"
)
# Cheap to compile and to run, and enough to pass over most names in sentences, paths and code.
_OTHER_WORD = r"(?:s|e[ds]|ing|words?)(?<!password)\b|iz|board|(?<=--- pass)"
_GOES_ON = r"""[.,)/;]|\([^"']| (?!(?:is|was|to|for|of|set|reset|changed|string) )[a-z]{1,15}+[\s,.]"""
_MAY_BE_ASSIGNED = rf"(?!{_OTHER_WORD})(?=[\w-]{{0,48}}+(?!{_GOES_ON}))"
_NAME_CHARACTERS = ALPHANUMERIC + "_-"
_VERBS = (" is ", " was ", " are ", " has ", " fails", " failed", " needs ", " should ", " does ", " still ")


def find(text: str, folded: str, hint: str) -> Iterator[Finding]:
    done = 0
    for name in COMPILED[hint + _MAY_BE_ASSIGNED].finditer(folded):
        if name.start() >= done and (match := COMPILED[_ASSIGNMENT].match(text, name.start())):
            done = resume_after(match)
            if finding := _judged(match):
                yield finding


def _judged(match: Match[str]) -> Finding | None:
    text = match.string
    if len(match["quoted"] or match["bare"]) < 4:
        return None
    lead = text[max(match.start() - 60, 0) : match.start()]
    before = lead.rstrip(_NAME_CHARACTERS)
    name = lead[len(before) :] + match["name"]
    word_before = before[:-1].rpartition(" ")[2].rpartition("\n")[2].strip("*") if before[-1:] == " " else ""
    strength = names.strength_of(name, word_before)
    if strength == names.HARMLESS or (match["argument"] and not _is_setter(name, before, match)):
        return None
    start, end = value_span(match)
    if scheme := COMPILED[_SCHEME].match(text, start, end):
        start = scheme.end()
    value, after = text[start:end], text[end : end + 12]
    position = _position(match, name, before, after)
    if name.lower() == "authorization" and len(value) >= 12 and COMPILED[_SCHEME].search(match[0]):
        strength, position = names.PASSWORD, verdict.LITERAL  # nothing else follows a scheme
    elif strength == names.SECRET and position == verdict.LITERAL and _is_chosen(name, value):
        strength = names.PASSWORD
    elif strength == names.VAGUE and (before.endswith(("?", "&")) or name.startswith("--")):
        strength = names.LIKELY
    if not verdict.is_secret(value, strength, position):
        return None
    return start, end, "password" if "pass" in name.lower() or "pw" in name.lower() else "secret"


def _position(match: Match[str], name: str, before: str, after: str) -> int:
    if _is_literal(match, name, before, after):
        return verdict.LITERAL
    return verdict.SPOKEN if match["words"] is not None or after.startswith(_VERBS) else verdict.LABELLED


def _is_setter(name: str, before: str, match: Match[str]) -> bool:
    """As in `setenv("TOKEN", "…")` or `setPassword("…")`, rather than a list of names or a lookup."""
    if match["argument"].startswith(","):
        return before.rstrip(_NAME_CHARACTERS + ".")[:-1].endswith(("(", "(\\")) or name.startswith("--")
    return name.lower().startswith(("set", "with", "password"))


def _is_literal(match: Match[str], name: str, before: str, after: str) -> bool:
    if match["words"] is not None:
        is_statement = name.isupper() or name[0] == "-" or before.endswith(("with ", "set ", "encrypted "))
        is_told = match["words"].endswith(("is", "now")) and match["quote"] in ("'", '"')
        return is_told or (is_statement and not match["words"] and (match["quote"] != "`"))
    if match["quote"] == "`":
        return False  # markdown sets names and code in backticks too
    if match["quote"] or match["tag"] or match["field"]:
        return True
    if match["equals"] == "=" and not match["gap"]:
        return name.isupper() or (not after.startswith((",", ")")) and "(" not in match["bare"])
    return _is_setting(match, name, before, after)


def _is_setting(match: Match[str], name: str, before: str, after: str) -> bool:
    """A line of YAML or INI with nothing on it but a name and one word."""
    is_whole_line = before.rstrip(" -")[-1:] in ("", "\n") and after[:1] in ("", "\r", "\n")
    is_word = COMPILED[r"[a-z]{6,}(?<!ed)(?<!ing)"].fullmatch(match["bare"])
    is_variable = match["equals"] and before[-1:] == " "  # indented, so rather code than an INI file
    return bool(not is_variable and is_whole_line and is_word and not name.istitle())


def _is_chosen(name: str, value: str) -> bool:
    """People make up the likes of `JWT_SECRET` themselves, just as they do passwords."""
    is_word = len(value) >= 8 and not value.isdigit()
    return name.isupper() and is_word and ("SECRET" in name or value.isalnum())
