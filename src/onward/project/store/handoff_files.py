"""Handoffs on disk: one file each, in the work tree and in the safe copy."""

import os
import zlib
from collections.abc import Iterable, Sequence

from onward.model.errors import OnwardError
from onward.model.handoff import MAX_BYTES, Handoff, decode
from onward.model.record import Record
from onward.model.state import in_order
from onward.project.root import Project
from onward.redact.handoffs import redact_handoff
from onward.system import files

TOMBSTONE_SUFFIX = ".forgotten.json"
# Not through a link, and without waiting on a pipe: a clone may bring anything.
_READ_FLAGS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class UnreadableFile(Record):
    """A file that should be a handoff, but cannot be read as one."""

    path: str
    cause: str  # names the file
    fix: str

    @property
    def message(self) -> str:
        return f"{self.cause}: {self.fix}."


class HandoffFiles(Record):
    """What a set of handoff files holds."""

    handoffs: Sequence[Handoff]  # oldest first
    problems: Sequence[UnreadableFile]
    uncopied: Sequence[str]  # names whose safe copy is missing or differs
    warnings: Sequence[str] = ()  # about what was passed over in files that still count


class FileListing(Record):
    """The handoff files that there are."""

    checksums: dict[str, int]  # by name, of the copy that counts: the work tree's if it has one
    without_safe_copy: set[str]


def handoff_folders(project: Project) -> list[str]:
    """The work tree's folder and, in a git repository, the safe copy's."""
    if project.common_dir:
        return [project.path("handoffs"), project.private("handoffs")]
    return [project.path("handoffs")]


def handoff_name(handoff: Handoff) -> str:
    """A handoff's path within either folder."""
    return name_of(handoff.id, TOMBSTONE_SUFFIX if handoff.forgotten else ".json")


def name_of(handoff_id: str, suffix: str = ".json") -> str:
    """The path within either folder of the handoff with this id."""
    return f"{handoff_id[:4]}-{handoff_id[4:6]}/{handoff_id}{suffix}"


def has_file(project: Project, handoff_id: str, suffix: str = ".json") -> bool:
    """Whether either folder holds this handoff or, with TOMBSTONE_SUFFIX, its tombstone."""
    name = name_of(handoff_id, suffix)
    return any(os.path.exists(f"{folder}/{name}") for folder in handoff_folders(project))


def is_stored(project: Project, handoff_id: str) -> bool:
    """Whether this clone has the handoff, or has forgotten it."""
    return has_file(project, handoff_id) or has_file(project, handoff_id, TOMBSTONE_SUFFIX)


def stored_names(folder: str) -> list[str]:
    """Every handoff file in a folder, as `handoff_name` gives them."""
    names = []
    for month in sorted(files.names_in(folder)):
        if month[:4].isdigit():
            for name in files.names_in(f"{folder}/{month}"):
                # A file that is still being written has another ending.
                if name.endswith(".json") and name[0] != ".":
                    names.append(f"{month}/{name}")
    return names


def forgotten_among(names: Iterable[str]) -> set[str]:
    """The names of the handoffs that the tombstones among these names stand for."""
    return {name.replace(TOMBSTONE_SUFFIX, ".json") for name in names if name.endswith(TOMBSTONE_SUFFIX)}


def list_files(project: Project) -> FileListing:
    """Look at every handoff file: only so does one that was corrected by hand show."""
    folder = project.path("handoffs")
    names = stored_names(folder)
    checksums = checksums_of(folder, names)
    safe_folder = project.private("handoffs")
    safe_names = set(stored_names(safe_folder) if project.common_dir else names)
    checksums.update(checksums_of(safe_folder, safe_names.difference(names)))
    for name in forgotten_among(checksums):  # so that erasing it changes nothing more
        checksums.pop(name, None)
    return FileListing(checksums=checksums, without_safe_copy=checksums.keys() - safe_names)


def checksums_of(folder: str, names: Iterable[str]) -> dict[str, int]:
    """For each of these files, a number that changes when the file does."""
    checksums = {}
    for name in names:
        try:
            status = os.lstat(f"{folder}/{name}")
        except OSError:
            continue  # removed meanwhile
        checksums[name] = zlib.crc32(
            b"%a %d %d %d" % (name, status.st_ino, status.st_mtime_ns, status.st_size)
        )
    return checksums


def read_files(project: Project, names: Iterable[str]) -> HandoffFiles:
    """Read these handoffs, redacted. The work tree's copy wins, unless it is damaged."""
    folders = handoff_folders(project)
    wanted = set(names)
    handoffs = []
    problems = []
    uncopied = []
    warnings = []
    # Of files with one id the first counts, and a stray copy, as in `ID - Copy.json`, has the longer name.
    for name in sorted(wanted - forgotten_among(wanted), key=lambda name: (len(name), name)):
        paths = [f"{folder}/{name}" for folder in folders]
        unknown: set[str] = set()
        for path in paths:
            try:
                data = _content(path)
                if data is None:
                    continue
                handoffs.append(redact_handoff(decode(data, unknown)))
            except OnwardError as error:
                cause = f"{project.relative(path)} {error.cause}"
                problems.append(UnreadableFile(path=path, cause=cause, fix=error.fix))
                continue
            if unknown:
                warnings.append(
                    f"{project.relative(path)} has {' and '.join(sorted(unknown)[:3])}, which this version "
                    "passes over: upgrade onward to read all of it."
                )
            if path != paths[-1] and _content_if_sound(paths[-1]) != data:
                uncopied.append(name)
            break
    return HandoffFiles(handoffs=in_order(handoffs), problems=problems, uncopied=uncopied, warnings=warnings)


def is_copied(project: Project, name: str) -> bool:
    """Whether the safe copy of one of the work tree's handoffs is up to date."""
    safe = _content_if_sound(project.private("handoffs", name))
    return safe is not None and safe == _content_if_sound(project.path("handoffs", name))


def copy_to_safety(project: Project, name: str) -> None:
    """Copy one of the work tree's handoffs to the safe copy. A tombstone leaves its handoff for erasure."""
    data = _content(project.path("handoffs", name))
    if data is not None:
        files.write_atomically(project.private("handoffs", name), data, durable=False)


def _content(path: str) -> bytes | None:
    try:
        descriptor = os.open(path, _READ_FLAGS)
        try:
            data = os.read(descriptor, 2 * MAX_BYTES)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise OnwardError(f"cannot be read ({error.strerror})", "repair or delete it") from None
    if len(data) - data.count(b"\r") > MAX_BYTES:
        raise OnwardError(f"is over the limit of {MAX_BYTES >> 10} KiB", "shorten or delete it")
    return data


def _content_if_sound(path: str) -> bytes | None:
    try:
        return _content(path)
    except OnwardError:
        return None
