"""What the fuzzers of sessions share: damaging a JSON value, and what must hold for any entries."""

import json
import sqlite3

from onward.model.record import fields
from onward.model.state import LastNote
from onward.sessions.account.card import Card, describe, since_note
from onward.sessions.account.digest import Digest
from onward.sessions.account.telling import fit_lines, lines_of
from onward.sessions.account.work_trees import Files

VALUES = [None, True, -1, 10**30, float("nan"), float("inf"), "", "\ud83d", "\0", [], [None], {}, {"a": []}]
DATABASE = sqlite3.connect(":memory:")


def damaged(line, data):
    """A line of JSON, torn or with one value replaced."""
    try:
        places = list(places_in(record := json.loads(line)))
    except ValueError:
        places = []
    if not places or data.ConsumeIntInRange(0, 3) == 0:
        cut = data.ConsumeIntInRange(0, len(line))
        return line[:cut] + data.ConsumeBytes(data.ConsumeIntInRange(0, 8))
    holder, key = data.PickValueInList(places)
    holder[key] = data.PickValueInList(VALUES) if data.ConsumeBool() else data.ConsumeUnicode(40)
    return json.dumps(record, separators=(",", ":")).encode()


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def check_entries(entries, stop):
    """SQLite takes them, and they give one digest whether or not it is stored and loaded on the way."""
    for entry in entries:
        for record in getattr(entry, "steps", [entry]):
            for value in fields(record).values():
                for each in value if isinstance(value, list | tuple) else [value]:
                    DATABASE.execute("SELECT ?", [each])
    whole = folded(entries)
    resumed = folded(entries[stop:], json.loads(as_json(folded(entries[:stop]).stored())))
    assert as_json(resumed.stored()) == as_json(whole.stored())
    card = Card(handle="h", host="host", session="s", path="p", stamp="read", modified=0)
    for note in (None, LastNote(id="note", time=whole.clock - 2)):
        as_json(describe(card, resumed, ["/home/dev/shop"], note))
        assert len(fit_lines(lines_of(since_note(resumed, note), Files()), 900).encode()) <= 900


def folded(entries, stored=None):
    digest = Digest(stored)
    for entry in entries:
        digest.add(entry)
    return digest


def as_json(value):
    return json.dumps(value, default=fields, allow_nan=False)
