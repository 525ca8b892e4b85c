"""Finding Codex's transcripts: `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`, and archived ones."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from onward.hosts.codex.records import Records
from onward.hosts.codex.reverts import earlier_batches
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import cleaned
from onward.hosts.transcripts.jsonl import Json, parse
from onward.hosts.transcripts.places import changed_files, is_here, source_at
from onward.model.record import replace
from onward.model.transcript import About, Batch, Entry, Source
from onward.system import files

HOST = "codex"
_home = HOSTS[HOST].path
_QUICK_FILES = 50
_QUICK_OPENED = 20
_LATER_FILES = 100
_HEADER_BYTES = 32 << 10  # within which a subagent names its parent
_TITLE_BYTES = 1 << 20


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every transcript whose stamp is not known, archived and compressed ones included."""
    return filter(
        None, (_source(path) for path in _current(_all_rollouts()) if files.stamp(path) not in known)
    )


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions in or below these folders. A quick look sees only the last few begun on this machine."""
    paths = islice(_current(_rollouts(_home("sessions"))), _QUICK_FILES if quick else None)
    for path in changed_files(paths, since, known)[: _QUICK_OPENED if quick else None]:
        source = _source(path)
        if source and not source.subagent and is_here(source.folder, folders):
            yield source


def locate(session: str, path: str) -> Source | None:
    """The transcript at the path that a hook was told, or where a revert or archiving has put it."""
    if not path:
        named = (_source(path) for path in _all_rollouts() if session in os.path.basename(path))
        return next((source for source in named if source and source.session == session), None)
    path = next((later for later in _begun_after(path) if f"{session}_" in os.path.basename(later)), path)
    archived = _home("archived_sessions", os.path.basename(path))
    places = (place + suffix for place in (path, archived) for suffix in ("", ".zst"))
    return next(filter(None, (source_at(place, HOST, session) for place in places)), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    if _is_revert(source.path) and not jsonl.resumes(source.path, cursor):
        thread, name = _thread(source.path), os.path.basename(source.path)
        named = {os.path.basename(path): path for path in _all_rollouts()}
        if earlier := [named[each] for each in sorted(named) if thread in each and each < name]:
            yield from earlier_batches(source, earlier, restarted=bool(cursor))
            cursor = ""
    title = _title(source)
    for batch in jsonl.read(source, cursor, Records):
        yield replace(batch, entries=[*batch.entries, *title])


def subagents(source: Source) -> Iterator[Source]:
    """Those among the first threads to begin after this one."""
    later = list(_begun_after(source.path))[-_LATER_FILES:]
    found = (_source(path) for path in later if _mentions(path, source.session))
    return (each for each in found if each and each.subagent and each.session == source.session)


def _all_rollouts() -> Iterator[str]:
    yield from _rollouts(_home("sessions"))
    yield from _rollouts(_home("archived_sessions"))


def _begun_after(path: str) -> Iterator[str]:
    name = os.path.basename(path)
    return takewhile(lambda later: os.path.basename(later) > name, _rollouts(_home("sessions")))


def _thread(path: str) -> str:
    return os.path.basename(path).partition(".jsonl")[0].partition("_")[0][-36:]


def _is_revert(path: str) -> bool:
    return "_" in os.path.basename(path)


def _current(paths: Iterable[str]) -> Iterator[str]:
    """Of paths that come newest first, those that no revert has replaced."""
    reverted: set[str] = set()
    for path in paths:
        if (thread := _thread(path)) not in reverted:
            yield path
        if _is_revert(path):
            reverted.add(thread)


def _mentions(path: str, thread: str) -> bool:
    try:
        with files.open_file(path) as file:
            return path.endswith(".zst") or thread.encode(errors="replace") in file.read(_HEADER_BYTES)
    except OSError:
        return False


def _rollouts(folder: str) -> Iterator[str]:
    """Newest first, by when they began. While a file is being compressed, it is there twice."""
    try:
        names = set(os.listdir(folder))
    except OSError:
        return
    for name in sorted(names, reverse=True):
        if name.isdigit():
            yield from _rollouts(os.path.join(folder, name))
        elif name.endswith(".jsonl") or (name.endswith(".jsonl.zst") and name[:-4] not in names):
            yield os.path.join(folder, name)


def _source(path: str) -> Source | None:
    first = jsonl.first_record(path)
    meta = _object_at(first, "payload") if first.get("type") == "session_meta" else {}
    thread = _text_at(meta, "id") or _thread(path)
    spawn = _object_at(meta, "source", "subagent", "thread_spawn")
    parent = _text_at(meta, "parent_thread_id") or _text_at(spawn, "parent_thread_id")
    if not (parent or "subagent" in _object_at(meta, "source")):
        return source_at(path, HOST, thread, folder=_text_at(meta, "cwd"))
    session = _text_at(meta, "session_id") or parent or thread
    return source_at(path, HOST, session, folder=_text_at(meta, "cwd"), subagent=thread)


def _object_at(record: Json, *keys: str) -> Json:
    for key in keys:
        record = record[key] if isinstance(record.get(key), dict) else {}
    return record


def _text_at(record: Json, key: str) -> str:
    value = record.get(key)
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _title(source: Source) -> list[Entry]:
    index = b"" if source.subagent else _latest_titles()
    if (at := index.rfind(f'"{source.session}"'.encode(errors="replace"))) < 0:
        return []
    line = index[index.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
    return cleaned(About(title=_text_at(record, "thread_name")) for record in parse(line)[0])


def _latest_titles() -> bytes:
    try:
        with files.open_file(path := _home("session_index.jsonl")) as file:
            file.seek(max(os.path.getsize(path) - _TITLE_BYTES, 0))
            return file.read(_TITLE_BYTES)
    except OSError:
        return b""
