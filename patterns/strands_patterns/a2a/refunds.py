"""One agent handles the refund. Risk is another team's service, which sees two ids and no more."""

import json
from typing import Any

from strands import Agent, tool

from strands_scenarios import BadInput, ModelFor, RunFailed
from strands_scenarios.refunds.desk import EVERY_STEP, LIMITS, Desk, Prompt, Result
from strands_scenarios.refunds.guards import TrueToItsTool
from strands_scenarios.refunds.prompts import PROMPTS
from strands_scenarios.refunds.records import Risk
from strands_scenarios.refunds.shop import Shop

from .client import Remote, calling
from .service import Service

EXAMPLE = '{"order_id": "A-1001", "customer_id": "C-101"}'


def risk(shop: Shop, model_for: ModelFor, *, rules: bool = True) -> Service:
    def agent_for(text: str) -> Agent:
        _check(text, shop)
        return Agent(
            name="risk",
            model=model_for("risk"),
            system_prompt=PROMPTS["risk"],
            tools=[tool(shop.assess_risk)],
            structured_output_model=Risk,
            # The caller's rules cannot see in here, so the service guards its own answer.
            interventions=[TrueToItsTool()] if rules else [],
            callback_handler=None,
        )

    description = "Send an order id and a customer id as JSON text, and get a refund's risk."
    return Service("risk", description, EXAMPLE, agent_for)


def _check(text: str, shop: Shop) -> None:
    """Before a model is paid. The tool looks only at the customer, and would pass any order."""
    try:
        ids = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        order, customer = ids["order_id"], ids["customer_id"]
        (order + customer).encode()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(f"Send two ids as JSON text, such as {EXAMPLE}.") from None
    if not shop.query("SELECT id FROM orders WHERE id = ? AND customer_id = ?", order, customer):
        raise BadInput("That customer has no such order.")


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

        # It has the local tool's name and result, so the same rules cover it.
        local = desk.tools(*(name for name in EVERY_STEP if name != "assess_risk"))
        assistant = desk.agent("assistant", tools=[*local, assess_risk], session=desk.session())
        result = await assistant.invoke_async(prompt, limits=LIMITS)

    if failure:  # A remote failure is only a tool result, and the assistant can still answer.
        raise failure
    return desk.checked(result)
