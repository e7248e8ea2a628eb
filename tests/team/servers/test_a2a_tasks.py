"""A task's state follows its conversation, whoever answers and whichever worker is asked."""

import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest
from a2a.client import ClientConfig
from hypothesis import given
from hypothesis import strategies as st
from strands import tool
from strands.agent.a2a_agent import A2AAgent

from strands_team import Role, Then, answers
from strands_team.servers.a2a import Bounds, Server
from strands_team.servers.a2a.task_ids import Origin, origin_of
from strands_team.servers.callers import anyone_on_loopback
from strands_testkit import outage
from support.cash_desk import CashDesk, policy
from support.protocols import USERS, events_in
from support.rpc import bearer, rpc, send

URL = "http://localhost/"
PAID = {"made": ["pay"], "not_made": [], "unknown": []}
NOT_FOUND, NOT_CANCELABLE, INVALID = -32001, -32002, -32602


class Worker:
    def __init__(self, desk, **options):
        options = {"caller": USERS} | options
        self.server = Server(desk.stream, "desk", "Pays.", URL, **options)
        transport = httpx.ASGITransport(self.server.app())
        self.http = httpx.AsyncClient(transport=transport, base_url=URL, headers=bearer("ada"))

    async def post(self, request, user="ada"):
        reply = (await self.http.post("/", json=request, headers=bearer(user))).json()
        return reply["result"] if "result" in reply else reply["error"]["code"]

    async def get(self, task, user="ada"):
        return await self.post(rpc("tasks/get", id=task["id"]), user)

    async def cancel(self, task):
        return await self.post(rpc("tasks/cancel", id=task["id"]))


def state(task):
    return task["status"]["state"]


def answer(task, response="yes", **fields):
    asked = task["status"]["message"]["parts"][1]["data"]["interrupts"]
    said = answers({one["interruptId"]: response for one in asked})
    return send("", parts=[{"kind": "data", "data": data} for data in said], **fields)


def held_in_the_payment(desk):
    paying, go = asyncio.Event(), asyncio.Event()

    async def pay(order):
        paying.set()
        await go.wait()
        desk.paid.append(order)

    desk.on_pay = pay
    return paying, go


async def test_a_stock_a2a_agent_gets_the_reply_as_one_text(tmp_path):
    desk, reply = CashDesk("single", tmp_path), "Refund INV-2024-000731, for 1250.00 EUR. " * 30
    desk.policy = lambda r: reply if r.results() else ["One moment.", policy(r)]
    agent = A2AAgent(URL, client_config=ClientConfig(httpx_client=Worker(desk).http))
    assert str(await agent.invoke_async("Pay A-1.")).strip() == reply.strip()


async def test_a_failed_message_is_retried_as_a_new_task_and_the_old_one_stays_failed(tmp_path):
    desk, request = CashDesk("single", tmp_path), send("Pay A-1.")
    worker = Worker(desk)
    desk.policy = lambda request: outage() if request.results() else policy(request)
    failed = await worker.post(request)
    elsewhere = await Worker(desk).get(failed)
    assert (state(elsewhere), elsewhere["metadata"]) == ("failed", PAID)
    desk.policy = policy
    done = await worker.post(request)
    assert (state(done), state(await worker.get(failed))) == ("completed", "failed")
    assert await worker.post(request) == done and desk.paid == ["A-1"]


async def test_a_message_id_belongs_to_its_context_and_needs_none(tmp_path):
    desk = CashDesk("single", tmp_path)
    worker = Worker(desk)
    for context in "ab":
        task = await worker.post(send("Pay A-1.", messageId="m", contextId=context))
        assert task["contextId"] == context
    both = [await one.post(send("Pay A-2.", messageId="m")) for one in (worker, Worker(desk))]
    assert both[0]["contextId"] == both[1]["contextId"] and desk.paid == ["A-1", "A-1", "A-2"]


async def test_once_another_user_has_approved_the_askers_task_is_complete(tmp_path):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    one, two = Worker(desk), Worker(desk)
    task = await one.post(request := send("Pay A-1."))
    own_answer = await one.post(answer(task, taskId=task["id"]))
    assert state(own_answer) == "input-required" and "may not" in str(own_answer["status"])
    bosses = await two.post(answer(task, contextId=task["contextId"]), "boss")
    for worker in (one, two):
        now = await worker.get(task)
        assert (state(now), now["metadata"]) == ("completed", PAID)
        assert now["artifacts"] == (await worker.get(bosses, "boss"))["artifacts"]
        assert now["artifacts"] == (await worker.post(request))["artifacts"]
        assert await worker.cancel(task) == NOT_CANCELABLE
        assert await worker.post(answer(task, "no", taskId=task["id"])) == INVALID
    assert desk.paid == ["A-1"]


async def test_an_answer_reaches_a_second_worker_and_so_does_its_resend(tmp_path):
    desk = CashDesk("swarm", tmp_path, ask_first=["pay"])
    one, two, three = (Worker(desk) for _ in range(3))
    task = await one.post(request := send("Pay A-1."))
    in_words = await two.post(send("yes", taskId=task["id"]))
    assert state(in_words) == "input-required" and "not processed" in str(in_words["status"])
    assert state(await two.post(send("Hi.", contextId=task["contextId"]))) == "rejected"
    assert await two.post(answer(task, taskId=task["id"], contextId="other")) == INVALID
    yes = answer(task, taskId=task["id"])
    for worker in (two, two, one, three):
        done = await worker.post(yes)
        assert (done["id"], state(done), desk.paid) == (task["id"], "completed", ["A-1"])
    assert state(await two.post(request)) == "completed"


async def test_a_cancel_at_one_worker_shows_at_another(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    one, two = Worker(desk), Worker(desk)
    task = await one.post(send("Pay A-1."))
    for now in (await two.cancel(task), await one.get(task)):
        assert (state(now), now["metadata"]["not_made"]) == ("canceled", ["pay"])
    assert state(await one.post(answer(task, taskId=task["id"]))) == "rejected" and not desk.paid


async def test_a_task_that_another_worker_is_running_is_working_until_it_ends(tmp_path):
    desk = CashDesk("single", tmp_path)
    one, two, (paying, go) = Worker(desk), Worker(desk), held_in_the_payment(desk)
    task = await one.post(send("Pay A-1.", blocking=False))
    await paying.wait()
    assert (state(await two.get(task)), await two.cancel(task)) == ("working", NOT_CANCELABLE)
    assert await two.post(send("Pay A-2.", taskId=task["id"])) == INVALID
    again = rpc("tasks/resubscribe", id=task["id"])
    listening = [asyncio.create_task(worker.http.post("/", json=again)) for worker in (one, two)]
    await asyncio.sleep(0.05)
    go.set()
    for stream in listening:
        first, *_, last = (event["result"] for event in events_in((await stream).text))
        assert (state(first), state(last), last["final"]) == ("working", "completed", True)


@pytest.mark.parametrize("by", ["cancel", "deadline"])
async def test_a_task_that_is_stopped_during_a_payment_says_that_it_went_through(tmp_path, by):
    desk = CashDesk("single", tmp_path)
    worker, (paying, go) = Worker(desk, bounds=Bounds()), held_in_the_payment(desk)
    task = await worker.post(send("Pay A-1.", blocking=False))
    await paying.wait()
    asyncio.get_running_loop().call_later(0.05, go.set)
    if by == "cancel":
        await worker.cancel(task)
    else:
        worker.server.handler.at_work[task["id"]]._deadline.reschedule(0)
        await worker.server.handler.drain()
    now = await worker.get(task)
    assert (state(now), now["metadata"]) == ("canceled" if by == "cancel" else "failed", PAID)
    desk.lock = lambda name: pytest.fail("A look-up that takes the lock can look like work.")
    elsewhere = await Worker(desk).get(task)
    assert (state(elsewhere), elsewhere["metadata"]) == (state(now), PAID)
    desk.lock = None
    await worker.post(send("Hello.", contextId=task["contextId"]))  # This closes the message.
    assert state(await Worker(desk).get(task)) == state(now)


@pytest.mark.parametrize("is_closed", [False, True])
async def test_a_retry_is_working_at_another_worker_before_its_first_step(tmp_path, is_closed):
    desk, asked, go = CashDesk("single", tmp_path), asyncio.Event(), asyncio.Event()
    desk.policy = lambda request: outage() if request.results() else policy(request)
    worker, request = Worker(desk), send("Pay A-1.", messageId="m", contextId="c", blocking=False)
    await worker.post(request)
    await worker.server.handler.drain()
    if is_closed:
        desk.policy = policy
        await worker.post(send("Hello.", contextId="c"))

    async def slow(request):
        asked.set()
        await go.wait()
        return "Done."

    desk.policy = slow
    task = await worker.post(request)
    await asked.wait()
    assert state(await Worker(desk).get(task)) == "working"
    go.set()
    await worker.server.handler.drain()


async def test_another_worker_reports_a_refusal_until_a_retry_ends_in_another_way(tmp_path):
    desk = CashDesk("single", tmp_path, rules=[Then("pay", "send_receipt")])

    @tool
    def send_receipt() -> str:
        """Send a receipt."""

    desk.roles = [Role("cashier", "You pay.", [*desk.roles[0].tools, send_receipt])]
    request = send("Pay A-1.", messageId="m", contextId="c")
    task = await Worker(desk).post(request)
    elsewhere = await Worker(desk).get(task)
    assert state(elsewhere) == state(task) == "rejected" and elsewhere["metadata"]["made"] == [
        "pay"
    ]
    assert elsewhere["status"]["message"]["parts"] == task["status"]["message"]["parts"]

    desk.policy = lambda request: outage(ValueError("It is down."))
    assert state(await Worker(desk).post(request)) == "failed"
    assert state(await Worker(desk).get(task)) == "failed"


async def test_a_task_whose_answer_was_never_stored_still_waits_and_can_be_cancelled(tmp_path):
    desk, troubles = CashDesk("single", tmp_path, ask_first=["pay"]), []

    @asynccontextmanager
    async def lock(name):
        if troubles:
            await troubles.pop()()
        yield

    async def down():
        raise ConnectionError

    desk.lock = lock
    task = await (worker := Worker(desk)).post(send("Pay A-1."))
    troubles.append(down)
    assert state(await worker.post(answer(task, taskId=task["id"]))) == "input-required"
    misspelt = answer(task, {"approved": True, "editArgs": {}}, taskId=task["id"])
    assert state(await worker.post(misspelt)) == "input-required"
    troubles.append(asyncio.Event().wait)
    await worker.post(answer(task, taskId=task["id"], blocking=False))
    while troubles:
        await asyncio.sleep(0)
    assert state(await worker.cancel(task)) == "canceled"
    late = await worker.post(answer(task, contextId=task["contextId"]))
    assert (state(late), desk.paid) == ("rejected", [])


async def test_a_failed_task_is_looked_up_without_its_lock(tmp_path):
    desk, taken = CashDesk("single", tmp_path), []
    desk.lock = lambda name: taken.append(name) or asyncio.Lock()
    desk.policy = lambda request: outage() if request.results() else policy(request)
    task = await Worker(desk).post(send("Pay A-1."))
    assert (state(await Worker(desk).get(task)), len(taken)) == ("failed", 1)


async def test_a_stranger_who_forges_a_task_id_finds_nothing(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    worker = Worker(desk)
    task = await worker.post(send("Pay A-1.", messageId="m", contextId="c"))
    forged = {"id": Origin("bob", "c", "m").new_task_id()}
    for _ in ("waiting", "finished"):
        assert [await worker.get(one, "bob") for one in (task, forged)] == [NOT_FOUND] * 2
        await worker.post(answer(task, contextId="c"))
    assert desk.paid == ["A-1"]


async def test_a_waiting_task_whose_conversation_is_deleted_has_failed(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    task = await (worker := Worker(desk)).post(send("Pay A-1.", contextId="ada"))
    await desk.opened().delete()
    assert state(await worker.get(task)) == "failed" and await Worker(desk).get(task) == NOT_FOUND


@given(st.text(), st.text(), st.text(), st.text())
def test_a_task_id_gives_back_its_origin_and_any_other_text_gives_none(who, context, name, junk):
    origin = Origin(who, context, name)
    assert origin_of(origin.new_task_id(), who) == origin
    assert origin_of(origin.new_task_id(), f"{who}x") is origin_of(junk, who) is None


KEY = {"key": {"type": "apiKey", "in": "header", "name": "x-user"}}


@pytest.mark.parametrize(
    ("options", "schemes"),
    [
        ({"caller": anyone_on_loopback}, None),
        ({"caller": lambda request: None}, {"bearer": {"type": "http", "scheme": "bearer"}}),
        ({"caller": lambda request: None, "security": KEY}, KEY),
    ],
)
async def test_the_card_says_that_a_caller_must_be_known(tmp_path, options, schemes):
    http = Worker(CashDesk("single", tmp_path), **options).http
    card = (await http.get("/.well-known/agent-card.json")).json()
    assert card.get("securitySchemes") == schemes
    assert card.get("security") == (schemes and [{name: []} for name in schemes])


async def test_a_caller_that_speaks_version_1_is_told_about_versions(tmp_path):
    reply = await Worker(CashDesk("single", tmp_path)).http.post("/", json=rpc("SendMessage"))
    assert "only version 0.3" in reply.json()["error"]["message"]
