"""Gets sample prompts from the installed SDK, for a small Swarm and a small Graph.

No agent is run, because a run would show up in the user's traces and telemetry.
"""

from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.models.model import Model
from strands.multiagent import GraphBuilder, Swarm
from strands.multiagent.base import NodeResult
from strands.multiagent.graph import Graph
from strands.telemetry.metrics import EventLoopMetrics

from . import private


class _Unused(Model):
    def get_config(self) -> Any:
        return {}

    def _never(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError

    update_config = structured_output = stream = _never


def writer_of(team: str) -> Any:
    """Return the SDK method that builds a member's prompt in a "swarm" or a "graph"."""
    return private(Swarm if team == "swarm" else Graph, "_build_node_input")


def from_a_swarm(write: Any, task: Any) -> str:
    """Return agent c's prompt, after agent a has shared a context and b has handed off."""
    swarm = Swarm([_agent(name) for name in "abc"])
    a, b, c = swarm.nodes.values()
    swarm.state.task, swarm.state.handoff_message = task, "MESSAGE"
    swarm.state.node_history = [a, b]
    swarm.shared_context.add_context(a, "KEY", "VALUE")
    return str(write(swarm, c))


def from_a_graph(write: Any, task: str, output: str) -> list[str]:
    """Return the blocks that b is given, after its parent a has finished."""
    builder = GraphBuilder()
    a, b = (builder.add_node(_agent(name), name) for name in "ab")
    builder.add_edge(a, b)
    graph = builder.set_max_node_executions(2).build()
    message: Any = {"role": "assistant", "content": [{"text": output}]}
    graph.state.task, graph.state.completed_nodes = task, {a}
    graph.state.results["a"] = NodeResult(AgentResult("end_turn", message, EventLoopMetrics(), {}))
    return [block["text"] for block in write(graph, b)]


def _agent(name: str) -> Agent:
    description = "It is described." if name == "a" else None
    return Agent(_Unused(), name=name, description=description, callback_handler=None)
