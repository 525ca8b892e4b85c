"""Transcripts, and single records, that a host has compressed with Zstandard."""

from __future__ import annotations

import errno
import io
from typing import Any, BinaryIO

import zstandard


def decompress(data: bytes, limit: int) -> bytes:
    """At most `limit` bytes of the content. Damage raises ValueError, as any malformed record does."""
    try:
        return bytes(zstandard.ZstdDecompressor().stream_reader(data).read(limit))
    except zstandard.ZstdError as error:
        raise ValueError(error) from None


class Decompressed(io.RawIOBase):
    """A `.zst` file's content from an offset on. Damage raises OSError, as any unreadable file does."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._path = file.name
        self._offset = offset
        self._stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            if self._stream.tell() < self._offset:
                self._stream.seek(self._offset)
            return int(self._stream.readinto(buffer))
        except zstandard.ZstdError as error:
            raise OSError(errno.EILSEQ, str(error), self._path) from None

    def close(self) -> None:
        self._stream.close()  # type: ignore[no-untyped-call]
        super().close()
