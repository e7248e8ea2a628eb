"""The part of a run that a job can see: its settings, and the fields that the job fills in."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from strands_scenarios.usage import Usage
from strands_testkit import Trace
from strands_testkit.model import causality

from ..catalog import Settings
from .metrics import Charge, charges_from


@dataclass(frozen=True)
class Waiting:
    """The run has stopped because it needs approval."""

    ids: list[str]
    pending: Any


@dataclass
class Attempt:
    pattern: str
    settings: Settings
    trace: Trace = field(default_factory=Trace)
    seconds_allowed: float = 0
    turns: int = 0
    has_a_fault: bool = False

    # The job fills these in as far as the run got, even if that then failed.
    result: Any = None
    mistake: str | None = None
    """Why the result is not the expected one."""
    harm: str | None = None
    leaks: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each fact and each agent that saw it against KEEP_FROM, a sentence that says so."""
    unplayable: str | None = None
    """Why the offline model cannot simulate a user's wiring. Such a run proves nothing."""
    answers: list[tuple[int, str | None, Any]] = field(default_factory=list)
    """The person's answers, each with its turn and its tool, in the order of the questions."""
    approvals: Counter[str] = field(default_factory=Counter)
    """How often the run needed approval, by tool where that is known."""
    remote_charges: list[Charge] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """What the run's result or figures leave out."""

    @property
    def inner_seconds(self) -> float:
        """The time limit for deadlines inside the wiring.

        It is longer, so `--timeout` fires first.
        """
        return self.seconds_allowed + 5

    def note_the_wait(self, waiting: Waiting) -> None:
        """Mark the tool calls that need approval: those that the question names, or else the
        latest.
        """
        calls = self.trace._calls
        unanswered = (use for call in calls for use in call.tool_uses if use.result is None)
        named = [use for use in unanswered if use.name in str(waiting.pending)]
        for use in named or (use for call in calls[-1:] for use in call.tool_uses):
            use.waited = True

    def count(self, agent: str, *usages: Usage) -> None:
        """Add parallel conversations that the trace lacks, such as those of another process."""
        chains = causality.advance(*(usage.model_calls for usage in usages))
        for usage, points in zip(usages, chains, strict=True):
            self.remote_charges += charges_from(usage, agent, points, self.turns)
