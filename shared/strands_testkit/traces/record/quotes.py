"""Finds known texts inside a new one, letter for letter, in time linear in the new one's length."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Owner = TypeVar("Owner")

SHORTEST_PHRASE, SHORTEST_FIELD = 20, 8
"""A shorter sentence or JSON value could be in another text by chance."""

_CHUNK, _MOST_REFUSED = 32, 50
_TOKEN = re.compile(r"\\[nrt]|[A-Za-z0-9_]+|\S")  # A text may start right after an escaped newline.
_NEEDS_ESCAPES = re.compile(r"""[^ -~]|["'\\]""")
_SENTENCES = re.compile(r"\n[\s\-*•]*(?:\d+[.)] )?|(?<=[.!?]) +|(?<=[。！？])")  # noqa: RUF001
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_./:@][A-Za-z0-9]+)*")
_ID = re.compile(r".*@.*|\d{5,}|(?=.*\d)(?=.*\D).{4,}")


@dataclass(frozen=True)
class Quote(Generic[Owner]):
    start: int
    end: int
    owner: Owner
    is_whole: bool
    """Whether it is the owner's whole answer, and not just a sentence, field or id from it."""


@dataclass
class _Node:
    """A trie whose edges are whole chunks, so that it stays small."""

    following: dict[str, "_Node"] = field(default_factory=dict)
    endings: dict[str, list[tuple[Any, bool]]] = field(default_factory=dict)
    lengths: set[int] = field(default_factory=set)


class Quotes(Generic[Owner]):
    """An index of known texts, each with the owner who said it."""

    def __init__(self) -> None:
        self._root = _Node()
        self._first_tokens: set[str] = set()
        self._must_end_a_line: set[str] = set()
        """Short answers, which match only at the end of a line. `str(result)` ends with a newline,
        but a word such as "yes" in a template seldom does."""

    def add(self, text: str, owner: Owner, *, is_whole: bool = True) -> None:
        """Add a text, as it stands and as JSON or Python would escape it."""
        forms = {text := text.strip()}
        if _NEEDS_ESCAPES.search(text):
            quoted = json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)
            forms.update(form[1:-1] for form in quoted)
        for form in forms:
            if not (first := _TOKEN.match(form)):
                continue
            self._first_tokens.add(first[0])
            node, cut = self._root, (len(form) - 1) // _CHUNK * _CHUNK
            for at in range(0, cut, _CHUNK):
                chunk = form[at : at + _CHUNK]
                node = node.following.get(chunk) or node.following.setdefault(chunk, _Node())
            node.endings.setdefault(form[cut:], []).append((owner, is_whole))
            node.lengths.add(len(form) - cut)

    def add_answer(self, text: str, owner: Owner, given: str, *, is_expected: bool = False) -> None:
        """Add an answer, and its sentences, JSON values and ids.

        `given` is the author's own input. A part that only repeats that input is not credited to
        the author. Nor is a very short answer that repeats it, unless `is_expected` says that the
        answer should be in the text that will be searched.
        """
        data = _json_in(text)
        forms = {text}
        if data is not None:
            compact = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
            forms |= {compact, json.dumps(data), json.dumps(data, ensure_ascii=False), repr(data)}
        if is_expected or len(text) >= SHORTEST_PHRASE or text not in given:
            for form in forms:
                self.add(form, owner)
            if not is_expected and len(text) < SHORTEST_PHRASE and not any(ids_in(text)):
                self._must_end_a_line.add(text)
        if data is None:
            parts = [part for part in _SENTENCES.split(text) if len(part) >= SHORTEST_PHRASE]
        else:
            parts = [value for value in values_in(data) if len(value) >= SHORTEST_FIELD]
        ids = set(ids_in(text))
        own = ids.difference(ids_in(given)) if ids else ids
        for part in own.union(part for part in parts if part not in given) - forms:
            self.add(part, owner, is_whole=False)

    def find(
        self,
        text: str,
        start: int = 0,
        end: int | None = None,
        accepts: Callable[[Owner, bool], bool] = lambda owner, is_whole: True,
    ) -> Iterator[Quote[Owner]]:
        """Yield the longest quote at each position, from left to right.

        If several owners said the same text, its first occurrence is credited to the latest owner,
        its second to the owner before that, and so on.
        """
        end = len(text) if end is None else end
        owners: dict[int, Iterator[tuple[Owner, bool]]] = {}
        chosen: dict[int, tuple[Owner, bool] | None] = {}
        while self._first_tokens and (token := _TOKEN.search(text, start, end)):
            start = token.end()
            if token[0] not in self._first_tokens:
                continue
            for stop, candidates in reversed(self._matches(text, token.start(), end)):
                key = id(candidates)
                if key not in owners:
                    owners[key] = _accepted(candidates, accepts)
                chosen[key] = found = next(owners[key], chosen.get(key))
                if found:
                    yield Quote(token.start(), stop, *found)
                    start = stop
                    break

    def _matches(self, text: str, at: int, end: int) -> list[tuple[int, list[tuple[Owner, bool]]]]:
        """Return each known text that starts here, the shortest first."""
        found, start = [], at
        node: _Node | None = self._root
        while node and at < end:
            for stop in sorted(at + length for length in node.lengths):
                candidates = node.endings.get(text[at:stop]) if stop <= end else None
                if candidates and self._may_end(text, start, stop):
                    found.append((stop, candidates))
            node, at = node.following.get(text[at : at + _CHUNK]), at + _CHUNK
        return found

    def _may_end(self, text: str, start: int, stop: int) -> bool:
        if stop - start < SHORTEST_PHRASE and text[start:stop] in self._must_end_a_line:
            return stop == len(text) or text.startswith(("\n", "\\n"), stop)
        return not _is_inside_a_word(text, stop)


def ids_in(text: str) -> Iterator[str]:
    """Yield the e-mail addresses, the long numbers, and the words that have a digit."""
    return (word for word in _WORD.findall(text) if not word.isalpha() and _ID.fullmatch(word))


def values_in(data: Any) -> Iterator[str]:
    """Yield each text and number in a JSON value."""
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif type(value) in (str, int, float):
            yield str(value)


def _accepted(
    candidates: list[tuple[Owner, bool]], accepts: Callable[[Owner, bool], bool]
) -> Iterator[tuple[Owner, bool]]:
    """Yield the accepted candidates, latest first.

    Stop after many rejections, or an answer that many agents gave would make the search slow.
    """
    refused = 0
    for candidate in reversed(candidates):
        if accepts(*candidate):
            yield candidate
        elif (refused := refused + 1) == _MOST_REFUSED:
            return


def _json_in(text: str) -> Any:
    try:
        return json.loads(text) if text[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _is_inside_a_word(text: str, at: int) -> bool:
    around = text[at - 1 : at + 1]
    return len(around) == 2 and around.isascii() and around.isalnum()
