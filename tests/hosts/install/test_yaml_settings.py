from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from onward.hosts.install import plan
from onward.hosts.install.yaml_settings import Settings

OURS = {"command": "'/opt/my tools/é/onward-hook' hermes # no comment", "timeout": 10}
EVENTS = ("before", "after")
LAYOUTS = [
    "",
    "\n",
    "# only a comment\n",
    "---\n",
    "{}\n",
    "model: one\n",
    "  model: indented\n",
    "prompt: |+\n  kept\n\n",
    "hooks:\n",
    "hooks: # none yet\nmodel: one\n",
    "hooks: {}  # none yet\n# about the model\nmodel: one\n",
    "hooks: ~\n",
    "hooks: []\n",
    "hooks:\n  {}\n",
    "hooks:\n  before:\n  after: []\n",
    "hooks:\n    # why\n    other:\n    - command: theirs\n",
    "hooks:\n  before:\n  # why\n  - command: theirs\n    timeout: 5  # slow\n\n# next\nmodel: one\n",
    "'hooks':\n  before:\n      - {command: theirs}\n",
    "hooks: {before: [{command: theirs}], after: null}\n",
    '{"hooks": {\n  "before": [\n    {"command": "theirs"},\n  ]\n}}\n',
    "base: &base {a: 1}\nother:\n  <<: *base\nhooks:\n  before:\n    - *base\n",
    "name: 日本語 😀\nhooks:\n  after:\n    - theirs\n",
]


def add(file):
    for event in EVENTS:
        file.add(["hooks", event], OURS)


def remove(file):
    for event in EVENTS:
        file.discard(["hooks", event], lambda item: item == OURS)


def load(text):
    return YAML(typ="safe").load(text) or {}


def carry_out(path, edit):
    setup = Settings.plan(str(path), edit)
    for change in setup.changes:
        plan.apply(change)
    return setup


def check_round_trip(text):
    added = Settings(text, {})
    add(added)
    before = load(text)
    hooks = before.get("hooks") or {}
    ours = {event: [OURS, *(hooks.get(event) or [])] for event in EVENTS}
    assert load(added.text()) == {**before, "hooks": {**hooks, **ours}}
    if "\r\n" in text:
        assert "\n" not in added.text().replace("\r\n", "")
    removed = Settings(added.text(), added.receipt)
    remove(removed)
    assert (removed.text(), removed.receipt) == (text, {})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_then_removing_gives_the_original(layout):
    for text in (layout, "\ufeff" + layout, layout.replace("\n", "\r\n"), layout.removesuffix("\n")):
        if not text.endswith("kept\n"):
            check_round_trip(text)


@st.composite
def documents(draw):
    indent = " " * draw(st.integers(1, 4))
    dash = draw(st.sampled_from([indent, indent * 2]))
    hooks = ["hooks:"]
    for event in draw(st.lists(st.sampled_from([*EVENTS, "other"]), unique=True)):
        value = draw(st.sampled_from(["", " []", " null", " [a, {b: c}]", None]))
        hooks += [
            f"{indent}{event}:{value or ''}",
            *([f"{dash}- a: b", f"{dash}- c"] if value is None else []),
        ]
    parts = draw(st.permutations([["model: one"], ["list:", "- 1"], hooks]))[: draw(st.integers(0, 3))]
    endings = st.sampled_from(["", "", "  ", " # note", "\n", "\n# note", "\n      # note"])
    text = "".join(f"{line}{draw(endings)}\n" for part in parts for line in part)
    text = draw(st.sampled_from(["", "\ufeff"])) + text.removesuffix(draw(st.sampled_from(["", "\n"])))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@given(documents())
@settings(max_examples=60)
def test_any_document_comes_back_byte_for_byte(text):
    check_round_trip(text)


def test_of_a_key_that_is_given_twice_the_last_counts():
    text = "model: one\nhooks:\n  before: [lost]\nmodel: two\nhooks:\n  before: [theirs]\n"
    file = Settings(text, {})
    add(file)
    assert (file.get("model"), file.get("hooks", "before")) == ("two", [OURS, "theirs"])
    remove(file)
    assert file.text() == text


def test_what_is_added_reads_like_the_rest():
    file = Settings("hooks: {}  # none yet\nmodel: one\n", {})
    file.add(["hooks", "before"], {"command": "run", "timeout": 10})
    assert (
        file.text() == 'hooks:  # none yet\n  before:\n    - command: "run"\n      timeout: 10\nmodel: one\n'
    )


@pytest.mark.parametrize("flow", [False, True])
def test_removal_survives_the_host_rewriting_the_file(tmp_path, flow):
    path = tmp_path / "config.yaml"
    path.write_text("model: one\n")
    carry_out(path, add)
    values = load(path.read_text("utf-8"))
    values["hooks"]["before"].insert(0, {"command": "theirs"})
    writer = YAML(typ="safe")
    writer.default_flow_style, writer.width = flow, 30
    with path.open("wb") as file:
        writer.dump(values, file)
    assert not carry_out(path, remove).by_hand
    assert load(path.read_text("utf-8")) == {"model": "one", "hooks": {"before": [{"command": "theirs"}]}}


@pytest.mark.parametrize("existed", [False, True])
def test_the_file_goes_only_if_it_was_made(tmp_path, home, existed):
    path = tmp_path / "config.yaml"
    if existed:
        path.touch()
    carry_out(path, add)
    carry_out(path, remove)
    assert path.exists() == existed
    assert not Path(plan.receipt_path(str(path))).exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"model: one\nhooks: [\n", "not valid YAML at line 3"),
        (b"hooks:\n\tbefore: []\n", "not valid YAML at line 2"),
        (b"a: 1\n---\nb: 2\n", "not valid YAML"),
        (b"a: 1\rb: 2\r", "a line break other than LF or CRLF"),
        (b"- a list\n", "no YAML mapping"),
        (b"hooks: off\n", "hooks is not a mapping"),
        (b"hooks: {before: run}\n", "hooks.before is not a list"),
        (b"hooks: &both\n  other: []\ncopy: *both\n", "no safe way"),
        (b"prompt: |\n  a line break would change this", "no safe way"),
        (b"- " * 2000, "not valid YAML"),
        ("name: é\n".encode("utf-16"), "not UTF-8"),
        (b"#" * (Settings.MAX_BYTES + 1), "over the limit of 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_take_the_edit_is_left_with_the_lines_to_add(tmp_path, content, cause):
    path = tmp_path / "config.yaml"
    path.write_bytes(content)
    [message] = carry_out(path, add).by_hand
    assert path.read_bytes() == content
    assert cause in message
    assert load(message.partition("add this by hand:")[2]) == {"hooks": {event: [OURS] for event in EVENTS}}
