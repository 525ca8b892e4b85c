"""Picking the file names and symbols out of saved items. It runs once for each item."""

from __future__ import annotations

import os
import re
from typing import Any

from onward.model import wording
from onward.model.handoff import KINDS, Handoff
from onward.model.state import OpenItem
from onward.project.root import Project
from onward.project.store import load_state, load_whole_state
from onward.project.store.handoff_files import name_of, read_files

# The most useful first.
_KINDS = ("rejected", "finding", "decision")
_FILE_NAME = r".*\.[A-Za-z]\w{0,11}|.+/.+|[A-Z]\w*file"
_SOURCE_FILE = (
    r"[\w./@+-]{1,200}\.(?:py|[jt]sx?|go|rs|rb|java|kt|[ch](?:pp)?|cs|php|sh|md|json|ya?ml|toml|sql)\b"
)
_SHORTEST_SYMBOL = 6


def names_in(text: str) -> list[str]:
    """The words that may be a file's path, or the end of one."""
    text = text.replace("\\", "/")
    words = [word.rstrip(".") for word in re.findall(r"[\w./@+-]+", text)]
    words += re.findall(r"""(?:[`"]|(?<!\S)(?=[\w.-]+/\S*[\[(]))([^`"\n]{1,200}?\.\w+)(?!\w|\.\w)""", text)
    return sorted({word.removeprefix("./") for word in words if re.fullmatch(_FILE_NAME, word)})


def symbols_in(text: str) -> list[str]:
    """The identifiers that prose would not hold: those of several words, and those marked as code."""
    text = re.sub(_SOURCE_FILE, " ", text)
    marked = {
        *re.findall(r"\b(\w+)\(\)", text),
        *re.findall(r"`(\w+)`", text),
        *re.findall(r"\b([A-Z]\w+)\.[a-z_]", text),
    }
    words = {word for word in re.findall(r"\w+", text) if len(word) >= _SHORTEST_SYMBOL and word.isascii()}
    compound = {word for word in words if re.search(r"[^_]_[^_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}", word)}
    return sorted(word for word in compound | (marked & words) if not word.startswith("__"))


def renewed(project: Project, earlier: dict[str, Any]) -> dict[str, Any]:
    """For each open item: its handoff's id and, if it names anything, the fields of its `Mention`.

    Earlier entries are kept, so that the items that the cached state has trimmed cost one reading only.
    """
    state = load_state(project, quick=True).state
    letters = [KINDS[kind].letter for kind in _KINDS]
    trimmed = [key for key in state.trimmed.split() if key[0] in letters]
    if any(key not in earlier for key in trimmed):
        state, trimmed = load_whole_state(project).state, []
    facts = [fact for fact in state.facts.values() if fact.kind in _KINDS]
    entries = {key: earlier[key] for key in trimmed}
    for fact in facts:
        is_known = fact.id in earlier and earlier[fact.id][0] == fact.handoff
        entries[fact.id] = earlier[fact.id] if is_known else [fact.handoff, _mention(project, fact)]
    return entries


def _mention(project: Project, fact: OpenItem) -> dict[str, object] | None:
    text = f"{fact.name}\n{fact.detail}".replace(project.root + os.sep, "")
    keys = [*names_in(text), *(f"{symbol}()" for symbol in symbols_in(text))]
    if not keys:
        return None
    handoff: Handoff | None = next(iter(read_files(project, [name_of(fact.handoff)]).handoffs), None)
    return {
        "id": fact.id,
        "kind": fact.kind,
        "rank": _KINDS.index(fact.kind),
        "keys": "\n".join(keys),
        "label": wording.label(fact, fact.id),
        "name": wording.inert(fact.name),
        "detail": wording.inert(fact.detail),
        "time": fact.time,
        "user": wording.fit(fact.user, 60),
        "branch": wording.fit(fact.branch, 40),
        "commit": fact.commit,
        "session": handoff.session if handoff else "",
        "files": "".join(f"\n{file.path}\t{file.fingerprint}" for file in (handoff.files if handoff else ())),
    }
