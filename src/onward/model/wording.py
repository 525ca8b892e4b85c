"""How handoffs, notes and items are put into words. A `limit` is a number of bytes."""

import re
from collections.abc import Callable, Sequence

from onward.model.branches import Ended
from onward.model.handoff import KINDS, Handoff, Item, item_id
from onward.model.ids import short
from onward.model.reports import Bead, Status
from onward.model.state import Note, OpenItem, State, applies_to
from onward.model.text import clip, count, one_line, printable, size
from onward.model.times import MINUTE, WEEK, ago, span, to_iso

_NEXT_STEP_OPENINGS = ("next:", "next step", "next is", "next up", "next,", ". next ", "; next ", "todo:")
_LEFT_ANGLE = r"(?:<|＜|&(?:amp;)?(?:lt|#0*60|#x0*3c);|\\(?:u003c|x3c)|%3c)"
_RIGHT_ANGLE = r"(?:>|＞|&(?:amp;)?(?:gt|#0*62|#x0*3e);|\\(?:u003e|x3e)|%3e)"
# Hosts wrap what they add in tags with compound names, or in those of a chat's roles.
_TAG = (
    rf"(?i){_LEFT_ANGLE}(\\?/? ?(?:[a-z]{{1,30}}[-_:][\w-]{{1,40}}|system|user|human|assistant|instructions)"
    rf"(?: [\w-]+=[^<>]{{0,200}}| ?/?)| / ?[a-z]{{1,30}}[-_][\w-]{{1,40}} ?|\|\w{{1,30}}\|){_RIGHT_ANGLE}"
)
# In a command, `<input_file>` is two redirections. These could only be tags.
_TAG_IN_A_COMMAND = r"(?i)briefing|reminder|<\|\w+\|>|</ ?[\w:-]+ ?>|<(?:system|\w*_?instructions)>"


def author(note: Note | Handoff) -> str:
    """`role (host)`, or whichever of the two is known, else the git user. A job's name is its role."""
    role = f"job {note.job}" if note.job else note.agent
    if role and note.host:
        return f"{role} ({note.host})"
    return role or note.host or note.user


def label(item: Item | OpenItem, full_id: str = "") -> str:
    """What an item's line starts with: "Blocked", "Verify with", "Decided [d7n71]"."""
    word = item.status.capitalize() or KINDS[item.kind].label
    return f"{word} [{short(full_id)}]" if full_id else word


def item_line(item: Item | OpenItem, full_id: str = "", quote: Callable[[str], str] = one_line) -> str:
    """An item with its label and detail."""
    between = " " if item.name.endswith("?") else ": "
    texts = [quote(text) for text in (item.name, item.detail) if text]
    return f"{label(item, full_id)}: {between.join(texts)}"


def describe(handoff: Handoff, *, is_open: bool, evidence: bool = False, is_undone: bool = False) -> str:
    """A whole handoff: a heading, then lines that are indented so that none can pose as a heading."""
    heading = [f"[{short(handoff.id)}]", handoff.timestamp, author(handoff)]
    if handoff.branch:
        heading.append(f"on {handoff.branch}")
    if is_undone:
        heading.append("undone")
    elif is_open:
        heading.append("open")
    elif handoff.summary:
        heading.append("retired")
    body = _handoff_lines(handoff)
    if evidence:
        body += _evidence_lines(handoff)
    lines = ["  ".join(one_line(part) for part in heading if part)]
    lines += [f"    {line}".rstrip() for line in body]
    return "\n".join(lines)


def inert(text: str) -> str:
    """Stored text on one line, unable to open or close the briefing or a host's wrapper around it."""
    text = one_line(text)
    if "briefing" in text.lower():
        ours = rf"(?i){_LEFT_ANGLE}[\\/ ]{{0,9}}onward\W?briefing(?: ?{_RIGHT_ANGLE})?|onward-briefing"
        text = re.sub(ours, "[briefing tag]", text)
    if "<" in text or "＜" in text or "lt;" in text:
        text = re.sub(_TAG, r"‹\1›", text)
    return text


def fit(text: str, limit: int) -> str:
    """Stored text as a briefing quotes it."""
    return clip(inert(text[: limit * 4]), limit)


def gist(summary: str, limit: int) -> str:
    """A summary in `limit` bytes. What gives way is the middle, since the next step tends to come last."""
    text = inert(summary)
    if size(text) <= limit:
        return text
    start = _next_step_start(text)
    if start is None:
        start = _last_words_start(text, limit // 2)
    if size(text[:start]) <= limit // 3:
        return clip(text, limit)
    ending = clip(text[start:], limit * 3 // 4)
    return f"{clip(text[:start].rstrip(), limit - size(ending) - 1)} {ending}"


def byline(note: Note, now: float, me: str | None = None) -> str:
    """Who wrote a note and when. Given the git user here, a teammate is always named."""
    parts = [fit(author(note), 40), ago(note.time, now)]
    if me is not None and note.user not in (me, author(note)):
        parts.insert(0, fit(note.user, 30))
    return ", ".join(part for part in parts if part)


def note_text(note: Note, limit: int) -> str:
    """A note's summary. One that is cut says how to read the rest."""
    whole = inert(note.summary)
    if size(whole) <= limit or note.document:
        return gist(whole, limit)
    pointer = f" (onward show {short(note.id)})"
    return gist(whole, limit - len(pointer)) + pointer


def since_then(reasons: Sequence[str], limit: int) -> str:
    """What has happened since a note was written."""
    return fit(f"Since then: {'; '.join(reasons)}.", limit)


def asides(fact: OpenItem, *, branch: str, now: float, me: str | None = None, trunk: str = "") -> str:
    """What must be known of an item besides its words: how long, whose, where and until when."""
    words = []
    if fact.status == "blocked" and now - fact.since >= MINUTE:
        words.append(span(now - fact.since))
    if me is not None and fact.teammate(me):
        words.append(f"{fit(fact.user, 30)}'s")
    if fact.by_agent:
        words.append("saved by an agent")
    place = _place(fact, branch, trunk)
    if place:
        words.append(place)
    if fact.until:
        left = fact.until - now
        words.append(f"ends in {span(left)}" if left < WEEK else f"until {to_iso(fact.until)[:10]}")
    return f" ({', '.join(words)})" if words else ""


def written_asides(fact: OpenItem, quote: Callable[[str], str]) -> list[str]:
    """How far an item has come, and where and how long it holds, in words that stay true in a document."""
    words = []
    if fact.total:
        words.append(f"done {fact.done} of {fact.total}")
    if fact.is_branch_rule:
        words.append(f"only on {quote(fact.branch)}")
    if fact.until:
        words.append(f"until {to_iso(fact.until)}")
    return words


def fact_text(
    fact: OpenItem, limit: int, *, branch: str, now: float, me: str | None = None, trunk: str = ""
) -> str:
    """An item, with its asides."""
    closing = asides(fact, branch=branch, now=now, me=me, trunk=trunk)
    if fact.kind == "verify":
        return _verify_text(fact, limit - size(closing)) + closing
    if fact.status in ("active", "pending"):  # they are listed under one label
        opening = ""
    elif KINDS[fact.kind].shows_id:
        opening = f"{label(fact, fact.id)}: "
    else:
        opening = f"{label(fact)}: "
    room = limit - size(opening + closing)
    if not fact.detail:
        return opening + name_text(fact, room) + closing
    name = name_text(fact, max(room // 2, room - size(fact.detail) - 2))
    between = " " if name.endswith("?") else ": "
    return f"{opening}{name}{between}{fit(fact.detail, room - size(name) - 2)}{closing}"


def goal_text(goal: OpenItem, state: State, limit: int, *, closing: str, later_steps: bool) -> str:
    """A goal with its progress and next step, then as many of the later steps as fit, in order."""
    opening = f"{label(goal, goal.id)}{closing}: "
    step = state.next_step(goal)
    gap = "\n  " if later_steps else ". "
    progress = f"{gap}Done {goal.done} of {goal.total}." if goal.total else ""
    # Elsewhere, a step that is active or blocked has a line among the tasks.
    if step and (later_steps or step.status == "pending"):
        word = {"active": "Now", "pending": "Next", "blocked": "Blocked"}[step.status]
        progress += f" {word}: {name_text(step, max(limit // 3, 40))}"
    text = opening + fit(goal.name, max(limit - size(opening + progress) - len("; …"), 40)) + progress
    if not later_steps:
        return text
    later = [each for each in state.steps(goal) if each.status == "pending" and each is not step]
    for number, each in enumerate(later):
        more = ("; " if number else ". Then: ") + name_text(each, 100)
        if size(f"{text}{more}; …") > limit:
            return f"{text}; …"
        text += more
    return text


def ended_text(ended: Ended, limit: int, *, now: float) -> str:
    """What is left of a branch's work. Its tasks go unnamed, so that none is taken for open."""
    fate = {"merged": "merged", "gone": "branch gone"}[ended.how]
    mark = f" [{short(ended.notes[-1].id)}]" if ended.notes else ""
    rest = f", with {amounts(ended.leftovers)} left (onward status)" if ended.leftovers else ""
    return clip(f"On {fit(ended.branch, 60)} ({fate}){mark}: ended {ago(ended.time, now)}{rest}", limit)


def amounts(items: Sequence[OpenItem]) -> str:
    """Such as "2 tasks, 1 goal"."""
    kinds = [item.kind for item in items]
    return ", ".join(count(kinds.count(kind), KINDS[kind].noun) for kind in KINDS if kind in kinds)


def name_text(fact: OpenItem, limit: int) -> str:
    """An item's name. A task is known by that, so where it cannot be quoted exactly its id follows."""
    name = fit(fact.name, limit)
    if fact.kind != "task" or name == fact.name:
        return name
    mark = f" [{short(fact.id)}]"
    return fit(fact.name, limit - len(mark)) + mark


def status_text(status: Status, limit: int, *, now: float) -> str:
    """A job or platform, as its host or the agent last reported it."""
    due = "" if status.next_run is None else _when_due(status.next_run - now)
    opening = f"{status.kind.capitalize()}: {fit(status.name, 50)} "
    closing = f"{due} ({'saved' if status.saved else 'checked'} {ago(status.checked_at, now)})"
    return opening + fit(status.state, limit - size(opening + closing)) + closing


def bead_text(bead: Bead, limit: int) -> str:
    """An issue in the tracker."""
    status = fit(bead.status.replace("_", " "), 30)
    if bead.status == "blocked" and bead.blocked_by:
        status += f" by {fit(', '.join(bead.blocked_by), 40)}"
    closing = f" ({status})"
    return fit(f"{bead.id} {bead.title}", limit - size(closing)) + closing


def _handoff_lines(handoff: Handoff) -> list[str]:
    lines = printable(handoff.summary).split("\n") if handoff.summary else []
    for item in handoff.items:
        lines.append(item_line(item, item_id(item, handoff.branch)) + _limits(item))
    for row in handoff.rows:
        lines.append(one_line(f"Closed row: {row.timestamp} {row.agent}: {row.summary}"))
    if handoff.closes:
        lines.append(f"Closes: {', '.join(map(short, handoff.closes))}")
    if handoff.because:
        lines.append(one_line(f"Because: {handoff.because}"))
    for edit in handoff.edits:
        lines.append(one_line(f"Edits [{short(edit.target)}]: {edit.text}"))
    if handoff.undoes:
        lines.append(one_line(f"Undoes: {short(handoff.undoes)}"))
    return lines


def _limits(item: Item) -> str:
    limits = []
    if item.scope and item.kind == "constraint":
        limits.append("this branch only")
    if item.until:
        limits.append(f"until {item.until}")
    return f" ({', '.join(limits)})" if limits else ""


def _evidence_lines(handoff: Handoff) -> list[str]:
    facts = {
        "Id": handoff.id,
        "Session": handoff.session,
        "Commit": handoff.commit,
        "Files": ", ".join(file.path for file in handoff.files),
    }
    return [one_line(f"{name}: {value}") for name, value in facts.items() if value]


def _place(fact: OpenItem, branch: str, trunk: str) -> str:
    """Where an item holds or was saved, if a reader on this branch would not take that for granted."""
    if fact.is_branch_rule and fact.branch == branch:
        return "this branch only"
    if fact.is_branch_rule:
        return f"only on {fit(fact.branch, 30)}"
    if applies_to(fact, branch):
        return ""
    if fact.branch == trunk and fact.kind not in ("task", "goal", "verify"):
        return ""
    if fact.kind == "constraint":  # a project's rule binds every branch, wherever it was saved
        return f"saved on {fit(fact.branch, 30)}"
    return f"on {fit(fact.branch, 30)}"


def _when_due(wait: float) -> str:
    if abs(wait) < MINUTE:
        return ", due now"
    if wait > 0:
        return f", next run in {span(wait)}"
    return f", overdue by {span(-wait)}"


def _verify_text(fact: OpenItem, limit: int) -> str:
    """A command is given exactly or not at all, since an altered one may do something else."""
    command = fact.name
    is_harmless = inert(command) == one_line(command) or not re.search(_TAG_IN_A_COMMAND, command)
    text = f"{label(fact)}: {command}"
    if command.isprintable() and is_harmless and size(text) <= limit:
        return text
    return f"{label(fact)}… see onward show {short(fact.handoff)}"


def _last_words_start(text: str, limit: int) -> int:
    """Where the last sentence starts or, if that is over `limit` bytes, its last whole words."""
    tail = text.encode()[-max(limit, 1) :].decode(errors="ignore")
    for _, gap, after in (tail.rpartition(". "), tail.partition(" ")):
        if gap:
            return len(text) - len(after)
    return len(text) - len(tail)


def _next_step_start(text: str) -> int | None:
    # Lowered as ASCII bytes, so that positions stay those of the text.
    lowered = text.encode("ascii", "replace").lower().decode()
    for opening in _NEXT_STEP_OPENINGS:
        found = lowered.rfind(opening)
        if found >= 0:
            return found + len(opening) - len(opening.lstrip(".; "))
    return None
