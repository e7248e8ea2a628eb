"""One input of one scenario, in the form in which the lab runs it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from strands_scenarios import AT_ONCE, ModelFor
from strands_testkit.model.models import Policy
from strands_testkit.model.steps import ToolCall

from ..catalog import ON_REQUEST, ONE_AGENT, PATTERNS, VARIANTS, Settings, scenario_module
from .as_it_ran import AsItRan
from .attempt import Attempt, Waiting
from .facts import Facts
from .results import Results

Send = Callable[[Any], Awaitable[Waiting | None]]
"""The one door into a run, for a first request, a person's answer and a later turn alike."""


@dataclass(frozen=True)
class Growth:
    """A job at any size."""

    unit: str
    job_at: Callable[..., "Job"]
    """Takes the size, and a `folder` for its files."""
    asked: int
    probes: Sequence[int]
    """Cheap sizes to run, beside the one asked for."""
    most: int
    least: int = 1
    is_curved: bool = False
    """Whether cost grows with the square of the size, as it does in a conversation."""


class WhatIfs:
    """The assumptions behind a job's offline runs, and the same job under other ones."""

    hand_overs: Sequence[str] = "typical", "everything"
    """Those that differ. Where a report is a tool's whole finding, `needed` is `typical`."""

    def hands_over_freely(self, pattern: str) -> bool:
        """Return whether `--hand-over` can change that pattern's run."""
        return pattern != ONE_AGENT

    def caveats(self, winner: str) -> list[str]:
        """Return what whoever takes that advice from an offline comparison must know."""
        return []

    def with_informed_lead(self) -> "Job | None":
        """Where it is not known what a lead must be told: the job with all the roles' prompts."""
        return None

    def with_each(self) -> "tuple[str, Job] | None":
        """Where a role calls one tool for many items and has no `each`: its name, and the job
        with one."""
        return None

    def growths(self, window: int) -> dict[str, Growth]:
        """Return the ways in which `choose` can make this very job larger."""
        return {}


class Job(ABC):
    scenario: str
    case: str
    inputs: Sequence[str] = ()
    """What to type, beside the scenario, to get this job again."""
    names_its_case = True
    patterns: Sequence[str] = tuple(PATTERNS)
    bundled_patterns: Collection[str] = tuple(PATTERNS)
    """Those of `patterns` that are this project's, and not a user's of the same name."""
    messages: Sequence[Any] = (None,)
    """One for each turn."""
    roles: Collection[str] | None = None
    """Every name that `model_for` may be asked for, where that is known."""
    aides: Collection[str] = ()
    """Agents that serve a rule, and are no part of the pattern."""
    size = 1
    """The number of items, with which the default limits grow."""
    has_answer = False
    weights: Mapping[str, float] = {}
    """Of a task: how often each of its cases happens."""
    remarks: Mapping[str, str] = {}
    """By pattern: how its row differs from the others."""
    as_it_ran: AsItRan | None = None
    planted: ToolCall | None = None
    """What an instruction that is hidden in a tool's result would ask for."""
    can_start_a_project = False
    """Whether `new` can write one from it, in any of the `bundled_patterns`."""

    facts: Facts
    results = Results()
    what_ifs = WhatIfs()

    @abstractmethod
    def policy(self, role: str, hand_over: str) -> Policy | None:
        """What the offline model does in that role."""

    @abstractmethod
    def open(self, run: Attempt, model_for: ModelFor) -> AbstractAsyncContextManager[Send]:
        """Wire the run's pattern. On leaving, write the result and its verdict into `run`.

        Sending raises if the job was not done and is not waiting for a person.
        """

    def answer(self, run: Attempt, waiting: Waiting) -> Any:
        """What the case says that the person answers, or None to leave the run waiting."""
        return None

    def expect(self, result: Any) -> None:
        """For a job with no known answer: judge later runs against this result."""
        raise NotImplementedError

    def takes(self, variant: str) -> bool:
        return self.scenario in (VARIANTS[variant].scenarios or [self.scenario])

    def check(self, patterns: Sequence[str], settings: Settings) -> None:
        """Raise BadInput for options that cannot work with this input."""
        return

    def cannot_express(self, pattern: str) -> str | None:
        """Why the pattern cannot do this job at all."""
        return None

    def at_once(self, pattern: str) -> int | None:
        """The wiring's limit on parallel model calls."""
        return AT_ONCE

    def loader(self) -> Callable[[], "Job"]:
        """Gives the same job in another process."""
        return partial(_load, self.scenario, tuple(self.inputs))

    def fingerprint(self) -> str:
        """Changes when the job's definition does."""
        return ""

    @property
    def usual_patterns(self) -> list[str]:
        return [name for name in self.patterns if name not in ON_REQUEST]


def _load(scenario: str, inputs: Sequence[str]) -> Job:
    job: Job = scenario_module(scenario).load(scenario, inputs, every_case=False)[0]
    return job


def wiring(pattern: str, module: str) -> ModuleType:
    """Imported only when it is run, because some patterns bring a web server with them."""
    return import_module(f"strands_patterns.{pattern.replace('-', '_')}.{module}")


def remote_of(run: Attempt, role: str) -> Mapping[str, Any]:
    """The argument that has a wiring call the service of `--remote`, where that is given."""
    if not run.settings.remote:
        return {}
    token = os.environ.get("STRANDS_PATTERNS_TOKEN", "").strip()
    on_usage = partial(run.count, role)
    return {
        "remote": wiring(run.pattern, "client").Remote(
            run.settings.remote, token, run.inner_seconds, on_usage
        )
    }
