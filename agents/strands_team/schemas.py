"""The arguments that a tool takes."""

from typing import Any


def fields_of(tool: Any) -> Any:
    return tool.tool_spec["inputSchema"].get("json", {}).get("properties", {})
