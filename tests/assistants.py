"""Hermes's and OpenClaw's files, laid out in a throwaway home."""

import os
import sqlite3
from contextlib import closing

from tests.support import FIXTURES

# Shortly after the samples were recorded.
NOW = 1798200000


def load_database(path, dump):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as store:
        store.executescript((FIXTURES / dump).read_text("utf-8"))
    return path


def execute(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as store, store:
        store.execute(statement, parameters)


def read_all(reader, source, cursor=""):
    """A source's entries, and the last batch."""
    batches = list(reader.read(source, cursor))
    return [entry for batch in batches for entry in batch.entries], batches[-1]


def of_type(kind, entries):
    return [entry for entry in entries if isinstance(entry, kind)]


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hermes_home(home):
    """Where Hermes keeps its files on this system."""
    return home / "AppData" / "Local" / "hermes" if os.name == "nt" else home / ".hermes"
