import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import onward
from onward.hook import respond
from onward.hosts.events import Event
from onward.model.ids import session_handle
from onward.sessions import store
from tests.making import call_hook, injected, start
from tests.support import Folder, new_repository


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "compact"])
def test_one_start_gives_one_briefing_however_many_hooks_fire(project, source):
    onward.save("Cap the backoff", project=project)
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: call_hook(project, "SessionStart", source=source), range(3)))
    answers.append(call_hook(project, "SessionStart", source=source))
    assert len(list(filter(None, answers))) == 1


def test_a_real_later_start_still_briefs(project):
    onward.save("Cap the backoff", project=project)
    assert all(start(project, source=source) for source in ("startup", "clear", "compact"))
    call_hook(project, "UserPromptSubmit", prompt="Go on")
    assert start(project, source="compact")
    for _ in range(2):
        with open(project / "none.jsonl", "a") as transcript:
            transcript.write('{"type":"system","subtype":"compact_boundary"}\n')
        assert start(project, source="compact")
        assert not start(project, source="compact")
    event = Event(
        kind="start", cause="compact", name="S", host="codex", session="s", folder=str(project.path)
    )
    assert all(respond(event, time.time() + delay).context for delay in (0, 60))


def test_a_prompt_that_two_hooks_deliver_is_one_turn(project):
    for prompt_id in "aabb":
        call_hook(project, "UserPromptSubmit", prompt="More", prompt_id=prompt_id)
    assert store.load("claude-code", "one").turns == 2


def test_a_compaction_in_mid_turn_is_followed_by_a_briefing_with_the_next_tool(project):
    def read(context):
        event = Event(kind="file", name="F", host="gemini-cli", session="s", folder=str(project.path))
        event.context = context
        return "<onward-briefing>" in respond(event, time.time()).context

    assert [read(context) for context in "aabb"] == [True, False, True, False]


@pytest.mark.parametrize("has_opted_in", [False, True])
def test_a_session_keeps_its_project_wherever_its_shell_goes(project, monkeypatch, has_opted_in):
    inner = new_repository(project / "vendor/lib")
    if has_opted_in:
        onward.init(project=inner, connect=False)
    start(project)
    inner.onward("save", "By its handle", "--session", session_handle("claude-code", "one"))
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    saved = inner.onward("save", "By its shell", "--decided", "vendor/lib/README.md is theirs")
    assert ("--project ." in saved.stderr) == has_opted_in
    assert [each.summary for each in onward.log(project=project).handoffs] == [
        "By its shell",
        "By its handle",
    ]
    assert inner.json("--anywhere", "log", "--project", ".")["handoffs"] == []
    assert "By its shell" in start(inner, source="compact")
    told = call_hook(inner, "PostToolUse", agent_id="a", tool_input={"command": "cat README.md"})
    assert "is theirs" in injected(told)
    assert "By its shell" not in start(inner, "another")
    assert inner.json("doctor", status=None)["parts"]["Project"].startswith(str(inner.path))


def test_a_session_follows_its_shell_into_another_work_tree(project, tmp_path, monkeypatch):
    start(project)
    project.git("worktree", "add", "-qb", "side", tmp_path / "side")
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    assert Folder(tmp_path / "side").json("save", "On the side")["handoff"]["branch"] == "side"
