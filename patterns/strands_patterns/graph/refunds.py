"""A Swarm does the checks, and the Graph fixes what may follow them.

checks (clerk, risk) --refund--> cashier --> writer
        '--------------question---------------^
"""

from strands.multiagent import GraphBuilder, Swarm

from strands_scenarios.refunds.desk import LIMITS, Desk, Prompt, Result

CLERK = "For an eligible refund, hand off to risk with your results in `context`."


async def run(desk: Desk, prompt: Prompt) -> Result:
    clerk = desk.agent("clerk", sees_to=["assess_risk"], brief=CLERK)
    # The cashier stays outside: a Graph's session does not hold an interrupted Swarm's agents.
    checks = Swarm([clerk, desk.agent("risk")], max_handoffs=4, max_iterations=4)
    is_refund = desk.request.topic == "refund"

    builder = GraphBuilder()
    builder.add_node(checks, "checks")
    builder.add_node(desk.agent("cashier"), "cashier")
    builder.add_node(desk.agent("writer"), "writer")
    builder.add_edge("checks", "cashier", condition=lambda state: is_refund)
    builder.add_edge("checks", "writer", condition=lambda state: not is_refund)
    builder.add_edge("cashier", "writer")
    builder.set_max_node_executions(3)
    builder.set_session_manager(desk.session())
    return await builder.build().invoke_async(prompt, limits=LIMITS)
