from uuid import uuid4

from starlette.testclient import TestClient

from strands_patterns import Once
from strands_team import answers
from strands_team.servers.a2a import app_around
from support.cash_desk import CashDesk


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
