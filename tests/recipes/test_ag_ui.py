import json
from functools import partial

import pytest
from starlette.testclient import TestClient
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.interventions import Deny, InterventionHandler, Proceed
from strands.plugins import Plugin, hook

from strands_testkit import call, outage
from support.cash_desk import CashDesk
from support.order_desk import lookup

pytest.importorskip("ag_ui_strands")

from ag_ui.core import ReasoningMessageContentEvent, RunAgentInput
from ag_ui_strands import StrandsAgent

from strands_patterns.recipes.ag_ui import ProgressOnly, app_for
from strands_team.servers.ag_ui import app_around

EMPTY = {"threadId": "t", "runId": "r", "state": {}, "tools": [], "context": []}
ASKED = {"messages": [{"id": "m", "role": "user", "content": "USER-TEXT"}], "forwardedProps": {}}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def post(offline, paid):
    @tool
    def refund(amount: int) -> str:
        """Pay a refund."""
        paid.append(amount)
        return "RECEIPT-9"

    agent = Agent(
        offline.model("desk"), name="desk", system_prompt="SYSTEM-TEXT", tools=[lookup, refund]
    )

    with TestClient(app_for(agent, ["refund"])) as client:
        yield partial(posted, client)


def posted(client, **more):
    text = client.post("/", json=EMPTY | ASKED | more).text
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]


@pytest.mark.parametrize("approved", [True, False])
def test_the_ui_sees_progress_and_answers_an_approval_but_gets_no_payload(
    offline, post, paid, approved
):
    offline.script("desk", call("lookup", order="ORDER-7"), call("refund", amount=49), "Settled.")
    first = post()
    [asked] = first[-1]["outcome"]["interrupts"]
    assert [e["toolCallName"] for e in first if "toolCallName" in e] == ["lookup", "refund"]
    assert (asked["metadata"]["tool_input"], paid) == ({"amount": 49}, [])

    answer = {"interruptId": asked["id"], "status": "resolved", "payload": {"approved": approved}}
    second = post(resume=[answer])
    assert "".join(event.get("delta", "") for event in second) == "Settled."
    assert paid == ([49] if approved else [])
    for private in ("SYSTEM-TEXT", "USER-TEXT", "ORDER-7", "TRACKING-42", "RECEIPT-9"):
        assert private not in json.dumps(first + second)
    assert "TRACKING-42" in offline.trace.calls[-1].request.results("lookup")[0].result


def test_an_errors_own_text_stays_on_the_server(offline, post):
    offline.script("desk", outage())
    assert post()[-1]["message"] == "The run failed."


async def test_reasoning_is_not_sent(offline, monkeypatch):
    async def thinking(*_):
        yield ReasoningMessageContentEvent(message_id="m", delta="Hm.")

    monkeypatch.setattr(StrandsAgent, "run", thinking)
    adapter = ProgressOnly(agent=Agent(offline.model("desk")), name="desk")
    assert [event async for event in adapter.run(RunAgentInput(**EMPTY | ASKED))] == []


def cap(event: BeforeToolCallEvent):
    event.cancel_tool = event.tool_use["input"]["amount"] > 100 and "Over the cap."


class CapPlugin(Plugin):
    name = "cap"

    @hook
    def check(self, event: BeforeToolCallEvent):
        cap(event)


class CapIntervention(InterventionHandler):
    name = "cap"

    def before_tool_call(self, event, **_):
        return Deny("Over the cap.") if event.tool_use["input"]["amount"] > 100 else Proceed()


@pytest.mark.parametrize(
    "options",
    [{"hooks": [cap]}, {"plugins": [CapPlugin()]}, {"interventions": [CapIntervention()]}],
)
def test_what_guards_the_agent_also_guards_each_thread(offline, paid, options):
    @tool
    def refund(amount: int) -> str:
        """Pay a refund."""
        paid.append(amount)

    offline.script("desk", call("refund", amount=9999), call("refund", amount=49), "Settled.")
    agent = Agent(offline.model("desk"), name="desk", tools=[refund], **options)
    with TestClient(app_for(agent, [])) as client:
        posted(client)
    assert paid == [49]


@pytest.mark.parametrize("approved", [True, False, "true"])
def test_a_projects_send_is_served_with_its_approvals(tmp_path, approved):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"])
    asking = {"messages": [{"id": "m", "role": "user", "content": "Pay A-1."}]}
    [asked] = posted(TestClient(app_around(desk.serve)), **asking)[-1]["outcome"]["interrupts"]
    assert asked["metadata"]["asked"]["arguments"] == {"order": "A-1"}
    answer = {"interruptId": asked["id"], "status": "resolved", "payload": {"approved": approved}}
    client = TestClient(app_around(desk.serve))
    assert "Nothing waits" in posted(client, threadId="other", resume=[answer])[-1]["message"]
    assert posted(client, resume=[answer])[-1]["type"] == "RUN_FINISHED"
    assert desk.paid == (["A-1"] if approved is True else [])
