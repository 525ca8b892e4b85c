import json

import pytest

from onward.hosts.hermes.transcript import READER
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Link,
    Mark,
    Message,
    Plan,
    Subagent,
    Summary,
    Tokens,
    Undo,
)
from tests.assistants import NOW, execute, hermes_home, load_database, of_type, read_all
from tests.transcripts import standing

COMPACTED, HUNG_UP, KILLED = "20261225_113037_2ad552", "20261225_113327_56ce08", "20261225_113415_21fee7"


@pytest.fixture
def store(home):
    return load_database(hermes_home(home) / "state.db", "hermes/terminal.sql")


def add_row(store, role, content, time, session=KILLED, **columns):
    values = {"session_id": session, "role": role, "content": content, "timestamp": time, **columns}
    marks = ", ".join("?" * len(values))
    execute(store, f"INSERT INTO messages ({', '.join(values)}) VALUES ({marks})", *values.values())


def entries_of(session, cursor=""):
    return read_all(READER, READER.locate(session, ""), cursor)


def requests(entries):
    return [message.text for message in of_type(Message, entries) if message.role == "user"]


def test_without_hermes_there_is_nothing(home):
    assert (list(READER.sources()), READER.locate(KILLED, "")) == ([], None)
    assert not hermes_home(home).exists()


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
    stamp, cursor = READER.locate(KILLED, "").stamp, entries_of(KILLED)[1].cursor
    result = json.dumps({"output": "no rule", "exit_code": 2})
    add_row(store, "tool", f"{result}\n\n[A warning]", NOW + 1, tool_name="terminal", tool_call_id="c")
    entries, batch = entries_of(KILLED, cursor)
    assert READER.locate(KILLED, "").stamp != stamp
    assert not of_type(Message, entries)
    assert of_type(Command, entries) == [
        Command(time=NOW + 1, text="make", failed=True, output="no rule", key="c", finished=True, exit_code=2)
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
        (
            '[IMPORTANT: The user has invoked the "/lint /ship" stacked skill bundle, loading 2.]\n\n'
            "Skills loaded: lint, ship\n\nUser instruction: to staging\n\n[Loaded as part of the stack]",
            ["/lint /ship to staging"],
        ),
        (
            '[IMPORTANT: The user has invoked the "digest" skill.]\n\nBody alongside the skill invocation: '
            "[IMPORTANT: You are running as a scheduled cron job. Say [SILENT] if idle.]\n\nSum up the inbox",
            ["/digest Sum up the inbox"],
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


def test_a_subagents_edits_belong_to_its_parent(store):
    execute(
        store,
        "UPDATE sessions SET source = 'subagent', parent_session_id = ? WHERE id = ?",
        KILLED,
        COMPACTED,
    )
    assert (KILLED, COMPACTED) in {(source.session, source.subagent) for source in READER.sources()}
    [subagent] = READER.subagents(READER.locate(KILLED, ""))
    entries = read_all(READER, subagent)[0]
    assert (requests(entries), len(of_type(Edit, entries))) == ([], 1)
    recent = READER.recent(["/home/dev"], 0)
    assert {source.session for source in recent} == {HUNG_UP, KILLED}


def test_every_profile_is_read_and_scheduled_runs_are_told_apart(home, store):
    load_database(hermes_home(home) / "profiles" / "chat" / "state.db", "hermes/gateway.sql")
    assert len(list(READER.sources())) == 8
    [run] = [source for source in READER.sources() if source.unattended]
    assert requests(read_all(READER, run)[0]) == ["Show env"]


def test_an_undo_takes_back_rows_that_were_read_and_only_once(store):
    add_row(store, "user", "Drop the table", NOW)
    stamp, (before, batch) = READER.locate(KILLED, "").stamp, entries_of(KILLED)
    execute(store, "UPDATE messages SET active = 0 WHERE timestamp = ?", NOW)
    execute(store, "UPDATE sessions SET rewind_count = 1")
    assert READER.locate(KILLED, "").stamp != stamp
    after, batch = entries_of(KILLED, batch.cursor)
    assert (requests(before), requests(standing(before + after))) == (
        ["Slow job", "Drop the table"],
        ["Slow job"],
    )
    assert not of_type(Undo, entries_of(KILLED, batch.cursor)[0])


def test_an_answer_and_a_summary(store):
    result = json.dumps({"question": "Which store?", "user_response": "valkey"})
    add_row(store, "tool", result, NOW, tool_name="clarify", tool_call_id="c")
    add_row(store, "user", "[CONTEXT COMPACTION] Go on:\nCap is in.\n--- END OF CONTEXT SUMMARY ---", NOW + 9)
    answer, summary = of_type(Message | Summary, entries_of(KILLED)[0])[-2:]
    assert (answer.about, answer.text, summary.text) == ("Which store?", "valkey", "Cap is in.")


def test_words_typed_mid_turn_and_after_a_skill_are_the_users(store):
    cursor = entries_of(KILLED)[1].cursor
    steer = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nNever push\n[/OUT-OF-BAND USER MESSAGE]"
    skill = (
        '[IMPORTANT: The user has invoked the "ship" skill.]\nBody alongside the skill invocation: to staging'
    )
    add_row(store, "tool", json.dumps({"content": steer}), NOW, tool_name="read_file", tool_call_id="a")
    add_row(store, "tool", "{}" + steer, NOW + 1, tool_name="read_file", tool_call_id="b")
    add_row(store, "user", skill, NOW + 2)
    add_row(store, "user", '[Replying to: "Done."]\n\nThanks', NOW + 3)
    assert requests(entries_of(KILLED, cursor)[0]) == ["Never push", "/ship to staging", "Thanks"]


def test_a_delegation_runs_until_it_reports(store):
    call = {"id": "c", "function": {"name": "delegate_task", "arguments": json.dumps({"goal": "Migrate"})}}
    dispatched = json.dumps({"status": "dispatched", "delegation_id": "deleg_1"})
    add_row(store, "assistant", "", NOW, tool_calls=json.dumps([call]))
    add_row(store, "tool", dispatched, NOW + 1, tool_name="delegate_task", tool_call_id="c")
    entries, batch = entries_of(KILLED)
    assert of_type(Subagent, entries) == [Subagent(time=NOW, key="c", task="Migrate")]
    add_row(store, "user", "[ASYNC DELEGATION COMPLETE — deleg_1]\nDone", NOW + 2)
    entries = entries_of(KILLED, batch.cursor)[0]
    assert (of_type(Subagent, entries), requests(entries)) == (
        [Subagent(time=NOW + 2, key="c", finished=True)],
        [],
    )


def test_only_a_branch_is_a_fork(store):
    execute(store, "UPDATE sessions SET parent_session_id = ? WHERE id = ?", HUNG_UP, KILLED)
    assert not of_type(Link, entries_of(KILLED)[0])
    execute(store, "UPDATE sessions SET model_config = ? WHERE id = ?", '{"_branched_from": "x"}', KILLED)
    assert of_type(Link, entries_of(KILLED)[0]) == [Link(kind="fork", host="hermes", session=HUNG_UP)]


@pytest.mark.parametrize("status", ["blocked", "pending_approval"])
def test_a_command_that_was_not_let_run_has_not_failed(store, status):
    call = {"id": "c", "function": {"name": "terminal", "arguments": json.dumps({"command": "make drop"})}}
    result = json.dumps({"output": "", "exit_code": -1, "error": "", "status": status})
    add_row(store, "assistant", "", NOW, tool_calls=json.dumps([call]))
    add_row(store, "tool", result, NOW + 1, tool_name="terminal", tool_call_id="c")
    assert of_type(Command, entries_of(KILLED)[0])[-1] == Command(time=NOW, text="make drop", key="c")
