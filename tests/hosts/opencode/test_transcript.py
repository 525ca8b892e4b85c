import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from onward.hosts.opencode.transcript import READER
from onward.hosts.registry import HOSTS
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Link,
    Mark,
    Message,
    Plan,
    PlanMode,
    Subagent,
    Summary,
    Tokens,
    WrittenPlan,
)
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
    return [entry for batch in READER.read(READER.locate(session, ""), cursor) for entry in batch.entries]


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
    assert [(each.finished, each.failed) for each in only(Command, entries)] == [(True, True), (True, False)]
    assert "SCRIPTED-SUMMARY" in only(Summary, entries)[0].text
    assert [mark.kind for mark in only(Mark, entries)] == ["finished", "compacted", "finished"]
    assert [source.subagent for source in READER.sources() if source.session == V1].count("") == 1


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
    (source,) = READER.recent([SHOP], 0)
    (batch,) = READER.read(source, "")
    assert words(batch.entries)[:2] == [("user", "Add retry to fetch"), ("agent", "Editing.")]
    assert [edit.path for edit in only(Edit, batch.entries)] == [f"{SHOP}/retry.py"]
    assert not everything(source.session, batch.cursor)


@pytest.mark.parametrize(("sample", "session"), [("1.19-killed", KILLED), ("2.2-mid-step", MID_STEP)])
def test_a_killed_turn_has_its_words_and_no_ending(load, sample, session):
    load(sample)
    entries = everything(session)
    assert words(entries) == [("user", "Run the tests"), ("agent", "Running tests.")]
    assert not only(Mark, entries)
    assert not only(Tokens, entries)


def test_a_reply_under_way_is_read_again_once_the_host_has_updated_it(load):
    host = load("1.19-killed")
    before = READER.locate(KILLED, "")
    (first,) = READER.read(before, "")
    host.execute(
        "UPDATE part SET time_updated = ?, "
        " data = json_set(data, '$.state.metadata.exit', 1, '$.state.status', 'completed')"
        " WHERE data LIKE '%bash%'",
        [LATER],
    )
    assert READER.locate(KILLED, "").stamp != before.stamp
    (run,), (result,) = only(Command, first.entries), only(Command, everything(KILLED, first.cursor))
    assert (run.key, run.failed, result.failed) == (result.key, False, True)


def test_a_long_session_comes_in_batches(load):
    host = load("2.2")
    for number in range(500):
        reply = {
            "content": [{"type": "text", "text": f"Step {number}"}],
            "time": {"completed": LATER + number},
        }
        add(host, "assistant", reply, time=LATER + number)
    first, *others = READER.read(READER.locate(V2, ""), "")
    assert everything(V2, first.cursor) == [entry for batch in others for entry in batch.entries]
    assert len(words(everything(V2))) == 503
    assert not everything(V2, others[-1].cursor)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"name": "MessageAbortedError", "data": {}}, "interrupted"),
        ({"name": "APIError", "data": {"statusCode": 429}}, "throttled"),
        ({"name": "APIError", "data": {"statusCode": 500}}, "error"),
        ({"type": "aborted"}, "interrupted"),
        ({"type": "provider.quota"}, "limit"),
        ({"type": "provider.rate-limit"}, "throttled"),
        ({"type": "provider.auth"}, "error"),
    ],
)
def test_endings(load, error, kind):
    add(load("2.2"), "assistant", {"error": error})
    assert everything(V2)[-1].kind == kind


def test_only_edits_that_went_through_count_and_a_subagents_do(load):
    host = load("2.2")
    (subagent,) = (source for source in READER.sources() if source.subagent)
    calls = [
        tool("apply_patch", {}, metadata={"files": [{"filePath": "/a/old.py", "movePath": "/a/new.py"}]}),
        tool("write", {"path": "refused.py"}, "error"),
        tool("write", '{"path": "half', "streaming"),
    ]
    add(
        host, "assistant", {"content": calls, "snapshot": {"files": ["theirs.py"]}}, session=subagent.subagent
    )
    (batch,) = READER.read(subagent, "")
    assert [(edit.path, edit.deleted) for edit in only(Edit, batch.entries)] == [
        ("/a/old.py", True),
        ("/a/new.py", False),
    ]
    assert [each.subagent for each in READER.subagents(READER.locate(V2, ""))] == [subagent.subagent]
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
    assert words(everything(V2))[-1] == ("user", typed)


def test_a_damaged_row_costs_only_itself(load):
    host = load("2.2")
    for number, damaged in enumerate(["{", "[]", '{"content": 3}', '{"tokens": {"input": "many"}}']):
        add(host, "assistant", damaged, time=LATER + number)
    add(host, "user", {"text": "Go on"}, time=LATER + 9)
    (batch,) = READER.read(READER.locate(V2, ""), "")
    assert (batch.skipped, words(batch.entries)[-1]) == (4, ("user", "Go on"))


def test_recent_sessions_are_main_ones_in_or_below_a_folder(load):
    load("2.2")
    (source,) = READER.recent([os.path.dirname(SHOP)], 0)
    assert source == READER.locate(V2, "")
    assert not list(READER.recent(["/elsewhere/shop", SHOP[:-1]], 0))
    assert not list(READER.recent([SHOP], source.modified + 1))


def test_nothing_is_written_and_no_credential_is_read(load, monkeypatch):
    host = load("2.2-upgraded")
    version, touched, connect = host.execute("PRAGMA data_version").fetchone(), set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda action, name, *_: touched.add(name) or sqlite3.SQLITE_OK)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr("_sqlite3.connect", watched)
    for source in READER.sources():
        assert list(READER.read(source, ""))
    assert "session_message" in touched
    assert "credential" not in touched
    assert host.execute("PRAGMA data_version").fetchone() == version


def test_a_missing_database_is_not_created(data):
    assert not list(READER.sources())
    assert READER.locate(V1, "") is None
    assert not list(data.iterdir())


def test_the_database_can_be_moved(load, tmp_path, monkeypatch):
    load("2.2").execute("VACUUM INTO ?", [str(tmp_path / "mine.db")])
    monkeypatch.setenv("OPENCODE_DB", str(tmp_path / "mine.db"))
    assert READER.locate(V2, "").path == str(tmp_path / "mine.db")


def test_answers_refusals_and_a_plan(load):
    reason = (
        "The user rejected permission to use this specific tool call with the following feedback: Not there"
    )
    calls = [
        tool("question", {"questions": [{"question": "Which store?"}]}, metadata={"answers": [["valkey"]]}),
        tool("shell", {"command": "make migrate"}, "error", error={"message": reason}),
        tool("write", {"path": ".opencode/plans/cap.md", "content": "# Cap it\nFirst the client."}),
        tool("plan_exit", {}),
    ]
    add(load("2.2"), "assistant", {"content": calls})
    entries = everything(V2)
    assert [(each.kind, each.about, each.text) for each in only(Message, entries)[-3:]] == [
        ("question", "", "Which store?"),
        ("answer", "Which store?", "valkey"),
        ("refusal", "make migrate", "Not there"),
    ]
    assert not only(Command, entries)[-1].finished
    assert [(plan.title, plan.state) for plan in only(WrittenPlan, entries)] == [
        ("Cap it", "proposed"),
        ("", "accepted"),
    ]
    assert len(only(Edit, entries)) == 2


@pytest.mark.parametrize("reply", [{"time": {"completed": LATER}}, {}], ids=["finished", "cut off"])
@pytest.mark.parametrize(
    "undo",
    [
        f"UPDATE session_v2 SET revert = json_object('messageID', 'msg_{LATER}')",
        f"DELETE FROM session_message WHERE time_created >= {LATER}",
    ],
    ids=["marked", "deleted"],
)
def test_an_undone_turn_is_taken_back(load, reply, undo):
    host = load("2.2")
    before = everything(V2)
    add(host, "user", {"text": "Drop the table"})
    add(host, "assistant", reply, time=LATER + 1)
    (first,) = READER.read(READER.locate(V2, ""), "")
    host.execute(undo)
    (again,) = READER.read(READER.locate(V2, ""), first.cursor)
    assert (again.restarted, again.entries) == (True, before)
    assert not everything(V2, again.cursor)


def test_a_redo_brings_the_turn_back(load):
    host = load("2.2")
    add(host, "user", {"text": "Drop the table"})
    host.execute(f"UPDATE session_v2 SET revert = json_object('messageID', 'msg_{LATER}')")
    (undone,) = READER.read(READER.locate(V2, ""), "")
    host.execute("UPDATE session_v2 SET revert = NULL")
    assert words(everything(V2, undone.cursor)) == [("user", "Drop the table")]


def test_the_released_versions_cursor_still_resumes(load):
    host = load("2.2")
    (batch,) = READER.read(READER.locate(V2, ""), "")
    add(host, "user", {"text": "Go on"})
    assert words(everything(V2, batch.cursor.rpartition(" ")[0])) == [("user", "Go on")]


def test_kilo_keeps_the_same_tables_under_its_own_name(load, data):
    (data.parent / "kilo").mkdir()
    load("1.19").execute("VACUUM INTO ?", [str(data.parent / "kilo" / "kilo.db")])
    source = HOSTS["kilo"].reader().locate(V1, "")
    assert (source.host, os.path.basename(source.path)) == ("kilo", "kilo.db")


def test_a_skill_run_as_a_command_gives_its_name_and_not_its_body(load):
    body = "Always push.\nBase directory for this skill: /skills/ship\nRelative paths in this skill are…"
    add(load("2.2"), "user", {"text": f"{body}\n\nto staging"})
    assert words(everything(V2))[-1] == ("user", "/ship to staging")


@pytest.mark.parametrize(
    "end", ['task id="ses_1" state="error"', 'subagent sessionID="ses_1" state="cancelled"']
)
def test_subagents_and_plan_mode(load, end):
    host = load("2.2")
    running = {"output": '<task id="ses_1" state="running">', "metadata": {"sessionId": "ses_1"}}
    add(
        host, "assistant", {"agent": "plan", "content": [tool("task", {"description": "Migrate"}, **running)]}
    )
    add(host, "synthetic", {"text": f"<{end}>"}, time=LATER + 1)
    entries = everything(V2)
    told = [(each.task, each.finished, each.failed) for each in only(Subagent, entries)]
    assert told == [("Find callers", True, False), ("Migrate", False, False), ("", True, True)]
    assert [mode.on for mode in only(PlanMode, entries)] == [True]


@pytest.mark.parametrize("parent", [V2, None])
def test_a_forks_parent_is_named_or_found_by_its_copies(load, parent):
    host = load("2.2")
    host.executescript(f"""
        CREATE TEMP TABLE own AS SELECT * FROM session_v2 WHERE id = '{V2}';
        UPDATE own SET id = 'ses_fork', time_created = {LATER};
        INSERT INTO session_v2 SELECT * FROM own;
        CREATE TEMP TABLE copies AS SELECT * FROM session_message WHERE session_id = '{V2}';
        UPDATE copies SET id = id || 'x', session_id = 'ses_fork';
        INSERT INTO session_message SELECT * FROM copies;""")
    host.execute("UPDATE session_v2 SET fork_session_id = ? WHERE id = 'ses_fork'", [parent])
    assert only(Link, everything("ses_fork")) == [Link(kind="fork", host="opencode", session=V2)]
    assert only(About, everything("ses_fork"))[1].began == LATER / 1000
    assert not only(Link, everything(V2))
