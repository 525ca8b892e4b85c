"""Finding Claude Code's transcripts: `projects/<launch folder's slug>/<session>.jsonl`."""

from __future__ import annotations

import os
from itertools import islice

from onward.core.record import replace
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.places import is_here, spellings
from onward.system.files import names_in, stamp
from onward.system.user_dirs import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Sequence

    from onward.core.transcript import Batch, Source

HOST = "claude-code"
_SLUG_LENGTH = 200  # a longer one is cut there, and a hash added
_QUICK_FILES = 250
_QUICK_SESSIONS = 50


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every transcript, subagents' included. Most of those whose stamp is known are left out."""
    for folder in _listing(_projects()):
        for path in _listing(folder):
            if not path.endswith(".jsonl"):
                yield from _subagents(path)
            elif stamp(path) in known:
                continue
            elif source := _old_subagent(path) if _is_subagent(path) else _session(path):
                yield source


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions in or below these folders. A quick look sees only those launched at the top of one."""
    launched = _named_like(folders) if quick else _listing(_projects())
    paths = [path for folder in launched for path in _listing(folder, _QUICK_FILES if quick else None)]
    found = [
        each for each in map(_session, paths) if each and each.modified >= since and each.stamp not in known
    ]
    found.sort(key=lambda source: source.modified, reverse=True)
    for source in found[: _QUICK_SESSIONS if quick else None]:
        # A slug proves nothing: /shop/old and /shop-old have the same one.
        if is_here(ran_in := _first(source.path, "cwd"), folders):
            yield replace(source, folder=ran_in)


def locate(session: str, path: str) -> Source | None:
    """The transcript at the path that a hook was told or, without one, wherever it is."""
    if path:
        return jsonl.source_at(path, HOST, session)
    places = (os.path.join(folder, f"{session}.jsonl") for folder in _listing(_projects()))
    return next(filter(None, map(_session, places)), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    from onward.hosts.claude_code.records import Records

    return jsonl.read(source, cursor, Records)


def subagents(source: Source) -> Iterator[Source]:
    """Those in the session's own folder."""
    return iter(_subagents(source.path.removesuffix(".jsonl")))


def _projects() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or home(".claude"), "projects")


def _named_like(folders: Sequence[str]) -> list[str]:
    """Slugs that end as these folders do: a link, or a drive's case, changes only how they start."""
    endings = tuple(_slug(f"/{name}") for folder in folders for name in spellings(os.path.basename(folder)))
    starts = tuple(slug for slug in map(_slug, folders) if len(slug) == _SLUG_LENGTH)
    exact = (_slug(os.environ.get("PWD", "")), os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"))
    return [
        os.path.join(_projects(), name)
        for name in names_in(_projects())
        if name.endswith(endings) or name.startswith(starts) or name in exact
    ]


def _slug(folder: str) -> str:
    # JavaScript counts a character beyond U+FFFF as two.
    parts = (c if c.isascii() and c.isalnum() else "--" if c > "\uffff" else "-" for c in folder)
    return "".join(parts)[:_SLUG_LENGTH]


def _listing(folder: str, limit: int | None = None) -> list[str]:
    try:
        with os.scandir(folder) as children:
            return sorted(child.path for child in islice(children, limit))
    except OSError:
        return []


def _name(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _is_subagent(path: str) -> bool:
    return _name(path).startswith("agent-")


def _session(path: str) -> Source | None:
    is_session = path.endswith(".jsonl") and not _is_subagent(path)
    return jsonl.source_at(path, HOST, _name(path)) if is_session else None


def _subagents(session_folder: str) -> Iterator[Source]:
    for folder, _, names in os.walk(os.path.join(session_folder, "subagents")):
        for name in sorted(names):
            if name.endswith(".jsonl") and _is_subagent(name):
                yield from filter(None, [_subagent(os.path.join(folder, name), _name(session_folder))])


def _old_subagent(path: str) -> Source | None:
    """2.0 keeps subagents beside the sessions, and only their records name the parent."""
    session = _first(path, "sessionId")
    return _subagent(path, session) if session else None


def _subagent(path: str, session: str) -> Source | None:
    return jsonl.source_at(path, HOST, session, subagent=_name(path).removeprefix("agent-"))


def _first(path: str, key: str) -> str:
    try:
        found = jsonl.records(path, containing=f'"{key}"'.encode(), within=jsonl.MAX_LINE)
        return next((record[key] for record in found if isinstance(record.get(key), str)), "")
    except OSError:
        return ""
