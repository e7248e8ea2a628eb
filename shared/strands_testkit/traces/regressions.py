"""Finds regressions from a baseline, for both `offline.baseline()` and `compare --baseline`."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

TOLERANCE = 0.1

Pairs = Collection[tuple[str, str]]


@dataclass(frozen=True)
class Measured:
    """The properties of a run that a baseline compares."""

    facts: Collection[str]
    """The labels of the facts that are checked."""
    sees: Pairs
    """An (agent, fact) pair for each fact that an agent saw."""
    waits: Mapping[tuple[str, str], float]
    """The number of calls that needed approval, by (agent, tool)."""
    figures: Mapping[str, float]
    offered: Pairs = ()
    """An (agent, tool) pair for each tool that an agent was offered."""
    unasked: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """The number of calls of those same tools that ran without approval."""


def regressions(before: Measured, now: Measured) -> Iterator[str]:
    """Yield a message for each new tool, newly seen fact, unchecked fact and lost approval."""
    for fact in (fact for fact in before.facts if fact not in now.facts):
        yield f"the fact {fact!r} is no longer checked"
    for agent, tool in (pair for pair in now.offered if pair not in before.offered):
        yield f"{agent} is now offered {tool}"
    for agent, fact in (pair for pair in now.sees if pair not in before.sees):
        yield f"{agent} now sees the {fact}"
    for (agent, tool), times in before.waits.items():
        if (left := now.waits.get((agent, tool), 0)) < times:
            often = f" in {times - left:g} of {times:g} calls" if left else ""
            yield f"{agent} no longer needs approval for {tool}{often}"
        elif now.unasked.get((agent, tool), 0) > before.unasked.get((agent, tool), 0):
            yield f"{agent} now also calls {tool} without approval"


def grown(before: Measured, now: Measured, tolerance: float = TOLERANCE) -> list[str]:
    """Return the names of the figures that have grown by more than the fraction `tolerance`."""
    both = (name for name in before.figures if name in now.figures)
    return [n for n in both if now.figures[n] > before.figures[n] * (1 + tolerance) + 1e-9]
