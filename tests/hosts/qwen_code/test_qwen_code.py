import json
from pathlib import Path

import pytest

from onward.hosts.qwen_code import parse
from onward.model.transcript import (
    Command,
    Edit,
    Link,
    Mark,
    Message,
    Plan,
    Subagent,
    Tokens,
    Undo,
    WrittenPlan,
)
from tests.assistants import of_type, read_all
from tests.session_files import Sample, payload, said


@pytest.fixture
def sample():
    return Sample("qwen-code", "85d5")


def call(name, arguments, shown, status="success"):
    part = {"functionCall": {"id": name, "name": name, "args": arguments}}
    result = {"callId": name, "status": status, "resultDisplay": shown}
    return {"type": "assistant", "message": {"parts": [part]}}, {
        "type": "tool_result",
        "toolCallResult": result,
    }


def test_answers_and_plans(sample):
    answers = {"answers": [{"question": "Which store?", "answer": "valkey"}]}
    entries = sample.after(
        *call("ask_user_question", {"questions": [{"question": "Which store?"}]}, answers),
        *call("exit_plan_mode", {"plan": "# Cap it"}, {"type": "plan_summary"}),
        *call("todo_write", {"todos": [{"content": "Add jitter", "status": "pending"}]}, ""),
    )
    assert said(entries) == [("question", "", "Which store?"), ("answer", "Which store?", "valkey")]
    assert [(plan.title, plan.state) for plan in of_type(WrittenPlan, entries)] == [
        ("Cap it", "proposed"),
        ("", "accepted"),
    ]
    assert of_type(Plan, entries)[0].steps[0].text == "Add jitter"


def test_what_was_refused_neither_ran_nor_edited(sample):
    entries = sample.after(
        *call("run_shell_command", {"command": "make migrate"}, "", "cancelled"),
        *call("write_file", {"file_path": "a.py"}, "", "cancelled"),
        *call("run_shell_command", {"command": "pytest"}, {"exitCode": 1, "output": "1 failed"}, "error"),
    )
    assert [(each.text, each.failed) for each in of_type(Command, entries) if each.finished] == [
        ("pytest", True)
    ]
    assert not of_type(Edit, entries)


def test_a_notification_is_nobodys_request(sample):
    record = {
        "type": "user",
        "subtype": "cron",
        "provenance": "system",
        "message": {"parts": [{"text": "Tick"}]},
    }
    (mark,) = sample.after(record)
    assert (type(mark), mark.kind) == (Mark, "woken")


def test_a_rewind(sample):
    earlier = sample.entries(Message)
    prompts = [
        line for line in map(json.loads, Path(sample.path).read_text().splitlines()) if line["type"] == "user"
    ]
    (undo,) = of_type(
        Undo, sample.after({"type": "system", "subtype": "rewind", "parentUuid": prompts[1]["parentUuid"]})
    )
    assert [each for each in earlier if each.time < undo.since] == earlier[:2] != earlier


def test_a_subagents_task_is_not_the_users_words(sample):
    (subagent,) = sample.reader.subagents(sample.source())
    entries, _ = read_all(sample.reader, subagent)
    assert [(each.role, each.text) for each in of_type(Message, entries)] == [
        ("agent", "SUBTASK look"),
        ("agent", "Found."),
    ]


def test_a_resumed_session_is_briefed_again_and_a_tools_empty_prompt_is_no_turn(project):
    project.onward("save", "Retry belongs in the client.")
    for name in ("SessionStart-startup", "SessionStart-resume"):
        output = json.loads(project.hook("qwen-code", payload("qwen-code", name, project)))
        assert "Retry belongs in the client." in output["hookSpecificOutput"]["additionalContext"]

    assert parse(payload("qwen-code", "UserPromptSubmit", project)).prompt == "Add a retry to fetch"
    assert parse(payload("qwen-code", "UserPromptSubmit-empty", project)) is None


def test_a_goal_and_a_command_are_the_users_but_not_their_expansions(sample):
    def system(subtype, **payload):
        return {"type": "system", "subtype": subtype, "systemPayload": payload}

    def user(text, **more):
        return {"type": "user", "message": {"parts": [{"text": text}]}, **more}

    snapshot = {"goal": {"objective": "Green CI"}}
    entries = sample.after(
        system("goal_state", cause="create", snapshot=snapshot),
        user("Continue working", subtype="goal_runtime", provenance="goal_runtime"),
        system("goal_state", cause="turn_finished", snapshot=snapshot),
        system("slash_command", phase="invocation", rawCommand="/phase 14", sentToModel=True),
        user("You are planning a phase."),
        user("Thanks"),
    )
    assert said(entries) == [("goal", "", "Green CI"), ("command", "", "/phase 14"), ("said", "", "Thanks")]


def test_subagents_and_the_context(sample):
    assert [(each.task, each.finished) for each in sample.entries(Subagent)] == [
        ("Look", False),
        ("Look", True),
    ]
    assert {(each.context, each.window) for each in sample.entries(Tokens)[:1]} == {(105, 200000)}
    start, result = call("agent", {"description": "Migrate"}, {})
    launched = {"output": "Background agent launched successfully.\ntask_id: a1 (internal ID)"}
    result["message"] = {"parts": [{"functionResponse": {"response": launched}}]}
    assert [each.finished for each in of_type(Subagent, sample.after(start, result))] == [False]
    told = "<task-notification><task-id>a1</task-id><status>completed</status></task-notification>"
    notification = {"type": "user", "subtype": "notification", "message": {"parts": [{"text": told}]}}
    assert [each.finished for each in of_type(Subagent, sample.after(notification))] == [True]


def test_a_fork_names_its_parent(sample):
    path = Path(sample.path)
    path.write_text(path.read_text().replace('{"uuid"', '{"forkedFrom":{"sessionId":"abc"},"uuid"'))
    assert sample.entries(Link) == [Link(kind="fork", host="qwen-code", session="abc")]
