import json
from uuid import uuid4

import pytest
from starlette.testclient import TestClient

from strands_team.servers.callers import MAX_BODY, Tokens
from support.cash_desk import CashDesk, policy
from support.rpc import bearer

pytest.importorskip("ag_ui")

from strands_team.servers.ag_ui import app_around

EMPTY = {"threadId": "t", "state": {}, "tools": [], "context": [], "forwardedProps": {}}


def client_of(desk):
    return TestClient(app_around(desk.stream, caller=Tokens({"a": "ada", "b": "bob"})))


def posted(desk, content="Pay A-1.", token="a", **more):
    messages = [{"id": "m", "role": "user", "content": content}]
    body = EMPTY | {"runId": uuid4().hex, "messages": messages} | more
    text = client_of(desk).post("/", json=body, headers=bearer(token)).text
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]


def test_a_run_is_streamed_and_the_same_run_pays_once(tmp_path):
    desk = CashDesk("graph", tmp_path)
    events = posted(desk, [{"type": "text", "text": "Pay A-1."}], runId="r")
    assert " ".join(event["type"] for event in events) == (
        "RUN_STARTED STEP_STARTED TOOL_CALL_START TOOL_CALL_END "
        "TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT STEP_FINISHED TEXT_MESSAGE_END RUN_FINISHED"
    )
    again = posted(desk, runId="r")
    assert events[-4]["delta"] == again[-3]["delta"] == "Done: Paid A-1." and desk.paid == ["A-1"]


@pytest.mark.parametrize("approved", [True, False, "true"])
def test_an_interrupt_says_what_it_asks_and_only_its_user_answers(tmp_path, approved):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"])
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    assert asked["message"] == "Allow pay(order='A-1')?"
    assert asked["responseSchema"]["required"] == ["approved"]
    assert "Answer that first" in posted(desk, "Hello?")[-1]["message"]
    answer = {"interruptId": asked["id"], "status": "resolved", "payload": {"approved": approved}}
    assert posted(desk, token="b", resume=[answer])[-1]["type"] == "RUN_ERROR"
    assert posted(desk, resume=[answer])[-1]["type"] == "RUN_FINISHED"
    assert desk.paid == (["A-1"] if approved is True else [])


def test_an_errors_own_text_stays_on_the_server(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda request: {}["SECRET"]
    events = posted(desk)
    assert events[-1]["type"] == "RUN_ERROR" and "SECRET" not in str(events)


def test_it_takes_no_stranger_no_other_body_and_no_large_one(tmp_path):
    with pytest.raises(ValueError, match="how the server knows its caller"):
        app_around(CashDesk("single", tmp_path).stream)
    client = client_of(CashDesk("single", tmp_path))
    assert client.post("/", json={}).status_code == 401
    for body, status in ((b"", 422), (b"[" * 100_000, 422), (b" " * (MAX_BODY + 1), 413)):
        assert client.post("/", content=body, headers=bearer("a")).status_code == status


def test_a_remark_and_the_reply_are_two_messages(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda r: "Paid." if r.results() else ["One moment.", policy(r)]
    texts = [(e["messageId"], e["delta"]) for e in posted(desk) if "delta" in e]
    assert [text for _, text in texts] == ["One moment.", "Paid."] and texts[0][0] != texts[1][0]
