"""Fuzz the readers and editors of the table and the history, and quoting. Needs atheris.

python fuzz/fuzz_documents.py -max_total_time=120 CORPUS_FOLDER tests/fixtures/documents
"""

import sys

import atheris

with atheris.instrument_imports():
    from onward.briefing.quotes import quote_line, quote_text
    from onward.checks import repair, rules
    from onward.documents import history, line_scanner
    from onward.documents.catalog import LETTER
    from onward.documents.quote import document_quote
    from onward.documents.table import (
        ADDED,
        HEADER,
        HINT,
        add_rows,
        read_continuity,
        remove_rows,
    )
    from onward.model.state import Note
    from onward.model.text import size

KEY = "20260801T091500Z-k3f9x2m8"
# Control bytes stand for whole lines, which a fuzzer would take long to spell.
LINES = (
    "## Session Continuity",
    *HEADER,
    HINT,
    "| 2026-03-04 | planner | Split it. |",
    "<<<<<<< HEAD",
    "||||||| base",
    "=======",
    ">>>>>>> other",
    "```",
    "## 2026-03-04 Entry",
    "## x <!-- onward 20260101T000000Z-a -->",
    "<!-- onward 20260101T000000Z-a ends -->",
    "## Next steps",
    "- **Blocked:** DNS",
    "- [ ] Cap it",
)
SHORTHAND = {code: f"{line}\n" for code, line in enumerate(LINES, start=0x10)}


def check_table(text, summary):
    continuity = read_continuity(text)
    if not continuity.sections or line_scanner.CONFLICT in continuity.outline.kinds or ADDED in text:
        return
    added = add_rows(text, [Note(id=KEY, timestamp="2026-08-01", time=0, summary=summary, agent=summary)])
    rows = read_continuity(added).rows
    assert [row.edited for row in rows if row.handoff == KEY] == [False]
    assert remove_rows(added, lambda row: row.handoff == KEY) == text
    repaired = repair.repair_headers(text)
    assert set("".join(cell for row in continuity.rows for cell in row.cells)) <= set(repaired)


def check_conflicts(text):
    outline = line_scanner.outline(text)
    kept = (line_scanner.TEXT, line_scanner.HEADING)
    words = {line.strip() for line, kind in zip(outline.lines, outline.kinds, strict=True) if kind in kept}
    resolved = repair.resolve_entries(text)
    assert all(line in resolved for line in words)
    summaries = {row.summary for row in read_continuity(text).rows}
    assert summaries <= {row.summary for row in read_continuity(repair.resolve_rows(text)).rows}


def check_quote(text):
    if quote := document_quote(line_scanner.outline(text), "HANDOFF.md", LETTER, modified=2e9):
        told = quote_text(quote, 300, now=0)
        assert size(told) <= 300
        assert all(line.startswith("  ") for line in told.split("\n")[1:])
        assert size(quote_line(quote, 100)) <= 100


def check_input(data):
    text, _, summary = data.decode(errors="replace").partition("\0")
    text = text.translate(SHORTHAND)
    check_table(text, f"a{summary}")
    check_conflicts(text)
    check_quote(text)
    lines = line_scanner.split_lines(text.removeprefix(line_scanner.BOM))
    history.other_entries(lines, list(history.own_entries(lines)))
    rules.summary_flaws(summary, 280)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check_input)
    atheris.Fuzz()
