import json
import os
import subprocess
import sys
import time
import unicodedata
from unittest.mock import patch

import pytest

import onward
from onward.actions.doctor import doctor
from onward.actions.fleet import fleet
from onward.actions.init import init
from onward.actions.purge import purge
from onward.actions.save import save
from onward.model.ids import session_handle
from onward.sessions import privacy
from onward.sessions.exclusions import is_excluded
from tests.past import Transcript, found
from tests.project.test_store import sandbox
from tests.support import ONWARD, Folder, new_repository
from tests.team import add_work_tree, files_holding


def event(folder, name, session, transcript=""):
    payload = {"hook_event_name": name, "session_id": session, "transcript_path": str(transcript)}
    return folder.hook("claude-code", {**payload, "source": "startup", "cwd": str(folder.path)})


def secret_session(folder):
    transcript = Transcript(folder, at=time.time() - 3600).user("Plan the zanzibar trip, day by day.")
    transcript.command("touch trip.md").agent("The zanzibar plan is half done.").user("Add the ferry times.")
    return transcript.command("make zanzibar", error="No ferries")


def assert_off_the_record(transcript, folder, home):
    assert files_holding("zanzibar", folder, home) == [transcript.path]
    event(folder, "Stop", transcript.session, transcript.path)
    assert "zanzibar" not in event(folder, "SessionStart", "later")
    assert found("zanzibar", folder) == []
    for verb in (["resume"], ["dive"], ["sessions", "--all"], ["show", transcript.session]):
        assert "zanzibar" not in folder.onward(*verb, status=None).stdout
    assert files_holding("zanzibar", folder, home) == [transcript.path]


def exclude(home, *folders):
    (home / ".config/onward").mkdir(parents=True, exist_ok=True)
    (home / ".config/onward/config.toml").write_text(f"exclude = {[str(folder) for folder in folders]}\n")


@pytest.mark.parametrize("named", ["by itself", "by id", "by its notice", "from elsewhere"])
def test_making_a_session_private_removes_what_was_kept(project, home, tmp_path, named):
    transcript = secret_session(project)
    assert "zanzibar" in event(project, "SessionStart", "reader")
    assert found("zanzibar", project)
    if named == "by itself":
        inside = {**os.environ, "CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": transcript.session}
        project.onward("private", env=inside)
    elif named == "by its notice":
        project.onward("private", "u" + session_handle("claude-code", transcript.session))
    else:
        (project if named == "by id" else new_repository(tmp_path / "blog")).onward(
            "private", transcript.session
        )
    assert_off_the_record(transcript, project, home)


@pytest.mark.parametrize("opted_in", [True, False])
def test_the_variable_keeps_a_session_out_and_it_is_still_briefed(repo, home, monkeypatch, opted_in):
    if opted_in:
        init(project=repo, connect=False)
        save("Where we were.", project=repo)
    transcript = secret_session(repo)
    monkeypatch.setenv("ONWARD_PRIVATE", "1")
    assert ("Where we were" in event(repo, "SessionStart", transcript.session, transcript.path)) == opted_in
    monkeypatch.delenv("ONWARD_PRIVATE")
    assert_off_the_record(transcript, repo, home)


def private_from_a_sandbox(project, transcript):
    with patch.object(privacy, "mark_private", side_effect=PermissionError):
        made = onward.private(project=project, host="claude-code", caller=transcript.session)
    assert "This is a sandbox" in made.still_held[-1]


def test_a_request_from_a_sandbox_is_honoured_by_the_next_hook(project, home):
    transcript = secret_session(project)
    private_from_a_sandbox(project, transcript)
    event(project, "Stop", transcript.session, transcript.path)
    assert_off_the_record(transcript, project, home)


def test_so_is_one_from_a_sandbox_that_can_write_only_a_subfolder(project, home):
    web = project.write("web/a.js", "").parent
    transcript = secret_session(project)
    with sandbox(web):
        private_from_a_sandbox(project, transcript)
    event(Folder(web), "Stop", transcript.session, transcript.path)
    assert_off_the_record(transcript, project, home)
    assert [path.name for path in web.iterdir()] == ["a.js"]


def test_excluding_a_folder_removes_what_was_kept_and_lifting_it_brings_it_back(project, home, tmp_path):
    transcript = secret_session(project)
    assert "zanzibar" in event(project, "SessionStart", "reader")
    assert found("zanzibar", project)
    exclude(home, project.path)
    new_repository(tmp_path / "blog").onward("log")
    assert_off_the_record(transcript, project, home)
    exclude(home)
    assert found("zanzibar", project) == [transcript.session]


def test_an_exclusion_covers_links_subfolders_and_work_trees_but_no_neighbour(project, home, tmp_path):
    (home / "link").symlink_to(project.path)
    exclude(home, "~/link/")
    assert all(map(is_excluded, map(str, [project / "gone/deep", add_work_tree(project, "b").path])))
    assert not is_excluded(f"{project.path}ping")


@pytest.mark.parametrize(
    ("written", "is_covered"),
    [("~/clients", True), ("~/clients/*", True), ("~/clients/ac*", True), ("~/clients/b*", False)],
)
def test_an_exclusion_covers_a_project_that_is_linked_into_it(project, home, written, is_covered):
    (home / "clients").mkdir()
    (home / "clients/acme").symlink_to(project.path)
    exclude(home, written)
    assert is_excluded(str(project.path)) == is_covered


def test_an_exclusion_follows_a_removed_work_tree_and_a_move(project, home, tmp_path):
    linked = add_work_tree(project, "b")
    transcripts = [secret_session(folder) for folder in (project, linked)]
    event(linked, "SessionStart", "reader")
    project.git("worktree", "remove", "--force", linked.path)
    (tmp_path / "clients").mkdir()
    moved = Folder(project.path.rename(tmp_path / "clients/shop"))
    assert len(found("zanzibar", moved)) == 2
    exclude(home, tmp_path / "clients")
    moved.onward("log")
    assert set(files_holding("zanzibar", moved, home)) == {each.path for each in transcripts}


@pytest.mark.parametrize(
    "written",
    [
        'exclude = "~/clients"',
        'exclude = ["~/clients/*"]',
        'exclude = ["**/clients"]',
        'exclude = ["~/**/clients"]',
        'Excludes = ["~/clients"]',
        'exclude = ["~/*/acme*", "", 3]',
        'exclude = [" $HOME/clients/** "]',
        '[check]\nstale_days = 3\nexclude = ["clients"]',
    ],
)
def test_an_exclusion_holds_as_people_type_it(home, written):
    exclude(home)
    (home / ".config/onward/config.toml").write_text(written)
    assert is_excluded(str(home / "clients/acme/src"))
    assert not is_excluded(str(home / "clients-old/shop"))


@pytest.mark.parametrize("was_sound", [True, False])
def test_nothing_is_kept_or_quoted_while_an_exclusion_cannot_be_read(project, home, was_sound):
    save("Where we were.", project=project)
    exclude(home)
    if was_sound:
        project.onward("sessions")
    (home / ".config/onward/config.toml").write_text(f"exclude = [“{project.path}”]\n", "utf-8")
    transcript = secret_session(project)
    briefing = event(project, "SessionStart", "reader")
    assert ("Where we were" in briefing, "not valid TOML" in briefing) == (True, True)
    assert "zanzibar" not in briefing
    assert "not valid TOML" in project.onward("search", "zanzibar", status=1).stderr
    assert files_holding("zanzibar", project, home) == [transcript.path]


@pytest.mark.parametrize("afterwards", [True, False])
def test_a_folder_within_a_project_can_be_excluded(project, home, afterwards):
    transcript = secret_session(inner := Folder(project / "clients"))
    if afterwards:
        event(inner, "Stop", transcript.session, transcript.path)
        assert "zanzibar" in event(project, "SessionStart", "reader")
    exclude(home, inner.path)
    assert "zanzibar" not in event(project, "SessionStart", "another")
    project.onward("log")
    assert_off_the_record(transcript, project, home)


def test_making_it_private_again_is_no_error(project):
    session = secret_session(project).session
    for typed in (session, session, session_handle("claude-code", session)):
        assert project.json("private", typed)["session"] == session


def test_with_no_session_to_go_by_it_says_so(project):
    assert "onward sessions" in project.onward("private", status=2).stderr
    assert "onward sessions" in project.onward("private", "zzzzz", status=1).stderr


@pytest.mark.skipif(sys.getfilesystemencoding() != "utf-8", reason="the locale cannot spell it")
@pytest.mark.parametrize(("on_disk", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_exclusion_matches_in_any_unicode_form(home, on_disk, typed):
    folder = home / unicodedata.normalize(on_disk, "Müller")
    folder.mkdir()
    exclude(home)
    entry = unicodedata.normalize(typed, "~/Müller")
    (home / ".config/onward/config.toml").write_text(f'exclude = ["{entry}"]', "utf-8")
    assert is_excluded(str(folder / "src"))
    assert privacy.warnings() == []


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ('exclude = ["~/cleints"]', "~/cleints"),
        ('exclude = ["~/{clients,hr}"]', "~/{clients,hr}"),
        ('exlude = ["~/clients"]', "exlude"),
    ],
)
def test_an_exclusion_that_does_nothing_is_reported(project, home, written, told):
    (home / "clients").mkdir()
    exclude(home, "~/clients", "~/cl*")
    assert privacy.warnings() == []
    (home / ".config/onward/config.toml").write_text(written)
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(project.path)}
    assert told in hook_output("claude-code", payload)["systemMessage"]
    assert told in str(onward.status(project=project))
    assert told in str(doctor(project=project).problems)
    assert told in project.onward("search", "anything").stderr


@pytest.mark.parametrize("is_indexed", [True, False])
@pytest.mark.parametrize("then", ["narrowed", "purged"])
def test_an_exclusion_only_hides_an_only_copy(project, home, is_indexed, then):
    transcript = secret_session(project)
    assert "zanzibar" in event(project, "SessionStart", "reader")
    if is_indexed:
        found("zanzibar", project)
    transcript.path.unlink()
    exclude(home, project.path)
    project.onward("log")
    assert found("zanzibar", project, all_projects=True) == []
    assert "zanzibar" not in event(project, "SessionStart", "another")
    assert session_handle("claude-code", transcript.session) in privacy.warnings()[0]
    if then == "purged":
        assert purge(project=project, excluded=True, yes=True).sessions == 1
        assert files_holding("zanzibar", project, home) == []
    else:
        exclude(home)
        assert "zanzibar" in event(project, "SessionStart", "third")
        assert found("zanzibar", project) == [transcript.session] * is_indexed
    assert privacy.warnings() == []


def test_views_of_all_projects_leave_out_an_excluded_one(project, home, tmp_path):
    client = new_repository(tmp_path / "client")
    init(project=client, connect=False)
    save("Off to zanzibar.", project=client)
    found("zanzibar", client)
    exclude(home, client.path)
    assert [each.root for each in onward.status(project=client, all_projects=True).projects] == [
        str(project.path)
    ]
    assert [each.location for each in fleet(tmp_path).repositories] == [str(project.path)]
    assert found("zanzibar", project, all_projects=True) == []


def hook_output(host, payload, *callers_words):
    """What the hook prints when a process with these words in its command line calls it."""
    caller = "import os, subprocess; subprocess.run(os.environ['HOOK'].splitlines())"
    hook = os.path.join(os.path.dirname(ONWARD), "onward-hook")
    done = subprocess.run(
        [sys.executable, "-c", caller, *callers_words],
        input=json.dumps({"source": "startup", **payload}),
        env={**os.environ, "HOOK": f"{hook}\n{host}"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    return json.loads(done.stdout or "{}")


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_shared_servers_variable_makes_no_session_private(project, monkeypatch, is_shared):
    monkeypatch.setenv("ONWARD_PRIVATE", "1")
    words = ["app-server", "--listen", "unix://", "--managed-daemon"] if is_shared else ["--no-daemon"]
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(project.path)}
    notice = hook_output("codex", payload, *words)["systemMessage"]
    assert privacy.is_private("codex", "s") != is_shared
    assert ("NOT private" in notice) == is_shared


@pytest.mark.parametrize(
    ("prompt", "is_private"),
    [
        ("onward private", True),
        ("Onward private.\nPlan the trip", True),
        ("onward private is broken", False),
        ("onward private: plan the trip", True),
        ("onward private - plan the trip", True),
        ("Onward private. Plan the trip", True),
        ("onward private; plan the trip", True),
        ("onward private --help prints nothing", False),
        ("onward private please", True),
        ("/onward private", True),
    ],
)
def test_a_prompt_can_make_its_session_private(repo, prompt, is_private):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path)}
    told = hook_output("codex", {**payload, "prompt": prompt})
    assert privacy.is_private("codex", "s") == is_private
    assert ("is private" in str(told)) == is_private
