"""Records the result of a Graph node that is not an `Agent`, such as a function or an
`A2AAgent`."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from strands.agent import AgentResult
from strands.interrupt import InterruptException
from strands.multiagent import Status
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, NodeResult

from ..encoding import copied
from ..entries import NodeOutput
from ..journal import Journal
from .side_state import StateReplay, StateWatch


class Nodes:
    """Replays such nodes. One that runs agents is run again, and those agents are replayed."""

    def __init__(self, journal: Journal, *, is_dry: bool) -> None:
        self.journal, self.is_dry, self._state = journal, is_dry, StateReplay()

    async def run(
        self, node: Any, key: str, events: Any, invocation_state: Any
    ) -> AsyncIterator[Any]:
        async with aclosing(events):
            if saved := self.journal.nodes.get(key):
                self._state.apply(saved.changes, self.journal.last[key], None, invocation_state)
                yield {"result": _restored(saved)}
                return
            if self.is_dry and not self.journal.keys_inside(key):
                raise RuntimeError("A dry run stops at a node that the journal lacks.")
            watch = StateWatch(None, invocation_state)
            try:
                async for event in events:
                    result = event.get("result")
                    if _can_be_stored(result) and not self._must_run_again(key, watch):
                        await self.journal.try_to_save(_entry(key, result, watch))
                    yield event
            except InterruptException as waits:
                if not isinstance(node, MultiAgentBase):
                    raise
                # An agent inside it needs approval. An exception would cancel the other nodes.
                yield {"result": MultiAgentResult(Status.INTERRUPTED, interrupts=[waits.interrupt])}

    def _must_run_again(self, key: str, watch: StateWatch) -> bool:
        return bool(self.journal.keys_inside(key)) or watch.has_other_changes()


def _can_be_stored(result: Any) -> bool:
    """Return whether the SDK's `to_dict` keeps this result, as it drops structured output."""
    if type(result) is AgentResult:
        return result.stop_reason == "end_turn" and result.structured_output is None
    if type(result) is not MultiAgentResult or result.status != Status.COMPLETED:
        return False
    return all(_can_be_stored(node.result) for node in result.results.values())


def _entry(key: str, result: Any, watch: StateWatch) -> NodeOutput:
    node = NodeResult(result)
    states = [one.state for one in node.get_agent_results()]
    return NodeOutput(
        key=key, result=copied(node.to_dict()), states=copied(states), changes=watch.changes()
    )


def _restored(saved: NodeOutput) -> Any:
    node = NodeResult.from_dict(copied(saved.result))
    for result, state in zip(node.get_agent_results(), copied(saved.states), strict=True):
        result.state = state
    return node.result
