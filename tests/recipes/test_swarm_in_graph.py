import pytest

from strands_patterns.recipes import swarm_in_graph
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.desk import Desk
from strands_scenarios.refunds.judge import rows
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.shop import Shop


@pytest.mark.parametrize(
    ("case", "path", "paid"),
    [
        ("eligible", ["checks", "clerk", "risk", "cashier", "writer"], ["49.90"]),
        ("question-only", ["checks", "clerk", "writer"], []),
    ],
)
async def test_the_swarms_findings_reach_the_next_node(offline, erring, tmp_path, case, path, paid):
    for role, policy in POLICIES.items():
        offline.policy(role, policy)
    request = CASES[case].request
    desk = Desk(Shop.create(tmp_path / "shop.db", durable=False), request, offline.model)
    await swarm_in_graph.run(desk, request.prompt)
    offline.trace.assert_path(*path)
    assert [refund["amount"] for refund in rows(desk.shop)["refunds"]] == paid
