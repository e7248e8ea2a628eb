import asyncio
import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest
from starlette.testclient import TestClient

from strands_patterns import Check, Role
from strands_patterns.agents_as_tools.team import build
from strands_testkit import call
from support.cash_desk import CashDesk
from support.order_desk import lookup
from support.protocols import jwt
from support.rpc import bearer
from support.workers import in_a_thread

pytest.importorskip("bedrock_agentcore")

from strands_team.servers import agentcore, serving
from strands_team.servers.callers import MAX_BODY

app_around = partial(agentcore.app_around, caller=agentcore.by_agentcore)
HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-"
PAID = {"reply": "Done: Paid A-1.", "made": ["pay"], "not_made": [], "unknown": []}
ROLES = [Role("clerk", "You look up orders.", tools=[lookup], ask_first=["lookup"])]


@pytest.fixture
def client(offline):
    teams = defaultdict(lambda: build(ROLES, offline.model))
    with TestClient(app_around(lambda session, message, **_: teams[session](message))) as client:
        yield client


def invoke(client, session, headers=(), **payload):
    headers = {f"{HEADER}Session-Id": session, **dict(headers or jwt({"sub": "ada"}))}
    return client.post("/invocations", json=payload, headers=headers)


def test_a_session_waits_goes_on_and_is_kept_from_the_others(offline, client):
    offline.script("orchestrator", call("ask_clerk", task="Find A7."), "Shipped.", "Hello.")
    offline.script("clerk", call("lookup", order="A7"), "It has left.")
    assert client.get("/ping").json()["status"] == "Healthy"
    [key] = invoke(client, "ada", prompt="Where is A7?").json()["waiting"]
    assert "no open request" in invoke(client, "bob", answers={key: "yes"}).json()["error"]
    assert invoke(client, "ada", answers={key: "yes"}).json()["reply"] == "Shipped."
    offline.trace.assert_tools_ran("clerk", "lookup")
    assert invoke(client, "bob", prompt="Hi").json()["reply"] == "Hello."
    assert offline.trace.calls[-1].request.prompt == "Hi"


@pytest.mark.parametrize("payload", [{}, {"prompt": " "}, {"prompt": [{"toolUse": {}}]}])
def test_anything_but_text_is_refused(client, payload):
    answer = invoke(client, "ada", **payload)
    assert (answer.status_code, answer.json()["error"][:5]) == (200, "Send ")


@pytest.mark.parametrize(
    "body", ["", "[]", '"Hi"', "null", "{", '{"answers": []}', '{"answers": {"x": "yes"}}']
)
def test_a_bad_request_is_the_callers_fault(tmp_path, client, body):
    for served in (client, TestClient(app_around(CashDesk("single", tmp_path).serve))):
        error = served.post("/invocations", content=body, headers=jwt({"sub": "ada"})).json()[
            "error"
        ]
        assert error not in (agentcore.NO_IDENTITY, serving.FAILED)


def test_a_projects_send_is_served_with_its_rules_and_approvals(tmp_path):
    rule = Check("pay", lambda arguments, ledger: arguments["order"] != "A-9", "A-9 is frozen.")
    desk = CashDesk("swarm", tmp_path, ask_first=["pay"], rules=[rule])
    [key] = invoke(TestClient(app_around(desk.serve)), "ada", prompt="Pay A-1.").json()["waiting"]
    client = TestClient(app_around(desk.serve))
    assert "was not processed" in invoke(client, "ada", prompt="Hello?").json()["note"]
    assert invoke(client, "ada", answers={key: "yes"}).json() == PAID
    assert "A-9 is frozen" in invoke(client, "bob", prompt="Pay A-9.").json()["reply"]
    assert desk.paid == ["A-1"]


def test_a_request_that_is_sent_again_pays_once_and_a_session_is_its_users(tmp_path):
    client = TestClient(app_around((desk := CashDesk("single", tmp_path)).serve))
    ada = {**jwt({"sub": "ada"}), f"{HEADER}Request-Id": "r"}
    for _ in range(2):
        assert invoke(client, "s", ada, prompt="Pay A-1.").json() == PAID
    bob = invoke(client, "s", jwt({"sub": "bob"}), prompt="Pay A-2.")
    assert "belongs to another user" in bob.json()["error"] and desk.paid == ["A-1"]
    assert client.post("/invocations", content=b" " * (MAX_BODY + 1)).status_code == 413


def test_a_long_turn_keeps_its_connection_busy_until_the_reply(tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "HEARTBEAT_SECONDS", 0.02)
    desk = CashDesk("graph", tmp_path)
    desk.on_pay = lambda order: asyncio.sleep(0.2)
    lines = invoke(TestClient(app_around(desk.stream)), "s", prompt="Pay A-1.").text.splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    assert [event["kind"] for event in events] == ["start", "tool", "text", "end", "done"]
    assert ": working" in lines and events[-1]["reply"] == "Done: Paid A-1."


@pytest.mark.parametrize(
    "headers",
    [
        {"accept": "*/*"},
        {f"{HEADER}User-Id": "ada"},
        {"authorization": "AWS4-HMAC-SHA256 Credential=ada"},
        bearer("no.jwt"),
        *map(jwt, [{}, [], {"sub": None}, {"sub": ""}, {"sub": ["ada"]}]),
    ],
    ids=str,
)
def test_a_caller_with_no_verified_identity_is_told_what_to_configure(tmp_path, headers):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    client = TestClient(app_around(desk.serve))
    [key] = invoke(client, "s", prompt="Pay A-1.").json()["waiting"]
    for payload in ({"answers": {key: "yes"}}, {"prompt": "Hello."}):
        answer = invoke(client, "s", headers, **payload)
        assert answer.status_code == 200  # Or the runtime would drop the body.
        assert "requestHeaderAllowlist" in answer.json()["error"]
    assert desk.paid == []


@pytest.mark.parametrize("no_id", [None, "", " "])
def test_an_empty_message_id_is_no_id(tmp_path, no_id):
    client = TestClient(app_around((desk := CashDesk("single", tmp_path)).serve))
    for order in ("A-1", "A-1", "A-2"):
        invoke(client, "s", prompt=f"Pay {order}.", message_id=no_id)
    assert "as text" in invoke(client, "s", prompt="Pay A-3.", message_id=[]).json()["error"]
    assert "message_id" in invoke(client, "s", prompt="Pay A-3.", messageId="m").json()["error"]
    assert desk.paid == ["A-1", "A-1", "A-2"]


@pytest.mark.parametrize("served", ["serve", "stream"])
def test_ping_is_answered_while_a_tool_blocks_its_loop(tmp_path, served):
    desk, blocking, pinged = CashDesk("single", tmp_path), Event(), Event()
    desk.on_pay = lambda order: blocking.set() or desk.paid.append(pinged.wait(10))
    with in_a_thread(lambda _: app_around(getattr(desk, served))) as http:
        turn = ThreadPoolExecutor().submit(invoke, http, "s", prompt="Pay A-1.")
        assert blocking.wait(30) and http.get("/ping").is_success
        pinged.set()
        assert "Paid A-1" in turn.result().text and desk.paid == [True]
