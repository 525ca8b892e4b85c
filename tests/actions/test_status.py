import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from rich.cells import cell_len

from onward.actions.init import init
from onward.actions.save import save
from onward.model.transcript import Limit
from onward.sessions import rate_limits
from onward.system.user_dirs import config_path
from tests.past import Transcript
from tests.support import ONWARD, Folder, new_repository


def cut_off(folder, request="Cap the upload backoff at thirty seconds.", minutes=20):
    transcript = Transcript(folder, at=time.time() - 60 * minutes).user(request)
    transcript.command("make").agent("The cap is in.").command("pytest", error="1 failed")
    os.utime(transcript.path, (transcript.time, transcript.time))
    return transcript


@pytest.fixture
def busy(project):
    project.onward(
        "save", "--goal", "Retry uploads", "--done", "Cap", "--active", "Jitter", "--pending", "Docs"
    )
    project.onward("save", "--question", "Which [bold]store[/tmp]? " + "日本語の長い質問" * 8)
    project.onward(
        "save", "Next: the jitter test.", "--blocked", "Deploy", "waiting for DNS \x1b[31m" + "x" * 90
    )
    cut_off(project)
    now = time.time()
    rate_limits.record(
        [Limit(host="codex", window_minutes=300, used_percent=80, resets_at=now + 900, seen_at=now)]
    )
    return project


def test_what_needs_me_comes_first_then_goals_then_the_allowance(busy):
    screen = busy.onward("status").stdout
    wanted = [
        "[bold]store[/tmp]",
        "waiting for DNS",
        "Cap the upload",
        "onward pickup u",
        "Retry uploads",
        "20% left",
    ]
    assert [screen.index(words) for words in wanted] == sorted(map(screen.index, wanted))
    assert "1 of" in screen
    assert "\x1b" not in screen
    assert max(map(cell_len, screen.splitlines())) <= 80


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_colour(busy):
    screen, terminal = os.openpty()
    shown = b""
    with subprocess.Popen([ONWARD, "status"], cwd=busy, stdout=terminal, env={**os.environ, "TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
    assert b"\x1b[1;33m" in shown


def test_all_finds_every_project_and_puts_the_most_urgent_first(tmp_path):
    saves = {"calm": {}, "working": {"active": ["Docs"]}, "stuck": {"blocked": [("Deploy", "DNS")]}}
    for name, items in saves.items():
        init(project=new_repository(tmp_path / name), connect=False)
        if items:
            save(project=tmp_path / name, **items)
    init(project=(broken := new_repository(tmp_path / "broken")), connect=False)
    broken.write(".onward/config.toml", "budget =")
    elsewhere = Folder(tmp_path / "elsewhere")
    roots = [each["root"] for each in elsewhere.json("status", "--all")["projects"]]
    assert list(map(os.path.basename, roots)) == ["stuck", "broken", "working", "calm"]
    assert elsewhere.onward("status", "--all").stdout.splitlines()[-1].split() == ["At", "rest", "calm"]


def test_a_hand_kept_next_step_shows_before_init(repo):
    repo.write("HANDOFF.md", "# Handoff\n\n## Next steps\n\n- Add jitter to the backoff\n")
    screen = repo.onward("status").stdout
    assert "Add jitter" in screen
    assert "onward init" in screen


def test_a_hand_kept_document_keeps_its_lines_and_its_last_words(repo):
    steps = [f"- Move the {name} tables of the billing service to the new cluster" for name in "ABC"]
    lines = ["## Next steps", *steps, "  - but never on a Friday"]
    repo.write("HANDOFF.md", "\n".join(["# Handoff", *lines, ""]))
    screen = repo.onward("status").stdout.splitlines()
    start = screen.index("  Note         From HANDOFF.md:")
    assert [line[15:] for line in screen[start + 1 : start + 7]] == ["# Handoff", *lines]


def test_every_active_step_and_a_branch_with_only_a_note_are_listed(project):
    save("Next: the labels.", project=project, goal="Ship", active=["Pack", "Label"], pending=["Post"])
    project.git("switch", "-qc", "side")
    project.commit("Try", {"side.py": "x"})
    save("The cookie is too wide.", project=project)
    project.git("switch", "-q", "main")
    screen = project.onward("status").stdout
    for words in ("Active: Pack", "Active: Label", "Next: the labels.", "The cookie is too wide. (on side"):
        assert screen.count(words) == 1, screen


def test_close_stale_does_not_take_a_failing_git_for_an_answer(project):
    save(project=project, active=["Pack"])
    project.write(".git/config", "[core")
    refused = project.onward("close", "--stale", status=1)
    assert "bad config" in refused.stderr


def test_while_git_fails_that_is_said_and_my_work_is_still_mine(project):
    save("Next: the labels.", project=project, active=["Pack"])
    project.onward("status")
    project.write(".git/config", "[core")
    [stands] = project.json("status")["projects"]
    assert [row["user"] for row in (*stands["tasks"], *stands["notes"])] == ["", ""]
    assert "bad config" in stands["problems"][0]
    assert "bad config" in project.onward("resume").stdout


def test_only_a_person_hears_which_excluded_folder_is_misspelt(project, monkeypatch):
    Path(config_path()).parent.mkdir(parents=True, exist_ok=True)
    Path(config_path()).write_text('exclude = ["~/zanzibar-merger"]\n')
    assert "zanzibar" in str(project.json("status"))
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "zanzibar" not in str(project.json("status"))
