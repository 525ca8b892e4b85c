"""Transcripts, and single records, that a host has compressed with Zstandard."""

from __future__ import annotations

import errno
import io
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO


def _import_zstandard() -> Any:
    """Just its C extension, if it has one: the package's own imports would add a fifth to a hook's cost."""
    package = None if "zstandard" in sys.modules else PathFinder.find_spec("zstandard")
    spec = package and PathFinder.find_spec("zstandard.backend_c", package.submodule_search_locations)
    if not (spec and spec.loader and (extension := spec.loader.create_module(spec))):
        return __import__("zstandard")
    spec.loader.exec_module(extension)
    sys.modules[spec.name] = extension  # so that importing the package later does not load it again
    return extension


_zstandard = _import_zstandard()


def decompress(data: bytes, limit: int) -> bytes:
    """At most `limit` bytes of the content. Damage raises ValueError, as any malformed record does."""
    try:
        return bytes(_zstandard.ZstdDecompressor().stream_reader(data).read(limit))
    except _zstandard.ZstdError as error:
        raise ValueError(error) from None


class Decompressed(io.RawIOBase):
    """A `.zst` file's content from an offset on. Damage raises OSError, as any unreadable file does."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._path = file.name
        self._offset = offset
        self._stream = _zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            if self._stream.tell() < self._offset:
                self._stream.seek(self._offset)
            return int(self._stream.readinto(buffer))
        except _zstandard.ZstdError as error:
            raise OSError(errno.EILSEQ, str(error), self._path) from None

    def close(self) -> None:
        self._stream.close()
        super().close()
