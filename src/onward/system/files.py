"""Reading and writing files, so that a crash leaves the old content or the new."""

import contextlib
import json
import os
import re
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from onward.model.errors import OnwardError
from onward.model.record import fields

MAX_DOCUMENT_BYTES = 16 * 1024 * 1024
_TEMPORARY = r"[0-9a-f]{8}\.tmp"


def open_file(path: str, buffer: int = -1) -> BinaryIO:
    """Open a file to read. A pipe or a device in its place is refused, since reading one may never end."""
    file = open(path, "rb", buffer, opener=_without_waiting)  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode) and os.path.realpath(path) != os.devnull:
        file.close()
        raise OSError(0, "Not a regular file", path)
    return file


def read_bytes(path: str, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    """Read a file, refusing at once one that is over the limit."""
    if os.path.getsize(path) > limit:
        stated = f"{limit >> 20} MiB" if limit >= 1 << 20 else f"{limit >> 10} KiB"
        raise OnwardError(f"{path} is over the limit of {stated}", "split it or shorten it")
    with open_file(path) as file:
        return file.read(limit)


def decode(data: bytes, origin: str, *, exact: bool = False) -> str:
    """Turn UTF-8 into text. With `exact` a byte-order mark stays, so that the text can be written back."""
    try:
        return data.decode("utf-8" if exact else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OnwardError(f"{origin} is not UTF-8 (line {line})", "save it again as UTF-8") from None


def read_text(path: str, *, exact: bool = False) -> str:
    """Read a document. Its line ends stay as they are."""
    return decode(read_bytes(path), path, exact=exact)


def write_atomically(path: str, content: str | bytes, *, mode: int = 0o666, durable: bool = True) -> None:
    """Create or replace a file in one step. A replaced file keeps its permissions, and a link its target."""
    data = content.encode() if isinstance(content, str) else content
    if os.path.islink(path):
        path = os.path.realpath(path)
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    os.makedirs(folder or ".", exist_ok=True)
    try:
        is_replaced = os.path.exists(path)
        if is_replaced:
            mode = os.stat(path).st_mode & 0o7777
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if is_replaced:
            os.chmod(temporary, mode)  # whatever the umask took away
        replace(temporary, path)
    except OSError as error:
        remove(temporary)
        raise OSError(error.errno, error.strerror, path) from None
    if durable:
        _flush_folder(folder or ".")


def replace(temporary: str, path: str) -> None:
    """Move a file onto another. Windows refuses while a reader or a virus scanner has either open."""
    if sys.platform == "win32":
        for pause in (0.01, 0.05, 0.2, 0.5):
            try:
                return os.replace(temporary, path)
            except PermissionError:
                time.sleep(pause)
    return os.replace(temporary, path)


def leftovers(path: str) -> list[str]:
    """The temporary files of writes to this path that were killed, or are still running."""
    folder, name = os.path.split(os.path.realpath(path))
    start = f".{name}."
    similar = [other for other in names_in(folder) if other.startswith(start)]
    return [os.path.join(folder, other) for other in similar if re.fullmatch(_TEMPORARY, other[len(start) :])]


def remove(path: str) -> None:
    """Remove a file if that is possible."""
    with contextlib.suppress(OSError):
        os.unlink(path)


def names_in(folder: str) -> list[str]:
    """What a folder holds; nothing if there is no such folder."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def folders_in(folder: str) -> list[str]:
    """The names of a folder's subfolders, without links; none if it cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def paths_below(folder: str) -> Iterator[str]:
    """The files in a folder and its subfolders. A link to a subfolder is not followed."""
    for parent, _, names in os.walk(folder):
        for name in sorted(names):
            yield os.path.join(parent, name)


def stamp(path: str) -> str:
    """A value that changes when the file does, and that a cloned cache cannot guess. Empty if missing."""
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):  # the latter for a name that this system cannot encode
        return ""


def stamp_of(status: os.stat_result) -> str:
    """The stamp of a file that has already been looked at."""
    return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}"


def modified(path: str) -> float:
    """When the file last changed, or 0 if it is missing."""
    try:
        return os.path.getmtime(path)
    except (OSError, ValueError):
        return 0


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies below it. Links are not followed."""
    path, folder = os.path.normcase(path), os.path.normcase(folder)
    if not path.startswith(folder):  # nearly always, and joining is slow
        return False
    return path == folder or path.startswith(os.path.join(folder, ""))


def read_cache(path: str, key: object = None) -> Any:
    """What `write_cache` stored under this key, or None if that is missing, damaged or out of date."""
    stored_key, value = read_key_and_value(path)
    return value if stored_key == key else None


def read_key_and_value(path: str) -> tuple[object, Any]:
    """What `write_cache` stored. Both are None if the file is missing or damaged."""
    try:
        with open_file(path) as file:
            checksum = file.readline(16)
            content = file.read(os.fstat(file.fileno()).st_size)
        if int(checksum) != zlib.crc32(content):
            return None, None
        key, value = json.loads(content)
    except (OSError, ValueError, TypeError, RecursionError):
        return None, None
    return key, value


def write_cache(path: str, value: object, key: object = None) -> bool:
    """Store what can be worked out again, privately. Returns False, and never raises, if that fails."""
    if os.environ.get("ONWARD_NO_CACHE"):
        return False
    content = json.dumps([key, value], default=fields).encode()
    if os.path.islink(path):
        remove(path)
    try:
        write_atomically(path, b"%d\n%b" % (zlib.crc32(content), content), mode=0o600, durable=False)
    except OSError:
        return False
    return True


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _flush_folder(folder: str) -> None:
    """Have a new name outlast a power cut, where the system can flush a folder."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
