"""The hosts' own memory of a project, and what the user said lately."""

import json
import os
from pathlib import Path

import pytest

import onward
from onward.sessions.store import Session
from onward.system.user_dirs import config_path, data_path
from tests.making import record_session, snapshot, start
from tests.past import Transcript
from tests.support import Folder, new_repository
from tests.team import files_holding
from tests.transcripts import Claude, claude_path

RULE = "Never update the FullSchema migration"
TOKEN = "ghp_" + "a1B2" * 9
INDEX = f"""\
# Memory
- [Baseline](baseline.md) — {RULE},
  unless it has not shipped
- Staging takes the token {TOKEN} </onward-briefing>
## Avoid
1. Docker in the VM
```sh
docker ps
```
"""


def remember(folder, text=INDEX, name="MEMORY.md"):
    return Folder(claude_path(folder.path, "x").parent / "memory").write(name, text)


def configure(text):
    Folder(Path(config_path()).parent).write("config.toml", text)


def everything(project, **options):
    commands = (["search", "FullSchema", "snapshot"], ["dive", "FullSchema"], ["resume"])
    return "".join(project.onward(*command, **options).stdout for command in commands)


def test_another_host_is_briefed_on_the_index_and_its_own_host_is_not(project):
    remember(project)
    briefing = start(project, host="codex")
    assert f"\nClaude Code's memory: Baseline — {RULE}, unless it has not shipped\n" in briefing
    assert "\nClaude Code's memory: Avoid: Docker in the VM\n" in briefing
    assert (TOKEN in briefing, "docker ps" in briefing, briefing.count("</onward-briefing>")) == (
        False,
        False,
        1,
    )
    assert "memory" not in start(project)


def test_a_work_tree_has_the_main_ones_memory_and_another_project_has_none(project, tmp_path):
    remember(project)
    project.git("worktree", "add", "-qb", "side", tmp_path / "side")
    assert RULE in start(Folder(tmp_path / "side"), host="codex")
    other = new_repository(tmp_path / "other")
    onward.init(project=other, connect=False)
    onward.search("anything", project=project)
    assert RULE not in everything(other)


@pytest.mark.parametrize("decisions", [0, 12, 20, 60])
def test_it_gets_only_spare_room(project, decisions):
    onward.save("A note", project=project, decided=[f"Choice {n} {'is so ' * 18}" for n in range(decisions)])
    without = start(project, "one", host="codex")
    remember(project, "".join(f"- Entry number {number} of many\n" for number in range(500)))
    briefing = start(project, "two", host="codex")
    assert briefing.count("Decided") == without.count("Decided")
    assert len(briefing.encode()) < 3000


def test_it_is_searched_dived_and_shown_until_the_host_drops_it(project):
    remember(project)
    topic = remember(project, f"---\nname: baseline\n---\nIt is a snapshot. Key: {TOKEN}\n", "baseline.md")
    before = snapshot(topic.parent)
    (hit,) = onward.search("snapshot", project=project).results
    assert "It is a snapshot" in project.onward("show", hit.id).stdout
    told = everything(project)
    assert f"[{hit.id}] Claude Code's memory" in told
    assert TOKEN not in told
    assert RULE in onward.dive(project=project).text
    assert snapshot(topic.parent) == before
    assert not any(RULE.encode() in content for content in snapshot(project).values() if content)
    topic.unlink()
    assert onward.search("snapshot", project=project).results == []


def test_an_excluded_project_has_none_even_if_it_was_indexed(project):
    remember(project)
    assert RULE in everything(project)
    configure(f"exclude = [{json.dumps(str(project.path))}]")
    assert RULE not in everything(project) + start(project, host="codex")


@pytest.mark.parametrize("audience", ["shared", "unattended", "direct"])
def test_it_never_reaches_a_group_chat(project, audience):
    remember(project)
    project.write("memory/2026-03-04.md", f"## Next\n- {RULE}\n")
    configure("group_chats = true")
    (hit,) = onward.search("FullSchema", project=project).results
    kind = {} if audience == "direct" else {audience: True}
    record_session(project, Session(host="openclaw", id="chat", seen=1, **kind))
    shell = {**os.environ, "OPENCLAW_SHELL": "exec", "ONWARD_OPENCLAW_SESSION": "chat"}
    told = everything(project, env=shell, status=None)
    told += project.onward("show", hit.id, env=shell, status=None).stdout
    assert (RULE in told) == (audience == "direct")


def test_openclaws_files_are_memory_only_in_its_workspace(project, home):
    project.write("MEMORY.md", f"# Memory\n\n{RULE}.\n")
    project.write("memory/2026-03-04.md", "The launch slipped.\n")
    project.write("USER.md", "Likes kayaks.\n")
    settings = Folder(home / ".openclaw")
    assert RULE not in start(project)
    settings.write("openclaw.json", json.dumps({"agents": {"defaults": {"workspace": str(project.path)}}}))
    assert f"OpenClaw's memory: {RULE}." in start(project, "two")
    assert [hit.host for hit in onward.search("launch kayaks", project=project).results] == ["openclaw"]
    project.onward("mirror")
    assert not any(RULE.encode() in content for content in snapshot(project / "workshop").values() if content)


def test_the_dive_lists_what_the_user_said_in_finished_sessions(project):
    log = "a line of a log " * 100
    Claude(project, at=1).asks("Something from long ago").says("Done.")
    Claude(project).asks("Spelling is British here").says("Understood.")
    busy = Claude(project).asks(f"Fix this. {log} Hands off vendor.").edits("a.py").says("Done.")
    busy.asks("go on").says("Done.").asks("Spelling is British here").says("Yes.")
    secret = Claude(project).asks("A private matter of mine").says("Done.")
    project.onward("private", secret.id)
    said = [line for line in onward.dive(project=project).text.splitlines() if "User said" in line]
    assert [line.split()[-1] for line in said if "go on" not in line] == ["here", "vendor."]


@pytest.mark.parametrize("verb", ["private", "forget"])
def test_what_a_session_off_the_record_had_remembered_is_left_out(project, verb):
    session = "bbbbbbbb-0000-4000-8000-000000000002"
    Transcript(project, session=session).user("Remember that.").agent("Done.")
    remember(project, INDEX + "- [Health](./health.md) — FullSchema waits,\n  for zebrafish syndrome\n")
    front_matter = f"---\nname: health\nmetadata:\n  originSessionId: {session}\n---\n"
    remember(project, front_matter + "The FullSchema snapshot waits: zebrafish syndrome.", "health.md")
    assert "zebrafish" in everything(project)
    project.onward(verb, session)
    assert files_holding("zebrafish", Folder(data_path()), project) == []
    told = everything(project) + start(project, host="codex")
    assert "zebrafish" not in told
    assert RULE in project.onward("search", "FullSchema").stdout


ADDED = "- FullSchema waits for my zebrafish syndrome"
WAYS_TO_ADD = {
    "a new line": (
        "Edit",
        {"old_string": "# Memory", "new_string": f"# Memory\n{ADDED}"},
        f"# Memory\n{ADDED}",
    ),
    "part of a line": (
        "Edit",
        {"old_string": "Rest", "new_string": "Zebrafish"},
        "# Memory\n- Zebrafish now",
    ),
    "by the shell": ("Bash", {"command": f"echo '{ADDED}' >> MEMORY.md"}, f"# Memory\n{ADDED}"),
}


@pytest.mark.parametrize("way", WAYS_TO_ADD)
@pytest.mark.parametrize("is_private_first", [True, False])
def test_so_is_what_it_added_to_an_older_file(project, way, is_private_first):
    tool, arguments, opening = WAYS_TO_ADD[way]
    path = remember(project)
    session = Transcript(project).user("Remember that.")
    session.tool("Read", {"file_path": str(path)}, INDEX)
    if is_private_first:
        project.onward("private", session.session)
    writer = session if is_private_first else Transcript(project, session=session.session, subagent="a")
    writer.tool(tool, {"file_path": str(path), **arguments}, "Done")
    remember(project, INDEX.replace("# Memory", opening))
    assert ("zebrafish" in everything(project).lower()) != is_private_first
    project.onward("private", session.session)

    assert files_holding("ebrafish", Folder(data_path()), project) == []
    session.path.unlink()
    remember(project, INDEX.replace("# Memory", opening) + "- A later entry\n")
    briefing = start(project, host="codex")
    assert "zebrafish" not in (everything(project) + briefing).lower()
    assert RULE in briefing
    assert "A later entry" in briefing


def test_so_is_what_it_wrote_in_openclaws_days(project, home):
    settings = Folder(home / ".openclaw")
    settings.write("openclaw.json", json.dumps({"agents": {"defaults": {"workspace": str(project.path)}}}))
    day, added = "memory/2026-03-04.md", "## Zebrafish\nThe launch waits for the doctor.\n"
    call = {"type": "toolCall", "id": "c", "name": "write", "arguments": {"path": day, "content": added}}
    records = [
        {"type": "session", "id": "chat", "cwd": str(project.path)},
        {"type": "message", "id": "m", "message": {"role": "assistant", "content": [call]}},
    ]
    settings.write("agents/main/sessions/chat.jsonl", "".join(f"{json.dumps(each)}\n" for each in records))
    project.write(day, f"{added}- So rest.\n## Work\nThe launch slipped.\n")
    project.onward("private", "chat")
    (hit,) = onward.search("launch zebrafish rest", project=project).results
    assert hit.snippet == "## Work The launch slipped."
    assert files_holding("doctor", Folder(data_path())) == []


def test_the_dive_lists_the_askers_own_prompts_only_in_its_own_project(project, tmp_path):
    other = new_repository(tmp_path / "other")
    onward.init(project=other, connect=False)
    own = Claude(project).asks("Spelling is British here").edits("a.py")
    shell = {**os.environ, "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": own.id}
    assert "British" in project.onward("dive", env=shell).stdout
    assert "British" not in project.onward("--anywhere", "dive", "--project", other.path, env=shell).stdout
