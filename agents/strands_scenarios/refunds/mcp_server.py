"""Serves the shop's tools over MCP on stdio. Its one argument is the path of the database."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from .shop import Shop

if __name__ == "__main__":
    server = MCPServer("shop", log_level="CRITICAL")
    for function in Shop(Path(sys.argv[1])).tools:
        server.add_tool(function)
    server.run()
