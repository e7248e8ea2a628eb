"""Detects a user's wiring that the offline model cannot follow, whose run then proves nothing."""

from strands_testkit import Trace
from strands_testkit.traces.calls import ModelCall

from ..reading.example import Example
from ..reading.values import leaves
from . import phrases
from .context import AgentContext
from .offered_tools import OfferedTools


def why_not_simulated(example: Example, trace: Trace, *, went_wrong: bool) -> str | None:
    """Return why the run cannot be simulated, or None.

    An agent whose work is not in the example is always a reason. A guess about a tool's purpose is
    one only if the run then went wrong.
    """
    for call in (call for call in trace.calls if not call.previous):
        request = call.request
        offered = OfferedTools(example.team, request, call.agent)
        roles = AgentContext(example, request, call.agent, "needed").roles
        has_tools = set(request.tools) & set(example.team.tools)
        is_lead = offered.plan or offered.route or offered.sub_agents or has_tools
        if not (roles or is_lead or _is_last_of_its_turn(call, trace)):
            return (
                f"The example does not show what the {call.agent} does. "
                "Add it to ROLES, and show what it writes with says(...)."
            )
        if went_wrong and offered.unknown:
            return (
                f"The offline model cannot tell how the {call.agent} should fill in "
                f"{offered.unknown}. It can only fill in a reply, with optional notes or with a "
                "list of (role, task) entries. See docs/own-wiring.md."
            )
    return _lost_task(example, trace) if went_wrong else None


def _is_last_of_its_turn(call: ModelCall, trace: Trace) -> bool:
    """Return whether this agent ends the turn. If so it writes the reply, which the example has."""
    turns = (trace.turn(n + 1).calls for n in range(len(trace._starts())))
    calls = next(calls for calls in turns if call in calls)
    return all(later.agent == call.agent for later in calls[calls.index(call) :])


def _lost_task(example: Example, trace: Trace) -> str | None:
    links = {
        link
        for call in trace.calls
        for link in call.links()
        if link.value.get("role") != "assistant"
    }
    blocks = (b for link in links for b in link.value.get("content", [{"text": link.texts[0]}]))
    delivered = {title for b in blocks for title in phrases.parse(b.get("text", "")).asked}
    for call in trace.calls:
        for use in call.tool_uses:
            asked = {t for _, leaf in leaves(use.arguments) for t in phrases.parse(str(leaf)).asked}
            if example.steps_named(asked) and asked.isdisjoint(delivered):
                return (
                    f"The offline model assumed that {use.name} passes a task to a sub-agent, "
                    "but no agent received that task."
                )
    return None
