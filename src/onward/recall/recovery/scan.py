"""What this project's recent sessions did and did not save, told from their transcripts with no model."""

from __future__ import annotations

import os

from onward.core.briefing.unsaved import Recovery, Unsaved
from onward.core.errors import explain
from onward.core.ids import unsaved_id
from onward.core.record import Record, replace
from onward.core.times import HOUR, MINUTE, WEEK
from onward.hosts.registry import HOSTS, enclosing_sessions, reader_of, title_of
from onward.project import cache
from onward.project.root import find_project
from onward.project.session_log import KEPT, Session, load_session, recent_sessions
from onward.recall import rate_limits
from onward.recall.forgotten import is_forgotten
from onward.system.processes import is_alive

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from onward.core.state import State
    from onward.core.transcript import Ending, Entry, Source
    from onward.project.root import Project

    Candidate = tuple[Session, Source | None]

_TITLES = 3

_CONSIDERED = 40
_CONSIDERED_IN_A_HOOK = 16
# A hook reads up to six transcripts, or three large ones. The background run reads the rest.
_READ_IN_A_HOOK = 6
_LARGE_BYTES = 100_000
_PRESUMED_ALIVE = 3 * MINUTE
_OPEN_WHILE_IDLE = HOUR  # past this, a live process may be only a service that outlasts its sessions


class Digest(Record):
    """What one transcript says. Holds only plain values, since it is cached."""

    stamp: str
    saved: float  # the save that `work` comes after
    modified: float
    read_at: float
    title: str = ""
    stop: str = ""  # the kind of the mark that ends it; else "replied", or "working" for any other entry
    work: dict[str, Any] | None = None  # fields of an Unsaved


def recover(
    project: Project, state: State, now: float, *, asking: Session | None, quick: bool, own: bool = False
) -> Recovery:
    """Other sessions' unsaved work, the last sessions' titles and, with `own`, the asker's unsaved work."""
    askers = [(asking.host, asking.id)] if asking else enclosing_sessions()
    reading = _Scanner(project, state, now, quick=quick)
    others = [found for found in reading.candidates() if (found[0].host, found[0].id) not in askers]
    digests = sorted(reading.digests(others), key=lambda pair: pair[1].modified, reverse=True)
    unsaved = [_unsaved(*found, _ending(*found, now)) for found in digests if found[1].work]
    noticed = [work for work in unsaved if _is_news(work, state, now)]
    return Recovery(
        unsaved=sorted(noticed, key=lambda work: work.time, reverse=True),
        own=reading.own_work(asking) if own and asking and asking.host in HOSTS else None,
        recent=[digest.title for _, digest in digests if digest.title][:_TITLES],
        problems=reading.problems,
    )


def unsaved_edits(session: Session, state: State) -> int:
    """How many files a session has edited since its last save."""
    from onward.recall.recovery.summary import after_save, edited_paths

    try:
        entries = _skim(source) if (source := _locate(session)) else ()
    except Exception:  # a reminder is not worth an error; the next briefing reports it
        return 0
    return len(edited_paths(after_save(entries, state.saves.get(session.id, 0))))


class _Scanner:
    """Reads the transcripts that changed since their digests were cached."""

    def __init__(self, project: Project, state: State, now: float, *, quick: bool) -> None:
        self.project, self.state, self.now, self.quick = project, state, now, quick
        self.is_opted_in = project.is_opted_in()
        self.trees = project.work_trees()
        self.considered = _CONSIDERED_IN_A_HOOK if quick else _CONSIDERED
        self.reads_left = _READ_IN_A_HOOK if quick else _CONSIDERED
        self.problems: list[str] = []

    def candidates(self) -> list[Candidate]:
        """The sessions that hooks saw, and those that only left a transcript. Newest first."""
        seen = recent_sessions(self.project, self.considered) if self.is_opted_in else []
        if any(session.unattended for session in seen):  # frequent jobs must not crowd out the rest
            seen = recent_sessions(self.project, KEPT)
        found: dict[str, Candidate] = {
            session.handle: (session, None) for session in seen if session.host in HOSTS
        }
        for source in sorted(self._transcripts(), key=lambda source: -source.modified)[: self.considered]:
            # No hook has told of a turn's end, so only the transcript can.
            unseen = Session(host=source.host, id=source.session, seen=source.modified, mid_turn=True)
            handle = unseen.handle
            known = (
                found[handle][0]
                if handle in found
                else self.is_opted_in and load_session(self.project, handle)
            )
            found[handle] = (known or unseen, source)
        attended = [(session, source) for session, source in found.values() if not session.unattended]
        return sorted(attended, key=lambda pair: -(pair[1].modified if pair[1] else pair[0].seen))

    def digests(self, candidates: Sequence[Candidate]) -> list[tuple[Session, Digest]]:
        cached = cache.RECOVERY.read(self.project) or {}
        found = []
        for session, source in candidates[: self.considered]:
            earlier = Digest(**cached[session.handle]) if session.handle in cached else None
            try:
                found += [(session, digest)] if (digest := self._digest(session, source, earlier)) else []
            except Exception as error:  # other programs' files can hold anything
                self._report(session.host, error)
        current = {**cached, **{session.handle: vars(digest) for session, digest in found}}
        if current != cached:
            newest = sorted(current.items(), key=lambda item: item[1]["modified"])[-_CONSIDERED:]
            cache.RECOVERY.write(self.project, dict(newest))
        return found

    def own_work(self, session: Session) -> Unsaved | None:
        if is_forgotten(session.host, session.id):
            return None
        try:
            source = _locate(session)
            digest = self._read(source, own=True) if source else None
        except Exception as error:
            self._report(session.host, error)
            return None
        return _unsaved(session, digest, "running") if digest and digest.work else None

    def _transcripts(self) -> Iterator[Source]:
        since = self.now - WEEK if self.quick else 0
        for host in (host for host in HOSTS.values() if host.keeps_files or not self.quick):
            try:
                found = (
                    reader.recent(self.trees, since, quick=self.quick) if (reader := host.reader()) else ()
                )
                yield from (source for source in found if _is_here(source.folder, self.trees))
            except Exception as error:
                self._report(host.name, error)

    def _report(self, host: str, error: Exception) -> None:
        self.problems.append(f"A session of {title_of(host)} could not be read. {explain(error)}")

    def _digest(self, session: Session, source: Source | None, earlier: Digest | None) -> Digest | None:
        if is_forgotten(session.host, session.id):
            return None
        host = HOSTS[session.host]
        if earlier and earlier.saved != self.state.saves.get(session.id, 0):
            earlier = None
        # Opening a host's database costs more than all the rest, and its hooks have seen nothing new.
        is_at_rest = earlier and not session.mid_turn and earlier.read_at > session.seen + MINUTE
        if is_at_rest and not (source or host.keeps_files):
            return earlier
        source = source or _locate(session)
        if not source or source.unattended:
            return None
        if earlier and earlier.stamp == source.stamp:
            return earlier if host.keeps_files or session.mid_turn else replace(earlier, read_at=self.now)
        self.reads_left -= 2 if self.quick and os.path.getsize(source.path) > _LARGE_BYTES else 1
        return self._read(source) if self.reads_left >= 0 else earlier

    def _read(self, source: Source, *, own: bool = False) -> Digest:
        from onward.core.transcript import Limit
        from onward.recall.recovery.summary import SessionDigest

        saved = self.state.saves.get(source.session, 0)
        entries = _skim(source)
        if self.is_opted_in and (limits := [entry for entry in entries if isinstance(entry, Limit)]):
            rate_limits.record(limits)  # a session that died had no last hook to do it
        account = SessionDigest(entries, saved)
        return Digest(
            stamp=source.stamp,
            saved=saved,
            modified=source.modified,
            read_at=self.now,
            title=account.title(),
            stop=account.stop(),
            work=account.work(self.trees, own=own),
        )


def _locate(session: Session) -> Source | None:
    return reader.locate(session.id, session.transcript) if (reader := reader_of(session.host)) else None


def _skim(source: Source) -> Sequence[Entry]:
    return reader.skim(source) if (reader := reader_of(source.host)) else ()


def _is_here(folder: str, trees: Sequence[str]) -> bool:
    """A folder below the project may be a project of its own."""
    return folder in trees or not os.path.isdir(folder) or find_project(folder).root in trees


def _unsaved(session: Session, digest: Digest, ending: Ending) -> Unsaved:
    work = Unsaved(
        id=unsaved_id(session.host, session.id),
        host=session.host,
        session=session.id,
        ending=ending,
        **(digest.work or {}),
    )
    # Transcripts keep the branch from before a checkout; the turn-end hook looks for itself.
    return replace(work, branch=session.branch or work.branch)


def _is_news(work: Unsaved, state: State, now: float) -> bool:
    # Handoffs are dated in whole seconds.
    return now - work.time < WEEK and state.dismissed.get(work.id, 0) < int(work.time)


def _ending(session: Session, digest: Digest, now: float) -> Ending:
    for cut_short in ("limit", "error", "interrupted"):
        if digest.stop == cut_short:
            return cut_short
    if session.ending and digest.modified < session.seen + MINUTE:  # else it went on where no hook ran
        return session.ending
    quiet = now - max(digest.modified, session.seen)
    mid_turn = digest.stop == "working" or (session.mid_turn and digest.stop != "finished")
    alive = is_alive(session.process)
    if mid_turn:
        return "running" if alive or (alive is None and quiet < _PRESUMED_ALIVE) else "died"
    return "running" if alive and quiet < _OPEN_WHILE_IDLE else "closed"
