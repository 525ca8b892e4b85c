"""What the readers that are built on FileReader have in common."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onward.model.transcript import About, Command, Edit, Mark, Message, Summary, Tokens
from tests.assistants import read_all
from tests.session_files import SHOP, Sample

WHOLE = [("copilot-cli", "a585"), ("pi", "01a2adda-2c2a"), ("qwen-code", "85d5")]
KILLED = [("copilot-cli", "a097"), ("pi", "01a2adda-45fd"), ("qwen-code", "79bd")]
OUT_OF_CREDIT = [("copilot-cli", "a6ad"), ("pi", "01a2adda-5235"), ("qwen-code", "a942")]


@pytest.mark.parametrize(("host", "start"), WHOLE)
def test_a_whole_session(host, start):
    sample = Sample(host, start)
    assert sample.entries(About)[0].folder == SHOP
    words = [(each.role, each.text) for each in sample.entries(Message)]
    assert words[:2] == [("user", "Add a retry to fetch"), ("agent", "The retry is in.")]
    assert "MARK" not in str(words)
    assert [Path(edit.path) for edit in sample.entries(Edit)] == [Path(SHOP, "fetch.py")]
    assert ("pwd", False) in [(each.text, each.failed) for each in sample.entries(Command) if each.finished]
    (summary,) = sample.entries(Summary)
    assert summary.text.count("The user is adding a retry to fetch.py.")
    assert "Resume the prior task" not in summary.text
    assert [mark.kind for mark in sample.entries(Mark)][-2:] == ["compacted", "finished"]
    first = sample.entries(Tokens)[0]
    assert (first.input, first.cached_input, first.output) == (100, 60, 5)


@pytest.mark.parametrize(("host", "start"), KILLED)
def test_a_killed_session_has_no_ending(host, start):
    sample = Sample(host, start)
    assert sample.entries(Command)[-1].output.startswith("fetch.py\nsrc")
    assert not sample.entries(Mark)


@pytest.mark.parametrize(("host", "start"), OUT_OF_CREDIT)
def test_a_spent_allowance(host, start):
    assert [mark.kind for mark in Sample(host, start).entries(Mark)] == ["limit"]


@pytest.mark.parametrize(("host", "start"), WHOLE)
def test_recent_sessions_are_those_in_or_below_a_folder(host, start):
    sample = Sample(host, start)

    def found(folder, since=0, **options):
        return [each.session for each in sample.reader.recent([folder], since, **options)]

    assert len(found(SHOP)) == len(found("/home/dev")) == 3
    assert not found(SHOP[:-1]) + found("/home/dev-shop") + found(SHOP, since=1 << 40)
    assert sample.session not in found(SHOP, known={sample.source().stamp})


@pytest.mark.parametrize(("host", "start"), [*WHOLE, ("cursor", "")])
def test_reading_a_line_at_a_time_gives_the_same(host, start):
    sample = Sample(host, start)
    whole, path = sample.entries(), Path(sample.path)
    lines, entries, cursor = path.read_bytes().splitlines(keepends=True), [], ""
    for count in range(1, len(lines) + 1):
        path.write_bytes(b"".join(lines[:count]))
        more, last = read_all(sample.reader, sample.source(), cursor)
        entries, cursor = entries + more, last.cursor
    assert entries == whole


@pytest.mark.parametrize(("host", "start"), [*WHOLE, ("cursor", "")])
@settings(max_examples=40)
@given(data=st.data())
def test_a_value_of_another_type_costs_only_its_record(host, start, data):
    sample = Sample(host, start)
    path = Path(sample.path)
    *records, last = map(json.loads, path.read_text().splitlines())
    holder = data.draw(st.sampled_from(records))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list)) or data.draw(st.booleans()):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, 7, "", "x", [], [7], {}]))
    path.write_text("".join(json.dumps(record) + "\n" for record in (*records, last)))
    entries, batch = read_all(sample.reader, sample.source())
    assert batch.skipped <= 2  # a call takes its result with it
    assert [entry for entry in entries if isinstance(entry, Mark)]
