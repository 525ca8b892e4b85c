"""The site's record of what it was rendered from. It is committed, so it may be a stranger's.

One JSON array to a line, and other lines are skipped: a merge conflict in it costs nothing.
"""

import json
import os
from hashlib import sha256

from onward.model.record import Record, fields
from onward.model.text import printable
from onward.system import files

NAME = ".onward-mirror.jsonl"
FORMAT = "3"  # raised when the same sources give other bytes, so that an older site has not drifted
TEXT_SUFFIXES = (".html", ".css", ".js", ".jsonl", ".svg", ".txt")


class Manifest(Record):
    """Paths have forward slashes. Nothing is deleted on a manifest's word."""

    about: dict[str, str]  # the format, and the versions that rendered it
    setting: dict[str, str]
    chosen: dict[str, str]  # file: its page
    source: dict[str, str]  # markdown file or image: its fingerprint, empty for an image that was not there
    image: dict[str, str]  # image: a page that shows it
    output: dict[str, str]  # file in the site: its fingerprint


def fingerprint(name: str, content: bytes) -> str:
    """The SHA-256 of a file as git would store it: text is hashed with LF line ends."""
    if name.endswith(TEXT_SUFFIXES):
        content = content.replace(b"\r\n", b"\n")
    return sha256(content).hexdigest()


def read_manifest(out: str) -> Manifest | None:
    """The manifest of the site in a folder, if there is one."""
    path = os.path.join(out, NAME)
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    tables: dict[str, dict[str, str]] = {kind: {} for kind in Manifest.__annotations__}
    for line in files.read_text(path).split("\n"):
        match _parsed(line):
            case [str(kind), str(key), str(value)] if (
                kind in tables and printable(key + value) == key + value
            ):
                tables[kind][key] = value
    return Manifest(**tables)


def encode(manifest: Manifest) -> bytes:
    """The manifest's bytes, in an order that depends on nothing but its content."""
    lines = []
    for kind, table in fields(manifest).items():
        lines += [json.dumps([kind, key, value]) + "\n" for key, value in sorted(table.items())]
    return "".join(lines).encode()


def _parsed(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
