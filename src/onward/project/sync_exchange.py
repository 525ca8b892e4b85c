"""Making a clone and a remote's ref hold the same handoffs. Only a tombstone takes one out."""

import os
import random
import time
from collections.abc import Iterable, Sequence

from filelock import FileLock, Timeout

from onward.core.errors import OnwardError
from onward.core.handoff import MAX_BYTES
from onward.core.record import Record
from onward.project import files
from onward.project.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, stored_names
from onward.project.root import Project
from onward.project.store import load_state, make_safe_copies
from onward.project.sync_ref import NETWORK_SECONDS, SEEN_REF, Entry, RemoteError, SyncRef
from onward.project.sync_vetting import vet, vetted_entries

TRIES = 12
_RACE_SIGNS = ("fetch first", "non-fast-forward", "cannot lock ref", "failed to update ref", "already exists")


class Exchange(Record):
    """What crossed, by handoff id, and a sentence on each file that did not."""

    sent: Sequence[str]
    received: Sequence[str]
    problems: Sequence[str]


def exchange(project: Project, remote: str) -> Exchange:
    """Take what is new into the safe copy, then push what the remote lacks. Raises RemoteError."""
    os.makedirs(project.private(), exist_ok=True)
    try:
        with FileLock(project.private("sync.lock"), timeout=2 * NETWORK_SECONDS):
            files.remove(
                os.path.join(project.common_dir, f"{SEEN_REF}.lock")
            )  # only a killed sync leaves one
            make_safe_copies(project)
            return _until_pushed(project, SyncRef(project.root, remote))
    except Timeout:
        raise OnwardError("Another sync of this clone has not finished: try again when it has.") from None


def _until_pushed(project: Project, ref: SyncRef) -> Exchange:
    received: list[str] = []
    tip, races = ref.fetch(), 0
    while True:
        problems: list[str] = []
        entries = ref.entries(tip)
        received += _receive(project, ref, entries, problems)
        added, removed = _changes(project, {entry.name for entry in entries}, problems)
        try:
            if added or removed:
                ref.push(ref.commit(tip, added, removed))
            return Exchange(sent=_ids(added), received=_ids(received), problems=problems)
        except RemoteError as refusal:
            races += 1
            time.sleep(random.uniform(0, 0.1 * races))  # so that two losers do not meet again
            base, tip = tip, ref.fetch()
            if races == TRIES or (tip == base and not any(sign in str(refusal) for sign in _RACE_SIGNS)):
                raise


def _receive(project: Project, ref: SyncRef, entries: Sequence[Entry], problems: list[str]) -> list[str]:
    """Store what is new, tombstones first: the text that they stand for must not be written at all."""
    held, received = _held(project), []
    for tombstones in (True, False):
        new = [
            entry
            for entry in entries
            if entry.name.endswith(TOMBSTONE_SUFFIX) == tombstones
            and held.isdisjoint((entry.name, _tombstone_name(entry.name)))
        ]
        for vetted in vetted_entries(ref, new, problems):
            # Not flushed: should a power cut damage the file, the next sync fetches it again.
            files.write_atomically(project.private("handoffs", vetted.name), vetted.data, durable=False)
            held.add(vetted.name)
            received.append(vetted.name)
    return received


def _changes(project: Project, theirs: set[str], problems: list[str]) -> tuple[dict[str, bytes], set[str]]:
    """The files to add to the ref, and the forgotten ones to take out of it."""
    held, added = _held(project), {}
    forgotten = {name for name in held | theirs if _tombstone_name(name) in held}
    for name in sorted(held - theirs - forgotten):
        path = project.private("handoffs", name)
        try:
            data = files.read_bytes(path, 2 * MAX_BYTES).replace(b"\r\n", b"\n")  # git may check out CRLF
            added[name] = vet(name, data).data
        except OnwardError as damage:
            problems.append(f"{path} {damage}.")
    return added, forgotten & theirs


def _held(project: Project) -> set[str]:
    """The names in the safe copy, but for damaged files."""
    folder = handoff_folders(project)[-1]
    damaged = {problem.path for problem in load_state(project).problems}
    return {name for name in stored_names(folder) if f"{folder}/{name}" not in damaged}


def _tombstone_name(name: str) -> str:
    return name.removesuffix(".json") + TOMBSTONE_SUFFIX


def _ids(names: Iterable[str]) -> list[str]:
    return sorted({name.partition("/")[2].partition(".")[0] for name in names})
