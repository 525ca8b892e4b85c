"""Bringing the index up to date, and asking it questions once that has been tried."""

import gc
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TypeVar

from onward.index import connection
from onward.index.asked import Asked
from onward.index.catalog import Catalog
from onward.index.connection import DamagedIndexError, FailedQueryError, UnwritableIndexError
from onward.index.notes import apply_changes, find_changes
from onward.index.rules import enforce_rules, follows_rules, hide_barred
from onward.index.schema import damaged_copies
from onward.index.transcripts import changed_sources, read_source
from onward.model.errors import OnwardError
from onward.model.text import count
from onward.model.transcript import Source
from onward.project.root import Project
from onward.sessions.ownership import Owners, remember_project

Answer = TypeVar("Answer")

Progress = Callable[[int, int], None]  # told how many transcripts are done, of how many

COMMIT_EVERY = 1.0  # seconds of work that an interruption may cost
READER_PATIENCE = 3.0
SHOWN_PROBLEMS = 3
HELD_SOURCES = 500  # more than this are listed a second time rather than kept in memory


def update(project: Project | None, *, patience: float = connection.PATIENCE) -> list[str]:
    """Index what is new in transcripts and in this project's notes. Returns what the user should know."""

    def attempt() -> list[str]:
        notices = _update(project, Asked(), None, patience)
        _answer(lambda _: None, is_whole=True)
        return notices

    return _mending(attempt, routine=True)


def consult(
    project: Project | None,
    question: Callable[[Catalog], Answer],
    progress: Progress | None = None,
    asked: Asked | None = None,
    *,
    is_updated: bool = False,
) -> tuple[Answer, list[str]]:
    """Update the index if that is possible, and answer from it. The notices say what the answer may lack.

    Without `asked`, only the text of projects that opted in is taken in.
    """

    def attempt() -> tuple[Answer, list[str]]:
        notices = [] if is_updated else _update(project, asked or Asked(), progress, READER_PATIENCE)
        return _answer(question, is_whole=False), notices

    return _mending(attempt, routine=False)


def skipped_records(database: sqlite3.Connection) -> int:
    """How many records of all transcripts were malformed or too long."""
    return int(database.execute("SELECT total(skipped) FROM sources").fetchone()[0])


def damage_notices() -> list[OnwardError]:
    """A line for each index that was set aside, for as long as the user keeps it."""
    cause = "A damaged index was set aside as {}, and the new one has all the text that could be read from it"
    return [OnwardError(cause.format(path), "delete that file to dismiss this") for path in damaged_copies()]


def _mending(attempt: Callable[[], Answer], *, routine: bool) -> Answer:
    """Run something that uses the index. If that fails, mend the index if need be, and try again."""
    if connection.is_check_due(routine=routine):
        with suppress(UnwritableIndexError):
            connection.mend(patience=0)
    try:
        return attempt()
    except Exception as error:  # a damaged value can fail in any way; any other fault comes again below
        if isinstance(error, OnwardError) and not isinstance(error, FailedQueryError):
            raise
    _mend()
    with suppress(DamagedIndexError):
        return attempt()
    _mend(regardless=True)  # SQLite's own check misses some faults in the word table
    return attempt()


def _mend(*, regardless: bool = False) -> None:
    gc.collect()  # a cursor in a traceback would still hold its lock
    with suppress(UnwritableIndexError):
        connection.mend(regardless=regardless)


def _answer(question: Callable[[Catalog], Answer], *, is_whole: bool) -> Answer:
    with _visible(is_whole=is_whole) as catalog:
        if catalog.is_settled():
            return question(catalog)
    with suppress(UnwritableIndexError), connection.writing(patience=0) as database:
        Catalog(database).settle()
    with _visible(is_whole=False) as catalog:
        return question(catalog)


@contextmanager
def _visible(*, is_whole: bool) -> Iterator[Catalog]:
    with connection.reading() as database:
        hide_barred(database)
        yield Catalog(database, is_whole=is_whole)


def _update(project: Project | None, asked: Asked, progress: Progress | None, patience: float) -> list[str]:
    problems: list[str] = []
    if project:
        remember_project(project)
    with connection.reading() as database:
        changed = changed_sources(database, problems)
        held = list(islice(changed, HELD_SOURCES))
        total = len(held) + sum(1 for _ in changed)
        due = total + len(asked.left_out(database))
        if project:
            changes = find_changes(database, project)
            due += len(changes.changed) + len(changes.gone) + len(changes.forgotten)
        has_work = due or not follows_rules(database)

    try:
        if has_work:
            with connection.writing(patience if due else 0) as database:
                problems += _write(database, project, asked, held, total, progress)
    except UnwritableIndexError as error:
        if due:
            behind = f"This answer is partial: the index is behind by {count(due, 'file')}."
            problems.insert(0, f"{behind} {error}")

    if len(problems) > SHOWN_PROBLEMS:
        problems[SHOWN_PROBLEMS:] = [f"And {count(len(problems) - SHOWN_PROBLEMS, 'more such problem')}."]
    return [*map(str, damage_notices()), *problems]


def _write(
    database: sqlite3.Connection,
    project: Project | None,
    asked: Asked,
    held: list[Source],
    total: int,
    progress: Progress | None,
) -> list[str]:
    """Index the project's notes and the `total` changed transcripts, of which `held` are the first."""
    problems: list[str] = []
    sources: Iterable[Source] = held
    had_rules = follows_rules(database)
    if not had_rules:
        enforce_rules(database)
    if not had_rules or total > len(held):
        sources = changed_sources(database, [])
    if project:
        apply_changes(database, project, find_changes(database, project))

    skipped_before = skipped_records(database)
    _read(database, sources, asked, total, progress, problems)
    # Only now, since reading one transcript can tell whose another is.
    left_out = [[conversation] for conversation in asked.left_out(database)]
    if left_out:
        database.executemany("UPDATE sources SET stamp = '', unasked = 0 WHERE conversation = ?", left_out)
        _read(database, changed_sources(database, []), asked, len(left_out), progress, problems)

    if total:
        Catalog(database).settle()
    skipped = skipped_records(database) - skipped_before
    if skipped > 0:
        problems.append(f"Skipped {count(skipped, 'record')} in transcripts: malformed or too long.")
    return list(dict.fromkeys(problems))


def _read(
    database: sqlite3.Connection,
    sources: Iterable[Source],
    asked: Asked,
    total: int,
    progress: Progress | None,
    problems: list[str],
) -> None:
    owners = Owners()
    committed = time.monotonic()
    for done, source in enumerate(sources, 1):
        for _ in read_source(database, source, owners, asked, problems):
            if time.monotonic() - committed >= COMMIT_EVERY:
                database.commit()
                database.execute("BEGIN IMMEDIATE")
                committed = time.monotonic()
        if progress:
            progress(done, max(done, total))
