"""The MCP server."""

from onward.mcp.server import serve

__all__ = ["serve"]
