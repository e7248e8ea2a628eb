"""Finds the ids in a text. A word is an id only if it matches the `like` of a `From` rule."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from .kinds import From, Rule

_WORD = re.compile(r"[a-zA-Z0-9]+(?:[-_.@+]+[a-zA-Z0-9]+)*")
_BETWEEN_DOTS = re.compile(r"(?:[^.]|(?<=\d)\.(?=\d))+")
_PART_OF_A_WORD = re.compile(r"[\w.@+-]*", re.ASCII)


class Ids:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.patterns = [rule.like for rule in rules if isinstance(rule, From) and rule.like]

    def in_(self, text: str) -> list[str]:
        if not self.patterns:
            return []
        plain = re.sub(r"\\[nrt]", " ", text)  # JSON escapes a new line.
        words = dict.fromkeys(_WORD.findall(plain))
        for word in list(filter(self._has_parts, words)):
            words |= dict.fromkeys(_BETWEEN_DOTS.findall(word))
        return [word for pattern in self.patterns for word in filter(pattern.fullmatch, words)]

    def replaced(self, text: str, replacement: Callable[[str], str]) -> str:
        """Replace each id in the text. An id is a word, or a part between dots, as in a file
        name."""

        def part(found: re.Match[str]) -> str:
            return replacement(found[0]) if self._is_one(found[0]) else found[0]

        @cache  # A long text, such as a log, has the same words many times.
        def replaced_word(word: str) -> str:
            if self._is_one(word):
                return replacement(word)
            return _BETWEEN_DOTS.sub(part, word) if "." in word else word

        return _WORD.sub(lambda found: replaced_word(found[0]), text) if self.patterns else text

    def open_end(self, text: str) -> str:
        """Return the end of a text that is still being written, if it could grow into an id."""
        backwards = _PART_OF_A_WORD.match(text[::-1]) if self.patterns else None
        return backwards[0][::-1] if backwards else ""

    def _has_parts(self, word: str) -> bool:
        return "." in word and not self._is_one(word)

    def _is_one(self, word: str) -> bool:
        return any(pattern.fullmatch(word) for pattern in self.patterns)
