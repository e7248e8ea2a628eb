"""Stops an agent that keeps making calls that are blocked."""

from collections import Counter, defaultdict
from typing import Any

from strands.hooks import BeforeModelCallEvent

from ..outcomes import Refused
from .calls import identity
from .kinds import Objection

MAX_TRIES = 6
GAVE_UP = "I could not do that."


class Tries:
    """Counts each agent's model replies that had a blocked call.

    An agent is stopped after `most` for the same reason, or three times as many for any reasons.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self._latest: dict[str, Objection] = {}
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, agent: Any, objection: Objection) -> None:
        """Note that one of the calls in the agent's latest reply was blocked."""
        self._latest[identity(agent)] = objection

    def check(self, event: BeforeModelCallEvent) -> None:
        if not (objection := self._latest.pop(agent := identity(event.agent), None)):
            return
        counts, why = self._counts[agent], objection.why
        counts[why] += 1
        if counts[why] < self.most and counts.total() < 3 * self.most:
            return
        if not objection.is_a_persons:
            raise Refused(f"The {event.agent.name} kept breaking a rule. {why}")
        event.cancel = f"{GAVE_UP} {why}"
