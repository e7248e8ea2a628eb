"""One agent handles the refund, and sends two ids to another team's service to assess the risk."""

import json
from typing import Any

from strands import Agent, tool
from strands.hooks import AfterModelCallEvent

from strands_scenarios import BadInput, ModelFor, RunFailed
from strands_scenarios.refunds.desk import EVERY_STEP, Desk, Prompt, Result
from strands_scenarios.refunds.prompts import PROMPTS
from strands_scenarios.refunds.records import Risk
from strands_scenarios.refunds.rules import found
from strands_scenarios.refunds.shop import Shop
from strands_team import Check, Guard

from .client import Remote, calling
from .service import Service

EXAMPLE = '{"order_id": "A-1001", "customer_id": "C-101"}'
VERDICT_MATCHES_TOOL = Check(
    "Risk",
    lambda verdict, ledger: verdict and verdict == found(ledger, "assess_risk"),
    "The verdict must be the result of assess_risk, unchanged.",
)


def risk(shop: Shop, model_for: ModelFor, *, rules: bool = True) -> Service:
    assess_risk = tool(shop.assess_risk)  # Do this once, as building a tool's schema is slow.

    def agent_for(text: str) -> Agent:
        _check(text, shop)
        return Agent(
            name="risk",
            model=model_for("risk"),
            system_prompt=PROMPTS["risk"],
            tools=[assess_risk],
            structured_output_model=Risk,
            # The caller's rules can't see inside the service, so the service checks its own answer.
            hooks=[Guard([VERDICT_MATCHES_TOOL]), _discard_text_answer] if rules else [],
            callback_handler=None,
        )

    description = "Send an order id and a customer id as JSON text, and get a refund's risk."
    return Service("risk", description, EXAMPLE, agent_for)


def _discard_text_answer(event: AfterModelCallEvent) -> None:
    """Discard a plain-text answer, so that the verdict must come as a tool call.

    When Strands forces structured output, it also accepts JSON text, which no rule would check.
    """
    if event.stop_response and event.stop_response.stop_reason == "end_turn":
        event.stop_response.message["content"] = [{"text": "I have no verdict yet."}]


def _check(text: str, shop: Shop) -> None:
    """Reject a bad message before it costs a model call.

    The risk tool looks only at the customer, so on its own it would accept any order.
    """
    try:
        ids = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        order, customer = ids["order_id"], ids["customer_id"]
        (order + customer).encode()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(f"Send two ids as JSON text, such as {EXAMPLE}.") from None
    if not shop.query("SELECT id FROM orders WHERE id = ? AND customer_id = ?", order, customer):
        raise BadInput("That customer has no such order.")


def assistant(desk: Desk, tools: list[Any]) -> Agent:
    return Agent(
        name="assistant",
        model=desk.model_for("assistant"),
        system_prompt=PROMPTS["assistant"],
        tools=tools,
        **desk.options(),
    )


async def run(desk: Desk, prompt: Prompt, remote: Remote | None = None) -> Result:
    failure: RunFailed | None = None

    service = risk(desk.shop, desk.model_for, rules=desk.rules)
    async with calling(service, remote, desk.seconds) as specialist:

        @tool
        async def assess_risk(order_id: str, customer_id: str) -> dict[str, Any]:
            """Find out whether the fraud risk of refunding this order is acceptable."""
            nonlocal failure
            ids = json.dumps({"order_id": order_id, "customer_id": customer_id})
            try:
                verdict, failure = Risk.model_validate(await specialist.ask(ids)), None
            except RunFailed as error:
                failure = error
                raise
            return {"risk": verdict.model_dump()}

        # The remote tool has the same name and result as the local one, so the same rules apply.
        local = desk.tools(*(name for name in EVERY_STEP if name != "assess_risk"))
        try:
            return await desk.send(lambda: assistant(desk, [*local, assess_risk]), prompt)
        finally:
            # A service's failure only becomes a tool result, which the agent can ignore.
            if failure:
                raise failure
