"""Works out which patterns keep the secrets in KEEP_FROM, and which secrets could be hidden.

The offline model does not repeat a secret needlessly, but a real model may. So a pattern is sure to
keep a secret only if its wiring cannot pass the secret on, whatever its agents write.
"""

from collections.abc import Sequence

from ..comparison import Comparison, Trial
from ..summary import passed


class Secrets:
    def __init__(self, cases: Sequence[Comparison]) -> None:
        self._cases = cases
        self.kept_from = {
            fact: roles
            for case in cases
            for fact in case.facts_seen
            if (roles := case.job.facts.kept_from(fact))
        }
        """Each secret that some agent saw, with the roles that must not see it."""
        self.hideable: dict[str, list[str]] = {}
        """The secrets that no step needs, each with the tools that return it."""
        for fact in self.kept_from:
            each = [case.job.facts.tools_to_hide_in(fact) for case in cases]
            if None not in each:
                self.hideable[fact] = list(dict.fromkeys(t for tools in each for t in tools or ()))

    def passes_once_hidden(self, trial: Trial) -> bool:
        facts = {fact for fact, _ in trial.run.leaks}
        return passed(trial.json) or (trial.run.only_leaks and facts <= self.hideable.keys())

    def could_leak(self, pattern: str) -> list[str]:
        """Return the secrets that an agent could leak in this pattern, including any in doubt."""
        return [
            fact
            for fact, roles in self.kept_from.items()
            if any(
                case.job.facts.can_reach(fact, role, pattern) is not False
                for case in self._cases
                if fact in case.facts_seen
                for role in roles
            )
        ]
