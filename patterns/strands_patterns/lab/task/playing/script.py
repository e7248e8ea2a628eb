"""Finds the turn that a request is in, from the example's messages, calls and replies in it."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ..reading.example import Example
from . import words

Token = tuple[str, str]


class Script:
    """The example as a row of messages, calls and replies, in which a request can be placed."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.turn_named = {words.turn_name(turn.number): turn.number for turn in example.turns}
        self.times_said = Counter(turn.message for turn in example.turns)
        self._turn_at: list[int] = []
        self._places: dict[Token, list[int]] = defaultdict(list)
        for number, turn in enumerate(example.turns):
            calls = [("call", step.call.key) for step in turn.steps if step.call]
            for token in [("message", turn.message), *calls, ("reply", turn.reply.strip())]:
                self._places[token].append(len(self._turn_at))
                self._turn_at.append(number)
        said = sorted(
            {text for kind, text in self._places if kind != "call" and text}, key=len, reverse=True
        )
        self.said_in = lru_cache(maxsize=4096)(self._said_in)
        self._any = re.compile("|".join(map(re.escape, said)))
        self._on_a_line = re.compile(
            rf"(?:^|(?<=: ))[ \t]*({self._any.pattern})[ \t]*$", re.MULTILINE
        )

    def _said_in(self, text: str, *, anywhere: bool = False) -> list[Token]:
        """The example's messages and replies in a text that a wiring may have put together."""
        if ("message", text.strip()) in self._places:
            return [("message", text.strip())]
        tokens: list[Token] = []
        for found in (self._any if anywhere else self._on_a_line).findall(text):
            is_reply = (
                ("reply", found) in self._places
                and tokens[-1:] != []
                and tokens[-1][0] == "message"
            )
            tokens.append(
                (
                    "message" if ("message", found) in self._places and not is_reply else "reply",
                    found,
                )
            )
        return tokens

    def turn_of(self, tokens: Sequence[Token]) -> int | None:
        """The turn at which the best match ends. The start may have slid out of the window."""
        known = [token for token in tokens if token in self._places]
        best = None
        for start in self._places[known[0]] if known else ():
            at, missed = start, 0
            for token in known[1:]:
                places = self._places[token]
                following = (
                    places[index] if (index := bisect_right(places, at)) < len(places) else None
                )
                if following is None or (
                    token[0] != "message" and self._turn_at[following] > self._turn_at[at]
                ):
                    missed += 1
                else:
                    at = following
            if best is None or missed < best[0]:
                best = missed, self._turn_at[at]
            if not missed:
                break
        return best[1] if best else None
