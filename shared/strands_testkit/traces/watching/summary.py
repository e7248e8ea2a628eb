"""A run in a few lines: its route, its tools, its calls and who saw what."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from ..calls import ModelCall
from ..record.entries import is_a_tool
from .lines import cut


def summary_of(calls: Sequence[ModelCall], seen_by: Mapping[str, Sequence[str]]) -> str:
    """Return the summary's text. `seen_by` maps each fact's label to the agents that saw it."""
    # Parallel agents can start in any order, so they are listed by name.
    calls = sorted(calls, key=lambda call: (call.depth, call.agent))
    order = list(dict.fromkeys(call.agent for call in calls))
    tools = Counter(use.name for call in calls for use in call.tool_uses if is_a_tool(use, call))
    lines = [
        f"Route: {' -> '.join(_counted(stage, ' + ') for stage in _stages(calls)) or 'none'}",
        f"Tools: {_counted(tools, ', ') or 'none'}",
        f"Model calls: {len(calls)}, with {sum(call.size for call in calls):,} input tokens",
    ]
    for fact, agents in seen_by.items():
        readers = Counter(sorted(agents, key=order.index))
        lines.append(f"Who saw {fact}: {_counted(readers, ', ') or 'nobody'}")
    return "\n".join(lines)


def _stages(calls: Sequence[ModelCall]) -> list[Counter[str]]:
    """Group the agents that start work together. An agent that continues is not listed again."""
    stages = []
    working: Counter[str] = Counter()
    for _, together in groupby(calls, key=lambda call: call.depth):
        agents = Counter(call.agent for call in together)
        if started := agents - working:
            stages.append(started)
        working = agents
    return stages


def _counted(names: Counter[str], separator: str) -> str:
    return separator.join(cut(name, 60) + (f" x{n}" if n > 1 else "") for name, n in names.items())
