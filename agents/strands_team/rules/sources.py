"""Tracks where each word in a conversation came from: the user, or a tool."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .words import grouped_in, parts_of, values_in, words_in

LONG_TEXT = 50_000


@dataclass(frozen=True)
class _Text:
    position: int
    source: str
    content: str | bytes
    arguments: Any


class _Mention(NamedTuple):
    position: int
    source: str
    is_an_echo: bool
    """True if the tool's result only repeats one of the tool's own arguments."""


class Sources:
    """An index from each word to its sources, which is built lazily.

    A text is split into words only when a look-up needs it: the newest first, and long ones last.
    So a typical look-up costs the same however long the conversation is.
    """

    def __init__(self) -> None:
        self._count = 0
        self._unread: deque[_Text] = deque()
        self._mentions: dict[str, list[_Mention]] = defaultdict(list)

    def add(self, source: str, content: str | bytes, arguments: Any = None) -> None:
        self._count += 1
        text = _Text(self._count, source, content, arguments)
        if len(content) > LONG_TEXT:
            self._unread.appendleft(text)
        else:
            self._unread.append(text)

    def has(self, word: str, is_allowed: Callable[[str], bool]) -> bool:
        """Return whether an allowed source gave the word."""
        while not any(map(is_allowed, self._found_so_far(word))):
            while self._unread and word not in self._read(self._unread.pop()):
                pass
            if not self._unread:
                return any(map(is_allowed, self._found_so_far(word)))
        return True

    def has_within(self, part: str) -> bool:
        self.of(part)
        longer = (word for word in list(self._mentions) if part in word)
        having = (w for w in longer if part in (one.strip("_") for one in w.split(".")))
        return any(map(self._found_so_far, having))

    def of(self, word: str) -> set[str]:
        while self._unread:
            self._read(self._unread.pop())
        return self._found_so_far(word)

    def _found_so_far(self, word: str) -> set[str]:
        """Return the word's sources among the texts that have been read.

        A result that repeats its own argument counts only after a real source. Otherwise, looking
        up a made-up id would give it a source.
        """
        mentions = self._mentions.get(word, ())
        first = min((one.position for one in mentions if not one.is_an_echo), default=None)
        return {one.source for one in mentions if first is not None and one.position >= first}

    def _read(self, text: _Text) -> dict[str, bool]:
        content = as_text(text.content)
        given = {word for value in values_in(text.arguments) for word in words_in(value)}
        is_an_echo: dict[str, bool] = {}
        for found in {*words_in(content), *grouped_in(content)}:
            for word in parts_of(found):
                is_an_echo[word] = is_an_echo.get(word, True) and (found in given or word in given)
        for word, echo in is_an_echo.items():
            self._mentions[word].append(_Mention(text.position, text.source, echo))
        return is_an_echo


def as_text(content: str | bytes) -> str:
    """A long result is loaded as bytes, and decoded only if a rule reads it."""
    return content if isinstance(content, str) else content.decode(errors="surrogatepass")
