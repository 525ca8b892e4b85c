import os

import pytest

from onward.hosts.transcripts.calls import Toolbox, subject_of
from onward.hosts.transcripts.entries import cleaned
from onward.model.transcript import Command, Save, ToolUse

TOOLBOX = Toolbox(shells=("sh",), editors=("patch",), deleters=("rm",), readers=("read",))
SAVED = "Saved [k3f9]: a note. .onward/handoffs/x.json"


def ended(tool, arguments, *, failed=False, **result):
    return cleaned(TOOLBOX.call(tool, arguments, "shop").ended(1, "key", failed=failed, **result))


def test_a_patch_tells_what_it_deleted_and_moved():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+*** Add File: no\n*** Delete File: c\n"
    edits = ended("patch", patch) + ended("rm", {"path": "d"})
    assert [(edit.path, edit.deleted) for edit in edits] == [
        (os.path.join("shop", name), deleted)
        for name, deleted in [("a", True), ("b", False), ("c", True), ("d", True)]
    ]


def test_a_failed_edit_is_a_failed_call_and_no_edit():
    [use] = ended("patch", {"path": "a"}, failed=True, output="No match")
    assert (use.kind, use.failed, use.output) == ("edit", True, "No match")


def test_a_subject_is_short_keeps_names_and_cuts_no_word():
    arguments = {"title": "Bug 3", "labels": ["a"], "body": "One\nTwo", "note": "see " + "k" * 200}
    assert subject_of(arguments) == "title: Bug 3, body: One, note: see…"
    assert len(subject_of({str(number): "word " * 20 for number in range(50)})) < 310


@pytest.mark.parametrize(
    ("tool", "arguments", "result", "saves"),
    [
        ("sh", {"command": "onward save 'Done'"}, {"output": SAVED}, ["k3f9"]),
        ("sh", {"command": "onward save 'Done'; false"}, {"output": SAVED, "failed": True}, ["k3f9"]),
        ("sh", {"command": "onward save 'Done' >/dev/null"}, {}, [""]),
        ("sh", {"command": "onward save --bad 2>&1 | tail"}, {"output": "unknown flag"}, []),
        ("sh", {"command": "onward close q1 --because x"}, {"output": SAVED}, []),
        ("mcp__onward__save", {"summary": "Done"}, {"output": '{"id": "k3f9", "retired": []}'}, ["k3f9"]),
        ("onward_save", {"summary": "Done"}, {"failed": True}, []),
    ],
)
def test_a_save_is_told_only_if_it_went_through(tool, arguments, result, saves):
    assert [each.handoff for each in ended(tool, arguments, **result) if isinstance(each, Save)] == saves


def test_onwards_own_calls_echo_nothing_and_lend_no_exit_code():
    [use] = ended("mcp__onward__search", {"query": "zebra"}, output="A zebra")
    assert use == ToolUse(time=1, tool="onward.search", key="key", kind="read")
    [command, _] = ended("sh", {"command": "pytest; onward save Done"}, output=SAVED, exit_code=0)
    assert command == Command(time=1, text="pytest", key="key")


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ({"workdir": "web app"}, "cd 'web app' && make"),
        ({"dir_path": "a/b"}, "cd a/b && make"),
        ({"dir_path": "."}, "make"),
    ],
)
def test_a_command_says_where_it_ran_unless_that_is_the_sessions_folder(place, text):
    assert [ran.text for ran in ended("sh", {"command": "make", **place})] == [text]
