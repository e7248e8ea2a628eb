"""A lead whose specialist is a service that pays. Whatever fails, a retry pays once."""

import asyncio
import random
from uuid import uuid4

import httpx
import pytest
from strands import Agent
from strands.storage import LocalFileStorage

from strands_team import CANCEL, BadMessage, Conversation, NotMade, NotYours, Reply, Role, Waiting
from strands_team.servers.a2a import Remote, over_a2a
from strands_team.servers.a2a.client import ServiceFailed
from strands_team.servers.serving import tools_by_outcome
from strands_testkit import OfflineModel, call, outage
from support.cash_desk import CashDesk, FailsOnce, policy, yes
from support.protocols import app_of


class Office:
    """Its lead words each task differently, and asks again after a failure. Each request meets a
    service that has only just started."""

    def __init__(self, folder, **options):
        self.desk = CashDesk("single", folder / "service", **options)
        self.storage, self.effects = LocalFileStorage(str(folder / "lead")), []
        self.roles = []
        self.loses_replies, self.lead_then = False, lambda: "Done."

    async def app(self, scope, receive, send):
        async def lose(message):
            pass

        is_lost = self.loses_replies and scope["method"] == "POST"
        await app_of("a2a", self.desk.stream)(scope, receive, lose if is_lost else send)
        if is_lost:
            raise httpx.ReadError("The connection was reset.")

    def lead(self, request):
        if request.messages[-1]["content"][0].get("text") == "Hello.":
            return "Hello."
        results = request.results()
        if len(results) < 2 and not any(result.ok for result in results):
            return call("ask_cashier", task=f"Pay A-1. {uuid4()}")
        return self.lead_then()

    def team(self, _):
        remote = Remote("http://localhost/", "ada", app=self.app)
        tool = over_a2a(remote, "ask_cashier", "Pays.")
        return Agent(OfflineModel(self.lead), tools=[tool], callback_handler=None)

    def conversation(self):
        options = {"sub_agents": ["ask_cashier"], "effects": self.effects, "storage": self.storage}
        return Conversation(self.team, self.roles, **options)

    async def send(self, message="Pay A-1.", name="m"):
        return await self.conversation().send(message, message_id=name)


def down_after_paying(request):
    return outage() if request.results() else policy(request)


def tools(calls):
    return [one.tool for one in calls]


@pytest.mark.parametrize("asks_first", [False, True])
@pytest.mark.parametrize(
    "trouble", ["lost reply", "service down", "lead down", "lead says nothing"]
)
async def test_a_retry_pays_once(tmp_path, trouble, asks_first):
    office = Office(tmp_path, ask_first=["pay"] if asks_first else [])
    sent = (yes(await office.send()), "answer") if asks_first else ()
    office.loses_replies = trouble == "lost reply"
    office.desk.policy = down_after_paying if trouble == "service down" else policy
    office.lead_then = {"lead down": outage, "lead says nothing": str}.get(
        trouble, office.lead_then
    )
    for _ in range(2):
        with pytest.raises(Exception):  # noqa: B017
            await office.send(*sent)
        assert office.desk.paid == ["A-1"]
    office.loses_replies, office.desk.policy, office.lead_then = False, policy, lambda: "Done."
    reply = await office.send(*sent)
    assert (reply, tools(reply.made), reply.unknown) == ("Done.", ["ask_cashier"], [])
    assert office.desk.paid == ["A-1"]


async def test_the_lead_may_ask_again_if_the_service_says_that_it_did_nothing(tmp_path):
    office, outages = Office(tmp_path), [outage()]
    office.desk.policy = lambda request: outages.pop() if outages else policy(request)
    assert tools((await office.send()).made) == ["ask_cashier"] and office.desk.paid == ["A-1"]


@pytest.mark.parametrize("trouble", ["lost reply", "service down"])
async def test_a_task_with_no_result_is_unknown_even_to_a_user_who_moves_on(tmp_path, trouble):
    office = Office(tmp_path)
    office.loses_replies = trouble == "lost reply"
    office.desk.policy = down_after_paying if trouble == "service down" else policy
    with pytest.raises(ServiceFailed) as failure:
        await office.send()
    assert tools_by_outcome(failure.value)["unknown"] == ["ask_cashier"]
    assert tools((await office.send("Hello.", "later")).unknown) == ["ask_cashier"]
    # Only a service that has reported effects needs a person to check it.
    assert len(await office.conversation().unknown()) == (trouble == "service down")
    office.loses_replies, office.desk.policy = False, policy
    with pytest.raises(RuntimeError, match="nobody knows"):
        await office.send()
    assert office.desk.paid == ["A-1"]


@pytest.mark.parametrize("has_paid", [False, True])
async def test_a_cancel_reaches_the_service_which_says_what_it_had_done(tmp_path, has_paid):
    office = Office(tmp_path, ask_first={"pay": lambda arguments: arguments["order"] == "A-2"})
    steps = [call("pay", order="A-1")] * has_paid + [call("pay", order="A-2")]
    office.desk.policy = lambda request: steps[len(request.results())]
    reply = await office.send(yes(await office.send(), CANCEL), "cancel")
    assert tools(reply.made) == ["ask_cashier"] * has_paid
    assert (tools(reply.not_made), reply.unknown) == (["pay"], [])
    history = await office.desk.opened(office.desk.stored()["name"]).history()
    assert "waiting for approval has been cancelled" in history[-1]["content"][0]["text"]


async def test_a_task_that_cannot_be_cancelled_at_its_service_is_unknown(tmp_path):
    office = Office(tmp_path, ask_first=["pay"])
    waiting = await office.send()
    office.loses_replies = True
    reply = await office.send(yes(waiting, CANCEL), "cancel")
    assert "nobody knows" not in waiting.note
    assert (tools(reply.unknown), reply.not_made) == (["ask_cashier"], [])


async def test_an_approval_is_still_asked_for_if_the_first_reply_was_lost(tmp_path):
    office = Office(tmp_path, ask_first=["pay"])
    office.loses_replies = True
    with pytest.raises(ServiceFailed):
        await office.send()
    office.loses_replies = False
    waiting = await office.send()
    assert waiting.interrupts and office.desk.paid == []
    assert tools((await office.send(yes(waiting), "answer")).made) == ["ask_cashier"]


@pytest.mark.parametrize("how", ["rejected", "unreachable"])
async def test_the_lead_may_ask_again_if_its_task_was_never_taken(tmp_path, how):
    office = Office(tmp_path)
    app, stream, once = office.app, office.desk.stream, [how]

    async def unreachable(scope, receive, send):
        if scope["method"] == "POST" and once == ["unreachable"]:
            raise httpx.ConnectError(once.pop())
        await app(scope, receive, send)

    def rejecting(*arguments, **who):
        if once == ["rejected"]:
            return rejection(once.pop())
        return stream(*arguments, **who)

    async def rejection(why):
        raise BadMessage(why)

    office.app, office.desk.stream = unreachable, rejecting
    reply = await office.send()
    assert (once, tools(reply.made), reply.unknown) == ([], ["ask_cashier"], [])


@pytest.mark.parametrize(("error", "unknown"), [(OSError, ["ask_cashier"]), (NotMade, [])])
async def test_the_call_counts_as_what_the_service_reports(tmp_path, error, unknown):
    def pay(order):
        raise error

    office = Office(tmp_path)
    office.desk.on_pay = pay
    office.desk.policy = lambda request: "Sorry." if request.results() else policy(request)
    reply = await office.send()
    assert (reply.made, tools(reply.unknown)) == ([], unknown)


async def test_listed_as_an_effect_a_lost_reply_is_unknown_and_is_not_sent_again(tmp_path):
    office = Office(tmp_path)
    office.effects, office.loses_replies = ["ask_cashier"], True
    with pytest.raises(RuntimeError, match="ask_cashier failed"):
        await office.send()
    assert tools((await office.send("Hello.", "later")).unknown) == ["ask_cashier"]
    assert office.desk.paid == ["A-1"]


async def test_an_answer_that_the_service_does_not_take_fails_until_its_approver_answers(tmp_path):
    office = Office(tmp_path, ask_first=["pay"], approver=lambda user: user == "boss")
    answer = yes(await office.send())
    with pytest.raises(ServiceFailed, match=r"did not take the answer\. You may not") as failure:
        await office.send(answer, "answer")
    name = office.desk.stored()["name"]
    assert name in str(failure.value)
    asked = await office.desk.send("Well?", name, user="ada")
    await office.desk.send(yes(asked), name, user="boss")
    assert tools((await office.send(answer, "answer")).made) == ["ask_cashier"]
    assert office.desk.paid == ["A-1"]


async def test_the_lead_can_name_who_may_give_a_services_approval(tmp_path):
    office = Office(tmp_path, ask_first=["pay"])
    tools_there = office.desk.roles[0].tools
    office.roles = [
        Role("cashier", "", tools_there, ask_first=["pay"], approver=lambda u: u == "boss")
    ]
    answer = yes(await office.send())
    with pytest.raises(NotYours):
        await office.send(answer, "own answer")
    await office.conversation().send(answer, user="boss")
    assert office.desk.paid == ["A-1"]


TROUBLES = "lost reply", "service down", "lead down", "lead says nothing", "failed write", "cancel"


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 600), marks=pytest.mark.sweep)], ids=str
)
async def test_any_mix_of_failures_pays_once_and_says_so(tmp_path, seeds):
    for seed in seeds:
        chance, folder = random.Random(seed), tmp_path / str(seed)
        office = Office(folder, ask_first=["pay"] if chance.random() < 0.5 else [])
        sent, outcome = ("Pay A-1.", "m"), None
        for trouble in [*chance.choices(TROUBLES, k=4), None, None]:
            print(seed, trouble)
            office.loses_replies = trouble == "lost reply"
            office.desk.policy = down_after_paying if trouble == "service down" else policy
            endings = {"lead down": outage, "lead says nothing": str}
            office.lead_then = endings.get(trouble, lambda: "Done.")
            writes = chance.randrange(6) if trouble == "failed write" else 1000
            office.storage = FailsOnce(folder / "lead", writes)
            sending = asyncio.create_task(office.send(*sent))

            def pay(order, paid=office.desk.paid, cancels=trouble == "cancel", sending=sending):
                paid.append(order)
                if cancels:
                    sending.cancel()

            office.desk.on_pay = pay
            [outcome] = await asyncio.gather(sending, return_exceptions=True)
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
            if isinstance(outcome, Waiting):
                sent = yes(outcome), "answer"
        assert isinstance(outcome, Reply), outcome
        assert (office.desk.paid, tools(outcome.made)) == (["A-1"], ["ask_cashier"])
