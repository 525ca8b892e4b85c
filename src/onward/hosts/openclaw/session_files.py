"""The session files of versions before 2026.7: `ID.jsonl`, which `/new` renames to `ID.jsonl.reset.TIME`."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator

from onward.hosts.jobs import read_state
from onward.hosts.openclaw import paths
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED
from onward.hosts.transcripts.places import source_at
from onward.model.errors import OnwardError
from onward.model.transcript import Source
from onward.system import files


def sources(agent: str, session: str = "", known: Container[str] = ()) -> Iterator[Source]:
    """An agent's session files, or one session's. Those whose stamps are known stay unopened."""
    folder = os.path.join(agent, "sessions")
    names = [name for name in sorted(files.names_in(folder)) if _session_in(name)]
    names = [name for name in names if session in ("", _session_in(name))]
    if not (names := [name for name in names if files.stamp(os.path.join(folder, name)) not in known]):
        return
    kinds = {own_id: paths.key_parts(key)[0] for own_id, key in keys_by_session(agent).items()}
    for name in names:
        path, own_id = os.path.join(folder, name), _session_in(name)
        if source := source_at(path, paths.HOST, own_id):
            source.folder = str(jsonl.first_record(path).get("cwd") or "")
            source.subagent = own_id if kinds.get(own_id) == "subagent" else ""
            source.unattended = kinds.get(own_id) == "cron"
            yield source


def keys_by_session(agent: str) -> dict[str, str]:
    """Each session's key, such as `agent:main:main`, from the index beside the files."""
    try:
        index = read_state(os.path.join(agent, "sessions", "sessions.json"))
        return {entry["sessionId"]: key for key, entry in index.items()}
    except (OnwardError, *MALFORMED):
        return {}  # the transcripts are worth reading without it


def _session_in(name: str) -> str:
    """The session that a file holds; none for the copies: trajectories, checkpoints and backups."""
    session, _, rest = name.partition(".")
    return session if rest == "jsonl" or rest.startswith("jsonl.reset.") else ""
