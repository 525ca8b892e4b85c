"""Filtering a scanner's findings in a document down to those worth reporting."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from onward.documents.history import own_lines
from onward.model.ids import digest
from onward.model.record import Record
from onward.redact import Secret

Scan = Callable[[str], Sequence[Secret]]

# The history's lines that join two texts, each of which was redacted when it was saved.
_JOINED = r"- (?:Blocked:|Rejected:|Platform:|Cron:|Answered:|Note \[|Closed \[)"
_COLONS_TRIED = 4


class Suspect(Record):
    """Where a document seems to hold a secret. It never holds the secret."""

    name: str
    line: int  # from 1
    fingerprint: str  # what `check.allow` knows it by


def suspects(text: str, scan: Scan, allowed: Collection[str]) -> Iterator[Suspect]:
    """The secrets in a text, except allowed ones and those that exist only where onward joined two texts."""
    secrets = scan(text)
    if not secrets:
        return
    lines = text.split("\n")
    ours = own_lines(lines)
    harmless: dict[int, bool] = {}
    number = position = 0
    for secret in secrets:
        number += text.count("\n", position, secret.start)
        position = secret.start
        if number not in harmless:
            harmless[number] = number in ours and _is_harmless_apart(lines[number], scan)
        fingerprint = digest(text[secret.start : secret.end].encode())
        if not harmless[number] and fingerprint not in allowed:
            yield Suspect(name=secret.name, line=number + 1, fingerprint=fingerprint)


def how_to_allow(fingerprints: Sequence[str]) -> str:
    """What to do about findings that are not secrets."""
    listed = ", ".join(f'"{fingerprint}"' for fingerprint in dict.fromkeys(fingerprints))
    return f"if it is not one, add {listed} to the list `allow` under [check] in .onward/config.toml"


def _is_harmless_apart(line: str, scan: Scan) -> bool:
    """Whether a line of the history holds no secret once it is split where onward joined it."""
    label = re.match(_JOINED, line)
    if not label:
        return False
    colons = [found.start() for found in re.finditer(": ", line) if found.start() > label.end()]
    return any(not scan(line[:at]) and not scan(line[at + 2 :]) for at in colons[:_COLONS_TRIED])
