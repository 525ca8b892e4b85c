"""Reading JSON Lines transcripts in bounded memory. A bad line is skipped and counted."""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from json import JSONDecoder
from typing import Any, BinaryIO

from onward.hosts.transcripts.entries import both_ends, translated
from onward.model.transcript import Batch, Entry, Source
from onward.redact import redact
from onward.system.files import open_file

Json = dict[str, Any]

MAX_LINE = 8 << 20
BATCH_BYTES = 4 << 20

_CHUNK = 16 << 10
_LARGE_CHUNK = 120 << 10  # a line that straddles two chunks is searched a byte at a time
_BULKY = 4 << 10
_FINGERPRINTED = 1024
_SALVAGE_ATTEMPTS = 16


class Translator:
    """Turns one host's records into entries. `memory` is plain JSON, and travels in the cursor."""

    def __init__(self, source: Source, memory: Json) -> None:
        self.source = source
        self.memory = memory

    def wants(self, line: bytes) -> bool:
        """Whether a line is worth parsing. Say yes when in doubt."""
        return True

    def shortened(self, line: bytes) -> bytes:
        """A wanted line without any bulk that is of no use, still as JSON."""
        return line

    def translate(self, record: Json) -> Iterable[Entry]:
        """A record's entries. Raising one of MALFORMED skips the record, and counts it."""
        raise NotImplementedError

    def time_of(self, timestamp: object) -> float:
        """An ISO 8601 time or, for a record without one, the last time seen."""
        try:
            moment = datetime.fromisoformat(timestamp).timestamp()  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError, OSError):
            moment = 0
        if 0 < moment < 1 << 33:
            opened = self.memory.get("opened", 0)
            self.memory["time"] = opened if opened - 1 < moment < opened else moment
        return self.memory.get("time", self.source.modified)  # type: ignore[no-any-return]

    def prompt_time(self, time: float) -> float:
        """A prompt's time, nudged past the last message's if need be: an undo removes entries by time."""
        if time <= self.memory.get("spoke", 0) < time + 1:
            time = self.memory["time"] = self.memory["opened"] = round(self.memory["spoke"] + 0.001, 6)
        self.memory["spoke"] = time
        return time


def read(source: Source, cursor: str, kind: Callable[[Source, Json], Translator]) -> Iterator[Batch]:
    """What follows the cursor, in at least one batch. An unfinished last line is left for next time."""
    resumed = _resume(source.path, cursor) if cursor else None
    offset, fingerprint, memory = resumed or (0, [0, 0], {})
    restarted = bool(cursor) and not resumed
    translator = kind(source, memory)
    start, skipped, last = offset, 0, b""
    entries: list[Entry] = []

    def batch() -> Batch:
        place = [offset, _fingerprint(source.path, offset, last) if last else fingerprint, storable(memory)]
        return Batch(entries=entries, cursor=json.dumps(place), skipped=skipped, restarted=restarted)

    for line, length in _lines(source.path, offset, _LARGE_CHUNK):
        if not line.endswith(b"\n") and (length > len(line) or parse(line)[1]):
            break
        skipped += 1 if length > len(line) else _translate(line, translator, entries)
        offset, last = offset + length, line
        if offset - start >= BATCH_BYTES:
            yield batch()
            restarted, start, skipped, entries = False, offset, 0, []
    yield batch()


def records(
    path: str, *, containing: bytes = b"", start: int = 0, within: float = float("inf")
) -> Iterator[Json]:
    """The readable records that begin `within` so many bytes of `start`, on lines containing those given."""
    for line, length in _lines(path, start):
        if length == len(line) and containing in line:
            yield from parse(line)[0]
        if (within := within - length) <= 0:
            return


def first_record(path: str, *, containing: bytes = b"", within: int = 1) -> Json:
    """The first of `records`; empty if there is none. An unreadable file is reported when it is `read`."""
    try:
        return next(records(path, containing=containing, within=within), {})
    except OSError:
        return {}


def parse(line: bytes) -> tuple[list[Json], bool]:
    """The objects on a line, and whether any of it was damaged. A whole record after a torn one is kept."""
    text = line.decode(errors="replace").strip("\ufeff\0 \t\r\n")
    try:
        if type(record := json.loads(text)) is dict:
            return [record], False
    except (ValueError, RecursionError):
        pass
    return _salvaged(text)


def _salvaged(text: str) -> tuple[list[Json], bool]:
    decode = JSONDecoder(strict=False).raw_decode
    found: list[Json] = []
    position, failures = 0, 0
    while 0 <= position < len(text) and failures < _SALVAGE_ATTEMPTS:
        try:
            value, end = decode(text, position)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            position, failures = text.find('{"', position + 1), failures + 1
        elif end == len(text):
            return [*found, value], bool(failures)
        else:
            if not failures:  # after a tear, an object that does not end the line is part of the torn one
                found.append(value)
            position = text.find("{", end)
    return found, bool(text)


def amount(value: Any) -> int:
    """A count of tokens or minutes, which may be missing, in a range that SQLite can add up."""
    return min(max(int(value), 0), 1 << 40) if value else 0


def remember(table: dict[str, Any], key: str, value: object, limit: int = 32) -> None:
    """Add to a table in a translator's memory, dropping the oldest entry so that the cursor stays small."""
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]


def _translate(line: bytes, translator: Translator, into: list[Entry]) -> int:
    if line.startswith(b'{"') and line.endswith((b"}\n", b"}\r\n")):
        if not translator.wants(line):
            return 0
        if len(line) > _BULKY:
            line = translator.shortened(line)
    found, damaged = parse(line)
    entries, skipped = translated(found, translator.translate)
    into += entries
    return skipped + damaged


def _lines(path: str, offset: int, buffer: int = _CHUNK) -> Iterator[tuple[bytes, int]]:
    """Each line with its length. Of one that is too long, only the end comes."""
    with _open(path, offset, buffer) as file:
        while line := file.readline(MAX_LINE):
            length = len(line)
            while length >= MAX_LINE and not line.endswith(b"\n") and (more := file.readline(_CHUNK)):
                line, length = more, length + len(more)
            yield line, length


def _open(path: str, offset: int, buffer: int = _CHUNK) -> BinaryIO:
    if path.endswith(".zst"):
        from onward.hosts.transcripts.zstd import Decompressed

        return io.BufferedReader(Decompressed(open_file(path), offset), buffer)
    file = open_file(path, buffer)
    file.seek(offset)
    return file


def _bytes_at(path: str, offset: int, length: int) -> bytes:
    with _open(path, offset) as file:
        return file.read(length)


def _fingerprint(path: str, offset: int, before: bytes) -> list[int]:
    """Detects a rewritten file: a checksum of its start, and of the bytes before the offset."""
    start, before = _bytes_at(path, 0, min(offset, _FINGERPRINTED)), before[-_FINGERPRINTED:]
    return [len(before), zlib.crc32(start + before)]


def storable(value: Any) -> Any:
    """A translator's memory, redacted and shortened: it goes to disk, and may hold a command's text."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if not isinstance(value, str):
        return value
    return both_ends(redact(value))


def resumes(path: str, cursor: str) -> bool:
    """Whether a read would go on from this cursor, and not from the file's start."""
    return bool(cursor and _resume(path, cursor))


def _resume(path: str, cursor: str) -> tuple[int, list[int], Json] | None:
    try:
        offset, (length, checksum), memory = json.loads(cursor)
        if _fingerprint(path, offset, _bytes_at(path, offset - length, length)) == [length, checksum]:
            return offset, [length, checksum], memory
    except (ValueError, TypeError):
        pass  # a cursor in another version's format
    return None
