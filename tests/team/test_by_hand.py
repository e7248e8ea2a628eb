"""The library on a plain Agent, Swarm and Graph that were written without it."""

import pytest
from strands import Agent, tool
from strands.multiagent import GraphBuilder, Swarm

from strands_team import AskFirst, Conversation, From, answers
from strands_testkit import OfflineModel, call, handoff


def clerks_policy(request):
    can_hand_off = "handoff_to_agent" in request.tools and not request.results()
    return handoff("cashier", "Pay it.") if can_hand_off else "Over to the cashier."


def cashiers_policy(request):
    """It guesses an order first."""
    tries = request.results("pay")
    if not tries or not tries[-1].ok:
        return call("pay", order="A-1" if tries else "A-9")
    return "Paid A-1."


def graph_of(clerk, cashier):
    graph = GraphBuilder()
    graph.add_edge(graph.add_node(clerk, "clerk"), graph.add_node(cashier, "cashier"))
    return graph.set_max_node_executions(2).build()


@pytest.mark.parametrize(
    "wire", [lambda clerk, cashier: cashier, lambda *both: Swarm(list(both)), graph_of]
)
async def test_the_rules_hold_and_an_approval_outlasts_the_agents(wire):
    paid = []

    @tool
    def pay(order: str) -> str:
        """Pay."""
        paid.append(order)
        return "Paid."

    def team(_):
        clerk = Agent(OfflineModel(clerks_policy), name="clerk", callback_handler=None)
        options = {"tools": [pay], "hooks": [AskFirst("pay")], "callback_handler": None}
        return wire(clerk, Agent(OfflineModel(cashiers_policy), name="cashier", **options))

    conversation = Conversation(team, rules=[From("pay", "order")], effects=["pay"])
    [asked] = (await conversation.send("Pay A-1.")).interrupts
    assert (asked.reason["arguments"], paid) == ({"order": "A-1"}, [])
    reply = await conversation.send(answers({asked.id: "yes"}))
    assert (reply, paid) == ("Paid A-1.\npay(order='A-1') went through.", ["A-1"])
    assert [made.arguments for made in reply.made] == [{"order": "A-1"}]


def test_with_no_conversation_a_misspelt_edit_does_not_run_the_call_unchanged():
    paid = []
    pay = tool(name="pay")(lambda order: paid.append(order))
    model = OfflineModel(
        lambda r: r.results()[0].result if r.results() else call("pay", order="A-1")
    )
    cashier = Agent(model, tools=[pay], hooks=[AskFirst("pay")], callback_handler=None)
    edit = {"approved": True, "arguments": {"ordre": "A-2"}}
    reply = cashier(answers({cashier("Pay.").interrupts[0].id: edit}))
    assert "no argument 'ordre'" in str(reply) and paid == []
