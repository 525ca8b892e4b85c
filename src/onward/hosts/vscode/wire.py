"""Copilot's wire tells the two apart, since one hook file serves both."""

from onward.hosts.copilot_cli.wire import parse, render

__all__ = ["parse", "render"]
