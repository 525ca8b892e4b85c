"""Drawing `onward status`. Users' words reach rich only as `Text`, which it never reads as markup."""

import os
import sys
import time
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from onward.actions.status import GoalProgress, Overview, ProjectStatus, StatusRow
from onward.model.record import Record
from onward.model.text import clip, count, one_line
from onward.model.times import ago, from_iso
from onward.sessions import rate_limits
from onward.system.user_dirs import home

_LABEL_WIDTH = 14
_WIDEST = 100
_BAR_WIDTH = 10
_TEXT_BYTES = 240
_ENDED_SHOWN = 3
_KEEP_FLAGS = {"goal": "--goal", "question": "--question", "task": "--pending"}


class _Line(Record):
    """A label, and the text that stands beside it."""

    label: str
    style: str  # the label's
    text: Text


def draw(overview: Overview, *, all_projects: bool) -> None:
    """Print the screen: in colour at a terminal, and plain at 80 columns in a pipe."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST) if sys.stdout.isatty() else 80
    if all_projects:
        screen = _every_project(console, overview.projects)
    else:
        screen = _one_project(console, overview.projects[0])
    screen += _block(console, "Allowance", _allowances(overview))
    # One call, since each costs rich more than a project's whole status.
    console.print(Text("\n").join(screen[:-1]), soft_wrap=True)


def _one_project(console: Console, project: ProjectStatus) -> list[Text]:
    screen = [_title(project), Text()]
    if project.needs_user():
        screen += _block(console, "Needs you", _needs(project, most=4) + _hints(project))
    else:
        screen += [Text("Nothing needs you.", "green"), Text()]
    screen += _block(console, "Under way", _work(project, most=4))
    screen += _block(console, "Rules that agents changed", _rule_changes(project))
    states = [_row_text(row, reason=row.detail) for row in project.states]
    screen += _block(console, "Jobs and platforms", _labelled("Saved", "blue", states, most=4))
    screen += _block(console, "Left open by branches that have ended", _left_open(project))
    if not project.opted_in:
        screen += [Text("This project has not opted in: `onward init` does that.", "dim"), Text()]
    return screen


def _every_project(console: Console, projects: Sequence[ProjectStatus]) -> list[Text]:
    if not projects:
        return [Text("No project has opted in yet: run `onward init` in one."), Text()]
    screen = []
    resting = []
    for project in projects:
        if not project.is_at_rest():
            lines = _needs(project, most=2) + _work(project, most=1)
            left = sum(len(each.items) for each in project.left_open)
            if left:
                text = Text(f"{count(left, 'item')}, by branches that have ended", "dim")
                lines.append(_Line(label="Left open", style="dim", text=text))
            screen += [_title(project), *_laid_out(console, lines), Text()]
        else:
            resting.append(one_line(os.path.basename(project.root)))
    if resting:
        line = _Line(label="At rest", style="dim", text=Text(", ".join(resting), "dim"))
        screen += [*_laid_out(console, [line]), Text()]
    return screen


def _title(project: ProjectStatus) -> Text:
    parent, name = os.path.split(project.root)
    if (parent + os.sep).startswith(home("")):
        parent = "~" + parent.removeprefix(home())
    branch = f" on {clip(one_line(project.branch), 30)}" if project.branch else ""
    if project.merged:
        branch += " (merged)"
    title = Text.assemble((one_line(name), "bold"), branch, (f"  in {one_line(parent)}", "dim"))
    title.truncate(80, overflow="ellipsis")
    return title


def _needs(project: ProjectStatus, most: int) -> list[_Line]:
    questions = [_row_text(row, f"[{row.id}]") for row in project.questions]
    blockers = [_row_text(row, _mark(row), reason=row.detail) for row in project.blockers]
    sessions = [_row_text(row, f"[{row.id}] {row.detail}") for row in project.unfinished]
    problems = [Text(one_line(problem)) for problem in project.problems]
    return [
        *_labelled("Question", "bold yellow", questions, most),
        *_labelled("Blocked", "bold red", blockers, most),
        *_labelled("Unfinished", "bold magenta", sessions, most, unlisted=project.more_unfinished),
        *_labelled("Problem", "red", problems, most),
    ]


def _hints(project: ProjectStatus) -> list[_Line]:
    commands = {}
    if project.questions:
        commands["To answer"] = f'onward close {project.questions[0].id} --because "ANSWER"'
    retries = [row.command for row in project.blockers if row.command]
    if retries:
        commands["To retry"] = retries[0]
    if project.unfinished:
        commands["To carry on"] = f"onward pickup {project.unfinished[0].id} [--in HOST]"
    if project.more_unfinished:
        commands["To clear old"] = "onward close --stale [--dry-run]"
    return _commands(commands)


def _work(project: ProjectStatus, most: int) -> list[_Line]:
    lines = _labelled("Goal", "bold blue", [_goal_text(goal) for goal in project.goals], most)
    for status in ("active", "pending"):
        tasks = [_row_text(task, _mark(task)) for task in project.tasks if task.detail == status]
        lines += _labelled(status.capitalize(), "blue", tasks, most)
    running = [_row_text(row, row.detail.partition(",")[0]) for row in project.running]
    lines += _labelled("Running", "green", running, most)
    if most > 1 or not (project.goals or project.tasks):
        for notes in (project.notes, project.other_notes):
            lines += _labelled("Note", "blue", [_note_text(note) for note in notes], most)
    return lines


def _rule_changes(project: ProjectStatus) -> list[_Line]:
    if not project.rule_changes:
        return []
    by_label: dict[str, list[Text]] = {}
    for row in project.rule_changes:
        by_label.setdefault(row.detail.split()[0].capitalize(), []).append(_row_text(row, _mark(row)))
    lines = []
    for label, texts in by_label.items():
        lines += _labelled(label, "yellow", texts, most=6)
    return lines + _commands({"To undo": f"onward undo {project.rule_changes[0].id}"})


def _left_open(project: ProjectStatus) -> list[_Line]:
    """The latest branches' leftovers, and the commands that keep or close them."""
    if not project.left_open:
        return []
    lines = []
    for left in project.left_open[:_ENDED_SHOWN]:
        place = f"{left.branch} {'merged' if left.how == 'merged' else 'deleted'}"
        for kind in _KEEP_FLAGS:
            rows = [row for row in left.items if row.detail == kind]
            texts = [_with_asides(row.text, _mark(row), row.user, place) for row in rows]
            lines += _labelled(kind.capitalize(), "blue", texts, most=4)
    older = project.left_open[_ENDED_SHOWN:]
    if older:
        amount = count(sum(len(left.items) for left in older), "more item")
        lines.append(_Line(label="", style="dim", text=Text(f"and {amount}: onward status --json", "dim")))
    latest = project.left_open[0]
    commands = {
        "To keep": f"onward save {_KEEP_FLAGS[latest.items[0].detail]} {latest.items[0].id}",
        "To close": f"onward close {latest.items[0].id}",
        "Close all": "onward close --stale [--dry-run]",
    }
    return lines + _commands(commands)


def _commands(commands: dict[str, str]) -> list[_Line]:
    return [_Line(label=label, style="dim", text=Text(text, "cyan")) for label, text in commands.items()]


def _mark(row: StatusRow) -> str:
    return f"[{row.id}]" if row.id else ""


def _allowances(overview: Overview) -> list[_Line]:
    now = time.time()
    lines = []
    for limit in overview.limits:
        left = rate_limits.percent_left(limit)
        text = _bar(left / 100, "red" if left < 15 else "green")
        text.append(f" {rate_limits.label(limit)}: {rate_limits.remainder(limit, now)}")
        if now - limit.seen_at > rate_limits.FRESH:
            text.append(f" (read {ago(limit.seen_at, now)})", "dim")
        lines.append(_Line(label="Left", style="dim", text=text))
    return lines


def _row_text(row: StatusRow, aside: str = "", *, reason: str = "") -> Text:
    words = f"{row.text}: {reason}" if reason else row.text
    age = ago(from_iso(row.timestamp), time.time()) if row.timestamp else ""
    return _with_asides(words, aside, row.user, _place(row.branch), age)


def _note_text(note: StatusRow) -> Text:
    """A quotation is neither joined nor cut again: a heading or a line's last words may reverse the rest."""
    if not note.is_quoted:
        return _row_text(note, note.detail)
    text = Text.assemble((f"From {one_line(note.detail)}:", "dim"))
    for line in note.text.splitlines():
        indent = len(line) - len(line.lstrip(" "))
        text.append(f"\n{' ' * indent}{one_line(line)}")
    return text


def _goal_text(goal: GoalProgress) -> Text:
    text = _with_asides(goal.name, goal.user, _place(goal.branch))
    if goal.total:
        bar = _bar(goal.done / goal.total, "blue")
        text += Text.assemble("\n", bar, f" {goal.done} of {goal.total} done")
        for step in goal.active:
            text.append(f"\nActive: {clip(one_line(step), _TEXT_BYTES)}")
        if goal.next and not goal.active:
            text.append(f"; next: {clip(one_line(goal.next), _TEXT_BYTES)}")
    return text


def _place(branch: str) -> str:
    return f"on {branch}" if branch else ""


def _with_asides(words: str, *asides: str) -> Text:
    text = Text(clip(one_line(words), _TEXT_BYTES))
    if any(asides):
        text.append(f" ({one_line(', '.join(filter(None, asides)))})", "dim")
    return text


def _bar(share: float, style: str) -> Text:
    filled = round(_BAR_WIDTH * min(max(share, 0), 1))
    return Text.assemble(("█" * filled, style), ("░" * (_BAR_WIDTH - filled), "dim"))


def _labelled(label: str, style: str, texts: Sequence[Text], most: int, unlisted: int = 0) -> list[_Line]:
    """The first few texts, and a count of the rest. One more takes no more room than its count."""
    shown = texts if len(texts) <= most + 1 else texts[:most]
    lines = [_Line(label=label, style=style, text=text) for text in shown]
    rest = len(texts) - len(shown) + unlisted
    if rest:
        lines.append(_Line(label="", style=style, text=Text(f"and {count(rest, 'other')}", "dim")))
    return lines


def _block(console: Console, heading: str, lines: Sequence[_Line]) -> list[Text]:
    if not lines:
        return []
    return [Text(heading, "bold"), *_laid_out(console, lines), Text()]


def _laid_out(console: Console, lines: Sequence[_Line]) -> list[Text]:
    """Labels in a column, and beside each its text, wrapped."""
    room = max(console.width - _LABEL_WIDTH - 1, 20)
    screen = []
    for line in lines:
        label = line.label
        for part in line.text.wrap(console, room, overflow="fold"):
            part.rstrip()
            screen.append(Text.assemble((f"  {label}".ljust(_LABEL_WIDTH + 1), line.style), part))
            label = ""
    return screen
