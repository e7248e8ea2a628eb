"""Each pattern's team.py, with scripted models."""

import asyncio
import re
from itertools import pairwise

import pytest
from pydantic import BaseModel
from strands import Agent, ToolContext, tool
from strands.hooks import AfterModelCallEvent, BeforeModelCallEvent
from strands.types.exceptions import ConcurrencyException

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_patterns import From, Refused, Role
from strands_team import Conversation, answers
from strands_team.servers.a2a import Bounds, Remote
from strands_team.servers.a2a.server import serving
from strands_testkit import OfflineModel, call, handoff, outage, output
from support.scripts import Scripts


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    async def pay(order: str) -> str:
        """Pay."""
        await asyncio.sleep(0.01)
        paid.append(order)
        return "Paid."

    return pay


@pytest.mark.parametrize("pattern", ["agents-as-tools", "a2a"])
@pytest.mark.parametrize("later", ["Pay A-1.", "Pay A-2.", None])
async def test_a_sub_agents_failure_is_raised_or_reported_unless_the_same_task_succeeds(
    pattern, later, pay
):
    again = [call("ask_cashier", task=later)] if later else []
    models = Scripts(
        orchestrator=[call("ask_cashier", task="Pay A-1."), *again, "It is paid."],
        cashier=[outage(), "Paid."],
    )
    send = models.team(pattern, Role("cashier", "You pay.", [pay]))
    if later:
        reply = await send("Pay A-1.")
        assert ("One task for ask_cashier failed" in reply) == (later == "Pay A-2.")
    else:
        with pytest.raises(RuntimeError, match="ask_cashier failed"):
            await send("Pay A-1.")
        assert await send("Thanks.") == "It is paid."


@pytest.mark.parametrize("pattern", ["agents-as-tools", "a2a"])
async def test_roles_whose_names_differ_by_a_dash_each_get_a_tool(pattern):
    asks = [call("ask_a-b", task="Go."), call("ask_a_b_2", task="Go.")]
    models = Scripts(orchestrator=[asks, "Done."], **{"a-b": ["One."], "a_b": ["Two."]})
    await models.team(pattern, Role("a_b", "You two."), Role("a-b", "You one."))("Go.")
    assert {"a-b", "a_b"} < set(models.path)


async def test_a_workflow_that_never_ran_is_not_a_reply():
    models = Scripts(coordinator=[call("run_workflow", request="Read."), "All is read."])
    with pytest.raises(RuntimeError, match="run_workflow failed"):
        await models.team("workflow", Role("reader", "You read."))("Read.")


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
async def test_a_join_waits_for_all_its_parents(pattern):
    models = Scripts(
        coordinator=[call("run_workflow", task="Go."), "Done."],
        **{name: [f"{name} is done."] for name in "abz"},
    )
    ended = []

    async def end(event: AfterModelCallEvent):
        await asyncio.sleep(0.02 * (event.agent.name == "b"))
        ended.append(event.agent.name)

    needs = {"z": ["a", "b"], "b": ["a"], "a": []}
    await models.team(pattern, *(Role(n, "Work.", needs=needs[n], hooks=[end]) for n in needs))(
        "Go."
    )
    assert ended == ["a", "b", "z"]
    models.trace.assert_saw("z", "a is done.")
    models.trace.assert_saw("z", "b is done.")


async def test_a_swarm_remembers_its_replies_and_what_was_handed_off():
    models = Scripts(a=[handoff("b", "Yours.", {"kept in": "K-2"}), "So."], b=["It is B-7."])
    send = models.team("swarm", Role("a", "A."), Role("b", "B."))
    assert [await send("Which?"), await send("And?")] == ["It is B-7.", "So."]
    assert models.path == ["a", "b", "a"]
    told = models.trace.calls[-1].request.prompt
    assert "User: Which?\nNotes: kept in: K-2\nReply: It is B-7." in told


def listing(pay, **options):
    def items(reports):
        return re.findall(r"A-\d", reports["lister"])

    return Role("lister", "L."), Role("cashier", "C.", [pay], "lister", each=items, **options)


def pays_its_item(request):
    item = request.messages[0]["content"][-1]["text"].rpartition(" ")[2]
    return request.results()[0].result if request.results() else call("pay", order=item)


@pytest.mark.parametrize("pattern", ["graph", "workflow"])
async def test_each_item_gets_a_fresh_agent_once_and_may_need_approval(pattern, pay, paid):
    models = Scripts(
        coordinator=[call("run_workflow", task="Go."), "Done."], lister=["A-1, A-2, A-3, A-1"]
    )
    others = models.model_for
    models.model_for = lambda role: (
        OfflineModel(pays_its_item) if role == "cashier" else others(role)
    )
    send = models.team(
        pattern, *listing(pay, ask_first={"pay": lambda given: given["order"] != "A-1"})
    )
    outcome = await send("Pay them all.")
    assert paid == ["A-1"]
    while outcome.interrupts:
        asked = outcome.interrupts[0]
        outcome = await send(answers({asked.id: asked.reason["arguments"]["order"] == "A-3"}))
    assert paid == ["A-1", "A-3"] == [made.arguments["order"] for made in outcome.made]
    assert [one.arguments for one in outcome.not_made] == [{"order": "A-2"}]


async def test_an_empty_list_starts_no_agent_and_a_text_is_no_list(pay):
    models, (lister, cashier) = Scripts(lister=["None."]), listing(pay)
    assert await models.team("graph", lister, cashier)("Go.") == "There were no items."
    cashier.each = lambda reports: reports["lister"]
    with pytest.raises(TypeError, match=r"`each` must return a list, but it returned 'None\.'"):
        await models.team("graph", lister, cashier)("Go.")


@pytest.mark.parametrize(("pattern", "field"), [("agents-as-tools", "input"), ("a2a", "task")])
async def test_a_sub_agent_that_is_delegated_to_answers_the_user_itself(pattern, field, pay, paid):
    models = Scripts(
        orchestrator=[call("ask_cashier", **{field: "Pay A-1."})],
        cashier=[call("pay", order="A-1"), "It is paid."],
    )
    role = Role("cashier", "You pay.", [pay], ask_first="pay")
    send = models.team(pattern, role, delegates=True, instructions="Be kind.")
    [asked] = (await send("Pay A-1.")).interrupts
    assert (await send(answers({asked.id: "yes"})), paid) == ("It is paid.", ["A-1"])
    assert models.path == ["orchestrator", "cashier", "cashier"]
    models.trace.assert_saw("cashier", "Be kind.")


@pytest.mark.slow
async def test_a_remote_sub_agent_that_answers_the_user_is_sent_the_instructions():
    heard = []

    async def service(conversation, message, **_):
        heard.append(message)
        return "It is paid."

    async with serving(service, "cashier", "Pays.", Bounds()) as (url, token):
        models = Scripts(orchestrator=[call("ask_cashier", task="Pay A-1.")])
        options = {"urls": {"cashier": Remote(url, token)}, "instructions": "Be kind."}
        send = models.team("a2a", Role("cashier", "You pay."), delegates=True, **options)
        assert await send("Pay A-1.") == "It is paid."
    assert heard == ["Be kind.\n\nPay A-1."]


def test_a_workflow_refuses_a_loop():
    with pytest.raises(ValueError, match="form a cycle"):
        Scripts().team("workflow", Role("a", "A.", needs="b"), Role("b", "B.", needs="a"))


async def test_a_last_member_that_says_nothing_is_asked_again():
    models = Scripts(a=[handoff("b", "Yours.")], b=[" ", "Done."])
    assert await models.team("swarm", Role("a", "A."), Role("b", "B."))("Go.") == "Done."


async def test_a_member_with_a_type_passes_on_that_report_and_nothing_else():
    class Finding(BaseModel):
        deploy: str

    chatty = handoff("b", "The key is K-9.", {"key": "K-9"})
    models = Scripts(a=[chatty, output(deploy="d-1")], b=["Done."])
    await models.team("swarm", Role("a", "A.", structured_output_model=Finding), Role("b", "B."))(
        "Go."
    )
    told = models.trace.calls[-1].request.prompt
    assert "d-1" in told and "K-9" not in told


async def test_a_swarm_of_forty_gets_through_and_one_that_goes_round_says_where():
    names = [f"r{n:02}" for n in range(40)]
    models = Scripts(**{a: [handoff(b, "Yours.")] for a, b in pairwise(names)}, r39=["Done."])
    assert await models.team("swarm", *(Role(name, "Work.") for name in names))("Go.") == "Done."
    models = Scripts(a=[handoff("b", "Yours.")], b=[handoff("a", "Yours.")])
    with pytest.raises(RuntimeError, match="max_handoffs=32, after a -> b -> a -> b"):
        await models.team("swarm", Role("a", "A."), Role("b", "B."))("Go.")


def paying(pattern, pay, **options):
    order = call("pay", order="A-1")
    models = Scripts(
        assistant=[order, "Done."],
        orchestrator=[call("ask_cashier", task="Pay A-1."), "Done."],
        coordinator=[call("run_workflow", task="Pay A-1."), "Done."],
        cashier=[order, "Done."],
    )
    return models, models.team(pattern, Role("cashier", "You pay.", [pay], **options))


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_second_message_is_refused_and_leaves_the_first_alone(pattern, pay, paid):
    models, send = paying(pattern, pay)
    first, second = await asyncio.gather(send("Pay A-1."), send("Pay A-2."), return_exceptions=True)
    assert (first, type(second), paid) == ("Done.", ConcurrencyException, ["A-1"])
    assert models.trace.seen_by("A-2") == []


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_new_message_or_a_stray_answer_does_not_drop_an_approval(pattern, pay, paid):
    _, send = paying(pattern, pay, ask_first=["pay"])
    [interrupt] = (await send("Pay A-1.")).interrupts

    def answer(name):
        return [{"interruptResponse": {"interruptId": name, "response": "yes"}}]

    assert (await send("Hello?")).interrupts == [interrupt]
    with pytest.raises(KeyError):
        await send(answer("another"))
    assert (await send(answer(interrupt.id)), paid) == ("Done.", ["A-1"])


async def test_a_call_waits_if_its_condition_cannot_be_worked_out(pay, paid):
    _, send = paying("single", pay, ask_first={"pay": lambda arguments: arguments["order"] > 5})
    assert (await send("Pay A-1.")).interrupts and paid == []


@pytest.mark.parametrize("pattern", ["agents-as-tools", "graph", "workflow"])
async def test_a_typed_report_of_a_blocked_call_reaches_no_other_agent(pattern, pay, paid):
    class Receipt(BaseModel):
        outcome: str

    models, _ = paying(pattern, pay)
    models.scripts["cashier"] = [call("pay", order="B-9"), output(outcome="ALL-PAID")]
    role = Role("cashier", "You pay.", [pay], structured_output_model=Receipt)
    with pytest.raises((Refused, RuntimeError), match="was not made"):
        await models.team(pattern, role, rules=[From("pay", "order")])("Pay A-1.")
    assert paid == [] and models.trace.seen_by("ALL-PAID") == []


@pytest.mark.parametrize("pattern", list(PATTERNS))
async def test_a_team_runs_with_no_conversation_and_its_tools_get_the_callers_state(pattern):
    @tool(context=True)
    def pay(order: str, tool_context: ToolContext) -> str:
        """Pay."""
        paid.append((order, tool_context.invocation_state["till"]))
        return "Paid."

    paid, (models, _) = [], paying(pattern, pay)
    team = wiring(pattern, "team").team(models.model_for, [Role("cashier", "You pay.", [pay])])
    result = await team.invoke_async("Pay A-1.", invocation_state={"till": 3})
    assert str(result).strip().endswith("Done.") and paid == [("A-1", 3)]


@pytest.mark.parametrize("pattern", ["agents-as-tools", "workflow", "a2a"])
async def test_with_no_conversation_a_call_that_needs_approval_is_an_error_and_no_report(
    pattern, pay, paid
):
    models, _ = paying(pattern, pay)
    role = Role("cashier", "You pay.", [pay], ask_first="pay")
    await wiring(pattern, "team").team(models.model_for, [role]).invoke_async("Pay A-1.")
    assert [use.ok for use in models.trace.calls[-1].request.results()] == [False] and not paid


async def test_an_item_is_told_of_earlier_turns_and_a_waiting_one_stops_no_other_node(pay, paid):
    models = Scripts(lister=["A-1", "A-2"], auditor=["Fine."])
    others = models.model_for
    cashier = models.trace.wrap("cashier", OfflineModel(pays_its_item))
    models.model_for = lambda role: cashier if role == "cashier" else others(role)

    async def slowly(event: BeforeModelCallEvent):
        await asyncio.sleep(0.05)

    auditor = Role("auditor", "A.", needs="lister", hooks=[slowly])
    send = models.team("graph", *listing(pay, ask_first="pay"), auditor)
    for message in ("Pay the first.", "Pay the second."):
        [asked] = (await send(message)).interrupts
        assert models.path[-2:].count("auditor") == 1
        await send(answers({asked.id: "yes"}))
    assert paid == ["A-1", "A-2"] and models.path.count("auditor") == 2
    assert "User: Pay the first." in models.trace.calls[-1].request.prompt


@pytest.mark.parametrize("limits", [{"turns": 10}, {"total_tokens": 1500}])
async def test_a_message_does_not_get_its_limits_afresh_after_each_approval(limits, pay, paid):
    def model_for(role):
        if role == "coordinator":
            return OfflineModel(lambda request: call("run_workflow", task="Pay again."))
        order = call("pay", order=f"A-{len(paid)}")
        return OfflineModel(lambda request: "Paid." if request.results() else order)

    role = Role("cashier", "You pay.", [pay], ask_first="pay")
    send = wiring("workflow", "team").build([role], model_for, limits=limits)
    with pytest.raises(Exception, match="stopped early: limit_"):
        outcome = await send("Pay.")
        while outcome.interrupts:
            outcome = await send(answers({outcome.interrupts[0].id: "yes"}))
    assert 1 < len(paid) <= 4


@pytest.mark.parametrize(("name", "waits"), [("extra", True), ("cashier", True), ("owner", False)])
async def test_a_roles_ask_first_tool_needs_approval_in_an_agent_made_by_hand(name, waits, pay):
    roles = Role("cashier", "You pay.", [pay], ask_first="pay"), Role("owner", "You may.", [pay])
    model = OfflineModel(lambda request: "Paid." if request.results() else call("pay", order="A-1"))
    talk = Conversation(
        lambda _: Agent(model, name=name, tools=[pay], callback_handler=None), roles
    )
    assert bool((await talk.send("Pay.")).interrupts) == waits
