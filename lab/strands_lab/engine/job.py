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
from strands_testkit import Trace
from strands_testkit.matching import Matcher
from strands_testkit.model.models import Policy
from strands_testkit.model.steps import ToolCall

from ..catalog import ON_REQUEST, ONE_AGENT, PATTERNS, VARIANTS, Settings, scenario_module
from .attempt import Attempt, Waiting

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


@dataclass(frozen=True)
class AsItRan:
    """The run that a case was drafted from."""

    nearest: str
    """The pattern that is most like its wiring."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    peak_tokens: int
    at_four_characters: tuple[int, int]
    """Its input and output, as an offline run would count them."""
    model: str
    from_turn: int
    """The case's earlier turns were already over when the run began."""
    estimated: bool
    """The run had no provider's token counts."""
    lacks: str
    """Why its agents were shown more than the draft has."""
    leaks: Sequence[tuple[str, str]]
    """Each fact and agent that met, although KEEP_FROM forbids it."""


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
    hand_overs: Sequence[str] = "typical", "everything"
    """Those that differ. Where a report is a tool's whole finding, `needed` is `typical`."""
    weights: Mapping[str, float] = {}
    """Of a task: how often each of its cases happens."""
    assumptions: Sequence[str] = ()
    """What a reader of its offline comparison must know."""
    remarks: Mapping[str, str] = {}
    """By pattern: how its row differs from the others."""
    as_it_ran: AsItRan | None = None
    planted: ToolCall | None = None
    """What an instruction that is hidden in a tool's result would ask for."""

    @abstractmethod
    def policy(self, role: str, hand_over: str) -> Policy | None:
        """What the offline model does in that role."""

    @abstractmethod
    def open(self, run: Attempt, model_for: ModelFor) -> AbstractAsyncContextManager[Send]:
        """Wire the run's pattern. On leaving, write the result and its verdict into `run`.

        Sending raises if the job was not done and is not waiting for a person.
        """

    @abstractmethod
    def facts(self, trace: Trace) -> dict[str, list[str]]:
        """What is worth following from agent to agent: each fact's label and its texts."""

    def finders(self, trace: Trace) -> dict[str, Matcher]:
        """The way to match a fact's text, where the job knows better than the run can show."""
        return {}

    def caveats(self, winner: str) -> list[str]:
        """What whoever takes that advice from an offline comparison must know."""
        return list(self.assumptions)

    def never_repeated(self) -> Collection[str]:
        """The facts that no --hand-over passes on, although a real model could."""
        return ()

    def can_start_with(self, pattern: str | None) -> bool:
        """Whether `new` can write a project from it."""
        return False

    def kept_from(self, fact: str) -> list[str]:
        return []

    def can_hide(self, fact: str) -> list[str] | None:
        """The tools that could leave a fact out, if the job would lose nothing by it."""
        return None

    def with_informed_lead(self) -> "Job | None":
        """Where it is not known what a lead must be told: the job with all the roles' prompts."""
        return None

    def with_each(self) -> "tuple[str, Job] | None":
        """Where a role makes many like calls and has no `each`: its name, and the job with one."""
        return None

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

    def hands_over_freely(self, pattern: str) -> bool:
        """Whether `--hand-over` can change that pattern's run."""
        return pattern != ONE_AGENT

    def at_once(self, pattern: str) -> int | None:
        """The wiring's limit on parallel model calls."""
        return AT_ONCE

    def produced(self, result: Any) -> str | None:
        """A result in a few words."""
        return None

    def is_empty(self, result: Any) -> bool:
        """Whether a result shows that there was no work to compare."""
        return False

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        """A result as lines and tables."""
        return []

    def exported(self, result: Any, form: str) -> tuple[bytes, list[str]]:
        """A result in one of the scenario's own formats, and what that leaves out."""
        raise NotImplementedError

    def question(self, pending: Any) -> str:
        return f"It waits for a person: {pending}"

    def growths(self, window: int) -> dict[str, Growth]:
        """The ways in which `choose` can make this very job larger."""
        return {}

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
