"""What has got worse since a baseline. A test's baseline and `compare --baseline` both use this."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

TOLERANCE = 0.1

Pairs = Collection[tuple[str, str]]


@dataclass(frozen=True)
class Measured:
    facts: Collection[str]
    """The labels of those that are followed."""
    sees: Pairs
    """Each agent and fact that met."""
    waits: Mapping[tuple[str, str], float]
    """By agent and tool, the calls that waited for a person."""
    figures: Mapping[str, float]
    offered: Pairs = ()
    """Each agent and tool."""
    unasked: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """As `waits`, the other calls of those tools."""


def regressions(before: Measured, now: Measured) -> Iterator[str]:
    """In what agents may do and see."""
    for fact in (fact for fact in before.facts if fact not in now.facts):
        yield f"the fact {fact!r} is no longer followed"
    for agent, tool in (pair for pair in now.offered if pair not in before.offered):
        yield f"{agent} is now offered {tool}"
    for agent, fact in (pair for pair in now.sees if pair not in before.sees):
        yield f"{agent} now sees the {fact}"
    for (agent, tool), times in before.waits.items():
        if (left := now.waits.get((agent, tool), 0)) < times:
            often = f" in {times - left:g} of {times:g} calls" if left else ""
            yield f"{agent} no longer waits for a person before {tool}{often}"
        elif now.unasked.get((agent, tool), 0) > before.unasked.get((agent, tool), 0):
            yield f"{agent} now also calls {tool} without waiting for a person"


def grown(before: Measured, now: Measured, tolerance: float = TOLERANCE) -> list[str]:
    """The figures that both have, and that have grown by more than that share."""
    both = (name for name in before.figures if name in now.figures)
    return [n for n in both if now.figures[n] > before.figures[n] * (1 + tolerance) + 1e-9]
