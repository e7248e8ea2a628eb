import asyncio
import json
import re
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.multiagent import GraphBuilder

from strands_testkit import OfflineModel, Request, Trace, call, throttle
from strands_testkit.errors import RequestRejected
from strands_testkit.matching import readings
from strands_testkit.model import causality
from strands_testkit.model.request import notes_on
from support.order_desk import answer, lookup


@tool
def ship(tracking: str, boxes: int = 1) -> str:
    """Send a parcel."""
    if boxes < 1:
        raise ValueError("no boxes")
    return "Sent."


LOOK, SHIP = call("lookup", order="A7"), call("ship", tracking="TRACKING-42")


@pytest.fixture
def trace_of(offline):
    def run(*steps):
        offline.script("clerk", *steps, "Done.")
        Agent(name="clerk", tools=[lookup, ship], callback_handler=None)("Ship A7.")
        return offline.trace

    return run


def fails(message):
    return pytest.raises(AssertionError, match=re.escape(message))


def test_a_failed_assert_saw_names_the_call_with_the_closest_match(trace_of):
    trace = trace_of(LOOK)
    with pytest.raises(
        AssertionError, match=r"Closest match, in clerk's model call 2: .*TRACKING-42"
    ):
        trace.assert_saw("clerk", "TRACKING-43")
    with fails("Give some text"):
        trace.assert_saw("clerk", " ")


def test_only_seen_by_fails_on_a_leak(offline):
    offline.script("lead", call("ask_clerk", question="Where?"), "It shipped.")
    offline.script("clerk", LOOK, "It is TRACKING-42.")
    answer("Where is A7?")
    offline.trace.assert_only_seen_by("TRACKING-42", "clerk", "lead")
    with fails("lead saw 'TRACKING-42' in lead's model call 2"):
        offline.trace.assert_only_seen_by("TRACKING-42", "clerk")


@given(st.text(min_size=1), st.integers(1, 3), st.booleans())
def test_text_is_found_under_any_layers_of_json(text, layers, ascii_only):
    wrapped = text
    for _ in range(layers):
        wrapped = json.dumps({"value": wrapped}, ensure_ascii=ascii_only)
    assert any(text in reading for reading in readings(wrapped))


def test_tools_are_checked_for_order_and_arguments(trace_of):
    trace = trace_of(LOOK, SHIP)
    trace.assert_tools_ran("clerk", "lookup", SHIP)
    for wrong in (["ship", "lookup"], ["lookup"], [call("lookup", order="B1"), "ship"]):
        with fails("clerk's model call 1: lookup(order='A7')"):
            trace.assert_tools_ran("clerk", *wrong)


def test_a_tool_that_failed_is_ignored_only_on_request(trace_of):
    trace = trace_of(LOOK, call("ship", tracking="T", boxes=0).fails())
    for expected in (["lookup", "ship"], ["lookup"]):
        with fails("which failed"):
            trace.assert_tools_ran("clerk", *expected)
    trace.assert_tools_ran("clerk", "lookup", ignore_errors=True)


@pytest.mark.since("1.45")
def test_arguments_are_those_that_the_tool_got(offline):
    def change(event: BeforeToolCallEvent):
        event.tool_use = {**event.tool_use, "input": {"order": "B1"}}

    offline.script("clerk", LOOK, "Done.")
    Agent(name="clerk", tools=[lookup], hooks=[change])("Go")
    offline.trace.assert_tools_ran("clerk", call("lookup", order="B1"))


@pytest.mark.parametrize("passed_on", [True, False])
def test_another_agents_result_counts_only_if_it_was_passed_on(offline, passed_on):
    offline.script("clerk", LOOK, "It is TRACKING-42." if passed_on else "Found it.")
    offline.script("shipper", SHIP, "Done.")
    Agent(name="shipper", tools=[ship])(str(Agent(name="clerk", tools=[lookup])("Find A7.")))
    with nullcontext() if passed_on else fails("is a guess"):
        offline.trace.assert_argument_from("ship", "tracking", "lookup")


def test_an_argument_is_traced_to_an_earlier_result(trace_of):
    trace = trace_of(LOOK, SHIP)
    trace.assert_argument_from("ship", "tracking", "lookup")
    with fails("ship was called without the argument 'boxes'"):
        trace.assert_argument_from("ship", "boxes", "lookup")
    with fails("No agent called post."):
        trace.assert_argument_from("post", "tracking", "lookup")


@pytest.mark.parametrize(
    "steps",
    [[SHIP, LOOK], [[LOOK, SHIP]], [LOOK, call("ship", tracking="TRACKING-4")]],
    ids=["before", "in the same turn", "part of a value"],
)
def test_a_lucky_guess_did_not_come_from_a_result(trace_of, steps):
    with fails("did not come from an earlier result of lookup"):
        trace_of(*steps).assert_argument_from("ship", "tracking", "lookup")


def test_budgets_hold_at_the_figure_and_fail_below_it(trace_of):
    trace = trace_of(LOOK)
    used = {
        "calls": 2,
        "tokens": sum(c.input_tokens + c.output_tokens for c in trace.calls),
        "context": trace.calls[-1].input_tokens,
    }
    trace.assert_budget("clerk", **used)
    for name, figure in used.items():
        with fails("The largest request is clerk's model call 2"):
            trace.assert_budget(**{name: figure - 1})
    with fails("Give calls="):
        trace.assert_budget()


def test_a_path_is_recorded_by_a_hook_without_the_fixture():
    trace, builder = Trace(), GraphBuilder()
    with fails("No Swarm or Graph node ran"):
        trace.assert_path()
    for name in "abc":
        builder.add_node(Agent(trace.wrap(name, OfflineModel(lambda request: "Done."))), name)
    builder.add_edge("a", "b")
    builder.add_edge("a", "c")
    builder.set_hook_providers([trace]).build()("Go")
    trace.assert_path("a", {"b", "c"})
    for wrong in (["a"], ["b", {"a", "c"}], ["a", {"b", "c"}, "d"]):
        with fails("The path was a -> "):
            trace.assert_path(*wrong)


def test_the_text_form_shows_who_was_shown_what(offline):
    offline.script("clerk", throttle(), SHIP, "Sent it.")
    Agent(name="clerk", system_prompt="You ship.\nBe quick.", tools=[ship])("Ship A7.")
    opening = (
        "== clerk\nsystem: You ship.\n    Be quick.\n"
        "tool: ship(tracking, boxes): Send a parcel.\nuser: Ship A7.\n"
    )
    assert str(offline.trace) == (
        f"{opening}failed: ModelThrottledException: the provider is throttling requests\n\n"
        f'{opening}reply: ship({{"tracking": "TRACKING-42"}})\nresult: Sent.\nreply: Sent it.\n'
    )


def test_a_later_change_to_the_history_does_not_reach_the_trace(offline):
    offline.script("solo", "Hello.")
    (agent := Agent(name="solo"))("Original")
    agent.messages[0]["content"][0]["text"] = "Changed"
    assert offline.trace.calls[0].request.prompt == "Original"


def test_an_image_is_recorded(offline):
    offline.script("solo", "A cat.")
    Agent(name="solo")([{"image": {"format": "png", "source": {"bytes": b"cat"}}}])
    assert "<3 bytes" in str(offline.trace)


def test_each_message_is_held_once_and_only_new_tokens_are_fresh(trace_of):
    calls = trace_of(*[LOOK] * 30).calls
    assert len({id(link) for made in calls for link in made.links()}) == 62
    assert sum(made.fresh_input_tokens for made in calls) == calls[-1].input_tokens


@pytest.mark.parametrize("at_once", [1, 5])
async def test_depth_comes_from_the_structure_and_not_from_a_concurrency_cap(at_once):
    trace, slots = Trace(), asyncio.Semaphore(at_once)

    async def ask(name):
        async with slots:
            await Agent(trace.wrap(name, OfflineModel(lambda request: "Done."))).invoke_async("Go")

    with causality.tracking():
        await ask("first")
        await asyncio.gather(*(ask("middle") for _ in range(5)))
        await ask("last")
    assert [made.depth for made in trace.calls] == [1, 2, 2, 2, 2, 2, 3]


def _conversation(ids):
    messages = [{"role": "user", "content": [{"text": "Where is A7?"}]}]
    for name in ids:
        use = {"toolUseId": name, "name": "lookup", "input": {"order": name}}
        result = {"toolUseId": name, "status": "success", "content": [{"text": name * 20}]}
        messages.append({"role": "assistant", "content": [{"toolUse": use}]})
        messages.append({"role": "user", "content": [{"toolResult": result}]})
    return messages


@given(st.lists(st.text("abc", max_size=4), max_size=12))
def test_a_request_is_counted_and_checked_as_if_none_had_come_before(conversations):
    """These go on from one another, branch, come twice, and repeat an id."""

    async def outcome(model, ids):
        try:
            return (await model.reply_to(Request("", _conversation(ids)))).input_tokens
        except RequestRejected as error:
            return str(error)

    async def check():
        kept = []
        traced = Trace().wrap("clerk", OfflineModel(lambda request: kept.append(request) or "Ok."))
        for ids in conversations:
            assert await outcome(traced, ids) == await outcome(OfflineModel(lambda _: "Ok."), ids)
        for request in kept:
            assert not notes_on(request)  # Or it would be told of messages that came later.

    asyncio.run(check())
