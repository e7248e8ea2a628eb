"""Stored conversations in all six patterns. Each message is handled by a newly built team."""

import asyncio
import gc
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel
from strands import Agent, tool
from strands.storage import InMemoryStorage, LocalFileStorage
from strands.types.exceptions import ConcurrencyException

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_patterns import From, Once, Refused, Role
from strands_team import BadMessage, NothingWaits
from strands_testkit import OfflineModel, call, outage, output
from support.cash_desk import CashDesk, Dying, policy, yes
from support.processes import ROOT, run

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))


@every_pattern
async def test_a_later_team_takes_an_approval_and_a_message_meanwhile_is_not_processed(
    pattern, tmp_path
):
    desk = CashDesk(pattern, tmp_path, ask_first=["pay"], rules=[From("pay", "order")])
    waiting = await desk.send("Pay A-1.")
    assert [i.reason["arguments"] for i in waiting.interrupts] == [{"order": "A-1"}]
    again = await desk.send("Pay A-2.")
    assert "was not processed" in again.note and again.interrupts == list(waiting.interrupts)
    with pytest.raises(NothingWaits):
        await desk.send(yes(waiting), conversation="another")
    assert (await desk.send(yes(again)), desk.paid) == ("Done: Paid A-1.", ["A-1"])
    with pytest.raises(NothingWaits):
        await desk.send(yes(waiting))
    await desk.send(yes(await desk.send("Pay A-3.")))
    assert desk.paid == ["A-1", "A-3"] and desk.trace.seen_by("A-2") == []
    assert "Pay A-1." in str(desk.trace.calls[-1].request.messages)
    assert not list(tmp_path.glob("*/journal*"))


@every_pattern
async def test_conversations_at_once_stay_apart_and_none_stays_in_memory(pattern, tmp_path):
    desk, orders = CashDesk(pattern, tmp_path, traced=False), [f"A-{n}" for n in range(100, 112)]

    async def agents_after(some):
        replies = await asyncio.gather(*(desk.send(f"Pay {o}.", conversation=o) for o in some))
        assert replies == [f"Done: Paid {order}." for order in some]
        await asyncio.sleep(0.01)
        gc.collect()
        return sum(type(thing) is Agent for thing in gc.get_objects())

    assert await agents_after(orders[:2]) >= await agents_after(orders[2:]) - 2
    for file in tmp_path.glob("*.json"):
        assert sum(f"Pay {order}" in file.read_text() for order in orders) == 1


async def test_a_second_message_to_one_conversation_is_refused(tmp_path):
    desk = CashDesk("swarm", tmp_path)
    both = await asyncio.gather(
        desk.send("Pay A-1."), desk.send("Pay A-2."), return_exceptions=True
    )
    assert (type(both[1]), desk.paid) == (ConcurrencyException, ["A-1"])


async def killed(desk, message, *, knows_it_paid, **who):
    """Sends the message in a process that stores nothing from just before or after the payment's
    result."""
    desk.storage = storage = Dying(desk.folder, 1000)

    def pay(order):
        desk.paid.append(order)
        storage.writes = int(knows_it_paid)

    desk.on_pay = pay
    with pytest.raises(Exception, match="has died"):
        await desk.send(message, **who)
    desk.storage, desk.on_pay = LocalFileStorage(str(desk.folder)), desk.paid.append


@every_pattern
@pytest.mark.parametrize("ask_first", [[], ["pay"]])
@pytest.mark.parametrize("knows_it_paid", [False, True])
async def test_after_a_crash_no_effect_runs_twice(pattern, ask_first, knows_it_paid, tmp_path):
    desk = CashDesk(pattern, tmp_path, ask_first=ask_first, rules=[Once("pay", per="order")])
    message = yes(await desk.send("Pay A-1.")) if ask_first else "Pay A-1."
    await killed(desk, message, knows_it_paid=knows_it_paid)
    reply = await desk.send(message)
    if knows_it_paid:
        assert reply == "Done: Paid A-1."
    else:
        assert "nobody knows whether it went through" in reply and len(reply.unknown) == 1
        assert "may repeat an earlier call" in await desk.send("Pay A-1.")
    assert desk.paid == ["A-1"]
    reply = await desk.send("Pay A-2.")
    assert (await desk.send(yes(reply)) if ask_first else reply) == "Done: Paid A-2."


@pytest.mark.parametrize("pattern", ["single", "graph"])
@pytest.mark.parametrize(
    ("knows_it_paid", "told"), [(False, "nobody knows"), (True, "earlier attempt")]
)
async def test_the_user_the_model_and_the_rules_learn_once_what_a_lost_message_did(
    pattern, knows_it_paid, told, tmp_path
):
    desk = CashDesk(pattern, tmp_path, rules=[Once("pay", per="order")])
    await killed(desk, "Pay A-1.", knows_it_paid=knows_it_paid)
    reply, notice = (await desk.send("Pay A-2.")).splitlines()
    assert "order='A-1')" in notice and told in notice and reply == "Done: Paid A-2."
    assert str(desk.trace.calls[-1].request.messages).count(told) == 1
    assert await desk.send("Pay A-3.") == "Done: Paid A-3."
    with suppress(Refused):
        await desk.send("Pay a-1.")
    assert desk.paid == ["A-1", "A-2", "A-3"]


async def test_a_no_after_a_crash_does_not_hide_that_the_effect_went_through(tmp_path):
    desk = CashDesk("agents-as-tools", tmp_path, ask_first=["pay"])
    waiting = await desk.send("Pay A-1.")
    await killed(desk, yes(waiting), knows_it_paid=True)
    reply = await desk.send(yes(waiting, "no"))
    assert "had already gone through when it was refused" in reply and (
        len(reply.made),
        reply.not_made,
    ) == (
        1,
        [],
    )


async def test_a_failure_says_what_went_through_and_the_message_can_be_sent_again(tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.policy = lambda request: 1 / 0 if request.results() else policy(request)
    with pytest.raises(Exception, match=r"order='A-1'\) went through"):
        await desk.send("Pay A-1.")
    desk.policy = policy
    assert (await desk.send("Pay A-1."), desk.paid) == ("Done: Paid A-1.", ["A-1"])


async def test_a_message_that_is_sent_again_after_another_does_not_pay_again(tmp_path):
    desk = CashDesk("single", tmp_path)
    await killed(desk, "Pay A-1.", knows_it_paid=True, message_id="m")
    between, again = await desk.send("Hello?"), await desk.send("Pay A-1.", message_id="m")
    assert "went through in an earlier attempt" in between and again.startswith("Done: Paid A-1.")
    assert (len(between.made), again.made, desk.paid) == (1, [], ["A-1"])
    assert await desk.send("Pay A-1.", message_id="m") == again


@pytest.mark.parametrize("pattern", ["agents-as-tools", "workflow", "a2a"])
async def test_a_specialist_that_fails_after_paying_is_not_followed_by_one_that_pays(
    pattern, tmp_path
):
    desk, failures = CashDesk(pattern, tmp_path), [outage()]

    def flaky(request):
        if "pay" in request.tools:
            return failures.pop() if failures and request.results() else policy(request)
        has_failed = request.results() and not request.results()[-1].ok
        return policy(replace(request, messages=request.messages[:1]) if has_failed else request)

    desk.policy = flaky
    assert (await desk.send("Pay A-1."), desk.paid) == ("Done: Paid A-1.", ["A-1"])
    assert not failures


async def test_an_effect_that_timed_out_is_not_tried_again(tmp_path):
    def on_pay(order):
        desk.paid.append(order)
        raise TimeoutError

    desk = CashDesk("single", tmp_path)
    desk.on_pay = on_pay
    desk.policy = lambda request: "Paid." if request.results()[1:] else call("pay", order="A-1")
    assert "nobody knows" in await desk.send("Pay A-1.")
    assert desk.paid == ["A-1"]


async def test_a_call_that_stood_blocked_before_an_approval_is_still_not_done_after_it(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"], rules=[From("pay", "order")])
    both = [call("pay", order="B-9"), call("pay", order="A-1")]
    desk.policy = lambda request: "All is paid." if request.results() else both
    waiting = await desk.send("Pay A-1.")
    with pytest.raises(Refused, match="order must be copied"):
        await desk.send(yes(waiting))


async def test_an_edited_prompt_reaches_a_conversation_that_has_begun(tmp_path):
    desk = CashDesk("workflow", tmp_path)
    await desk.send("Pay A-1.")
    desk.instructions = "Be brief."
    await desk.send("Pay A-2.")
    assert "Be brief." in desk.trace.calls[-1].request.system_prompt


async def test_a_graph_keeps_its_reports_and_its_loop_across_an_approval(tmp_path):
    class Finding(BaseModel):
        order: str

    @tool
    def stamp() -> str:
        """Stamp it."""
        return "Stamped."

    scripts = {
        "finder": [output(order="A-7")],
        "writer": ["First draft.", "Second draft."],
        "critic": [call("stamp"), "No.", "Good."],
    }
    seen = {}

    def model_for(role):
        return OfflineModel(lambda r: seen.update({role: str(r.messages)}) or scripts[role].pop(0))

    roles = [
        Role("finder", "F.", structured_output_model=Finding),
        Role(
            "writer",
            "W.",
            needs=["finder", "critic"],
            when=lambda r: "A-7" in r["finder"] and r["critic"] != "Good.",
        ),
        Role("critic", "C.", [stamp], needs=["writer"], ask_first=["stamp"]),
    ]
    build, kept = (
        wiring("graph", "team").build,
        {"storage": InMemoryStorage(), "checkers": {"critic": "writer"}},
    )
    waiting = await build(roles, model_for, **kept)("Go.")
    assert await build(roles, model_for, **kept)(yes(waiting)) == "Second draft."
    assert "First draft." in seen["writer"] and "A-7" in seen["writer"]
    assert not any(scripts.values())


@pytest.mark.parametrize("name", ["../../out", "/etc/x", "C:\\x", "a" * 5000, "Ada", "\0\ud800"])
async def test_any_name_is_one_file_in_the_folder(name, tmp_path):
    desk = CashDesk("single", tmp_path / "state")
    await desk.send("Pay A-1.", conversation=name)
    await desk.send("Pay A-2.", conversation="ada")
    assert [file.parent for file in tmp_path.rglob("*.json")] == [desk.folder] * 2


@pytest.mark.parametrize(
    "message", ["", " ", None, [], [{"toolResult": {}}], "\ud800", "a" * 1_000_001], ids=range(7)
)
async def test_an_invalid_message_is_refused(message, tmp_path):
    with pytest.raises(BadMessage):
        await CashDesk("single", tmp_path).send(message)


@pytest.mark.parametrize(
    "content",
    ["", '{"version": 4}', '{"version": 3}', '{"version": 2}', '{"version": 1, "sess', "[]"],
)
async def test_a_file_that_cannot_be_read_is_left_alone(content, tmp_path):
    desk = CashDesk("single", tmp_path)
    await desk.send("Pay A-1.")
    (file := next(tmp_path.glob("*.json"))).write_text(content)
    with pytest.raises(RuntimeError, match="cannot be read"):
        await desk.send("Pay A-2.")
    assert (file.read_text(), desk.paid) == (content, ["A-1"])


@pytest.mark.slow
async def test_a_process_that_is_killed_inside_an_effect_leaves_no_lock(tmp_path):
    run(sys.executable, Path(ROOT, "tests/support/cash_desk.py"), tmp_path, code=-9)
    desk = CashDesk("a2a", tmp_path)
    assert "nobody knows" in await desk.send("Pay A-1.")
    assert desk.paid == []
