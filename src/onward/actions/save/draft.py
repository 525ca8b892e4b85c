"""What an agent or a program asks to have saved, checked and redacted."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from onward.briefing.footer import NOTE_PLACEHOLDER, RULE_PLACEHOLDER
from onward.model.errors import OnwardError, UsageError
from onward.model.handoff import KINDS, MAX_BYTES, Item, item_id
from onward.model.ids import named_id
from onward.model.record import Record, replace
from onward.model.text import one_line, printable, size
from onward.model.times import DAY, read_span, to_iso
from onward.redact import redact, redact_detail, redact_name

REDACTED = "Something that looked like a secret was redacted."

Pairs = Sequence[tuple[str, str]] | Mapping[str, str]

_FIRST_OF_A_PAIR = ("name", "task", "approach")
_SECOND_OF_A_PAIR = ("reason", "why", "state")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# As the skills and the help print them.
_PLACEHOLDERS = "ANSWER APPROACH COMMAND NAME REASON ROLE RULE STATE SUMMARY TASK TEXT TITLE WHY"


class Draft(Record):
    """A handoff before onward has added its evidence."""

    summary: str
    agent: str
    items: Sequence[Item]  # the goal first
    closes: Sequence[str]  # ids or names, as typed
    advice: Sequence[str]


def make_draft(
    summary: str,
    agent: str,
    items: Sequence[Item],
    closes: Sequence[str],
    *,
    scope: str,
    until: str,
    order: Sequence[str],
) -> Draft:
    """Refuse what cannot be saved, and make the rest safe to store."""
    texts = [summary, agent, *_texts_of(items)]
    refuse_long(*texts, *closes)
    refuse_placeholders(*texts)
    cleaned = [_clean_item(item) for item in items]
    note, role = clean_note(summary), clean_line(agent)
    advice = []
    if lost_a_secret(" ".join(texts), " ".join([note, role, *_texts_of(cleaned)])):
        advice.append(REDACTED)
    cleaned = _in_order(_without_repeats(cleaned), order)
    advice += _set_scope(cleaned, scope)
    if until:
        _set_end(cleaned, read_until(until, time.time()))
    if not (note or cleaned or closes):
        raise UsageError("There is nothing to save", 'give a summary, or an item such as --active "TASK"')
    return Draft(summary=note, agent=role, items=cleaned, closes=closes, advice=advice)


def as_text(value: object, where: str) -> str:
    """Check that a value from a program or a JSON file is one text. None is an empty one."""
    if not isinstance(value, str | None):
        raise UsageError(f"{where} must be text", "give one text, in quotes")
    return value or ""


def as_texts(value: object, where: str) -> list[str]:
    """Check that a value is a list of texts."""
    return [as_text(element, f"Each of {where}") for element in _as_list(value, where)]


def as_pairs(value: object, where: str) -> list[tuple[str, str]]:
    """A list of pairs, from that, from a mapping, or from objects such as {"name": ..., "reason": ...}."""
    if isinstance(value, Mapping):
        is_one_pair = any(key in value for key in _SECOND_OF_A_PAIR)
        value = [value] if is_one_pair else list(value.items())
    return [_as_pair(element, where) for element in _as_list(value, where)]


def _as_list(value: object, where: str) -> list[object]:
    if value is None:
        return []
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise UsageError(f"{where} must be a list", "put the value in square brackets")
    return list(value)


def _as_pair(value: object, where: str) -> tuple[str, str]:
    if isinstance(value, Mapping) and len(value) == 2:
        value = [value[key] for key in _FIRST_OF_A_PAIR + _SECOND_OF_A_PAIR if key in value]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise UsageError(f"{where} must hold pairs", 'write [["what", "why or state"]]')
    name, detail = value
    return as_text(name, where), as_text(detail, where)


def refuse_long(*texts: str) -> None:
    """Refuse at once texts that no handoff can hold."""
    if sum(map(size, texts)) > MAX_BYTES:
        raise oversized()


def refuse_placeholders(*texts: str) -> None:
    """Refuse what was copied from a footer, a reminder, a skill or the help, and not filled in."""
    for text in texts:
        bare = text.strip().strip("\"'<>[]{}.")
        word = bare.upper() if text.strip().startswith(("<", "[", "{")) else bare  # as in <answer>
        if word in _PLACEHOLDERS.split() or bare.lower() in (NOTE_PLACEHOLDER, RULE_PLACEHOLDER):
            raise UsageError(
                f"{bare!r} is a placeholder, so nothing was saved", "put the real text in its place"
            )


def oversized(excess: int = 0) -> OnwardError:
    """The error for a handoff that is too large, by so many bytes if that is known."""
    by = f"{excess:,} bytes " if excess else ""
    return OnwardError(
        f"This handoff is {by}over the limit of {MAX_BYTES // 1024} KiB, so nothing was saved",
        "put the details in a file and name that file in the summary",
    )


def lost_a_secret(typed: str, stored: str) -> bool:
    """Whether redaction blanked anything on the way from one text to the other."""
    return stored.count("[redacted") > typed.count("[redacted")


def clean_note(text: str) -> str:
    """A summary as it is stored."""
    return redact(printable(text).strip())


def clean_line(text: str) -> str:
    """A reason or role as it is stored."""
    # Before and after joining the lines, since either can be what makes a secret recognisable.
    return redact(one_line(redact(text)))


def clean_name(text: str) -> str:
    """An item's name as it is stored. Names that differ only in a secret stay apart."""
    return redact_name(one_line(redact_name(text)))


def _texts_of(items: Sequence[Item]) -> list[str]:
    return [item.name for item in items] + [item.detail for item in items]


def _clean_item(item: Item) -> Item:
    kind = KINDS[item.kind]
    cleaned = replace(
        item, name=clean_name(item.name), detail=clean_line(redact_detail(item.detail, item.name))
    )
    if not cleaned.name:
        raise UsageError(f"A {kind.noun} is empty", "give it some text, or leave it out")
    if item.status == "blocked" and not cleaned.detail:
        raise UsageError(f"The blocked task {cleaned.name!r} has no reason", "give one")
    if kind.detail and not cleaned.detail:
        raise UsageError(f"The {kind.noun} {cleaned.name!r} has no {kind.detail}", "give one")
    return cleaned


def _without_repeats(items: Iterable[Item]) -> list[Item]:
    """The last of each repeated item. A task may be both active and blocked, but not both open and done."""
    by_id: dict[str, Item] = {}
    for item in items:
        key = item_id(item, "")
        earlier = by_id.get(key, item).status
        if earlier != item.status and "done" in (earlier, item.status):
            raise UsageError(f"The task {item.name!r} is both {earlier} and {item.status}", "choose one")
        by_id[key] = item
    return list(by_id.values())


def _in_order(items: list[Item], order: Sequence[str]) -> list[Item]:
    """Sort: the goal, the tasks that `order` names, the active ones, and then the rest as they came."""
    places: dict[str, int] = {}
    for name in order:
        places.setdefault(named_id("t", clean_name(name)), len(places))

    def rank(item: Item) -> tuple[bool, int, bool]:
        return item.kind != "goal", places.get(item_id(item, ""), len(places)), item.status != "active"

    return sorted(items, key=rank)


def _set_scope(items: list[Item], scope: str) -> list[str]:
    """Tie the constraints to the branch, if that is asked for. Returns advice."""
    if scope in ("", "project"):
        return []
    if scope != "branch":
        raise UsageError(f"There is no scope {scope[:60]!r}", "use branch or project")
    rules = [item for item in items if item.kind == "constraint"]
    for rule in rules:
        rule.scope = scope
    return [] if rules else ["--scope is for constraints, and this save has none."]


def _set_end(items: list[Item], until: str) -> None:
    expiring = [item for item in items if KINDS[item.kind].expires or item.status == "blocked"]
    kinds = {item.kind for item in expiring}
    if not kinds:
        cause = "--until ends constraints, blockers, platforms and crons, and this save has none"
        raise UsageError(cause, "add one, or leave it out")
    if "constraint" in kinds and len(kinds) > 1:
        cause = "--until would end the constraint too, and may have been meant only for the rest of this save"
        raise UsageError(cause, "save the constraint by itself")
    for item in expiring:
        item.until = until


def read_until(typed: str, now: float) -> str:
    """The WHEN of `--until`, in ISO 8601. A day lasts to its end, in local time."""
    try:
        moment = _read_moment(" ".join(typed.lower().split()), now)
    except (ValueError, OverflowError, OSError):
        fix = "write a date such as 2030-03-04, a weekday, tomorrow, or a span such as 12h or 3d"
        raise UsageError(f"--until {typed[:60]!r} is not a time", fix) from None
    if moment <= now:
        raise UsageError(f"--until {typed!r} has passed already", "give a later time")
    if moment > now + 100 * 365 * DAY:
        raise UsageError(f"--until {typed!r} is over 100 years away", "leave it out")
    return to_iso(moment)


def _read_moment(text: str, now: float) -> float:
    seconds = read_span(text.removeprefix("in ").removeprefix("+"))
    if seconds is not None:
        return now + seconds
    today = datetime.fromtimestamp(now).date()
    if re.fullmatch(r"\d?\d:\d\d", text):
        moment = datetime.fromisoformat(f"{today}T{text.zfill(5)}")
        if moment.timestamp() <= now:
            moment += timedelta(days=1)
        return moment.timestamp()
    days_ahead = {"today": 0, "tomorrow": 1, "yesterday": -1}
    for number, name in enumerate(_WEEKDAYS):
        days_ahead[name] = days_ahead[name[:3]] = (number - today.weekday()) % 7
    if text in days_ahead:
        text = str(today + timedelta(days=days_ahead[text]))
    moment = datetime.fromisoformat(text.upper())
    if len(text) <= len("2030-03-04"):
        moment += timedelta(days=1, seconds=-1)
    return moment.timestamp()
