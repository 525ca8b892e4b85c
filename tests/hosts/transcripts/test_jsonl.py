import json
import tracemalloc

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import cleaned, error_mark
from onward.hosts.transcripts.finding import source_at
from onward.hosts.transcripts.translator import Translator
from onward.model.transcript import About, Command, Edit, Message
from tests.transcripts import lines


class Echo(Translator):
    def wants(self, line):
        return b"unwanted" not in line

    def translate(self, record):
        self.memory["count"] = self.memory.get("count", 0) + 1
        yield Message(role="user", time=0, text=record["text"], key=str(self.memory["count"]))


def said(*texts):
    return lines(*({"text": text} for text in texts))


def read(path, cursor=""):
    batches = list(jsonl.read(source_at(str(path), "host", "s"), cursor, Echo))
    texts = [entry.text for batch in batches for entry in batch.entries]
    return texts, sum(batch.skipped for batch in batches), batches


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.mark.parametrize(
    ("middle", "texts", "skipped"),
    [
        (b"not json\n", [], 1),
        (b'{"text":"half\n', [], 1),
        (b'{"text":"unwanted half\n', [], 1),
        (b"[1, 2]\n", [], 1),
        (b'{"text":5}\n', [], 1),
        (b'{"other":1}\n', [], 1),
        (b'{"a":' * 5000 + b"\n", [], 1),
        (b"\n \r\n", [], 0),
        (said("unwanted"), [], 0),
        (b'{"text":"x"}{"text":"y"}\n', ["x", "y"], 0),
        (b'{"text":"x"} {"text":"y"}\r\n', ["x", "y"], 0),
        (b'{"text":"x"}{"text":"y\n', ["x"], 1),
        (b'{"text":"to{"text":"whole"}\n', ["whole"], 1),
        (b'{"in":{"text":"part"},"text":{"text":"whole"}\n', ["whole"], 1),
        (b'\0\0\0{"text":"x"}\n', ["x"], 0),
        (b'{"text":"caf\xe9"}\n', ["caf\ufffd"], 0),
        (b'{"text":"half \\ud83d pair"}\n', ["half ? pair"], 0),
        ('{"text":"a\u2028b"}\n'.encode(), ["a\u2028b"], 0),
    ],
    ids=range(18),
)
def test_a_bad_line_costs_only_itself(path, middle, texts, skipped):
    path.write_bytes(said("first") + middle + said("last"))
    assert read(path)[:2] == (["first", *texts, "last"], skipped)


def test_a_byte_order_mark_crlf_and_no_final_newline_change_nothing(path):
    path.write_bytes(b"\xef\xbb\xbf" + said("a", "b").replace(b"\n", b"\r\n").rstrip())
    assert read(path)[:2] == (["a", "b"], 0)


def test_a_70_mb_line_is_counted_and_never_held(path):
    with path.open("wb") as file:
        file.writelines([said("first"), b'{"text":"', *[b"x " * 500_000] * 70, b'"}\n', said("last")])
    tracemalloc.start()
    texts, skipped, batches = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (texts, skipped) == (["first", "last"], 1)
    assert peak < 20_000_000
    assert read(path, batches[-1].cursor)[:2] == ([], 0)


@given(st.lists(st.text(min_size=1).map(lambda text: f"<{text}>"), max_size=6), st.lists(st.integers(0, 200)))
def test_reading_as_a_file_grows_gives_each_record_once(tmp_path_factory, texts, cuts):
    path, content = tmp_path_factory.mktemp("growing") / "s.jsonl", said(*texts)
    found, cursor = [], ""
    for cut in [*sorted(cuts), len(content)]:
        path.write_bytes(content[:cut])
        _, skipped, batches = read(path, cursor)
        assert not skipped
        assert not (found and batches[0].restarted)
        found += [(entry.key, entry.text) for batch in batches for entry in batch.entries]
        cursor = batches[-1].cursor
    assert found == [(str(number), text) for number, text in enumerate(texts, 1)]


@pytest.mark.parametrize("rewritten", [("z",), ("z", "b"), ("a", "z", "c")])
def test_a_rewritten_file_is_read_from_its_start(path, rewritten):
    path.write_bytes(said("a", "b"))
    cursor = read(path)[2][-1].cursor
    path.write_bytes(said(*rewritten))
    texts, _, batches = read(path, cursor)
    assert (texts, batches[0].restarted) == (list(rewritten), True)


def test_a_file_that_was_empty_has_not_been_rewritten(path):
    path.write_bytes(b"")
    assert not read(path, read(path)[2][-1].cursor)[2][0].restarted


def test_each_batch_can_be_resumed_from(path, monkeypatch):
    monkeypatch.setattr(jsonl, "BATCH_BYTES", 20)
    path.write_bytes(said(*"abcde"))
    batches = read(path)[2]
    assert [read(path, batch.cursor)[0] for batch in batches] == [["c", "d", "e"], ["e"], []]


def test_a_cursor_outlives_compression_and_damage_is_an_os_error(path):
    path.write_bytes(said("a"))
    cursor, packed = read(path)[2][-1].cursor, path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(said("a", "b")))
    assert read(packed, cursor)[0] == ["b"]
    packed.write_bytes(b"not compressed")
    with pytest.raises(OSError, match=r"session\.jsonl\.zst"):
        read(packed)


@given(st.binary() | st.text('{}[]":,\\ a1').map(str.encode))
def test_a_record_survives_whatever_was_torn_before_it(torn):
    whole = {"text": "whole", "in": {"a": 1}}
    assert jsonl.parse(torn[:12] + json.dumps(whole).encode())[0][-1] == whole


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<onward-briefing>\nNotes\n</onward-briefing>\nFix it", ["Fix it"]),
        ("Fix it\n<onward-reminder>Save.</onward-reminder>", ["Fix it"]),
        ("<onward-briefing>\nNotes that were cut sh", []),
        ("The <onward-briefing> tag is too long", ["The <onward-briefing> tag is too long"]),
    ],
)
def test_our_own_words_are_nobodys(text, kept):
    assert [entry.text for entry in cleaned([Message(role="user", time=0, text=text)])] == kept


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("onward search retry", []),
        ('/opt/bin/onward save "Retry; then cap" --session 7hq2', []),
        ("'/My Tools/onward' resume", []),
        ('& "C:\\My Tools\\onward.exe" log', []),
        ("PAGER=cat python3 -m onward dive", []),
        ("git push && onward save done", [("git push", "")]),
        ("cd onward && make", [("cd onward && make", "boom")]),
        ("grep onward save.py", [("grep onward save.py", "boom")]),
        ("pytest src/onward -q", [("pytest src/onward -q", "boom")]),
    ],
)
def test_our_own_commands_and_their_output_are_left_out(command, kept):
    found = cleaned([Command(time=0, text=command, failed=True, output="boom")])
    assert [(entry.text, entry.output) for entry in found] == kept


def test_a_path_loses_the_one_character_that_no_system_can_look_up():
    about, edit = cleaned([About(folder="/shop\0"), Edit(time=0, path="a\0.py")])
    assert (about.folder, edit.path) == ("/shop?", "a?.py")


def test_long_output_keeps_whole_lines_from_both_ends():
    output = "".join(f"line {number}\n" for number in range(5000))
    [command] = cleaned([Command(time=0, text="make", failed=True, output=output)])
    assert len(command.output) < 4100
    assert {"line 0", "line 4999"} < set(command.output.splitlines()) <= {"…", *output.splitlines()}


def test_an_error_on_one_long_line_keeps_its_opening_words():
    output = 'Exit code 1\n{"error": "no such bucket", ' + '"key": "value", ' * 900 + "}"
    [command] = cleaned([Command(time=0, text="deploy", failed=True, output=output)])
    assert len(command.output) < 4100
    assert "no such bucket" in command.output
    assert set(command.output.split()) <= {"…", *output.split()}


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("5-hour limit reached", "limit"),
        ("usage_limit_exceeded", "limit"),
        ("unexpected status 429", "throttled"),
        ("rate_limit Server is temporarily limiting requests (not your usage limit)", "throttled"),
        ("Rate limit reached for requests", "throttled"),
        ("Quota exceeded. Check your plan and billing details.", "limit"),
        ("billing_error Credit balance is too low", "limit"),
        ("402 Insufficient credits. Add more.", "limit"),
        ("Context limit reached", "error"),
        ("500 Internal error, request 84291", "error"),
    ],
)
def test_a_limit_is_told_from_other_errors(said, kind):
    assert error_mark(0, said).kind == kind


@pytest.mark.parametrize(("joint", "is_known"), [(" &&", True), (";", False), (" ||", False)])
def test_our_success_is_not_taken_for_that_of_a_check_before_it(joint, is_known):
    [check] = cleaned([Command(time=0, text=f"pytest{joint} onward save", output="Saved", finished=True)])
    assert (check.text, check.finished, check.output) == ("pytest", is_known, "")
