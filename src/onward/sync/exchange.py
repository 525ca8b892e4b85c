"""Making a clone and a remote's ref hold the same handoffs. Only a tombstone takes one out.

What a remote holds is a stranger's input, so every file is checked before it is stored.
"""

import json
import os
import random
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from onward.model.errors import OnwardError
from onward.model.handoff import ID_PATTERN, MAX_BYTES, DamagedHandoff, TooNewHandoff, decode, encode
from onward.model.record import Record
from onward.model.text import clip, one_line
from onward.project import git
from onward.project.root import Project
from onward.project.store import load_state, make_safe_copies
from onward.project.store.handoff_files import TOMBSTONE_SUFFIX, handoff_folders, handoff_name, stored_names
from onward.redact import redact, redact_name
from onward.sync.remote import NETWORK_SECONDS, PROJECT_REFS, REF, SEEN_REF, Entry, RemoteError, SyncRef
from onward.system import files
from onward.system.locks import BusyError, Lock

TRIES = 12
_SAMPLED_HANDOFFS = 200
_RACE_SIGNS = ("fetch first", "non-fast-forward", "cannot lock ref", "failed to update ref", "already exists")
_NAME = re.compile(rf"[0-9]{{4}}-[0-9]{{2}}/{ID_PATTERN}(\.forgotten)?\.json")
_FILE_MODES = ("100644", "100755")


class Exchange(Record):
    """What crossed, by handoff id, and a sentence on each file that did not."""

    ref: str
    sent: Sequence[str]
    received: Sequence[str]
    problems: Sequence[str]


def exchange(project: Project, remote: str) -> Exchange:
    """Take what is new into the safe copy, then push what the remote lacks. Raises RemoteError."""
    try:
        with Lock(project.private("sync.lock"), patience=2 * NETWORK_SECONDS):
            files.remove(os.path.join(project.common_dir, f"{SEEN_REF}.lock"))  # left by a killed sync
            make_safe_copies(project)
            ref, tip = _open_ref(project, remote)
            return _until_pushed(project, ref, tip)
    except BusyError:
        raise OnwardError("Another sync of this clone has not finished", "try again when it has") from None


def _open_ref(project: Project, remote: str) -> tuple[SyncRef, str]:
    """This project's ref on the remote, fetched, and its commit: empty if there is no such ref yet.

    Projects that share a remote must never take each other's handoffs. The first to sync has the plain
    ref, which also names it. Each later one gets a ref of its own.
    """
    ref = SyncRef(project.root, remote, git.lineage(project))
    tips = ref.advertised()
    if PROJECT_REFS + ref.lineage not in tips:
        tip = ref.fetch(tips)
        named = ref.lineages(tip)
        if not tip or ref.lineage in named or _is_ours(project, remote, ref, tip, is_named=bool(named)):
            return ref, tip
        if not (named and ref.lineage):
            raise OnwardError(
                f"{REF} on that remote seems to be another project's, so nothing was exchanged",
                "use another remote or, if it is this project's, fetch its handoffs' commits first",
            )
    ref.name = PROJECT_REFS + ref.lineage
    return ref, ref.fetch(tips)


def _is_ours(project: Project, remote: str, ref: SyncRef, tip: str, *, is_named: bool) -> bool:
    """For a ref from before projects were named, a shallow clone, or a history that was rewritten."""
    entries = ref.entries(tip)
    held = set(stored_names(project.private("handoffs")))
    if any(entry.name in held for entry in entries):
        return True
    if _holds_our_code(project, remote, ref.lineage):
        return True
    commits = set()
    readable = [entry for entry in entries if 0 < entry.size <= MAX_BYTES]
    for _, data in ref.read(readable[-_SAMPLED_HANDOFFS:]):
        with suppress(DamagedHandoff):
            commits.add(decode(data).commit)
    if commits <= {""}:
        return not is_named
    hashes = [commit for commit in commits if git.is_hash(commit)]
    return bool(hashes and git.text(project.root, "rev-list", "--ignore-missing", "-n1", *hashes, "--"))


def _holds_our_code(project: Project, remote: str, first_commit: str) -> bool:
    """Having branches is not enough: a repository that is shared for handoffs may have a README."""
    listing = ("for-each-ref", "--count=100", "--format=%(objectname)", f"refs/remotes/{remote}/")
    tips = git.text(project.root, *listing).split()
    ours = first_commit or git.head(project).commit
    return bool(ours and tips and git.text(project.root, "merge-base", ours, *tips))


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


def _receive(project: Project, ref: SyncRef, entries: Sequence[Entry], problems: list[str]) -> list[str]:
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
    if handoff.forgotten and (
        handoff.summary or handoff.items or handoff.rows or handoff.edits or handoff.because
    ):
        raise DamagedHandoff("is a tombstone with text in it")
    try:
        document = json.loads(data)
        redacted = _redacted(document)
    except RecursionError:
        raise DamagedHandoff("is nested too deeply") from None
    # Where possible the bytes stay, with any keys that a later version added.
    return data if redacted == document else encode(decode(json.dumps(redacted).encode()))


def vetted_entries(
    ref: SyncRef, entries: Sequence[Entry], problems: list[str]
) -> Iterator[tuple[str, bytes]]:
    """Each valid handoff's name and bytes. A sentence on each other entry is added to `problems`."""

    def refuse(entry: Entry, why: str) -> None:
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
