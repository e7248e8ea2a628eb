"""Rewrites a task file's imports for an app, which has `strands_team` but not the samples."""

import ast
from importlib.util import decode_source

import strands_team

_OURS = "strands_patterns", "strands_scenarios.task", "strands_scenarios.rules"


def for_an_app(source: str | bytes) -> str:
    """Import roles and rules from `strands_team`, and drop the names that only examples use."""
    text = source if isinstance(source, str) else decode_source(source)
    tree, lines = ast.parse(text), text.split("\n")
    ours = [s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module in _OURS]
    given = (alias for statement in ours for alias in statement.names)
    names = sorted({ast.unparse(a) for a in given if a.name in (*strands_team.__all__, "*")})
    for statement in reversed(ours):
        wanted = "*" if "*" in names else ", ".join(names)
        new = [f"from strands_team import {wanted}"] if names and statement is ours[0] else []
        lines[statement.lineno - 1 : statement.end_lineno] = new
    return "\n".join(lines)
