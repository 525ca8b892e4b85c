import json
import os
from itertools import groupby

import pytest
import zstandard

from onward.hosts.codex.transcript import READER
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Limit,
    Link,
    Mark,
    Message,
    Plan,
    PlanMode,
    Subagent,
    Summary,
    Tokens,
    ToolUse,
    WrittenPlan,
)
from tests.transcripts import codex_path, entries, lines, recorded, standing

THREAD = "019d7e3d-0164-79d1-af76-e4ee6689b94f"
PARENT = "019d7d08-46c9-7f73-affe-4e6ca9852d56"


def only(kind):
    [source] = READER.sources()
    return entries(READER, source, kind)


def read(name, kind):
    recorded("codex", name)
    return only(kind)


def record(kind, **payload):
    return {"timestamp": "2026-04-11T20:30:20.545Z", "type": kind, "payload": payload}


def event(kind, **payload):
    return record("event_msg", type=kind, **payload)


def call(name, key, **arguments):
    return record(
        "response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=key
    )


def output(key, text):
    return record("response_item", type="function_call_output", call_id=key, output=text)


def counted(total, last):
    usage = {"total_token_usage": {"total_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return event("token_count", info=usage)


def written(kind, *records):
    codex_path(THREAD).write_bytes(lines(record("session_meta", id=THREAD, cwd="/shop"), *records))
    return only(kind)


@pytest.mark.parametrize(
    ("name", "prompts", "marks", "replies_paid_for"),
    [
        ("two-turns", 2, "finished", 9),
        ("0.130", 1, "finished", 4),
        ("compacted", 1, "compacted finished", 3),
        ("stop-hook", 1, "finished", 2),
        ("fork", 1, "finished", 1),
        ("subagent", 0, "finished", 2),
        ("killed", 1, "", 1),
        ("limit", 1, "limit", 0),
        ("interrupted", 1, "interrupted", 0),
    ],
)
def test_prompts_turn_ends_and_spending(name, prompts, marks, replies_paid_for):
    assert sum(entry.role == "user" for entry in read(name, Message)) == prompts
    assert [kind for kind, _ in groupby(entry.kind for entry in read(name, Mark))] == marks.split()
    assert len({entry.key for entry in read(name, Tokens)}) == len(read(name, Tokens)) == replies_paid_for


@pytest.mark.parametrize("name", ["direct-tools", "0.130"])
def test_a_direct_call_and_its_item_are_one(name):
    assert [edit.path for edit in read(name, Edit)] == ["/home/dev/shop/NOTES.md"]
    assert [command.finished for command in read(name, Command)] == [False, True]
    assert len(read(name, Plan)) == 1


def test_code_mode():
    steps = read("two-turns", Plan)[-1].steps
    assert [(step.text, step.done) for step in steps] == [("Add greet()", True), ("Write tests", False)]
    assert [(command.text, command.failed) for command in read("two-turns", Command)] == [
        ("python3 test_app.py", True)
    ]


def test_a_plan_in_loose_javascript():
    script = """await tools.update_plan({plan: [{status: 'completed', step: 'Cap Bo\\'s retry'},
        {step: `Test "it"`, status: "pending"}]})"""
    [plan] = written(Plan, record("response_item", type="custom_tool_call", name="exec", input=script))
    assert [(step.text, step.done) for step in plan.steps] == [("Cap Bo's retry", True), ('Test "it"', False)]


def test_a_subagent_belongs_to_its_parent():
    recorded("codex", "two-turns")
    recorded("codex", "subagent")
    [parent] = READER.recent(["/home/dev/shop"], 0)
    assert [source.session for source in READER.sources()] == [parent.session] * 2


def test_a_legacy_forks_copied_history_is_left_to_its_parent():
    found = written(
        Message | Tokens,
        record("session_meta", id=PARENT, cwd="/shop"),
        event("task_started", turn_id="019d7d08-f1d2-78a1-ae52-df8e21f9b394"),
        event("user_message", message="The parent's request"),
        counted(100, 100),
        event("task_started", turn_id="019d7e3d-018b-70c0-afd0-371649720dbc"),
        event("user_message", message="Its own"),
        counted(100, 100),
        counted(130, 30),
        counted(130, 7000),
    )
    assert [getattr(entry, "text", None) or entry.input for entry in found] == ["Its own", 30]


def test_limits_go_by_their_window():
    weekly = {"used_percent": 80.0, "window_minutes": 10079, "resets_in_seconds": 60}
    plan, model = written(
        Limit,
        event("token_count", rate_limits={"limit_id": "codex", "primary": weekly, "secondary": None}),
        event("token_count", rate_limits={"limit_id": "spark", "primary": weekly}),
    )
    assert (plan.window_minutes, plan.name, plan.resets_at - plan.seen_at, model.name) == (
        10080,
        "",
        60,
        "spark",
    )


def test_legacy_failures_in_each_spelling():
    commands = written(
        Command,
        call("exec_command", "a", cmd="slow"),
        output("a", "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"),
        call("write_stdin", "b", session_id=7),
        output("b", "Chunk ID: 2\nProcess exited with code 2\nOutput:\nlate\nProcess exited with code 0\n"),
        call("shell", "c", command=["bash", "-lc", "old"]),
        output("c", json.dumps({"output": "early", "metadata": {"exit_code": 1}})),
        call("shell_command", "d", command="cat log"),
        output("d", "Exit code: 0\nOutput:\nExit code: 1"),
    )
    assert [(command.key, command.text) for command in commands if command.failed] == [
        ("a", "slow"),
        ("c", "old"),
    ]


def test_only_a_patch_that_applied_is_an_edit():
    edits = written(
        Edit,
        call("exec_command", "a", cmd="apply_patch <<'END'\n..."),
        output(
            "a",
            "ID: 1\nProcess exited with code 0\nOutput:\nSuccess. Updated the following files:\nM a.py\n",
        ),
        call("apply_patch", "b"),
        output("b", "apply_patch verification failed"),
        event("patch_apply_end", success=False, changes={"/shop/c.py": {}}),
    )
    assert [edit.path for edit in edits] == [os.path.join("/shop", "a.py")]


def test_wrappers_are_not_requests():
    messages = written(
        Message,
        event(
            "user_message", message="# Context from my IDE setup:\na.py\n## My request for Codex:\nFix it\n"
        ),
        event("user_message", message="<subagent_notification>done</subagent_notification>"),
    )
    assert [message.text for message in messages] == ["Fix it"]


def test_a_legacy_error_outlasts_its_empty_turn_end():
    marks = written(Mark, event("error", message="You've hit your usage limit."), event("task_complete"))
    assert [mark.kind for mark in marks] == ["limit"]


def test_an_archived_and_compressed_session_is_still_found(home, tmp_path, monkeypatch):
    path = recorded("codex", "two-turns")
    before, [source] = only(Message), READER.sources()
    packed = tmp_path / "elsewhere" / "archived_sessions" / f"{path.name}.zst"
    packed.parent.mkdir(parents=True)
    packed.write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    assert only(Message) == before
    assert {READER.locate(source.session, told).path for told in (str(path), "")} == {str(packed)}


def test_a_known_stamp_is_left_out():
    recorded("codex", "killed")
    [known] = READER.sources()
    changed = recorded("codex", "limit")
    assert [source.path for source in READER.sources({known.stamp})] == [str(changed)]


def test_the_latest_title_counts(home):
    written(About)
    titles = (
        {"id": thread, "thread_name": name}
        for thread, name in zip([THREAD, THREAD, PARENT], "ABC", strict=True)
    )
    (home / ".codex" / "session_index.jsonl").write_bytes(lines(*titles))
    assert only(About)[-1].title == "B"


def turn(request, reply="Done."):
    return event("user_message", message=request), event("agent_message", message=reply)


def texts(found):
    return [entry.text for entry in standing(found) if isinstance(entry, Message)]


def test_a_rollback_takes_back_its_turns():
    undone = [*turn("Drop the table"), *turn("And the backups"), event("thread_rolled_back", num_turns=2)]
    found = written(object, *turn("Add a retry", "Added."), *undone, *turn("Document it"))
    assert texts(found) == ["Add a retry", "Added.", "Document it", "Done."]


def test_a_reverted_thread_is_one_transcript_without_what_was_cut():
    def at(second, *records):
        return lines(*({**each, "timestamp": f"2026-04-11T20:30:{second}Z"} for each in records))

    kept = at(10, record("session_meta", id=THREAD, cwd="/shop"), *turn("Add a retry", "Added."))
    (first := codex_path(THREAD)).write_bytes(kept + at(20, *turn("Drop the table")))
    [before] = READER.read(READER.locate(THREAD, str(first)), "")
    meta = record("session_meta", id=THREAD, history_base={"thread_id": THREAD, "end_byte_offset": len(kept)})
    codex_path(f"{THREAD}_{PARENT}").write_bytes(at(30, meta) + at(40, *turn("Document it")))
    assert texts(only(object)) == ["Add a retry", "Added.", "Document it", "Done."]
    source = READER.locate(THREAD, str(first))
    batches = list(READER.read(source, before.cursor))
    assert [batch.restarted for batch in batches] == [True, False, False]
    assert [batch.entries for batch in READER.read(source, batches[-1].cursor)] == [[]]


def test_heartbeats_are_nobodys_request():
    beat = "<heartbeat>\n<automation_id>ci</automation_id>\n</heartbeat>"
    found = written(object, *turn("Add a retry"), *turn(beat, beat))
    assert (texts(found), found[-1].kind) == (["Add a retry", "Done."], "woken")


def test_a_proposed_plan_and_its_acceptance():
    proposal = "Here it is.\n<proposed_plan>\n# Cap it\n- Jitter\n</proposed_plan>"
    found = written(Message | WrittenPlan, *turn("Plan it", proposal), *turn("Implement the plan."))
    assert texts(found) == ["Plan it", "Here it is.", "Done."]
    plans = [(plan.title, plan.state) for plan in found if isinstance(plan, WrittenPlan)]
    assert plans == [("Cap it", "proposed"), ("", "accepted")]


def test_an_answer_comes_with_its_question():
    asked = call("request_user_input", "c", questions=[{"id": "store", "question": "Which store?"}])
    given = {"answers": {"store": {"answers": ["valkey (Recommended)", "user_note: in Docker"]}}}
    question, answer = written(Message, asked, output("c", json.dumps(given)))
    assert (question.kind, answer.about, answer.text) == ("question", "Which store?", "valkey. in Docker")


def test_a_success_has_its_output_once_its_process_ends():
    found = written(
        Command,
        call("exec_command", "a", cmd="pytest | tail -1"),
        output("a", "Wall time: 1\nProcess running with session ID 7\nOutput:\n"),
        call("write_stdin", "b", session_id=7),
        output("b", "Wall time: 1\nProcess exited with code 0\nOutput:\n1 failed"),
    )
    assert [(each.key, each.finished, each.output) for each in found] == [
        ("a", False, ""),
        ("a", True, "1 failed"),
    ]


def test_a_readable_summary():
    message = "Another language model started to solve this problem. Here it is:\nThe cap is in."
    compacted = record("compacted", message=message, replacement_history=["x" * 9000])
    assert [summary.text for summary in written(Summary, compacted)] == ["The cap is in."]


def test_a_thread_finds_its_subagents():
    codex_path(PARENT).write_bytes(lines(record("session_meta", id=PARENT)))
    codex_path(THREAD).write_bytes(lines(record("session_meta", id=THREAD, parent_thread_id=PARENT)))
    assert [source.subagent for source in READER.subagents(READER.locate(PARENT, ""))] == [THREAD]


def test_a_final_answer_ends_the_turn_and_its_directives_are_not_words():
    text = 'Pushed.\n::selection { color: red }\n\n::git-push{cwd="/shop" branch="main"}'
    reply, mark = written(Message | Mark, event("agent_message", message=text, phase="final_answer"))
    assert (reply.text, mark.kind) == ("Pushed.\n::selection { color: red }", "finished")


def script(key, source):
    return record("response_item", type="custom_tool_call", name="exec", input=source, call_id=key)


def printed(key, *texts, status="Script completed"):
    blocks = [f"{status}\nWall time 0.1 seconds\nOutput:\n", *texts]
    return output(key, [{"type": "input_text", "text": text} for text in blocks])


def finished(*records):
    ran = [command for command in written(Command, *records) if command.finished]
    return [(each.text, each.output.strip(), each.failed, each.exit_code is not None) for each in ran]


RUN = 'r = await tools.exec_command({cmd:"make lint\\nmake \\"all\\"","workdir":"/shop"}); text(r.output)'


@pytest.mark.parametrize(
    ("texts", "result"),
    [
        (["Built.\n"], ("Built.", False, False)),
        (['{"chunk_id":"a1","exit_code":2,"output":"No rule\\n"}'], ("No rule", True, True)),
        (["No rule\n", "EXIT_CODE=2"], ("No rule\nEXIT_CODE=2", True, True)),
        (
            ['{"exit_code":1,"output":"None"}', '{"exit_code":0,"output":"Built"}'],
            ("None\nBuilt", False, True),
        ),
        (['{"exit_code":0,"output":"Clean"}', "No rule"], ("Clean\nNo rule", False, False)),
        (['{"output":"cut sh'], ('{"output":"cut sh', False, False)),
    ],
)
def test_the_legacy_format_has_only_the_source_of_a_scripted_command(texts, result):
    assert finished(script("a", RUN), printed("a", *texts)) == [('make lint\nmake "all"', *result)]


def test_a_scripted_command_is_followed_through_its_cell_and_its_process():
    running = [
        script("a", RUN),
        output("a", "Script running with cell ID 7\nWall time 10.0 seconds\nOutput:\n"),
        call("wait", "b", cell_id="7"),
        printed("b", "Linting\n", "SESSION_ID=4711"),
    ]
    assert finished(*running) == []
    poll = script("c", 'text((await tools.write_stdin({session_id: 4711, chars: ""})).output)')
    assert finished(*running, poll, printed("c", "Built.")) == [
        ('make lint\nmake "all"', "Built.", False, False)
    ]


def test_the_desktop_app_tells_of_a_new_branch_by_another_header():
    again = record("session_meta", id=THREAD, cwd="/shop", git={"branch": "fix/retries"})
    assert written(About, again)[-1].branch == "fix/retries"


def test_a_goal_is_the_users_once_unless_the_agent_set_it():
    def goal(objective):
        return event("thread_goal_updated", goal={"objective": objective})

    records = [goal("Port it"), goal("Port it"), call("create_goal", "c", objective="Mine"), goal("Mine")]
    assert [(each.kind, each.text) for each in written(Message, *records)] == [("goal", "Port it")]


def test_an_import_names_its_original_and_repeats_none_of_it(home):
    copied = [
        event("task_started", turn_id="external-import-turn-1"),
        event("user_message", message="Fix the test"),
        event("agent_message", message="<EXTERNAL SESSION IMPORTED>"),
        event("task_complete", turn_id="external-import-turn-1"),
    ]
    noted = {
        "source_path": "/projects/-shop/abc.jsonl",
        "imported_thread_id": THREAD,
        "title": "Fix the test",
    }
    codex_path(THREAD)
    (home / ".codex/external_agent_session_imports.json").write_text(json.dumps({"records": [noted]}))
    (home / ".codex/session_index.jsonl").write_bytes(lines({"id": THREAD, "thread_name": "Fix the test"}))
    own = [event("task_started", turn_id="t"), event("user_message", message="Go on")]
    link, message = written(Link | Message | Mark, *copied, *copied, *own)
    assert (link, message.text) == (Link(kind="import", host="claude-code", session="abc"), "Go on")
    assert not any(about.title for about in only(About))


def test_a_fork_names_its_parent():
    codex_path(THREAD).write_bytes(lines(record("session_meta", id=THREAD, forked_from_id=PARENT)))
    assert only(Link) == [Link(kind="fork", host="codex", session=PARENT)]


def test_an_interrupted_reply_is_counted_by_the_next_totals():
    def count(total, last):
        totals = {"total_tokens": total, "input_tokens": total}
        info = {"total_token_usage": totals, "last_token_usage": {"input_tokens": last}}
        return event("token_count", info=info | {"model_context_window": 1000})

    first, second = written(Tokens, count(100, 100), event("turn_aborted"), count(330, 120))
    assert (first.input + second.input, second.context, second.window) == (330, 120, 1000)


def test_a_limit_resets_when_its_last_spent_window_does():
    def window(minutes, used, resets_at):
        return {"window_minutes": minutes, "used_percent": used, "resets_at": resets_at}

    limits = {"primary": window(300, 100, 1800000000), "secondary": window(10080, 40, 1900000000)}
    error = {"codex_error_info": "usage_limit_exceeded"}
    marks = written(Mark, event("token_count", rate_limits=limits), event("task_complete", error=error))
    assert [(mark.kind, mark.resets_at) for mark in marks] == [("limit", 1800000000)]


def test_subagents_run_until_a_result_or_a_notification_says_otherwise():
    records = []
    for name in ("a", "b", "c"):
        records += [
            call("spawn_agent", name, message=f"Do {name}"),
            output(name, json.dumps({"agent_id": name})),
        ]
    told = '<subagent_notification>\n{"agent_path":"b","status":{"errored":"no"}}\n</subagent_notification>'
    records += [
        call("wait_agent", "w"),
        output("w", '{"status":{"a":{"completed":"Done"},"c":"running"}}'),
        record("response_item", type="message", role="user", content=[{"type": "input_text", "text": told}]),
    ]
    latest = {each.key: (each.task, each.finished, each.failed) for each in written(Subagent, *records)}
    assert latest == {"a": ("", True, False), "b": ("", True, True), "c": ("Do c", False, False)}


def test_a_recorded_subagent_starts_and_ends():
    assert [(each.task, each.finished) for each in read("two-turns", Subagent)] == [
        ("callers", False),
        ("", True),
    ]


def test_an_mcp_call_a_deletion_and_plan_mode():
    invocation = {"server": "tracker", "tool": "create", "arguments": {"title": "Bug 3"}}
    mode, use, edit = written(
        PlanMode | ToolUse | Edit,
        event("task_started", collaboration_mode_kind="plan"),
        event("mcp_tool_call_end", call_id="m", invocation=invocation, result={"Err": "Forbidden"}),
        event("patch_apply_end", success=True, changes={"/shop/a.py": {"type": "delete"}}),
    )
    assert (mode.on, edit.deleted) == (True, True)
    assert (use.tool, use.subject, use.failed, use.output) == (
        "tracker.create",
        "title: Bug 3",
        True,
        "Forbidden",
    )
