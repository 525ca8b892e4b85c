"""Finding Codex's transcripts: `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`, and archived ones.

After a revert, Codex (0.177) goes on in a new file, `…<thread>_<rollout>.jsonl`. That file copies nothing:
its first record names the file and the offset at which the history was cut.
"""

import os
from collections.abc import Container, Iterator, Sequence

from onward.hosts.codex.records import Records, import_of
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED, Json, amount, cleaned, valid_text
from onward.hosts.transcripts.finding import FileReader, source_at
from onward.hosts.transcripts.translator import Translator
from onward.model.record import replace
from onward.model.transcript import About, Batch, Entry, Source, Undo
from onward.system import files

_LATER_FILES = 100  # among which a session's subagents are sought
_HEADER_BYTES = 32 << 10  # within which a subagent names its parent
_TITLE_BYTES = 1 << 20  # from the end of the list of titles
_PARTWAY = "earlier files"  # an invalid cursor, so that a read which stops there starts again


class CodexReader(FileReader):
    """Every project's sessions and subagents lie together, and only a file's header tells them apart."""

    host = "codex"
    translator = Records

    def groups(self) -> list[str]:
        return [_home("sessions")]

    def files(self, group: str) -> Iterator[str]:
        """Newest first, without those that a revert has replaced."""
        return _current(_rollouts(group))

    def session_of(self, path: str) -> str:
        return _thread(path)

    def is_group_of(self, group: str, folder: str) -> bool:
        return False

    def source(self, path: str) -> Source | None:
        first = jsonl.first_record(path)
        meta = _object_at(first, "payload") if first.get("type") == "session_meta" else {}
        thread = _text_at(meta, "id") or _thread(path)
        folder = _text_at(meta, "cwd")
        spawn = _object_at(meta, "source", "subagent", "thread_spawn")
        parent = _text_at(meta, "parent_thread_id") or _text_at(spawn, "parent_thread_id")
        if parent or "subagent" in _object_at(meta, "source"):
            session = _text_at(meta, "session_id") or parent or thread
            return source_at(path, self.host, session, folder=folder, subagent=thread)
        return source_at(path, self.host, thread, folder=folder)

    def sources(self, known: Container[str] = (), since: float = 0) -> Iterator[Source]:
        return self.unread_sources(_current(_all_rollouts()), known)

    def locate(self, session: str, path: str) -> Source | None:
        """The transcript at the path that a hook was told, or where a revert or archiving has put it."""
        if not path:
            named = [place for place in _all_rollouts() if session in os.path.basename(place)]
            for source in self.unread_sources(named, ()):
                if source.session == session:
                    return source
            return None
        for later in _begun_after(path):
            if f"{session}_" in os.path.basename(later):
                path = later
                break
        archived = _home("archived_sessions", os.path.basename(path))
        for place in (path, f"{path}.zst", archived, f"{archived}.zst"):
            if os.path.isfile(place):
                return super().locate(session, place)
        return None

    def read(self, source: Source, cursor: str) -> Iterator[Batch]:
        if _is_revert(source.path) and not jsonl.resumes(source.path, cursor):
            earlier = _earlier_files(source.path)
            if earlier:
                yield from _earlier_batches(source, earlier, restarted=bool(cursor))
                cursor = ""
        title = _title(source)
        for batch in super().read(source, cursor):
            yield replace(batch, entries=[*batch.entries, *title])

    def subagents(self, source: Source) -> Iterator[Source]:
        """Those among the first threads to begin after this one."""
        later = list(_begun_after(source.path))[-_LATER_FILES:]
        related = [path for path in later if _mentions(path, source.session)]
        for found in self.unread_sources(related, ()):
            if found.subagent and found.session == source.session:
                yield found


def _home(*parts: str) -> str:
    return HOSTS["codex"].path(*parts)


def _rollouts(folder: str) -> Iterator[str]:
    """Newest first, by when they began. While a file is being compressed, it is there twice."""
    try:
        names = set(os.listdir(folder))
    except OSError:
        return
    prefix = os.path.join(folder, "")
    for name in sorted(names, reverse=True):
        is_only_compressed = name.endswith(".jsonl.zst") and name.removesuffix(".zst") not in names
        if name.isdigit():
            yield from _rollouts(prefix + name)
        elif name.endswith(".jsonl") or is_only_compressed:
            yield prefix + name


def _all_rollouts() -> Iterator[str]:
    yield from _rollouts(_home("sessions"))
    yield from _rollouts(_home("archived_sessions"))


def _begun_after(path: str) -> Iterator[str]:
    name = os.path.basename(path)
    for later in _rollouts(_home("sessions")):
        if os.path.basename(later) <= name:
            return
        yield later


def _thread(path: str) -> str:
    """The thread's id, which is the UUID that ends a file's name or comes before its `_`."""
    name = os.path.basename(path).partition(".jsonl")[0]
    return name.partition("_")[0][-36:]


def _is_revert(path: str) -> bool:
    return "_" in os.path.basename(path)


def _current(paths: Iterator[str]) -> Iterator[str]:
    """Of paths that come newest first, those that no revert has replaced."""
    reverted: set[str] = set()
    for path in paths:
        if not reverted or _thread(path) not in reverted:  # most machines have no revert
            yield path
        if _is_revert(path):
            reverted.add(_thread(path))


def _earlier_files(path: str) -> list[str]:
    """The files that a reverted thread was in before this one, oldest first."""
    thread = _thread(path)
    own_name = os.path.basename(path)
    by_name = {os.path.basename(other): other for other in _all_rollouts()}
    return [by_name[name] for name in sorted(by_name) if thread in name and name < own_name]


def _earlier_batches(source: Source, paths: Sequence[str], *, restarted: bool) -> Iterator[Batch]:
    """The entries of a thread's earlier files, each file followed by what the next one undid."""
    successors = [*paths[1:], source.path]
    for path, successor in zip(paths, successors, strict=True):
        for batch in jsonl.read(replace(source, path=path), "", Records):
            yield replace(batch, cursor=_PARTWAY, restarted=restarted)
            restarted = False
        yield Batch(entries=_undone(source, successor, paths), cursor=_PARTWAY)


def _undone(source: Source, path: str, earlier: Sequence[str]) -> list[Undo]:
    """The undo that the first record of a revert's file tells of."""
    clock = Translator(source, {})
    try:
        [header] = jsonl.records(path, within=1)
        base = header["payload"]["history_base"]
        cut_files = [each for each in earlier if f"{base['thread_id']}.jsonl" in os.path.basename(each)]
        first_undone = next(jsonl.records(cut_files[0], start=amount(base["end_byte_offset"])))
        since = clock.time_of(first_undone["timestamp"])
        return [Undo(time=clock.time_of(header["timestamp"]), since=since)]
    except (StopIteration, *MALFORMED):
        return []


def _mentions(path: str, thread: str) -> bool:
    """Whether a file's header may name this thread. Cheaper than parsing it, which holds the instructions."""
    if path.endswith(".zst"):
        return True
    try:
        with files.open_file(path) as file:
            return thread.encode(errors="replace") in file.read(_HEADER_BYTES)
    except OSError:
        return False


def _object_at(record: Json, *keys: str) -> Json:
    for key in keys:
        if not isinstance(record.get(key), dict):
            return {}
        record = record[key]
    return record


def _text_at(record: Json, key: str) -> str:
    value = record.get(key)
    return valid_text(value) if isinstance(value, str) else ""


def _title(source: Source) -> list[Entry]:
    """A thread's latest name, from the list of all threads' names that Codex appends to."""
    if source.subagent:
        return []
    path = _home("session_index.jsonl")
    try:
        with files.open_file(path) as file:
            file.seek(max(os.path.getsize(path) - _TITLE_BYTES, 0))
            titles = file.read(_TITLE_BYTES)
    except OSError:
        return []
    mention = titles.rfind(f'"{source.session}"'.encode(errors="replace"))
    if mention < 0:
        return []
    line_start = titles.rfind(b"\n", 0, mention) + 1
    line = titles[line_start:].partition(b"\n")[0]
    names = [_text_at(record, "thread_name") for record in jsonl.parse(line).records]
    imported = import_of(source.session)
    if imported:  # it bears its original's name, which would be found twice, until it is renamed
        names = [name for name in names if name != imported.get("title", name)]
    return cleaned(About(title=name) for name in names)


READER = CodexReader()
