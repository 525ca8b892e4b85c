"""Drawing `onward status`. Users' words reach rich only as `Text`, which it never reads as markup."""

import os
import sys
import time
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from onward.actions.status import Entry, Goal, Overview, ProjectStatus
from onward.model.text import clip, count, one_line
from onward.model.times import ago, from_iso
from onward.sessions import rate_limits
from onward.system.user_dirs import home

_LABEL_WIDTH = 14
_WIDEST = 100
_BAR_WIDTH = 10
_TEXT_BYTES = 240

Row = tuple[str, str, Text]  # a label, its style, and what stands beside it


def draw(overview: Overview, *, all_projects: bool) -> None:
    """Print the screen: in colour at a terminal, and plain at 80 columns in a pipe."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDEST) if sys.stdout.isatty() else 80
    lines: list[Text] = []
    resting = []
    for project in overview.projects:
        if not all_projects:
            lines += _one_project(console, project)
        elif project.needs_user() or project.is_under_way():
            lines += [_title(project), *_laid_out(console, [*_needs(project, 2), *_work(project, 1)]), Text()]
        else:
            resting.append(one_line(os.path.basename(project.root)))
    if not overview.projects:
        lines += [Text("No project has opted in yet: run `onward init` in one."), Text()]
    if resting:
        lines += [*_laid_out(console, [("At rest", "dim", Text(", ".join(resting), "dim"))]), Text()]
    lines += _block(console, "Allowance", list(_allowances(overview)))
    # One call, since each costs rich more than a project's whole status.
    console.print(Text("\n").join(lines[:-1]), soft_wrap=True)


def _one_project(console: Console, project: ProjectStatus) -> list[Text]:
    lines = [_title(project), Text()]
    lines += _block(console, "Needs you", [*_needs(project, 4), *_hints(project)]) or [
        Text("Nothing needs you.", "green"),
        Text(),
    ]
    lines += _block(console, "Under way", list(_work(project, 4)))
    if not project.opted_in:
        lines += [Text("This project has not opted in: `onward init` does that.", "dim"), Text()]
    return lines


def _title(project: ProjectStatus) -> Text:
    parent, name = os.path.split(project.root)
    parent = "~" + parent.removeprefix(home()) if (parent + os.sep).startswith(home("")) else parent
    branch = f" on {clip(one_line(project.branch), 30)}" if project.branch else ""
    title = Text.assemble((one_line(name), "bold"), branch, (f"  in {one_line(parent)}", "dim"))
    title.truncate(80, overflow="ellipsis")
    return title


def _needs(project: ProjectStatus, most: int) -> Iterator[Row]:
    yield from _rows(
        "Question", "bold yellow", [_entry(each, f"[{each.id}]") for each in project.questions], most
    )
    yield from _rows(
        "Blocked", "bold red", [_entry(each, reason=each.detail) for each in project.blockers], most
    )
    sessions = [_entry(each, f"[{each.id}] {each.detail}") for each in project.unfinished]
    yield from _rows("Unfinished", "bold magenta", sessions, most)
    yield from _rows("Problem", "red", [Text(one_line(problem)) for problem in project.problems], most)


def _hints(project: ProjectStatus) -> Iterator[Row]:
    for question in project.questions[:1]:
        yield "To answer", "dim", Text(f'onward close {question.id} --because "ANSWER"', "cyan")
    for session in project.unfinished[:1]:
        yield "To carry on", "dim", Text(f"onward pickup {session.id} [--in HOST]", "cyan")


def _work(project: ProjectStatus, most: int) -> Iterator[Row]:
    yield from _rows("Goal", "bold blue", list(map(_goal, project.goals)), most)
    for standing in ("active", "pending"):
        tasks = [_entry(task) for task in project.tasks if task.detail == standing]
        yield from _rows(standing.capitalize(), "blue", tasks, most)
    yield from _rows(
        "Running", "green", [_entry(each, each.detail.partition(",")[0]) for each in project.running], most
    )
    if most > 1 or not (project.goals or project.tasks):
        yield from _rows("Note", "blue", [_entry(note, note.detail) for note in project.notes], most)


def _allowances(overview: Overview) -> Iterator[Row]:
    now = time.time()
    for limit in overview.limits:
        left = 100 - limit.used_percent
        words = f" {rate_limits.label(limit)}: {rate_limits.remainder(limit, now)}"
        age = f" (read {ago(limit.seen_at, now)})" if now - limit.seen_at > rate_limits.FRESH else ""
        yield (
            "Left",
            "dim",
            Text.assemble(_bar(left / 100, "red" if left < 15 else "green"), words, (age, "dim")),
        )


def _entry(entry: Entry, aside: str = "", *, reason: str = "") -> Text:
    age = ago(from_iso(entry.timestamp), time.time()) if entry.timestamp else ""
    words = clip(one_line(f"{entry.text}: {reason}" if reason else entry.text), _TEXT_BYTES)
    return Text.assemble(words, _asides(aside, entry.user, entry.branch and f"on {entry.branch}", age))


def _goal(goal: Goal) -> Text:
    text = Text.assemble(
        clip(one_line(goal.name), _TEXT_BYTES), _asides(goal.user, goal.branch and f"on {goal.branch}")
    )
    if goal.total:
        step = f"; next: {clip(one_line(goal.next), _TEXT_BYTES)}" if goal.next else ""
        text += Text.assemble(
            "\n", _bar(goal.done / goal.total, "blue"), f" {goal.done} of {goal.total} done{step}"
        )
    return text


def _asides(*asides: str) -> Text:
    return Text(f" ({one_line(', '.join(filter(None, asides)))})" if any(asides) else "", "dim")


def _bar(share: float, style: str) -> Text:
    filled = round(_BAR_WIDTH * min(max(share, 0), 1))
    return Text.assemble(("█" * filled, style), ("░" * (_BAR_WIDTH - filled), "dim"))


def _rows(label: str, style: str, texts: Sequence[Text], most: int) -> Iterator[Row]:
    shown = texts if len(texts) <= most + 1 else texts[:most]
    yield from ((label, style, text) for text in shown)
    if len(shown) < len(texts):
        yield "", style, Text(f"and {count(len(texts) - most, 'other')}", "dim")


def _block(console: Console, heading: str, rows: Sequence[Row]) -> list[Text]:
    return [Text(heading, "bold"), *_laid_out(console, rows), Text()] if rows else []


def _laid_out(console: Console, rows: Sequence[Row]) -> Iterator[Text]:
    """Labels in a column, and beside each its text, wrapped."""
    room = max(console.width - _LABEL_WIDTH - 1, 20)
    for label, style, text in rows:
        fits = cell_len(text.plain) <= room and "\n" not in text.plain
        for number, line in enumerate([text] if fits else text.wrap(console, room, overflow="fold")):
            line.rstrip()
            yield Text.assemble((f"  {'' if number else label}".ljust(_LABEL_WIDTH + 1), style), line)
