"""FORWARD."""

from onward.sessions.recovery import recover

__all__ = ["recover"]
