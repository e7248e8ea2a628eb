"""What the advice must say of the facts in KEEP_FROM.

The offline model is discreet, and a real one may not be. So a split counts as keeping a fact only
if that cannot cross to the other agent.
"""

from collections.abc import Iterator, Sequence

from .comparison import Comparison, Trial
from .ranking import listed
from .summary import passed

HIDE = "Hide the"
CURE = "A colleague may repeat it, so give the report a type that has no room for it."


class Secrets:
    def __init__(self, cases: Sequence[Comparison]) -> None:
        self.cases = cases
        ends = [trial for case in cases for trial in case.ends.get("everything", {}).values()]
        trials = [*(trial for case in cases for trial in case.all), *ends]
        self.leaked = list(dict.fromkeys(fact for t in trials for fact, _ in t.run.leaks))
        where = {fact: [case.job.can_hide(fact) for case in cases] for fact in self.leaked}
        self.hideable = {
            fact: [tool for tools in each for tool in tools or ()]
            for fact, each in where.items()
            if None not in each
        }

    @property
    def hiding(self) -> str:
        """What to hide, and where."""
        tools = dict.fromkeys(tool for tools in self.hideable.values() for tool in tools)
        return f"{listed(list(self.hideable))} in {listed(list(tools))}"

    def passes_once_hidden(self, trial: Trial) -> bool:
        run = trial.run
        only_leaks = run.leaks and run.status == "completed" and not (run.mistake or run.harm)
        return passed(trial.json) or bool(
            only_leaks and {f for f, _ in run.leaks} <= {*self.hideable}
        )

    def could_cross(self, pattern: str) -> list[str]:
        """The facts that a colleague could give away in this pattern. In doubt, it could."""
        found: dict[str, None] = {}
        for case in self.cases:
            if not (told_all := case.other_end.get(pattern)):
                return self.leaked
            found |= dict.fromkeys(fact for fact, _ in told_all.run.leaks)
            found |= dict.fromkeys(f for f in case.job.never_repeated() if f in self.leaked)
        return list(found)

    def warnings(self, pattern: str) -> Iterator[str]:
        for fact in (fact for fact in self.could_cross(pattern) if fact not in self.hideable):
            roles = listed(self.cases[0].job.kept_from(fact))
            yield f"No pattern is sure to keep the {fact} from the {roles}. {CURE}"
