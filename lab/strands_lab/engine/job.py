"""Defines a job: one case of one task, in the form that the runner needs."""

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
"""Sends a run its next input: the first request, a person's answer, or a later turn's message."""


@dataclass(frozen=True)
class Growth:
    """A way to build a job at any size, for `choose`."""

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
    """The `--hand-over` values that give different runs. By default, `needed` equals `typical`."""

    def hands_over_freely(self, pattern: str) -> bool:
        """Return whether `--hand-over` can change that pattern's run."""
        return pattern != ONE_AGENT

    def caveats(self, winner: str) -> list[str]:
        """Return what a user must know before choosing that winner from an offline comparison."""
        return []

    def with_informed_lead(self) -> "Job | None":
        """Return the job with all the roles' prompts given to the lead, if it may need them."""
        return None

    def with_each(self) -> "tuple[str, Job] | None":
        """Find a role that calls one tool for many items and has no `each`.

        Return the role's name, and the job with an `each` added.
        """
        return None

    def growths(self, window: int) -> dict[str, Growth]:
        """Return the ways in which `choose` can make this very job larger."""
        return {}


class Job(ABC):
    scenario: str
    case: str
    inputs: Sequence[str] = ()
    """The INPUT arguments that load this job again."""
    names_its_case = True
    patterns: Sequence[str] = tuple(PATTERNS)
    bundled_patterns: Collection[str] = tuple(PATTERNS)
    """The `patterns` that are ours, and not a user's own wiring under the same name."""
    messages: Sequence[Any] = (None,)
    """The user's message for each turn."""
    roles: Collection[str] | None = None
    """Every name that `model_for` may be asked for, where that is known."""
    aides: Collection[str] = ()
    """Agents that a rule uses, such as a judge of tone. They are not part of the pattern."""
    size = 1
    """The number of items, with which the default limits grow."""
    has_answer = False
    weights: Mapping[str, float] = {}
    """For a task file, how often each of its cases happens."""
    remarks: Mapping[str, str] = {}
    """For each pattern, a note on how its agents differ from those of the other patterns."""
    as_it_ran: AsItRan | None = None
    planted: ToolCall | None = None
    """The tool call that a prompt injection in a tool's result would ask for."""
    can_start_a_project = False
    """Whether `new` can write a project from this job, in any of the `bundled_patterns`."""

    facts: Facts
    results = Results()
    what_ifs = WhatIfs()

    @abstractmethod
    def policy(self, role: str, hand_over: str) -> Policy | None:
        """Return the offline model's policy for that role."""

    @abstractmethod
    def open(self, run: Attempt, model_for: ModelFor) -> AbstractAsyncContextManager[Send]:
        """Build the run's agents, and yield the function that sends them a message.

        On exit, write the result and any mistake into `run`. Sending raises if the job was not done
        and does not need approval.
        """

    def answer(self, run: Attempt, waiting: Waiting) -> Any:
        """Return the case's answer to a request for approval, or None to leave the run waiting."""
        return None

    def expect(self, result: Any) -> None:
        """Judge later runs against this result. This is for a job with no known answer."""
        raise NotImplementedError

    def takes(self, variant: str) -> bool:
        return self.scenario in (VARIANTS[variant].scenarios or [self.scenario])

    def check(self, patterns: Sequence[str], settings: Settings) -> None:
        """Raise BadInput for options that cannot work with this input."""
        return

    def cannot_express(self, pattern: str) -> str | None:
        """Return why the pattern cannot do this job at all, or None if it can."""
        return None

    def at_once(self, pattern: str) -> int | None:
        """Return the wiring's limit on parallel model calls."""
        return AT_ONCE

    def loader(self) -> Callable[[], "Job"]:
        """Return a function that loads the same job in another process."""
        return partial(_load, self.scenario, tuple(self.inputs))

    def fingerprint(self) -> str:
        """Return a value that changes when the job's definition does."""
        return ""

    @property
    def usual_patterns(self) -> list[str]:
        return [name for name in self.patterns if name not in ON_REQUEST]


def _load(scenario: str, inputs: Sequence[str]) -> Job:
    job: Job = scenario_module(scenario).load(scenario, inputs, every_case=False)[0]
    return job


def wiring(pattern: str, module: str) -> ModuleType:
    """Import a pattern's module. This is done late, because some patterns import a web server."""
    return import_module(f"strands_patterns.{pattern.replace('-', '_')}.{module}")


def remote_of(run: Attempt, role: str) -> Mapping[str, Any]:
    """Return the keyword argument that makes a wiring call the `--remote` service, if any."""
    if not run.settings.remote:
        return {}
    token = os.environ.get("STRANDS_PATTERNS_TOKEN", "").strip()
    on_usage = partial(run.count, role)
    return {
        "remote": wiring(run.pattern, "client").Remote(
            run.settings.remote, token, run.inner_seconds, on_usage
        )
    }
