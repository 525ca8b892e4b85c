"""Whatever a file, a note or a turn holds can be read back from its page, and stays text."""

import re
from html.parser import HTMLParser
from types import SimpleNamespace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onward.actions.view.page import paging
from onward.index.browse import ShownTurn
from onward.model.handoff import Handoff
from onward.project.root import find_project
from onward.site.build import build
from onward.site.choices import load_choices
from onward.site.sources import Sources, plan_rooms
from onward.site.viewer.history import History
from onward.site.viewer.render import fill
from tests.site.busy import HOSTILE
from tests.site.sample import LOOKS_LIKE_MARKUP
from tests.support import Folder

SIGNS = [
    "\n",
    "\n\n",
    "  ",
    "\t",
    "`",
    "```",
    "**",
    "# ",
    "&amp;",
    "<!--",
    "\u202e",
    "\u200b",
    "e\u0301",
    "\x1b",
]
PIECES = st.sampled_from([*HOSTILE.split(), *LOOKS_LIKE_MARKUP, *SIGNS])
CHARACTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")
TEXTS = st.lists(PIECES | CHARACTERS, min_size=1, max_size=25).map("".join)


class Page(HTMLParser):
    """The text of each `p` and `pre` of a page."""

    def __init__(self, content):
        super().__init__()
        self.texts, self.is_inside = [], False
        self.feed(content.decode().partition("<main")[2])

    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img", "iframe")
        assert not any(
            name.startswith("on") or re.match("javascript", value or "") for name, value in attributes
        )
        if tag in ("p", "pre"):
            self.texts.append("")
            self.is_inside = True

    def handle_endtag(self, tag):
        self.is_inside &= tag not in ("p", "pre")

    def handle_data(self, data):
        if self.is_inside:
            self.texts[-1] += data


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=TEXTS)
def test_a_mirrored_file(tmp_path, text):
    files = mirrored(tmp_path, text.encode())
    assert files["artifacts/any.onward.txt"] == text.encode()
    assert f"\n{text}" in Page(files["artifacts/any.html"]).texts  # a browser drops that line end


def mirrored(tmp_path, content):
    folder = Folder(tmp_path / "shop")
    folder.write("artifacts/any.md", content)
    project = find_project(folder)
    sources, choices = Sources(project), load_choices(project)
    return build(sources, choices, plan_rooms(sources, choices)).files


def test_only_the_line_ends_that_git_changes_differ_in_the_exact_text(tmp_path):
    files = mirrored(tmp_path, b"\xef\xbb\xbf# Rules\r\n\r\nNever\rpush\r\n")
    assert files["artifacts/any.onward.txt"] == b"# Rules\n\nNever\rpush\n"
    assert b'data-invisible="U+000D"' in files["artifacts/any.html"]


def test_a_footnotes_arrow_is_not_marked_as_invisible(tmp_path):
    page = mirrored(tmp_path, b"Wait[^1]\n\n[^1]: For DNS\n")["artifacts/any.html"]
    assert (b"footnote-backref" in page, b"data-invisible" in page) == (True, False)


def viewer_page(template, **values):
    return Page(fill(template, "now/any.html", project="shop", words="", terms=["script", "é"], **values))


@settings(max_examples=60)
@given(TEXTS, st.sampled_from(["user", "agent", "plan"]))
def test_a_turn(text, role):
    session = SimpleNamespace(id="a", title="", host="codex", branch="", timestamp=None, turns=1)
    opened = SimpleNamespace(session=session, reply=None, parent=None, subagents=(), page=paging(1, 50, 1))
    turn = ShownTurn(number=1, role=role, timestamp=None, text=text, is_cut=False)
    page = viewer_page("session.html", opened=opened, runs=[(False, [turn])], target=0, digest=(), reopen="")
    assert text in page.texts


@settings(max_examples=60)
@given(TEXTS)
def test_a_note(text):
    handoff = Handoff(id="20260304T091500Z-k3f9x2m8", timestamp="2026-03-04T09:15:00Z", order=0, summary=text)
    assert text in viewer_page("handoff.html", entry=History([handoff]).entries[0], undoing=None).texts
