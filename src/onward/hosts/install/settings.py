"""What editing a host's settings takes, whether they are JSON or YAML."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

from onward.hosts.install.plan import file_changes, receipt_path
from onward.hosts.protocols import Setup
from onward.model.errors import OnwardError
from onward.system import files


class SettingsFile(ABC):
    """A settings file in memory. Its methods raise ValueError if it has an unexpected shape."""

    MAX_BYTES = files.MAX_DOCUMENT_BYTES

    def __init__(self, text: str | None, receipt: dict[str, Any]) -> None:
        self.receipt = dict(receipt)  # a host may keep entries of its own here, under plain names
        self.advice: list[str] = []  # what an edit leaves for the user

    @classmethod
    def read(cls, path: str) -> Self:
        """A settings file, which need not exist. Raises OnwardError if it cannot be parsed."""
        try:
            return cls._open(path)
        except ValueError as error:
            raise OnwardError(f"{path} cannot be parsed ({error})", "correct it") from None

    @classmethod
    def plan(cls, path: str, edit: Callable[[Self], None]) -> Setup:
        """Plan an edit. A file that cannot take it stays untouched, and the plan says what to do by hand."""
        step = "parsed"
        try:
            settings = cls._open(path)
            step = "edited"
            edit(settings)
        except ValueError as error:
            return cls._by_hand(path, f"{path} cannot be {step} ({error}).", edit)
        except OnwardError as error:
            return cls._by_hand(path, str(error), edit)
        changes = file_changes(path, settings.content_for(path))
        if changes and _is_read_only(path):
            return cls._by_hand(path, f"{os.path.realpath(path)} is read-only.", edit)
        receipt = file_changes(receipt_path(path), json.dumps(settings.receipt) if settings.receipt else None)
        # Whichever write a kill cuts off, the settings never hold an entry whose receipt is missing.
        in_order = receipt + changes if settings.receipt else changes + receipt
        return Setup(changes=in_order, advice=settings.advice)

    @abstractmethod
    def get(self, *keys: str) -> Any:
        """The value under these keys, or None."""

    @abstractmethod
    def text(self) -> str | None:
        """The file as it now stands."""

    @abstractmethod
    def content_for(self, path: str) -> str | None:
        """What to write there once the editing is over; None removes the file."""

    def listed(self, *keys: str) -> list[Any]:
        """The list under these keys; empty if something else is there."""
        value = self.get(*keys)
        return value if isinstance(value, list) else []

    @classmethod
    def _open(cls, path: str) -> Self:
        text = None
        if os.path.exists(path):
            text = files.decode(files.read_bytes(path, cls.MAX_BYTES), path, exact=True)
        receipt = {}
        if os.path.exists(receipt_path(path)):
            receipt = json.loads(files.read_text(receipt_path(path)))
        return cls(text, receipt)

    @classmethod
    def _by_hand(cls, path: str, reason: str, edit: Callable[[Self], None]) -> Setup:
        alone = cls(None, {})
        edit(alone)
        advice = f"{reason} It is untouched: correct it and try again, or"
        lines = alone.text()
        if lines:
            return Setup(by_hand=[f"{advice} add this by hand:\n{lines}"])
        if b"onward" in files.read_bytes(path):
            return Setup(by_hand=[f"{advice} remove onward by hand."])
        return Setup()


def value_at(settings: object, *keys: str) -> Any:
    """The value under these keys in nested mappings, or None."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _is_read_only(path: str) -> bool:
    """A link to a read-only file, as Nix makes, is not to be got around by replacing that file."""
    if not os.path.exists(path):
        return False
    target = os.path.realpath(path)
    is_writable = os.stat(target).st_mode & 0o222 and os.access(target, os.W_OK)
    if os.path.islink(path) and not is_writable:
        return True
    return not os.access(os.path.dirname(target), os.W_OK)
