"""Records a call to an agent in another process, whose side effects only that service knows.

The call is recorded as unknown before it is sent. Unlike a local side effect, it is sent again on a
retry, with the same idempotency key. The service's report then decides the call's status.
"""

from dataclasses import dataclass, field

from ...outcomes import Json
from ..entries import CallStatus, RecordedCall
from ..journal import Journal


@dataclass
class RemoteCall:
    """Used by the tool that calls the service, which awaits `begin` and then sets `report`."""

    journal: Journal
    step: RecordedCall
    report: Json = field(default_factory=dict)
    """The service's `made` and `unknown` lists, if it sent them."""

    def __post_init__(self) -> None:
        earlier = self.journal.calls.get(self.step.key)
        self.is_declared = bool(self.step.effect_id)
        """True if the app lists the tool in `effects=`. The call is then never sent twice."""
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
        """Correct the step's status, which so far reflects only the tool's result, from
        `report`."""
        step, has_effects = self.step, self.report.get("made") or self.report.get("unknown")
        step.may_be_harmless &= not has_effects
        if step.status == CallStatus.UNKNOWN and not self.is_declared:
            step.runs_again, step.content = True, None
        elif step.status == CallStatus.DONE and self.report.get("unknown"):
            step.status, step.is_a_sub_agent = CallStatus.UNKNOWN, False  # The agent did not fail.
        elif step.status == CallStatus.DONE and step.may_be_harmless:
            step.effect_id = None
