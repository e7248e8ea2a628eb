"""One pattern on one job: what was asked, what happened, and the job's verdict on it."""

from functools import cached_property

from strands_scenarios.usage import Usage

from ..catalog import Settings
from .attempt import Attempt, Waiting
from .job import Job
from .metrics import Charge, charges_of, usage_of


class Run(Attempt):
    waiting: Waiting | None = None
    skipped: str | None = None
    """Why the pattern cannot do the job at all."""
    error: str | None = None
    overflowed: bool = False
    capped: bool = False
    provider_failed: bool = False
    window: int | None = None
    measured_seconds: float | None = None

    def __init__(self, job: Job, pattern: str, settings: Settings) -> None:
        super().__init__(pattern, settings)
        self.job, self.seconds_allowed = job, settings.timeout or 600 + 60 * job.size

    @property
    def status(self) -> str:
        if self.skipped or self.unplayable:
            return "skipped"
        return "failed" if self.error else "waiting" if self.waiting else "completed"

    @property
    def correct(self) -> bool | None:
        if not self.job.has_answer or self.status in ("waiting", "skipped"):
            return None
        return not (self.error or self.mistake or self.harm or self.leaks)

    @property
    def only_leaks(self) -> bool:
        """Whether an agent saw a fact that it must not see, and the run was otherwise correct."""
        return bool(self.leaks) and self.status == "completed" and not (self.mistake or self.harm)

    @property
    def passed(self) -> bool:
        return self.status == "completed" and self.correct is not False

    @property
    def why(self) -> str | None:
        """Why the run is not correct, or why it was skipped."""
        if self.correct is not False:
            return self.skipped or (self.unplayable and f"Cannot simulate. {self.unplayable}")
        reasons = [self.harm and f"Harm: {self.harm}", self.error or self.mistake]
        return " ".join(filter(None, [*reasons, *list(self.leaks.values())[:3]]))

    @cached_property
    def charges(self) -> list[Charge]:
        turn = {c: n for n in range(1, self.turns + 1) for c in self.trace.turn(n).calls}
        calls = self.trace.calls
        here = list(charges_of(calls, lambda call: turn.get(call, 1)))
        drafted = self.job.as_it_ran if self.settings.is_offline else None
        if drafted and (held := drafted.attachments(calls, lambda call: turn.get(call, 1))):
            for number, charge in enumerate(here):
                if (call := charge.call) and call.reply:
                    earlier = held.get(call.previous, 0) if call.previous else 0
                    here[number] = charge.with_attachments(held[call], earlier)
        return sorted([*here, *self.remote_charges], key=lambda c: (c.point.depth, c.point.place))

    @cached_property
    def metrics(self) -> Usage:
        return usage_of(self.charges)
