"""An error lets an effect run again only if its own tool says that nothing happened."""

import asyncio
from contextlib import nullcontext, suppress

import pytest
from strands import Agent, tool
from strands.middleware import ExecuteToolStage, ToolResultEvent

from strands_team import Conversation
from strands_testkit import OfflineModel, call, max_tokens, outage


def agent(name, policy, *tools):
    return Agent(OfflineModel(policy), name=name, tools=list(tools), callback_handler=None)


def trying_twice(step):
    return lambda r: "Done." if r.results()[1:] or any(use.ok for use in r.results()) else step


def paying_into(paid):
    @tool
    async def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        await asyncio.sleep(0.01)
        return "Paid."

    return pay


def error(context):
    use = context.tool_use["toolUseId"]
    return ToolResultEvent({"toolUseId": use, "status": "error", "content": [{"text": "No."}]})


async def times_out(context, run):
    with suppress(TimeoutError):
        async with asyncio.timeout(0):
            [event async for event in run(context)]
    yield error(context)


async def dislikes_the_result(context, run):
    [event async for event in run(context)]
    yield error(context)


async def refuses(context, run):
    yield error(context)


@pytest.mark.parametrize(
    ("middleware", "payments"), [(times_out, [5]), (dislikes_the_result, [5]), (refuses, [])]
)
async def test_an_error_from_middleware_does_not_lead_to_a_second_payment(middleware, payments):
    def team(model_for):
        clerk = agent("clerk", trying_twice(call("pay", amount=5)), paying_into(paid))
        clerk.add_middleware(ExecuteToolStage, middleware)
        return clerk

    paid = []
    reply = await Conversation(team, model_for=None, effects=["pay"]).send("Pay.")
    assert paid == payments and len(reply.made + reply.unknown) == len(payments)


@pytest.mark.parametrize("failure", [outage(), max_tokens()])
@pytest.mark.parametrize("pays_first", [True, False])
async def test_a_sub_agent_that_is_an_effect_runs_again_only_if_it_had_called_no_tool(
    failure, pays_first
):
    def cashier(request):
        if not request.results() and (pays_first or failures):
            return call("pay", amount=5)
        failures.append(failure)
        return "Paid." if failures[1:] else failure

    def team(model_for):
        inner = agent("cashier", cashier, paying_into(paid))
        return agent("lead", trying_twice(call("cashier", input="Pay 5.")), inner.as_tool())

    paid, failures = [], []
    with pytest.raises(RuntimeError, match="nobody knows") if pays_first else nullcontext():
        await Conversation(team, model_for=None, effects=["cashier"]).send("Pay.")
    assert paid == [5]
