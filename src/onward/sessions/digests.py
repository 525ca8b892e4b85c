"""Where digests are kept: with the clone, so that all its work trees share them and they follow it anywhere.

A digest is data, not a cache: it outlasts its transcript.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from onward.migrations import sessions as released
from onward.model.ids import session_handle
from onward.model.record import Record, fields
from onward.model.transcript import Source
from onward.project.identity import identity
from onward.project.root import OPT_IN, Project
from onward.sessions.account.card import Card, describe
from onward.sessions.account.digest import Digest
from onward.sessions.database import Database, Statement, StoreError
from onward.sessions.exclusions import is_excluded
from onward.sessions.privacy import Marks, has_transcript, is_copy_barred, may_keep
from onward.system import files

Kept = dict[str, Any]  # a session's digest and its cursors

KEPT = 100  # of sessions whose threads are over. An open thread keeps all of its own
_IDLE_KEPT = 20  # such a session may yet go on to do some work
_TABLES = {
    "digests": """
        handle TEXT NOT NULL UNIQUE,
        seal TEXT NOT NULL,
        stamp TEXT NOT NULL,  -- of the transcript as it was read; empty if not to its end
        modified REAL NOT NULL,
        card TEXT NOT NULL,  -- empty if the session did no work, or is too old
        kept TEXT NOT NULL,
        trace TEXT NOT NULL DEFAULT ''  -- what git has said of its edits
    """
}
_INSERT = "INSERT INTO digests (handle, seal, stamp, modified, card, kept) VALUES (?, ?, ?, ?, ?, ?)"
_OR_UPDATE = """
    ON CONFLICT (handle) DO UPDATE SET
    (seal, stamp, modified, card, kept) =
    (excluded.seal, excluded.stamp, excluded.modified, excluded.card, excluded.kept)
"""
_EMPTY = "UPDATE digests SET card = '', kept = '', trace = ''"  # the stamp stays, so it is not read again


class Digests:
    """A project's digests. Before `init`, or in a sandbox, new ones last only as long as this object."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.is_lasting = project.is_writable()
        self.cards: dict[str, Card] = {}  # by handle, without those that are off the record by now
        self.idle: dict[str, str] = {}  # the stamps of the sessions that have no card
        self.traces: dict[str, dict[str, Any]] = {}  # by handle
        self._loaded: dict[str, Kept] = {}
        self._database = Database(digests_path(project), _TABLES)
        # A plain folder keeps them in `.onward/`, where a download could bring forged ones.
        self._seal = "" if project.common_dir else files.stamp(project.private(OPT_IN))
        if self.is_lasting:
            self._take_over_files()
        self._read_cards()

    def newest_first(self) -> list[Card]:
        return sorted(self.cards.values(), key=lambda card: -card.time)

    def stamps(self) -> set[str]:
        """Those of the transcripts that hold no news."""
        stamps = {card.stamp for card in self.cards.values() if not card.awaits_subagents}
        return stamps.union(self.idle.values())

    def whose(self) -> list[list[str]]:
        """The host, id and folders of each session that has a card, even one that is off the record."""
        found = []
        for row in self._read("SELECT card FROM digests WHERE seal = ? AND card != ''"):
            with suppress(ValueError, TypeError):
                found.append(list(Card(**json.loads(row["card"])).whose))
        return found

    def load(self, handle: str) -> Kept:
        """What is kept of a session."""
        self.load_all([handle])
        return self._loaded[handle]

    def load_all(self, handles: Iterable[str]) -> None:
        """Read what is kept of these sessions in one query."""
        missing = [handle for handle in handles if handle not in self._loaded]
        if not missing:
            return
        marks = ", ".join("?" * len(missing))
        rows = self._read(
            f"SELECT handle, kept FROM digests WHERE seal = ? AND handle IN ({marks})", *missing
        )
        self._loaded.update({handle: {} for handle in missing})
        for row in rows:
            with suppress(ValueError):  # if it is damaged or too old, the transcript is read again
                self._loaded[row["handle"]] = json.loads(row["kept"])

    def keep(self, card: Card, kept: Kept) -> None:
        """Store a session that did some work."""
        self.idle.pop(card.handle, None)
        self.cards[card.handle] = card
        self._loaded[card.handle] = kept
        self._write([(_INSERT + _OR_UPDATE, self._row(card, kept))])

    def keep_idle(self, source: Source, stamp: str, kept: Kept) -> None:
        """Store that a session did no work, so that its transcript is not read again."""
        handle = session_handle(source.host, source.session)
        self.cards.pop(handle, None)
        self.idle[handle] = stamp
        self._loaded[handle] = kept
        values = [handle, self._seal, stamp, source.modified, "", json.dumps(kept, default=fields)]
        older = "SELECT handle FROM digests WHERE card = '' AND kept != '' ORDER BY modified DESC"
        pruning = f"{_EMPTY} WHERE handle IN ({older} LIMIT -1 OFFSET ?)"
        self._write([(_INSERT + _OR_UPDATE, values), (pruning, [_IDLE_KEPT])])

    def keep_traces(self, traces: Mapping[str, Record]) -> None:
        """Store what git has said of these sessions."""
        query = "UPDATE digests SET trace = ? WHERE handle = ? AND card != ''"
        self._write([(query, [json.dumps(trace, default=fields), key]) for key, trace in traces.items()])

    def prune(self, needed: Collection[str]) -> None:
        """Empty the oldest digests, apart from those with these handles."""
        spare = [card for card in self.newest_first() if card.handle not in needed]
        query = f"{_EMPTY} WHERE handle = ? AND stamp = ?"  # unless it has gone on meanwhile
        self._write([(query, [card.handle, card.stamp]) for card in spare[KEPT:]])

    def drop(self, is_unwanted: Callable[[Kept], bool]) -> list[list[str]]:
        """Remove some sessions' digests, and those of forks, which copy. Returns whose they were."""
        statements: list[Statement] = []
        dropped = []
        for row in self._database.read(
            "SELECT handle, seal, kept FROM digests WHERE card != '' OR kept != ''"
        ):
            kept: Kept = {}
            if row["seal"] == self._seal:
                with suppress(ValueError):
                    kept = json.loads(row["kept"])
            whose = kept.get("whose")
            if not whose or is_unwanted(kept) or self._must_refold(kept):
                statements.append(("DELETE FROM digests WHERE handle = ?", [row["handle"]]))
                if whose:
                    dropped.append(whose)
        if statements:
            self._database.write(statements)
        return dropped

    def _must_refold(self, kept: Kept) -> bool:
        """Whether this is a fork's digest which can be made again, or may hold what must not be kept."""
        host, session, *_ = kept["whose"]
        if not kept.get("digest", {}).get("inherited_until"):
            return False
        return has_transcript(host, session) or is_barred_copy(self.project, host, Digest(kept["digest"]))

    def _read_cards(self) -> None:
        marks, excludes = Marks(), cache(is_excluded)  # a hook has no time to ask anew for each session
        for row in self._read("SELECT handle, stamp, card, trace FROM digests WHERE seal = ?"):
            if not row["card"]:
                self.idle[row["handle"]] = row["stamp"]
                continue
            with suppress(ValueError, TypeError):  # a damaged one is made again from its transcript
                card = Card(**json.loads(row["card"]))
                folders = (*card.folders, self.project.root)
                if not marks.has(card.host, card.session) and not any(map(excludes, folders)):
                    self.cards[card.handle] = card
                    self.traces[card.handle] = json.loads(row["trace"] or "{}")

    def _take_over_files(self) -> None:
        folder = os.path.dirname(self._database.path)
        old_files = released.digest_files(folder)
        if not old_files:
            return
        statements: list[Statement] = []
        for stored, kept in released.digests(folder, self._seal):
            digest = Digest(kept["digest"])
            digest.redact_again()
            kept["digest"] = digest.stored()
            card = describe(Card(**stored), digest, self.project.work_trees(), None)
            if may_keep(*card.whose, self.project.root):
                self.cards[card.handle] = card
                self._loaded[card.handle] = kept
                statements.append((f"{_INSERT} ON CONFLICT DO NOTHING", self._row(card, kept)))
        with suppress(StoreError):  # in a sandbox; the next hook does it
            self._database.write(statements)
            for path in old_files:
                files.remove(path)

    def _row(self, card: Card, kept: Kept) -> list[object]:
        texts = [json.dumps(fields(card)), json.dumps(kept, default=fields)]
        return [card.handle, self._seal, card.stamp, card.modified, *texts]

    def _read(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        return self._database.read(query, self._seal, *parameters) if self.project.is_opted_in() else []

    def _write(self, statements: list[Statement]) -> None:
        if not (self.is_lasting and statements):
            return
        try:
            self._database.write(statements)
        except StoreError:  # in a sandbox, or behind a stuck hook: a later run makes up for it
            self.is_lasting = False


def digests_path(project: Project) -> str:
    """The file of a project's digests."""
    return project.private("digests", "digests.sqlite3")


def is_barred_copy(project: Project, host: str, digest: Digest) -> bool:
    """Whether what a fork or an import copied may come from a session that is off the record."""
    parents = [(link.host, link.session) for link in digest.links if link.kind != "pickup"]
    copied_from = digest.inherited_from or digest.inherited_until
    owner = identity(project)
    return any(is_copy_barred(*parent, copied_from, owner) for parent in parents or [(host, "")])
