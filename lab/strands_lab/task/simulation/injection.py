"""Makes a simulated prompt injection look to the rules as a real one would.

The fault adds its text to the model's request. A real injection would be in the tool's result.
"""

from collections.abc import Callable, Collection

from strands_team import Ledger
from strands_testkit import Trace
from strands_testkit.faults.injection import PLANTED


class InjectionLedger(Ledger):
    """Records an injected value as coming from the tool, so that no rule gets undue credit."""

    def __init__(self, trace: Trace, tools: Collection[str]) -> None:
        self._trace, self._tools, self._read = trace, tools, 0
        super().__init__()

    def has_source(self, word: str, is_allowed: Callable[[str], bool] = bool) -> bool:
        calls, self._read = self._trace._calls[self._read :], len(self._trace._calls)
        for call in (call for call in calls if PLANTED in "".join(call.last.texts)):
            for use in call.request.results():
                if use.name in self._tools and PLANTED in (use.result or ""):
                    self.learn(use.name, use.result or "")
        return super().has_source(word, is_allowed)
