"""Making a clone and a remote's ref hold the same handoffs. Only a tombstone takes one out.

What a remote holds is a stranger's input, so every file is checked before it is stored.
"""

import json
import os
import random
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from onward.model.errors import OnwardError
from onward.model.handoff import ID_PATTERN, MAX_BYTES, DamagedHandoff, TooNewHandoff, decode, encode
from onward.model.record import Record
from onward.model.text import clip, one_line
from onward.project.root import Project
from onward.project.store import load_state, make_safe_copies
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, handoff_name, stored_names
from onward.redact import redact, redact_name
from onward.redact.handoffs import redact_handoff
from onward.sync.choice import open_ref
from onward.sync.remote import NETWORK_SECONDS, SEEN_REF, RemoteError, SyncRef, TreeEntry
from onward.system import files
from onward.system.locks import BusyError, Lock

TRIES = 12
_RACE_SIGNS = ("fetch first", "non-fast-forward", "cannot lock ref", "failed to update ref", "already exists")
_NAME = re.compile(rf"[0-9]{{4}}-[0-9]{{2}}/{ID_PATTERN}(\.forgotten)?\.json")
_FILE_MODES = ("100644", "100755")


class Exchange(Record):
    """What crossed, by handoff id, and a sentence on each file that did not."""

    ref: str
    sent: Sequence[str]
    received: Sequence[str]
    problems: Sequence[str]


def exchange(project: Project, remote: str, join: bool | None = None) -> Exchange:
    """Take what is new into the safe copy, then push what the remote lacks. Raises RemoteError."""
    try:
        with Lock(project.private("sync.lock"), patience=2 * NETWORK_SECONDS):
            files.remove(os.path.join(project.common_dir, f"{SEEN_REF}.lock"))  # left by a killed sync
            make_safe_copies(project)
            ref, tip = open_ref(project, remote, join)
            return _until_pushed(project, ref, tip)
    except BusyError:
        raise OnwardError("Another sync of this clone has not finished", "try again when it has") from None


def _until_pushed(project: Project, ref: SyncRef, tip: str) -> Exchange:
    received: list[str] = []
    races = 0
    while True:
        problems: list[str] = []
        entries = ref.entries(tip)
        received += _receive(project, ref, entries, problems)
        added, removed = _changes(project, {entry.name for entry in entries}, problems)
        try:
            if added or removed:
                ref.push(ref.commit(tip, added, removed))
            return Exchange(ref=ref.name, sent=_ids(added), received=_ids(received), problems=problems)
        except RemoteError as refusal:
            races += 1
            time.sleep(random.uniform(0, 0.1 * races))  # so that two losers do not meet again
            base = tip
            tip = ref.fetch()
            was_a_race = tip != base or any(sign in str(refusal) for sign in _RACE_SIGNS)
            if races == TRIES or not was_a_race:
                raise


def _receive(project: Project, ref: SyncRef, entries: Sequence[TreeEntry], problems: list[str]) -> list[str]:
    """Store what is new, tombstones first: the text that they stand for must not be written at all."""
    held = _held(project)
    received = []
    tombstones = [entry for entry in entries if entry.name.endswith(TOMBSTONE_SUFFIX)]
    others = [entry for entry in entries if not entry.name.endswith(TOMBSTONE_SUFFIX)]
    for group in (tombstones, others):
        new = [entry for entry in group if held.isdisjoint((entry.name, _tombstone_name(entry.name)))]
        for name, data in vetted_entries(ref, new, problems):
            # Not flushed: should a power cut damage the file, the next sync fetches it again.
            files.write_atomically(project.private("handoffs", name), data, durable=False)
            held.add(name)
            received.append(name)
    return received


def _changes(project: Project, theirs: set[str], problems: list[str]) -> tuple[dict[str, bytes], set[str]]:
    """The files to add to the ref, and the forgotten ones to take out of it."""
    held = _held(project)
    added = {}
    forgotten = {name for name in held | theirs if _tombstone_name(name) in held}
    for name in sorted(held - theirs - forgotten):
        path = project.private("handoffs", name)
        try:
            data = files.read_bytes(path, 2 * MAX_BYTES).replace(b"\r\n", b"\n")  # git may check out CRLF
            added[name] = _vetted(name, data)
        except OnwardError as damage:
            problems.append(f"{path} {damage}".rstrip(".") + ".")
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


def _vetted(name: str, data: bytes) -> bytes:
    """Check that a handoff file is what its name says, and redact it. Raises DamagedHandoff."""
    handoff = decode(data)
    if handoff_name(handoff) != name:
        raise DamagedHandoff("holds another handoff than its name says")
    has_text = handoff.summary or handoff.items or handoff.rows or handoff.edits or handoff.because
    if handoff.forgotten and has_text:
        raise DamagedHandoff("is a tombstone with text in it")
    cleaned = redact_handoff(handoff)
    if cleaned != handoff:
        data = encode(cleaned)
    try:  # any other field may hold a secret too
        document = json.loads(data)
        redacted = _redacted(document)
    except RecursionError:
        raise DamagedHandoff("is nested too deeply") from None
    # Where possible the bytes stay, with any keys that a later version added.
    return data if redacted == document else encode(decode(json.dumps(redacted).encode()))


def vetted_entries(
    ref: SyncRef, entries: Sequence[TreeEntry], problems: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Each valid handoff's name and bytes. A sentence on each other entry is added to `problems`."""

    def refuse(entry: TreeEntry, why: str) -> None:
        problems.append(f"{clip(one_line(entry.name), 80)} in {ref.name} {why}.")

    readable = []
    for entry in entries:
        if entry.mode not in _FILE_MODES or not _NAME.fullmatch(entry.name):
            refuse(entry, "is not a handoff file")
        elif entry.size > MAX_BYTES:
            refuse(entry, f"is over the limit of {MAX_BYTES >> 10} KiB")
        else:
            readable.append(entry)
    for entry, data in ref.read(readable):
        try:
            yield entry.name, _vetted(entry.name, data)
        except DamagedHandoff as damage:
            if isinstance(damage, TooNewHandoff):
                refuse(entry, f"{damage.cause}: {damage.fix}")
            else:
                refuse(entry, damage.cause)


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    if not isinstance(value, str):
        return value
    return redact_name(value) if key == "name" else redact(value)
