"""Fuzz the YAML splicer: `pip install atheris`, then `python fuzz/fuzz_yaml_settings.py CORPUS_FOLDER`.

Any text must be refused, or take the edit and come back unchanged.
"""

import sys

import atheris

with atheris.instrument_imports(include=["onward"]):
    from onward.hosts.install.yaml_settings import Settings

KEYS = ["hooks", "start"]
OURS = {"command": "a value that the fuzzer will not guess", "timeout": 10}
PIECES = [
    *"{}[],:\n\r\t \"'#|>?~\ufeff\x85\u2028",
    *(
        "\r\n",
        "\n  ",
        "\n    ",
        "  ",
        "- ",
        "? ",
        ": ",
        " # c",
        "---\n",
        "...\n",
        "&a ",
        "*a ",
        "<<: ",
        "!!map ",
    ),
    *("null", "{}", "[]", "hooks:", "hooks:\n  ", "start:", "start:\n  ", "x: ", "x"),
]


def check(data):
    text = "".join(PIECES[byte % len(PIECES)] if byte > 127 else chr(byte) for byte in data)
    try:
        added = Settings(text, {})
        added.add(KEYS, OURS)
    except ValueError:
        return
    removed = Settings(added.text(), added.receipt)
    assert removed.get(*KEYS)[0] == OURS, text
    try:
        removed.discard(KEYS, lambda item: item == OURS)
    except ValueError as error:
        raise AssertionError((text, added.text())) from error
    assert (removed.text(), removed.receipt) == (text, {}), (text, removed.text())


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
