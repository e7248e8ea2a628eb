"""Who may speak, and who may approve."""

from contextlib import suppress

import pytest
from strands import ToolContext, tool

from strands_lab.catalog import PATTERNS
from strands_team import CANCEL, BadMessage, Check, From, NothingWaits, NotYours, Role, answers
from strands_testkit import call, outage
from support.cash_desk import CashDesk, policy, yes


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_only_the_approver_answers_and_the_tool_runs_as_the_user_who_asked(pattern, tmp_path):
    @tool(context=True)
    def pay(order: str, tool_context: ToolContext) -> str:
        """Pay."""
        desk.paid.append(tool_context.invocation_state["user"])
        return f"Paid {order}."

    is_ada = Check("pay", lambda _, ledger: ledger.user == "ada", "Only Ada may.")
    desk = CashDesk(pattern, tmp_path, rules=[is_ada])
    desk.roles = [Role("cashier", "You pay.", [pay], ask_first="pay", approver="boss".__eq__)]
    waiting = await desk.send("Pay A-1.", user="ada")
    for message, user in ((yes(waiting), "ada"), (yes(waiting), "bob"), ("Hello?", "boss")):
        with pytest.raises(NotYours):
            await desk.send(message, user=user)
    assert await desk.send(yes(waiting), user="boss") == "Done: Paid A-1."
    assert desk.paid == ["ada"]
    entries = desk.stored()["ledger"]["recent"]
    assert [entry["approval"]["by"] for entry in entries if "approval" in entry] == ["boss"]


async def test_by_default_only_the_conversations_own_user_approves(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    waiting = await desk.send("Pay A-1.", user="ada")
    for stranger in ("bob", None):
        with pytest.raises(NotYours):
            await desk.send(yes(waiting), user=stranger)
    assert (await desk.send(yes(waiting), user="ada")).made


async def test_a_user_can_cancel_a_request_that_needs_somebody_elses_approval(tmp_path):
    desk = CashDesk("graph", tmp_path, ask_first=["pay"], approver="boss".__eq__)
    waiting = await desk.send("Pay A-1.", user="ada")
    reply = await desk.send(yes(waiting, CANCEL), user="ada")
    assert "waiting for approval has been cancelled" in reply and [
        one.arguments for one in reply.not_made
    ] == [{"order": "A-1"}]
    assert (await desk.send("Pay A-2.", user="ada")).interrupts and desk.paid == []


async def test_an_approval_whose_work_keeps_failing_does_not_hold_up_the_conversation(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    waiting = await desk.send("Pay A-1.")
    desk.policy = lambda request: outage()
    with pytest.raises(Exception, match="down"):
        await desk.send(yes(waiting))
    desk.policy = policy
    reply = await desk.send("What happened?")
    assert "went through in an earlier attempt" in reply and len(reply.made) == 1


async def test_a_claim_of_payment_after_a_refusal_is_followed_by_a_notice(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    desk.policy = lambda request: "Paid." if request.results() else policy(request)
    reply = await desk.send(yes(await desk.send("Pay A-1."), "no"))
    assert reply == "Paid.\npay(order='A-1') did not go through. A person refused this call."


@pytest.mark.parametrize("pattern", ["single", "graph"])
async def test_with_two_approvers_for_one_tool_only_a_user_whom_both_allow_may_answer(
    pattern, tmp_path
):
    desk = CashDesk(pattern, tmp_path, ask_first=["pay"], approver={"boss", "both"}.__contains__)
    options = {"ask_first": ["pay"], "approver": {"auditor", "both"}.__contains__}
    desk.roles.append(Role("deputy", "You pay too.", desk.roles[0].tools, ["cashier"], **options))
    waiting = await desk.send("Pay A-1.", user="ada")
    for user in "boss", "auditor":
        with pytest.raises(NotYours):
            await desk.send(yes(waiting), user=user)
    await desk.send(yes(waiting), user="both")
    assert desk.paid == ["A-1"]


@pytest.mark.parametrize("answer", ["Not before Friday.", {"approved": False, "reason": "Friday."}])
async def test_the_model_reads_why_a_person_refused(answer, tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    await desk.send(yes(await desk.send("Pay A-1."), answer))
    assert "Friday" in desk.trace.calls[-1].request.results("pay")[0].result


async def test_a_refused_call_is_not_asked_about_again_however_often_it_is_tried(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    desk.policy = lambda request: call("pay", order="A-1")
    reply = await desk.send(yes(await desk.send("Pay A-1."), "no"))
    assert (reply.interrupts, len(reply.not_made), desk.paid) == ((), 1, [])


async def test_questions_can_be_answered_one_at_a_time(tmp_path):
    desk, both = CashDesk("single", tmp_path, ask_first=["pay"]), ["A-1", "A-2"]
    desk.policy = lambda r: "Done." if r.results() else [call("pay", order=o) for o in both]
    first, second = (await desk.send("Pay both.")).interrupts
    assert (await desk.send(answers({first.id: "no"}))).interrupts == [second]
    with pytest.raises(NothingWaits):
        await desk.send(answers({first.id: "yes"}))
    await desk.send(answers({second.id: "yes"}))
    assert desk.paid == ["A-2"]


def edit(waiting, **arguments):
    return yes(waiting, {"approved": True, "arguments": arguments})


@pytest.mark.parametrize("fails_first", [False, True])
async def test_the_model_and_the_user_learn_of_an_edit(fails_first, tmp_path):
    desk, steps = CashDesk("single", tmp_path, ask_first=["pay"]), [outage()] * fails_first
    answer = edit(await desk.send("Pay A-1."), order="A-2")
    desk.policy = lambda r: steps.pop() if steps else f"Paid {r.results()[0].arguments['order']}."
    with suppress(Exception):
        await desk.send(answer, message_id="m")
    said, notice = (await desk.send(answer, message_id="m")).splitlines()
    assert said == "Paid A-2." and notice.endswith(
        "order='A-2') went through, with the approver's changes."
    )


async def test_a_misspelt_edit_is_refused_and_the_question_stays_open(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    waiting = await desk.send("Pay A-1.")
    with pytest.raises(BadMessage, match="no argument 'ordre'"):
        await desk.send(edit(waiting, ordre="A-2"))
    await desk.send(edit(waiting, order="A-2", currency="USD"))
    assert desk.paid == ["A-2"]


async def test_an_edit_that_breaks_a_rule_is_named_as_the_cause(tmp_path):
    desk = CashDesk(
        "single", tmp_path, ask_first=["pay"], rules=[From("pay", "order", like=r"A-\d")]
    )
    with pytest.raises(RuntimeError, match="A person changed order"):
        await desk.send(edit(await desk.send("Pay A-1."), order="banana"))
    assert desk.paid == []
