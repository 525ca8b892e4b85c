"""Bringing the index up to date, and asking it questions once that has been tried."""

from __future__ import annotations

import gc
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from onward.index import connection
from onward.index.connection import CorruptIndexError, DamagedIndexError, UnwritableIndexError
from onward.index.erasing import enforce_rules, follows_rules
from onward.index.notes import apply_changes, find_changes
from onward.index.places import claim, follow_moves, has_claimed, remember_owners
from onward.index.sources import changed_sources
from onward.index.transcripts import read_sources
from onward.model.errors import OnwardError
from onward.model.text import count
from onward.model.transcript import Source
from onward.project.root import Project
from onward.sessions.ownership import prune_sightings, remember_project

Answer = TypeVar("Answer")

Progress = Callable[[int, int], None]  # told how many transcripts are done, of how many

COMMIT_EVERY = 1.0  # seconds of work that an interruption may cost
READER_PATIENCE = 3.0
SHOWN_PROBLEMS = 3
HELD_SOURCES = 500  # more than this are listed a second time rather than kept in memory


def update(
    project: Project | None, progress: Progress | None = None, *, patience: float = connection.PATIENCE
) -> list[str]:
    """Index what is new in all transcripts and in this project's notes. Returns what the user should know."""
    notices = _mending(lambda: _update(project, progress, patience), routine=True)
    if not notices:
        prune_sightings(time.time())
    return notices


def consult(
    project: Project | None,
    question: Callable[[sqlite3.Connection], Answer],
    progress: Progress | None = None,
) -> tuple[Answer, list[str]]:
    """Update the index if that is possible, and answer from it. The notices say what the answer may lack."""

    def attempt() -> tuple[Answer, list[str]]:
        notices = _update(project, progress, READER_PATIENCE)
        with connection.reading() as database:
            return question(database), notices

    return _mending(attempt, routine=False)


def skipped_records(database: sqlite3.Connection) -> int:
    """How many records of all transcripts were malformed or too long."""
    return int(database.execute("SELECT total(skipped) FROM sources").fetchone()[0])


def damage_notices() -> list[OnwardError]:
    """A line for each index that was set aside, for as long as the user keeps it."""
    return [
        OnwardError(
            f"A damaged index was set aside as {path},"
            " and the new one has all the text that could be read from it",
            "delete that file to dismiss this",
        )
        for path in connection.damaged_copies()
    ]


def _mending(attempt: Callable[[], Answer], *, routine: bool) -> Answer:
    if connection.is_check_due(routine=routine):
        with suppress(UnwritableIndexError):
            connection.mend(patience=0)
    try:
        return attempt()
    except Exception as error:  # a damaged value can fail in any way; any other fault comes again below
        if isinstance(error, OnwardError) and not isinstance(error, DamagedIndexError):
            raise
    _mend()
    with suppress(CorruptIndexError):
        return attempt()
    _mend(regardless=True)  # SQLite's own check misses some faults in the word table
    return attempt()


def _mend(*, regardless: bool = False) -> None:
    gc.collect()  # a cursor in a traceback would still hold its lock
    with suppress(UnwritableIndexError):
        connection.mend(regardless=regardless)


def _update(project: Project | None, progress: Progress | None, patience: float) -> list[str]:
    problems: list[str] = []
    if project:
        remember_project(project)
    with connection.reading() as database:
        changed = changed_sources(database, problems)
        sources: Iterable[Source] = list(islice(changed, HELD_SOURCES))
        total = sum(1 for _ in chain(sources, changed))
        due = total + (_notes_due(database, project) if project else 0)
        is_settled = follows_rules(database) and (not project or has_claimed(database, project))
    try:
        if due or not is_settled:
            with connection.writing(patience if due else 0) as database:
                if not (had_rules := follows_rules(database)):
                    enforce_rules(database)
                sources = sources if had_rules and total <= HELD_SOURCES else changed_sources(database, [])
                problems += _write(database, project, _reporting(sources, total, progress))
    except UnwritableIndexError as error:
        behind = f"This answer is partial: the index is behind by {count(due, 'file')}. {error}"
        problems[:0] = [behind] if due else []
    if len(problems) > SHOWN_PROBLEMS:
        problems[SHOWN_PROBLEMS:] = [f"And {count(len(problems) - SHOWN_PROBLEMS, 'more such problem')}."]
    return [*map(str, damage_notices()), *problems]


def _reporting(sources: Iterable[Source], total: int, progress: Progress | None) -> Iterator[Source]:
    for done, source in enumerate(sources, 1):
        yield source
        if progress:
            progress(done, max(done, total))


def _notes_due(database: sqlite3.Connection, project: Project) -> int:
    changes = find_changes(database, project)
    return len(changes.changed) + len(changes.gone) + len(changes.forgotten)


def _write(database: sqlite3.Connection, project: Project | None, sources: Iterable[Source]) -> list[str]:
    problems: list[str] = []
    skipped = skipped_records(database)
    if project:
        apply_changes(database, project, find_changes(database, project))
    committed = time.monotonic()
    for _ in read_sources(database, sources, problems):
        if time.monotonic() - committed >= COMMIT_EVERY:
            database.commit()
            database.execute("BEGIN IMMEDIATE")
            committed = time.monotonic()
    if project:
        claim(database, project)
    remember_owners(database)
    follow_moves(database)
    if (skipped := skipped_records(database) - skipped) > 0:
        problems.append(f"Skipped {count(skipped, 'record')} in transcripts: malformed or too long.")
    return problems
