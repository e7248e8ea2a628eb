"""Ranks the patterns for a workload, by running a bundled scenario at that size."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from strands_scenarios import BadInput
from strands_scenarios.events.sample import generate_pages
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.usage import Usage
from strands_testkit.request import CHARACTERS_PER_TOKEN

from .comparison import cost
from .events_job import EventsJob
from .job import Job
from .refunds_job import RefundsJob
from .runner import execute
from .settings import PATTERNS, Settings

MAX_TOKENS = 3_000_000
SEARCHED_ITEMS = 128
_TRADE = {
    "single": "nothing to wire or to lose on the way",
    "agents-as-tools": "the model decides what to delegate",
    "swarm": "peers decide the order; facts can get lost",
    "graph": "code decides the routes and the retries",
    "workflow": "the same steps every time",
    "a2a": "a part can be deployed by another team",
}


@dataclass(frozen=True)
class Workload:
    shape: str
    items: int
    tokens_per_item: int
    context_window: int
    priority: str
    other_team: bool


_PRIORITIES: dict[str, tuple[str, Callable[[Usage], int]]] = {
    "cost": ("cost", cost),
    "latency": ("chain of calls", lambda usage: usage.depth),
    "isolation": ("largest request", lambda usage: usage.peak_context_tokens),
}


class Chooser:
    def __init__(self, workload: Workload, on_run: Callable[[str], None]) -> None:
        if workload.items * workload.tokens_per_item > MAX_TOKENS:
            raise BadInput(f"choose runs {MAX_TOKENS:,} tokens of items at most. Give fewer.")
        self.workload, self.on_run = workload, on_run
        self._measured: dict[tuple[int, str], Usage | None] = {}

    def advise(self) -> dict[str, Any]:
        items = self.workload.items
        ranked = self._ranking(items, list(PATTERNS))
        return {
            "workload": asdict(self.workload),
            "winner": ranked[0] if ranked else None,
            "ranking": [
                {
                    "pattern": pattern,
                    "reason": self._reason(pattern, ranked),
                    "cost": cost(usage) if (usage := self._measure(items, pattern)) else None,
                    "metrics": usage.model_dump() if usage else None,
                }
                for pattern in dict.fromkeys([*ranked, *PATTERNS])
            ],
            "searched_up_to": self._sizes()[-1],
            "changes": self._changes(),
        }

    def _measure(self, items: int, pattern: str) -> Usage | None:
        """None if the pattern does not finish at that size."""
        if (items, pattern) not in self._measured:
            self.on_run(f"{pattern} on {items} items")
            settings = Settings(context_window=self.workload.context_window, max_tokens=10**9)
            with tempfile.TemporaryDirectory() as folder:
                run = execute(self._job(items, Path(folder)), pattern, settings)
            self._measured[items, pattern] = run.metrics if run.passed else None
        return self._measured[items, pattern]

    def _job(self, items: int, folder: Path) -> Job:
        characters = self.workload.tokens_per_item * CHARACTERS_PER_TOKEN
        if self.workload.shape == "wide":
            return EventsJob(*generate_pages(folder, items, characters))
        # Sequential work needs its context at every step: here, a long thread from the customer.
        request = CASES["eligible"].request
        thread = request.message + " And so on." * (items * characters // len(" And so on."))
        return RefundsJob("eligible", request.model_copy(update={"message": thread}))

    def _ranking(self, items: int, patterns: Sequence[str]) -> list[str]:
        _, measure = _PRIORITIES[self.workload.priority]
        usable = [p for p in patterns if p == "a2a" or not self.workload.other_team]
        done = {p: usage for p in usable if (usage := self._measure(items, p))}
        return sorted(done, key=lambda pattern: (measure(done[pattern]), cost(done[pattern])))

    def _winner(self, items: int, patterns: Sequence[str]) -> str | None:
        return next(iter(self._ranking(items, patterns)), None)

    def _reason(self, pattern: str, ranked: list[str]) -> str:
        usage = self._measure(self.workload.items, pattern)
        if not usage:
            return "overflows the context window"
        if pattern not in ranked:
            return "runs every agent in your own process"
        if self.workload.other_team:
            return _TRADE[pattern]
        name, measure = _PRIORITIES[self.workload.priority]
        ratio = measure(usage) / measure(self._measure(self.workload.items, ranked[0]) or usage)
        standing = f"best {name}" if pattern == ranked[0] else f"{ratio:.2f} times the {name}"
        return f"{standing}; {_TRADE[pattern]}"

    def _sizes(self) -> list[int]:
        """From one item to just past what fills a window, if that is within reach."""
        work = self.workload
        full = work.context_window // work.tokens_per_item + 1
        most = min(full, SEARCHED_ITEMS, MAX_TOKENS // work.tokens_per_item)
        return sorted({size for size in (1, 4, 16) if size < most} | {most, work.items})

    def _changes(self) -> list[dict[str, Any]]:
        """Where the winner changes. Between two probes, only their two winners are compared."""
        changes = []
        for low, high in pairwise(self._sizes()):
            before, after = (self._winner(size, list(PATTERNS)) for size in (low, high))
            if before != after:
                rivals = [pattern for pattern in (before, after) if pattern]
                while high - low > 1:
                    middle = (low + high) // 2
                    holds = self._winner(middle, rivals) == before
                    low, high = (middle, high) if holds else (low, middle)
                changes.append({"items": high, "from": before, "to": after})
        return changes
