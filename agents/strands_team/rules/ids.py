"""Finds the ids in a text. A word is an id only if it matches the `like` of a `From` rule."""

import re
from collections.abc import Callable, Iterable

from .kinds import From, Rule

_WORD = re.compile(r"\w+(?:[-.@+]+\w+)*", re.ASCII)
_PART_OF_A_WORD = re.compile(r"[\w.@+-]*", re.ASCII)


class Ids:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.patterns = {rule.like for rule in rules if isinstance(rule, From) and rule.like}

    def in_(self, text: str) -> list[str]:
        if not self.patterns:
            return []
        words = _WORD.findall(re.sub(r"\\[nrt]", " ", text))  # JSON escapes a new line.
        return list(filter(self._is_one, words))

    def replaced(self, text: str, replacement: Callable[[str], str]) -> str:
        def each(word: re.Match[str]) -> str:
            return replacement(word[0]) if self._is_one(word[0]) else word[0]

        return _WORD.sub(each, text) if self.patterns else text

    def open_end(self, text: str) -> str:
        """Return the end of a text that is still being written, if it could grow into an id."""
        backwards = _PART_OF_A_WORD.match(text[::-1]) if self.patterns else None
        return backwards[0][::-1] if backwards else ""

    def _is_one(self, word: str) -> bool:
        return any(pattern.fullmatch(word) for pattern in self.patterns)
