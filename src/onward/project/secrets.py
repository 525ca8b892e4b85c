"""Looking for secrets where there is time to: with Kingfisher too, if `onward[scanner]` is installed."""

from onward.core.redact import Secret, find_secrets


def scan(text: str) -> list[Secret]:
    """Where a text holds secrets, in order."""
    return find_secrets(text)
