"""Finds which turn a request is in, from the example's messages, calls and replies in it."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from strands_testkit.matching import readings

from ..reading.example import Example
from ..reading.ordinals import ordinal
from ..reading.shape import Shape
from ..reading.steps import Step
from . import phrases
from .plans import waves
from .routes import Routes

Token = tuple[str, str]


class Script:
    """The example as one sequence of messages, calls and replies, to match requests against."""

    def __init__(self, example: Example, shape: Shape) -> None:
        self.example, self.shape = example, shape
        self.routes = Routes(example, shape)
        tasks = (task for turn in example.turns for wave in waves(turn.steps) for task in wave)
        self._task_of = {step: task for task in tasks for step in task}
        self.turn_named = {ordinal(turn.number + 1): turn.number for turn in example.turns}
        self.times_said = Counter(turn.message for turn in example.turns)
        self.turn_at: list[int] = []
        self.positions: dict[Token, list[int]] = defaultdict(list)
        for number, turn in enumerate(example.turns):
            calls = [("call", step.call.key) for step in turn.steps if step.call]
            for token in [("message", turn.message), *calls, ("reply", turn.reply.strip())]:
                self.positions[token].append(len(self.turn_at))
                self.turn_at.append(number)
        said = sorted(
            {text for kind, text in self.positions if kind != "call" and text},
            key=len,
            reverse=True,
        )
        self.said_in = lru_cache(maxsize=4096)(self._said_in)
        self._any = re.compile("|".join(map(re.escape, said)))
        self._on_a_line = re.compile(
            rf"(?:^|(?<=: ))[ \t]*({self._any.pattern})[ \t]*$", re.MULTILINE
        )

    def asked_in(self, text: str) -> list[Step]:
        """Return the steps that a lead's task asks for.

        The task names only the steps that can start at once, so the steps that follow from their
        results are added here.
        """
        parsed = phrases.parse(text)
        named = self.example.steps_named(parsed.asked)
        if named and parsed.goes_on:
            return [s for s in self.example.turns[named[0].turn].steps if s.batch >= named[0].batch]
        own = {s for first in named for s in self._task_of[first] if s.batch >= first.batch}
        return sorted(own, key=lambda step: step.number)

    def _said_in(self, text: str, *, anywhere: bool = False) -> list[Token]:
        """Return the example's messages and replies in a text that a wiring put together."""
        if ("message", text.strip()) in self.positions:
            return [("message", text.strip())]
        tokens: list[Token] = []
        for found in (self._any if anywhere else self._on_a_line).findall(text):
            is_reply = (
                ("reply", found) in self.positions
                and tokens[-1:] != []
                and tokens[-1][0] == "message"
            )
            tokens.append(
                (
                    "message" if ("message", found) in self.positions and not is_reply else "reply",
                    found,
                )
            )
        return tokens


class Match:
    """Aligns a conversation with the script. The conversation's start may have been trimmed."""

    def __init__(self, script: Script) -> None:
        self._positions, self._turn_at = script.positions, script.turn_at
        self.tokens: list[Token] = []
        self._ways: dict[int, tuple[int, int, int]] = {}
        """For each start position: the tokens read, the position reached, and the tokens missed."""

    def add(self, tokens: Iterable[Token]) -> None:
        self.tokens += (token for token in tokens if token in self._positions)

    def turn(self) -> int | None:
        """Return the turn in which the best alignment ends."""
        best = None
        for start in self._positions[self.tokens[0]] if self.tokens else ():
            at, missed = self._follow(start)
            if best is None or missed < best[0]:
                best = missed, self._turn_at[at]
            if not missed:
                break
        return best[1] if best else None

    def _follow(self, start: int) -> tuple[int, int]:
        laid, at, missed = self._ways.get(start, (1, start, 0))
        for token in self.tokens[laid:]:
            positions = self._positions[token]
            index = bisect_right(positions, at)
            if index < len(positions) and (
                token[0] == "message" or self._turn_at[positions[index]] == self._turn_at[at]
            ):
                at = positions[index]
            else:
                missed += 1
        self._ways[start] = len(self.tokens), at, missed
        return at, missed


def written_in(text: str, steps: Sequence[Step]) -> list[list[Step]]:
    """Return, for each `says` found in the text, in order, the steps that have those words."""
    saying: dict[str, list[Step]] = {}
    for step in steps:
        if said := step.text or (step.report.text if step.report else ""):
            saying.setdefault(said, []).append(step)
    found = {}
    for plain in list(readings(phrases.unquoted(text))) if saying else ():
        for said in sorted(saying, key=len, reverse=True):  # "Good." is also in "Not yet. Good."
            at = plain.find(said)
            while at >= 0:
                end = at + len(said)
                if not (plain[at - 1 : at].isalnum() or plain[end : end + 1].isalnum()):
                    found[at] = saying[said]
                    plain = plain[:at] + " " * len(said) + plain[end:]
                at = plain.find(said, end)
        if found:
            break
    return [found[at] for at in sorted(found)]
