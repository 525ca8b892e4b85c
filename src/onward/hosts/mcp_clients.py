from onward.hosts.registry import mcp_caller as caller  # FORWARD

__all__ = ["caller"]
