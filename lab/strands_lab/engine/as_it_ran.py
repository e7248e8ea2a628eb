"""The figures of the real run that a drafted case came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from strands_testkit.traces.calls import ModelCall

from ..profiler.breakdown import Part
from ..profiler.changes import Findings

Attachments = Callable[[Sequence[ModelCall], Callable[[ModelCall], int]], Mapping[ModelCall, int]]
"""Takes a run's calls and each one's turn. Returns the image tokens that each call would hold."""


@dataclass(frozen=True)
class AgentUsage:
    name: str
    is_a_role: bool
    """False if the agent only delegated. Each pattern then replaces it with its own lead."""
    model: str
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class AsItRan:
    nearest: str
    """Our pattern that is most like the run's wiring."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    peak_tokens: int
    at_four_characters: tuple[int, int]
    """Its input and output, as an offline run would count them."""
    from_turn: int
    """The case's turn at which the run began. Earlier turns were already over."""
    estimated: bool
    """Whether the tokens are estimated, because the run had no counts from a provider."""
    lacks: str
    """Why the run's agents saw more than the draft contains, or empty if they did not."""
    leaks: Sequence[tuple[str, str]]
    """Each fact that KEEP_FROM forbids, with the agent that saw it."""
    usage: Sequence[AgentUsage]
    parts: Mapping[Part, int]
    """Its cost in weighted tokens, with no caching."""
    findings: Findings
    """The findings over all the runs of the draft."""
    saving: float
    """The share of this run's cost that the findings' changes would save."""
    avoidable_calls: int
    avoidable_share: float
    """The share of its cost, with no caching, that is in those calls."""
    attachments: Attachments
