"""Reading JSON Lines transcripts, plain or compressed, in bounded memory. Bad lines are skipped."""

import errno
import importlib
import io
import json
import math
import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from onward.hosts.transcripts.entries import Json, translated
from onward.hosts.transcripts.translator import Translator, storable
from onward.model.transcript import Batch, Entry, Source
from onward.system.files import open_file

MAX_LINE = 8 << 20
MAX_ROW = 64 << 20  # of a record in a database, with its images
BATCH_BYTES = 4 << 20

_EDITION = 1  # of what translators remember. A cursor of another one starts again
_SMALL_BUFFER = 16 << 10  # for a look at a file's start
_LARGE_BUFFER = 120 << 10
_FINGERPRINTED = 1024  # bytes
_SALVAGE_ATTEMPTS = 16
# Its first characters are kept, since they may finish an escape.
_BASE64 = rb"(?<![\w+/=])([\w+/=]{8})[\w+/=]{1000,}+"


class Parsed(NamedTuple):
    """The objects on a line, and whether any of it was damaged."""

    records: list[Json]
    damaged: bool


class _Line(NamedTuple):
    data: bytes  # empty if the line is too long
    length: int  # in the file
    end: bytes  # as it is in the file
    is_too_long: bool = False


class _Cursor(NamedTuple):
    """How far a file has been read. It is stored as a JSON array."""

    offset: int
    fingerprint: list[int]
    memory: Json
    edition: int = 0


def read(source: Source, cursor: str, kind: type[Translator]) -> Iterator[Batch]:
    """What follows the cursor, in at least one batch. An unfinished last line is left for next time."""
    resumed = _resume(source.path, cursor)
    restarted = bool(cursor) and not resumed
    offset, fingerprint, memory, _ = resumed or _Cursor(offset=0, fingerprint=[0, 0], memory={})
    translator = kind(source, memory)
    batch_start = offset
    last_line = b""
    entries: list[Entry] = []
    skipped = 0

    def batch() -> Batch:
        current = _fingerprint(source.path, offset, last_line) if last_line else fingerprint
        cursor = json.dumps(_Cursor(offset, current, storable(memory), _EDITION))
        return Batch(entries=entries, cursor=cursor, skipped=skipped, restarted=restarted)

    for line in _lines(source.path, offset, _LARGE_BUFFER):
        if not line.end.endswith(b"\n") and (line.is_too_long or parse(line.data).damaged):
            break
        if line.is_too_long:
            skipped += 1
        else:
            skipped += _translate(line.data, translator, entries)
        offset += line.length
        last_line = line.end
        if offset - batch_start >= BATCH_BYTES:
            yield batch()
            batch_start = offset
            entries = []
            skipped = 0
            restarted = False
    yield batch()


def resumes(path: str, cursor: str) -> bool:
    """Whether a read would go on from this cursor, and not from the file's start."""
    return _resume(path, cursor) is not None


def records(
    path: str, *, containing: bytes = b"", start: int = 0, within: float = math.inf
) -> Iterator[Json]:
    """The readable records that begin `within` so many bytes of `start`, on lines containing those given."""
    for line in _lines(path, start):
        if not line.is_too_long and containing in line.data:
            yield from parse(line.data).records
        within -= line.length
        if within <= 0:
            return


def first_record(path: str, *, containing: bytes = b"", within: float = 1) -> Json:
    """The first of `records`; empty if there is none. An unreadable file is reported when it is `read`."""
    try:
        return next(records(path, containing=containing, within=within), {})
    except OSError:
        return {}


def first_text(path: str, key: str) -> str:
    """The first string that a record near the start of a file has under this key; empty if there is none."""
    try:
        for record in records(path, containing=f'"{key}"'.encode(), within=MAX_LINE):
            value = record.get(key)
            if isinstance(value, str):
                return value
    except OSError:
        pass  # reported when the file is `read`
    return ""


def parse(line: bytes) -> Parsed:
    """The objects on a line. A whole record that follows a torn one is kept."""
    text = line.decode(errors="replace").strip("\ufeff\0 \t\r\n")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if isinstance(record, dict):
        return Parsed([record], damaged=False)
    return _salvaged(text)


def decompress(data: bytes) -> bytes:
    """One record that a host has compressed. Damage raises ValueError, as any malformed record does."""
    try:
        return bytes(_zstd().ZstdDecompressor().decompress(data, MAX_ROW))
    except _zstd().ZstdError as error:
        raise ValueError(error) from None


def without_images(data: bytes) -> bytes:
    """JSON, or any piece of it, with each long run of base64 cut short."""
    return re.sub(_BASE64, r"\1…".encode(), data)


def _salvaged(text: str) -> Parsed:
    decoder = json.JSONDecoder(strict=False)
    found: list[Json] = []
    position = 0
    failures = 0
    while 0 <= position < len(text) and failures < _SALVAGE_ATTEMPTS:
        try:
            value, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            failures += 1
            position = text.find('{"', position + 1)
            continue
        if end == len(text):
            return Parsed([*found, value], damaged=failures > 0)
        if not failures:  # after a tear, an object that does not end the line is part of the torn one
            found.append(value)
        position = text.find("{", end)
    return Parsed(found, damaged=bool(text))


def _translate(line: bytes, translator: Translator, into: list[Entry]) -> int:
    """Add a line's entries, and return how many records were skipped."""
    looks_whole = line.startswith(b'{"') and line.endswith((b"}\n", b"}\r\n"))
    if looks_whole and not translator.wants(line):
        return 0
    parsed = parse(line)
    entries, skipped = translated(parsed.records, translator.translate)
    into += entries
    if parsed.damaged:
        skipped += 1
    return skipped


def _lines(path: str, offset: int, buffer: int = _SMALL_BUFFER) -> Iterator[_Line]:
    with _open(path, offset, buffer) as file:
        while data := file.readline(MAX_LINE):
            if len(data) < MAX_LINE or data.endswith(b"\n"):
                yield _Line(data, len(data), data)
            else:
                yield _long_line(file, data)


def _long_line(file: BinaryIO, start: bytes) -> _Line:
    """The line that opens so, without its images: a prompt beside a few screenshots is this long."""
    kept = bytearray(without_images(start))
    length = len(start)
    end = start[-_FINGERPRINTED:]
    while not end.endswith(b"\n"):
        more = file.readline(_LARGE_BUFFER)
        if not more:
            break
        length += len(more)
        end = end[-_FINGERPRINTED:] + more
        if len(kept) < MAX_LINE:
            kept += without_images(more)
    if len(kept) >= MAX_LINE:
        return _Line(b"", length, end, is_too_long=True)
    return _Line(bytes(kept), length, end)


def _open(path: str, offset: int, buffer: int = _SMALL_BUFFER) -> BinaryIO:
    if path.endswith(".zst"):
        return io.BufferedReader(_Decompressed(open_file(path), offset), buffer)
    file = open_file(path, buffer)
    file.seek(offset)
    return file


def _bytes_at(path: str, offset: int, length: int) -> bytes:
    with _open(path, offset) as file:
        return file.read(length)


def _fingerprint(path: str, offset: int, before: bytes) -> list[int]:
    """Detects a rewritten file: how many bytes before the offset count, and a checksum with the start's."""
    start = _bytes_at(path, 0, min(offset, _FINGERPRINTED))
    before = before[-_FINGERPRINTED:]
    return [len(before), zlib.crc32(start + before)]


def _resume(path: str, stored: str) -> _Cursor | None:
    """The stored cursor, if it is one and the file has only grown since."""
    try:
        cursor = _Cursor(*json.loads(stored))
        length, _ = cursor.fingerprint
        before = _bytes_at(path, cursor.offset - length, length)
    except (ValueError, TypeError):
        return None
    if cursor.edition != _EDITION or _fingerprint(path, cursor.offset, before) != cursor.fingerprint:
        return None
    return cursor


def _zstd() -> Any:
    """Loaded on first use: it costs every start some milliseconds, and few files are compressed."""
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


class _Decompressed(io.RawIOBase):
    """A `.zst` file's content from an offset on. Damage raises OSError, as any unreadable file does."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._file = file
        self._offset = offset
        self._stream = _zstd().ZstdFile(file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            if self._stream.tell() < self._offset:
                self._stream.seek(self._offset)
            return int(self._stream.readinto1(buffer))
        except EOFError:  # the host is still writing it
            return 0
        except _zstd().ZstdError as error:
            raise OSError(errno.EILSEQ, str(error), self._file.name) from None

    def close(self) -> None:
        self._stream.close()
        self._file.close()
        super().close()
