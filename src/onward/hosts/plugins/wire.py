from onward.hosts.plugins import as_typed  # FORWARD

__all__ = ["as_typed"]
