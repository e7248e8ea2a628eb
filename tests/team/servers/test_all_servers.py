"""What a caller gets from each of the three servers."""

import asyncio
import threading

import pytest
from starlette.testclient import TestClient

from strands_team import Check, NotMade, Once
from strands_testkit import call, outage
from support.cash_desk import CashDesk, policy
from support.protocols import CALLERS, SERVERS, app_of, events_in, needs, say
from support.workers import in_a_thread


@pytest.fixture(params=SERVERS)
def server(request):
    needs(request.param)
    return request.param


def test_the_three_lists_come_by_tool_name_and_a_resend_gets_them_again(server, tmp_path):
    def pay(order):
        if error := {"A-2": NotMade, "A-3": OSError}.get(order):
            raise error("The bank said so.")

    frozen = Check("pay", lambda arguments, ledger: arguments["order"] != "A-4", "It is frozen.")
    desk = CashDesk("single", tmp_path, rules=[frozen])
    calls = [call("pay", order=f"A-{number}") for number in "1234"]
    desk.on_pay, desk.policy = pay, lambda request: "Done." if request.results() else calls
    for _ in range(2):
        with TestClient(app_of(server, desk.stream)) as http:
            heard = say(http, CALLERS[server](), "Pay them.", "m")
        assert heard.tools == {"made": ["pay"], "not_made": ["pay", "pay"], "unknown": ["pay"]}


def test_a_failure_says_what_went_through_and_the_same_id_continues(server, tmp_path):
    desk, caller = CashDesk("single", tmp_path), CALLERS[server]()
    desk.policy = lambda request: outage() if request.results() else policy(request)
    with TestClient(app_of(server, desk.stream)) as http:
        failed = say(http, caller, "Pay A-1.", "m")
        desk.policy = policy
        retried = say(http, caller, "Pay A-1.", "m")
    assert failed.error and "down" not in failed.error and retried.text == "Done: Paid A-1."
    assert failed.tools == retried.tools == {"made": ["pay"], "not_made": [], "unknown": []}
    assert desk.paid == ["A-1"]


def test_a_refusal_has_the_lists_and_an_error_that_cannot_tell_has_none(server, tmp_path):
    desk = CashDesk("single", tmp_path, rules=[Once("pay", per="order")])
    with TestClient(app_of(server, desk.stream)) as http:
        heard = [say(http, CALLERS[server](), "Pay A-1.", name) for name in "12"]
        stranger = say(http, CALLERS[server](user="bob"), "Pay A-1.", "3")
    assert heard[1].error and heard[1].tools == {"made": [], "not_made": ["pay"], "unknown": []}
    assert "belongs to another user" in stranger.error and stranger.tools == {}


def test_text_reaches_the_caller_while_the_model_is_still_writing(server, tmp_path):
    desk, caller, has_arrived = CashDesk("single", tmp_path), CALLERS[server](), threading.Event()
    desk.policy, model_for, waits = lambda request: "It is on its way.", desk.model_for, []

    def slow_model(role):
        stream = (model := model_for(role)).stream

        async def held_up(*arguments, **options):
            async for event in stream(*arguments, **options):
                if "contentBlockStop" in event:
                    waits.append(await asyncio.to_thread(has_arrived.wait, 10))
                yield event

        model.stream = held_up
        return model

    desk.model_for, lines = slow_model, []
    with (
        in_a_thread(lambda url: app_of(server, desk.stream, url)) as http,
        http.stream("POST", **caller.request("Where is it?", "m")) as response,
    ):
        for line in response.iter_lines():
            lines.append(line)
            if any(map(caller.text_in, events_in(line))):
                has_arrived.set()
    assert waits == [True] and caller.outcome("\n".join(lines)).text == "It is on its way."
