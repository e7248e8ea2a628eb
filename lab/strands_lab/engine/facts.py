"""The facts that a job follows from agent to agent, and which of them are secret."""

from abc import ABC, abstractmethod

from strands_testkit import Trace
from strands_testkit.matching import Matcher


class Facts(ABC):
    @abstractmethod
    def texts(self, trace: Trace) -> dict[str, list[str]]:
        """Return each fact's label with its texts."""

    def finders(self, trace: Trace) -> dict[str, Matcher]:
        """Return a matcher for each text that the default way of matching does not suit."""
        return {}

    def kept_from(self, fact: str) -> list[str]:
        """Return the roles that must not see the fact."""
        return []

    def tools_to_hide_in(self, fact: str) -> list[str] | None:
        """Return the tools whose results could omit the fact, or None if the job needs the fact."""
        return None

    def can_reach(self, fact: str, agent: str, pattern: str) -> bool | None:
        """Return whether the wiring gives other agents any way to pass the fact to this agent.

        No run can prove that, so the answer is None unless the job knows the wiring.
        """
        return None
