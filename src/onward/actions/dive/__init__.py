"""`onward dive`: the whole picture, by the steps in CONTINUITY.md or the default ones."""

import os
from collections.abc import Sequence

from onward.actions.dive import project_files
from onward.actions.dive.procedure import (
    DEFAULT_TEXT,
    FILE_NAME,
    DiveStep,
    Procedure,
    default_steps,
    has_default_text,
    parse,
)
from onward.actions.dive.report import SMALLEST_BUDGET, Listing, StepReport, render
from onward.actions.dive.steps import StepRunner
from onward.index.indexer import Progress
from onward.index.tokenize import query_terms
from onward.index.turns import QUOTE_HEADING
from onward.model.errors import OnwardError, UsageError, explain
from onward.model.record import Record
from onward.model.text import count
from onward.model.wording import fit
from onward.project.config import Config, load_config
from onward.project.root import Folder, Project, find_project
from onward.system import files

MAX_STEPS = 50


class StepResult(Record):
    """What one step found."""

    number: int
    kind: str  # "usage", "repository", "frame", "notes", "site", "search", "summary", or "text" if not run
    title: str
    entries: Sequence[str]
    error: str | None


class Dived(Record):
    """A dive. Only `text` is cut to the budget."""

    topic: str
    procedure: str  # "CONTINUITY.md" or "default"
    remarks: Sequence[str]  # what the file says outside its steps, and any problem with it
    steps: Sequence[StepResult]
    text: str
    budget: int


def dive(
    topic: str = "", *, project: Folder = ".", budget: int | None = None, progress: Progress | None = None
) -> Dived:
    """Run the dive. It reads no file outside the project, and runs no command that the file holds."""
    if budget is not None and budget < SMALLEST_BUDGET:
        raise UsageError(f"A dive does not fit in {budget} bytes", f"give it at least {SMALLEST_BUDGET}")
    topic = topic.strip()
    if topic:
        query_terms(topic)  # a topic that cannot be searched for is refused before any work
    found = find_project(project)
    budget = budget or _configured_budget(found)
    own, remarks = _own_procedure(found)
    is_other_document = not own and not remarks  # a CONTINUITY.md that lists no steps, if there is one
    runner = StepRunner(found, topic, [FILE_NAME] if is_other_document else [], progress, budget)
    steps = list(own.steps[:MAX_STEPS]) if own else default_steps()
    if all(step.kind != "summary" for step in steps):  # whatever else it holds, it holds the open work
        steps.append(default_steps()[-1])
    preface = Listing("remark", remarks, each=600)
    reports = [StepReport(number=0, kind="text", title=FILE_NAME, listings=[preface])]
    results = []
    for number, step in enumerate(steps, 1):
        report, result = _run(runner, number, step)
        reports.append(report)
        results.append(result)
    about = f" on “{fit(topic, 80)}”" if topic else ""
    heading = f"{QUOTE_HEADING} a dive into {fit(os.path.basename(found.root), 60)}{about}."
    return Dived(
        topic=topic,
        procedure=FILE_NAME if own else "default",
        remarks=remarks,
        steps=results,
        text=render(heading, reports, budget),
        budget=budget,
    )


def write_procedure(*, project: Folder = ".") -> bool:
    """Create CONTINUITY.md with the default steps. Returns False if the project has its steps already."""
    found = find_project(project)
    path = os.path.join(found.root, FILE_NAME)
    if not os.path.lexists(path):
        files.write_atomically(path, DEFAULT_TEXT)
        return True
    own, _remarks = _own_procedure(found)
    if not own:
        raise OnwardError(f"{path} exists and is not a list of dive steps, so it stays", "rename it first")
    return False


def _configured_budget(project: Project) -> int:
    try:
        return max(load_config(project).dive_budget, SMALLEST_BUDGET)
    except (OnwardError, OSError):  # the steps that need the config report it
        return Config.dive_budget


def _own_procedure(project: Project) -> tuple[Procedure | None, list[str]]:
    """The project's procedure if it has one, and what a reader should be told of the file."""
    if not os.path.lexists(os.path.join(project.root, FILE_NAME)):
        return None, []
    try:
        own = parse(project_files.read(project, FILE_NAME))
    except (OnwardError, OSError) as error:
        return None, [f"Not read, so these are the default steps. {explain(error)}"]
    if not own:
        return None, []
    remarks = [own.remarks] if own.remarks else []
    if not own.steps:
        remarks.append("It has no numbered step: add one, or delete the file to get the default steps.")
    excess = len(own.steps) - MAX_STEPS
    if excess > 0:
        remarks.insert(0, f"Left out: {count(excess, 'step')} over the limit of {MAX_STEPS}.")
    return own, remarks


def _run(runner: StepRunner, number: int, step: DiveStep) -> tuple[StepReport, StepResult]:
    listings = []
    if not has_default_text(step):
        label = "Not run by onward" if step.kind == "text" else f"{FILE_NAME} says"
        listings.append(Listing("instruction", [f"{label}: {step.text}"], each=600))
    failure = None
    try:
        listings += runner.run(step)
    except (OnwardError, OSError) as error:
        failure = explain(error)
    except Exception as error:  # other programs' files can hold anything
        failure = f"{error!r}."
    listings.append(runner.linked_files(step))
    entries = []
    for listing in listings:
        entries += listing.entries
    if failure:
        listings.insert(0, Listing("failure", [f"This step failed. {failure}"]))
    return (
        StepReport(number=number, kind=step.kind, title=step.title, listings=listings),
        StepResult(number=number, kind=step.kind, title=step.title, entries=entries, error=failure),
    )
