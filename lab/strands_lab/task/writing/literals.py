"""Turns values into Python source. A long string that is repeated becomes a shared constant."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from textwrap import indent
from typing import Any

_WIDTH, _LONG = 88, 60


class Code(str):
    """Source code, which is written as it is and not quoted."""


@dataclass
class Expression:
    """Source made of `start`, then the parts separated by commas, then `end`."""

    start: str
    parts: list[Any]
    end: str = ")"
    joint: str = ","


def named(start: str, value: Any) -> Expression:
    return Expression(start, [value], "", "")


class Writer:
    def __init__(self, values: Iterable[Any]) -> None:
        counts = Counter(text for value in values for text in _texts(value))
        repeated = (text for text, count in counts.items() if count > 1 and len(text) > _LONG)
        self._names = {text: f"TEXT_{number}" for number, text in enumerate(repeated, 1)}

    def shared(self) -> list[str]:
        return [f"{name} = {text!r}" for text, name in self._names.items()]

    def source(self, value: Any) -> str:
        if isinstance(value, str):
            return value if isinstance(value, Code) else self._names.get(value, repr(value))
        if isinstance(value, float) and value - value != 0:
            return f"float('{value}')"
        if not (expression := _as_expression(value)):
            return repr(value)
        parts = list(map(self.source, expression.parts))
        line = expression.start + f"{expression.joint} ".lstrip(" ").join(parts) + expression.end
        if not expression.joint or (len(line) <= _WIDTH and "\n" not in line):
            return line
        return (
            expression.start
            + "\n"
            + "".join(f"{indent(p, '    ')},\n" for p in parts)
            + expression.end
        )


def _as_expression(value: Any) -> Expression | None:
    if isinstance(value, dict):
        return Expression("{", [named(f"{key!r}: ", inner) for key, inner in value.items()], "}")
    if isinstance(value, list | tuple):
        return Expression("[", list(value), "]")
    return value if isinstance(value, Expression) else None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and not isinstance(value, Code):
        yield value
    for part in expression.parts if (expression := _as_expression(value)) else ():
        yield from _texts(part)
