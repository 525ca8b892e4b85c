import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward.actions.dive import dive
from onward.actions.note import note
from onward.actions.resume import resume
from onward.actions.save import save
from onward.briefing.quotes import quote_line, quote_text
from onward.documents.catalog import LETTER, PROSE
from onward.documents.line_scanner import outline
from onward.documents.quote import document_quote
from onward.documents.read import read_documents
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
# Each last line means the opposite without the words beside it.
QUALIFIED = {
    "## Do NOT\n- Run migrations": "Do NOT",
    "## Next\n\nWhatever you do, avoid these.\n\n- Run migrations": "avoid these",
    "## Next\n\n**Never:**\n\nRun migrations": "Never",
    "## Abandoned plan\n### Next steps\n1. Run migrations": "Abandoned plan",
    "## 禁止\n### Next\n- Run migrations": "禁止",
    "## Next\n- Rejected\n  - Run migrations": "Rejected",
    "## Next\n| Forbidden |\n|---|\n| Run migrations |": "Forbidden",
    "Never paste this:\n```\nRun migrations\n```": "Never paste",
    "<details><summary>Given up</summary>\n\n## Next\n- Run migrations\n</details>": "Given up",
    f"## Blockers\n- Run migrations first. {'It took a while. ' * 40}RESOLVED on Monday.": "RESOLVED",
    "## Blockers\n- Run migrations on the server\n  is what nobody may do": "nobody may",
    "## Next\nRun migrations on the\nserver: nobody ever should": "nobody ever",
}


def quoted(text, kind=LETTER):
    return document_quote(outline(text), "HANDOFF.md", kind, modified=2e9)


def documents(folder):
    found = find_project(folder)
    return read_documents(found, load_state(found).state)


@pytest.mark.parametrize("text", NEXT_STEPS.values(), ids=NEXT_STEPS)
def test_the_next_step_gets_room_however_it_is_written(text):
    told = quote_text(quoted(text), 300, now=0)
    assert "Add jitter" in told
    assert quoted("\ufeff" + text.replace("\n", "  \r\n")) == quoted(text)


@pytest.mark.parametrize(
    "name", ["newest last", "newest first", "sessions", "log", "dated items", "checklist"]
)
def test_earlier_entries_and_ticked_items_are_left_out(name):
    assert "Cap\n" not in quoted(NEXT_STEPS[name]).text + "\n"


@pytest.mark.parametrize("struck", ["1. ~~Cap~~ ✅ Done on Monday", "| ~~Cap~~ | Resolved |"])
def test_what_is_struck_out_leaves_its_room_to_open_work(struck):
    told = quoted(f"## Blockers\n\n| What | State |\n|---|---|\n| DNS | Waiting |\n{struck}\n").text
    assert ("DNS" in told, "Cap" in told) == (True, False)


def test_lines_that_each_open_with_a_mark_stay_apart():
    lines = ["## Now", "✅ Read the plan", "❌ Ran the migrations"]
    assert quoted("\n".join(lines)).text.split("\n") == lines


def test_a_deadline_is_not_the_newest_entry():
    assert "Add jitter" in quoted("# Log\n## 2026-03-04\n- Add jitter\n## Launch on 2099-01-01\n- Party").text


@pytest.mark.parametrize(("text", "qualifier"), QUALIFIED.items(), ids=QUALIFIED.values())
def test_nothing_is_quoted_without_what_qualifies_it(text, qualifier):
    quote = quoted(f"# Handoff\n\n## Now\n- Add jitter\n- Cap it\n\n## Other\n\n{text}\n")
    assert "Run migrations" in quote.text
    for limit in range(40, 900, 7):
        for told in (quote_text(quote, limit, now=0), quote_line(quote, limit)):
            assert "Run migrations" not in told or qualifier in told


def test_a_short_document_is_quoted_as_it_is_and_once(project):
    lines = ["# Handoff", "## Next steps", "- Match `src/**/*.ts`", "## Do NOT", "- Force-push main"]
    project.write("HANDOFF.md", "\n\n".join(lines))
    project.write("docs/HANDOFF.md", "\n".join(lines))
    text = resume(project=project).text
    assert "\n  ".join(["HANDOFF.md, just now:", *lines]) + "\n" in text
    assert text.count("Match") == 1


def test_a_status_file_with_only_placeholders_is_only_named():
    assert quoted("Now: (none)\nNext: TBD\n## Blockers\n\n_None yet._\n", PROSE).text == ""


def test_a_document_that_stopped_changing_shrinks_even_in_a_fresh_clone(project):
    steps = "".join(f"- Step {number} of the rollout, which needs a sentence.\n" for number in range(30))
    project.write("HANDOFF.md", f"## Next\n{steps}")
    assert "Step 29" in resume(project=project).text
    project.git("add", "HANDOFF.md")
    project.git("commit", "-qm", "Hand over", f"--date={int(time.time() - 40 * DAY)}")
    os.utime(project / "HANDOFF.md", (time.time() + 2,) * 2)
    text = resume(project=project).text
    assert "Step 0" in text
    assert "Step 6" not in text
    assert "HANDOFF.md, just now" not in text


@pytest.mark.parametrize(
    "name",
    [
        "TODO.md",
        "docs/STATUS.md",
        "specs/006-a/tasks.md",
        "openspec/changes/a/tasks.md",
        "memory/2026-03-04.md",
    ],
)
def test_other_files_of_open_work_are_named_with_their_age(project, name):
    path = project.write(name, "- [x] Cap\n- [ ] Add jitter\n")
    os.utime(path, (time.time() - 3.2 * DAY,) * 2)
    assert f"Not quoted: {name}, 3 d ago" in resume(project=project).text
    project.write(name, "- [x] Cap\n- [x] Add jitter\n")
    assert name not in resume(project=project).text


def test_the_dive_outlines_a_readme_in_any_format(project):
    project.git("rm", "-q", "README.md")
    project.commit("Explain", {"Readme.rst": "Shop\n====\n\nSells hats.\n"})
    assert "Sells hats." in dive(project=project).text


@pytest.mark.parametrize(
    "name", ["CONTINUITY.md", "NOTES.md", "HANDOFF.md", "grimoires/loa/NOTES.md", ".planning/STATE.md"]
)
def test_the_work_is_briefed_and_is_in_the_dive(project, name):
    project.write(name, f"{LEDGER}\n## Blockers & Dependencies\n\n- The DNS change\n")
    briefing = resume(project=project)
    assert all(words in briefing.headline for words in ("Add jitter", "Mapping the columns"))
    assert all(words in briefing.text for words in ("Next:\n  - Add jitter", "DNS", "Ship", "Keep the file"))
    dived = dive(project=project).text
    assert all(words in dived for words in ("Add jitter", "Mapping", "DNS", "Ship", "Keep the file"))


def test_a_ledger_with_only_a_goal_is_still_quoted(project):
    project.write("CONTINUITY.md", "Goal:\n- Ship the importer.\nDone:\n- Parsed the header.\n")
    assert "Goal:\n  - Ship the importer." in resume(project=project).text


def test_a_ledger_in_unknown_words_is_quoted_but_a_procedure_is_not(project):
    project.write("CONTINUITY.md", "# Muistio\n\n## Seuraavaksi\n\n- Lisää satunnaisuus\n")
    assert "Lisää satunnaisuus" in resume(project=project).text
    project.write(
        "CONTINUITY.md", "# Start\n\nGoal: get oriented.\n\n1. Usage\n2. Git status\n3. Summarize\n"
    )
    assert resume(project=project).headline == "No open notes; see CONTINUITY.md."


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
    assert (again.quotes[0].passages, again.session_note.text) == (first.quotes[0].passages, "The cap")


def test_a_session_note_is_named_while_it_is_fresh(project):
    project.write("notes/2020-03-04-session-note-057.md", "# Old\n")
    assert "session-note" not in resume(project=project).text
    path = note("Backoff cap", project=project, body="Capped.").path
    assert f"Backoff cap ({path})" in resume(project=project).text
    os.utime(project / path, (time.time() - 8 * DAY,) * 2)
    assert "session-note" not in resume(project=project).text


def test_passages_are_redacted_and_inert(project):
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
    source = "\n".join([*lines, "# End", "Next: Ship"])
    quote = quoted(source)
    told = quote_text(quote, limit, now=0)
    assert size(told) <= limit
    assert size(quote_line(quote, limit // 2)) <= limit // 2
    words = iter(source.split())  # the source's own, in its order
    assert all(word in words for word in told.split()[2:] if not set(word) & set("…‹"))


@pytest.mark.parametrize("name", ["Handoff.md", "notes.md", "continuity.md", "docs/CONTINUITY.md"])
@pytest.mark.parametrize("text", [LEDGER, f"# Ledger\n\n```text\n{LEDGER}```\n"])
def test_neither_the_case_of_a_name_nor_a_fence_hides_a_ledger(project, name, text):
    path = project.write(name, text)
    assert "Next: - Add jitter" in resume(project=project).headline
    save("A note", project=project)
    assert path.read_text() == text


def test_where_i_left_off_is_work_under_way(project):
    project.write("NOTES.md", "## Where I left off\n\nHalfway through the queue migration.\n")
    assert (
        resume(project=project).headline
        == "See NOTES.md. That file says: ## Where I left off Halfway through the queue migration."
    )
