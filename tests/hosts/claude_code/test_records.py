import json
import os
import unicodedata

import pytest

from onward.hosts.claude_code.transcript import READER
from onward.model.record import replace
from onward.model.times import to_iso
from onward.model.transcript import (
    About,
    Command,
    Edit,
    Link,
    Mark,
    Message,
    Plan,
    PlanMode,
    PullRequest,
    Subagent,
    Summary,
    Tokens,
    ToolUse,
    Undo,
    WrittenPlan,
)
from tests.transcripts import Claude, entries, lines, standing

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
BECAUSE = f"{REFUSED} To tell you how to proceed, the user said:\n"
PLAN = "# Plan: Cap the backoff\n\n1. Add jitter"
ASKED = {"questions": [{"question": "Which store?"}, {"question": "Keep the API?"}]}


@pytest.fixture
def session(tmp_path):
    return Claude(tmp_path).asks("Add a retry")


def read(session, kind=object):
    return entries(READER, READER.locate(session.id, ""), kind)


def words(session):
    return [(each.kind, each.about, each.text) for each in read(session, Message) if each.role == "user"][1:]


def append(session, **record):
    with session.path.open("ab") as file:
        file.write(lines(record))


@pytest.mark.parametrize(
    ("output", "details", "second"),
    [
        (
            'Answered: "Which store?"="valkey", "Keep the API?"="Yes". You can now go on.',
            None,
            "Yes",
        ),
        (
            "Your questions have been answered",
            {
                "answers": {"Which store?": "valkey (Recommended)", "Keep the API?": "Yes"},
                "annotations": {"Keep the API?": {"notes": "Until May"}},
            },
            "Yes. Until May",
        ),
    ],
)
def test_answers_come_with_their_questions(session, output, details, second):
    session.uses("AskUserQuestion", ASKED, output, toolUseResult=details)
    assert words(session) == [("answer", "Which store?", "valkey"), ("answer", "Keep the API?", second)]
    assert read(session, Message)[1].kind == "question"


def test_a_wish_to_clarify_holds_only_what_was_answered(session):
    asked = '\n- "Which store?"\n  Answer: valkey\n- "Keep the API?"\n  (No answer provided)'
    session.uses(
        "AskUserQuestion", ASKED, f"{BECAUSE}The user wants to clarify these questions.{asked}", True
    )
    assert words(session) == [("answer", "Which store?", "valkey")]


def test_a_refusal_gives_its_reason_and_its_command_never_finishes(session):
    session.runs("make deploy", f"{BECAUSE}never touch production\n\nNote: The user's next message may…")
    session.runs("make clean", REFUSED).uses("WebFetch", {}, f"{BECAUSE}stay offline", True)
    assert words(session) == [
        ("refusal", "make deploy", "never touch production"),
        ("refusal", "WebFetch", "stay offline"),
    ]
    assert not any(command.finished for command in read(session, Command))


@pytest.mark.parametrize(
    ("output", "state"),
    [("User has approved your plan.", "accepted"), (f"{BECAUSE}Later", "refused"), (REFUSED, "proposed")],
)
def test_a_plan_its_file_and_the_verdict(session, home, output, state):
    file = str(home / ".claude" / "plans" / "calm-river.md")
    session.uses("Write", {"file_path": file, "content": PLAN})
    session.uses("ExitPlanMode", {"plan": PLAN}, output, state != "accepted")
    written, proposed, *_ = plans = read(session, WrittenPlan)
    assert (proposed.title, proposed.text, proposed.file) == ("Cap the backoff", PLAN, file)
    assert (written.key, plans[-1].state, read(session, Edit)) == (proposed.key, state, [])


def test_a_prompt_that_opens_with_a_plan_is_the_plan_and_any_feedback(session):
    trailer = "If you need specific details from before exiting plan mode, read /a.jsonl"
    session.asks(
        f"Implement the following plan:\n\n{PLAN}\n\n{trailer}\n\nUser feedback on this plan: No deps"
    )
    assert [(plan.text, plan.state) for plan in read(session, WrittenPlan)] == [(PLAN, "accepted")]
    assert words(session) == [("said", "", "No deps")]


def test_a_queued_prompt_counts_once_whether_or_not_it_is_attached(session):
    for text in ("Use pnpm", "<task-notification>\nDone", "/effort", "And no force push"):
        append(session, type="queue-operation", operation="enqueue", content=text)
    append(session, type="attachment", attachment={"type": "queued_command", "prompt": "Use pnpm"})
    assert words(session) == [("queued", "", "Use pnpm"), ("queued", "", "And no force push")]


def test_a_summary_loses_its_wrapping(session):
    text = (
        "This session is being continued from a previous conversation."
        "\n\nAnalysis:\nHm.\n\nSummary:\nCap is in."
        "\n\nIf you need specific details from before compaction, read /a.jsonl"
    )
    assert [each.text for each in read(session.asks(text, isCompactSummary=True), Summary)] == ["Cap is in."]
    assert not words(session)


def test_a_success_has_its_output_and_a_background_run_has_no_end(session):
    session.uses("Bash", {"command": "pytest | tail -1"}, "1 failed", toolUseResult={"stdout": "x" * 9000})
    session.uses("Bash", {"command": "make"}, "Command running in background with ID: b1.")
    assert [(each.text, each.output) for each in read(session, Command) if each.finished] == [
        ("pytest | tail -1", "1 failed")
    ]


def test_a_read_after_a_reply_shows_that_the_turn_went_on(session):
    session.add("assistant", "Looking.", {"stop_reason": None}).uses("Read", {"file_path": "a.py"})
    last = read(session)[-1]
    assert (type(last), last.tool, last.kind) == (ToolUse, "Read", "read")


def test_the_hosts_pull_request(session):
    append(session, type="pr-link", prNumber=212, prUrl="https://example.com/pull/212")
    assert [each.url for each in read(session, PullRequest)] == ["https://example.com/pull/212"]


def test_a_plain_429_is_no_usage_limit(session):
    said = "API Error: Server is temporarily limiting requests (not your usage limit)"
    session.add("assistant", said, isApiErrorMessage=True, error="rate_limit")
    assert [mark.kind for mark in read(session, Mark)] == ["throttled"]


def test_an_advisors_tokens_count(session):
    own = {"input_tokens": 200, "output_tokens": 50}
    steps = [
        {"type": "message", **own},
        {"type": "advisor_message", "input_tokens": 9000, "output_tokens": 700},
    ]
    session.add("assistant", "Done", {"usage": {**own, "iterations": steps}})
    assert [(each.input, each.output) for each in read(session, Tokens)] == [(9200, 750)]


@pytest.mark.parametrize("step", [2, 0], ids=["ticking", "stopped clock"])
@pytest.mark.parametrize("to", ["reply", "note after it"])
def test_a_rewind_takes_back_a_turn_and_its_tasks(session, step, to):
    session.step = step
    session.uses("TaskCreate", {"subject": "Retry"}, toolUseResult={"task": {"id": "1"}}).says("Added.")
    places = {"reply": session.last, "note after it": session.add("system", "").last}
    session.asks("Drop the invoices table").runs("psql", "Exit code 1")
    session.uses("TaskCreate", {"subject": "Drop"}).uses("TaskUpdate", {"taskId": "1", "status": "completed"})
    session.says("It failed.").asks("Document it", parentUuid=places[to])
    left = standing(read(session.uses("TaskCreate", {"subject": "Docs"})))
    assert [each.text for each in left if isinstance(each, Message | Command)] == [
        "Add a retry",
        "Added.",
        "Document it",
    ]
    last_plan = [each for each in left if isinstance(each, Plan)][-1]
    assert [(step.text, step.done) for step in last_plan.steps] == [("Retry", False), ("Docs", False)]


def test_a_rewind_to_the_very_start(session):
    session.says("Added.").asks("Start over", parentUuid=None)
    assert [each.text for each in standing(read(session)) if isinstance(each, Message)] == ["Start over"]


def test_parallel_calls_retries_compaction_and_copies_undo_nothing(session):
    first = json.loads(session.path.read_bytes())
    session.add("system", "", subtype="api_error").add("assistant", "Hm", parentUuid=first["uuid"])
    fork = session.last
    session.runs("ls").uses("Bash", {"command": "pwd"}, parentUuid=fork).says("Done.").asks("Next")
    session.add("system", "", subtype="compact_boundary", parentUuid=None).asks("Sum", isCompactSummary=True)
    append(session, **first)
    assert not read(session.asks("Go on"), Undo)


def test_a_cursor_of_the_released_version_starts_again(session):
    session.runs("make", "Exit code 2")
    [whole] = READER.read(READER.locate(session.id, ""), "")
    released = json.dumps([*json.loads(whole.cursor)[:2], {"calls": {"toolu_1": ["Bash", "make"]}}])
    [batch] = READER.read(READER.locate(session.id, ""), released)
    assert (batch.restarted, batch.entries) == (True, whole.entries)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_folder_spelled_through_a_link_or_in_other_unicode(tmp_path):
    folder = tmp_path / "real" / unicodedata.normalize("NFD", "café")
    folder.mkdir(parents=True)
    (tmp_path / "link").symlink_to(folder.parent)
    ran_in = (tmp_path / "link" / folder.name, folder.parent / "café", tmp_path / "other" / "café")
    linked, composed, _ = (Claude(each).asks("Fix it") for each in ran_in)
    found = list(READER.recent([str(folder)], 0))
    assert {source.session for source in found} == {linked.id, composed.id}
    assert list(READER.recent([str(folder)], 0, known={found[0].stamp})) == found[1:]


def test_a_project_folder_with_a_name_of_the_users_choosing(session):
    session.path.parent.rename(session.path.parent.with_name("work"))
    assert [source.session for source in READER.recent([str(session.folder)], 0)] == [session.id]


def test_the_hosts_remark_beside_a_result_is_not_the_users(session):
    result = {"type": "tool_result", "tool_use_id": "search", "content": "ok"}
    session.add("user", [result, {"type": "text", "text": "Tool loaded."}])
    assert words(session) == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n"])
def test_an_accepted_plan_is_one_whatever_ends_its_first_line(session, line_end):
    session.asks(f"Implement the following plan:{line_end}{PLAN}")
    assert [(plan.title, plan.state) for plan in read(session, WrittenPlan)] == [
        ("Cap the backoff", "accepted")
    ]


@pytest.mark.parametrize("reason", ["tool_use", None])
def test_a_reader_of_words_counts_a_reply_that_thought_first_or_only_thought(session, reason):
    reply = {"stop_reason": reason, "id": "msg_1", "usage": {"input_tokens": 7, "output_tokens": 3}}
    session.add("assistant", [{"type": "thinking", "thinking": "Where is it?"}], reply)
    if reason:
        session.add("assistant", [{"type": "tool_use", "id": "a", "name": "Read", "input": {}}], reply)
    source = replace(READER.locate(session.id, ""), words_only=True)
    assert [(each.input, each.output) for each in entries(READER, source, Tokens)] == [(7, 3)]


def test_an_exit_code_is_given_only_where_the_host_tells_it(session):
    session.runs("true").runs("make", "Exit code 2\nno rule").runs("sleep 999", "Command timed out")
    session.uses("Bash", {"command": "grep x a"}, toolUseResult={"returnCodeInterpretation": "No matches"})
    ended = [(each.failed, each.exit_code) for each in read(session, Command) if each.finished]
    assert ended == [(False, 0), (True, 2), (True, None), (False, None)]


def test_an_mcp_call_has_its_subject_and_its_outcome(session):
    session.uses("mcp__tracker__create", {"title": "Bug 3"}, "Forbidden", error=True)
    assert [(each.tool, each.subject, each.failed, each.output) for each in read(session, ToolUse)] == [
        ("tracker.create", "title: Bug 3", False, ""),
        ("tracker.create", "title: Bug 3", True, "Forbidden"),
    ]


def test_work_in_the_background_runs_until_the_host_tells_of_its_end(session):
    def notification(task, status, summary):
        tags = f"<task-id>{task}</task-id><status>{status}</status><summary>{summary}</summary>"
        session.asks(f"<task-notification>{tags}</task-notification>")

    for name in ("a1", "a2", "a3"):
        session.uses("Agent", {"description": name}, toolUseResult={"isAsync": True, "agentId": name})
    session.uses("Bash", {"command": "make"}, toolUseResult={"backgroundTaskId": "b1"}).says("Started.")
    assert not any(each.finished for each in read(session, Subagent | Command))
    notification("a1", "completed", "Done")
    notification("b1", "failed", 'Background command "make" failed with exit code 2')
    session.uses("TaskStop", {"task_id": "a2"}, toolUseResult={"task_id": "a2"})
    ended = [(each.task, each.failed) for each in read(session, Subagent) if each.finished]
    assert ended == [("a1", False), ("a2", True)]
    assert (read(session, Command)[-1].exit_code, words(session)) == (2, [])


def test_plan_mode_lasts_until_a_plan_is_accepted(session):
    session.says("Yes?").asks("Plan it", permissionMode="plan").uses("ExitPlanMode", {"plan": PLAN})
    assert [mode.on for mode in read(session, PlanMode)] == [True, False]


def test_a_prompt_beside_screenshots_is_read_without_them(session):
    image = {"type": "image", "source": {"type": "base64", "data": "Ab+/" * 1_000_000}}
    session.says("Yes?").asks([image, image, image, {"type": "text", "text": "Fix the layout\n\u00e9"}])
    assert words(session.says("Done.").asks("Next")) == [
        ("said", "", "Fix the layout\né"),
        ("said", "", "Next"),
    ]


def test_what_was_typed_on_allowing_a_call_reaches_search(session):
    session.add("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}}])
    result = {"tool_use_id": "t", "type": "tool_result", "content": "a.py"}
    session.add("user", [result, {"type": "text", "text": "but never push"}])
    source = replace(READER.locate(session.id, ""), words_only=True)
    assert entries(READER, source, Message)[-1].text == "but never push"


@pytest.mark.parametrize("sign", ["forkedFrom", "requestSessionId", "only the copies"])
def test_a_fork_names_its_parent(session, tmp_path, sign):
    copies = [json.loads(line) for line in session.says("Done.").path.read_bytes().splitlines()]
    fork = Claude(tmp_path, at=session.time + 60)
    marks = {"forkedFrom": {"forkedFrom": {"sessionId": session.id}}, "requestSessionId": {sign: session.id}}
    if sign == "only the copies":
        append(fork, type="queue-operation", operation="enqueue", timestamp=to_iso(fork.time))
    for copy in copies:
        append(fork, **copy, **marks.get(sign, {}))
    fork.last = session.last
    assert read(fork.asks("Try another way"), Link) == [
        Link(kind="fork", host="claude-code", session=session.id)
    ]
    began = max(about.began for about in read(fork, About))
    assert [each.text for each in read(fork, Message) if each.time >= began] == ["Try another way"]
    assert not read(session, Link)
