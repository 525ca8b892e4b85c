import json

import pytest

from onward.core.transcript import About, Command, Edit, Mark, Message, Plan, Tokens
from onward.hosts.hermes import transcript
from tests.assistants import NOW, execute, load_database, of_type, read_all

COMPACTED, HUNG_UP, KILLED = "20261225_113037_2ad552", "20261225_113327_56ce08", "20261225_113415_21fee7"


@pytest.fixture
def store(home):
    return load_database(home / ".hermes" / "state.db", "hermes/terminal.sql")


def add_row(store, role, content, time, session=KILLED, **columns):
    values = {"session_id": session, "role": role, "content": content, "timestamp": time, **columns}
    marks = ", ".join("?" * len(values))
    execute(store, f"INSERT INTO messages ({', '.join(values)}) VALUES ({marks})", *values.values())


def entries_of(session, cursor=""):
    return read_all(transcript, transcript.locate(session, ""), cursor)


def requests(entries):
    return [message.text for message in of_type(Message, entries) if message.role == "user"]


def test_without_hermes_there_is_nothing(home):
    assert (list(transcript.sources()), transcript.locate(KILLED, "")) == ([], None)
    assert not (home / ".hermes").exists()


def test_a_compactions_copies_and_summaries_are_left_out(store):
    entries, batch = entries_of(COMPACTED)
    expected = ["Fix the invoice export", "Grow 5", "Show env", "Overflow now", "after auto compaction"]
    assert requests(entries) == expected
    assert not any("CONTEXT" in message.text for message in of_type(Message, entries))
    assert [mark.kind for mark in of_type(Mark, entries)].count("compacted") == 2
    assert [edit.path for edit in of_type(Edit, entries)] == ["/home/dev/shop/export.py"]
    assert [step.done for step in of_type(Plan, entries)[-1].steps] == [True, True, False]
    assert About(folder="/home/dev/shop", title="Invoice export work") in entries
    assert batch.skipped == 0


def test_the_prompt_that_sets_off_a_compaction_is_kept(store):
    add_row(store, "assistant", "[CONTEXT COMPACTION — REFERENCE ONLY] …", NOW)
    add_row(store, "user", "Slow job", NOW + 1e-6)
    add_row(store, "user", "Now the refunds", NOW + 2e-6)
    add_row(store, "user", "Slow job", NOW + 60)
    assert requests(entries_of(KILLED)[0]) == ["Slow job", "Now the refunds", "Slow job"]


def test_tokens_include_the_cache_and_the_hosts_own_requests(store):
    [tokens] = of_type(Tokens, entries_of(COMPACTED)[0])
    assert (tokens.input, tokens.cached_input, tokens.output) == (141_800 + 4600, 4600, 690)
    execute(store, "DROP TABLE session_model_usage")
    assert of_type(Tokens, entries_of(COMPACTED)[0])[0].input == 139_800 + 4200


def test_a_hang_up_is_an_interruption_and_a_kill_leaves_no_mark(store):
    hung_up = entries_of(HUNG_UP)[0]
    assert [message.text for message in of_type(Message, hung_up)] == ["Slow job"]
    assert [mark.kind for mark in of_type(Mark, hung_up)] == ["interrupted"]
    assert not of_type(Mark, entries_of(KILLED)[0])


def test_reading_on_gives_what_is_new_and_ties_a_failure_to_its_command(store):
    call = {"id": "c", "function": {"name": "terminal", "arguments": json.dumps({"command": "make"})}}
    add_row(store, "assistant", "", NOW, tool_calls=json.dumps([call]))
    stamp, cursor = transcript.locate(KILLED, "").stamp, entries_of(KILLED)[1].cursor
    result = json.dumps({"output": "no rule", "exit_code": 2})
    add_row(store, "tool", f"{result}\n\n[A warning]", NOW + 1, tool_name="terminal", tool_call_id="c")
    entries, batch = entries_of(KILLED, cursor)
    assert transcript.locate(KILLED, "").stamp != stamp
    assert not of_type(Message, entries)
    assert of_type(Command, entries) == [
        Command(time=NOW + 1, text="make", failed=True, output="no rule", key="c")
    ]
    assert not of_type(Command, entries_of(KILLED, batch.cursor)[0])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('\0json:[{"type": "text", "text": "This \\ud83d one"}, {"type": "image_url"}]', ["This ? one"]),
        ("[System note: The previous turn was interrupted.]\n\nGo on", ["Go on"]),
        ("[IMPORTANT: Background process 7 completed.\nOutput: [ok]\n\nmore]", []),
        (
            "[IMPORTANT: The user has invoked the skill.]\n\nSteps alongside the skill invocation: Ship",
            ["Ship"],
        ),
        ("Look\n\n<onward-briefing>\nOld news\n</onward-briefing>", ["Look"]),
        ("[draft] 42", ["[draft] 42"]),
    ],
)
def test_only_a_persons_words_are_a_request(store, content, said):
    add_row(store, "user", content, NOW)
    assert requests(entries_of(KILLED)[0]) == ["Slow job", *said]


def test_an_undone_or_damaged_row_costs_only_itself(store):
    add_row(store, "user", "Taken back", NOW, active=0)
    add_row(store, "assistant", "", NOW + 1, tool_calls="[{")
    add_row(store, "user", "Still here", NOW + 2)
    entries, batch = entries_of(KILLED)
    assert (requests(entries), batch.skipped) == (["Slow job", "Still here"], 1)


def test_a_skim_of_a_long_session_finds_its_first_and_last_requests(store):
    execute(
        store,
        """WITH RECURSIVE steps(n) AS (SELECT 1 UNION SELECT n + 1 FROM steps WHERE n < 600)
        INSERT INTO messages (session_id, role, content, timestamp)
        SELECT ?, iif(n = 300, 'user', 'assistant'), 'Step ' || n, ? + n FROM steps""",
        *(KILLED, NOW),
    )
    skimmed = transcript.skim(transcript.locate(KILLED, ""))
    assert requests(skimmed) == ["Slow job", "Step 300"]
    assert len(of_type(Message, skimmed)) < 100
    assert len(of_type(Message, entries_of(KILLED)[0])) == 601


def test_a_subagents_edits_belong_to_its_parent(store):
    execute(
        store,
        "UPDATE sessions SET source = 'subagent', parent_session_id = ? WHERE id = ?",
        KILLED,
        COMPACTED,
    )
    assert (KILLED, COMPACTED) in {(source.session, source.subagent) for source in transcript.sources()}
    skimmed = transcript.skim(transcript.locate(KILLED, ""))
    assert (requests(skimmed), len(of_type(Edit, skimmed))) == (["Slow job"], 1)
    recent = transcript.recent(["/home/dev"], 0, quick=False)
    assert {source.session for source in recent} == {HUNG_UP, KILLED}


def test_every_profile_is_read_and_scheduled_runs_are_told_apart(home, store):
    load_database(home / ".hermes" / "profiles" / "chat" / "state.db", "hermes/gateway.sql")
    assert len(list(transcript.sources())) == 8
    [run] = [source for source in transcript.sources() if source.unattended]
    assert requests(read_all(transcript, run)[0]) == ["Show env"]
