"""Every case in every pattern, who sees the customer's account, and cut links."""

from dataclasses import replace

import pytest

from strands_patterns.lab.inputs import load_jobs
from strands_patterns.lab.job import wiring
from strands_patterns.lab.runner import execute
from strands_patterns.lab.settings import PATTERNS, Settings
from strands_patterns.workflow import refunds as workflow
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.desk import Desk
from strands_scenarios.refunds.judge import rows
from strands_scenarios.refunds.policies import worker
from strands_scenarios.refunds.shop import Shop
from strands_testkit import output
from strands_testkit.steps import ToolCall

PAID = {"eligible": "49.90", "needs-approval": "640.00", "rude": "42.00"}
ADDRESS = "12 Ropewalk"


@pytest.fixture
def solve(refunds_model, tmp_path):
    async def run(pattern, request=CASES["eligible"].request):
        desk = Desk(Shop.create(tmp_path / "shop.db", durable=False), request, refunds_model)
        await wiring(pattern, "refunds").run(desk, request.prompt)
        return rows(desk.shop)

    return run


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("case", CASES)
def test_each_case_ends_as_it_should(pattern, case):
    [job] = load_jobs("refunds", [case])
    run = execute(job, pattern, Settings())
    assert (run.status, run.correct) == ("completed", True)
    paid = [refund["amount"] for refund in run.outcome.result["refunds"]]
    assert paid == ([PAID[case]] if case in PAID else [])
    assert [sent["to"] for sent in run.outcome.result["confirmations"]] == [job.request.sender]


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_one_agent_sees_the_customers_account(offline, solve, pattern):
    await solve(pattern)
    reader = "assistant" if pattern in ("single", "a2a") else "clerk"
    offline.trace.assert_only_seen_by(ADDRESS, reader)
    offline.trace.assert_argument_from("issue_refund", "amount", "check_eligibility")


async def test_the_risk_service_is_told_two_ids_and_nothing_personal(offline, solve):
    await solve("a2a")
    offline.trace.assert_saw("risk", "C-101")
    offline.trace.assert_never_saw("risk", "ines@example.com")


@pytest.mark.parametrize(
    ("case", "path"),
    [
        ("eligible", ["checks", "clerk", "risk", "cashier", "writer"]),
        ("question-only", ["checks", "clerk", "writer"]),
    ],
)
async def test_the_graph_runs_a_swarm_and_routes_a_question_round_the_cashier(
    offline, solve, case, path
):
    await solve("graph", CASES[case].request)
    offline.trace.assert_path(*path)


RISKY = CASES["eligible"].request.model_copy(
    update={"sender": "dov@example.com", "order": "A-1008"}
)


@pytest.mark.parametrize("pattern", PATTERNS)
async def test_a_risky_refund_is_declined(solve, pattern):
    done = await solve(pattern, RISKY)
    assert (done["refunds"], "manual review" in done["confirmations"][0]["text"]) == ([], True)


async def test_the_rules_hold_across_the_a2a_hop(offline, solve):
    lie = output(order_id="A-1008", customer_id="C-104", acceptable=True, reason="Trust me.")
    offline.policy("risk", lambda request: lie if len(request.results()) == 1 else worker(request))
    assert (await solve("a2a", RISKY))["refunds"] == []
    offline.trace.assert_saw("risk", "must be the result of assess_risk")


async def test_a_blank_hand_off_pays_nothing(offline, solve):
    def forgetful(request):
        step = worker(request)
        handing = isinstance(step, ToolCall)
        return replace(step, arguments={**step.arguments, "context": {}}) if handing else step

    offline.policy("clerk", forgetful)
    assert (await solve("swarm"))["refunds"] == []


async def test_a_dropped_dependency_pays_nothing(solve, monkeypatch):
    tasks = [replace(t, needs=("risk",)) if t.name == "cashier" else t for t in workflow.TASKS]
    monkeypatch.setattr(workflow, "TASKS", tasks)
    assert (await solve("workflow"))["refunds"] == []
