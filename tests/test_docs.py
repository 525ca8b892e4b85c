"""The manual says what the product does."""

import json
import os
import re
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

import onward
from onward.model.record import fields
from onward.project.config import Config, load_config
from onward.project.root import find_project
from tests.making import snapshot
from tests.support import SCRIPTS, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def without_particulars(briefing):
    """A briefing less its random ids, its ages and the path to the command."""
    briefing = re.sub(
        r"(?<=\[)\w+(?=\])|(?<=--session )\w+|\S+(?=onward save)|just now|\d+ min( ago)?", "", briefing
    )
    return briefing[briefing.index("<onward-briefing>") :].strip()


def test_the_command_reference_is_current():
    generated = run(sys.executable, ROOT / "scripts/command_reference.py", cwd=ROOT).stdout
    assert generated == (ROOT / "docs/commands.md").read_text(encoding="utf-8"), "run `make docs`"


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_readmes_commands_run(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    scripts = [block for block in blocks("README.md", "sh") if block.startswith("onward ")]
    assert len(scripts) == 2
    printed = run("sh", "-ec", "\n".join(scripts), cwd=repo).stdout
    assert "valkey" in printed.partition("a dive into")[2]


def test_the_readmes_briefing_is_what_make_try_prints():
    printed = run(sys.executable, ROOT / "scripts/try.py", cwd=ROOT).stdout
    assert without_particulars(printed) == without_particulars(blocks("README.md", "text")[0])


def test_trying_an_existing_project_writes_nothing(project):
    onward.save("Where we were", project=project)
    project.commit()
    before = snapshot(project)
    assert "Where we were" in run(sys.executable, ROOT / "scripts/try.py", project.path, cwd=ROOT).stdout
    assert snapshot(project) == before


def test_the_api_example_runs_and_every_name_is_documented(repo):
    (example,) = blocks("docs/integrations.md", "python")
    assert "<onward-briefing>" in run(sys.executable, "-c", example, cwd=repo).stdout
    page = (ROOT / "docs/integrations.md").read_text(encoding="utf-8")
    assert all(name in page and callable(getattr(onward, name)) for name in onward.__all__)


def test_the_documented_settings_are_all_of_them_at_their_defaults(project):
    (text,) = blocks("docs/configuration.md", "toml")
    project.write(".git/onward/config.toml", text)
    defaults = json.loads(json.dumps(fields(Config())))
    del defaults["warnings"]  # not a setting
    assert vars(load_config(find_project(project))) == defaults | {"has_budget": True}


def test_the_documented_formats_are_read(project):
    stored, draft = blocks("docs/formats.md", "json")
    jsonschema.validate(json.loads(stored), json.loads((files("onward") / "handoff.schema.json").read_text()))
    for text in (draft, *blocks("docs/formats.md", "text")):
        assert (
            "a note, 1 active task, 1 blocked task"
            in project.onward("save", "--from", "-", stdin=text).stdout
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_changelog_opens_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert re.search(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))[1] == version
