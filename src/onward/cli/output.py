"""Moved."""

from onward.cli.main import enforce_privacy as enforce_privacy  # FORWARD
