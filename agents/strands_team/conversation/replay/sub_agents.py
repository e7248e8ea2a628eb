"""A sub-agent's failure is only a tool result, and its lead can talk past it."""

from ...rules.hide import text_of
from ..entries import CallStatus, RecordedCall
from .positions import reply_of, run_of


class FailedSubAgents:
    """Each failed call stays here until its agent calls that tool again."""

    def __init__(self) -> None:
        self.calls: list[RecordedCall] = []
        self.replaced: list[str] = []
        """The tools for which a call with other arguments took a failed one's place."""
        self.given_up: list[RecordedCall] = []
        """Those that no retry can make again."""
        self._not_offered: set[str] = set()

    def note(self, step: RecordedCall, *, was_offered: bool = True) -> None:
        if earlier := self._retried_by(step):
            self.calls.remove(earlier)
            if earlier.given != step.given and earlier.status != CallStatus.BLOCKED:
                self.replaced.append(step.tool)
        if step.is_a_sub_agent and step.status != CallStatus.DONE:
            self.calls.append(step)
            if not was_offered:
                self._not_offered.add(step.key)

    def give_up(self, steps: list[RecordedCall]) -> None:
        self.given_up += steps
        self.calls = [step for step in self.calls if step not in steps]

    def raise_if_any(self) -> None:
        if self.calls:
            first = self.calls[0]
            raise RuntimeError(f"{first.tool} failed: {text_of(first.content or ())}")

    def _retried_by(self, step: RecordedCall) -> RecordedCall | None:
        """A call in the same reply ran in parallel, so it is no retry. A failure inside a failed
        call is that call's to retry."""
        self.calls = [one for one in self.calls if not _is_inside_a_failure(one, step)]
        run = run_of(step.key)
        earlier = [
            one
            for one in self.calls
            if (one.tool == step.tool or one.key in self._not_offered)
            and run_of(one.key) == run
            and reply_of(one.key, run) != reply_of(step.key, run)
        ]
        return next((one for one in earlier if one.given == step.given), next(iter(earlier), None))


def _is_inside_a_failure(inner: RecordedCall, outer: RecordedCall) -> bool:
    has_failed = outer.is_a_sub_agent and outer.status != CallStatus.DONE
    return has_failed and inner.key.startswith(f"{outer.key}/")
