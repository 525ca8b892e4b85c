import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from onward.core.transcript import About, Command, Edit, Mark, Message, Plan, Tokens
from onward.hosts.opencode import transcript
from tests.support import FIXTURES

SAMPLES = FIXTURES / "opencode"
SHOP = "/home/dev/shop"
V1, V2 = "ses_d530dfc5effeM6gelPOgSLYZv9", "ses_d52fc2162ffeIGzomPEFmOzjmB"
KILLED, MID_STEP = "ses_d52ff5924ffe0KoeJ6LKpgnUYy", "ses_d52fac60affeM0sbe6niUGSLBi"
LATER = 1798200000000


@pytest.fixture
def data(home):
    folder = home / ".local" / "share" / "opencode"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def load(data):
    """Make a sample the host's database, and return the host's own connection, which stays open."""
    with closing(sqlite3.connect(data / "opencode.db", isolation_level=None)) as host:
        host.execute("PRAGMA journal_mode = WAL")
        host.execute("PRAGMA synchronous = OFF")

        def load(sample):
            host.executescript((SAMPLES / f"{sample}.sql").read_text())
            return host

        yield load


def add(host, kind, data, *, session=V2, time=LATER):
    row = (
        f"msg_{time}",
        session,
        kind,
        time,
        time,
        time,
        data if isinstance(data, str) else json.dumps(data),
    )
    host.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def tool(name, arguments, status="completed", **state):
    return {"type": "tool", "id": "c", "name": name, "state": {"status": status, "input": arguments, **state}}


def everything(session, cursor=""):
    return [
        entry for batch in transcript.read(transcript.locate(session, ""), cursor) for entry in batch.entries
    ]


def skim(session):
    return transcript.skim(transcript.locate(session, ""))


def only(kind, entries):
    return [entry for entry in entries if isinstance(entry, kind)]


def words(entries):
    return [(message.role, message.text) for message in only(Message, entries)]


@pytest.mark.parametrize("sample", ["1.19", "2.2-upgraded"])
def test_a_version_1_session_reads_the_same_after_the_upgrade(load, sample):
    load(sample)
    entries = everything(V1)
    assert entries[0] == About(folder=SHOP, title="Add retry to fetch")
    assert words(entries) == [
        ("user", "Add retry to fetch"),
        ("agent", "I will plan first."),
        ("agent", "Retry is in; tests are still to write."),
        ("user", "Carry on"),
        ("agent", "Tests next."),
    ]
    assert [edit.path for edit in only(Edit, entries)] == [f"{SHOP}/retry.py", f"{SHOP}/fetch.py"]
    assert [step.text for step in only(Plan, entries)[-1].steps] == ["Add retry to fetch", "Write tests"]
    assert [(each.failed, each.output[:7]) for each in only(Command, entries)] == [
        (True, "AGENT=1"),
        (False, ""),
    ]
    assert [mark.kind for mark in only(Mark, entries)] == ["finished", "compacted", "finished"]
    assert [source.subagent for source in transcript.sources() if source.session == V1].count("") == 1


def test_a_version_2_session(load):
    load("2.2")
    entries = everything(V2)
    assert [text for _, text in words(entries)] == [
        "Add retry to fetch",
        "Editing.",
        "Retry is in; tests are still to write.",
    ]
    assert [edit.path for edit in only(Edit, entries)] == [
        os.path.join(SHOP, n) for n in ("retry.py", "fetch.py")
    ]
    assert only(Command, entries)[0].output.endswith("Exited with code 3")
    assert [mark.kind for mark in only(Mark, entries)] == ["compacted", "finished"]


def test_tokens_add_up_to_the_hosts_own_totals(load):
    query = (
        "SELECT tokens_input + tokens_cache_read, tokens_cache_read, tokens_output FROM session WHERE id = ?"
    )
    totals = load("1.19").execute(query, [V1]).fetchone()
    tokens = {each.key: each for each in only(Tokens, everything(V1))}.values()
    assert (
        tuple(sum(getattr(each, n) for each in tokens) for n in ("input", "cached_input", "output")) == totals
    )


def test_the_old_layout_of_json_files(data):
    shutil.copytree(SAMPLES / "storage", data / "storage")
    (source,) = transcript.recent([SHOP], 0, quick=False)
    (batch,) = transcript.read(source, "")
    assert words(batch.entries)[:2] == [("user", "Add retry to fetch"), ("agent", "Editing.")]
    assert [edit.path for edit in only(Edit, batch.entries)] == [f"{SHOP}/retry.py"]
    assert skim(source.session) == batch.entries
    assert not everything(source.session, batch.cursor)


@pytest.mark.parametrize(("sample", "session"), [("1.19-killed", KILLED), ("2.2-mid-step", MID_STEP)])
def test_a_killed_turn_has_its_words_and_no_ending(load, sample, session):
    load(sample)
    entries = skim(session)
    assert words(entries) == [("user", "Run the tests"), ("agent", "Running tests.")]
    assert not only(Mark, entries)
    assert not only(Tokens, entries)


def test_a_reply_under_way_is_read_again_once_the_host_has_updated_it(load):
    host = load("1.19-killed")
    before = transcript.locate(KILLED, "")
    (first,) = transcript.read(before, "")
    host.execute(
        "UPDATE part SET time_updated = ?, data = json_set(data, '$.state.metadata.exit', 1)"
        " WHERE data LIKE '%bash%'",
        [LATER],
    )
    assert transcript.locate(KILLED, "").stamp != before.stamp
    (run,), (result,) = only(Command, first.entries), only(Command, everything(KILLED, first.cursor))
    assert (run.key, run.failed, result.failed) == (result.key, False, True)


def test_a_long_session_comes_in_batches_and_is_skimmed_at_both_ends(load):
    host = load("2.2")
    for number in range(500):
        reply = {
            "content": [{"type": "text", "text": f"Step {number}"}],
            "time": {"completed": LATER + number},
        }
        add(host, "assistant", reply, time=LATER + number)
    first, *others = transcript.read(transcript.locate(V2, ""), "")
    assert everything(V2, first.cursor) == [entry for batch in others for entry in batch.entries]
    assert len(words(everything(V2))) == 503
    assert not everything(V2, others[-1].cursor)
    skimmed = words(skim(V2))
    assert (skimmed[0][1], skimmed[-1][1], len(skimmed) < 100) == ("Add retry to fetch", "Step 499", True)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"name": "MessageAbortedError", "data": {}}, "interrupted"),
        ({"name": "APIError", "data": {"statusCode": 429}}, "limit"),
        ({"name": "APIError", "data": {"statusCode": 500}}, "error"),
        ({"type": "aborted"}, "interrupted"),
        ({"type": "provider.quota"}, "limit"),
        ({"type": "provider.rate-limit"}, "limit"),
        ({"type": "provider.auth"}, "error"),
    ],
)
def test_endings(load, error, kind):
    add(load("2.2"), "assistant", {"error": error})
    assert skim(V2)[-1].kind == kind


def test_only_edits_that_went_through_count_and_a_subagents_do(load):
    host = load("2.2")
    (subagent,) = (source for source in transcript.sources() if source.subagent)
    calls = [
        tool("apply_patch", {}, metadata={"files": [{"filePath": "/a/old.py", "movePath": "/a/new.py"}]}),
        tool("write", {"path": "refused.py"}, "error"),
        tool("write", '{"path": "half', "streaming"),
    ]
    add(
        host, "assistant", {"content": calls, "snapshot": {"files": ["theirs.py"]}}, session=subagent.subagent
    )
    assert [edit.path for edit in only(Edit, skim(V2))][2:] == ["/a/new.py"]
    assert subagent.session == V2
    (batch,) = transcript.read(subagent, "")
    assert [role for role, _ in words(batch.entries)] == ["agent", "agent"]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (r'"Say \"hi\" now"', 'Say "hi" now'),
        ('"a" or "b"', '"a" or "b"'),
        ('"a"', '"a"'),
        ("\ud83d x", "? x"),
    ],
)
def test_a_prompt_reads_as_it_was_typed(load, stored, typed):
    add(load("2.2"), "user", {"text": stored})
    assert words(skim(V2))[-1] == ("user", typed)


def test_a_damaged_row_costs_only_itself(load):
    host = load("2.2")
    for number, damaged in enumerate(["{", "[]", '{"content": 3}', '{"tokens": {"input": "many"}}']):
        add(host, "assistant", damaged, time=LATER + number)
    add(host, "user", {"text": "Go on"}, time=LATER + 9)
    (batch,) = transcript.read(transcript.locate(V2, ""), "")
    assert (batch.skipped, words(batch.entries)[-1]) == (4, ("user", "Go on"))


def test_recent_sessions_are_main_ones_in_or_below_a_folder(load):
    load("2.2")
    (source,) = transcript.recent([os.path.dirname(SHOP)], 0, quick=False)
    assert source == transcript.locate(V2, "")
    assert not list(transcript.recent(["/elsewhere/shop", SHOP[:-1]], 0, quick=False))
    assert not list(transcript.recent([SHOP], source.modified + 1, quick=False))


def test_nothing_is_written_and_no_credential_is_read(load, monkeypatch):
    host = load("2.2-upgraded")
    version, touched, connect = host.execute("PRAGMA data_version").fetchone(), set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda action, name, *_: touched.add(name) or sqlite3.SQLITE_OK)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    for source in transcript.sources():
        assert list(transcript.read(source, ""))
    assert "session_message" in touched
    assert "credential" not in touched
    assert host.execute("PRAGMA data_version").fetchone() == version


def test_a_missing_database_is_not_created(data):
    assert not list(transcript.sources())
    assert transcript.locate(V1, "") is None
    assert not list(data.iterdir())


def test_the_database_can_be_moved(load, tmp_path, monkeypatch):
    load("2.2").execute("VACUUM INTO ?", [str(tmp_path / "mine.db")])
    monkeypatch.setenv("OPENCODE_DB", str(tmp_path / "mine.db"))
    assert transcript.locate(V2, "").path == str(tmp_path / "mine.db")
