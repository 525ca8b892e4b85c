"""Which transcripts have changed since the index read them."""

import sqlite3
from collections.abc import Iterator, Sequence

from onward.hosts.registry import HOSTS, Host
from onward.model.errors import explain
from onward.model.text import printable
from onward.model.transcript import Source
from onward.sessions.forgotten import is_forgotten
from onward.sessions.ownership import Sighting, sightings


def changed_sources(database: sqlite3.Connection, problems: list[str]) -> Iterator[Source]:
    """Those in each host's own folder, and any other that a hook was told of, as in a second profile."""
    known = {stamp for (stamp,) in database.execute("SELECT stamp FROM sources")}
    seen = [each for each in sightings() if each.transcript]
    changed = set()
    for host in HOSTS.values():
        for source in _listed(host, known, [each for each in seen if each.host == host.name], problems):
            if is_due(database, source) and (key := hash(source_key(source))) not in changed:
                changed.add(key)
                yield source


def source_key(source: Source) -> str:
    """Names a transcript in the table of sources."""
    return printable("\t".join([source.host, source.session, source.subagent, source.path]))


def is_due(database: sqlite3.Connection, source: Source) -> bool:
    """Whether the transcript holds something that the index has not read. A forgotten one is left shut."""
    known = database.execute("SELECT stamp FROM sources WHERE key = ?", [source_key(source)]).fetchone()
    return not (known and known[0] == source.stamp) and not is_forgotten(source.host, source.session)


def _listed(host: Host, known: set[str], seen: Sequence[Sighting], problems: list[str]) -> Iterator[Source]:
    try:
        if not (reader := host.reader() if seen or host.is_present() else None):
            return
        yield from reader.sources(known)
        for each in seen:
            if source := reader.locate(each.session, each.transcript):
                yield from reader.subagents(source) if _is_elsewhere(host, source) else ()
                yield source
    except Exception as error:  # whatever one host's files hold, the other hosts are read
        problems.append(f"{host.title}'s sessions could not be listed: {explain(error)}")


def _is_elsewhere(host: Host, source: Source) -> bool:
    return not host.folder or not source.path.startswith(host.path(""))
