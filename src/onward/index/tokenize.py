"""Which words a text is found by, and which words a query asks for."""

import re
from unicodedata import normalize

from onward.model.errors import UsageError
from onward.model.text import printable

MAX_QUERY = 2000
STOPWORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing for from had has have having he her here hers him his how i if in into is it its just
    me more most my no nor not of on or other our out over she should so some such than that the their them
    then there these they this those to too us very was we were what when where which while who whom whose
    why will with would you your d ll m re s t ve don didn doesn isn wasn
    """.split()  # noqa: SIM905
)
# Chinese, Japanese and Korean, where no spaces part a word from its neighbours or its particles.
_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
# Thai, Lao, Burmese and Khmer have no spaces either, but few letters: a word is a phrase of them.
_SPELLED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_SPELLED_PART = 5
# Turns each ASCII capital into "A", each other letter or digit into "a", and all else into a space.
_SHAPES = re.sub(b"[a-z0-9]", b"a", re.sub(b"[A-Z]", b"A", re.sub(rb"[\W_]", b" ", bytes(range(256)))))
_PART = re.compile("[A-Z]+(?![a-z])|[A-Z][a-z0-9]*")


def searchable(text: str) -> str:
    """The text, and then the words that the tokenizer would miss in it.

    The index can remove a passage only given the same words again, so a change here needs a new version.
    """
    text = normalize("NFC", text)
    if not text.isascii() and re.search(f"[{_UNSPACED}{_SPELLED}]", text):  # mostly a dash or an arrow
        text = re.sub(f"[{_UNSPACED}]+", lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", text)
        text = re.sub(f"[{_SPELLED}]+", lambda run: f" {' '.join(filter(str.isalnum, run[0]))} ", text)
    return " ".join([text, *_camel_parts(text)])


def query_terms(query: str) -> list[str]:
    """What to look for. A quoted phrase, a path or a compound counts whole and by its parts."""
    if len(query) > MAX_QUERY:
        raise UsageError(f"The query is over the limit of {MAX_QUERY:,} characters", "keep its key words")
    query = normalize("NFC", printable(query))
    unspaced: list[str] = []
    if not query.isascii():
        for run in re.findall(f"[{_UNSPACED}]+", query):
            unspaced += _pairs(run)
        for run in re.findall(f"[{_SPELLED}]+", query):
            unspaced += _spelled(run)
        query = re.sub(f"[{_UNSPACED}{_SPELLED}]+", " ", query)

    phrases = []
    quoted = query.split('"')[1:-1:2]
    for chunk in (*quoted, *query.split()):
        words = _words(chunk)
        if len(set(words) - STOPWORDS) > 1:
            phrases.append(" ".join(words))

    words = _words(" ".join([query, *_camel_parts(query)]))
    keywords = [word for word in words if word not in STOPWORDS]
    terms = [*phrases, *unspaced, *keywords] or words
    if not terms:
        raise UsageError("The query holds no word", "search for letters or digits")
    return list(dict.fromkeys(terms))


def match_expression(terms: list[str]) -> str:
    """Any of the terms, in FTS5's syntax. One unspaced character is the start of a pair."""
    choices = []
    for term in terms:
        is_half_a_pair = len(term) == 1 and term >= "\u3040"
        choices.append(f'"{term}"*' if is_half_a_pair else f'"{term}"')
    return " OR ".join(choices)


def _words(text: str) -> list[str]:
    return re.findall(r"(?:[^\W_]|[\u0300-\u036f])+", text.lower())


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]


def _spelled(run: str) -> list[str]:
    """The run as it was typed, for snippets; its letters; and parts of them, in case it is a sentence."""
    letters = list(filter(str.isalnum, run))
    if not letters:
        return []
    parts = [letters[start : start + _SPELLED_PART] for start in range(len(letters) - _SPELLED_PART + 1)]
    return [run, *map(" ".join, [letters, *parts])]


def _camel_parts(text: str) -> list[str]:
    """`parseHTTPHeader` gives "parse", "HTTP" and "Header"."""
    # Words are shapes of "a" and "A" here, so that humps are found at the speed of a plain search.
    shape = text.encode("ascii", "replace").translate(_SHAPES).replace(b"AAaa", b"aAaa") + b" "
    parts: list[str] = []
    end = 0
    while True:
        hump = shape.find(b"aA", end) + 1
        if not hump:
            break
        start = shape.rfind(b" ", 0, hump) + 1
        end = shape.find(b" ", hump)
        if end - hump <= 60:  # else it is encoded data
            parts += [text[max(start, hump - 30) : hump], *_PART.findall(text, hump, end)]
    return [part for part in parts if len(part) > 1]
