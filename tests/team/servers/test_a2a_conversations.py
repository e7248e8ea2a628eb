from uuid import uuid4

import httpx
import pytest
from starlette.testclient import TestClient

from strands_patterns import Once
from strands_team import answers
from strands_team.servers.a2a import Remote, app_around
from strands_team.servers.callers import anyone_on_loopback
from support.cash_desk import CashDesk
from support.rpc import rpc, send


def sent(desk, *parts, context="ada"):
    """Each message meets a service that has only just started."""
    message = {"role": "user", "messageId": uuid4().hex, "contextId": context, "parts": parts}
    request = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}
    with TestClient(
        app_around(desk.serve, "desk", "Pays.", "http://127.0.0.1/", caller=lambda _: "ada")
    ) as client:
        return client.post("/", json=request).json()["result"]


def text(words):
    return {"kind": "text", "text": words}


def test_an_approval_outlasts_the_service_and_the_rules_hold(tmp_path):
    desk = CashDesk("workflow", tmp_path, ask_first=["pay"], rules=[Once("pay", per="order")])
    status = sent(desk, text("Pay A-1."))["status"]
    [asked] = status["message"]["parts"][1]["data"]["interrupts"]
    assert (status["state"], desk.paid) == ("input-required", [])
    yes = {"kind": "data", "data": answers({asked["interruptId"]: "yes"})[0]}
    assert sent(desk, yes, context="bob")["status"]["state"] == "rejected"
    assert sent(desk, yes)["artifacts"][0]["parts"][0]["text"] == "Done: Paid A-1."
    assert sent(desk, text("Pay A-1."))["status"]["state"] == "rejected"
    assert desk.paid == ["A-1"]


def test_an_errors_own_text_stays_on_the_server(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda request: {}["SECRET"]
    task = sent(desk, text("Pay A-1."))
    assert task["status"]["state"] == "failed" and "SECRET" not in str(task)


URL = "http://localhost/"


def served(desk):
    return app_around(desk.stream, "desk", "Pays.", URL, caller=anyone_on_loopback)


def test_a_message_that_reaches_a_restarted_service_again_pays_once(tmp_path):
    desk, request = CashDesk("swarm", tmp_path), send("Pay A-1.", contextId="ada")
    request["params"]["message"]["parts"].append({"kind": "data", "data": {"urgent": True}})
    for _ in range(2):
        with TestClient(app_around(desk.stream, "d", "D.", URL, caller=lambda _: "ada")) as client:
            [artifact] = client.post("/", json=request).json()["result"]["artifacts"]
        assert artifact["parts"] == [text("Done: Paid A-1.")] and desk.paid == ["A-1"]


def test_a_waiting_task_can_be_cancelled_and_its_context_goes_on(tmp_path):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"])
    with TestClient(app_around(desk.stream, "d", "D.", URL, caller=lambda _: "ada")) as client:

        def post(request):
            return client.post("/", json=request).json()["result"]

        waiting = post(send("Pay A-1.", contextId="ada"))
        assert post(rpc("tasks/cancel", id=waiting["id"]))["status"]["state"] == "canceled"
        assert post(send("Hello.", contextId="ada"))["status"]["state"] == "completed"
    assert desk.paid == []


async def test_progress_and_the_reply_cross_a2a(tmp_path):
    events, remote = [], Remote(URL, app=served(CashDesk("graph", tmp_path)))
    assert (await remote.ask("Pay A-1.", tell=events.append)).text == "Done: Paid A-1."
    assert [(e.kind, e.agent, e.tool) for e in events][:2] == [
        ("start", "cashier", ""),
        ("tool", "cashier", "pay"),
    ]


@pytest.mark.parametrize("header", [{"origin": "https://a.test"}, {"host": "a.test"}])
async def test_a_page_in_this_machines_browser_is_not_anyone_on_loopback(header, tmp_path):
    transport = httpx.ASGITransport(served(CashDesk("single", tmp_path)))
    async with httpx.AsyncClient(transport=transport) as http:
        assert (await http.post(URL, json=send("Pay A-1."), headers=header)).status_code == 401
