"""Reads the arguments that a tool takes from its input schema."""

from typing import Any


def fields_of(tool: Any) -> Any:
    return tool.tool_spec["inputSchema"].get("json", {}).get("properties", {})


def required_of(tool: Any) -> list[str]:
    return list(tool.tool_spec["inputSchema"].get("json", {}).get("required", ()))
