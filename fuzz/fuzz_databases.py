"""Fuzz the readers of OpenCode's and Hermes's databases, by damaging recorded cells. Needs atheris."""

import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["onward"]):
    from sessions import check_entries, damaged

    from onward.hosts.registry import reader_of

    READERS = {host: reader_of(host) for host in ("hermes", "opencode")}

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
PLACES = {"hermes": ".hermes/state.db", "opencode": ".local/share/opencode/opencode.db"}
NUMBERS, TEXTS = [None, 0, -1, 2**62], [None, b"", b"null", b"[]", b"\xff", b"\0"]


def recorded(path):
    (database := sqlite3.connect(":memory:")).executescript(path.read_text("utf-8"))
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    cells = [
        (table, column, row, value)
        for table in tables
        for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall()
        for row, value in database.execute(f'SELECT rowid, "{column}" FROM {table}').fetchall()
        if value is not None
    ]
    return database, cells


SAMPLES = [(host, *recorded(path)) for host in PLACES for path in sorted((FIXTURES / host).glob("*.sql"))]


def check(raw):
    data = atheris.FuzzedDataProvider(raw)
    host, original, cells = data.PickValueInList(SAMPLES)
    (path := Path.home() / PLACES[host]).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        original.backup(database)
        for _ in range(data.ConsumeIntInRange(1, 6)):
            table, column, row, value = data.PickValueInList(cells)
            if not isinstance(value, str):
                new, value = "?", data.PickValueInList(NUMBERS)
            else:
                is_json = value.startswith(("{", "["))
                new, value = (
                    "CAST(? AS TEXT)",
                    damaged(value.encode(), data) if is_json else data.PickValueInList(TEXTS),
                )
            try:
                database.execute(f'UPDATE {table} SET "{column}" = {new} WHERE rowid = ?', [value, row])
            except sqlite3.IntegrityError:
                continue
    for source in list(READERS[host].sources()):
        entries = [entry for batch in READERS[host].read(source, "") for entry in batch.entries]
        check_entries(entries, len(entries) // 2)


with tempfile.TemporaryDirectory() as folder:
    os.environ.clear()  # so that no real host's database is found
    os.environ.update(HOME=folder, USERPROFILE=folder)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
