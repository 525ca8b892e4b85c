"""What is wrong with a summary. `save` says it as advice, and `check` as findings."""

from __future__ import annotations

import re
from collections.abc import Collection

from onward.checks.findings import Flaw
from onward.model.text import count
from onward.project.config import Config

# A note with any of these gives a reason, a warning or a next step, whatever else it says.
_REASONING = (
    r"\?|n't\b|\b(?:next|because|since|so|but|however|although|unless|until|instead|why|todo|should|must"
    r"|needs?|blocked|waiting|waits?|remains?|remaining|left|still|yet|not|never|cannot|only|except|if|when"
    r"|pending|avoid|careful|beware|suspect|decided|chose|rejected|ask|before|without|otherwise|flaky)\b"
    r"|\bas (?!expected)|\bto (?:stop|keep|let|make|prevent|allow|work around|unblock|rule out)\b"
)
_GIT_VERBS = (
    "added|amended|bumped|changed|committed|created|deleted|edited|fixed|implemented|merged|modified|moved"
    "|pushed|rebased|refactored|removed|renamed|tagged|touched|updated|wrote"
)
_GIT_OBJECT = (
    r"\b(?:commit(?:s|ted)?|pushed|rebased|branch|main|master|origin|files?|pr)\b"
    r"|\b(?=[a-f]{0,39}\d)[0-9a-f]{7,40}\b|\w\.[a-z]{1,5}\b|\w/\w"
)
_DIFF_STATISTICS = r"\b\d{1,6} (?:files? (?:changed|modified)|insertions?|deletions?)\b"
_CHECKS = (
    r"\b(?:(?:py)?tests?|suite|specs?|lint(?:er|ing)?|build|ci|checks?|typecheck|mypy|ruff|eslint|tsc)\b"
)
_SUCCESS = (
    r"\b(?:pass(?:es|ed|ing)?|green|clean|succe\w{1,8}|ok|fine|good|works?|no \w{1,9}|0 \w{1,9})\b|[✓✔✅]"
)
_ROUTINE_WORDS = frozenset(
    "a again all also and are as both clean done e2e end errors everything expected failed failures fine "  # noqa: SIM905
    "full good green i integration is issues it lgtm local locally looks make new no now npm of ok on pass "
    "passed passes passing problems ran re reran run running succeeded succeeds success successful "
    "successfully the them they to type unit verified warnings was we were whole with work works".split()
)
_LONGEST_ROUTINE_NOTE = 1000


def advise(summary: str, config: Config) -> list[str]:
    """Sentences for the author of a summary that was saved as it is."""
    return [
        f"{flaw.message} {flaw.fix}"
        for flaw in summary_flaws(summary, config.check_max_summary)
        if flaw.rule not in config.check_disable
    ]


def summary_flaws(summary: str, longest: int, subjects: Collection[str] = ()) -> list[Flaw]:
    """The rules that a summary breaks. One clause of substance clears it of being noise."""
    flaws = []
    if 0 < longest < len(summary):
        excess = len(summary) - longest
        message = f"The summary is kept whole, but it is {count(excess, 'character')} over {longest:,}."
        fix = "Keep to why the next step is next, and put the rest in items or a session note."
        flaws.append(Flaw(rule="overlong-row", message=message, fix=fix))
    text = summary.lower()
    if len(text) > _LONGEST_ROUTINE_NOTE:
        return flaws
    if subjects and _only_repeats(text, subjects):
        message = "The summary only repeats a commit's subject."
        return [*flaws, Flaw(rule="restates-git", message=message, fix="Say what is next, and why.")]
    if re.search(_REASONING, text):
        return flaws
    clauses = [
        clause for part in re.split(r"[.;!:](?:\s|$)|\n| [-–—] ", text) if (clause := part.strip(" *-"))
    ]
    others = [clause for clause in clauses if not _is_routine(clause)]
    if others and all(map(_is_a_change, others)) and re.search(_GIT_OBJECT, " ".join(others)):
        message = "The summary only repeats what git shows."
        flaws.append(Flaw(rule="restates-git", message=message, fix="Say what is next, and why."))
    elif not others and re.search(_CHECKS, text) and re.search(_SUCCESS, text):
        message = "The summary only reports a routine result."
        fix = "Say what is next, and why; the command belongs in --verify."
        flaws.append(Flaw(rule="routine-result", message=message, fix=fix))
    return flaws


def gist_of(subject: str) -> str:
    """A commit's subject without what differs when it is retold: type, hash, number, articles and tense."""
    text = re.sub(
        r"^\w{2,10}(?:\([^()]*\))?!?: |\(?#\d+\)?|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b", "", subject.lower()
    )
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in ("a", "an", "the")]
    verb = re.sub(r"(.)\1$", r"\1", re.sub(r"(?:ed|es|e|s|ing)$", "", words[0])) if words else ""
    return " ".join([verb, *words[1:]])


def _only_repeats(text: str, subjects: Collection[str]) -> bool:
    sentences = [part for part in re.split(r"[.;!](?:\s|$)|\n", text) if not _is_routine(part)]
    return any(
        told and all(gist in subjects for gist in map(gist_of, told)) for told in ([text], sentences)
    ) and bool(gist_of(text))


def _is_routine(clause: str) -> bool:
    words = re.findall(r"[^\W\d_]\w*", re.sub(rf"`[^`]*`|{_CHECKS}", " ", clause))
    return _ROUTINE_WORDS.issuperset(words)


def _is_a_change(clause: str) -> bool:
    opening = (
        rf"(?:i |we |also |then |just )?(?:{_GIT_VERBS})\b|(?:see )?commits? [0-9a-f]{{7}}|[0-9a-f]{{7,40}}$"
    )
    # What follows a comma may be a remark, unless it is more of a list.
    first, *rest = clause.split(", ")
    return bool(re.match(opening, first) or re.search(_DIFF_STATISTICS, first)) and all(
        re.match(opening, part.removeprefix("and ")) or len(part.split()) <= 3 or _is_routine(part)
        for part in rest
    )
