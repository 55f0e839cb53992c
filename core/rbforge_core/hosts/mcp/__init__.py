"""The MCP server. Importing it needs the `mcp` extra."""

from rbforge_core.hosts.mcp.server import serve

__all__ = ["serve"]
