"""Finding Claude Code's transcripts: `projects/<launch folder's slug>/<session>.jsonl`."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence
from itertools import islice

from onward.hosts.claude_code.records import Records
from onward.hosts.registry import HOSTS
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.places import changed_files, dashed, is_here, listing, source_at, spellings
from onward.model.record import replace
from onward.model.transcript import Batch, Source
from onward.system.files import names_in, stamp

HOST = "claude-code"
_SLUG_LENGTH = 200  # a longer one is cut there, and a hash added
_QUICK_FILES = 250
_QUICK_SESSIONS = 50


def sources(known: Container[str] = ()) -> Iterator[Source]:
    """Every transcript, subagents' included. Most of those whose stamp is known are left out."""
    for folder in listing(_projects()):
        for path in listing(folder):
            if not path.endswith(".jsonl"):
                yield from _subagents(path)
            elif stamp(path) in known:
                continue
            elif source := _old_subagent(path) if _is_subagent(path) else _session(path):
                yield source


def recent(
    folders: Sequence[str], since: float, *, quick: bool, known: Container[str] = ()
) -> Iterator[Source]:
    """Main sessions in or below these folders. A quick look goes by the names of their slugs."""
    launched = _named_like(folders) if quick else listing(_projects())
    most = _QUICK_FILES if quick else None
    paths = [path for folder in launched for path in listing(folder, ".jsonl")[:most]]
    changed = filter(None, map(_session, changed_files(paths, since, known)))
    for source in islice(changed, _QUICK_SESSIONS if quick else None):
        # A slug proves nothing: /shop/old and /shop-old have the same one.
        if is_here(ran_in := _first(source.path, "cwd"), folders):
            yield replace(source, folder=ran_in)


def locate(session: str, path: str) -> Source | None:
    """The transcript at the path that a hook was told or, without one, wherever it is."""
    if path:
        return source_at(path, HOST, session)
    places = (os.path.join(folder, f"{session}.jsonl") for folder in listing(_projects()))
    return next(filter(None, map(_session, places)), None)


def read(source: Source, cursor: str) -> Iterator[Batch]:
    """What follows the cursor."""
    return jsonl.read(source, cursor, Records)


def subagents(source: Source) -> Iterator[Source]:
    """Those in the session's own folder."""
    return _subagents(source.path.removesuffix(".jsonl"))


def _projects() -> str:
    return HOSTS[HOST].path("projects")


def _named_like(folders: Sequence[str]) -> list[str]:
    """Slugs that end as these folders do: a link, or a drive's case, changes only how they start."""
    endings = tuple(_slug(f"/{name}") for folder in folders for name in spellings(os.path.basename(folder)))
    starts = tuple(slug for slug in map(_slug, folders) if len(slug) == _SLUG_LENGTH)
    exact = (_slug(os.environ.get("PWD", "")), os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"))
    top = _projects()
    slugs = names_in(top)
    named = [n for n in slugs if n.endswith(endings) or n.startswith(starts) or n in exact]
    return [f"{top}{os.sep}{name}" for name in dict.fromkeys([*named, *_below(folders[:1], slugs)])]


def _below(folders: Sequence[str], slugs: list[str]) -> Iterator[str]:
    """The slugs of subfolders. Those of a neighbour, such as /shop-old, start in the same way."""
    for folder in folders:
        start = f"{_slug(folder)}-"
        if longer := [slug for slug in slugs if slug.startswith(start)]:
            children = tuple(f"{start}{_slug(name)}-" for name in names_in(folder))
            yield from (slug for slug in longer if f"{slug}-".startswith(children))


def _slug(folder: str) -> str:
    if not folder.isascii():  # JavaScript counts a character beyond U+FFFF as two
        folder = "".join("--" if sign > "\uffff" else sign for sign in folder)
    return dashed(folder)[:_SLUG_LENGTH]


def _name(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _is_subagent(path: str) -> bool:
    return _name(path).startswith("agent-")


def _session(path: str) -> Source | None:
    is_session = path.endswith(".jsonl") and not _is_subagent(path)
    return source_at(path, HOST, _name(path)) if is_session else None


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
    return source_at(path, HOST, session, subagent=_name(path).removeprefix("agent-"))


def _first(path: str, key: str) -> str:
    try:
        found = jsonl.records(path, containing=f'"{key}"'.encode(), within=jsonl.MAX_LINE)
        return next((record[key] for record in found if isinstance(record.get(key), str)), "")
    except OSError:
        return ""
