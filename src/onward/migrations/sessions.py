"""What 0.1.0 kept of sessions, in a file for each: records, sightings and digests."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from onward.system import files
from onward.system.user_dirs import data_path

Stored = dict[str, Any]

_DIGEST_VERSION = 1
_RECORD_FIELDS = """
    host id seen branch transcript unattended shared ending mid_turn process shown notices waiting briefing
    briefed_on briefed_at told answered occasion subagents context turns saved reminded
"""


def has_sightings() -> bool:
    """Whether the data folder still holds sightings."""
    return os.path.isdir(data_path("sightings"))


def sightings() -> Iterator[Stored]:
    """The fields of a Session for each one that a hook had seen."""
    for seen in _read_all(data_path("sightings")):
        yield {
            "host": seen["host"],
            "id": seen["session"],
            "transcript": seen["transcript"],
            "owner": seen["owner"],
            "root": seen["folder"],
        }


def remove_sightings() -> None:
    """Remove what `sightings` reads, and the cache of excluded folders."""
    _remove([data_path("sightings")])
    files.remove(data_path("excluded"))


def has_records(folder: str, sandbox_folder: str) -> bool:
    """Whether a project still holds session records, or the first release's excerpts beside them."""
    return any(map(os.path.exists, [folder, sandbox_folder, _excerpts(folder)]))


def remove_records(folder: str, sandbox_folder: str) -> None:
    """Remove what `has_records` finds."""
    files.remove(_excerpts(folder))
    _remove([folder, sandbox_folder])


def session_records(folder: str, sandbox_folder: str, *, seal: str) -> Iterator[Stored]:
    """The fields of each Session. Those in the work tree count only if sealed: a clone can bring them."""
    for place, expected_seal in {folder: None, sandbox_folder: seal}.items():
        for record in _read_all(place):
            if record.get("seal") == expected_seal and {"host", "id", "seen"} <= record.keys():
                known = {name: record[name] for name in _RECORD_FIELDS.split() if name in record}
                yield {**known, "root": record.get("folder", "")}


def digest_files(folder: str) -> list[str]:
    """The files of the old layout in a project's folder of digests, the catalog last."""
    names = [name for name in files.names_in(folder) if ".sqlite3" not in name]
    return [os.path.join(folder, name) for name in sorted(names, key=lambda name: name == "catalog")]


def digests(folder: str, seal: str) -> Iterator[tuple[Stored, Stored]]:
    """For each session that did some work: what its card says of its transcript, and its digest.

    There is no cursor, so a transcript that still exists is read again, for what 0.1.0 did not keep.
    """
    key = [_DIGEST_VERSION, seal]
    cards, _idle = files.read_cache(os.path.join(folder, "catalog"), key) or ([], {})
    for card in cards:
        kept = files.read_cache(os.path.join(folder, card["handle"]), key) or {}
        if "digest" in kept:
            transcript = {name: card[name] for name in ("handle", "host", "session", "path", "modified")}
            whose = [card["host"], card["session"], *card.get("folders", ())]
            yield transcript | {"stamp": "0.1.0"}, {"whose": whose, "digest": _digest(kept["digest"], card)}


def _digest(old: Stored, card: Stored) -> Stored:
    """Its events were kept by kind, and their words as weighted sentences."""
    events = []
    for kind, of_kind in old["events"].items():
        for event in of_kind:
            converted = _event(kind, event)
            if converted:
                events.append({"time": event["time"], **converted})
    events.sort(key=lambda event: event["time"])
    digest = {name: old[name] for name in ("about", "folders", "clock", "inherited_until") if name in old}
    return digest | {"events": events, "opening_title": "".join(card["titles"][:1])}


def _event(kind: str, old: Stored) -> Stored | None:
    text, detail, state = (old.get(name, "") for name in ("text", "detail", "state"))
    sentences = [sentence or "…" for sentence, _weight in old.get("sentences", ())]
    words = " ".join(sentences)
    verdict, _, purpose = state.partition(" ")
    # A verdict was a guess from a check's output, and a pass a poor one. The output is quoted either way.
    check = {"text": text, "detail": detail, "purposes": [purpose]}
    if verdict == "failing":
        check["state"] = "failed"
    if state in ("filler", "courtesy"):
        state = "said"
    if (kind, state) == ("prompt", "command"):
        words, detail = f"{detail} {words}", ""
    events: dict[str, Stored] = {
        "prompt": {"text": words, "detail": detail, "state": state},
        "reply": {"text": words},
        "remark": {"kind": "reply", "text": words},
        "summary": {"text": words},
        "plan": {"text": words, "detail": text, "key": detail, "state": state},
        "steps": {"text": text, "steps": sentences},
        "check": check,
        "edit": {"text": text},
        "removed": {"kind": "edit", "text": text, "state": "deleted"},
        "branch": {"text": text},
        "commit": {"text": "git commit", "detail": f"{detail} {text}".strip()},
        "pull request": {"text": f"gh pr {detail}", "detail": f"#{text}"} if detail == "create" else {},
        "command": {"text": text, "state": "failed"} if text else {},
        "stop": {"text": text} if text not in ("working", "replied") else {},
    }
    return {"kind": kind, **events[kind]} if events.get(kind) else None


def _excerpts(folder: str) -> str:
    return os.path.join(os.path.dirname(folder), "recovery.json")


def _remove(folders: Iterable[str]) -> None:
    for folder in folders:
        if os.path.islink(folder):
            files.remove(folder)
        for name in files.names_in(folder):
            files.remove(os.path.join(folder, name))
        with suppress(OSError):
            os.rmdir(folder)


def _read_all(folder: str) -> Iterator[Stored]:
    for name in files.names_in(folder):
        stored = files.read_cache(os.path.join(folder, name))
        if isinstance(stored, dict):
            yield stored
