"""A call of an agent in another process, whose effects only that service knows.

It is recorded as unknown before it is sent. Unlike an effect, a retry sends it again, under the
same idempotency key. What the service then reports decides what the call counts as.
"""

from dataclasses import dataclass, field

from ...outcomes import Json
from ..entries import CallStatus, RecordedCall
from ..journal import Journal


@dataclass
class RemoteCall:
    """For the tool that makes the call. It awaits `begin`, and sets `report` if it gets one."""

    journal: Journal
    step: RecordedCall
    report: Json = field(default_factory=dict)
    """The service's `made` and `unknown`."""

    def __post_init__(self) -> None:
        earlier = self.journal.calls.get(self.step.key)
        self.is_declared = bool(self.step.effect_id)
        """The app lists the tool as an effect, so it is never sent twice."""
        self.is_the_first = self.is_declared or not earlier or earlier.status == CallStatus.FAILED
        self.step.is_remote = True
        self.step.may_be_harmless = not self.is_declared and (
            not earlier or earlier.may_be_harmless
        )
        self.step.changes = earlier.changes if earlier else None

    @property
    def did_nothing(self) -> bool:
        return self.report.get("made") == self.report.get("unknown") == []

    async def begin(self, key: str) -> None:
        if not self.is_declared:
            self.step.effect_id = key
            await self.journal.save(self.step.model_copy(update={"runs_again": True}), durable=True)

    def note_the_task(self, ids: Json) -> None:
        self.step.remote_task = ids

    def end(self) -> None:
        """Correct the step, which has the status that the tool's result alone would give it."""
        step, has_effects = self.step, self.report.get("made") or self.report.get("unknown")
        step.may_be_harmless &= not has_effects
        if step.status == CallStatus.UNKNOWN and not self.is_declared:
            step.runs_again, step.content = True, None
        elif step.status == CallStatus.DONE and self.report.get("unknown"):
            step.status, step.is_a_sub_agent = CallStatus.UNKNOWN, False  # The agent did not fail.
        elif step.status == CallStatus.DONE and step.may_be_harmless:
            step.effect_id = None
