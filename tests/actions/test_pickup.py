import os
import shlex
import shutil
import subprocess
import time

import pytest

from onward.model.ids import unsaved_id
from tests.actions.test_status import cut_off
from tests.support import ONWARD, Folder
from tests.transcripts import Claude

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def hosts(tmp_path, monkeypatch):
    """Programs that say how they were started. The real hosts are in tests/real_hosts."""
    folder = Folder(tmp_path / "bin")
    for name in ("claude", "codex"):
        folder.write(name, f'#!/bin/sh\necho "{name} in $(pwd): $*"\n').chmod(0o755)
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder.path))
    return folder


def test_the_latest_unfinished_session_reopens_in_its_own_folder(project):
    cut_off(project, "Rename the exporter everywhere.", minutes=90)
    latest = cut_off(web := Folder(project / "it's web"))
    assert project.onward("pickup").stdout == f"claude in {web.path}: --resume {latest.session}\n"
    line = project.onward("pickup", "--print").stdout.strip()
    assert shlex.split(line) == ["cd", str(web.path), "&&", "claude", "--resume", latest.session]
    assert project.json("show", latest.session)["reopen"] == line
    assert f"To reopen it: {line}\n" in project.onward("show", latest.session).stdout


def test_another_host_is_pointed_at_the_digest_and_given_no_recovered_text(project):
    session = cut_off(project, "Cap the backoff; $(touch zanzibar) too.").session
    started = project.onward("pickup", "--in", "codex").stdout
    assert started.startswith(f"codex in {project.path}: ")
    assert f"show {unsaved_id('claude-code', session)}" in started
    assert "zanzibar" not in started


def test_a_terminal_chooses_among_several(project):
    older = cut_off(project, "Rename the exporter everywhere.", minutes=90)
    cut_off(project)
    keyboard, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([ONWARD, "pickup"], cwd=project, **streams):
        os.close(terminal)
        os.write(keyboard, b"2\n")
        shown = b""
        while b"claude in" not in shown:
            shown += os.read(keyboard, 4096)
    assert b"2. Rename the exporter" in shown
    assert older.session.encode() in shown


def test_each_obstacle_gets_a_sentence_with_the_way_forward(project, hosts):
    def refusal(*arguments):
        (line,) = project.onward("pickup", *arguments, status=1).stderr.splitlines()
        return line

    assert "onward sessions" in refusal()
    assert "onward sessions" in refusal("zzzzz")
    transcript = cut_off(web := Folder(project / "web"))
    project.onward("resume")
    assert "not installed" in refusal("--in", "gemini-cli")
    web.path.rmdir()
    assert "which is gone" in refusal()
    transcript.path.unlink()
    assert "--in HOST" in refusal(transcript.session)
    assert project.onward("pickup", transcript.session, "--in", "codex").stdout.startswith("codex in")


def test_the_list_of_sessions_does_not_advise_a_folder_that_is_gone(project):
    cut_off(web := Folder(project / "web"))
    assert f"`cd {web.path} && claude" in project.onward("sessions").stdout
    web.path.rmdir()
    advice = project.onward("sessions").stdout.splitlines()[-1]
    assert advice == "  The newest one's folder is gone. Carry any on with `onward pickup ID --in HOST`."


@pytest.mark.parametrize(
    ("tokens", "hours", "is_offered"), [(180_000, 3, True), (180_000, 0.2, False), (20_000, 3, False)]
)
def test_a_fresh_start_is_offered_for_a_large_cold_context(project, tokens, hours, is_offered):
    session = Claude(project, at=time.time() - hours * 3600).asks("Cap the backoff.").edits("client.py")
    reply = {"id": "msg_1", "model": "m", "usage": {"input_tokens": tokens, "output_tokens": 9}}
    session.add("assistant", [{"type": "text", "text": "Half done."}], reply)
    said = project.onward("pickup", session.id, "--print")
    assert f"claude --resume {session.id}" in said.stdout
    assert ("about 180,000 tokens" in said.stderr and "--in claude-code" in said.stderr) == is_offered
