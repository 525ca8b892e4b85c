"""Moved."""

from onward.cli.main import cli as cli  # FORWARD
