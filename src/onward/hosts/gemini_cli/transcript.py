"""Finding Gemini CLI's transcripts: `tmp/<launch folder's slug>/chats/session-<time>-<start of id>.jsonl`."""

from __future__ import annotations

import json
import os
from collections.abc import Container, Iterable, Iterator, Sequence

from onward.hosts.gemini_cli.folders import home
from onward.hosts.gemini_cli.records import Records
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED, translated
from onward.hosts.transcripts.places import is_here, source_at
from onward.model.errors import OnwardError
from onward.model.transcript import Batch, Entry, Source
from onward.system import files

HOST = "gemini-cli"
_QUICK_FILES = 30
_MAX_WHOLE_FILE = 64 << 20


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every transcript, subagents' included."""
    launched = _launch_folders()
    paths = [(path, launched.get(slug, "")) for slug in _slugs() for path in _session_files(slug)]
    for source in _sessions(paths):
        yield source
        yield from subagents(source)


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions in or below these folders. A quick look sees only the last few to have started."""
    paths = [
        (path, launched)
        for slug, launched in _launch_folders().items()
        if is_here(launched, folders)
        for path in _session_files(slug)[-_QUICK_FILES if quick else 0 :]
    ]
    found = sorted(_sessions(paths, since), key=lambda source: source.modified, reverse=True)
    return (source for source in found if source.stamp not in known)


def locate(session: str, path: str) -> Source | None:
    """The transcript at the path that a hook was told or, without one, wherever it is."""
    launched = _launch_folders()
    slugs = [os.path.basename(os.path.dirname(os.path.dirname(path)))] if path else _slugs()
    if path and (source := source_at(path, HOST, session, folder=launched.get(slugs[0], ""))):
        return source
    paths = [(file, launched.get(slug, "")) for slug in slugs for file in _session_files(slug, session[:8])]
    return next((source for source in _sessions(paths) if source.session == session), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    if source.path.endswith(".jsonl"):
        yield from jsonl.read(source, cursor, Records)
    elif cursor != source.stamp:
        entries, skipped = _read_whole(source)
        yield Batch(entries=entries, cursor=source.stamp, skipped=skipped, restarted=bool(cursor))


def _read_whole(source: Source) -> tuple[list[Entry], int]:
    """0.36 keeps a session as one JSON object, which it writes again at each step."""
    try:
        session = json.loads(files.read_bytes(source.path, _MAX_WHOLE_FILE))
        stored = [session, *session["messages"]]
    except (OnwardError, *MALFORMED):
        return [], 1
    return translated(stored, Records(source, {}).translate)


def _launch_folders() -> dict[str, str]:
    """The folder that each slug stands for."""
    try:
        listed = json.loads(files.read_bytes(home(".gemini", "projects.json")))["projects"]
        return {slug: folder for folder, slug in listed.items() if isinstance(slug, str)}
    except (OSError, OnwardError, *MALFORMED):
        return {}


def _slugs() -> list[str]:
    return sorted(files.names_in(home(".gemini", "tmp")))


def _session_files(slug: str, start_of_id: str = "") -> list[str]:
    folder = home(".gemini", "tmp", slug, "chats")
    endings = (f"{start_of_id}.jsonl", f"{start_of_id}.json")
    return [os.path.join(folder, name) for name in sorted(files.names_in(folder)) if name.endswith(endings)]


def _sessions(paths: Iterable[tuple[str, str]], since: float = 0) -> list[Source]:
    """One file for each session. An upgrade leaves the old file behind, and a resume makes a stub (0.72)."""
    best: dict[str, tuple[tuple[bool, bool, int], Source]] = {}
    for path, folder in paths:
        source = source_at(path, HOST, "", folder=folder)
        if not source or source.modified < since:
            continue
        try:
            source.session, size = _session_id(path), os.path.getsize(path)
        except (OSError, IndexError):
            continue
        rank = (bool(folder), path.endswith(".jsonl"), size)
        if source.session not in best or rank > best[source.session][0]:
            best[source.session] = rank, source
    return [source for _, source in best.values()]


def _session_id(path: str) -> str:
    """Both layouts start with it, and the file's name holds only a part."""
    with files.open_file(path) as file:
        return file.read(200).partition(b'"sessionId"')[2].split(b'"')[1].decode(errors="replace")


def subagents(parent: Source) -> Iterator[Source]:
    """Those in the folder named for the session."""
    folder = os.path.join(os.path.dirname(parent.path), os.path.basename(parent.session))
    for name in sorted(files.names_in(folder)):
        own_id, extension = os.path.splitext(name)
        path = os.path.join(folder, name)
        source = source_at(path, HOST, parent.session, folder=parent.folder, subagent=own_id)
        if source and extension == ".jsonl":
            yield source
