"""The session store: when it is busy, damaged or out of reach, and how an id finds a session."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import onward
from onward.project.root import find_project
from onward.sessions import database, store
from onward.sessions.lookup import find_session, identify
from onward.sessions.store import Session
from tests.making import record_session, start
from tests.sessions.sessions import working


def busy():
    connection = sqlite3.connect(store.store_path(), isolation_level=None)
    connection.execute("BEGIN EXCLUSIVE")
    return closing(connection)


@pytest.fixture
def secret(project):
    """A private session, and an ordinary one."""
    working(project, "Cap the backoff.")
    session = working(project, "Buy the zanzibar company.")
    onward.save("Retry in the client.", project=project)
    assert "zanzibar" in start(project, "first")
    onward.private(session.id, project=project)
    return session


@pytest.mark.parametrize("content", [b"", b"not a database" * 500, None])
def test_a_damaged_or_lost_store_stops_no_briefing_and_reveals_nothing(project, secret, content):
    path = Path(store.store_path())
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    briefing = start(project, "second")
    assert "Retry in the client." in briefing
    assert "Cap the backoff" in briefing
    assert "zanzibar" not in briefing
    assert not onward.search("zanzibar", project=project).results
    assert store.load("claude-code", "second").briefed_on


def test_a_busy_store_stops_no_briefing_or_save_and_reveals_nothing(project, secret, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0.01)
    with busy():
        onward.save(project=project, session="first", decided=["Use UTC"])
        briefing = onward.resume(project=project, session="second", host="codex").text
    assert "Use UTC" in briefing
    assert "Cap the backoff" in briefing
    assert "zanzibar" not in briefing


def test_a_busy_store_is_waited_for_only_once(project, monkeypatch):
    start(project)
    waits, connect = [], sqlite3.connect

    def connect_without_waiting(path, timeout, **options):
        if path == store.store_path():
            waits.append(timeout)
        return connect(path, timeout=0, **options)

    with busy():
        monkeypatch.setattr(sqlite3, "connect", connect_without_waiting)
        onward.resume(project=project, session="second", host="codex")
    assert waits[0] > 0
    assert set(waits[1:]) == {0}


@pytest.mark.parametrize("seed", range(10))
def test_a_bad_page_costs_only_the_rows_on_it(seed):
    store.register(Session(host="codex", id=f"session {n}", title="x" * 200) for n in range(300))
    path = Path(store.store_path())
    content = bytearray(path.read_bytes())
    page = random.Random(seed).randrange(8, len(content) // 4096)
    content[page * 4096 : (page + 1) * 4096] = bytes(4096)
    path.write_bytes(content)
    assert len(store.every_session()) > 270
    assert sum(store.load("codex", f"session {n}") is not None for n in range(300)) > 270


def test_ids_and_paths_that_are_not_unicode_come_back_whole():
    session = Session(host="codex", id="half \ud800", root="/caf\udce9", seen=1, told=["\udc80"])
    store.save(session)
    assert store.load("codex", session.id).root == session.root
    assert store.matching(session.handle)[0].told == session.told


def test_every_spelling_of_an_id_finds_the_session(project):
    session = Session(host="codex", id="0199a213-81c0-7800", seen=1)
    record_session(project, session)
    for typed in (session.id, session.id[:8], session.handle, f"u{session.handle}", f"[U{session.handle}]"):
        assert find_session(typed, find_project(project)).id == session.id
    assert find_session("0199", find_project(project)) is None
    record_session(project, Session(host="codex", id="0199a213-ffff", seen=2))
    with pytest.raises(onward.OnwardError, match="could be 2 sessions"):
        find_session("0199a213", find_project(project))


def test_what_a_sandboxed_resume_showed_is_known_to_the_next_save(project, monkeypatch):
    note = onward.save("Retry in the client.", project=project, active=["Retries"]).handoff

    def refuse(session):
        raise database.StoreError("read-only")

    monkeypatch.setattr(store, "save", refuse)
    onward.resume(project=project, session="boxed", host="codex")
    assert identify(find_project(project), "boxed", "codex").shown == [note.id]
