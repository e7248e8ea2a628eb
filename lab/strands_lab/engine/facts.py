"""The facts that are worth following from agent to agent, and what a job knows of their secrecy."""

from abc import ABC, abstractmethod

from strands_testkit import Trace
from strands_testkit.matching import Matcher


class Facts(ABC):
    @abstractmethod
    def texts(self, trace: Trace) -> dict[str, list[str]]:
        """Return each fact's label with its texts."""

    def finders(self, trace: Trace) -> dict[str, Matcher]:
        """Return the way to match a text, where the job knows better than the run can show."""
        return {}

    def kept_from(self, fact: str) -> list[str]:
        """Return the roles that must not be shown it."""
        return []

    def tools_to_hide_in(self, fact: str) -> list[str] | None:
        """Return the tools that could leave it out, if the job would lose nothing by that."""
        return None

    def can_reach(self, fact: str, agent: str, pattern: str) -> bool | None:
        """Return whether the wiring lets other agents pass it to this one, whatever they write.

        No run can show that, so it is None unless the job knows the wiring.
        """
        return None
