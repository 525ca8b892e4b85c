"""Looking for secrets where there is time to: with Kingfisher too, if `onward[scanner]` is installed."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from onward.redact import Secret, find_secrets


def scan(text: str) -> list[Secret]:
    """Where a text holds secrets, in order and without overlaps."""
    secrets: list[Secret] = []
    for secret in sorted([*find_secrets(text), *_scanned(text)], key=lambda secret: secret.start):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
    return secrets


@cache
def _scanner() -> Any:
    if not find_spec("kingfisher_sdk"):
        return None
    # Never its Validator, which sends what was found to the key's provider.
    return import_module("kingfisher_sdk").Scanner()


def _scanned(text: str) -> Iterator[Secret]:
    if not _scanner():
        return
    data = text.encode(errors="replace")
    offset = position = 0  # Kingfisher counts bytes, and a Secret characters
    for finding in sorted(_scanner().scan(data), key=lambda finding: finding.location["start_offset"]):
        if finding.visible:
            start, end = finding.location["start_offset"], finding.location["end_offset"]
            position += len(data[offset:start].decode(errors="ignore"))
            offset = start
            length = len(data[start:end].decode(errors="ignore"))
            yield Secret(name=finding.rule_id.partition(".")[2], start=position, end=position + length)
