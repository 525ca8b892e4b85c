"""Fuzz the settings splicer: `pip install atheris`, then `python fuzz/fuzz_json_settings.py CORPUS_FOLDER`.

Any text must be refused, or take the edit and come back unchanged. Plain JSON must read as `json` reads it.
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["onward"]):
    from onward.hosts.install import json_spans
    from onward.hosts.install.json_settings import Settings

OURS = "a value that the fuzzer will not guess"
PIECES = [
    *"{}[],:\n\r\t \"'\\/*1\ufeff\xa0\u2028",
    *("\r\n", "//", "/*", "*/", "// c\n", "/* c */", "null", "{}", "[]", '"x"'),
    *('"hooks":', "hooks:", '"Stop":', "'Stop':", '"x":'),
]


def check(data):
    text = "".join(PIECES[byte % len(PIECES)] if byte > 127 else chr(byte) for byte in data)
    check_against_json(text)
    try:
        added = Settings(text, {})
    except ValueError:
        return
    hooks = added.get().get("hooks", {})
    if not isinstance(hooks, dict) or not isinstance(hooks.get("Stop", []), list):
        return
    expected = {**added.get(), "hooks": {**hooks, "Stop": [*hooks.get("Stop", []), OURS]}, OURS: 1}
    added.append(["hooks", "Stop"], OURS)
    added.put([OURS], 1)
    assert repr(json_spans.parse(added.text()).value) == repr(expected), text

    removed = Settings(added.text(), added.receipt)
    removed.discard(["hooks", "Stop"], lambda value: value == OURS)
    removed.remove([OURS])
    assert (removed.text(), removed.receipt) == (text, {}), (text, removed.text())


def check_against_json(text):
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return
    if text.count("[") + text.count("{") <= json_spans.MAX_DEPTH:
        assert repr(json_spans.parse(text).value) == repr(value), text


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
