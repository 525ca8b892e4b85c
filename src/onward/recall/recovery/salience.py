"""How much a sentence would tell a stranger. Word lists only add to what its place and shape say."""

from __future__ import annotations

from onward.core.text import size
from onward.recall.recovery import phrases
from onward.recall.recovery.prose import sentences, wordiness, words

Weighed = tuple[str, float]  # a sentence, and its weight around 1

_KEPT_BYTES = 3000
_TYPED_BY_HAND = 500  # a longer prompt is often pasted in part


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RULES = _listed("""
    never don't dont not no always must only without instead rather keep skip ignore avoid stop leave ensure
    sure prefer shouldn't mustn't unless except remember important forbidden
    nicht nie niemals kein keine immer nur statt pas jamais toujours seulement sans nunca siempre solo sin não
    nao sempre apenas non mai не никогда всегда только
""")
_UNSPACED_RULES = (
    "不要",
    "不能",
    "必须",
    "禁止",
    "只",
    "别",
    "ないで",
    "必ず",
    "禁止",
    "だけ",
    "마세요",
    "반드시",
)
_WISHES = _listed("""
    should let's lets want need use remove drop rename revert delete make add go stick think actually agree
    agreed decided move change switch put please pls default later before first option i'd also like needs
""")
REVERSALS = _listed("""
    actually instead no not don't dont never revert undo back rather forget scratch nevermind longer stop
    remove drop wrong doch statt nicht plutôt finalement mejor
""")
_FINDINGS = _listed("""
    because cause caused found turns can't cannot couldn't doesn't won't isn't not no never instead only
    already bug problem issue reason expected however but caveat note reverted skipped decided means
""")
_RESULTS = _listed("""
    fixed added removed committed pushed merged created implemented replaced renamed moved updated done
    complete now pass passes passed passing green clean verified
""")
AHEAD = _listed("next remaining remains remain still todo yet pending blocked waiting outstanding unresolved")
FAILURES = _listed("fail fails failed failing failure failures broken errors red")
_INTENTS = ("let me ", "now let", "i'll ", "now i", "i'm ", "i will ", "let's ", "now ", "next, ")


def of_prompt(text: str) -> list[Weighed]:
    """The sentences of what a user wrote. Rules and wishes count most, and what was pasted least."""
    found = sentences(text)
    length = sum(map(len, found))
    weighed = []
    for index, sentence in enumerate(found):
        said, plain = set(words(sentence)), wordiness(sentence)
        is_at_edge = index in (0, len(found) - 1)
        weight = 1.0
        if said & _RULES or any(sign in sentence for sign in _UNSPACED_RULES):
            weight += 0.8
        weight += 0.4 * bool(said & _WISHES)
        if phrases.is_question(sentence) and not said & {"should", "shouldn't", "instead", "maybe", "we"}:
            weight *= 0.5
        if phrases.is_chore(sentence):
            weight *= 0.4
        if plain < 0.55:
            weight *= 0.7 if len(found) == 1 else 0.35 if is_at_edge or said & FAILURES else 0
        if length > _TYPED_BY_HAND and not is_at_edge:
            weight *= max((_TYPED_BY_HAND / length) ** 0.4, 0.4)
        weighed.append((sentence, weight))
    return _within_bounds(weighed)


def of_report(text: str) -> list[Weighed]:
    """The sentences of what an agent wrote. It puts its conclusion first, and what is left last."""
    found = sentences(text)
    weighed = []
    for index, sentence in enumerate(found):
        said = set(words(sentence))
        weight = 0.5 + 0.9 / (1 + index) + 0.25 * (0 < index == len(found) - 1)
        weight += 0.25 * bool(said & _FINDINGS) + 0.2 * bool(said & _RESULTS) + 0.25 * bool(said & AHEAD)
        weight += 0.15 * bool(said & FAILURES) + 0.1 * min(sum(map(_is_specific, sentence.split())), 2)
        if len(said) < 4 and sentence.isascii():
            weight *= 0.6
        weighed.append((sentence, weight * (0.6 if wordiness(sentence) < 0.4 else 1)))
    return _within_bounds(weighed)


def of_plan(text: str) -> list[Weighed]:
    """The sentences of a plan or a summary: its opening says why, and its headings say what."""
    headings = {line.strip("#* ").replace("`", "")[:20] for line in text.split("\n") if line.startswith("##")}
    weighed = []
    for index, sentence in enumerate(sentences(text)):
        said = set(words(sentence))
        weight = 0.5 + 1.5 / (2 + index) + 0.3 * bool(said & _RULES) + 0.3 * (sentence[:20] in headings)
        weight += 0.3 * bool(said & {"user", "decision", "decisions", "decided", "goal", "pending"})
        weighed.append((sentence, weight * (0.6 if wordiness(sentence) < 0.5 else 1)))
    return _within_bounds(weighed)


def is_intent(sentence: str) -> bool:
    """Whether an agent only announces its next move."""
    return sentence.casefold().replace("’", "'").startswith(_INTENTS)


def topic(sentence: str) -> set[str]:
    """The stems of the words that say what a sentence is about."""
    return {word[:6] for word in words(sentence) if len(word) > 3 and word not in _COMMON}


_COMMON = _listed("that this with then them they have from what when will would could there just about into")
_COMMON |= _RULES | _WISHES | REVERSALS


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
