import os
import sqlite3
from contextlib import closing

import pytest

from onward.hosts.transcripts import sqlite
from onward.hosts.transcripts.sqlite import Database, DatabaseError


@pytest.fixture
def writer(tmp_path):
    with closing(sqlite3.connect(tmp_path / "50%25 #é.db", isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        yield connection


@pytest.fixture
def path(tmp_path, writer):
    return str(tmp_path / "50%25 #é.db")


def test_reads_the_log_while_the_host_is_writing(writer, path):
    for part in (path, f"{path}-wal"):
        os.utime(part, (1000, 1000))
    assert not sqlite.is_written_since(path, 2000)
    writer.executescript(
        "INSERT INTO notes VALUES (CAST(x'61ff' AS TEXT)); BEGIN; INSERT INTO notes VALUES (2)"
    )
    with Database(path) as store:
        assert [row["text"] for row in store.rows("SELECT text FROM notes")] == ["a\ufffd"]
        assert (store.columns("notes"), store.columns("absent")) == ({"text"}, set())
    assert sqlite.is_written_since(path, 2000)


def test_cannot_write(path):
    with Database(path) as store, pytest.raises(DatabaseError, match="readonly"):
        store.rows("DROP TABLE notes")


def test_a_missing_database_is_named_and_not_made(tmp_path):
    with Database(str(tmp_path / "none.db")) as store, pytest.raises(DatabaseError, match=r"none\.db"):
        store.rows("SELECT 1")
    assert not list(tmp_path.iterdir())
