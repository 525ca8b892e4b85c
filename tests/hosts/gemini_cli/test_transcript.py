import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.hosts.gemini_cli.transcript import READER
from onward.model.transcript import About, Command, Edit, Mark, Message, Plan, Summary, Tokens, WrittenPlan
from tests.support import FIXTURES
from tests.transcripts import standing

SAMPLES = FIXTURES / "gemini-cli"
SHOP = "/home/dev/shop"
KILLED = "97de1def-c80e-461c-88e1-bdf577419cf3"


@pytest.fixture
def chats(home):
    folder = home / ".gemini" / "tmp" / "shop" / "chats"
    folder.mkdir(parents=True)
    (home / ".gemini" / "projects.json").write_text(json.dumps({"projects": {SHOP: "shop"}}))
    return folder


def place(chats, sample, *more):
    """Put a sample where the host would, with more records after it."""
    data = (SAMPLES / sample).read_bytes()
    session = data.partition(b'"sessionId"')[2].split(b'"')[1].decode()
    path = chats / f"session-2026-12-25T11-24-{session[:8]}{os.path.splitext(sample)[1]}"
    path.write_bytes(data + "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in more).encode())
    return READER.locate(session, "")


def line(kind, content, **more):
    return {
        "id": f"{kind}-1",
        "timestamp": "2026-12-25T12:00:00.000Z",
        "type": kind,
        "content": content,
        **more,
    }


def everything(source, cursor=""):
    return [entry for batch in READER.read(source, cursor) for entry in batch.entries]


def only(kind, entries):
    return [entry for entry in entries if isinstance(entry, kind)]


def words(entries):
    return [(message.role, message.text) for message in only(Message, entries)]


def test_each_thing_said_or_done_comes_once_despite_rewrites_resume_and_compaction(chats):
    entries = everything(place(chats, "resumed.jsonl"))
    assert words(entries) == [
        ("user", "Add retry to fetch"),
        ("agent", "I will plan first."),
        ("agent", "Retry is in; tests are still to write."),
        ("user", "Carry on"),
        ("agent", "Tests next."),
    ]
    assert [edit.path for edit in only(Edit, entries)] == [f"{SHOP}/retry.py", f"{SHOP}/fetch.py"]
    assert [step.text for step in only(Plan, entries)[-1].steps] == ["Add retry to fetch", "Write tests"]
    assert [mark.kind for mark in only(Mark, entries)].count("compacted") == len(only(Summary, entries)) == 1
    tokens = only(Tokens, entries)
    assert sum(each.input for each in tokens) == 5 * 1200 + 900_000
    assert {(each.cached_input, each.output) for each in tokens} == {(200, 30)}


def test_a_command_fails_by_its_exit_code_though_the_host_calls_it_a_success(chats):
    run, result = only(Command, everything(place(chats, "resumed.jsonl")))
    assert (run.key, run.failed, result.failed) == (result.key, False, True)
    assert result.output.startswith("GEMINI_API_KEY\n")


def test_what_hooks_and_compaction_wrote_is_not_the_users(chats):
    said = words(everything(place(chats, "compressed.jsonl")))
    assert {text for role, text in said if role == "user"} == {"Add retry to fetch", "Carry on"}
    assert [text[:9] for role, text in said if role == "agent"] == ["Reply one", "Reply two", "Reply thr"]


def test_only_an_answer_with_no_tool_call_finishes_a_turn(chats):
    assert everything(place(chats, "resumed.jsonl"))[-1].kind == "finished"
    killed = everything(place(chats, "killed.jsonl"))
    assert words(killed) == [("user", "Add retry to fetch"), ("agent", "Editing.")]
    assert isinstance(killed[-1], Edit)


@pytest.mark.parametrize(
    ("record", "marks"),
    [
        (line("error", "[API Error: You have exhausted your daily quota on this model.]"), ["limit"]),
        (line("error", "[API Error: Internal error (Status: INTERNAL)]"), ["error"]),
        (line("error", "[API Error: No capacity.]\nPlease wait, or request a quota increase"), ["throttled"]),
        (line("error", "[API Error: Your daily quota is spent.]\nPlease wait"), ["limit"]),
        (line("error", "Unknown command: /quota"), []),
        (line("info", "Request cancelled."), ["interrupted"]),
    ],
)
def test_endings(chats, record, marks):
    assert [mark.kind for mark in only(Mark, everything(place(chats, "killed.jsonl", record)))][1:] == marks


def test_a_request_that_the_host_rolled_back_is_still_the_last_one(chats):
    source = place(chats, "killed.jsonl", line("user", [{"text": "Cap it"}]), {"$rewindTo": "user-1"})
    assert words(standing(everything(source)))[-1] == ("user", "Cap it")


def test_a_summary_is_the_title(chats):
    source = place(chats, "killed.jsonl", {"$set": {"summary": "Retry work"}})
    assert only(About, everything(source)) == [About(title="Retry work")]


def test_reading_in_two_goes_gives_the_same_wherever_the_file_was_cut(chats):
    source = place(chats, "resumed.jsonl")
    data, whole = (SAMPLES / "resumed.jsonl").read_bytes(), everything(source)

    @given(st.integers(0, len(data)))
    def check(cut):
        with open(source.path, "wb") as file:
            file.write(data[:cut])
        (first,) = READER.read(source, "")
        shutil.copyfile(SAMPLES / "resumed.jsonl", source.path)
        assert [*first.entries, *everything(source, first.cursor)] == whole

    check()


def test_a_misshapen_record_costs_only_itself(chats):
    odd = [line("gemini", 7), line("gemini", "", toolCalls=[None]), line("user", [{"text": "Half \ud83d"}])]
    (batch,) = READER.read(place(chats, "killed.jsonl", *odd), "")
    assert (batch.skipped, words(batch.entries)[-1]) == (2, ("user", "Half ?"))


def test_the_old_layout_is_read_again_only_when_it_changes(chats):
    source = place(chats, "0.36.json")
    (batch,) = READER.read(source, "")
    assert words(batch.entries) == [
        ("user", "Add retry to fetch"),
        ("agent", "Editing."),
        ("agent", "Retry is in."),
    ]
    assert [edit.path for edit in only(Edit, everything(source))] == [f"{SHOP}/retry.py"]
    assert not everything(source, batch.cursor)
    os.truncate(source.path, 900)
    (torn,) = READER.read(READER.locate(source.session, ""), batch.cursor)
    assert (torn.skipped, torn.entries) == (1, [])


def test_a_subagent_belongs_to_its_parent_and_has_no_user(chats):
    parent = place(chats, "killed.jsonl")
    (chats / KILLED).mkdir()
    call = {"id": "c", "name": "replace", "args": {"file_path": "api.py"}, "status": "success"}
    edit = json.dumps(line("gemini", "", toolCalls=[call]))
    (chats / KILLED / "3b58.jsonl").write_text((SAMPLES / "subagent.jsonl").read_text() + edit + "\n")
    _, subagent = READER.sources()
    assert (subagent.session, subagent.subagent) == (KILLED, "3b58")
    assert words(everything(subagent)) == [("agent", "Find callers of fetch")]
    assert list(READER.subagents(parent)) == [subagent]
    assert everything(subagent)[-1].path == os.path.join(SHOP, "api.py")


def test_a_resume_stub_does_not_stand_for_its_session(chats):
    source = place(chats, "killed.jsonl")
    stub = chats / "session-2026-12-25T11-59-97de1def.jsonl"
    stub.write_text((SAMPLES / "killed.jsonl").read_text().splitlines()[0])
    assert list(READER.sources()) == [source]
    stub.unlink()
    assert READER.locate(KILLED, str(stub)) == source


def test_recent_sessions_are_those_launched_in_or_below_a_folder(chats):
    source = place(chats, "killed.jsonl")
    assert list(READER.recent([os.path.dirname(SHOP)], 0)) == [source]
    assert not list(READER.recent(["/elsewhere/shop", SHOP[:-1]], 0))
    assert not list(READER.recent([SHOP], source.modified + 1))


def test_the_hosts_home_can_be_moved(chats, home, tmp_path, monkeypatch):
    place(chats, "killed.jsonl")
    shutil.move(home / ".gemini", tmp_path)
    assert not list(READER.sources())
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    assert [source.session for source in READER.sources()] == [KILLED]


@pytest.mark.parametrize(
    "text",
    [
        "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:",
        "System: Potential loop detected. Details: the same call five times.",
    ],
)
def test_what_the_host_writes_in_the_users_name_is_no_request(chats, text):
    alone = words(everything(place(chats, "resumed.jsonl")))
    assert (
        words(everything(place(chats, "resumed.jsonl", {"$set": {}}, line("user", [{"text": text}]))))
        == alone
    )


def test_a_rewind_takes_back_an_answered_turn(chats):
    undone = [line("user", "Drop the table"), line("gemini", "Dropped."), {"$rewindTo": "user-1"}]
    left = standing(everything(place(chats, "killed.jsonl", *undone, line("user", "Document it", id="next"))))
    assert words(left) == [("user", "Add retry to fetch"), ("agent", "Editing."), ("user", "Document it")]


def test_answers_and_a_refused_plan(chats):
    def call(name, result, **arguments):
        response = {"functionResponse": {"response": {"output": result}}}
        return {"id": name, "name": name, "args": arguments, "status": "success", "result": [response]}

    file = f"/home/dev/.gemini/tmp/shop/{KILLED}/plans/cap.md"
    calls = [
        call("ask_user", '{"answers":{"0":"valkey"}}', questions=[{"question": "Which store?"}]),
        call("write_file", "", file_path=file, content="# Cap it"),
        call(
            "exit_plan_mode", f"Plan rejected. User feedback: Later\n\nThe plan is stored at: {file}\nRevise"
        ),
    ]
    told = everything(place(chats, "killed.jsonl", line("gemini", "", toolCalls=calls)))
    answer, plan, verdict, reason = [each for each in told if isinstance(each, Message | WrittenPlan)][-4:]
    assert (answer.about, answer.text, reason.text) == ("Which store?", "valkey", "Later")
    assert (plan.title, verdict.state, verdict.file) == ("Cap it", "refused", file)


def test_a_steering_hint_is_the_users_without_the_hosts_instruction(chats):
    hint = "User steering update:\n<user_input>\nNever push\n</user_input>\nInternal instruction: re-plan."
    assert words(everything(place(chats, "killed.jsonl", line("user", hint))))[-1] == ("user", "Never push")
