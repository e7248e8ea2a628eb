"""What a draft knows of the run that one of its cases came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from strands_testkit.traces.calls import ModelCall

from ..profiler.breakdown import Part
from ..profiler.changes import Findings

Attachments = Callable[[Sequence[ModelCall], Callable[[ModelCall], int]], Mapping[ModelCall, int]]
"""Takes a run's calls and the turn of each. Gives the tokens of the images that each would hold."""


@dataclass(frozen=True)
class AgentUsage:
    name: str
    is_a_role: bool
    """Or else it only delegated, and each pattern has a lead of its own in its place."""
    model: str
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class AsItRan:
    nearest: str
    """The pattern that is most like its wiring."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    peak_tokens: int
    at_four_characters: tuple[int, int]
    """Its input and output, as an offline run would count them."""
    from_turn: int
    """The case's earlier turns were already over when the run began."""
    estimated: bool
    """The run had no provider's token counts."""
    lacks: str
    """Why its agents were shown more than the draft has."""
    leaks: Sequence[tuple[str, str]]
    """Each fact and agent that met, although KEEP_FROM forbids it."""
    usage: Sequence[AgentUsage]
    parts: Mapping[Part, int]
    """Its cost in weighted tokens, with no caching."""
    findings: Findings
    """In all the runs of the draft."""
    saving: float
    """The share of this run's cost that the findings' changes would save."""
    avoidable_calls: int
    avoidable_share: float
    """The share of its cost, with no caching, that is in those calls."""
    attachments: Attachments
