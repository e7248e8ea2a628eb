import pytest
from starlette.testclient import TestClient

from strands_patterns import Role
from strands_patterns.agents_as_tools.team import build
from strands_testkit import call
from support.order_desk import lookup

pytest.importorskip("bedrock_agentcore")

from strands_patterns.recipes.agentcore import app_for

ROLES = [Role("clerk", "You look up orders.", tools=[lookup], ask_first=["lookup"])]


@pytest.fixture
def client(offline):
    with TestClient(app_for(lambda: build(ROLES, offline.model))) as client:
        yield client


def invoke(client, session, **payload):
    headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session}
    return client.post("/invocations", json=payload, headers=headers)


def test_a_session_waits_goes_on_and_is_kept_from_the_others(offline, client):
    offline.script("orchestrator", call("ask_clerk", brief="Find A7."), "Shipped.", "Hello.")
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
