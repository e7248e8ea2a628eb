"""Formats an example's steps as the source of a readable test."""

import hashlib
import json
import re
from collections.abc import Mapping
from keyword import iskeyword
from textwrap import indent, wrap
from typing import Any

from ..reading.steps import Call
from .literals import Code, Expression, Writer, named

_LINE, _WIDTH, _LONG_RESULT = 80, 92, 150


class Scripts:
    """Writes one file of tests. A long result goes into `files`, for `saved(NAME)` to read."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files, self._names = files, set[str]()

    def name(self, words: str) -> str:
        """Return these words as a unique part of a function's name."""
        name = plain = re.sub(r"[^a-z0-9]+", "_", words.lower()).strip("_")[:70] or "case"
        while name in self._names:
            name = f"{plain}_{len(self._names) + len(name)}"
        self._names.add(name)
        return name

    def line(self, start: str, *parts: Any, end: str = ")") -> str:
        return indent(source(Expression(start, list(parts), end)), "    ")

    def call(self, tool: str, arguments: Mapping[str, Any], result: Any = None) -> Code:
        made = source(Expression("call(", [tool, *keywords(arguments)]))
        if result is None:
            return Code(made)
        text, has_worked = result
        given = self._saved(tool, text) if len(text) > _LONG_RESULT else text
        failure = {"status": "error", "content": [{"text": given}]}
        returns = source(Expression(".returns(", [given if has_worked else failure]))
        if "\n" not in made + returns and len(made + returns) > _WIDTH:
            returns = f".returns(\n    {returns.removeprefix('.returns(')[:-1]}\n)"
        return Code(made + returns)

    def of(self, call: Call, arguments: Mapping[str, Any] | None = None) -> Code:
        result = call.text, call.result["status"] != "error"
        return self.call(call.tool, arguments or call.arguments, result)

    def _saved(self, tool: str, text: str) -> Expression:
        name = f"{tool}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}.txt"
        self.files[name] = text
        return Expression("saved(", [name])


def keywords(arguments: Mapping[str, Any]) -> list[Expression]:
    if all(name.isidentifier() and name.isascii() and not iskeyword(name) for name in arguments):
        return [named(f"{name}=", value) for name, value in arguments.items()]
    return [named("**", dict(arguments))]


def imports(tests: str) -> str:
    """Return the import lines that these tests need."""
    own = "made", "roles_and_effects", "saved"
    helpers = [name for name in own if re.search(rf"(?<![.\w]){name}\(", tests)]
    steps = [name for name in ("call", "handoff", "output") if re.search(rf"\b{name}\(", tests)]
    lines = ["import pytest"] * ("@pytest" in tests)
    lines += [f"from conftest import {', '.join(helpers)}"] * bool(helpers)
    lines += [f"from strands_testkit import {', '.join(steps)}"] * bool(steps)
    return "\n".join(lines)


class _Wrapping(Writer):
    def source(self, value: Any) -> str:
        if isinstance(value, dict):
            value = Expression(
                "{", [named(f"{self.source(k)}: ", v) for k, v in value.items()], "}"
            )
        if not isinstance(value, str) or isinstance(value, Code):
            return super().source(value)
        options: Any = dict.fromkeys(
            ("drop_whitespace", "replace_whitespace", "expand_tabs"), False
        )
        lines = [value] if len(value) > _LINE else []
        pieces = [
            piece
            for line in lines
            for piece in wrap(line, _LINE, break_on_hyphens=False, **options)
        ]
        if len(pieces) < 2:
            return literal(value)
        return "\n".join(map(literal, pieces))


source = _Wrapping(()).source


def literal(text: str) -> str:
    is_plain = '"' not in text and text.replace("\n", "").isprintable()
    return json.dumps(text, ensure_ascii=False) if is_plain else repr(text)
