"""What the SDK's Graph does. A failure here means that the SDK has changed."""

import asyncio
import sys
from unittest.mock import Mock

import pytest
from pydantic import BaseModel
from strands import Agent
from strands.hooks import BeforeNodeCallEvent
from strands.multiagent import GraphBuilder, Status, Swarm
from strands.multiagent.base import NodeResult
from strands.session import SnapshotSessionManager
from strands.storage import InMemoryStorage

from strands_scenarios.python_node import PythonNode
from strands_testkit import outage, output


@pytest.fixture
def graph(offline, erring):
    """Build a Graph from edges such as "ab", for a -> b. An agent answers with its own name."""

    def build(*edges, condition=None, **nodes):
        builder = GraphBuilder()
        for name in dict.fromkeys("".join(edges)):
            builder.add_node(nodes.get(name) or Agent(name=name, callback_handler=None), name)
            if name not in nodes:
                offline.policy(name, lambda request, name=name: f"FROM-{name}")
        for start, end in edges:
            builder.add_edge(start, end, condition=condition)
        return builder

    return build


def test_a_graph_node_never_sees_its_grandparent(offline, graph):
    graph("ab", "bc").build()("THE-TASK")
    offline.trace.assert_only_seen_by("FROM-a", "b")
    offline.trace.assert_only_seen_by("THE-TASK", "a", "b", "c")


def test_structured_output_crosses_an_edge_as_json_text(offline, graph):
    class City(BaseModel):
        name: str

    offline.script("a", output(name="Oslo"))
    graph("ab", a=Agent(name="a", structured_output_model=City)).build()("Go")
    offline.trace.assert_saw("b", '{"name":"Oslo"}')


def test_a_join_runs_once_for_each_batch_in_which_a_parent_finished(offline, graph):
    graph("ab", "az", "bz").build()("Go")
    offline.trace.assert_path("a", {"b", "z"}, "z")


def test_a_condition_on_each_incoming_edge_makes_a_join_wait(offline, graph):
    builder = graph("ab")
    builder.add_node(Agent(name="z"), "z")
    offline.script("z", "Once.")
    for parent in "ab":
        builder.add_edge(parent, "z", condition=lambda state: {"a", "b"} <= set(state.results))
    builder.build()("Go")
    offline.trace.assert_path("a", "b", "z")


def test_no_matching_edge_still_ends_completed(graph):
    result = graph("ab", condition=lambda state: False).build()("Go")
    assert (result.status, list(result.results)) == (Status.COMPLETED, ["a"])


def test_a_condition_is_evaluated_more_than_once(graph):
    graph("ab", condition=(condition := Mock(spec=lambda state: True))).build()("Go")
    assert condition.call_count > 1


def test_a_fast_branch_waits_for_a_slow_one(offline, graph):
    async def slow(_):
        await asyncio.sleep(0.1)
        return " ".join(offline.trace.path)

    result = graph("ab", "sz", s=PythonNode(slow)).build()("Go")
    assert set(str(result.results["s"].get_agent_results()[0]).split()) == {"a", "s"}


def test_the_cap_on_executions_is_checked_only_between_batches(offline, graph):
    graph("ab", "ac", "ad").set_max_node_executions(2).build()("Go")
    assert len(offline.trace.path) == 4


def test_a_nodes_exception_raises_and_cancels_its_siblings(offline, graph):
    async def slow(_):
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            cancelled.append(True)
            raise

    cancelled = []
    offline.script("a", outage())
    with pytest.raises(ConnectionError):
        graph("az", "sz", a=Agent(name="a"), s=PythonNode(slow)).build()("Go")
    assert cancelled


def test_a_node_remembers_the_previous_run(offline, graph):
    reused = graph("ab").build()
    reused("First customer")
    reused("Second customer")
    assert "First customer" in offline.trace.calls[-1].request.prompt


def test_the_repr_of_a_result_doubles_with_each_layer(graph):
    def size(layers):
        pairs = ["ab", "cd", "ef", "gh", "ij", "kl"][:layers]
        edges = [x + y for i in range(layers - 1) for x in pairs[i] for y in pairs[i + 1]]
        return len(repr(graph(*edges).build()("Go")))

    assert size(6) > 8 * size(3)


def test_cancel_node_ends_the_whole_graph(offline, graph):
    def skip_b(event: BeforeNodeCallEvent):
        event.cancel_node = event.node_id == "b"

    built = graph("ab", "ac", "cd").build()
    built.hooks.add_callback(BeforeNodeCallEvent, skip_b)
    with pytest.raises(RuntimeError, match="cancelled"):
        built("Go")
    assert "d" not in offline.trace.agents


class Town(BaseModel):
    name: str


def test_the_text_beside_a_nodes_structured_output_is_dropped(offline, graph):
    offline.script("a", ["MY-REASONS", output(name="Oslo")])
    graph("ab", a=Agent(name="a", structured_output_model=Town)).build()("Go")
    assert (offline.trace.seen_by("Oslo"), offline.trace.seen_by("MY-REASONS")) == (["b"], [])


def test_a_saved_graph_has_lost_its_nodes_structured_output(offline, graph):
    offline.script("a", output(name="Oslo"))
    (built := graph("ab", a=Agent(name="a", structured_output_model=Town)).build())("Go")
    restored = NodeResult.from_dict(built.serialize_state()["node_results"]["a"]).result
    assert "Oslo" in str(built.state.results["a"].result)
    assert (restored.structured_output, str(restored)) == (None, "")


@pytest.mark.parametrize("join", [GraphBuilder().add_node, lambda agent: Swarm([agent])])
def test_a_member_cannot_have_a_session_of_its_own(offline, join):
    with pytest.raises(ValueError, match="Session persistence is not supported"):
        join(
            Agent(name="a", session_manager=SnapshotSessionManager("s", storage=InMemoryStorage()))
        )


@pytest.mark.parametrize("parents", ["abcdef", "fcadbe"])
def test_a_node_reads_its_parents_in_the_order_in_which_they_were_added(offline, graph, parents):
    """This is not a trap, but a cache and a replay rely on it."""
    graph(*(f"{parent}z" for parent in parents)).build()("Go")
    assert "".join(offline.trace.calls[-1].request.inputs) == parents


async def test_before_python_3_12_a_cancellation_that_comes_with_an_event_is_lost(graph):
    def cancel_once(event):
        if event.node_id == "a":
            asyncio.get_running_loop().call_soon(running.cancel)

    built = graph("ab").build()
    built.hooks.add_callback(BeforeNodeCallEvent, cancel_once)
    running = asyncio.create_task(built.invoke_async("Go"))
    await asyncio.wait([running])
    assert running.cancelled() == (sys.version_info >= (3, 12))
