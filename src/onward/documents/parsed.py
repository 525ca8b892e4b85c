"""What each document says. That depends on the file alone, so it is cached until the file changes."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

from onward.documents import history, line_scanner
from onward.documents.catalog import HISTORY, NAMED, SESSION_NOTE, TABLE, named_files, present, read_document
from onward.documents.quote import READ_CHARACTERS, document_quote, is_all_ticked, plain_quote
from onward.documents.session_notes import newest_session_note, read_session_note
from onward.documents.table import read_continuity, wording_of
from onward.model.errors import OnwardError, explain
from onward.model.record import Record, replace
from onward.model.reports import Passage, Quote
from onward.model.state import Note
from onward.model.times import DAY
from onward.project import git
from onward.project.root import Project
from onward.system import files

CACHE = "parsed-documents.json"
_RULES = 3  # raised when the same text would be read differently


class ParsedRow(Record):
    """A row of a continuity table, redacted."""

    note: Note  # what it is if it counts as someone else's
    handoff: str  # if onward wrote it
    edited: bool  # by hand, since onward wrote it
    wording: str  # tells whether it still matches its handoff


class ParsedDocument(Record):
    """One document, as it was when it had this stamp."""

    stamp: str
    kind: str
    modified: int = 0  # nanoseconds
    committed: float | None = None  # when git got its text, if that was earlier: a checkout renews the file
    problem: str = ""  # a document with a problem is never written to
    quote: Quote | None = None
    # Only for a table:
    has_section: bool = False
    rows: Sequence[ParsedRow] = ()
    # Only for a history:
    line_end: str = "\n"
    last_entry: str = ""  # the id in onward's last entry
    is_quote_last: bool = False  # the quoted entry comes after that one
    quote_until: float = 0  # the latest time that the quoted entry's date can mean
    newest_by_date: Quote | None = None  # the quote, whenever no entry comes after onward's last

    def handoffs(self) -> list[str]:
        """The ids of the handoffs that have a row, one for each row."""
        return [row.handoff for row in self.rows if row.handoff]


def parse_documents(project: Project) -> dict[str, ParsedDocument]:
    """Each existing document by its path. Those that are unchanged are not even opened."""
    kinds = present(project)
    for path in named_files(project):
        kinds.setdefault(path, NAMED)
    note = newest_session_note(project)
    if note:
        kinds.setdefault(note, SESSION_NOTE)
    stored = files.read_cache(project.local(CACHE), _cache_key(project)) or {}
    cached = {path: _restore(values) for path, values in stored.items()}
    documents = {}
    for path, kind in kinds.items():
        stamp = files.stamp(os.path.join(project.root, path))
        known = cached.get(path)
        if known and known.stamp == stamp and known.kind == kind:
            documents[path] = known
        else:
            documents[path] = _parse(project, path, kind, stamp)
    if documents != cached:
        _keep(project, documents)
    return documents


def keep_appended(project: Project, documents: Mapping[str, ParsedDocument], path: str, entry: str) -> None:
    """Cache what a history says now that onward has appended an entry, so that no save reads all of it."""
    before = documents[path]
    status = os.stat(os.path.join(project.root, path))
    after = replace(
        before,
        stamp=files.stamp_of(status),
        modified=status.st_mtime_ns,
        last_entry=entry,
        quote=before.newest_by_date,
        is_quote_last=False,
    )
    if after.quote:
        after.quote_until = after.quote.time or 0
    _keep(project, {**documents, path: after})


def _parse(project: Project, path: str, kind: str, stamp: str) -> ParsedDocument:
    document = ParsedDocument(stamp=stamp, kind=kind)
    place = os.path.join(project.root, path)
    if kind == SESSION_NOTE:
        note = read_session_note(project, place)
        if note.problem:
            return replace(document, stamp="")
        quote = plain_quote(path, note.title, note.created)
        return replace(document, modified=os.stat(place).st_mtime_ns, quote=quote)
    try:
        document.modified = os.stat(place).st_mtime_ns
        text = read_document(project, path)
    except OnwardError as error:
        return replace(document, problem="" if kind == NAMED else explain(error))
    except OSError as error:
        # A change of permissions leaves the stamp as it was, so the system's refusal is not cached.
        return replace(document, problem=explain(error), stamp="")
    if kind == HISTORY:
        _parse_history(document, path, text)
        return document
    if kind == TABLE:
        _parse_notes(document, path, text)
    else:
        document.quote = _quote(document, path, text)
    if document.quote and not document.has_section:
        try:
            document.committed = _commit_time(project, path, document.modified / 1e9)
        except git.GitError:
            document.stamp = ""  # so that git is asked again
    return document


def _quote(document: ParsedDocument, path: str, text: str) -> Quote | None:
    if document.kind == NAMED:
        return Quote(source=path, text="") if text.strip() and not is_all_ticked(text) else None
    outline = line_scanner.outline(text[:READ_CHARACTERS])
    return document_quote(outline, path, document.kind, modified=document.modified / 1e9)


def _commit_time(project: Project, path: str, modified: float) -> float | None:
    pathspec = f":(literal){path}"
    if not project.git_dir or git.text(project.root, "status", "--porcelain", "--ignored", "--", pathspec):
        return None
    logged = git.text(project.root, "log", "-1", "--format=%at", "--ignore-missing", "HEAD", "--", pathspec)
    return int(logged) if logged and int(logged) + 1 < modified else None


def _parse_notes(document: ParsedDocument, path: str, text: str) -> None:
    continuity = read_continuity(text)
    rows = continuity.table_lines()  # these are notes of their own
    modified = document.modified / 1e9
    document.quote = document_quote(continuity.outline, path, TABLE, modified=modified, skipped=rows)
    if not continuity.sections:
        return
    document.has_section = True
    document.problem = _conflict(text, path)
    document.rows = [
        ParsedRow(
            note=row.as_note(path), handoff=row.handoff, edited=row.edited, wording=wording_of(row.summary)
        )
        for row in continuity.rows
    ]


def _parse_history(document: ParsedDocument, path: str, text: str) -> None:
    document.line_end = line_scanner.line_end(text)
    document.problem = _conflict(text, path)
    lines = line_scanner.split_lines(text)
    ours = list(history.own_entries(lines))
    others = history.other_entries(lines, ours)
    later = []
    if ours:
        document.last_entry = ours[-1].handoff
        later = [entry for entry in others if entry.line >= ours[-1].end]
    if not others:
        return
    newest = history.newest(others)
    document.newest_by_date = plain_quote(path, newest.text, newest.dated.time)
    quoted = history.newest(later or others)
    document.quote = plain_quote(path, quoted.text, quoted.dated.time)
    document.is_quote_last = bool(later)
    document.quote_until = quoted.dated.time or 0
    is_only_a_day = quoted.dated.timestamp and "T" not in quoted.dated.timestamp
    if is_only_a_day and (later or not ours):
        document.quote_until += DAY


def _conflict(text: str, path: str) -> str:
    lines = line_scanner.conflicts_in(text)
    return f"{path} has a merge conflict at line {lines[0] + 1}: run `onward check --fix`." if lines else ""


def _cache_key(project: Project) -> list[object]:
    """A time with no zone is local, so the zone is part of the key. A clone cannot guess the inode."""
    return [_RULES, os.stat(project.root).st_ino, time.timezone, *time.tzname]


def _keep(project: Project, documents: Mapping[str, ParsedDocument]) -> None:
    if os.path.isdir(project.local()) and project.is_writable():
        files.write_cache(project.local(CACHE), documents, _cache_key(project))


def _restore(values: dict[str, Any]) -> ParsedDocument:
    for name in ("quote", "newest_by_date"):
        if values[name]:
            passages = [Passage(**passage) for passage in values[name].pop("passages")]
            values[name] = Quote(**values[name], passages=passages)
    for row in values["rows"]:
        row["note"] = Note(**row["note"])
    values["rows"] = [ParsedRow(**row) for row in values["rows"]]
    return ParsedDocument(**values)
