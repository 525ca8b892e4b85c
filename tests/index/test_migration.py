"""What the index keeps of a session, and how an index of the released version comes to hold the same."""

import shutil
from pathlib import Path

import pytest

from onward.actions.sessions import sessions
from onward.index import connection
from onward.project.root import find_project
from onward.sessions import ownership
from onward.system.user_dirs import data_path
from tests.past import Transcript, found, index_everything, stored_bytes, turns_of
from tests.released import release, released  # noqa: F401
from tests.support import FIXTURES, run
from tests.transcripts import codex_path, lines, recorded

SECRET = "q7Rw2Zk9Lm4Xp8Tn" + "3Vb6Yc1Hd5Jf0GsU"
PLAN = "# Cache the prices\n\nWarm it at start."
TURNS = [
    ("user", "Add a cache"),
    ("agent", "Which store?"),
    ("user", "Which store? → valkey"),
    ("command", "make migrate"),
    ("user", "Refused make migrate: never touch production"),
    ("command", "vercel --token [redacted]"),
    ("plan", PLAN),
    ("user", "Refused plan: build it next session"),
    ("agent", "Understood."),
    ("user", "Document it"),
]


def eventful(folder, between=lambda: None):
    transcript = Transcript(folder).user("Add a cache").answer("Which store?", "valkey")
    transcript.refuse("Bash", {"command": "make migrate"}, "never touch production")
    transcript.command(f"vercel --token {SECRET}")
    transcript.refuse("ExitPlanMode", {"plan": PLAN}, "build it next session").agent("Understood.")
    before = transcript.last
    transcript.user("Drop the invoices table").command("psql invoices", error="invoices is locked").agent(
        "No."
    )
    between()
    transcript.last = before
    return transcript.user("Document it")


def test_answers_refusals_and_plans_are_searchable_and_undone_turns_leave(tmp_path):
    transcript = eventful(tmp_path, between=index_everything)
    assert turns_of(transcript.session) == TURNS
    assert found("invoices", tmp_path) == []
    for word in ("valkey", "production", "warm"):
        assert found(word, tmp_path) == [transcript.session]


@pytest.mark.install
def test_what_an_earlier_version_took_for_a_persons_words_leaves_the_index(release, repo, home):  # noqa: F811
    def codex(kind, **payload):
        return {"timestamp": "2026-12-25T11:00:00Z", "type": kind, "payload": payload}

    def openclaw(second, role, text):
        message = {"role": role, "content": text, "stopReason": "stop", "usage": {"input": 5}}
        return {
            "type": "message",
            "id": second,
            "timestamp": f"2026-12-25T11:00:0{second}Z",
            "message": message,
        }

    imported = [
        codex("session_meta", id="copy", cwd=str(repo.path)),
        codex("event_msg", type="task_started", turn_id="external-import-turn-1"),
        codex("event_msg", type="user_message", message="Fix the walrus test"),
    ]
    codex_path("copy").write_bytes(lines(*imported))
    chat = [
        {"type": "session", "cwd": str(repo.path)},
        openclaw(
            1, "user", 'Sender (untrusted metadata):\n```json\n{"name": "walrus"}\n```\n\nWrite the plans'
        ),
        openclaw(2, "user", "[OpenClaw heartbeat poll]"),
        openclaw(3, "assistant", "HEARTBEAT_OK\n\nNo walrus."),
    ]
    path = home / ".openclaw/agents/main/sessions/chat.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(lines(*chat))
    run(release.onward, "sessions", cwd=repo)
    assert b"walrus test" in stored_bytes()
    assert turns_of("chat") == [("user", "Write the plans")]
    assert found("walrus", repo.path) == []


@pytest.mark.install
def test_sessions_gain_the_new_text_where_transcripts_exist_and_lose_none_elsewhere(released, repo):  # noqa: F811
    kept, gone, shortened = eventful(repo), eventful(repo), eventful(repo)
    titled = Transcript(repo).user("word " * 34 + f"vercel --token {SECRET}")
    run(released.onward, "sessions", cwd=repo)
    assert SECRET.lower().encode() in stored_bytes()
    gone.path.unlink()
    titled.path.unlink()
    shortened.path.write_text(shortened.path.read_text().partition("\n")[2])

    assert turns_of(kept.session) == turns_of(shortened.session) == TURNS
    assert [text for _, text in turns_of(gone.session)] == [
        "Add a cache",
        "make migrate",
        "vercel --token [redacted]",
        "Understood.",
        "Drop the invoices table",
        "psql invoices",
        "invoices is locked",
        "No.",
        "Document it",
    ]
    assert SECRET[:10].lower().encode() not in stored_bytes()
    assert connection.damaged_copies() == []
    assert sessions(project=repo.path.rename(repo.path.with_name("store"))).total == 4
    assert "upgrade onward" in run(released.onward, "sessions", cwd=repo.path.parent, status=1).stderr


@pytest.mark.install
def test_a_migrated_index_holds_what_a_new_one_would(release, tmp_path):  # noqa: F811
    for host in ("claude-code", "codex"):
        for path in (FIXTURES / host).glob("*.jsonl"):
            recorded(host, path.stem, tmp_path)

    def everything():
        listed = sessions(all_projects=True, limit=999).sessions
        return {each.session: (each.title, turns_of(each.id)) for each in listed}

    run(release.onward, "sessions", cwd=tmp_path)
    migrated = everything()
    shutil.rmtree(data_path())
    assert migrated == everything() != {}


@pytest.mark.install
def test_sessions_stay_with_a_project_that_only_the_old_index_tied_them_to(release, repo, tmp_path):  # noqa: F811
    repo.git("worktree", "add", "-qb", "fix", tmp_path / "fix")
    transcripts = [Transcript(folder).user("Feed the walrus") for folder in (repo, tmp_path / "fix")]
    run(release.onward, "sessions", cwd=repo)
    repo.git("worktree", "remove", "--force", tmp_path / "fix")
    transcripts[0].path.unlink()

    ours = {transcript.session for transcript in transcripts}
    assert set(found("walrus", repo)) == ours
    assert {session.id for session in ownership.sessions_of(find_project(repo))} == ours
    assert set(found("walrus", repo.path.rename(tmp_path / "store"))) == ours


def test_an_index_that_the_released_version_set_aside_is_salvaged(tmp_path):
    Transcript(tmp_path).user("walrus")
    index_everything()
    old = (FIXTURES / "released/index-1/index.sqlite3").read_bytes()
    Path(data_path("damaged-20260304-ab12-index.sqlite3")).write_bytes(b"X" + old[1:])
    with open(connection.index_path(), "r+b") as file:
        file.write(b"X")
    assert found("walrus", tmp_path)
    assert found("capping backoff", tmp_path, all_projects=True)
