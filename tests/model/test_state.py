import json
import random
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.model.handoff import DamagedHandoff, Item, decode, encode, item_id, tombstone
from onward.model.ids import matches, named_id, short
from onward.model.record import fields
from onward.model.state import apply, fold, trim
from onward.model.times import DAY
from tests.making import NOW, handoff, task

SCHEMA = jsonschema.Draft202012Validator(json.loads((files("onward") / "handoff.schema.json").read_text()))


def history(seed, length=40):
    """Three machines that see each other's handoffs now and then. Two have clocks a year wrong."""
    chance = random.Random(seed)
    machines = [(skew, []) for skew in (0, 365 * DAY, -365 * DAY)]
    everything = []
    for step in range(length):
        skew, seen = chance.choice(machines)
        if chance.random() < 0.4:
            seen[:] = everything
        state, at = fold(seen), NOW + step + skew
        items = [
            task(chance.choice("ABCD"), chance.choice(["active", "pending", "done"])),
            Item(kind="decision", name=f"Decision {chance.randrange(9)}"),
        ]
        open_ids = [*state.notes, *state.facts]
        made = handoff(
            chance.choice(["", f"Note {step}"]),
            *chance.sample(items, chance.randint(0, 2)),
            at=at,
            order=max(at * 1000, state.order + 1),
            closes=chance.sample(open_ids, min(len(open_ids), chance.randint(0, 1))),
        )
        seen.append(made)
        everything.append(made)
    return everything


def as_json(value):
    return json.dumps(value, default=fields)


@given(st.integers(), st.randoms())
def test_state_is_the_same_for_any_arrival_order_and_duplicates(seed, chance):
    handoffs = history(seed)
    handoffs += map(tombstone, chance.sample(handoffs, 3))
    arrivals = handoffs + chance.choices(handoffs, k=10)
    chance.shuffle(arrivals)
    assert as_json(fold(arrivals)) == as_json(fold(handoffs))


@given(st.integers())
def test_what_an_author_closed_stays_closed_whatever_the_clocks_say(seed):
    handoffs = history(seed)
    closed = {key for made in handoffs for key in made.closes}
    assert not closed & fold(handoffs).notes.keys()


@given(st.integers(), st.integers(0, 39))
def test_forgetting_reopens_nothing_that_the_handoff_closed(seed, index):
    handoffs = sorted(history(seed), key=lambda made: (made.order, made.id))[: index + 1]
    before, with_it = fold(handoffs[:-1]), fold(handoffs)
    forgotten = fold([*handoffs, tombstone(handoffs[-1])])
    ended = {*before.notes, *before.facts} - {*with_it.notes, *with_it.facts}
    assert not ended & {*forgotten.notes, *forgotten.facts}
    assert handoffs[-1].id not in forgotten.notes


def test_tasks_are_keyed_by_name_ignoring_case_and_spacing():
    state = fold(
        [handoff("", task("Rate limit")), handoff("", task(" rate  LIMIT", "blocked", "DNS"), at=NOW + 1)]
    )
    assert [(each.status, each.detail) for each in state.of_kind("task")] == [("blocked", "DNS")]


def test_a_blocker_keeps_its_age_when_it_is_restated():
    saves = [handoff("", task("Deploy", "blocked", "DNS"), at=NOW + day * DAY) for day in range(3)]
    assert fold(saves).of_kind("task")[0].since == NOW


def test_a_note_retires_with_the_last_task_that_it_left_open():
    note = handoff("Two things", task("A"), task("B"))
    first, second = handoff("", task("A", "done"), at=NOW + 1), handoff("", task("B", "done"), at=NOW + 2)
    assert list(fold([note, first]).notes) == [note.id]
    assert not fold([note, first, second]).notes


def test_trimming_counts_what_it_leaves_out_exactly():
    decisions = [Item(kind="decision", name=f"Decision {number}") for number in range(100)]
    state = fold([handoff("", *decisions)])
    trim(state)
    assert (len(state.facts), state.omitted) == (60, 40)
    apply(state, handoff("", decisions[-1], closes=[item_id(decisions[-2], "")], at=NOW + 1))
    assert (len(state.facts), state.omitted) == (61, 38)


@given(st.integers())
def test_handoffs_survive_the_file_and_match_the_published_schema(seed):
    for made in history(seed, 6):
        for version in (made, tombstone(made)):
            assert as_json(decode(encode(version))) == as_json(version)
            SCHEMA.validate(json.loads(encode(version)))


@pytest.mark.parametrize(
    "change",
    [
        {"id": "../../elsewhere"},
        {"order": -1},
        {"order": "1"},
        {"summary": ["text"]},
        {"items": [{"kind": "constraint", "name": "x", "scope": "team"}]},
        {"edits": [{"target": "x", "text": " "}]},
        {"items": [{"kind": "task", "name": "x"}]},
        {"items": [{"kind": "decision", "name": "x", "status": "done"}]},
        {"items": [{"kind": "task", "name": " ", "status": "active"}]},
        {"items": ["x"]},
        {"closes": [1]},
        {"files": [{"path": "x"}]},
        {"format": 3},
    ],
)
def test_the_reader_and_the_schema_refuse_the_same_files(change):
    document = {**json.loads(encode(handoff("Fine"))), **change}
    assert not SCHEMA.is_valid(document)
    with pytest.raises(DamagedHandoff):
        decode(json.dumps(document).encode())


@given(st.binary(max_size=200) | st.just(b"[" * 100_000))
def test_arbitrary_bytes_are_damage_and_nothing_worse(data):
    with pytest.raises(DamagedHandoff):
        decode(data)


def test_a_file_with_a_bom_crlf_and_unknown_keys_reads_the_same():
    made = handoff("Café")
    data = b"\xef\xbb\xbf" + encode(made).replace(b"{", b'{"later": 1,', 1).replace(b"\n", b"\r\n")
    assert as_json(decode(data)) == as_json(made)


def test_item_ids_never_change_since_stored_handoffs_refer_to_them():
    assert named_id("t", "Rate-limit retries") == "t3hn5chkf9vr1"


def test_an_id_matches_as_shown_whole_or_in_between():
    full = "20260304T091500Z-k3f9x2m8"
    assert short(full) == "k3f9"
    assert all(matches(typed, full) for typed in ("k3f9", "[K3F9]", "k3f9x2", full))
    assert not any(matches(typed, full) for typed in ("", "k3f", "2026", "k3f8"))


def test_both_released_formats_open_and_the_newer_is_written():
    saved = handoff("Retry in the client.", task("Deploy"))
    document = json.loads(encode(saved))
    assert document["format"] == 2
    assert encode(decode(json.dumps(document | {"format": 1}).encode())) == encode(saved)
