"""Whether a project's handoffs have changed. It reads no file's content, and is light enough for any hook."""

import os
import zlib
from collections.abc import Iterator

from onward.model.record import Record
from onward.project.root import Project
from onward.system import files


class Listing(Record):
    """The handoff files that there are."""

    checksums: dict[str, int]  # by name, of the copy that counts: the work tree's if it has one
    without_safe_copy: set[str]


def signature(project: Project) -> str:
    """Changes whenever a handoff comes, goes or is edited. Key on it whatever is made from handoffs."""
    return str(sum(list_files(project).checksums.values()))


def list_files(project: Project) -> Listing:
    """Look at every handoff file: only so does one that was corrected by hand show."""
    found = dict(entries(project.path("handoffs")))
    without_safe_copy: set[str] = set()
    if project.common_dir:
        safe = dict(entries(project.private("handoffs")))
        without_safe_copy = found.keys() - safe.keys()
        found = safe | found
    checksums = {}
    for name, entry in found.items():
        try:
            checksums[name] = checksum(name, entry.path)
        except OSError:
            continue  # removed meanwhile
    return Listing(checksums=checksums, without_safe_copy=without_safe_copy)


def checksum(name: str, path: str) -> int:
    """A number that changes when the file does."""
    status = os.lstat(path)
    return zlib.crc32(b"%a %d %d %d" % (name, status.st_ino, status.st_mtime_ns, status.st_size))


def entries(folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each handoff file in a folder of months, with its name there."""
    for month in sorted(files.names_in(folder)):
        if not month[:4].isdigit():
            continue
        try:
            with os.scandir(f"{folder}/{month}") as scan:
                found = list(scan)
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in found:
            # A file that is still being written has another ending.
            if entry.name.endswith(".json") and entry.name[0] != ".":
                yield f"{month}/{entry.name}", entry
