import json
import re
from pathlib import Path
from uuid import uuid4

import pytest
from starlette.testclient import TestClient
from strands import tool

from strands_team import NotMade, Role, answers
from strands_team.servers.callers import MAX_BODY, Tokens
from strands_team.servers.serving import FAILED
from strands_testkit import call, outage
from support.cash_desk import CashDesk, policy
from support.processes import program, run
from support.rpc import bearer
from support.workers import in_a_thread

pytest.importorskip("ag_ui")

from strands_team.servers.ag_ui import app_around

EMPTY = {"threadId": "t", "state": {}, "tools": [], "context": [], "forwardedProps": {}}


def client_of(desk):
    return TestClient(app_around(desk.stream, caller=Tokens({"a": "ada", "b": "bob", "c": "boss"})))


def posted(desk, content="Pay A-1.", token="a", **more):
    messages = [{"id": str(content), "role": "user", "content": content}]
    body = EMPTY | {"runId": uuid4().hex, "messages": messages} | more
    text = client_of(desk).post("/", json=body, headers=bearer(token)).text
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]


def resolved(asked, payload):
    return {"interruptId": asked["id"], "status": "resolved", "payload": payload}


def test_a_run_is_streamed_and_the_same_message_in_a_new_run_pays_once(tmp_path):
    desk, said = CashDesk("graph", tmp_path), [{"type": "text", "text": "Pay A-1."}]
    events = posted(desk, said)
    assert " ".join(event["type"] for event in events) == (
        "RUN_STARTED STEP_STARTED TOOL_CALL_START TOOL_CALL_ARGS TOOL_CALL_END TOOL_CALL_RESULT "
        "TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT STEP_FINISHED TEXT_MESSAGE_END RUN_FINISHED"
    )
    again = posted(desk, said)
    assert events[-4]["delta"] == again[-3]["delta"] == "Done: Paid A-1." and desk.paid == ["A-1"]


@pytest.mark.parametrize("approved", [True, False])
def test_an_interrupt_says_what_it_asks_and_only_its_user_answers(tmp_path, approved):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"])
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    assert asked["message"] == "Allow pay(order='A-1')?"
    assert "editedArgs" in asked["responseSchema"]["properties"]
    refusal = posted(desk, "Hello?")[-1]
    assert "Answer that first" in refusal["message"]
    assert refusal["metadata"]["interrupts"] == [asked]
    answer = resolved(asked, {"approved": approved})
    assert posted(desk, token="b", resume=[answer])[-1]["type"] == "RUN_ERROR"
    assert posted(desk, resume=[answer])[-1]["type"] == "RUN_FINISHED"
    assert desk.paid == (["A-1"] if approved else [])


@pytest.mark.parametrize(
    "payload",
    [
        None,
        {},
        1,
        "approved",
        {"approved": "true"},
        {"approved": True, "editedargs": {"order": "A-2"}},
        {"approved": True, "editedArgs": {"ordre": "A-2"}},
        {"approved": True, "editedArgs": "A-2"},
        {"approved": True, "editedArgs": {"currency": "USD"}},
    ],
    ids=str,
)
def test_a_malformed_answer_is_an_error_and_the_interrupt_stays_open(tmp_path, payload):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    assert posted(desk, resume=[resolved(asked, payload)])[-1]["type"] == "RUN_ERROR"
    assert posted(desk, messages=[])[-1]["outcome"]["interrupts"] == [asked] and desk.paid == []


@pytest.mark.parametrize("pattern", ["single", "agents-as-tools"])
@pytest.mark.parametrize(
    ("edit", "currency"), [({"order": "A-1"}, "EUR"), ({"order": "A-1", "currency": "USD"}, "USD")]
)
async def test_edited_args_replace_all_the_arguments(tmp_path, pattern, edit, currency):
    desk = CashDesk(pattern, tmp_path, ask_first=["pay"])
    in_dollars = call("pay", order="A-1", currency="USD")
    desk.policy = lambda r: in_dollars if "pay" in r.tools and not r.results() else policy(r)
    [asked] = (await desk.send("Pay A-1.")).interrupts
    reply = await desk.send(answers({asked.id: {"approved": True, "editedArgs": edit}}))
    assert [one.arguments for one in reply.made] == [{"order": "A-1", "currency": currency}]
    assert ("the approver's changes" in reply) == (currency == "EUR")


def test_an_answer_that_is_changed_back_counts(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    desk.model_for, model_for = lambda role: {}[role], desk.model_for  # No team can be built.
    for approved in (False, True):
        assert posted(desk, resume=[resolved(asked, {"approved": approved})])[-1]["message"]
    desk.model_for = model_for
    last = posted(desk, resume=[resolved(asked, {"approved": False})])[-1]
    assert (last["result"]["not_made"], desk.paid) == (["pay"], [])


def test_each_of_two_approvers_sees_and_answers_their_own_question(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    ship = tool(name="ship", description="Ship.")(lambda: "Shipped.")
    desk.roles.append(
        Role("clerk", "Ship.", [ship], ask_first=["ship"], approver=lambda u: u == "bob")
    )
    desk.policy = lambda r: "Done." if r.results() else [call("pay", order="A-1"), call("ship")]
    posted(desk)
    for token, name in (("b", "ship"), ("c", "pay")):
        [asked] = posted(desk, token=token, messages=[])[-1]["outcome"]["interrupts"]
        assert asked["metadata"]["asked"]["tool"] == name
        last = posted(desk, token=token, resume=[resolved(asked, {"approved": True})])[-1]
    assert sorted(last["result"]["made"]) == ["pay", "ship"]


def test_a_user_may_withdraw_a_request_that_only_the_boss_may_approve(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    for _ in range(2):
        last = posted(desk, resume=[{"interruptId": asked["id"], "status": "cancelled"}])[-1]
        assert last["result"]["not_made"] == ["pay"]
    assert posted(desk, "Hello.")[-1]["type"] == "RUN_FINISHED" and desk.paid == []


def test_a_page_whose_question_another_user_has_answered_learns_the_outcome(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    [asked] = posted(desk)[-1]["outcome"]["interrupts"]
    posted(desk, token="c", resume=[resolved(asked, {"approved": True})])
    too_late = [{"interruptId": asked["id"], "status": "cancelled"}]
    *_, text, _, last = posted(desk, resume=too_late)
    assert re.fullmatch("Your answer was not used.*\nDone: Paid A-1.", text["delta"])
    assert last["result"]["made"] == ["pay"]
    assert posted(desk, token="b", resume=too_late)[-1]["type"] == "RUN_ERROR"


def test_an_open_request_is_shown_only_to_its_user_and_its_approver(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    assert "outcome" not in posted(desk, messages=[])[-1]
    waiting = posted(desk)[-1]["outcome"]
    seen = [posted(desk, token=token, messages=[])[-1].get("outcome") for token in "abc"]
    assert seen == [waiting, None, waiting]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"tools": [{"name": "confetti", "description": "Cheer."}]}, "frontend tools"),
        ({"context": [{"description": "page", "value": "A-2"}]}, "`context`"),
        ({"state": {"cart": ["A-2"]}}, "`state`"),
        ({"messages": [{"id": "s", "role": "system", "content": "Be kind."}]}, "no system"),
    ],
)
def test_what_the_agent_would_never_see_is_refused(tmp_path, given, words):
    desk = CashDesk("single", tmp_path)
    assert words in posted(desk, **given)[-1]["message"] and desk.paid == []


@pytest.mark.parametrize(
    ("error", "statuses"),
    [(None, ["done", "done"]), (NotMade, ["failed", "done"]), (OSError, ["unknown", "done"])],
)
def test_each_call_gets_one_result_with_its_status_and_nothing_more(tmp_path, error, statuses):
    def pay(order):
        if error:
            raise error("SECRET")

    desk = CashDesk("agents-as-tools", tmp_path)
    desk.on_pay = pay
    desk.policy = lambda request: "Done." if request.results() else policy(request)
    events = posted(desk)
    started = [e["toolCallId"] for e in events if e["type"] == "TOOL_CALL_START"]
    results = {e["toolCallId"]: e["content"] for e in events if e["type"] == "TOOL_CALL_RESULT"}
    assert list(results) == started[::-1]
    assert [json.loads(one) for one in results.values()] == [{"status": s} for s in statuses]


def test_a_call_that_stops_for_an_approval_gets_a_result_too(tmp_path):
    events = posted(CashDesk("agents-as-tools", tmp_path, ask_first=["pay"]))
    assert [e["content"] for e in events if "content" in e] == ['{"status": "paused"}']


@pytest.mark.slow
def test_the_official_client_gets_through_retries_approvals_and_a_reload(tmp_path):
    script = Path(__file__).parents[2] / "patterns/javascript/ag_ui.js"
    if not (script.parent / "node_modules/@ag-ui").is_dir():
        pytest.skip("@ag-ui/client is not installed")
    ask_first = {"pay": lambda arguments: arguments["order"] != "A-1"}
    desk, outages = CashDesk("single", tmp_path, ask_first=ask_first), [outage()]

    def cashier(request):
        said = request.messages[-1]["content"][0].get("text", "")
        if orders := re.findall(r"A-\d", said):
            return [call("pay", order=order) for order in orders]
        return outages.pop() if outages else "Done."

    desk.policy = cashier
    with in_a_thread(lambda _: app_around(desk.stream, caller=Tokens({"a": "ada"}))) as http:
        seen = json.loads(run(program("node"), script, http.base_url, "a").stdout)
    paid = {"made": ["pay"], "not_made": [], "unknown": []}
    assert seen["outage"] == {"error": FAILED, "lists": paid}
    assert seen["retry"] == seen["resend"] == {"lists": paid}
    assert seen["cards"] == [["pay", '{"status": "done"}']]
    assert seen["asked"] == seen["reload"] and len(seen["asked"]["interrupts"]) == 2
    assert "must answer every open interrupt" in seen["partial"]["error"]
    assert seen["resume"] == seen["resumeAgain"] == {"lists": paid | {"not_made": ["pay"]}}
    assert "cannot call frontend tools" in seen["frontendTool"]["error"]
    assert desk.paid == ["A-1", "A-9"]


def test_an_errors_own_text_stays_on_the_server(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda request: {}["SECRET"]
    events = posted(desk)
    assert events[-1]["type"] == "RUN_ERROR" and "SECRET" not in str(events)


def test_an_unknown_caller_a_malformed_body_and_a_large_body_are_refused(tmp_path):
    with pytest.raises(ValueError, match="needs caller= to identify its users"):
        app_around(CashDesk("single", tmp_path).stream)
    client = client_of(CashDesk("single", tmp_path))
    assert client.post("/", json={}).status_code == 401
    for body, status in ((b"", 422), (b"[" * 100_000, 422), (b" " * (MAX_BODY + 1), 413)):
        assert client.post("/", content=body, headers=bearer("a")).status_code == status


def test_a_remark_and_the_reply_are_two_messages(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda r: "Paid." if r.results() else ["One moment.", policy(r)]
    texts = [
        (e["messageId"], e["delta"]) for e in posted(desk) if e["type"] == "TEXT_MESSAGE_CONTENT"
    ]
    assert [text for _, text in texts] == ["One moment.", "Paid."] and texts[0][0] != texts[1][0]
