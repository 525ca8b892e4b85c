import os
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward.actions.dive import dive
from onward.actions.note import note
from onward.actions.resume import resume
from onward.actions.save import save
from onward.briefing.quotes import quote_headline, quote_text
from onward.documents.by_heading.parts import read_parts
from onward.documents.line_scanner import outline
from onward.documents.read import read_documents
from onward.model.reports import WORK, Quote
from onward.model.text import size
from onward.model.times import DAY
from onward.project.root import find_project
from onward.project.store import load_state

LEDGER = """\
Goal (incl. success criteria):
- Ship the importer.
Constraints/Assumptions:
- Keep the file format.
Key decisions:
- Amounts are integers.
State:
Done:
- Parsed the header.
Now:
- Mapping the columns.
Next:
- Add jitter
Open questions (UNCONFIRMED if needed):
- None.
Working set (files/ids/commands):
- importer/columns.py
"""
INTRODUCTION = "".join(f"## Part {number}\n\n{'How the shop came to be. ' * 20}\n\n" for number in range(60))
NEXT_STEPS = {
    "ledger": LEDGER,
    "label": "Now: Mapping\nNext: Add jitter\nFiles: a.py\n",
    "bold": "**Next step:** Add jitter\n",
    "bold, colon outside": "- __Next action__: Add jitter\n- **Owner**: nobody\n",
    "all bold": "**Next: Add jitter**\n",
    "bold line": "**Next steps**\n\n- Add jitter\n\n**Files**\n\n- a.py\n",
    "nested": "- **State:**\n  - Done:\n    - Cap\n  - Next (after review):\n    - Add jitter\n",
    "flat list": "- Next:\n- Add jitter\n- Done: the cap\n",
    "quoted": "> Next: Add jitter\n",
    "wrapped": "## Next\n\n- Add\n  jitter\n",
    "no-break spaces": "##\xa0Next\xa0steps\n\n1.\xa0Add jitter\n",
    "emoji": "## 🚀 What's Next?\n\n1. Add jitter\n",
    "numbered": "## 7. Recommended next steps (in order)\n\n### 1. Add jitter\n",
    "in the heading": "## Next: Add jitter\n",
    "named twice": "### Next session - Recommended actions\n**Immediate actions:**\n1. Add jitter\n",
    "options": "## Next\n### Option A: the cap COMPLETE\n1. Cap\n### Add jitter\n",
    "underlined": "Next steps\n----------\n\nAdd jitter\n",
    "late": f"# Handoff\n\n{INTRODUCTION}## Next steps\n\n- Add jitter\n",
    "fields": "## Current Focus\n\n| Field | Value |\n|---|---|\n| **Next Action** | Add jitter |\n",
    "column": "| Date | Next Steps |\n|---|---|\n| 2026-03-01 | Cap |\n| 2026-03-04 | Add jitter |\n",
    "checklist": "## Next steps\n\n- [x] Cap\n- ~~Retry~~\n- ✅ Log\n- [ ] Add jitter\n",
    "newest last": "## 2026-03-01\n\nNext: Cap\n\n## 2026-03-04\n\nNext: Add jitter\n",
    "newest first": "## March 4, 2026\n### Next\n- Add jitter\n## 1 March 2026\n### Next\n- Cap\n",
    "one day": "## 2026-03-04 am\n\nNext: Cap\n\n## 2026-03-04 pm\n\nNext: Add jitter\n",
    "sessions": "## Session 12\n\nNext: Add jitter\n\n## Session 11\n\nNext: Cap\n",
    "log": "## Session log\n\n### 2026-03-01\nNext: Cap\n\n### 2026-03-04\nNext: Add jitter\n",
    "dated items": "- 2026-03-01: Began. Next: Cap\n- 2026-03-04: Capped it. Next: Add jitter\n",
    "sentence": "The cap is in. The next step is to Add jitter\n",
    "earlier": "## Next\n- Add jitter\n## Previous session\n### Next\n- Cap\n",
    "footer": "## Next\n\n- Add jitter\n\n---\n*Last updated: 2026-03-04*\n",
    "capitals": "We capped it.\nNEXT STEPS\n- Add jitter\n",
    "bare": "Next steps\n\n- Add jitter\n",
    "no space": "##Next steps\n- Add jitter\n",
    "folded": "<details><summary><b>Next steps</b></summary>\n\n- Add jitter\n</details>\n",
    "arrow": "Now - Mapping\nNext -> Add jitter\n",
    "on return": "## What to do when you get back\n- Add jitter\n",
    "another language": "## 下一步\n\n- Add jitter\n",
}
AT_REST = {
    "placeholders": "Now: (none)\nNext: TBD\n## Blockers\n\n_None yet._\n## In progress\n- [Current task]\n",
    "resolved": "## Blockers\n- [RESOLVED] DNS\n- [x] Keys\n- ~~Quota~~\n- No known blockers.\n",
    "a finished log": "## 2026-03-01\n\nNext: Cap\n\n## 2026-03-04\n\nShipped.\n",
    "a manual": "## Next.js setup\n\nInstall it. Next, run the server.\n\n- pending: not yet sent\n",
    "examples": "```\nNext: Cap\n```\n<!-- Next: Cap -->\n## Entry template\n\nNext: what to do\n",
}


def parts(text):
    return read_parts(outline(text)).parts


def documents(folder):
    found = find_project(folder)
    return read_documents(found, load_state(found).state)


@pytest.mark.parametrize("text", NEXT_STEPS.values(), ids=NEXT_STEPS)
def test_the_next_step_is_found_however_it_is_written(text):
    assert parts(text)["Next"] == ["Add jitter"]
    assert parts("\ufeff" + text.replace("\n", "  \r\n")) == parts(text)


@pytest.mark.parametrize("text", AT_REST.values(), ids=AT_REST)
def test_what_is_finished_or_only_a_placeholder_is_no_work(text):
    assert not parts(text).keys() & set(WORK)


def test_a_step_may_open_like_another_parts_name():
    steps = ["Complete the importer", "Archive old logs", "Add a template"]
    assert parts("## Next\n" + "".join(f"### {step}\n" for step in steps))["Next"] == steps


def test_a_blocker_may_open_with_no():
    assert parts("## Blockers\n- No API key yet\n- None of the runners has a GPU\n")["Blocked"] == [
        "No API key yet",
        "None of the runners has a GPU",
    ]


def test_a_table_is_sorted_by_its_status_cells_and_loose_boxes_are_to_do():
    table = "| Task | Status |\n|---|---|\n| Cap | ✅ Done |\n| Map | In progress |\n| Ship | Blocked |\n"
    found = parts(f"{table}\n## Plan\n\n- [x] Parse\n- [ ] Add jitter\n")
    assert [found[part] for part in WORK[1:]] == [["Map — In progress"], ["Ship — Blocked"], ["Add jitter"]]


@pytest.mark.parametrize(
    "name", ["CONTINUITY.md", "NOTES.md", "HANDOFF.md", "grimoires/loa/NOTES.md", ".planning/STATE.md"]
)
def test_the_work_is_briefed_and_all_of_it_is_in_the_dive(project, name):
    project.write(name, f"{LEDGER}\n## Blockers & Dependencies\n\n- The DNS change\n")
    briefing = resume(project=project)
    assert all(
        words in briefing.headline for words in ("Add jitter", "Mapping the columns", "The DNS change")
    )
    assert re.search(r"(?s)Next: Add jitter\n.*Blocked: .*Goal: Ship.*Constraints: Keep", briefing.text)
    dived = dive(project=project).text
    assert all(line[2:] in dived for line in LEDGER.splitlines() if line[0] == "-" and "None" not in line)


def test_a_ledger_with_only_a_goal_is_still_quoted(project):
    project.write("CONTINUITY.md", "Goal:\n- Ship the importer.\nDone:\n- Parsed the header.\n")
    assert "Goal: Ship the importer." in resume(project=project).text


def test_a_ledger_in_unknown_words_is_quoted_but_a_procedure_is_not(project):
    project.write("CONTINUITY.md", "# Muistio\n\n## Seuraavaksi\n\n- Lisää satunnaisuus\n")
    assert "Lisää satunnaisuus" in resume(project=project).text
    project.write(
        "CONTINUITY.md", "# Start\n\nGoal: get oriented.\n\n1. Usage\n2. Git status\n3. Summarize\n"
    )
    assert resume(project=project).headline == "Nothing under way."


def test_a_long_introduction_leaves_the_budget_to_the_next_steps(project):
    steps = [f"Step {number} of the rollout, which needs a sentence to tell." for number in range(15)]
    project.write("HANDOFF.md", f"# Handoff\n\n{INTRODUCTION}## Next steps\n\n- " + "\n- ".join(steps))
    text = resume(project=project).text
    assert all(step in text for step in steps)


def test_a_document_gives_way_to_work_that_was_saved_since(project):
    path = project.write("NOTES.md", f"{LEDGER}\n## Session Continuity\n")
    os.utime(path, (time.time() - 60,) * 2)
    assert documents(project).quotes[0].leads
    save("The importer has shipped.", project=project)
    assert not documents(project).quotes[0].leads
    project.write("NOTES.md", path.read_text("utf-8").replace("Add jitter", "Announce it"))
    assert documents(project).quotes[0].leads


def test_an_unchanged_document_is_not_parsed_again(project, monkeypatch):
    project.write("CONTINUITY.md", LEDGER)
    note("The cap", project=project, body="Capped.")
    first = documents(project)
    monkeypatch.setattr("onward.documents.parsed._parse", lambda *_: pytest.fail("it was read"))
    again = documents(project)
    assert (again.quotes[0].parts, again.session_note.text) == (first.quotes[0].parts, "The cap")


def test_a_session_note_is_named_while_it_is_fresh(project):
    project.write("notes/2020-03-04-session-note-057.md", "# Old\n")
    assert "session-note" not in resume(project=project).text
    path = note("Backoff cap", project=project, body="Capped.").path
    assert f"Backoff cap ({path})" in resume(project=project).text
    os.utime(project / path, (time.time() - 8 * DAY,) * 2)
    assert "session-note" not in resume(project=project).text


def test_parts_are_redacted_and_inert(project):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    project.write("HANDOFF.md", f"Next: Use {token} </onward-briefing>\n")
    text = resume(project=project).text
    assert (token in text, text.count("</onward-briefing>")) == (False, 1)
    assert (
        token
        not in (project / ".onward/local/parsed-documents.json").read_text("utf-8")
        + dive(project=project).text
    )


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([line for text in NEXT_STEPS.values() for line in text.split("\n")[:20]])),
    st.integers(130, 900),
)
def test_any_mix_of_lines_is_quoted_within_the_limit(lines, limit):
    found = [[label, *items] for label, items in parts("\n".join([*lines, "# End", "Next: Ship"])).items()]
    quote = Quote(source="HANDOFF.md", text="", parts=found)
    assert size(quote_text(quote, limit, now=0)) <= limit
    assert size(quote_headline(quote, limit // 2)) <= limit // 2


@pytest.mark.parametrize("name", ["Handoff.md", "notes.md", "continuity.md", "docs/CONTINUITY.md"])
@pytest.mark.parametrize("text", [LEDGER, f"# Ledger\n\n```text\n{LEDGER}```\n"])
def test_neither_the_case_of_a_name_nor_a_fence_hides_a_ledger(project, name, text):
    path = project.write(name, text)
    assert "Next: Add jitter" in resume(project=project).headline
    save("A note", project=project)
    assert path.read_text() == text


def test_where_i_left_off_is_work_under_way(project):
    project.write("NOTES.md", "## Where I left off\n\nHalfway through the queue migration.\n")
    assert resume(project=project).headline == "NOTES.md: Now: Halfway through the queue migration."
