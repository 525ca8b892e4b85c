import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from onward.actions.connect import connect
from onward.actions.disconnect import disconnect
from onward.hosts.install import plan
from onward.hosts.install.plan import SKILLS, apply, skill_changes
from tests.support import FIXTURES, ONWARD, ONWARD_HOOK, Folder, run

BOTH = ("claude-code", "codex")
THEIRS = '{\n    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}\n}\n'
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and a POSIX shell")


@pytest.fixture
def user(home):
    return Folder(home)


def snapshot(home):
    """Every file and folder of the user's, apart from onward's own data."""
    paths = [path for path in home.rglob("*") if path.relative_to(home).parts[0] != ".local"]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def settings_of(user):
    return json.loads((user / ".claude/settings.json").read_bytes())


def install_in(folder):
    """Links to both commands, as pipx and uv make them."""
    folder.mkdir()
    for program in (ONWARD, ONWARD_HOOK):
        (folder / Path(program).name).symlink_to(program)
    return folder / "onward"


@pytest.mark.parametrize(
    "content",
    [None, THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n"), '// mine\n{"hooks": {}, /* kept */}'],
    ids=["no file", "other hooks", "BOM and CRLF", "comments"],
)
def test_connecting_twice_then_disconnecting_leaves_everything_as_found(user, home, content):
    for name in (".claude/settings.json", ".codex/hooks.json") if content else ():
        user.write(name, content)
    before = snapshot(home)
    assert all(each.written and not each.problems for each in connect(*BOTH, project=home))
    assert not any(each.written for each in connect(*BOTH, project=home))
    assert {each.host for each in disconnect()} == set(BOTH)
    assert snapshot(home) == before
    assert not list(home.glob(".local/share/onward/receipts/*"))


def test_the_commands_say_what_they_did_and_what_is_left(user, home):
    before = set(home.rglob("*"))
    assert (
        f"would write {home / '.codex' / 'hooks.json'}" in user.onward("connect", "codex", "--dry-run").stdout
    )
    assert set(home.rglob("*")) == before

    said = user.onward("connect", "codex").stdout
    assert said.startswith("Codex: connected\n")
    assert "Hooks need review" in said
    assert not (home / ".codex/config.toml").exists()
    assert user.onward("connect", "codex").stdout.startswith("Codex: already connected\n")
    assert user.onward("disconnect").stdout.startswith("Codex: disconnected\n")
    assert user.onward("disconnect").stdout == "No host is connected.\n"


def test_with_no_host_named_those_found_are_connected(user, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "Found no host" in user.onward("connect", status=1).stdout
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user.write("elsewhere/settings.json", "{}").parent))
    assert [each.host for each in connect(project=home)] == ["claude-code"]
    assert "onward-hook" in (home / "elsewhere/settings.json").read_text()


def test_wrong_usage_changes_nothing(user, home):
    assert "no host called 'claude'" in user.onward("connect", "codex", "claude", status=2).stderr
    assert "with claude-code" in user.onward("connect", "codex", "--status-line", status=2).stderr
    assert not (home / ".codex").exists()


def test_an_unparsable_file_is_left_alone_and_the_other_host_is_connected(user):
    path = user.write(".claude/settings.json", '{"model": "opus"\n"theme": "dark"}')
    said = user.onward("connect", *BOTH, status=1).stdout
    assert path.read_text() == '{"model": "opus"\n"theme": "dark"}'
    assert "cannot be parsed (line 2" in said
    assert re.search(r"onward-hook(\.exe)? claude-code", said)
    assert "Codex: connected" in said
    user.onward("disconnect")


def test_a_refused_write_is_reported_and_the_other_host_is_connected(user, home):
    user.write(".claude", "a file, where a folder should be")
    claude, codex = connect(*BOTH, project=home)
    assert str(home / ".claude") in claude.problems[0]
    assert codex.written


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", ".claude/settings.json", "{\n// mine\n}", "not plain JSON (line 2)"),
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "switched off"),
        ("codex", ".codex/hooks.json", "\ufeff{}", "byte-order mark"),
        ("codex", ".codex/hooks.json", '{"$schema": "x"}', "the key $schema"),
    ],
)
def test_what_would_keep_the_hooks_from_running_is_told(user, home, host, name, content, cause):
    user.write(name, content)
    assert cause in connect(host, project=home)[0].advice[0]


def test_only_saving_closing_and_reading_are_allowed(user, home):
    connect("claude-code", project=home)
    rules = [
        re.fullmatch(r"(?:Bash|PowerShell)\((.+) (\w+) \*\)", rule)
        for rule in settings_of(user)["permissions"]["allow"]
    ]
    verbs = {
        "save",
        "close",
        "edit",
        "undo",
        "private",
        "status",
        "why",
        "resume",
        "log",
        "show",
        "search",
        "sessions",
        "usage",
        "dive",
    }
    assert {rule.groups() for rule in rules} == {
        (command, verb) for command in ("onward", Path(ONWARD).as_posix()) for verb in verbs
    }


def test_rules_that_the_user_had_stay(user, home):
    original = '{"permissions": {"allow": ["Bash(onward save *)", "Bash(onward sync *)"]}}'
    path = user.write(".claude/settings.json", original)
    disconnect()
    connect("claude-code", project=home)
    connect("claude-code", project=home)
    disconnect()
    assert path.read_text() == original


def test_a_hook_that_the_user_put_beside_ours_stays(user, home):
    connect("codex", project=home)
    hooks = json.loads((home / ".codex/hooks.json").read_text())
    theirs = {"type": "command", "command": "onward-hook codex; say done"}
    hooks["hooks"]["Stop"][0]["hooks"].append(theirs)
    hooks["hooks"]["SessionEnd"].append({"hooks": [theirs]})
    path = user.write(".codex/hooks.json", json.dumps(hooks))
    assert "review the hooks" in disconnect("codex")[0].advice[0]
    assert json.loads(path.read_text()) == {
        "hooks": {event: [{"hooks": [theirs]}] for event in ("Stop", "SessionEnd")}
    }


@pytest.mark.parametrize("action", [connect, disconnect])
def test_dying_before_any_write_is_mended_by_running_again(user, home, monkeypatch, action):
    user.write(
        ".claude/settings.json", '{"hooks": { }, "statusLine": {"type": "command", "command": "date"}}'
    )
    before = {path: data for path, data in snapshot(home).items() if data}  # an empty folder may be left
    replace, unlink = os.replace, os.unlink
    for survived in range(100):
        if action is disconnect:
            connect("claude-code", status_line=True)
        steps = iter(range(survived))
        with monkeypatch.context() as dying:
            dying.setattr(os, "replace", lambda *paths, steps=steps: (next(steps), replace(*paths)))
            dying.setattr(os, "unlink", lambda path, steps=steps: (next(steps), unlink(path)))
            try:
                action("claude-code")
                break
            except StopIteration:
                pass
        assert "date" in settings_of(user)["statusLine"]["command"]
        action("claude-code")
        disconnect("claude-code")
        assert {path: data for path, data in snapshot(home).items() if data} == before, survived
    assert 3 <= survived < 99


@posix_only
def test_hooks_run_from_an_awkward_path_and_are_harmless_once_it_is_gone(user, project, tmp_path):
    onward = install_in(tmp_path / "José's tools $HOME")
    run(onward, "connect", "claude-code", cwd=project)
    project.onward("save", "Cap the backoff next.")
    command = settings_of(user)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1", "cwd": str(project.path)})
    output = json.loads(run("sh", "-c", command, cwd=project, stdin=payload).stdout)
    footer = output["hookSpecificOutput"]["additionalContext"].splitlines()[-2]
    assert f"Bash({footer.partition(' save ')[0]} save *)" in settings_of(user)["permissions"]["allow"]
    run("sh", "-c", footer.replace("why the next step", "jitter"), cwd=project)

    shutil.rmtree(onward.parent)
    done = run("sh", "-c", command, cwd=project, stdin=payload)
    assert done.stdout + done.stderr == ""


@posix_only
def test_a_new_installation_takes_the_old_ones_place(user, home, tmp_path):
    path = user.write(".claude/settings.json", THEIRS)
    run(install_in(tmp_path / "old place"), "connect", "claude-code", "--status-line", cwd=home)
    connect("claude-code", project=home)
    assert "old place" not in path.read_text()
    assert len(settings_of(user)["hooks"]["Stop"]) == 2
    disconnect()
    assert path.read_text() == THEIRS
    assert not list(home.glob(".local/share/onward/receipts/*"))


@posix_only
@pytest.mark.parametrize(
    "own",
    ["cksum; echo oops >&2; exit 3", "printf '\\033[1m%s' \"$0\" # é }", "cat &&\n echo ' }'", "", None],
)
def test_the_status_line_gives_what_it_gave_and_records_the_allowance(user, home, tmp_path, own):
    original = json.dumps({"statusLine": {"type": "command", "command": own, "padding": 0}})
    original = "{}" if own is None else original
    path = user.write(".claude/settings.json", original)
    onward = install_in(tmp_path / "my tools")
    run(onward, "connect", "claude-code", "--status-line", cwd=home)
    payload = json.loads((FIXTURES / "hook_payloads/claude-code/statusline.json").read_bytes())
    payload["rate_limits"] = {"seven_day": {"used_percentage": 80, "resets_at": time.time() + 3600}}

    def shown(command):
        done = run("sh", "-c", command, cwd=home, stdin=json.dumps(payload), status=None)
        return done.returncode, done.stdout, done.stderr

    wrapped, expected = settings_of(user)["statusLine"]["command"], shown(own or "true")
    assert shown(wrapped) == expected
    assert [limit["used_percent"] for limit in user.json("usage")["limits"]] == [80]
    shutil.rmtree(onward.parent)
    assert shown(wrapped) == expected
    disconnect()
    assert path.read_text() == original


def install_skills(folder, host, install=True):
    for change in skill_changes(str(folder), host, install=install):
        plan.apply(change)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_meets_the_specification(tmp_path, name):
    install_skills(tmp_path, "codex")
    _, front, _ = (tmp_path / name / "SKILL.md").read_text("utf-8").split("---\n", 2)
    fields = dict(line.split(": ") for line in front.splitlines())
    assert fields["name"] == name
    assert 0 < len(fields["description"]) <= 1024


@posix_only
def test_the_skills_examples_run(project, tmp_path):
    install_skills(tmp_path / "skills", "codex")
    text = (tmp_path / "skills/session-handoff/SKILL.md").read_text("utf-8")
    for example in re.findall(r"```sh\nonward (.*)\n```", text):
        subprocess.run(["sh", "-c", f'"$0" {example}', ONWARD], cwd=project, check=True)
    assert len(project.json("log")["handoffs"]) == 2


def test_skills_in_a_shared_folder_stay_until_the_last_host_leaves(tmp_path):
    folder = tmp_path / "skills"
    install_skills(folder, "opencode")
    install_skills(folder, "gemini-cli")
    install_skills(folder, "opencode", install=False)
    install_skills(folder, "opencode", install=False)
    assert len(list(folder.glob("*/SKILL.md"))) == 2
    install_skills(folder, "gemini-cli", install=False)
    assert not folder.exists()


def test_a_users_own_or_edited_skill_is_never_touched(tmp_path):
    own = Folder(tmp_path).write("session-start/SKILL.md", "Mine.")
    install_skills(tmp_path, "codex")
    edited = tmp_path / "session-handoff/SKILL.md"
    edited.write_bytes(text := edited.read_bytes().replace(b"Save", b"Write"))
    for install in (True, False):
        install_skills(tmp_path, "codex", install)
        assert (own.read_text(), edited.read_bytes()) == ("Mine.", text)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_settings_that_link_to_a_read_only_file_get_the_lines_to_add(user, home):
    target = user.write("store/settings.json", "{}\n")
    target.chmod(0o444)
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").symlink_to(target)
    (problem,) = connect("claude-code", project=home)[0].problems
    assert "is read-only" in problem
    assert "SessionStart" in json.loads(problem.partition("by hand:")[2])["hooks"]
    assert target.read_text() == "{}\n"


def test_codex_finds_each_skill_once(user, home):
    for change in skill_changes(str(home / ".codex/skills"), "codex", install=True):  # as 0.1.0 did
        apply(change)
    connect("codex", "gemini-cli", project=home)
    assert list(home.rglob("session-start/SKILL.md")) == [home / ".agents/skills/session-start/SKILL.md"]
