"""What the SDK does with sub-agents and steering. A failure here means that the SDK has changed."""

import asyncio
from contextlib import suppress

import pytest
from strands import Agent, ToolContext, tool
from strands.hooks import BeforeToolCallEvent
from strands.interventions import InterventionHandler
from strands.session import SnapshotSessionManager
from strands.storage import InMemoryStorage
from strands.tools.executors import SequentialToolExecutor
from strands.types.exceptions import EventLoopException
from strands.vended_plugins import steering

from strands_team import AskFirst
from strands_testkit import call, outage
from support.order_desk import lookup
from support.versions import STRANDS

ASK, LOOK = call("clerk", input="Where is A7?"), call("lookup", order="A7")


def lead(**options):
    return Agent(name="lead", tools=[Agent(name="clerk", tools=[lookup]).as_tool()], **options)


def test_a_sub_agent_gets_only_its_input_and_gives_only_its_final_text(offline):
    offline.script("lead", ASK, "Done.")
    offline.script("clerk", ["LET-ME-LOOK", LOOK], "It has shipped.")
    lead()("My name is Ada.")
    assert "LET-ME-LOOK" not in str(offline.trace.calls[-1].request.messages)
    offline.trace.assert_only_seen_by("Ada", "lead")
    offline.trace.assert_only_seen_by("TRACKING-42", "clerk")
    offline.trace.assert_saw("lead", "It has shipped.")


def test_the_second_of_two_calls_to_one_sub_agent_fails(offline, erring):
    offline.script("lead", [ASK, ASK], "Done.")
    offline.script("clerk", LOOK, "Shipped.")
    lead()("Go")
    assert [use.ok for use in offline.trace.calls[0].tool_uses] == [True, False]


def test_fresh_agents_run_in_parallel_and_their_usage_needs_the_invocation_context(offline):
    @tool(context=True)
    async def clerk(input: str, tool_context: ToolContext) -> str:
        """Ask a clerk."""
        parent = tool_context.invocation_context
        return str(await Agent(name="clerk").invoke_async(input, invocation_context=parent))

    offline.script("lead", [ASK, ASK], "Done.")
    offline.script("clerk", "Shipped.", "Shipped.")
    result = Agent(name="lead", tools=[clerk])("Go")
    offline.trace.assert_tools_ran("lead", "clerk", "clerk")
    total = sum(made.input_tokens for made in offline.trace.calls)
    assert result.invocation_context.usage["inputTokens"] == total
    assert result.metrics.accumulated_usage["inputTokens"] < total


def test_a_parent_can_ignore_its_sub_agents_exception(offline):
    offline.script("lead", ASK.fails(), "All is well.")
    offline.script("clerk", outage())
    assert str(lead()("Go")) == "All is well.\n"


def test_a_turn_limit_spans_sub_agents_and_does_not_raise(offline, erring):
    offline.policy("lead", lambda request: ASK)
    offline.policy("clerk", lambda request: LOOK)
    assert lead()("Go", limits={"turns": 4}).stop_reason == "limit_turns"
    offline.trace.assert_budget(calls=4)


def test_by_default_an_overflow_silently_truncates_a_tool_result(offline):
    @tool
    def read() -> str:
        """Read the page."""
        return "x" * 5000 + "NEEDLE" + "x" * 5000

    offline.context_window = 1000
    offline.script("solo", call("read"), "I have read it.")
    assert str(Agent(name="solo", tools=[read])("Go")) == "I have read it.\n"
    assert "NEEDLE" not in offline.trace.calls[-1].request.results()[0].result


class BrokenSteering(steering.SteeringHandler):
    async def steer_before_tool(self, **_):
        raise KeyError


class BrokenIntervention(InterventionHandler):
    name, on_error = "broken", "deny"

    def before_tool_call(self, event, **_):
        raise KeyError


def runs_past(offline, **guard):
    ran = offline.stub("lookup", returns="Shipped.")
    offline.policy("solo", lambda request: "Done." if request.results() else LOOK)
    with suppress(EventLoopException):
        Agent(name="solo", tools=[lookup], **guard)("Go")
    return bool(ran)


def test_before_1_72_steering_lets_a_tool_run_when_a_rule_raises(offline):
    assert runs_past(offline, plugins=[BrokenSteering()]) == (STRANDS < (1, 72))


def test_an_intervention_that_raises_can_deny(offline):
    assert not runs_past(offline, interventions=[BrokenIntervention()])


def test_a_parents_rules_do_not_cover_its_sub_agents(offline):
    class Watching(steering.SteeringHandler):
        async def steer_before_tool(self, *, tool_use, **_):
            seen.append(tool_use["name"])
            return steering.Proceed(reason="")

    seen = []
    offline.script("lead", ASK, "Done.")
    offline.script("clerk", LOOK, "Shipped.")
    lead(plugins=[Watching()])("Go")
    assert seen == ["clerk"]


def test_guidance_after_a_reply_ignores_the_turn_limit(offline):
    class Nagging(steering.SteeringHandler):
        async def steer_after_model(self, **_):
            again = len(offline.trace.calls) < 10
            return (steering.Guide if again else steering.Proceed)(reason="Again.")

    offline.policy("solo", lambda request: "Done.")
    asyncio.run(Agent(name="solo", plugins=[Nagging()]).invoke_async("Go", limits={"turns": 2}))
    assert len(offline.trace.calls) == 10


@pytest.mark.parametrize("preserve", [False, True])
def test_with_preserve_context_an_approval_is_lost_in_a_restart(offline, erring, preserve):
    def started():
        clerk = Agent(name="clerk", tools=[lookup], hooks=[AskFirst("lookup")])
        session = SnapshotSessionManager("chat", storage=storage)
        tools = [clerk.as_tool(preserve_context=preserve)]
        return Agent(name="lead", tools=tools, session_manager=session)

    storage, ran = InMemoryStorage(), offline.stub("lookup", returns="Shipped.")
    offline.policy("lead", lambda request: "Done." if request.results() else ASK)
    offline.policy("clerk", lambda request: "Done." if request.results() else LOOK)
    [asked] = started()("Go").interrupts
    started()([{"interruptResponse": {"interruptId": asked.id, "response": "yes"}}])
    assert ran == ([] if preserve else [{"order": "A7"}])


@pytest.mark.parametrize("one_by_one", [False, True])
def test_the_tools_of_one_reply_run_at_once_so_a_check_sees_the_state_before_them(
    offline, one_by_one
):
    @tool
    async def pay() -> str:
        """Pay."""
        await asyncio.sleep(0.01)
        paid.append(True)
        return "Paid."

    def check(event: BeforeToolCallEvent):
        seen[event.tool_use["name"]] = bool(paid)

    paid, seen = [], {}
    offline.script("solo", [call("pay"), LOOK], "Done.")
    executor = SequentialToolExecutor() if one_by_one else None
    Agent(name="solo", tools=[pay, lookup], hooks=[check], tool_executor=executor)("Go")
    assert seen == {"pay": False, "lookup": one_by_one}


def test_a_sub_agent_is_free_again_by_the_next_model_call(offline):
    offline.script("lead", ASK, ASK, "Done.")
    offline.script("clerk", "Shipped.", "Still shipped.")
    lead(tool_executor=SequentialToolExecutor())("Go")
    offline.trace.assert_tools_ran("lead", "clerk", "clerk")


def test_a_delegated_agent_has_the_last_word_and_saves_a_call(offline):
    offline.script("lead", ASK)
    offline.script("clerk", "It has shipped.")
    result = Agent(name="lead", tools=[Agent(name="clerk").as_tool(delegate=True)])("Go")
    assert (str(result).strip(), offline.trace.agents) == ("It has shipped.", ["lead", "clerk"])
