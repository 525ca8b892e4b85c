"""Reading and editing the Session Continuity table."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from onward.checks import repair
from onward.documents import line_scanner
from onward.documents.table import add_rows, read_continuity, remove_rows
from onward.documents.written_times import read_timestamp
from onward.model.state import Note
from tests.support import FIXTURES

CASES = sorted((FIXTURES / "documents").glob("[0-9]*.md"))
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text.rstrip("\n"),
    "all at once": lambda text: "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
}
HEAD = "## Session Continuity\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
AWKWARD = [
    "|",
    "\\",
    "\\|",
    "\n",
    "\r",
    "\u2028",
    "## ",
    "```",
    "`",
    "<!--",
    "-->",
    "<b>",
    "<<<<<<< ",
    " ",
    "é",
    "x",
]
awkward_text = st.lists(st.sampled_from(AWKWARD)).map(lambda parts: "a" + "".join(parts))
LINES = [
    *("", "", "Stopped at: margins", "- a bullet", "### Active Context", "---", "## Decisions", "a | b"),
    *("<!-- Key context to restore on next session -->", "```\n## Session Continuity\n```", "<!--\n# x\n-->"),
    *("| Timestamp | Agent | Summary |", "|---|---|---|", "| 2026-03-04 | planner | Split it. |"),
    *("| Date | Action |", "| Identifier | Purpose |\n|--|--|", "| [now] | setup | Begun. |", "Title\n====="),
    *("## Session Continuity (later)", "| 2026-05-12 | two cells |"),
]
documents = st.builds(
    lambda lines, how: SAVED_AS[how]("\n".join(["## Session Continuity", *lines, ""])),
    st.lists(st.sampled_from(LINES), max_size=9),
    st.sampled_from(list(SAVED_AS)),
)


def note(summary="Retry in the client.", suffix="k3f9x2m8", agent="implementer"):
    timestamp = "2026-08-01T09:15:00Z"
    return Note(id=f"20260801T091500Z-{suffix}", timestamp=timestamp, time=0, summary=summary, agent=agent)


def read(text):
    return [
        {"timestamp": row.timestamp, "agent": row.agent, "summary": row.summary}
        for row in read_continuity(text).rows
    ]


def summaries(text):
    return [row["summary"] for row in read(text)]


@pytest.mark.parametrize("how", SAVED_AS)
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_each_case_reads_right_and_survives_a_row(case, how):
    text = SAVED_AS[how](case.read_text("utf-8"))
    expected = json.loads(case.with_suffix(".expected.json").read_text("utf-8"))["rows"]
    assert read(text) == expected
    added = add_rows(text, [note()])
    assert [row for row in read(added) if row["summary"] != note().summary] == expected
    assert len(read(added)) == len(expected) + 1
    assert remove_rows(added, lambda row: row.handoff) == text


@given(documents, awkward_text, awkward_text)
@example("## Session Continuity\n| 2026-05-12 | two cells |\n", "a", "a")
def test_adding_rows_and_closing_them_gives_back_the_bytes(text, summary, agent):
    first, second = note(summary, agent=agent), note(suffix="22222222")
    added = add_rows(add_rows(text, [first]), [second])
    rows = read_continuity(added).rows
    assert sorted((row.handoff, row.edited) for row in rows if row.handoff) == [
        (second.id, False),
        (first.id, False),
    ]
    assert [row.id for row in rows if not row.handoff] == [row.id for row in read_continuity(text).rows]
    half = remove_rows(added, lambda row: row.handoff == first.id)
    assert remove_rows(half, lambda row: row.handoff == second.id) == text


@given(awkward_text, awkward_text)
@example("a```<b>`", "a")
def test_stored_text_stays_in_its_cell_when_rendered(summary, agent):
    text = add_rows(HEAD, [note(summary, agent=agent)]) + "\n## After\n"
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert (page.count("<td>"), page.count("<h2>")) == (3, 2)
    assert "<b>" not in page


@given(documents)
def test_hash_headings_are_those_that_a_commonmark_parser_finds(text):
    outline = line_scanner.outline(text)
    tokens = MarkdownIt("commonmark").parse(text.removeprefix("\ufeff"))
    theirs = [token.map[0] for token in tokens if token.type == "heading_open" and "#" in token.markup]
    assert [one.line for one in outline.headings if outline.lines[one.line].startswith("#")] == theirs


@given(documents)
@example("## Session Continuity\n| [now] | setup | Begun. |\n| Date | Action |\n")
def test_a_repaired_table_has_no_drift_and_all_its_rows(text):
    text = add_rows(text, [note()])
    repaired = repair.repair_headers(text)
    assert list(repair.header_drift(read_continuity(repaired))) == []
    assert all(
        after.startswith(before) for before, after in zip(summaries(text), summaries(repaired), strict=True)
    )
    assert [row.edited for row in read_continuity(repaired).rows if row.handoff] == [False]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("| 2026-03-04 | a | one |\n\n\n| 2026-03-05 | a | two |\n", ["one", "two"]),
        ("| 2026-03-04 | a | run `x | y` first |\n", ["run `x | y` first"]),
        ("| 2026-03-04 | a | no closing pipe\n2026-03-05 | a | no pipes\n", ["no closing pipe", "no pipes"]),
        ("| 2026-03-04 | a | one |\nProse right below, with a | in it.\n", ["one"]),
        ("<!--\n| 2026-03-04 | a | hidden |\n-->\n| 2026-03-05 | a | shown |\n", ["shown"]),
        ("\n| Timestamp | Agent | Decision |\n| 2026-03-04 | a | other table |\n", []),
        ("\n| Name | Purpose | Seen |\n|--|--|--|\n| 2026-03-04 | a | other table |\n", []),
        ("| 2026-03-04 | a | form\x0cfeed and\u2028separator |\n", ["form\x0cfeed and\u2028separator"]),
    ],
)
def test_what_counts_as_a_row(body, expected):
    assert summaries(HEAD + body) == expected


@pytest.mark.parametrize(
    "heading", ["# SESSION CONTINUITY #", "Session Continuity\n---", "## 🔄 Session continuity"]
)
def test_heading_spellings(heading):
    assert summaries(f"{heading}\n| Date | Summary |\n| 2026-03-04 | one |\n") == ["one"]


@pytest.mark.parametrize(
    ("written", "timestamp"),
    [
        ("2026-03-04T09:15:00+02:00", "2026-03-04T09:15:00+02:00"),
        ("2026-03-04T09:15:00-0500", "2026-03-04T09:15:00-05:00"),
        ("2026-03-04T09:15-10:30Z", "2026-03-04T09:15:00Z"),
        ("2026-03-04 09:15-10:40", "2026-03-04T09:15:00"),
        ("2026-03-04 09:15 UTC", "2026-03-04T09:15:00Z"),
        ("**2026/3/4** ", "2026-03-04"),
        ("2026-03-04 2:05 pm", "2026-03-04T14:05:00"),
        ("2026-03-04T25:00Z", "2026-03-04"),
        ("2026-03-04\xa009:15", "2026-03-04T09:15:00"),
        ("2026-02-30", None),
        ("03/04/2026", None),
        ("0000-01-01", None),
    ],
)
def test_timestamps_keep_what_was_written(written, timestamp):
    assert read_timestamp(written)[0] == timestamp


def test_a_table_that_runs_newest_first_gets_the_row_on_top():
    text = (FIXTURES / "documents/04-newest-first-dash-agent.md").read_text("utf-8")
    assert summaries(add_rows(text, [note()]))[0] == note().summary


def test_a_formatter_is_no_hand_edit_but_a_changed_word_is():
    text = add_rows(HEAD, [note("Retry *only* reads.")])
    assert not read_continuity(text.replace("*only*", "_only_").replace(" | ", "   |  ")).rows[0].edited
    assert read_continuity(text.replace("reads", "writes")).rows[0].edited


def test_a_table_that_we_added_stays_while_someone_else_has_a_row_in_it():
    added = add_rows("## Session Continuity\n", [note()]) + "| 2026-08-02 | reviewer | Mine. |\n"
    assert summaries(remove_rows(added, lambda row: row.handoff)) == ["Mine."]


@pytest.mark.parametrize(
    ("line", "text", "box"),
    [("- one", "one", ""), ("  12) two\r\n", "two", ""), ("* [X] done", "done", "x"), ("• [ ]", "", " ")],
)
def test_bullets(line, text, box):
    assert line_scanner.bullet(line) == line_scanner.Bullet(text=text, box=box)


def test_a_fence_ends_only_at_one_as_long_and_of_its_own_kind():
    outline = line_scanner.outline("````md\n```\n~~~~\n# no\n````\n```a``` b\n# yes\n~~~\n")
    assert (sorted(outline.fences), [one.title for one in outline.headings]) == ([0, 4, 7], ["yes"])
