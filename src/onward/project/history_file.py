"""Appending to the history without reading it, so that a save costs the same however long it is."""

from __future__ import annotations

import os

from onward.core.checkpoint import PREAMBLE
from onward.core.errors import OnwardError
from onward.core.record import replace
from onward.core.table_edits import line_end
from onward.project import files
from onward.project.config import load_config
from onward.project.document_readers import writable_path
from onward.project.documents import HISTORY, HISTORY_VIEW, ROOT_HISTORY, Reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from onward.project.root import Project

VIEW_BYTES = 1024 * 1024
_OLDER = "TASK_HISTORY-"


def history_path(project: Project, readings: Mapping[str, Reading]) -> str:
    """The history that gets new entries: the project's own if it has one that is in order, else the view."""
    configured = load_config(project).documents_history
    reading = readings.get(own := configured or ROOT_HISTORY)
    return own if (not reading.problem if reading else configured) else HISTORY_VIEW


def older_views(project: Project) -> list[str]:
    """The paths of the views that were set aside when they grew long."""
    return [f".onward/{name}" for name in files.names_in(project.path()) if name.startswith(_OLDER)]


def append_entries(
    project: Project, path: str, reading: Reading | None, entries: Sequence[Sequence[str]], last_entry: str
) -> Reading:
    """Add entries to a history, and return its new reading."""
    if reading and reading.problem:
        raise OnwardError(reading.problem)
    real = writable_path(project, path)
    lines = [line for entry in entries for line in ("", *entry)]
    if reading and path == HISTORY_VIEW and os.path.getsize(real) > VIEW_BYTES:
        os.replace(os.path.join(project.root, path), project.path(f"{_OLDER}{last_entry}.md"))
        real, reading = writable_path(project, path), None
    if reading:
        _append(real, path, lines)
    else:
        files.write_atomically(real, "\n".join([*PREAMBLE, *lines, ""]), durable=path != HISTORY_VIEW)
        reading = Reading(stamp="", kind=HISTORY)
    return replace(
        reading,
        stamp=files.stamp(real),
        last_entry=last_entry,
        is_quote_last=False,
        quote_until=(reading.quote and reading.quote.time) or 0,
    )


def _append(real: str, path: str, lines: Sequence[str]) -> None:
    with open(real, "a+b", buffering=0) as file:
        file.seek(0)
        newline = line_end(file.read(4096).decode(errors="replace"))
        length = file.seek(0, os.SEEK_END)
        file.seek(max(length - 1, 0))
        ending = "" if file.read(1) in (b"", b"\n", b"\r") else newline
        data = (ending + "".join(line + newline for line in lines)).encode()
        if length + len(data) > files.MAX_DOCUMENT_BYTES:
            raise OnwardError(f"{path} has reached the limit of 16 MiB: move its older entries elsewhere.")
        try:
            while data:
                data = data[file.write(data) :]
        except OSError as error:
            file.truncate(length)
            raise OSError(error.errno, error.strerror, real) from None
