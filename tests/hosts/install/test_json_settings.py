import json
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from onward.hosts.install import json_spans
from onward.hosts.install.json_settings import Settings
from onward.hosts.install.plan import apply
from onward.model.errors import OnwardError

ENTRY = {"hooks": [{"command": "ours"}]}


def add(settings):
    settings.append(["hooks", "Stop"], ENTRY)
    settings.append(["hooks", "Start"], "ours")
    settings.put(["plugins", "entries", "ours"], {"enabled": True})


def take_out(settings):
    settings.discard(["hooks", "Stop"], lambda value: value == ENTRY)
    settings.discard(["hooks", "Start"], lambda value: value == "ours")
    settings.remove(["plugins", "entries", "ours"])


def carry_out(path, edit):
    setup = Settings.plan(str(path), edit)
    for change in setup.changes:
        apply(change)
    return setup


GAPS = st.lists(
    st.sampled_from([" ", "\n", "\r\n", "\t", "\n    ", "/* a, } */", '// "b" ]\n', "//\r\n"]), max_size=3
).map("".join)
SCALARS = st.sampled_from(['"a // b"', "'c\"'", '"\\u00e9\\/\u2028"', "-1e5", "0x1F", "null", "true"])


@st.composite
def containers(draw, brackets, members):
    parts = [draw(GAPS) + member + draw(GAPS) for member in members]
    trailing = "," if parts and draw(st.booleans()) else ""
    return brackets[0] + ",".join(parts) + trailing + draw(GAPS) + brackets[1]


@st.composite
def shaped(draw, shape):
    if shape is None:
        return draw(SCALARS)
    if shape == []:
        return draw(containers("[]", draw(st.lists(SCALARS, max_size=2))))
    keys = draw(st.lists(st.sampled_from(sorted(shape)), unique=True))
    spelled = [draw(st.sampled_from([key, f'"{key}"', f"'{key}'"])) + draw(GAPS) + ":" for key in keys]
    values = [draw(GAPS) + draw(shaped(shape[key])) for key in keys]
    return draw(containers("{}", [key + value for key, value in zip(spelled, values, strict=True)]))


SHAPE = {
    "e2e": None,
    "hooks": {"Stop": [], "Start": [], "Other": []},
    "plugins": {"entries": {"theirs": None}},
}
DOCUMENTS = st.tuples(st.sampled_from(["", "\ufeff"]), GAPS, shaped(SHAPE), GAPS).map("".join)


@given(DOCUMENTS)
@example('{"x": [] /* c */\xa0}')
@example('{"x": 1 // ends in spaces  \n}')
@example('{"x": 1 // old Mac line end\r}')
def test_adding_then_removing_gives_the_original_text(text):
    added = Settings(text, {})
    add(added)
    expected = json_spans.parse(text).value
    expected.setdefault("hooks", {}).setdefault("Stop", []).append(ENTRY)
    expected["hooks"].setdefault("Start", []).append("ours")
    expected.setdefault("plugins", {}).setdefault("entries", {})["ours"] = {"enabled": True}
    assert json_spans.parse(added.text()).value == expected

    removed = Settings(added.text(), added.receipt)
    take_out(removed)
    assert (removed.text(), removed.receipt) == (text, {})


@given(DOCUMENTS, st.data())
def test_removing_any_member_keeps_the_others(text, data):
    root = json_spans.parse(text)
    if root.members:
        index = data.draw(st.integers(0, len(root.members) - 1))
        rest = {key: value for key, value in root.value.items() if key != root.members[index].key}
        assert json_spans.parse(json_spans.remove(text, root, index)).value == rest


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


@given(st.dictionaries(st.text(max_size=3), JSON_VALUES, max_size=3), st.sampled_from([None, 2, "\t"]))
def test_plain_json_reads_as_json_does_and_stays_plain(value, indent):
    settings = Settings(json.dumps(value, indent=indent), {})
    settings.put(["added"], ["\ud800é"])
    assert json.loads(settings.text().encode()) == {**value, "added": ["\ud800é"]}
    assert settings.get() == json.loads(settings.text())


def test_new_lines_follow_the_files_indentation_and_line_ends():
    settings = Settings('{\r\n\t"model": "opus" // mine\r\n}', {})
    settings.append(["allow"], "a")
    assert settings.text() == '{\r\n\t"model": "opus", // mine\r\n\t"allow": [\r\n\t\t"a"\r\n\t]\r\n}'


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"\xef\xbb\xbf", b"{}", b"{ }\n", b'{"hooks": {"Stop": []}}']
)
def test_an_empty_file_or_container_that_the_user_had_stays(tmp_path, home, content):
    path = tmp_path / "settings.json"
    path.write_bytes(content)
    carry_out(path, add)
    assert json.loads(path.read_bytes())["hooks"]["Stop"] == [ENTRY]
    assert not carry_out(path, add).changes
    carry_out(path, take_out)
    assert path.read_bytes() == content
    assert not list(home.glob(".local/share/onward/receipts/*"))


def test_a_file_and_folders_that_were_made_go_again(tmp_path):
    (tmp_path / "had").mkdir()
    path = tmp_path / "had" / "made" / "settings.json"
    carry_out(path, add)
    assert path.exists()
    carry_out(path, take_out)
    assert list(tmp_path.rglob("*")) == [tmp_path / "had"]


def test_what_the_user_added_meanwhile_stays(tmp_path):
    path = tmp_path / "settings.json"
    carry_out(path, add)
    rewritten = json.loads(path.read_text())
    rewritten["hooks"]["Stop"].append("theirs")
    path.write_text(json.dumps({**rewritten, "theme": "dark"}, indent=4))
    carry_out(path, take_out)
    assert path.read_text() == json.dumps({"hooks": {"Stop": ["theirs"]}, "theme": "dark"}, indent=4)


def test_a_replaced_value_comes_back_as_it_was_spelled():
    original = '{"command": "a \\u0026\\u0026 b"}'
    settings = Settings(original, {})
    settings.put(["command"], "wrapped")
    settings.put(["command"], "wrapped again")
    later = Settings(settings.text(), settings.receipt)
    later.put(["command"], "a && b")
    assert (later.text(), later.receipt) == (original, {})


@pytest.mark.skipif(os.name == "nt", reason="needs links and permission bits")
def test_a_link_and_its_targets_permissions_stay(tmp_path):
    target, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    target.write_text('{"a": 1}')
    target.chmod(0o600)
    link.symlink_to(target)
    carry_out(link, add)
    assert "ours" in target.read_text()
    carry_out(link, take_out)
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, '{"a": 1}', 0o600)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"a": 1\n"b": 2}', "line 3: unexpected '\"'"),
        (b'{"a": [1,, 2]}', "unexpected ','"),
        (b'{"a": 1', "it ends too early"),
        (b"{} {}", "unexpected '{'"),
        (b"{1: 2}", "unexpected '1'"),
        (b"{/*" + b"\n" * 1000, "line 1: unexpected '/'"),
        (b'{"a":' + b"[" * 100_000, "nested over 100 deep"),
        (b"[]", "no JSON object"),
        (b'{"hooks": []}', "hooks is not an object"),
        (b'{"hooks": {"Stop": null}}', "hooks.Stop is not a list"),
        ('{"a": 1}'.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_take_the_edit_is_left_alone(tmp_path, content, cause):
    path = tmp_path / "settings.json"
    path.write_bytes(content)
    setup = Settings.plan(str(path), add)
    reason, _, lines = setup.by_hand[0].partition("\n")
    assert not setup.changes
    assert str(path) in reason
    assert cause in reason
    assert json.loads(lines)["hooks"]["Stop"] == [ENTRY]


def test_reading_names_the_file_and_line(tmp_path):
    path = tmp_path / "settings.json"
    assert Settings.read(str(path)).get("hooks") is None
    path.write_text("{\n\n?}")
    with pytest.raises(OnwardError, match=r"settings\.json cannot be parsed \(line 3"):
        Settings.read(str(path))


@pytest.mark.parametrize(
    ("spelling", "value"),
    [(r"'it\'s \"\x41\u00e9\/\n'", "it's \"Aé/\n"), ("'a\\\r\nb\"'", 'ab"'), ("-0x1F", -31), ("+.5", 0.5)],
)
def test_json5_scalars_are_read(spelling, value):
    assert Settings(f"{{a: {spelling}}}", {}).get("a") == value
