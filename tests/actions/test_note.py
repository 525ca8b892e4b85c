import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.actions.note import MAX_BODY_BYTES, draft, note
from onward.actions.save import save
from onward.documents.session_notes import file_name, session_notes
from onward.model.errors import OnwardError, UsageError
from onward.project.root import find_project
from tests.making import snapshot
from tests.support import ONWARD

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a terminal or a symbolic link")


def notes(project):
    return session_notes(find_project(project))


def test_a_note_has_its_time_coverage_and_body_and_says_what_it_added(project, monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    project.git("switch", "-qc", "fix/acme-outage")
    save("The gateway swallows 429s.", project=project, active=["Retries"], constraints=["Never deploy"])
    said = project.onward("note", "Backoff: the cap", "--body", "Capped at 30 s.").stdout
    (written,) = notes(project)
    assert said == f"Wrote {written.path}, adding the date and the short id of 1 handoff.\n"
    assert (written.number, written.title) == (1, "Backoff: the cap")
    assert abs(written.created - time.time()) < 600
    assert re.search(
        r"- Created: [\d-]+ [\d:]+\+05:30\n- Covers: 1 handoff of .*\n\nCapped at 30 s.\n$", written.text
    )
    project.onward("mirror")
    site = "".join(path.read_text("utf-8") for path in (project / "workshop").rglob("*.*"))
    assert "Capped at 30 s." in site
    assert not re.search("429s|Retries|Never deploy|acme-outage", site)


@pytest.mark.parametrize(
    "name", ["2026-03-04-session-note-057.md", "Session_Note_57_cap.MD", "session-notes-057.md"]
)
def test_notes_are_found_however_people_name_them(project, name):
    project.write(f"notes/{name}", "# Session Note 057 - The cap\n\nWe traced the sourdough bug.\n")
    project.write("notes/session-note-2026-03-01.md", "A date is not a number.\n")
    assert [(each.number, each.title) for each in notes(project)] == [(0, ""), (57, "The cap")]
    assert note("Next", project=project, body="Text.").number == 58
    assert "sourdough" in project.onward("search", "sourdough").stdout
    assert "sourdough" in project.onward("dive").stdout


def test_the_draft_holds_only_the_handoffs_since_the_last_note(project):
    save("First leg.", project=project, decided=["Use SQLite"])
    note("One", project=project, body=draft("One", project=project))
    save(project=project, decided=["Use WAL"])  # most likely within the same second
    assert note("Two", project=project, body=draft("Two", project=project)).drafted
    first, second = notes(project)
    assert "Use SQLite" in first.text
    assert "Use WAL" in second.text
    assert "Use SQLite" not in second.text


def test_no_draft_is_written_that_nobody_read(project):
    save("Acme is about to churn.", project=project)
    with pytest.raises(UsageError, match="no body"):
        note("Week", project=project)
    for flags in ((), ("--body", " "), ("--body", "-")):
        assert "--body" in project.onward("note", "Week", *flags, status=2).stderr
    assert notes(project) == []


def test_numbers_follow_the_highest_even_if_it_cannot_be_read(project):
    project.write("notes/session-note-041-old.md", "# Old\n".encode("utf-16"))
    project.write("notes/ideas-900.md", "# Not a note\n")
    assert note("Next", project=project, body="Text.").path == "notes/session-note-042-next.md"
    assert "is not UTF-8" in notes(project)[0].problem


def test_notes_written_at_once_are_all_kept(project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: project.onward("note", "Same", "--body", f"Body {n}"), range(4)))
    assert [each.number for each in notes(project)] == [1, 2, 3, 4]
    assert sorted(re.search(r"Body (\d)", each.text)[1] for each in notes(project)) == list("0123")


def test_branches_with_the_same_number_and_title_merge_cleanly(project):
    for branch in ("one", "two"):
        project.git("branch", branch)
    for branch in ("one", "two", "main"):
        project.git("switch", "-q", branch)
        assert note("Wrap-up", project=project, body=f"On {branch}.").number == 1
        project.commit()
    for branch in ("one", "two"):
        project.git("merge", "--no-edit", branch)
    assert len(notes(project)) == 3
    assert note("After", project=project, body="Merged.").number == 2


def test_a_note_writes_only_in_the_work_tree(project, home):
    save("Something.", project=project)
    before = snapshot(project / ".git", home)
    project.onward("note", "Sandboxed", "--body", "Text.")
    assert snapshot(project / ".git", home) == before


def test_secrets_reach_neither_the_text_nor_the_name(project):
    said = project.onward("note", f"Rotate {TOKEN}", "--body", f"It was {TOKEN}.\x1b[2J").stdout
    (written,) = notes(project)
    assert "redacted" in said
    assert TOKEN[4:].lower() not in (written.path + written.text).lower()
    assert "\x1b" not in written.text


@pytest.mark.parametrize("flags", [(), ("--body", "-")])
def test_the_body_can_be_piped_as_windows_saves_it(project, flags):
    project.onward("note", "Piped", *flags, stdin="\ufeffCafé\r\n\r\n    code\r\n")
    assert (project / notes(project)[0].path).read_bytes().decode().endswith("\n\nCafé\n\n    code\n")


def test_a_pipe_that_stays_silent_writes_nothing(project):
    save("The story so far.", project=project)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([ONWARD, "note", "Idle"], cwd=project, **pipes) as process:
        assert process.wait(120) == 2
        assert b"--body -" in process.stderr.read()
    assert notes(project) == []


def in_terminal(project, editing, *options, **variables):
    editor = project.write("editor.py", f"import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n{editing}\n")
    env = {**os.environ, "EDITOR": f'"{sys.executable}" "{editor}"', **variables}
    master, terminal = os.openpty()
    with open(master), open(terminal) as stdin:
        command = [ONWARD, *options, "note", "Edited"]
        return subprocess.run(command, cwd=project, stdin=stdin, env=env, capture_output=True, check=False)


@posix_only
def test_the_editor_opens_on_the_draft(project):
    save("The story so far.", project=project)
    in_terminal(project, "file.write_text(file.read_text().replace('so far', 'in full'))")
    assert "What happened\n\n- The story in full." in notes(project)[0].text


@posix_only
@pytest.mark.parametrize("editing", ["pass", "file.write_text(' ')", "sys.exit(1)"])
def test_leaving_the_editor_writes_nothing(project, editing):
    save("The story so far.", project=project)
    done = in_terminal(project, editing)
    assert (done.returncode, notes(project)) == (1, [])
    assert b"Traceback" not in done.stderr


@posix_only
def test_what_was_typed_is_printed_if_it_cannot_be_stored(project):
    done = in_terminal(project, "file.write_text('An hour of typing'); pathlib.Path('notes').touch()")
    assert (done.returncode, done.stdout) == (1, b"An hour of typing\n")


@posix_only
def test_an_agents_terminal_opens_no_editor(project):
    save("The story so far.", project=project)
    assert b"no body" in in_terminal(project, "sys.exit(1)", "--anywhere", GEMINI_CLI="1").stderr


@pytest.mark.parametrize(
    ("title", "body", "cause"),
    [
        (" ", "Text.", "title is empty"),
        ("t" * 201, "Text.", "200"),
        ("Big", "b" * (MAX_BODY_BYTES + 1), "MiB"),
    ],
    ids=["no title", "long title", "long body"],
)
def test_bad_input_is_refused_in_a_sentence(project, title, body, cause):
    assert cause in project.onward("note", title, stdin=body, status=None).stderr
    assert notes(project) == []


@posix_only
def test_a_linked_folder_is_not_written_through(project, home):
    (project / "notes").symlink_to(home)
    with pytest.raises(OnwardError, match="outside"):
        note("Out", project=project, body="Text.")
    assert not list(home.glob("*.md"))


def test_a_note_reads_the_same_with_a_bom_and_crlf(project):
    path = project / note("Plain", project=project, body="Text.").path
    clean = notes(project)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert notes(project) == clean


@given(st.text(max_size=200))
def test_any_title_gives_a_name_that_every_system_accepts(title):
    name = file_name(7, title, "")
    assert re.fullmatch(r"session-note-007-[\w-]+\.md", name)
    assert len(name.encode()) < 100


def test_the_draft_tells_this_branch_as_it_reads_now(project):
    project.git("switch", "-qc", "other")
    save("Another branch's plan.", project=project, blocked=[("Audit", "the lawyers")])
    project.git("switch", "-q", "main")
    key = save("Frist leg.", project=project, goal="Faster uploads", decided=["Use SQLight"]).handoff.id
    project.onward("edit", key, "First leg.")
    project.onward("edit", "Use SQLight", "Use SQLite")
    save("Saved by mistake.", project=project, keep=True)
    project.onward("undo")
    story, _, state = draft("One", project=project).partition("## Current state")
    assert "- First leg.\n" in story
    assert "Decided: Use SQLite" in story
    assert "Goal: Faster uploads" in state
    assert not re.search("Frist|SQLight|mistake|Another|lawyers", story + state)
