import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward.actions.forget import forget
from onward.actions.save import save
from onward.actions.search import search
from onward.actions.sessions import sessions
from onward.actions.show import show_session
from onward.index import connection, indexer, maintenance
from onward.model.errors import OnwardError
from onward.model.handoff import encode, tombstone
from onward.project.identity import identity
from onward.project.root import find_project
from onward.project.store import read_all
from onward.project.store.handoff_files import handoff_name
from onward.sessions import privacy, store
from onward.system.user_dirs import config_path, data_path
from tests.past import Transcript, found, index_everything, stored_bytes
from tests.support import FIXTURES, ONWARD, Folder

SECRET = "ghp" + "_q7Rw2Zk9Lm4Xp8Tn3Vb6Yc1Hd5Jf0GsUaEi"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def rows(query):
    with closing(sqlite3.connect(connection.index_path())) as database:
        return database.execute(query).fetchall()


def contents():
    """All that the index holds, apart from the ids that depend on the order of arrival."""
    with closing(sqlite3.connect(connection.index_path())) as database:
        database.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab (main, words, row)")
        by_name = "JOIN conversations ON conversation = conversations.id ORDER BY 1, 2"
        queries = [
            f"SELECT name, number, role, text FROM turns {by_name}",
            f"SELECT name, first, last FROM passages {by_name}",
            "SELECT * FROM terms",
        ]
        return [database.execute(query).fetchall() for query in queries]


def contents_afresh():
    shutil.rmtree(data_path())
    index_everything()
    return contents()


@contextmanager
def sandbox():
    """Make the data folder read-only, and yield the command for an onward that even as root obeys that."""
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if prefix and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere")
    subprocess.run(["chmod", "-R", "a-w", data_path()], check=True)
    yield [*prefix, ONWARD]
    subprocess.run(["chmod", "-R", "u+w", data_path()], check=True)


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=True)


@posix_only
def test_the_index_is_private_and_holds_no_secret(tmp_path):
    padding = "x " * 490  # puts the secret across the place where long output is cut
    Transcript(tmp_path).user(f"Use {SECRET}").command(
        f"login {SECRET}", error=padding + SECRET + padding * 2
    )
    assert search("use", project=tmp_path).results[0].snippet == "Use [redacted]"
    assert SECRET[:12].lower().encode() not in stored_bytes()
    assert os.stat(connection.index_path()).st_mode & 0o777 == 0o600


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["user", "agent", "command", "error", "rewind", "update"]), st.integers(0, 1)
        )
    )
)
def test_the_index_is_the_same_however_often_it_was_updated(home, steps):
    shutil.rmtree(home)
    transcripts = [Transcript(home).user("Start").agent("Started") for _ in range(2)]
    starts = [transcript.last for transcript in transcripts]
    for number, (step, which) in enumerate(steps):
        if step == "update":
            index_everything()
        elif step == "rewind":
            transcripts[which].last = starts[which]
            transcripts[which].user(f"Instead {number}")
        elif step == "error":
            transcripts[which].command("make", error=f"failure{number}")
        else:
            getattr(transcripts[which], step)(f"wordNumber{number} 缓存")
    index_everything()
    assert contents() == contents_afresh()


def test_bad_lines_are_reported_and_an_unfinished_one_is_picked_up_later(tmp_path):
    transcript = Transcript(tmp_path).user("before").append("{broken\n").user("beyond")
    line = transcript.line("user", "walrus")
    transcript.append(line[:-20])
    answer = search("beyond walrus", project=tmp_path)
    assert answer.notices == ["Skipped 1 record in transcripts: malformed or too long."]
    assert [hit.snippet for hit in answer.results] == ["beyond"]
    transcript.append(line[-20:])
    assert found("walrus", tmp_path) == [transcript.session]
    assert maintenance.describe().skipped == 1


def test_a_rewritten_transcript_adds_what_is_new_and_loses_nothing(tmp_path):
    transcript = Transcript(tmp_path).user("dropped").user("kept")
    index_everything()
    transcript.path.write_text(transcript.path.read_text().splitlines(keepends=True)[1])
    transcript.user("added")
    assert [turn.text for turn in show_session(transcript.session).turns] == ["dropped", "kept", "added"]


def test_one_hosts_broken_file_does_not_stop_the_rest(tmp_path, home):
    session = Transcript(tmp_path).user("walrus").session
    Folder(home).write(".codex/sessions/2026/03/04/rollout-broken.jsonl.zst", b"not compressed at all")
    answer = search("walrus", project=tmp_path)
    assert [hit.session for hit in answer.results] == [session]
    assert "rollout-broken.jsonl.zst could not be read" in answer.notices[0]


def test_a_session_without_a_folder_belongs_where_a_hook_saw_it(project):
    transcript = Transcript(project)
    transcript.folder = transcript.branch = ""
    transcript.user("walrus")
    assert found("walrus", project) == []
    owner = identity(find_project(project))
    seen = {"seen": 1, "owner": owner, "root": str(project.path), "branch": "fix"}
    store.save(store.Session(host="claude-code", id=transcript.session, **seen))
    assert found("walrus", project, branch="fix") == [transcript.session]


def test_handoffs_are_found_when_retired_and_follow_their_files(project):
    save("The walrus is next", project=project, session="one", rejected=[("Pelicans", "too loud")])
    save("Carried on", project=project, session="one")
    [hit] = search("pelicans", project=project).results
    assert (hit.kind, hit.snippet) == ("handoff", "The walrus is next Rejected: Pelicans: too loud")
    assert "walrus" in project.onward("show", hit.id).stdout
    [path] = (project / ".onward").rglob(f"{hit.session}.json")
    path.write_text(path.read_text().replace("walrus", "narwhal"))
    assert (found("walrus", project), found("narwhal", project)) == ([], [hit.session])


def test_session_notes_are_found_and_follow_their_files(project):
    project.onward("note", "Ice shelf", "--body", "First this.\n\nThen the walrus.")
    [hit] = search("walrus", project=project).results
    assert hit.kind == "note"
    assert "Then the walrus." in project.onward("show", hit.id).stdout
    (project / hit.session).unlink()
    assert found("walrus", project) == []


def test_a_tombstone_takes_its_handoff_out_of_the_file(project):
    save("The zanzibar plan", project=project)
    [handoff], _ = read_all(find_project(project))
    assert found("zanzibar", project) == [handoff.id]
    path = project.write(f".onward/handoffs/{handoff_name(tombstone(handoff))}", encode(tombstone(handoff)))
    assert found("zanzibar", project) == []
    assert b"anzibar" not in stored_bytes()
    path.unlink()  # as in another clone, which has not pulled it yet
    assert found("zanzibar", project) == []


def test_a_forgotten_handoff_leaves_the_file_at_once(project):
    save("The zanzibar plan", project=project)
    maintenance.forget_handoff(*found("zanzibar", project))
    assert b"anzibar" not in stored_bytes()


def test_a_forgotten_session_is_gone_for_good(tmp_path):
    private, public = Transcript(tmp_path, branch="zanzibar"), Transcript(tmp_path)
    Transcript(tmp_path, session=private.session, subagent="a1").agent("zanzibar too")
    for number in range(10):
        private.user(f"The zanzibar plan, part {number}")
        public.user("Another plan")
        index_everything()
    assert b"zanzibar" in stored_bytes()
    assert forget(private.session[:8], project=tmp_path).id == private.session
    assert b"anzibar" not in stored_bytes()
    private.user("More of the zanzibar plan")
    assert found("zanzibar plan", tmp_path) == [public.session]
    os.unlink(connection.index_path())
    assert found("zanzibar plan", tmp_path) == [public.session]
    with pytest.raises(OnwardError, match="No handoff or session"):
        forget("nothing", project=tmp_path)


def many_transcripts(folder):
    for number in range(30):
        Transcript(folder).user(f"walrus {number}").agent("words " * 50).command("make", error="failed")


def update_until_killed(after):
    """Die between two transcripts, with no chance to tidy up."""
    script = f"""
import os
from onward.index import indexer
indexer.COMMIT_EVERY = 0
indexer.consult(None, id, lambda done, total: done == {after} and os._exit(9), indexer.Asked(everything=True))
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9


def test_an_interrupted_run_continues_without_duplicates(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "HELD_SOURCES", 5)
    many_transcripts(tmp_path)
    update_until_killed(after=12)
    assert rows("SELECT count(*) FROM conversations") == [(12,)]
    assert sessions(project=tmp_path).total == 30
    assert contents() == contents_afresh()


def test_several_at_once_leave_one_sound_index(tmp_path):
    many_transcripts(tmp_path)
    runs = [
        subprocess.Popen([ONWARD, "search", "walrus"], cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(5)
    ]
    assert all(run.communicate()[0] and run.returncode == 0 for run in runs)
    assert contents() == contents_afresh()


def test_search_answers_while_another_process_updates(tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "READER_PATIENCE", 0)
    session = Transcript(tmp_path).user("walrus").session
    index_everything()
    Transcript(tmp_path).user("walrus")
    with connection.writing():
        answer = search("walrus", project=tmp_path)
    assert [hit.session for hit in answer.results] == [session]
    assert "partial: the index is behind by 1 file. Another onward" in answer.notices[0]


@posix_only
def test_a_read_only_index_answers_and_says_when_it_is_behind(tmp_path):
    Transcript(tmp_path).user("walrus one")
    index_everything()
    with sandbox() as onward:
        current = run(*onward, "search", "walrus", cwd=tmp_path)
        Transcript(tmp_path).user("walrus two")
        behind = run(*onward, "search", "walrus", cwd=tmp_path)
    assert "walrus one" in current.stdout
    assert (current.stderr, behind.stdout) == ("", current.stdout)
    assert "behind by 1 file. Cannot write" in behind.stderr


@posix_only
@pytest.mark.parametrize("rule", ["private", "forgotten", "excluded", "went on to an excluded folder"])
def test_what_has_become_private_is_not_shown_where_it_cannot_be_erased(project, tmp_path, rule):
    secret = Transcript(project, at=time.time() - 99).user("Plan the zanzibar trip, day by day")
    secret.folder = str(tmp_path / "client")
    secret.command("make zanzibar").spend("one", output=5)
    Transcript(project, session=secret.session, subagent="a1").agent("The zanzibar ferry")
    Transcript(tmp_path / "other").user("The walrus trip")
    project.onward("resume")
    ids = [secret.session, search("ferry", project=project, all_projects=True).results[0].id]
    if rule == "private":
        privacy.mark_private("claude-code", secret.session)
    elif rule == "forgotten":
        privacy.mark_forgotten("claude-code", secret.session)
    else:
        folder = project.path if rule == "excluded" else tmp_path / "client"
        Folder(Path(config_path()).parent).write("config.toml", f"exclude = ['{folder}']")

    commands = [["search", "--all", "trip ferry"], ["sessions", "--all"], ["usage"], ["status", "--all"]]
    commands += [["show", typed] for typed in ids]
    with sandbox() as onward:
        printed = [
            subprocess.run([*onward, *each, "--json"], cwd=project, capture_output=True, check=False)
            for each in commands
        ]
        assert b"zanzibar" in stored_bytes()
    assert [done.returncode for done in printed] == [0, 0, 0, 0, 1, 1]
    assert b"walrus" in printed[0].stdout
    assert json.loads(printed[2].stdout)["days"][0]["output"] == 5
    assert [done.args for done in printed if b"zanzibar" in done.stdout + done.stderr] == []


@posix_only
def test_a_read_only_index_answers_after_a_writer_was_killed(tmp_path):
    many_transcripts(tmp_path)
    index_everything()
    script = """
import os
from onward.index.connection import writing
with writing() as database:
    database.execute("PRAGMA cache_size = 1")  # so that the change reaches the file
    database.execute("UPDATE turns SET text = hex(zeroblob(5000))")
    os._exit(9)
"""
    subprocess.run([sys.executable, "-c", script], check=False)
    assert os.path.getsize(connection.index_path() + "-journal")
    with sandbox() as onward:
        assert "1 user: walrus 7" in run(*onward, "search", "walrus", "7", cwd=tmp_path).stdout


@posix_only
def test_with_no_index_and_no_way_to_make_one_search_says_so(tmp_path):
    Transcript(tmp_path).user("walrus")
    os.makedirs(data_path())
    with sandbox() as onward:
        assert "outside the sandbox" in run(*onward, "search", "walrus", cwd=tmp_path).stderr


@posix_only
def test_a_full_disk_costs_only_the_update(tmp_path):
    import resource

    Transcript(tmp_path).user("walrus one")
    index_everything()
    Transcript(tmp_path).user("walrus two " + "words " * 15_000)
    room = os.path.getsize(connection.index_path())
    done = subprocess.run(
        [ONWARD, "search", "walrus"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "walrus one" in done.stdout
    assert "free some space" in done.stderr
    assert len(found("walrus", tmp_path)) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"garbage" * 999,
        lambda data: data[:9000],
        lambda data: data[:8192] + b"\xaa" * (len(data) - 8192),
        lambda data: data.replace(b"CREATE TABLE turns", b"CREATE T\xc1BLE turns"),
    ],
    ids=["overwritten", "cut short", "pages lost", "a bit flipped"],
)
def test_a_damaged_index_is_set_aside_with_a_message(tmp_path, damage):
    session = Transcript(tmp_path).user("walrus").session
    index_everything()
    path = Path(connection.index_path())
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    Path(data_path("index.lock")).write_text("garbage" * 999)
    assert "is damaged" in str(maintenance.describe().problems[0])
    answer = search("walrus", project=tmp_path)
    [kept] = connection.damaged_copies()
    assert [hit.session for hit in answer.results] == [session]
    assert f"set aside as {kept}" in answer.notices[0]
    assert Path(kept).read_bytes() == damaged


def test_an_sqlite_that_is_too_old_is_named_and_the_index_left_alone(tmp_path, monkeypatch):
    Transcript(tmp_path).user("walrus")
    index_everything()
    before = stored_bytes()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(OnwardError, match=r"needs SQLite 3\.27 or later"):
        search("walrus", project=tmp_path)
    assert stored_bytes() == before


@pytest.mark.parametrize("function", ["bm25", "total"], ids=["in a search", "in the check for damage"])
def test_a_statement_that_sqlite_refuses_is_no_damage(tmp_path, monkeypatch, function):
    Transcript(tmp_path).user("walrus")
    index_everything()
    Transcript(tmp_path).user("walrus")
    refuse_functions(monkeypatch, lambda name: name == function)
    with pytest.raises(OnwardError, match="could not use") as raised:
        search("walrus", project=tmp_path)
    assert "is damaged" not in str(raised.value)
    assert connection.damaged_copies() == []


def test_no_function_is_used_that_an_old_sqlite_may_lack(project, monkeypatch):
    refuse_functions(monkeypatch, lambda name: name.startswith(("iif", "json", "unixepoch", "concat")))
    save("The walrus is next", project=project)
    session = Transcript(project).user("Feed the walrus").session
    assert len(found("walrus", project, caller=("claude-code", session))) == 2
    assert sessions(project=project).total == 1
    forget(session, project=project)
    assert len(found("walrus", project)) == 1


def refuse_functions(monkeypatch, is_lacking):
    def authorize(action, _, name, *rest):
        is_refused = action == sqlite3.SQLITE_FUNCTION and is_lacking(name)
        return sqlite3.SQLITE_DENY if is_refused else sqlite3.SQLITE_OK

    def connect(*arguments, real=sqlite3.connect, **options):
        database = real(*arguments, **options)
        database.set_authorizer(authorize)
        return database

    monkeypatch.setattr(sqlite3, "connect", connect)


@pytest.mark.parametrize("version", [99, 0x040404])
def test_a_newer_index_is_refused_and_left_alone(tmp_path, version):
    Transcript(tmp_path).user("walrus")
    index_everything()
    rows(f"PRAGMA user_version = {version}")
    before = stored_bytes()
    Transcript(tmp_path).user("more")
    with pytest.raises(OnwardError, match="upgrade onward"):
        search("walrus", project=tmp_path)
    assert stored_bytes() == before


@pytest.mark.parametrize("release", sorted(FIXTURES.glob("released/index-*")), ids=lambda path: path.name)
def test_every_released_index_can_be_searched_and_forgotten_from(tmp_path, release):
    os.makedirs(data_path())
    shutil.copyfile(release / "index.sqlite3", connection.index_path())
    for query, kind in [
        ("capping backoff", "session"),
        ("缓存", "session"),
        ("bucket", "handoff"),
        ("quotas", "note"),
    ]:
        assert search(query, project=tmp_path, all_projects=True).results[0].kind == kind
    [hit] = search("delay", project=tmp_path, all_projects=True).results
    assert show_session(hit.id).turns[0].text == "Cap the backoff in retryDelay."
    forget(hit.id, project=tmp_path)
    assert b"retrydelay" not in stored_bytes()
