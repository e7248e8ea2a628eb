"""Generates a string that matches a regular expression, for a JSON schema's `pattern`."""

import re
import string
import sys
from importlib import import_module
from typing import Any

_parser: Any = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_compiler: Any = import_module("re._compiler" if sys.version_info >= (3, 11) else "sre_compile")


def matching(pattern: str, shortest: int = 0) -> str:
    """Return a string of at least `shortest` characters that matches `pattern`.

    Raises ValueError if the pattern is too complex, as one with a lookahead is.
    """
    try:
        parsed = _parser.parse(pattern)
        texts = (_written(parsed, more) for more in range(shortest + 1))
        return next(t for t in texts if len(t) >= shortest and re.search(pattern, t))
    except (re.error, StopIteration):
        raise ValueError(
            f"no text could be made up for the pattern {pattern}. Give this agent a script"
        ) from None


def _written(parts: Any, more: int) -> str:
    """Build a string from a parsed pattern, with up to `more` extra copies of each repeated
    part."""
    text = ""
    for code, given in parts:
        if code.name == "LITERAL":
            text += chr(given)
        elif code.name.endswith("REPEAT"):
            text += _written(given[2], more) * min(given[0] + more, given[1])
        elif code.name in ("SUBPATTERN", "BRANCH"):
            text += _written(given[3] if code.name == "SUBPATTERN" else given[1][0], more)
        elif code.name in ("IN", "ANY", "NOT_LITERAL"):
            one = _compiler.compile(_parser.SubPattern(parts.state, [(code, given)]))
            text += next(filter(one.match, string.ascii_letters + string.printable), "")
    return text
