"""One input of one scenario, in the form in which the lab runs it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from strands_scenarios import ModelFor
from strands_scenarios.usage import Usage
from strands_testkit import Trace, causality
from strands_testkit.model import Policy

from .settings import PATTERNS, Settings


@dataclass
class Outcome:
    """What a job has to show. It is filled in as far as the run got, even if that then failed."""

    result: Any = None
    correct: bool | None = None
    harmful: bool = False
    pending: dict[str, str] | None = None
    elsewhere: list[Usage] = field(default_factory=list)

    def count(self, usage: Usage) -> None:
        """Add work that another process did, and that is therefore not in the trace."""
        self.elsewhere.append(usage)
        causality.advance(usage.depth)


class Job(ABC):
    scenario: str
    case: str
    policies: Mapping[str, Policy]
    patterns: Sequence[str] = tuple(PATTERNS)
    size = 1
    """The number of items, with which the default limits grow."""
    has_answer = False
    has_rules = False

    @abstractmethod
    async def solve(
        self, pattern: str, model_for: ModelFor, settings: Settings, outcome: Outcome
    ) -> None:
        """Run the pattern. Raises if the job was not done and is not waiting for a person."""

    def expect(self, result: Any) -> None:
        """For a job with no known answer: judge later runs against this result."""
        raise NotImplementedError

    @abstractmethod
    def facts(self, trace: Trace) -> dict[str, list[str]]:
        """What is worth following from agent to agent: each fact's label and its texts."""


def wiring(pattern: str, module: str) -> ModuleType:
    """Imported only when it is run, because some patterns bring a web server with them."""
    return import_module(f"strands_patterns.{pattern.replace('-', '_')}.{module}")


def remote_of(settings: Settings, outcome: Outcome) -> Any:
    from strands_patterns.a2a.client import Remote

    token = os.environ.get("STRANDS_PATTERNS_TOKEN", "").strip()
    return Remote(settings.remote or "", token, on_usage=outcome.count)
