"""Telling a session: its lines in order, and how they share a number of bytes."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from onward.model.record import Record
from onward.model.text import clip, count, size
from onward.model.wording import inert
from onward.sessions.account import commands
from onward.sessions.account.card import Stretch
from onward.sessions.account.digest import CALLS, COMMANDS, WORDS, Event
from onward.sessions.account.quoting import brief, is_question, says_something, shorten
from onward.sessions.account.work_trees import Files
from onward.system.user_dirs import home

AGENTS_PARTS = ("last words", "reply", "remark", "earlier remark", "earlier reply")
USERS_PARTS = ("request", "answer", "other request", "other answer")  # beside the first and last requests
_ALL = 10_000
# Room is dealt out in rounds. In each, the lines of a part may grow to so many bytes, the latest first.
_ROUNDS: Sequence[dict[str, int]] = (
    {"last request": 100, "last words": 120, "first request": 100, "warning": 200, "uncommitted": 60},
    {"last words": 300, "last request": 300, "calls": 300, "failure": 300, "steps": 200, "plan": 200},
    {"first request": 240, "uncommitted": 160, "reply": 300, "opening summary": 400, "commits": 130},
    {"answer": 100, "request": 70},
    {"answer": 150, "request": 110, "check": 220, "files": 120, "remark": 200},
    {"last words": 900, "last request": 800, "calls": 600, "failure": 500, "steps": 500, "request": 250},
    {"other answer": 130, "other request": 130},
    {"answer": 300, "first request": 600, "reply": 800, "plan": 900, "opening summary": 1200, "files": 260},
    {"other answer": 250, "other request": 250},
    {"request": 600, "last words": 2000, "remark": 500, "uncommitted": 400, "commits": 300, "old plan": 500},
    {"last request": 2000, "first request": 1500, "plan": 2200, "reply": 1500, "check": 400},
    {"other answer": 500, "other request": 700},
    {"request": 1500, "answer": 800, "earlier remark": 250, "earlier reply": 350, "summary": 800},
    {"last words": _ALL, "last request": _ALL, "first request": _ALL, "request": _ALL, "answer": _ALL},
    {"other answer": _ALL, "other request": _ALL},
    {"plan": _ALL, "opening summary": _ALL, "steps": _ALL, "calls": 1500, "reply": _ALL, "remark": 1500},
    {"earlier reply": 900, "old plan": 2500, "summary": 2500, "files": 800},
    {"earlier reply": _ALL, "earlier remark": _ALL, "old plan": _ALL, "summary": _ALL},
)
# Of a line that is cut, the share that its opening gets. Lists keep their start, and calls their end.
_OPENING_SHARES = {"calls": 0.25, "last words": 0.5}
_LISTS = ("uncommitted", "files", "commits", "steps", "plan", "old plan")
_SHORTEST = 60  # bytes; a line cut shorter says too little
_LEAST_GROWTH = 20
_REMARKS = 12
_LAST_REMARKS = 3
_PASSING_REMARK = 100  # bytes; an earlier one this short only announced a call
_EARLIER_REPLIES = 6
_CHANGES = ("edit", "commit", "push", "pull request", "tool", "subagent")
_WORK = (*_CHANGES, "command", "check")
_LEFT_OUT = "(Left out: {} of your messages.)"


class Line(Record):
    """One line of an account."""

    part: str  # which decides its room
    label: str
    text: str
    time: float = 0
    is_of_another: bool = False  # session of the same thread


def lines_of(stretch: Stretch, files: Files, *, with_summary: bool = True, whole: bool = False) -> list[Line]:
    """What could be told: the conversation in order, and then the state of things.

    Only the `whole` account has all of the replies, plan and summary that later work has overtaken.
    """
    calls = stretch.after(stretch.last(*WORDS), *CALLS)
    told = [*_users_words(stretch), *_agents_words(stretch, whole), *_plan(stretch, whole)]
    summary = stretch.last("summary")
    if summary and with_summary:
        is_opening = stretch.requests_after(summary) == len(stretch.requests)
        part = "opening summary" if is_opening else "summary"
        if whole or is_opening or not stretch.after(summary, "reply"):
            told.append((summary, Line(part=part, label="Its summary up to here", text=summary.text)))
    if calls:
        label = "Then did" if stretch.last(*WORDS) else "Did"
        told.append((calls[-1], Line(part="calls", label=label, text=_calls_text(calls))))
    told.sort(key=lambda pair: stretch.place(pair[0]))
    for event, line in told:
        line.time = event.time
    lines = [line for _, line in told]
    lines += _open_work(stretch)
    lines += _checks(stretch, calls)
    lines += _files(files)
    lines += _deliveries(stretch, files, calls)
    return lines + _pull_request(stretch.digest.last("address"), lines)


def lines_of_others(stretches: Sequence[Stretch], told: Sequence[Line], when: str) -> list[Line]:
    """What the user said to a thread's other sessions, "Earlier" or "Later". Nothing is told twice."""
    said = {line.text for line in told}
    lines = []
    for stretch in stretches:
        for prompt in stretch.of("prompt"):
            line = _prompt_line(prompt)
            if line.text in said or not (prompt.detail or says_something(prompt.text)):
                continue
            said.add(line.text)
            part = "first request" if line.part == "first request" else f"other {line.part}"
            label = line.label.replace("You", f"{when} you", 1)
            lines.append(Line(part=part, label=label, text=line.text, time=prompt.time, is_of_another=True))
    return lines


def fit_lines(lines: Sequence[Line], room: int) -> str:
    """The lines in so many bytes, each on a new line and indented. Old and long ones give way first."""
    latest_first = defaultdict(list)
    for place in reversed(range(len(lines))):
        latest_first[lines[place].part].append(place)
    of_user = [place for place, line in enumerate(lines) if line.part in USERS_PARTS]
    if of_user:
        room -= size(f"\n  {_LEFT_OUT.format(len(of_user))}")
    printed = [""] * len(lines)
    for limits in _ROUNDS:
        for part, limit in limits.items():
            for place in latest_first[part]:
                if room < _LEAST_GROWTH:
                    break
                spent = size(printed[place])
                longer = _printed(lines[place], limit, room + spent)
                if size(longer) > spent:
                    printed[place] = longer
                    room -= size(longer) - spent

    left_out = [place for place in of_user if not printed[place]]
    if left_out and any(printed):
        printed[left_out[0]] = f"\n  {_LEFT_OUT.format(len(left_out))}"
    return "".join(printed)


def _printed(line: Line, limit: int, room: int) -> str:
    """A line with at most `limit` bytes of its text, and `room` in all. Empty if too little would fit."""
    if room < len(line.label) + min(len(line.text), _SHORTEST):
        return ""
    label, text = f"\n  {inert(line.label)}: ", inert(line.text)
    allowed = min(limit, room - size(label))
    if not text or allowed < min(size(text), _SHORTEST):
        return ""
    if line.part in _LISTS:
        return label + clip(text, allowed)
    return label + shorten(text, allowed, _OPENING_SHARES.get(line.part, 0.6))


def _users_words(stretch: Stretch) -> list[tuple[Event, Line]]:
    prompts = [prompt for prompt in stretch.of("prompt") if prompt.text]
    requests = stretch.requests
    if not requests:  # after a note, the work goes on from the request before it
        requests = Stretch(stretch.digest).requests[-1:]
        prompts = requests + prompts
    # "Check again", five times in a row, is told once.
    prompts = [list(same)[-1] for _, same in groupby(prompts, key=lambda each: (each.text, each.detail))]
    first = next((prompt for prompt in prompts if requests and prompt.text == requests[0].text), None)
    lines = [_prompt_line(prompt) for prompt in prompts]
    for prompt, line in zip(prompts, lines, strict=True):
        is_first = prompt is first
        is_last = prompt is prompts[-1] or any(prompt is request for request in requests[-1:])
        if is_first or is_last:
            line.part = "last request" if is_last else "first request"
        if line.label == "You said" and (is_first or prompt is prompts[-1]):
            line.label = "Asked" if is_first else "Last asked"
    return list(zip(prompts, lines, strict=True))


def _prompt_line(prompt: Event) -> Line:
    part, label, text = "request", "You said", prompt.text
    if prompt.state == "answer":
        part, label = "answer", "You chose"
        question = clip(prompt.detail, 110)
        text = f"{question} {text}" if is_question(question) else f"{question} → {text}"
    elif prompt.state == "refusal":
        part, label = "answer", f"You said (refusing {clip(prompt.detail, 50) or 'a call'})"
    elif prompt.state == "goal":
        part, label = "first request", "You set the goal"
    elif prompt.pasted:
        label = f"You pasted {count(prompt.pasted, 'line')}"
    elif prompt.detail:
        label = f'You said (to "{clip(prompt.detail, 120)}")'
    return Line(part=part, label=label, text=text)


def _agents_words(stretch: Stretch, whole: bool) -> list[tuple[Event, Line]]:
    """Its last words, the remarks that led up to them, and its earlier replies."""
    words = [event for event in stretch.of(*WORDS) if event.text]
    if not words:
        return []
    *earlier, last = words
    told = []
    if last.state == "unprompted" and earlier:
        told.append((last, Line(part="reply", label="Said later, unprompted", text=last.text)))
        last = earlier.pop()
    label = "Last said"
    if stretch.after(last, "prompt"):
        label = "Replied" if last.kind == "reply" else "Said"
    told.append((last, Line(part="last words", label=label, text=last.text)))
    return told + _replies(stretch, earlier, last, whole) + _remarks(stretch, earlier, last)


def _replies(stretch: Stretch, earlier: list[Event], last: Event, whole: bool) -> list[tuple[Event, Line]]:
    """The replies that no work has overtaken, and the one that work under way rests on."""
    replies = [event for event in earlier if event.kind == "reply" and not event.state]
    if not whole:
        replies = replies[-_EARLIER_REPLIES:]
    answered = [reply for reply in replies if _answer_to(stretch, reply)]
    is_under_way = not stretch.has_replied and not _answer_to(stretch, last)
    told = []
    for reply in replies:
        is_latest = reply is replies[-1]
        line = Line(part="reply" if is_latest else "earlier reply", label="Replied", text=reply.text)
        # A command may have changed nothing, so it overtakes a reply only once there is a newer one.
        overtaking = _CHANGES if is_latest and last.kind != "reply" else _WORK
        is_overtaken = not whole and bool(stretch.after(reply, *overtaking))
        if is_under_way and reply in answered[-1:] and not (is_overtaken and _is_settled(stretch, reply)):
            line.part = "reply"  # "fix all of those" rests on it
        elif is_overtaken:
            continue
        told.append((reply, line))
    return told


def _answer_to(stretch: Stretch, reply: Event) -> str:
    """What the user said next. Empty if the agent went on, as after a timer or a subagent's report."""
    following = stretch.after(reply, *WORDS, "prompt")
    if reply.kind == "reply" and following and following[0].kind == "prompt":
        return following[0].text
    return ""


def _is_settled(stretch: Stretch, reply: Event) -> bool:
    """A reply that asked nothing, and got one word such as "merged", told of how things stood until then."""
    return not says_something(_answer_to(stretch, reply)) and not is_question(reply.text)


def _remarks(stretch: Stretch, earlier: Sequence[Event], last: Event) -> list[tuple[Event, Line]]:
    """What it said on the way to its last words, since the user's message or its own reply."""
    breaks = [stretch.place(event) for event in stretch.of("prompt", "reply")]
    since = max((place for place in breaks if place < stretch.place(last)), default=-1)
    remarks = [event for event in earlier if stretch.place(event) > since]
    # A reply sums up its turn, and may overrule what was said on the way.
    if last.kind == "reply" and stretch.has_replied:
        remarks = [remark for remark in remarks if size(remark.text) > size(last.text)]
    told = []
    for age, remark in enumerate(reversed(remarks[-_REMARKS:])):
        if age < _LAST_REMARKS:
            told.append((remark, Line(part="remark", label="Said", text=remark.text)))
        elif size(remark.text) > _PASSING_REMARK:
            told.append((remark, Line(part="earlier remark", label="Said", text=remark.text)))
    return told


def _plan(stretch: Stretch, whole: bool) -> list[tuple[Event, Line]]:
    plan = stretch.last("plan")
    if not plan:
        return []
    part, label = "plan", "Plan"
    asides = [_from_home(plan.key)] if plan.key else []
    edits = stretch.after(plan, "edit")
    replies = stretch.after(edits[0], "reply") if edits else []
    if replies and stretch.requests_after(replies[0]):
        part, label = "old plan", "Earlier plan"
        asides.append("worked on, and other requests followed")
    elif replies:
        asides.append("worked on; its later words say how far")
    elif edits:
        asides.append("work on it began")
    else:
        asides.append({"proposed": "not yet approved", "refused": "not approved"}.get(plan.state, "approved"))
    body = plan.text.removeprefix("Plan: ").removeprefix(plan.detail).lstrip(":; ")
    text = f"{plan.detail or 'Untitled'} ({', '.join(asides)})."
    if whole or part == "plan":
        text += f" {body}"
    return [(plan, Line(part=part, label=label, text=text))]


def _calls_text(calls: Sequence[Event]) -> str:
    """Calls in order. Edits in a row share a phrase, and so do calls that only looked."""
    phrases = []
    for (kind, state), group in groupby(calls, key=_grouping):
        run = list(group)
        if kind == "edit":
            names = dict.fromkeys(os.path.basename(edit.text) for edit in run)
            phrases.append(f"{state or 'edited'} {', '.join(names)}")
        elif kind == "look":
            phrases.append(f"read or searched {'once' if len(run) == 1 else count(len(run), 'time')}")
        elif kind == "tool" and len(run) > 2:
            name = run[0].text.partition(" ")[0]
            subjects = " | ".join(clip(call.text.removeprefix(f"{name} "), 60) for call in run[:-1])
            phrases.append(f"called {name} {len(run)} times: {subjects} | {_call_text(run[-1], name)}")
        elif kind == "subagent":
            endings = {"running": "", "failed": ", which failed", "": ", which reported"}
            phrases += [f"started a subagent ({call.text}){endings[call.state]}" for call in run]
        else:
            verb = "ran" if kind in COMMANDS else "called"
            phrases += [f"{verb} {_call_text(call)}" for call in run]
    return "; ".join(phrases)


def _grouping(call: Event) -> tuple[str, str]:
    if call.kind == "tool":
        return call.kind, f"{call.text.partition(' ')[0]} {call.state}"
    return call.kind, call.state if call.kind == "edit" else ""


def _call_text(call: Event, known_name: str = "") -> str:
    """A call with what came of it. Only a check can be said to pass."""
    outcomes = []
    if call.state == "running":
        outcomes.append("has no result")
    elif call.state == "failed" or (call.state == "passed" and call.kind == "check"):
        outcomes.append(call.state)
    if call.detail:
        outcomes.append(f'{"returned" if call.kind == "tool" else "printed"} "{call.detail}"')
    elif call.purposes and not outcomes:
        outcomes.append("printed nothing")
    text = call.text.removeprefix(known_name).strip()
    return f"{text}, which {' and '.join(outcomes)}" if outcomes else text


def _open_work(stretch: Stretch) -> list[Line]:
    lines = []
    if stretch.digest.last("mode").text == "plan":
        lines.append(Line(part="warning", label="Mode", text="planning; no go-ahead to edit yet"))
    running = [subagent.text for subagent in stretch.of("subagent") if subagent.state == "running"]
    if running:
        lines.append(Line(part="steps", label="Subagents that had not reported", text="; ".join(running)))
    steps = stretch.last("steps")
    if steps and steps.steps:
        text = "; ".join(steps.steps)
        if stretch.is_kept_up(steps):
            lines.append(Line(part="steps", label="Steps", text=f"{steps.text} Open: {text}"))
        else:  # which of them are done is not known
            lines.append(Line(part="files", label="Steps (not kept up)", text=text))
    return lines


def _checks(stretch: Stretch, calls: Sequence[Event]) -> list[Line]:
    """Each check's last run. A verdict gets its line even if the last calls tell of that run."""
    lines = []
    for check in [*stretch.checks(), *_last_command(stretch)]:
        verdict = {"passed": "Passed", "failed": "Failing"}.get(check.state) if check.kind == "check" else ""
        is_told = any(check is call for call in calls[-2:])
        if is_told and verdict != "Failing":
            continue
        label = verdict or "Ran"
        if stretch.after(check, "edit"):
            label = f"{label.replace('Failing', 'Failed')} before the last edit"
        elif verdict == "Failing" and stretch.after(check, "commit", "push"):
            label = "Failed before the last commit"
        text = _call_text(check)
        if verdict:
            text = f'{check.text} ("{check.detail}")' if check.detail and not is_told else check.text
        lines.append(Line(part="check" if verdict == "Passed" else "failure", label=label, text=text))
    return lines


def _last_command(stretch: Stretch) -> list[Event]:
    """No list knows every checker. So the turn's last command counts as one, unless it surely passed."""
    last = stretch.last(*_WORK, "prompt")
    if not last or last.kind != "command" or commands.is_probe(last.text):
        return []
    return [] if last.state == "passed" else [last]


def _files(files: Files) -> list[Line]:
    lines = []
    if files.under_way:
        lines.append(Line(part="warning", label="Git", text=f"a {files.under_way} is in progress"))
    for part, label, paths in (
        ("uncommitted", "Uncommitted", files.uncommitted),
        ("uncommitted", "Uncommitted, changed while it ran", files.also_changed),
        ("uncommitted", "In git stash", files.stashed),
        ("files", "Committed", files.committed),
        ("files", "Edited", files.unknown),
    ):
        if paths:
            amount = f" ({count(len(paths), 'file')})" if len(paths) > 3 else ""
            names = ", ".join(map(short_path, paths[:60]))
            lines.append(Line(part=part, label=label + amount, text=names))
    if files.commits:
        commits = [f'{commit.hash} "{brief(commit.subject, 100)}"' for commit in files.commits[:10]]
        lines.append(Line(part="commits", label="Commits, latest first", text="; ".join(commits)))
    return lines


def _deliveries(stretch: Stretch, files: Files, calls: Sequence[Event]) -> list[Line]:
    """What git cannot say is quoted from the last command that would know."""
    quoted = [stretch.last("pull request")]
    delivery = stretch.last("commit", "push")
    if delivery and not stretch.is_outdated(delivery) and (delivery.kind == "push" or not files.commits):
        quoted.append(delivery)
    lines = []
    for call in sorted(filter(None, quoted), key=stretch.place):
        if not any(call is each for each in (*calls, *stretch.checks())):
            label = "Ran before the last edit" if stretch.after(call, "edit") else "Ran"
            lines.append(Line(part="check", label=label, text=_call_text(call), time=call.time))
    return lines


def _pull_request(address: Event, told: Sequence[Line]) -> list[Line]:
    """The one that the host linked, unless it is told already or the session went on to another."""
    any_other = address.text.rstrip("0123456789")
    for line in told:
        if address.text in line.text or (line.time > address.time and any_other in line.text):
            return []
    return [Line(part="commits", label="Linked pull request", text=address.text)] if address.text else []


def short_path(path: str) -> str:
    """A path, or the end of a long one."""
    parts = path.split("/")
    if len(path) <= 36 or len(parts) < 3 or os.path.isabs(path):
        return brief(_from_home(path), 120)
    return brief("/".join(["…", *parts[-2:]]), 120)


def _from_home(path: str) -> str:
    folder = home().rstrip("/")
    return "~" + path.removeprefix(folder) if path.startswith(f"{folder}/") else path
