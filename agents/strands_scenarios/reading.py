"""How the offline policies pick structured facts out of a prompt."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The object that starts at the first brace of each line, where there is one."""
    for line in text.split("\n"):
        if (start := line.find("{")) < 0:
            continue
        value = None
        with suppress(ValueError, SyntaxError):
            # A Swarm shows shared context as a bullet and a Python literal, not as JSON.
            shared = line.startswith("• ")
            value = ast.literal_eval(line[start:]) if shared else _JSON.raw_decode(line, start)[0]
        if isinstance(value, dict):
            yield value


_JSON = json.JSONDecoder()
