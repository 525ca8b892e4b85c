"""How much a sentence would tell a stranger. Word lists only add to what its place and shape say."""

from __future__ import annotations

from onward.model.text import size, word_set
from onward.sessions.account import phrases
from onward.sessions.account.prose import sentences, wordiness, words

Weighed = tuple[str, float]  # a sentence, and its weight around 1

_KEPT_BYTES = 3000
_TYPED_BY_HAND = 500  # a longer prompt is often pasted in part
_SHORTEST_REVIEW = 250
_SHORTEST_QUOTE = 100

_RULES = word_set("""
    never don't dont not no always must only without instead rather keep skip ignore avoid stop leave ensure
    sure prefer shouldn't mustn't unless except remember important forbidden
    nicht nie niemals kein keine immer nur statt pas jamais toujours seulement sans nunca siempre solo sin não
    nao sempre apenas non mai не никогда всегда только
""")
_STANDING_RULES = word_set("never always must ignore skip fine expected")
_UNSPACED_RULES = word_set("不要 不能 必须 禁止 只 别 ないで 必ず だけ 마세요 반드시")
_WISHES = word_set("""
    should let's lets want need use remove drop rename revert delete make add go stick think actually agree
    agreed decided move change switch put please pls default later before first option i'd also like needs
""")
_REVERSALS = word_set("""
    actually instead no not don't dont never revert undo back rather forget scratch nevermind longer stop
    remove drop wrong switch replace change doch statt nicht plutôt finalement mejor
""")
_FINDINGS = word_set("""
    because cause caused found turns can't cannot couldn't doesn't won't isn't not no never instead only
    already bug problem issue reason expected however but caveat note reverted skipped decided means
""")
_RESULTS = word_set("""
    fixed added removed committed pushed merged created implemented replaced renamed moved updated done
    complete now pass passes passed passing green clean verified
""")
_AHEAD = word_set(
    "next remaining remains remain still todo yet pending blocked waiting outstanding unresolved"
)
_FAILURES = word_set("fail fails failed failing failure failures broken errors red")
_TROUBLES = _FAILURES | word_set("error warning ✗ ✖ ❌")
_CHECKS = word_set("test tests lint build check checks typecheck run runs")
_PERSONAL = word_set("""
    i i'm i'd i've we we're us our my me let's lets please pls can could should don't dont okay also it's
    maybe want think ich wir bitte je nous yo eu você
""")
_COMMON = word_set("that this with then them they have from what when will would could there just about into")
_COMMON |= _RULES | _WISHES | _REVERSALS
_STATUS = word_set("""
    all test tests pass passes passed passing green clean done good great perfect right correct you're here's
    summary everything still active running complete committed commit pushed succeeded successfully build lint
""")
_RETRACTIONS = (
    "actually ",
    "no ",
    "wait ",
    "scratch ",
    "forget ",
    "never mind ",
    "on second ",
    "instead ",
    "revert ",
    "undo ",
    "sorry ",
)
_NO_INTENTS = ("let me know", "now it", "now the", "now all", "now both", "now you", "now we")
_INTENTS = ("let me ", "now ", "i'll ", "i'm ", "i will ", "let's ", "next, ")


def of_prompt(text: str) -> list[Weighed]:
    """The sentences of what a user wrote. Rules and wishes count most, and what was pasted least."""
    found = sentences(text)
    plainness = [wordiness(sentence) for sentence in found]
    length = sum(map(len, found))
    has_log = sum(len(s) for s, plain in zip(found, plainness, strict=True) if plain < 0.55) > length / 3
    is_pasted, quoted = has_log or is_review(text), _quoted(found)
    weighed = []
    for index, (sentence, plain) in enumerate(zip(found, plainness, strict=True)):
        said, is_at_edge = set(words(sentence)), index in (0, len(found) - 1)
        is_personal = bool(said & _PERSONAL) or sentence.endswith("?")
        weight = _of_directive(sentence, said)
        if _is_link_to_work(sentence):
            weight = 1
        elif plain < 0.55 and not (is_personal and plain > 0.3):
            weight *= 0.7 if len(found) == 1 else 0.3 if is_at_edge or said & _FAILURES else 0
        elif is_pasted and not is_personal and len(found) > 2:
            weight *= 0.6 if is_at_edge else 0.3 if has_log else 0.5
        if length > _TYPED_BY_HAND and not is_at_edge:
            weight *= max((_TYPED_BY_HAND / length) ** (0.15 if is_personal else 0.45), 0.4)
        weighed.append((sentence, weight * (0.15 if index in quoted else 1)))
    return _within_bounds(weighed)


def _quoted(found: list[str]) -> set[int]:
    """Which sentences lie within quotation marks. Users quote the agent in order to object."""
    quoted: set[int] = set()
    start = -1
    for index, sentence in enumerate(found):
        start = index if sentence.startswith(('"', "“")) else start
        if start >= 0 and sentence.endswith(('"', "”")):
            quoted.update(range(start, index + 1) if index > start or len(sentence) > _SHORTEST_QUOTE else ())
        if sum(map(sentence.count, '"“”')) != (start == index):
            start = -1
    return quoted


def _of_directive(sentence: str, said: set[str]) -> float:
    is_rule = bool(said & _RULES) or _has_unspaced_rule(sentence)
    weight = 1 + 0.7 * is_rule + 0.4 * bool(said & _WISHES)
    is_asking = phrases.is_question(sentence) and (sentence.endswith("?") or not is_rule)
    if is_asking and not said & {"should", "shouldn't", "instead", "maybe", "can", "could"}:
        weight *= 0.5
    fullness = min(0.4 + 0.2 * phrases.substance(sentence), 1 + 0.015 * min(len(said), 25))
    return weight * (0.4 if phrases.is_chore(sentence) else max(fullness, 0.8 * is_rule))


def of_report(text: str) -> list[Weighed]:
    """The sentences of what an agent wrote. It puts its conclusion first, and what is left last."""
    found = sentences(text)
    weighed = []
    for index, sentence in enumerate(found):
        said = set(words(sentence))
        weight = 0.5 + 0.9 / (1 + index) + 0.25 * (0 < index == len(found) - 1)
        weight += 0.25 * bool(said & _FINDINGS) + 0.2 * bool(said & _RESULTS) + 0.25 * bool(said & _AHEAD)
        weight += 0.15 * bool(said & _FAILURES) + 0.1 * min(sum(map(_is_specific, sentence.split())), 2)
        weight *= min(0.3 + 0.12 * len(said), 1) if sentence.isascii() else 1
        weighed.append((sentence, weight * (0.6 if wordiness(sentence) < 0.4 else 1)))
    return _within_bounds(weighed)


def of_plan(text: str) -> list[Weighed]:
    """The sentences of a plan or a summary: its opening says why, and its headings say what."""
    headings = {line.strip("#* ").replace("`", "")[:20] for line in text.split("\n") if line.startswith("##")}
    weighed = []
    for index, sentence in enumerate(sentences(text)):
        said, is_outline = set(words(sentence)), sentence[:20] in headings or is_numbered(sentence)
        weight = 0.5 + 1.5 / (2 + index) + 0.3 * bool(said & _RULES) + 0.3 * is_outline
        weight += 0.3 * bool(said & {"user", "decision", "decisions", "decided", "goal", "pending"})
        weighed.append((sentence, weight * (0.6 if wordiness(sentence) < 0.5 else 1)))
    return _within_bounds(weighed)


def is_review(prompt: str) -> bool:
    """Whether a prompt passes on the findings of a reviewer or a tool, which cite files by line."""
    return len(prompt) > _SHORTEST_REVIEW and any(map(_cites_a_line, prompt[:3000].split()))


def is_bare_status(sentence: str) -> bool:
    """Whether a sentence, such as "All tests pass.", could come from any turn."""
    return sentence.isascii() and len(sentence) < 80 and len(set(words(sentence)) - _STATUS - _COMMON) < 3


def is_complaint(sentence: str) -> bool:
    """Whether a user's sentence only reports that something went wrong."""
    said = set(words(sentence))
    return bool(said & _TROUBLES) and not said & (_PERSONAL | _STANDING_RULES)


def is_intent(sentence: str) -> bool:
    """Whether an agent only announces its next move."""
    opening = sentence[:12].casefold().replace("’", "'")
    return sentence.endswith(":") or (opening.startswith(_INTENTS) and not opening.startswith(_NO_INTENTS))


def is_proposal(sentence: str) -> bool:
    """Whether an agent's sentence awaits a yes or a no."""
    signs = ("if you want", "i can ", "i recommend", "next step", "say the word")
    return sentence.endswith(("?", "？")) or any(sign in sentence.lower() for sign in signs)


def is_numbered(sentence: str) -> bool:
    """Whether a sentence is an item of a numbered list."""
    return sentence.removeprefix("Step ")[:4].replace(":", ".").partition(". ")[0].isdecimal()


def looks_ahead(sentence: str) -> bool:
    """Whether a sentence says what is still to do."""
    return not _AHEAD.isdisjoint(words(sentence))


def is_correction(sentence: str) -> bool:
    """Whether a user's sentence may take back something said before."""
    return not _REVERSALS.isdisjoint(words(sentence)) or _has_unspaced_rule(sentence)


def takes_back(sentence: str) -> bool:
    """Whether a user's sentence opens by taking back their last message, whatever that was about."""
    opening = " ".join(words(sentence[:40])).removeprefix("or ").removeprefix("hmm ")
    return f"{opening} ".startswith(_RETRACTIONS)


def tells_of_failing_check(sentence: str) -> bool:
    """Whether a sentence says that tests or the like fail."""
    lowered = sentence.lower()
    if not any(word in lowered for word in ("fail", "error", "broke", "flaky")):
        return False
    said = set(words(sentence))
    return lowered.startswith("still ") or bool(said & _CHECKS and not said & {"fixed", "pass", "passes"})


def tells_of_passing_check(sentence: str) -> bool:
    """Whether a sentence says that tests or the like pass."""
    return ("pass" in sentence or "green" in sentence) and not _CHECKS.isdisjoint(words(sentence))


def topic(sentence: str) -> set[str]:
    """The stems of the words that say what a sentence is about."""
    return {word[:6] for word in words(sentence) if len(word) > 3 and word not in _COMMON}


def _is_link_to_work(sentence: str) -> bool:
    """Whether a line is just the address of an issue or a pull request."""
    is_link = sentence.startswith("http") and " " not in sentence
    return is_link and any(kind in sentence for kind in ("/issue", "/pull/", "/merge_requests/", "/browse/"))


def _cites_a_line(token: str) -> bool:
    """As "client.py:212" does."""
    name, _, line = token.partition(":")
    return "." in name[-5:] and name[-1].isalpha() and line[:1].isdigit() and name[-3:] not in ("com", "dev")


def _has_unspaced_rule(sentence: str) -> bool:
    return not sentence.isascii() and any(sign in sentence for sign in _UNSPACED_RULES)


def _is_specific(token: str) -> bool:
    """Whether this is a name in code, a path or a number."""
    inner = token.strip("\"'().,:;!?")[1:]
    return bool(inner) and not (inner.replace("-", "").replace("'", "").isalpha() and inner.islower())


def _within_bounds(weighed: list[Weighed]) -> list[Weighed]:
    """The weightiest sentences, in their order. A gap is kept as an empty one."""
    room, kept = _KEPT_BYTES, set()
    for index in sorted(range(len(weighed)), key=lambda index: -weighed[index][1]):
        if weighed[index][1] and (room := room - size(weighed[index][0]) - 10) > 0:
            kept.add(index)
    return [
        (sentence, round(weight, 2)) if index in kept else ("", 0)
        for index, (sentence, weight) in enumerate(weighed)
        if index in kept or index - 1 in kept
    ]
