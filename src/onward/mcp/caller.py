"""FORWARD."""

from onward.sessions.lookup import identify_client

__all__ = ["identify_client"]
