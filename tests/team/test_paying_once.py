"""Resends, lost answers, failed writes and cancels."""

import asyncio
import itertools

import pytest
from strands import tool
from strands.storage import LocalFileStorage

from strands_lab.catalog import PATTERNS
from strands_team import BadMessage, Call, Check, Hide, NotMade, Once, Role
from strands_testkit import call, outage
from support.cash_desk import CashDesk, policy, yes

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))
PAY = Call("pay", {"order": "A-1", "currency": "EUR"})
PICTURE = {"image": {"format": "png", "source": {"bytes": bytes(range(256))}}}


def stubborn(request):
    """It tries a failed payment once more, and then says that it worked."""
    tries = request.results("pay")
    return "Paid." if tries[1:] or any(use.ok for use in tries) else call("pay", order="A-1")


@every_pattern
async def test_a_repeated_id_gets_the_stored_outcome_and_nothing_runs(pattern, tmp_path):
    desk = CashDesk(pattern, tmp_path)
    both = await asyncio.gather(*(desk.send("Pay A-1.", message_id="m") for _ in range(2)))
    calls = len(desk.trace.calls)
    again = await desk.send("Pay A-1.", message_id="m")
    assert both == [again, again] and (again.made, again.not_made, again.unknown) == ([PAY], [], [])
    assert (desk.paid, len(desk.trace.calls)) == (["A-1"], calls)
    with pytest.raises(BadMessage, match="another message"):
        await desk.send("Pay A-2.", message_id="m")


@pytest.mark.parametrize(
    ("error", "tries"), [(ConnectionError, 1), (RuntimeError, 1), (ValueError, 1), (NotMade, 2)]
)
async def test_only_an_effect_that_says_it_was_not_made_is_tried_again(error, tries, tmp_path):
    def on_pay(order):
        desk.paid.append(order)
        raise error

    desk = CashDesk("single", tmp_path)
    desk.on_pay, desk.policy = on_pay, stubborn
    reply = await desk.send("Pay A-1.")
    assert len(desk.paid) == tries and reply != "Paid." and not reply.made
    assert (len(reply.unknown), len(reply.not_made)) == ((0, 1) if error is NotMade else (1, 0))


@pytest.mark.parametrize("made", [True, False])
async def test_an_unknown_effect_is_settled_by_a_person(made, tmp_path):
    desk = CashDesk("single", tmp_path)
    desk.on_pay = lambda order: 1 / 0
    [unknown] = (await desk.send("Pay A-1.")).unknown
    assert await desk.opened().unknown() == [unknown] == [PAY]
    await desk.opened().settle(unknown, made=made)
    with pytest.raises(ValueError, match="not among"):
        await desk.opened().settle(unknown, made=made)
    desk.on_pay = desk.paid.append
    await desk.send("Pay A-1.")
    assert desk.paid == ["A-1"]
    assert f"It was {'made' if made else 'not made'}." in str(desk.trace.calls[-1].request.messages)


@pytest.mark.parametrize("made", [True, False])
async def test_a_retry_goes_on_from_what_was_settled(made, tmp_path):
    desk = CashDesk("agents-as-tools", tmp_path)
    desk.on_pay = lambda order: 1 / 0
    desk.policy = lambda r: outage() if r.results("ask_cashier") else policy(r)
    with pytest.raises(Exception, match="nobody knows"):
        await desk.send("Pay A-1.", message_id="m")
    await desk.opened().settle(PAY, made=made, result="Paid A-1.")
    desk.on_pay, desk.policy = desk.paid.append, policy
    reply = await desk.send("Pay A-1.", message_id="m")
    assert (reply, reply.made, desk.paid) == ("Done: Paid A-1.", [PAY], [] if made else ["A-1"])


async def test_a_message_that_was_half_done_says_so_and_the_next_is_a_new_request(tmp_path):
    frozen = Check("pay", lambda arguments, _: arguments["order"] != "A-2", "A-2 is frozen.")
    desk, both = CashDesk("single", tmp_path, rules=[frozen]), ["A-1", "A-2"]
    desk.policy = lambda request: (
        "All paid."
        if "toolResult" in request.messages[-1]["content"][0]
        else [call("pay", order=order) for order in both]
    )
    for name in "m1", "m1", "m2":
        reply = await desk.send("Pay A-1 and A-2.", message_id=name)
        assert (reply.made, [c.arguments["order"] for c in reply.not_made]) == ([PAY], ["A-2"])
        assert "A-2 is frozen." in reply and "order='A-1') went through" in reply
    assert desk.paid == ["A-1", "A-1"]


async def test_a_second_try_with_a_fresh_reference_does_not_pay(tmp_path):
    desk, references, failures = CashDesk("single", tmp_path), itertools.count(100), [outage()]

    @tool
    def pay(payee: str, reference: str) -> str:
        """Pay."""
        desk.paid.append(reference)
        return "Paid."

    def model(request):
        if request.results():
            return failures.pop() if failures else "Paid."
        return call("pay", payee="bob@example.com", reference=f"REF-{next(references)}")

    desk.roles, desk.policy = [Role("cashier", "You pay.", [pay])], model
    with pytest.raises(Exception, match="down"):
        await desk.send("Pay Bob.")
    [made] = (await desk.send("Pay Bob.")).made
    assert desk.paid == ["REF-100"] == [made.arguments["reference"]]


async def test_a_write_that_fails_just_after_the_effect_does_not_repeat_it(tmp_path):
    class Full(LocalFileStorage):
        writes = itertools.count()

        async def write(self, key, data):
            if next(self.writes) == 3:
                raise OSError("No space is left.")
            await super().write(key, data)

    desk = CashDesk("single", tmp_path)
    desk.storage, desk.policy = Full(str(tmp_path)), stubborn
    assert ((await desk.send("Pay A-1.")).made, desk.paid) == ([PAY], ["A-1"])


async def test_a_cap_counts_what_a_failed_attempt_has_paid(tmp_path):
    cap = Check("pay", lambda _, ledger: not ledger.calls("pay"), "One payment at most.")
    desk = CashDesk("single", tmp_path, rules=[cap])
    desk.policy = lambda request: outage() if request.results() else policy(request)
    with pytest.raises(Exception, match="down"):
        await desk.send("Pay A-1.")
    desk.policy = policy
    assert "One payment at most." in await desk.send("Pay A-2.")
    assert desk.paid == ["A-1"]


@every_pattern
async def test_a_cancelled_message_starts_no_effect(pattern, tmp_path):
    for steps in range(0, 60, 7):
        desk, is_asked = CashDesk(pattern, tmp_path / str(steps)), asyncio.Event()
        desk.policy = lambda request, is_asked=is_asked: is_asked.set() or policy(request)
        sending = asyncio.create_task(desk.send("Pay A-1."))
        await is_asked.wait()
        for _ in range(steps):
            await asyncio.sleep(0)
        paid, was_at_work = list(desk.paid), sending.cancel()
        await asyncio.wait([sending])
        await asyncio.sleep(0.02)
        assert (desk.paid, sending.cancelled()) == (paid, was_at_work)


@every_pattern
async def test_no_effect_starts_while_a_cancel_is_on_its_way(pattern, tmp_path, monkeypatch):
    async def in_this_thread(function, *args, **kwargs):
        return function(*args, **kwargs)

    monkeypatch.setattr(asyncio, "to_thread", in_this_thread)  # So that each tick is repeatable.
    for ticks in itertools.count():
        desk, is_asked = CashDesk(pattern, tmp_path / str(ticks)), asyncio.Event()
        desk.policy = lambda request, is_asked=is_asked: is_asked.set() or policy(request)
        sending = asyncio.create_task(desk.send("Pay A-1."))
        await is_asked.wait()
        for _ in range(ticks):
            await asyncio.sleep(0)
        if desk.paid:  # A cancel has now been tried at every tick before the payment.
            await sending
            break
        sending.cancel()
        await asyncio.wait([sending])
        assert not desk.paid
    assert ticks


@every_pattern
async def test_a_cancel_does_not_cut_off_an_effect_that_is_running(pattern, tmp_path):
    async def slowly(order):
        sending.cancel()
        await asyncio.sleep(0.1)
        desk.paid.append(order)

    desk = CashDesk(pattern, tmp_path)
    desk.on_pay = slowly
    await asyncio.wait([sending := asyncio.create_task(desk.send("Pay A-1.", message_id="m"))])
    assert sending.cancelled() and desk.paid == ["A-1"]
    reply = await desk.send("Pay A-1.", message_id="m")
    assert (reply.made, reply.unknown, desk.paid) == ([PAY], [], ["A-1"])


@every_pattern
async def test_a_picture_outlasts_an_approval_and_a_second_try(pattern, tmp_path):
    desk, failures = CashDesk(pattern, tmp_path), [outage()]

    @tool
    def scan() -> dict:
        """Scan."""
        return {"status": "success", "content": [PICTURE]}

    @tool
    def pay(order: str) -> dict:
        """Pay."""
        desk.paid.append(order)
        return {"status": "success", "content": [{"text": f"Paid {order}."}, PICTURE]}

    def model(request):
        if "pay" in request.tools and not request.results("pay"):
            return call("pay", order="A-1") if request.results("scan") else call("scan")
        return failures.pop() if failures and "pay" in request.tools else policy(request)

    desk.roles, desk.policy = [Role("cashier", "You pay.", [scan, pay], ask_first="pay")], model
    answer = yes(await desk.send("Pay A-1."))
    with pytest.raises(Exception, match=r"went through"):
        await desk.send(answer)
    assert "Done" in await desk.send(answer) and desk.paid == ["A-1"]
    *_, last = (made for made in desk.trace.calls if "pay" in made.request.tools)
    results = [
        b["toolResult"] for m in last.request.messages for b in m["content"] if "toolResult" in b
    ]
    assert [result["content"][-1] for result in results] == [PICTURE, PICTURE]


async def test_stored_files_are_private_and_hold_no_hidden_text(tmp_path):
    desk = CashDesk("single", tmp_path / "state", rules=[Hide("Paid")])
    desk.policy = lambda request: outage() if request.results() else policy(request)
    with pytest.raises(Exception, match="down"):
        await desk.send("Pay A-1.")
    assert "[hidden] A-1" in desk.all_stored() and "Paid" not in desk.all_stored()
    desk.policy = policy
    await desk.send("Pay A-1.")
    assert {path.stat().st_mode & 0o077 for path in [desk.folder, *desk.folder.iterdir()]} == {0}


@pytest.mark.parametrize(
    ("failed", "later"),
    [
        ("A-1001", "A-2002"),
        ("1001", "2002"),
        ("ch_3Nq8Lx2eZv", "ch_9Zk1Pw7aQb"),
        ("bob@example.org", "carol@example.org"),
    ],
)
async def test_an_unknown_effect_blocks_only_a_later_call_that_shares_a_value(
    failed, later, tmp_path
):
    desk, steps = CashDesk("single", tmp_path), []
    desk.policy = lambda request: steps.pop() if steps else "Done."
    desk.on_pay = lambda order: 1 / 0 if order == failed else desk.paid.append(order)
    replies = []
    for order in failed, later, failed.upper():
        steps.append(call("pay", order=order))
        replies.append(await desk.send(f"Pay {order}."))
    assert [len(r.unknown + r.not_made) for r in replies] == [1, 0, 1] and desk.paid == [later]


@pytest.mark.parametrize(("rules", "paid"), [([], []), ([Once("pay", per="order")], ["A-2"])])
async def test_once_says_which_arguments_identify_an_unknown_effect(rules, paid, tmp_path):
    desk, steps = CashDesk("single", tmp_path, rules=rules), []
    desk.policy = lambda request: steps.pop() if steps else "Done."
    desk.on_pay = lambda order: 1 / 0 if order == "A-1" else desk.paid.append(order)
    for order in "A-1", "A-2":
        steps.append(call("pay", order=order, currency="USD"))
        await desk.send(f"Pay {order}.")
    assert desk.paid == paid


async def test_a_call_that_failed_is_not_replaced_by_one_for_something_else(tmp_path):
    def on_pay(order):
        if order == "A-1":
            raise NotMade("Frozen.")

    desk, steps = CashDesk("single", tmp_path), [call("pay", order=o) for o in ("A-2", "A-1")]
    desk.on_pay, desk.policy = on_pay, lambda request: steps.pop() if steps else "Both are paid."
    assert [c.arguments for c in (await desk.send("Pay both.")).not_made] == [{"order": "A-1"}]


async def test_a_blocked_repeat_is_not_in_two_lists(tmp_path):
    cap = Check("pay", lambda _, ledger: not ledger.calls("pay"), "One payment at most.")
    desk, steps = CashDesk("single", tmp_path, rules=[cap]), [call("pay", order="A-1")] * 2
    desk.policy = lambda request: steps.pop() if steps else "Paid twice."
    reply = await desk.send("Pay A-1 twice.")
    assert (reply.made, reply.not_made) == ([PAY], []) and "was not repeated" in reply
