import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_testkit import OfflineModel, Trace


def run_a_diamond(trace, names="abcd"):
    builder = GraphBuilder()
    for name in names:
        model = trace.wrap(name, OfflineModel(lambda request, name=name: f"Said by {name}."))
        builder.add_node(Agent(model, callback_handler=None), name)
    for edge in ("ab", "ac", "bd", "cd"):
        builder.add_edge(*edge)
    builder.set_max_node_executions(4).build()("Go")


@pytest.mark.parametrize("names", ["abcd", "acbd"])
def test_a_summary_has_the_route_the_calls_and_who_saw_each_fact(names):
    trace = Trace()
    with trace.tracking():
        run_a_diamond(trace, names)
    assert trace.summary({"a's words": "Said by a", "a secret": "hunter2"}).splitlines() == [
        "Route: a -> b + c -> d",
        "Tools: none",
        f"Model calls: 4, with {sum(call.input_tokens for call in trace.calls)} input tokens",
        "Who saw a's words: b, c",
        "Who saw a secret: nobody",
    ]


@pytest.mark.parametrize("is_first_tracked", [True, False])
def test_a_tracked_run_comes_after_all_that_went_before(is_first_tracked):
    trace = Trace()
    if is_first_tracked:
        with trace.tracking():
            run_a_diamond(trace)
    else:
        run_a_diamond(trace)
    with trace.tracking():
        run_a_diamond(trace)
    assert trace.summary().splitlines()[0].endswith("-> d -> a -> b + c -> d")


def test_control_characters_in_an_agents_name_are_escaped():
    trace = Trace()
    Agent(trace.wrap("a\x1b[2J", OfflineModel(lambda request: "Hi")), callback_handler=None)("Go")
    assert "\x1b" not in trace.summary({"the task": "Go"})
