"""Secrets that no syntax ties to a name: in a sentence of any language, or among a command's arguments.

The less a value looks like a secret, the closer it must stand to its cue.
"""

from collections.abc import Iterator

from onward.model.text import word_set
from onward.redact import cues, looks, syntax, tables
from onward.redact.cues import Cue
from onward.redact.hints import Spelling
from onward.redact.looks import regex
from onward.redact.verdict import ABOUT, HARMLESS, OTHER_THINGS, Secret, strength_of

_REACH = 130  # characters
_MOST_WORDS_BETWEEN = 12
_WORD_CHARACTER = r"[\w!@#$%^&*+?.~-]"
# A word with a digit or a sign in it. Any other is left to the rules that know more about its place.
_DIGIT_OR_SIGN = r"[\d!@#$%^&*+?]"
_IS_MIXED = rf"(?=[A-Za-z_.~-]*+{_DIGIT_OR_SIGN})(?=[^\sA-Za-z]*+[A-Za-z])"
_CANDIDATE = rf"(?<!{_WORD_CHARACTER}){_IS_MIXED}{_WORD_CHARACTER}{{6,}}+"
_SENTENCE_END = r"(?<![\d!])[.?] +(?!It's|It is)[A-Z]|\n\s*\n|[.;{}]\n|。|\[redacted"
# What says "is" or "to" just before a value.
_COPULA = (
    r"(?:\b(?:is|was|be|now|to|still|just|remains|instead|enter|it's|its|es|est|ist|lautet|heisst|er|on|adalah|jest|je|este|ay)"
    r"|(?<!\w)(?:är|é|è|là|это|είναι|هي|هو|היא|है)|[:=：是为為は는은—–→]|->|คือ| -)[\s*_\"'`“‘「«]*$"
)
# What stands between a user's name and the password.
_PAIR = r"""(?:\w ?/ ?|[A-Za-z\d]:|[\w"'] ?, ?["']|` ?/ ?`)$"""
_TYPED = r"\.(?:type|fill|send_?[kK]eys)\(.$|\w ?/ ?$"  # into a form by a test, or after a user's name
_SPACED_SECRET = (
    r"(?:[a-z]{4} ){3}[a-z]{4}(?![\w-])"  # Google's app passwords
    r"|(?:[A-Za-z\d]{4} ){5}[A-Za-z\d]{4}\b"  # WordPress's
)
_PASSPHRASE = r"[A-Za-z]{3,12}\d{0,4}[-_.][A-Za-z]{3,12}\d{0,4}(?:[-_.][A-Za-z\d]{1,12}){1,6}!?"
_QUOTED = r"""["'“‘「«] ?([^\n"'”’」»]{5,60}?) ?["'”’」»]"""
# People choose these, as they do passwords.
_CHOSEN = r"(?:shared|signing|jwt|enable|webhook) secret.{4}$|\bpass (?:is |was)$|(?:wi-?fi|wpa2?) key.{4}$"
# What is said of a password, rather than the password.
_DESCRIBES = (
    r"(?i).*(?:ed|ing|[ai]ble|al|ive|ous|[ae]nt|[oa]ry|ic|less|"
    r"ly|ect|id|ite|ate|ful|case|where|text|crypt|en|own|er|"
    r"secure|random|unique|strong|simple|complex|enough|broken|stale|blank|wrong|short|below|above|argon)"
)
_DESCRIBES_ABROAD = (
    r"(?:in|un|on|nie|ge|ver|des).*|.*(?:[aiu][dt][aoe]|[ae]nte|[oa]ri[ao]|[oa]ire|[ei]c?t[ao]|i[vc][ao]|[ai]l?le|"
    r"ura|gua|[hs]ia|tt[ao]|bil|vel|ise|eux|if|que|"
    r"skt?|lich|lijk|isch|igt?|nnt|wach|heim|ekt|[ne]el|[ao]ne|ny|nlu|[gk]an|a[td])"
)
# What a password may have, or be a part of: "with password authentication".
_NOUN = (
    r".*(?:s|ion|ment|[ae]nce|[tc]y|[eo]ry|or|ure|th|ute|base|point|flow|login|reset|change|check|"
    r"word|store|pass|port|chain)"
)
_IS = r" (?:for(?: \w+){1,3} )?(?:is|is (?:just|still|now)|remains) "
_IS_ABROAD = r" (?:es|est|ist|is|é|è|är|er|ay|adalah) | ?: "
_GIVES = (
    r"(?i)(?:\b(?:with|use|using) the|\b(?:with|user|username|as) \S+(?:,| and)) password $"
    r"|\b(?:(?:re)?set|changed) (?:\w+ ){1,2}password to $"
)
_CLAUSE_END = r"(?=`?(?:[.,;)]?(?:\n|$)|[.,;] | [(-]| (?:and|for|but|if|btw) | ?[^\0-\x7f]))"
_PREPOSITIONS = word_set("for of on in by into under via since after before until")
_PLAIN_WORDS = word_set(
    "based only time use per non not the and for read free less than too with without env auto in of to on"
)


def find_near_cues(text: str, spelling: Spelling) -> Iterator[Secret]:
    """Values that look like a secret, within a sentence or a command that speaks of one."""
    folded = spelling.folded
    for found in cues.find_cues(text, spelling):
        word = folded[found.start : found.end]
        if word in ("log", "logs", "logged", "sign", "signs") and not text.startswith(
            (" in", "-in", " on"), found.end
        ):
            continue
        cue = found
        if word in ("secret", "pass", "key") and regex(_CHOSEN).search(
            folded, max(cue.start - 10, 0), cue.end + 4
        ):
            cue = found._replace(kind=cues.PASSWORD)
        if cue.is_foreign and cue.kind != cues.LOGIN:
            yield from _assigned_in_translation(text, cue)
        if cue.kind == cues.PASSWORD:
            yield from _stated_in_words(text, cue)
            yield from _given_to_use(text, cue)
        yield from _first_secret(text, cue)
        if cue.kind != cues.LOGIN:
            yield from tables.find_in_column(text, cue.start)
        if cue.kind == cues.PASSWORD or word.startswith(("log", "sign", "unlock")):
            yield from _before_its_name(text, cue)


def _assigned_in_translation(text: str, cue: Cue) -> Iterator[Secret]:
    """With the English name in its place, every rule for assignments applies."""
    english = "password" if cue.kind == cues.PASSWORD else "token"
    if text[cue.start : cue.end].lower().startswith(("clave", "parol", "passe")):
        english = "secret"  # these have everyday meanings too
    if text[cue.start : cue.end].isupper():
        english = english.upper()
    lead = text[max(cue.start - 1, 0) : cue.start]
    translated = lead + english + text[cue.end : cue.end + 300]
    shift = cue.end - len(lead + english)
    for secret in syntax.assigned_at(translated, len(lead)):
        value = translated[secret.start : secret.end]
        is_set = english.isupper() or ("=" in translated[: secret.start] and value.islower())
        # Elsewhere a word is more likely a label's translation.
        if value.isascii() and (is_set or not value.replace(" ", "").isalpha()):
            yield Secret(name=secret.name, start=secret.start + shift, end=secret.end + shift)


def _is_meant(text: str, cue: Cue) -> bool:
    """Not in "the password hash" or "a design token"."""
    following = regex(r"[ _.-]?([a-z]++)").match(text, cue.end, cue.end + 20)
    if following and following[1] in ABOUT and cue.kind != cues.LOGIN:
        return False
    if cue.kind == cues.LOGIN or cue.is_foreign:
        return True
    word = text[cue.start : cue.end].lower()
    before = looks.words_of(text[max(cue.start - 20, 0) : cue.start])[-1:]
    return word in ("pword", "passw") or strength_of(word, "".join(before)) != HARMLESS


def _first_secret(text: str, cue: Cue) -> Iterator[Secret]:
    sign = regex(_DIGIT_OR_SIGN).search(text, cue.end, cue.end + _REACH)  # much the quicker search
    if not sign:
        return
    first_word = max(text.rfind(" ", cue.end, sign.start()), cue.end)
    for candidate in regex(_CANDIDATE).finditer(text, first_word, cue.end + _REACH):
        whole = regex(f"{_WORD_CHARACTER}{{1,200}}").match(text, candidate.start()) or candidate
        value = whole[0].rstrip(".?").removesuffix("**")
        start = candidate.start() + len(value) - len(value.removeprefix("**"))
        end = candidate.start() + len(value)
        gap = text[cue.end : start]
        if regex(_SENTENCE_END).search(gap) or len(gap.split()) > _MOST_WORDS_BETWEEN:
            return
        if _is_meant(text, cue) and _is_secret(cue, gap, text[start:end], text[end : end + 3]):
            yield Secret(name="secret" if cue.kind == cues.KEY else "password", start=start, end=end)
            return


def _is_secret(cue: Cue, gap: str, value: str, after: str) -> bool:
    if not _stands_alone(gap, value, after) or "==" in gap:
        return False
    between = [word for word in looks.words_of(gap) if word not in ("is", "was", "to")]
    is_other = bool(between) and (between[-1] in ABOUT or between[-1] in OTHER_THINGS)
    is_other = is_other and not regex(_TYPED).search(gap)
    is_apart = is_other or "\n" in gap.rstrip()
    if cue.kind == cues.KEY:
        return not is_apart and len(between) <= 6 and _is_key(cue, gap, value)
    if looks.is_like_a_password(value) and not (is_other and value.isalnum()):
        return True
    if is_apart:
        return False
    if value[0].isupper() and looks.has_digit_for_letter(value):
        return True
    if cue.kind == cues.LOGIN:
        return _is_offered(gap, between, value)
    if looks.is_jumble(value) or (cue.is_foreign and _is_linked(gap) and looks.holds_random(value)):
        return True
    if looks.is_choppy(value) and (_is_linked(gap) or (cue.is_foreign and len(gap.split()) <= 2)):
        return True
    return _is_word_and_number(cue, gap, between, value)


def _is_word_and_number(cue: Cue, gap: str, between: list[str], value: str) -> bool:
    """Whether the likes of `hunter2` is the password, rather than a host, a user or a product."""
    is_linked = regex(_COPULA).search(gap) or regex(_TYPED).search(gap)
    if gap == " " or between == ["from"] or (is_linked and not between):
        # Anywhere else, a word with # and a number is an issue.
        return looks.is_word_and_number(value.replace("#", "") if is_linked else value, digits=1)
    if not cue.is_foreign and between and between[-1] in _PREPOSITIONS:
        return False
    if regex(r"[a-z]{3,6}0\d").fullmatch(value):  # as in `worker02`
        return False
    is_close = is_linked or (cue.is_foreign and (not between or value.istitle()))
    return looks.is_word_and_number(value, digits=1 if is_close else 2)


def _is_linked(gap: str) -> bool:
    return not gap.strip(" \t\"'`*") or bool(regex(_COPULA).search(gap))


def _is_key(cue: Cue, gap: str, value: str) -> bool:
    if not _is_linked(gap):
        return cue.is_foreign and len(gap) < 30 and len(value) >= 20 and looks.is_jumble(value)
    if regex(r"[\da-f]{7,40}").fullmatch(value):  # a shorter one is rather a commit's id
        return len(value) >= 32 or (cue.is_foreign and len(value) > 12)
    if cue.is_foreign and looks.holds_random(value):
        return True
    is_generated = len(value) >= 16 and value.isalnum() and looks.holds_random(value)
    return is_generated or looks.is_jumble(value) or looks.is_like_a_password(value)


def _is_offered(gap: str, between: list[str], value: str) -> bool:
    """Whether a value follows a user's name, or is what one logs in with."""
    if gap in ("/", " / ", ":"):  # the cue is the user's name
        return looks.is_jumble(value) or looks.is_choppy(value) or looks.is_word_and_number(value, digits=3)
    if regex(_PAIR).search(gap):
        return looks.is_jumble(value) or looks.is_choppy(value) or looks.is_word_and_number(value, digits=1)
    if regex(r"\b(?:with|using|use|enter) $|^ (?:are \S+ )?and $").search(gap):
        return looks.is_jumble(value) or looks.is_word_and_number(value, digits=3 if value.islower() else 2)
    return looks.is_jumble(value) and not (between and regex(r"[=:,(/]").search(gap))


def _stands_alone(gap: str, value: str, after: str) -> bool:
    """Not a part of a path, an address, a call or a longer value."""
    if after.startswith(("(", "[", "/", "=", "::", ": ", "\\")) and not after.startswith(("\\n", '\\"')):
        return False
    if regex(r"[/\\][^\s/]*[/\\]$|\s[.~]*/$(?<! /)|://\S*$|\\$").search(gap):
        return False
    if looks.is_location(value) or looks.is_documented_example(value) or looks.is_public_id(value):
        return False
    return not value.startswith("-") and not looks.is_stand_in(value)


def _stated_in_words(text: str, cue: Cue) -> Iterator[Secret]:
    """Passwords with no digit or sign: several words, a word in quotes, or digits alone."""
    clause = regex(r"""(?:, (?=which|enter))?[^\n.,;:=："'“‘「«(){}\[\]]{0,50}[:=：]?[ *`]{0,4}""").match(
        text, cue.end
    )
    if not clause or text[cue.end : cue.end + 1] == "_" or not _is_meant(text, cue):
        return
    for link in regex(r"(?<=[ :=：`是为は는은])[^\s`*]|[“「]").finditer(text, cue.end, clause.end() + 1):
        gap = text[cue.end : link.start()]
        is_quoted = gap == " " and text[cue.start : cue.end].lower() == "passphrase"
        if not (is_quoted or regex(_COPULA).search(gap)) or not ABOUT.isdisjoint(looks.words_of(gap)):
            continue
        span = _worded_value(text, cue, gap, link.start())
        if span:
            yield Secret(name="password", start=span[0], end=span[1])
            return


def _worded_value(text: str, cue: Cue, gap: str, start: int) -> tuple[int, int] | None:
    lead = text[max(cue.start - 25, 0) : cue.start].lower()
    spaced = regex(_SPACED_SECRET).match(text, start)
    if spaced and (regex(r"\bapp").search(lead + gap) or looks.is_jumble(spaced[0].title().replace(" ", ""))):
        return spaced.span()
    # What is said of a password is seldom where its sentence ends.
    last = regex(rf"(?:{_PASSPHRASE}|\d{{6,12}}){_CLAUSE_END}").match(text, start)
    if last and _is_passphrase(last[0]) and len(gap.split()) <= 7:
        return last.span()
    accented = regex(r"[A-Za-z\xc0-\u052f]{4,20}\d{2,6}!?(?![\w-])").match(text, start)
    if accented and not accented[0].isascii():
        return accented.span()
    name = text[cue.start : cue.end].lower()
    word = regex(rf"[A-Za-z]{{7,30}}{_CLAUSE_END}").match(text, start)
    if word and _is_the_word(word[0], cue, name, gap) and _is_passphrase(word[0]):
        return word.span()
    quoted = regex(_QUOTED).match(text, start)
    is_told = not regex(r"[:=]").search(gap) and len(gap.split()) <= 6
    if quoted and is_told and not gap.rstrip().endswith(("-", "—", "→", "on")) and _is_chosen(quoted[1]):
        return quoted.span(1)
    words = regex(r"(?:[a-z]{3,10} ){3,7}[a-z]{3,10}(?=\.?(?:\n|$))").match(text, start)
    if words and name == "passphrase" and _is_passphrase(words[0].replace(" ", "-")):
        return words.span()
    return None


def _is_the_word(word: str, cue: Cue, name: str, gap: str) -> bool:
    """Whether one plain word is the password, as opposed to what is said of it."""
    if gap == " lautet " or (cue.is_foreign and (looks.is_jumble(word) or looks.is_choppy(word))):
        return True
    if regex(_DESCRIBES).fullmatch(word):
        return False
    if name[0] > "\u036f":  # it stands out from another script
        return len(gap) < 4
    if not cue.is_foreign and regex(_IS).fullmatch(gap):
        return True
    is_linked = regex(_IS_ABROAD).fullmatch(gap) and not name.startswith(("clave", "parol"))
    return bool(is_linked) and word.islower() and not regex(f"{_DESCRIBES_ABROAD}|{_NOUN}").fullmatch(word)


def _given_to_use(text: str, cue: Cue) -> Iterator[Secret]:
    """As in "log in with the password marigold", where only the words before its name point to it."""
    word = regex(rf" (?:to )?([a-z]{{7,30}})(?:{_CLAUSE_END}|(?= to ))").match(text, cue.end)
    if not word or not regex(_GIVES).search(text, max(cue.start - 30, 0), word.start(1)):
        return
    is_ordinary = word[1] in ABOUT or regex(f"{_DESCRIBES}|{_NOUN}").fullmatch(word[1])
    if not is_ordinary and _is_passphrase(word[1]):
        yield Secret(name="password", start=word.start(1), end=word.end(1))


def _is_passphrase(value: str) -> bool:
    words = looks.words_of(value)
    is_description = any(word in _PLAIN_WORDS or word.endswith("ed") for word in words)
    return not is_description and _is_chosen(value) and not looks.is_name(value)


def _is_chosen(value: str) -> bool:
    if looks.is_stand_in(value) or looks.is_sentence(value) or looks.is_location(value):
        return False
    if value.endswith(("ed", "ing")):
        return False
    return value.isascii() and not looks.is_reference(value) and not looks.is_code(value.replace(".", "-"))


def _before_its_name(text: str, cue: Cue) -> Iterator[Secret]:
    """As in "use … as the password"."""
    floor = max(cue.start - 80, 0)
    link = regex(
        r"""["'`]? (?:is|(?:in )?as|for|to|when it|if the|als|como|comme|ist|es|est|\(the) (?:\w+ ){0,3}$"""
    ).search(text, floor, cue.start)
    if not link:
        return
    value = regex(rf"(?<!\S)[\"'`]?({_CANDIDATE})$").search(text, floor, link.start())
    if not value or not _stands_alone("", value[1], "") or not _is_meant(text, cue):
        return
    is_named = (
        cue.kind == cues.PASSWORD
        and regex(r"(?i) [ia]s |\(| if |^use \S+ for ").search(text[max(value.start() - 4, 0) : cue.start])
        and (looks.is_word_and_number(value[1], digits=2) or looks.is_choppy(value[1]))
    )
    if is_named or looks.is_like_a_password(value[1]) or looks.is_jumble(value[1]):
        yield Secret(name="password", start=value.start(1), end=value.end(1))


def find_unnamed(text: str) -> Iterator[Secret]:
    """Words that can hardly be anything but a password, with a digit next to a sign."""
    done = 0
    for pair in regex(
        r"[!#$%&*@^](?:(?<=[A-Za-z\d].)(?=\d)|(?<=\d.)|(?<=[a-z].)(?=[A-Za-z]++\d)|(?<=\d[a-z].)|(?<=\d[a-z]{2}.))"
    ).finditer(text):
        if pair.start() < done:
            continue
        before = regex(r"[A-Za-z\d!#$%&*@^?_-]*$").search(text, max(pair.start() - 30, done), pair.start())
        start = before.start() if before else pair.start()
        word = regex(r"[A-Za-z\d!#$%&*@^?_-]++").match(text, start) or pair
        done = word.end()
        is_apart = regex(r"""(?<![^\s"'`:])[^\s"'`]{8,32}?(?:[\s"'`\\]|[.,]?$|[.,]\s)""").match(text, start)
        is_whole = is_apart and is_apart.end() <= done + 2 and not looks.is_stand_in(word[0])
        if is_whole and looks.is_surely_a_password(word[0]):
            yield Secret(name="password", start=start, end=done)
