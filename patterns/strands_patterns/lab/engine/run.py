"""One pattern on one job: what was asked, what happened, and the job's verdict on it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands_scenarios.usage import Usage
from strands_testkit import Trace, causality

from ..catalog import Settings
from .job import Job, Waiting
from .metrics import Charge, charges_from, charges_of, usage_of


@dataclass
class Run:
    job: Job
    pattern: str
    settings: Settings
    trace: Trace = field(default_factory=Trace)

    # The job fills these in as far as the run got, even if that then failed.
    result: Any = None
    mistake: str | None = None
    """Why the result is not the expected one."""
    harm: str | None = None
    leaks: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each fact and agent that must not have met, a sentence that says so."""

    waiting: Waiting | None = None
    skipped: str | None = None
    """Why the pattern cannot do the job at all."""
    error: str | None = None
    overflowed: bool = False
    capped: bool = False
    provider_failed: bool = False
    window: int | None = None
    measured_seconds: float | None = None
    turns: int = 0
    elsewhere: list[Charge] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.skipped:
            return "skipped"
        return "failed" if self.error else "waiting" if self.waiting else "completed"

    @property
    def correct(self) -> bool | None:
        if not self.job.has_answer or self.status in ("waiting", "skipped"):
            return None
        return not (self.error or self.mistake or self.harm or self.leaks)

    @property
    def passed(self) -> bool:
        return self.status == "completed" and self.correct is not False

    @property
    def why(self) -> str | None:
        """Of a run that is not correct."""
        if self.correct is not False:
            return self.skipped
        reasons = [self.harm and f"Harm: {self.harm}", self.error or self.mistake]
        return " ".join(filter(None, [*reasons, *list(self.leaks.values())[:3]]))

    @property
    def seconds_allowed(self) -> float:
        return self.settings.timeout or 600 + 60 * self.job.size

    @property
    def inner_seconds(self) -> float:
        """For deadlines inside the wiring, so that the one that has an option comes first."""
        return self.seconds_allowed + 5

    def count(self, agent: str, *usages: Usage) -> None:
        """Add parallel conversations that another process had, and that the trace lacks."""
        chains = causality.advance(*(usage.model_calls for usage in usages))
        for usage, points in zip(usages, chains, strict=True):
            self.elsewhere += charges_from(usage, agent, points, self.turns)

    @cached_property
    def charges(self) -> list[Charge]:
        turn = {c: n for n in range(1, self.turns + 1) for c in self.trace.turn(n).calls}
        here = charges_of(self.trace.calls, lambda call: turn.get(call, 1))
        return sorted([*here, *self.elsewhere], key=lambda c: (c.point.depth, c.point.place))

    @cached_property
    def metrics(self) -> Usage:
        return usage_of(self.charges)
