from collections import defaultdict

import pytest
from starlette.testclient import TestClient

from strands_patterns import Check, Role
from strands_patterns.agents_as_tools.team import build
from strands_testkit import call
from support.cash_desk import CashDesk
from support.order_desk import lookup

pytest.importorskip("bedrock_agentcore")

from strands_team.servers.agentcore import app_around

ROLES = [Role("clerk", "You look up orders.", tools=[lookup], ask_first=["lookup"])]


@pytest.fixture
def client(offline):
    teams = defaultdict(lambda: build(ROLES, offline.model))
    with TestClient(app_around(lambda session, message, **_: teams[session](message))) as client:
        yield client


def invoke(client, session, **payload):
    headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session}
    return client.post("/invocations", json=payload, headers=headers)


def test_a_session_waits_goes_on_and_is_kept_from_the_others(offline, client):
    offline.script("orchestrator", call("ask_clerk", task="Find A7."), "Shipped.", "Hello.")
    offline.script("clerk", call("lookup", order="A7"), "It has left.")
    assert client.get("/ping").json()["status"] == "Healthy"
    [key] = invoke(client, "ada", prompt="Where is A7?").json()["waiting"]
    assert invoke(client, "bob", answers={key: "yes"}).status_code == 400
    assert invoke(client, "ada", answers={key: "yes"}).json() == {"reply": "Shipped."}
    offline.trace.assert_tools_ran("clerk", "lookup")
    assert invoke(client, "bob", prompt="Hi").json() == {"reply": "Hello."}
    assert offline.trace.calls[-1].request.prompt == "Hi"


@pytest.mark.parametrize("payload", [{}, {"prompt": " "}, {"prompt": [{"toolUse": {}}]}])
def test_anything_but_text_is_refused(client, payload):
    assert invoke(client, "ada", **payload).status_code == 400


@pytest.mark.parametrize(
    "body", ["", "[]", '"Hi"', "null", "{", '{"answers": []}', '{"answers": {"x": "yes"}}']
)
def test_a_bad_request_is_the_callers_fault(tmp_path, client, body):
    for served in (client, TestClient(app_around(CashDesk("single", tmp_path).serve))):
        assert served.post("/invocations", content=body).status_code == 400


def test_a_projects_send_is_served_with_its_rules_and_approvals(tmp_path):
    rule = Check("pay", lambda arguments, ledger: arguments["order"] != "A-9", "A-9 is frozen.")
    desk = CashDesk("swarm", tmp_path, ask_first=["pay"], rules=[rule])
    [key] = invoke(TestClient(app_around(desk.serve)), "ada", prompt="Pay A-1.").json()["waiting"]
    client = TestClient(app_around(desk.serve))
    assert "was not taken" in invoke(client, "ada", prompt="Hello?").json()["note"]
    assert invoke(client, "ada", answers={key: "yes"}).json() == {"reply": "Done: Paid A-1."}
    assert "A-9 is frozen" in invoke(client, "bob", prompt="Pay A-9.").json()["reply"]
    assert desk.paid == ["A-1"]
