"""The rules for open notes and tasks. `check` reports what breaks them, and `save` gives it as advice."""

import re
from collections.abc import Collection, Iterator, Sequence

from onward.model.ids import short
from onward.model.record import Record, replace
from onward.model.reports import Bead, Drift
from onward.model.state import Note, OpenItem
from onward.model.text import clip, count, one_line, word_set, words_in
from onward.model.times import DAY, span
from onward.model.wording import author
from onward.project.config import Config

RULES = (
    "stale-row",
    "stale-task",
    "overlong-row",
    "missing-agent",
    "bad-timestamp",
    "header-drift",
    "table-overgrown",
    "restates-git",
    "routine-result",
    "restates-bead",
    "conflict-markers",
    "damaged-handoff",
    "unreadable-document",
    "secret",
    "mirror-drift",
)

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
_CHANGE = (
    rf"(?:i |we |also |then |just )?(?:{_GIT_VERBS})\b|(?:see )?commits? [0-9a-f]{{7}}|[0-9a-f]{{7,40}}$"
)
_DIFF_STATISTICS = r"\b\d{1,6} (?:files? (?:changed|modified)|insertions?|deletions?)\b"
_CHECKS = (
    r"\b(?:(?:py)?tests?|suite|specs?|lint(?:er|ing)?|build|ci|checks?|typecheck|mypy|ruff|eslint|tsc)\b"
)
_SUCCESS = (
    r"\b(?:pass(?:es|ed|ing)?|green|clean|succe\w{1,8}|ok|fine|good|works?|no \w{1,9}|0 \w{1,9})\b|[✓✔✅]"
)
_ROUTINE_WORDS = word_set(
    "a again all also and are as both clean done e2e end errors everything expected failed failures fine "
    "full good green i integration is issues it lgtm local locally looks make new no now npm of ok on pass "
    "passed passes passing problems ran re reran run running succeeded succeeds success successful "
    "successfully the them they to type unit verified warnings was we were whole with work works"
)
_LONGEST_ROUTINE_NOTE = 1000
# What a note may say of a bead that the tracker does not say better.
_TRACKED_WORDS = word_set(
    "a an and are bead beads blocked by claimed closed completed currently done finished in is issue it now "
    "on open progress started status still task the wip work worked working"
)


class Finding(Record):
    """A broken rule, and its place in the project once that is known."""

    rule: str
    path: str = ""
    line: int = 1
    message: str
    fix: str

    def at(self, path: str, line: int) -> "Finding":
        """The same finding at a place. Lines count from 1."""
        return replace(self, path=path, line=line)


class Rules(Record):
    """The rules as the config tunes them, at one moment. A limit of 0 is no limit."""

    now: float
    config: Config
    beads: Sequence[Bead] = ()  # what the tracker knows
    subjects: Collection[str] = ()  # the gist of each recent commit's subject

    def note_flaws(self, note: Note, drift: Drift, *, by_hand: bool) -> Iterator[Finding]:
        """What is wrong with an open note or row."""
        evidence = self._staleness(note, drift)
        if evidence:
            fix = "Move it to the history with `onward check --fix`, and note afresh what is still true."
            yield Finding(rule="stale-row", message=f"Note [{short(note.id)}] is stale: {evidence}.", fix=fix)
        if note.time is None or note.time > self.now + 2 * DAY:
            fault = "has no full date" if note.time is None else "is in the future"
            fix = "Write when it was written, as 2026-03-04T09:15:00Z or 2026-03-04."
            yield Finding(rule="bad-timestamp", message=f"The timestamp {fault}.", fix=fix)
        # A save need name nobody, so only a row that somebody typed can lack its author.
        if (self.config.require_agent and not note.agent) or (by_hand and not author(note)):
            fix = "Name a role, such as implementer, in the Agent cell or with `onward save --agent`."
            yield Finding(rule="missing-agent", message="The note does not say who wrote it.", fix=fix)
        yield from summary_flaws(note.summary, self.config.check_max_summary, self.subjects)
        yield from self._restated_bead(note.summary)

    def task_flaws(self, task: OpenItem, *, is_stale: bool) -> Iterator[Finding]:
        """What is wrong with an open task."""
        if is_stale:
            name = clip(one_line(task.name), 80)
            message = f"Task {name!r} is {task.status}, and untouched for {span(self.now - task.time)}."
            fix = f"Save it again if it is still true, else run `onward close {short(task.id)}`."
            yield Finding(rule="stale-task", message=message, fix=fix)
        yield from self._restated_bead(f"{task.name} {task.detail}")

    def _staleness(self, note: Note, drift: Drift) -> str:
        """Why a note is stale, or nothing if it is not."""
        if note.time is not None:
            age = self.now - note.time
            # A row with only a date may be from the end of that day.
            least_age = age if "T" in (note.timestamp or "") else age - DAY
            if 0 < self.config.check_stale_days * DAY < least_age:
                return "; ".join([f"{span(age)} old", *drift.reasons])
        most_commits = self.config.check_stale_commits
        if most_commits and drift.changed:  # files that changed with no commit since are work under way
            most_commits = 1
        if 0 < most_commits <= drift.commits:
            return "; ".join(drift.reasons)
        return ""

    def _restated_bead(self, text: str) -> Iterator[Finding]:
        words = words_in(text)
        named = [bead for bead in self.beads if bead.id.casefold() in words or words == words_in(bead.title)]
        for bead in named:
            words -= words_in(" ".join([bead.id, bead.title, bead.status, *bead.blocked_by]))
        if named and words <= _TRACKED_WORDS:
            message = f"This only repeats what the tracker says of {named[0].id}."
            fix = "Leave the task to the tracker, and note only what it cannot say: why, and what is next."
            yield Finding(rule="restates-bead", message=message, fix=fix)


def advise(summary: str, config: Config) -> list[str]:
    """Sentences for the author of a summary that was saved as it is."""
    flaws = summary_flaws(summary, config.check_max_summary)
    return [f"{flaw.message} {flaw.fix}" for flaw in flaws if flaw.rule not in config.check_disable]


def summary_flaws(summary: str, longest: int, subjects: Collection[str] = ()) -> list[Finding]:
    """The rules that a summary breaks. One clause of substance clears it of being noise."""
    flaws = []
    if 0 < longest < len(summary):
        excess = len(summary) - longest
        message = f"The summary is kept whole, but it is {count(excess, 'character')} over {longest:,}."
        fix = "Keep to why the next step is next, and put the rest in items or a session note."
        flaws.append(Finding(rule="overlong-row", message=message, fix=fix))
    text = summary.lower()
    if len(text) > _LONGEST_ROUTINE_NOTE:
        return flaws
    if subjects and _only_repeats(text, subjects):
        message = "The summary only repeats a commit's subject."
        return [*flaws, Finding(rule="restates-git", message=message, fix="Say what is next, and why.")]
    if re.search(_REASONING, text):
        return flaws
    clauses = [part.strip(" *-") for part in re.split(r"[.;!:](?:\s|$)|\n| [-–—] ", text)]
    others = [clause for clause in clauses if not _is_routine(clause)]
    if others and all(map(_is_a_change, others)) and re.search(_GIT_OBJECT, " ".join(others)):
        message = "The summary only repeats what git shows."
        flaws.append(Finding(rule="restates-git", message=message, fix="Say what is next, and why."))
    elif not others and re.search(_CHECKS, text) and re.search(_SUCCESS, text):
        message = "The summary only reports a routine result."
        fix = "Say what is next, and why; the command belongs in --verify."
        flaws.append(Finding(rule="routine-result", message=message, fix=fix))
    return flaws


def gist_of(subject: str) -> str:
    """A commit's subject without what differs when it is retold: type, hash, number, articles and tense."""
    text = re.sub(
        r"^\w{2,10}(?:\([^()]*\))?!?: |\(?#\d+\)?|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b", "", subject.lower()
    )
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in ("a", "an", "the")]
    if words:
        stem = re.sub(r"(?:ed|es|e|s|ing)$", "", words[0])
        words[0] = re.sub(r"(.)\1$", r"\1", stem)
    return " ".join(words)


def _only_repeats(text: str, subjects: Collection[str]) -> bool:
    """Whether a text is a commit's subject, or all of its sentences that say anything are."""
    if not gist_of(text):
        return False
    if gist_of(text) in subjects:
        return True
    sentences = [part for part in re.split(r"[.;!](?:\s|$)|\n", text) if not _is_routine(part)]
    return bool(sentences) and all(gist_of(sentence) in subjects for sentence in sentences)


def _is_routine(clause: str) -> bool:
    words = re.findall(r"[^\W\d_]\w*", re.sub(rf"`[^`]*`|{_CHECKS}", " ", clause))
    return _ROUTINE_WORDS.issuperset(words)


def _is_a_change(clause: str) -> bool:
    first, *rest = clause.split(", ")
    if not re.match(_CHANGE, first) and not re.search(_DIFF_STATISTICS, first):
        return False
    # What follows a comma may be a remark, unless it is more of a list.
    for part in rest:
        is_listed = len(part.split()) <= 3 or re.match(_CHANGE, part.removeprefix("and "))
        if not is_listed and not _is_routine(part):
            return False
    return True
