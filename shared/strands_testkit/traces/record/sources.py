"""Indexes what the user and the agents have said, to find its source in later requests."""

from collections.abc import Callable, Iterator
from itertools import product

from ...model.request import to_json
from ...model.steps import HANDOFF
from ..calls import ModelCall
from .entries import Piece, Visit, has_failed, words_of
from .quotes import Quote, Quotes

Accepts = Callable[[Visit | None, bool], bool]
"""Takes a quote's owner, which is None for the user, and whether it is whole."""


class TextSources:
    """Finds who first said a text."""

    def __init__(self) -> None:
        self._quotes: Quotes[Visit | None] = Quotes()
        self._unread: list[tuple[Visit | None, str]] = []
        """Texts that are not indexed yet. Most runs never search, so indexing waits until one
        does."""
        # Each has the latest visit. A name is an agent's or its node's.
        self._by_answer: dict[str, Visit] = {}
        self._by_name_and_answer: dict[tuple[str, str], Visit] = {}
        self._by_name: dict[str, Visit] = {}
        self._hand_offs_by_message: dict[str, Visit] = {}
        self._hand_offs_by_name: dict[str, Visit] = {}

    def forget(self) -> None:
        self._quotes, self._unread = Quotes(), []

    def add_message(self, text: str) -> None:
        self._unread.append((None, text))

    def add_reply(self, call: ModelCall, visit: Visit) -> None:
        invocation = visit.invocation
        names = {visit.agent, invocation.name if invocation else ""} - {""}
        texts = {words_of(call), visit.answer if call is visit.calls[-1] else ""} - {""}
        self._unread += [(visit, text) for text in texts]
        self._by_answer |= dict.fromkeys(texts, visit)
        self._by_name_and_answer |= dict.fromkeys(product(names, texts), visit)
        self._by_name |= dict.fromkeys(names, visit)
        for use in call.tool_uses:
            if use.name == HANDOFF and not has_failed(use) and isinstance(use.arguments, dict):
                self._hand_offs_by_message[str(use.arguments.get("message"))] = visit
                self._hand_offs_by_name |= dict.fromkeys(names, visit)

    def who_answered(self, text: str, name: str) -> Visit | None:
        """Return the latest visit with exactly this answer, preferring one with this name."""
        return self._by_name_and_answer.get((name, text)) or self._by_answer.get(text)

    def latest_of(self, name: str) -> Visit | None:
        return self._by_name.get(name)

    def who_handed_off(self, *, message: str = "", name: str = "") -> Visit | None:
        by_message = self._hand_offs_by_message.get(message) if message else None
        return self._hand_offs_by_name.get(name) or by_message

    def find_in(self, piece: Piece, accepts: Accepts) -> Iterator[Quote[Visit | None]]:
        for visit, said in self._unread:
            if visit:
                self._quotes.add_answer(said, visit, given_to(visit))
            else:
                self._quotes.add(said, None)
        self._unread = []
        return self._quotes.find(piece.link.texts[piece.block], piece.start, piece.end, accepts)


def given_to(visit: Visit) -> str:
    """Return a visit's system prompt and the message that it began with."""
    first = visit.calls[0].last
    return "\n".join([first.first.texts[0], *first.texts])


def hand_off_text(visit: Visit) -> str:
    """Return the message and the context with which a visit handed off."""
    use = visit.hand_off
    given = use.arguments if use and isinstance(use.arguments, dict) else {}
    parts = (given.get(key) for key in ("message", "context"))
    return "\n".join(part if isinstance(part, str) else to_json(part) for part in parts if part)
