"""The calls that were asked for in one turn and not made, until a later call puts them right."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import SequenceMatcher
from typing import Any

from ..outcomes import Call, Json
from .ledger import Ledger
from .words import ids_in, values_in, words_in


@dataclass(eq=False)
class Unmade:
    agent: str
    role: str
    use: Any
    why: str
    about: list[str]
    """Its ids, less one that was at fault. Only a call with one of them can put it right."""
    left_at: int | None = None
    """When its agent stopped. From then on, a colleague may put it right."""
    is_a_slip: bool = True
    is_final: bool = False
    """It was told "no". No other call takes its place."""
    argument: str = ""
    """The one that was at fault."""
    calls_before: int = 0
    """How many had succeeded in this turn by then."""

    @property
    def call(self) -> Call:
        return Call(self.use["name"], self.use["input"], self.why)

    def may_be_mended_by(self, given: Json, calls: Sequence[Call]) -> bool:
        """Whether its own agent's later call is this one put right, and not another: all else is
        the same, or the value is nearly the same, or has been looked up since."""
        old, new = dict(self.use["input"]), dict(given)
        was, now = (" ".join(values_in(one.pop(self.argument, None))) for one in (old, new))
        found = {word for call in calls[self.calls_before :] for word in words_in(call.result)}
        is_near = SequenceMatcher(None, was[:200].casefold(), now[:200].casefold()).ratio() >= 0.75
        is_near |= len(was) == len(now) and sum(a != b for a, b in zip(was, now, strict=True)) == 1
        return (bool(old) and old == new) or is_near or found >= set(words_in(now))


class UnmadeCalls:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.all = ledger, [Unmade(**one) for one in ledger.unmade]

    def saved(self) -> list[Json]:
        return list(map(asdict, self.all))

    def slips(self, agent: str | None = None) -> list[Unmade]:
        """Everybody's, or those that an agent which is still at work must put right."""
        slips = [one for one in self.all if one.is_a_slip]
        return [s for s in slips if s.agent == agent and s.left_at is None] if agent else slips

    def replace(
        self, use: Any, agent: str, started: int, beside: Sequence[Any], *, is_made: bool
    ) -> None:
        """A later call of a tool takes the place of one that was not made. A parallel one does
        not. `started` is when its agent did, and `beside` are the calls in the same reply."""
        for one in (one for one in self.all if one.use["name"] == use["name"]):
            is_own = one.agent == agent and all(
                other["toolUseId"] != one.use["toolUseId"] for other in beside
            )
            is_later = is_own or (one.left_at is not None and one.left_at <= started)
            is_alike = not one.about or not ids_in(use["input"]).isdisjoint(one.about)
            if is_made and is_own and one.argument and not one.about and one.left_at is None:
                # The last of the ledger's calls is this one, whose result may repeat the value.
                is_alike = one.may_be_mended_by(use["input"], self.ledger.this_turn[:-1])
            if one.use["input"] == use["input"] or (is_later and is_alike and not one.is_final):
                self.all.remove(one)
                return

    def leave(self, agent: str) -> None:
        for one in self.all:
            if one.agent == agent and one.left_at is None:
                one.left_at = time.time_ns()


def notice(unmade: Sequence[Unmade]) -> str:
    each = (f"The {one.role}'s call of {one.use['name']} was not made: {one.why}" for one in unmade)
    return " ".join(dict.fromkeys(each))
