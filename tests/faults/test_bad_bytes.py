"""One bad byte in an index whose transcripts are gone. FAULTS=full tries 1,000 places."""

import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from onward.actions.search import search
from onward.actions.sessions import sessions
from onward.actions.show import show_session
from onward.actions.usage import usage
from onward.index import connection, schema
from onward.model.errors import OnwardError
from tests.faults.killing import IS_FULL_RUN, SEED
from tests.past import Transcript, found, index_everything
from tests.support import FIXTURES

FAULTS = 1000 if IS_FULL_RUN else 30


@pytest.fixture
def sound(tmp_path, home):
    for number in range(12):
        transcript = Transcript(tmp_path).user(f"Mend walrus{number}")
        for turn in range(8):
            transcript.agent(f"Reply {number} {turn}. " + "Some words. " * (500 if turn == number else 9))
        transcript.command("make", error=f"failure {number}").spend(f"reply{number}", output=9)
    index_everything()
    shutil.rmtree(home / ".claude")
    return Path(connection.index_path()).read_bytes()


def readable_texts(path):
    """The turns that SQLite gives up, whether by a scan or one by one, and that are still text."""
    texts = set()
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        for condition in ("1", *(f"rowid = {number}" for number in range(1, 200))):
            with suppress(sqlite3.Error, UnicodeDecodeError, MemoryError):
                for row in database.execute(f"SELECT text FROM turns WHERE {condition}"):
                    texts.add(row[0])
    return {text.strip() for text in texts if isinstance(text, str) and text.isprintable()} - {""}


def survives(folder, data, at, value, *, silently):
    """Change a byte, use the index, and return how many turns are left."""
    path = Path(connection.index_path())
    schema.remove_copies()
    path.write_bytes(data[:at] + bytes([value]) + data[at + 1 :])
    readable = readable_texts(path)
    if silently:  # as when a disk rots: nothing tells that the file has changed
        connection._note_check(os.path.getmtime(path))
    search("mend walrus3 words backoff", project=folder, all_projects=True, limit=20)
    usage(project=folder, days=3000)
    for session in sessions(project=folder, all_projects=True).sessions[:3]:
        try:
            show_session(session.id, project=folder)
        except OnwardError as error:
            assert "could be 2 sessions" in str(error)  # noqa: PT017
    left = readable_texts(path)
    assert readable <= left, (at, value)
    return len(left)


@pytest.mark.parametrize("version", ["current", "released"])
def test_every_turn_that_can_be_read_survives(tmp_path, sound, version):
    data = sound if version == "current" else (FIXTURES / "released/index-1/index.sqlite3").read_bytes()
    chance = random.Random(SEED)
    page = int.from_bytes(data[16:18])
    used = [at for at, byte in enumerate(data) if byte]
    for number in range(FAULTS if version == "current" else FAULTS // 3):
        # Most bytes are text or unused, so aim at the pages' own headers too.
        in_header = chance.randrange(0, len(data), page) + chance.randrange(16)
        at = chance.choice([chance.randrange(len(data)), chance.choice(used), in_header])
        survives(tmp_path, data, at, data[at] ^ chance.randrange(1, 256), silently=number % 2)


@pytest.mark.parametrize("at", range(100) if IS_FULL_RUN else [0, 16, 18, 31, 47, 59, 60, 63])
def test_a_bad_byte_in_the_header_loses_nothing_and_is_no_newer_version(tmp_path, sound, at):
    whole = len(readable_texts(connection.index_path()))
    assert survives(tmp_path, sound, at, sound[at] ^ 0x61, silently=True) == whole
    session = Transcript(tmp_path).user("narwhal").session
    assert found("narwhal", tmp_path) == [session]


@pytest.mark.parametrize("table", ["words_data", "conversations", "visits", "passages"])
def test_sessions_are_indexed_again_when_a_whole_table_is_unreadable(tmp_path, sound, table):
    before = found("walrus3", tmp_path)
    with closing(sqlite3.connect(connection.index_path())) as database:
        [page] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    survives(
        tmp_path, sound, (page - 1) * 4096, 0xFF, silently=table != "visits"
    )  # a search does not read it
    answer = search("walrus3", project=tmp_path)
    assert [hit.session for hit in answer.results] == before != []
    assert "has all the text that could be read" in answer.notices[0]
