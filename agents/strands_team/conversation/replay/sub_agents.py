"""Tracks failed sub-agents. The SDK makes a failure a tool result, which the lead can ignore."""

from ...rules.hide import text_of
from ..entries import CallStatus, RecordedCall
from .positions import reply_of, run_of


class FailedSubAgents:
    """The failed calls of sub-agents. Each stays in `calls` until its lead calls that tool
    again."""

    def __init__(self) -> None:
        self.calls: list[RecordedCall] = []
        self.replaced: list[str] = []
        """The tools whose failed call was followed by a call with different arguments."""
        self.given_up: list[RecordedCall] = []
        """The failed calls that a retry can no longer run again."""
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
        """Return the failed call that `step` is a retry of, if any.

        A call in the same model reply ran in parallel, so it is not a retry. If `step` itself
        failed, the failures inside it are dropped, because retrying `step` retries them too.
        """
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
