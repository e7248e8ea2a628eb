"""A clean end for each member of a Swarm: one hand-off, or one reply to the user.

By itself, a Swarm calls a member again after its hand-off and lets a second one win. And it ends
as COMPLETED when a member writes "Over to the cashier" without handing off.
"""

from typing import Any

from strands import ToolContext, hooks, tool

from ..endings import MAX_ASKS
from ..rules.calls import HANDOFF, REPLY, last_uses
from ..this_turn import ThisTurn

AGAIN = "Nobody reads that. Call handoff_to_agent if any work is left, or else reply_to_user."
ALONE = "Call this once, on its own, after your other tools have answered."


# Not structured output: the SDK would force that on a member that ought to hand off.
@tool(context=True)
async def reply_to_user(reply: str, tool_context: ToolContext, notes: str = "") -> str:
    """Answer the user, once all the work is done.

    Args:
        reply: What the user reads.
        notes: What you found, for a later turn.
    """
    if not reply.strip():
        raise ValueError("The reply is empty.")
    turn = ThisTurn.of(tool_context.invocation_state)
    turn.reply, turn.notes = reply.strip(), notes
    return "Sent."


class HandOffOrReply:
    """A hook for one member, which also has the tool `reply_to_user`.

    If its role has a type for its report, it passes on that report and no free text.
    """

    def __init__(self) -> None:
        self._reminders = 0

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeToolCallEvent, self._check_call)
        registry.add_callback(hooks.AfterToolsEvent, self._stop_when_done)
        registry.add_callback(hooks.AfterInvocationEvent, self._finish)

    def _check_call(self, event: hooks.BeforeToolCallEvent) -> None:
        use = event.tool_use
        if use["name"] not in (HANDOFF, REPLY):
            return
        if _is_done(event) or len(last_uses(event.agent)) > 1:
            event.cancel_tool = ALONE
        elif _is_typed(event) and isinstance(use["input"], dict):
            kept = {k: v for k, v in use["input"].items() if k in ("agent_name", "reply")}
            bare = {"message": "My report is in the context."} if use["name"] == HANDOFF else {}
            event.tool_use = {**use, "input": kept | bare}

    def _stop_when_done(self, event: hooks.AfterToolsEvent) -> None:
        event.end_turn = _is_done(event) and not _is_typed(event)

    def _finish(self, event: hooks.AfterInvocationEvent) -> None:
        if not event.result or event.result.interrupts:
            return
        if report := event.result.structured_output:
            swarm = ThisTurn.of(event.invocation_state).team
            member, key = swarm.nodes[event.agent.name], type(report).__name__
            swarm.shared_context.add_context(member, key, report.model_dump_json())
        if _is_done(event):
            return
        if self._reminders == MAX_ASKS:
            raise RuntimeError(f"The {event.agent.name} neither handed off nor replied.")
        self._reminders += 1
        event.resume = AGAIN


def _is_done(event: Any) -> bool:
    turn = ThisTurn.of(event.invocation_state)
    return bool(turn.reply or turn.team.state.handoff_node)


def _is_typed(event: Any) -> bool:
    role = ThisTurn.of(event.invocation_state).roles.get(event.agent.name)
    return bool(role and role.own_options.get("structured_output_model"))
