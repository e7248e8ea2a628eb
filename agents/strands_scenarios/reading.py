"""Finds JSON objects in a prompt or a report."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Yield the object that starts at the first brace of each line, for each line that has one."""
    for line in text.split("\n"):
        if (start := line.find("{")) < 0:
            continue
        value = None
        try:
            value = _JSON.raw_decode(line, start)[0]
        except ValueError:  # A Swarm shows shared context as a Python literal.
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = ast.literal_eval(line[start:])
        if isinstance(value, dict):
            yield value


_JSON = json.JSONDecoder()
