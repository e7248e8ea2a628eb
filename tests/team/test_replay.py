"""What a retry replays and what it runs again, on plain Strands teams."""

import asyncio
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from uuid import uuid4

import pytest
from pydantic import BaseModel
from strands import Agent, ToolContext, hooks, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.multiagent import GraphBuilder, Swarm
from strands.storage import InMemoryStorage
from strands.tools.executors import SequentialToolExecutor

from strands_scenarios.python_node import PythonNode
from strands_team import (
    AskFirst,
    Check,
    Conversation,
    From,
    NotMade,
    Refused,
    answers,
    idempotency_key,
)
from strands_team.conversation import current_guard
from strands_team.conversation.replay.positions import StepTracker
from strands_testkit import OfflineModel, call, outage, output
from support.bank import SHAPES, Bank, answering, invoices_of

every_shape = pytest.mark.parametrize("shape", SHAPES)
BOTH, INVOICES = "Pay INV-1 and INV-2.", ["INV-1", "INV-2"]
PAY = call("pay", invoice="INV-7")


def scripted(*steps):
    """One model for all the agents and all the tries, which must use up the steps in order."""
    left = list(steps)
    return lambda: OfflineModel(lambda request: left.pop(0))


def agent(model, *tools, name="cashier", **options):
    return Agent(model(), name=name, tools=list(tools), callback_handler=None, **options)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    def pay(invoice: str) -> str:
        """Pay."""
        paid.append(invoice)
        return "Paid."

    return pay


def clean_run(shape, folder):
    (bank := Bank(folder / "clean", shape)).send(BOTH)
    return len(bank.noted("model calls"))


@every_shape
def test_a_retry_after_an_outage_at_any_call_repeats_no_finished_call(shape, tmp_path):
    calls = clean_run(shape, tmp_path)
    for at in range(1, calls + 1):
        bank = Bank(tmp_path / str(at), shape)
        bank.trouble, bank.at = "outage", at
        try:
            bank.send(BOTH, "m")
        except Exception:
            reply = bank.send(BOTH, "m")
            assert bank.paid == invoices_of(reply.made)
            assert invoices_of([*reply.made, *reply.not_made]) == INVOICES
            # A thread that starts after its sibling has paid and failed is treated as a retry.
            assert not reply.not_made or "sync" in shape
            # The one extra call is a lead's reaction to the failure, which the retry drops.
            assert not bank.repeated_model_calls and len(bank.noted("model calls")) <= calls + 1
        assert len(bank.paid) == len(set(bank.paid))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The process is a fork.")
@pytest.mark.parametrize("shape", ["single", "agent_in_a_sync_tool", "graph"])
def test_a_process_that_is_killed_at_any_step_pays_once_and_drops_nothing(shape, tmp_path):
    for at in count(1):
        bank = Bank(tmp_path / str(at), shape)
        if not (child := os.fork()):
            bank.trouble, bank.at = "kill", at
            bank.send(BOTH, "m")
            os._exit(0)
        if not os.waitpid(child, 0)[1]:
            break
        reply = bank.send(BOTH, "m")
        assert invoices_of([*reply.made, *reply.unknown, *reply.not_made]) == INVOICES
        assert set(bank.paid) <= {*invoices_of([*reply.made, *reply.unknown])}
        assert len(bank.paid) == len(set(bank.paid)) and (reply.unknown or not reply.not_made)
        assert not bank.repeated_model_calls or "sync" in shape  # A thread may die as it records.
    assert at > 8


@every_shape
def test_an_approval_at_any_depth_is_asked_once_and_costs_no_model_call(shape, tmp_path):
    bank = Bank(tmp_path, shape, asks_first=True)
    waiting = bank.send(BOTH)
    assert (len(waiting.interrupts), bank.paid) == (2, [])
    reply = bank.send(answering(waiting))
    assert bank.paid == invoices_of(reply.made) == INVOICES
    assert len(bank.noted("model calls")) == clean_run(shape, tmp_path)


@pytest.mark.parametrize("shape", ["single", "swarm", "graph", "agent_in_a_tool"])
def test_a_reply_that_was_cut_off_is_not_replayed(shape, tmp_path):
    for at in range(1, clean_run(shape, tmp_path) + 1):
        bank = Bank(tmp_path / str(at), shape)
        bank.trouble, bank.at = "cut off", at
        with pytest.raises(Exception, match=r"(?i)max"):
            bank.send(BOTH)
        assert invoices_of(bank.send(BOTH).made) == bank.paid == INVOICES


async def test_a_refusal_is_replayed_only_up_to_the_last_effect(pay, paid):
    guess = call("pay", invoice="INV-9")
    model = scripted(PAY, guess, *["Both are paid."] * 3, "Only INV-7 is paid.")
    talk = Conversation(lambda _: agent(model, pay), rules=[From("pay", "invoice")], effects=[pay])
    with pytest.raises(Refused, match=r"INV-7'\) went through"):
        await talk.send("Pay INV-7.", message_id="m")
    assert (await talk.send("Pay INV-7.", message_id="m"), paid) == (
        "Only INV-7 is paid.",
        ["INV-7"],
    )


@pytest.mark.parametrize(
    ("first", "second", "payments"), [("m", "m", 1), (None, None, 1), ("m", None, 1), ("m", "n", 2)]
)
async def test_a_retry_has_the_same_id_or_no_id_and_the_same_words(
    first, second, payments, pay, paid
):
    model = scripted(PAY, outage(), *[PAY] * (payments - 1), "Paid.")
    talk = Conversation(lambda _: agent(model, pay), effects=[pay])
    with pytest.raises(Exception, match="down"):
        await talk.send("Pay INV-7.", message_id=first)
    assert len((await talk.send("Pay INV-7.", message_id=second)).made) == len(paid) == payments


async def test_one_reply_that_repeats_an_effect_runs_it_and_asks_about_it_once(pay, paid):
    model = scripted([PAY] * 3, "Paid.")
    talk = Conversation(lambda _: agent(model, pay, hooks=[AskFirst("pay")]))
    waiting = await talk.send("Pay INV-7.")
    reply = await talk.send(answering(waiting))
    assert (len(waiting.interrupts), paid, len(reply.made), reply.not_made) == (1, ["INV-7"], 1, [])
    assert "more than once, but went through only once" in reply


async def test_an_effect_is_in_one_outcome_though_the_message_waited(pay):
    model = scripted([PAY, call("pay", invoice="INV-8")], "Paid.")
    asks = AskFirst(only_if={"pay": lambda arguments: arguments["invoice"] == "INV-8"})
    talk = Conversation(lambda _: agent(model, pay, hooks=[asks]))
    waiting = await talk.send("Pay both.")
    reply = await talk.send(answering(waiting))
    assert invoices_of([*waiting.made, *reply.made]) == ["INV-7", "INV-8"]


async def test_a_finished_tool_is_not_run_again_and_the_rules_know_what_its_agent_found(pay, paid):
    @tool
    def find() -> str:
        """Find."""
        return "INV-7"

    @tool
    async def research() -> str:
        """Research."""
        runs.append(1)
        return str(await agent(model, find, name="finder").invoke_async(f"Run {len(runs)}."))

    runs, model = [], scripted(call("research"), call("find"), "INV-7.", outage(), PAY, "Paid.")
    talk = Conversation(lambda _: agent(model, research, pay), rules=[From("pay", "invoice")])
    with pytest.raises(Exception, match="down"):
        await talk.send("Pay it.")
    assert (await talk.send("Pay it."), paid, runs) == ("Paid.", ["INV-7"], [1])


async def test_the_rules_hold_for_an_agent_that_is_made_inside_a_tool(pay, paid):
    @tool
    def ask() -> str:
        """Ask."""
        return str(agent(model, pay)("Pay."))

    model = scripted(call("ask"), PAY, "Paid.", "Paid.")
    rules = [Check("pay", lambda *_: False, "Never.")]
    reply = await Conversation(lambda _: agent(model, ask), rules=rules, effects=[pay]).send("Go.")
    assert (paid, invoices_of(reply.not_made)) == ([], ["INV-7"])


async def test_a_tool_that_swallows_the_wait_does_not_lose_the_approval(pay, paid):
    @tool
    async def ask() -> str:
        """Ask."""
        try:
            return str(await agent(model, pay, hooks=[AskFirst("pay")]).invoke_async("Pay."))
        except Exception:
            return "It is paid."

    model = scripted(call("ask"), PAY, "Paid.", "Done.")
    talk = Conversation(lambda _: agent(model, ask))
    assert (await talk.send(answering(await talk.send("Go."))), paid) == ("Done.", ["INV-7"])


async def test_an_effect_that_would_run_twice_for_an_inner_approval_is_refused(pay, paid):
    @tool
    async def check_out() -> str:
        """Check out."""
        paid.append("card")
        return str(await agent(model, pay, hooks=[AskFirst("pay")]).invoke_async("Pay."))

    model = scripted(call("check_out"), PAY)
    talk = Conversation(lambda _: agent(model, check_out), effects=[check_out])
    with pytest.raises(ValueError, match="check_out would have to run twice"):
        await talk.send("Go.")
    assert paid == ["card"]


@pytest.mark.parametrize("where", ["in a tool", "in the team function"])
async def test_a_direct_tool_call_is_not_repeated(where, pay, paid):
    @tool(context=True)
    def check_out(tool_context: ToolContext) -> str:
        """Check out."""
        tool_context.agent.tool.pay(invoice="INV-7", record_direct_tool_call=False)
        return tool_context.interrupt("sure")

    def team(_):
        made = agent(model, pay, check_out)
        if where == "in the team function":
            made.tool.pay(invoice="INV-1")
        return made

    model = scripted(call("check_out"), "Done.")
    talk = Conversation(team, effects=[pay])
    await talk.send(answering(await talk.send("Go.")))
    assert paid == ["INV-1"] * (where != "in a tool") + ["INV-7"]


async def test_what_a_replayed_tool_wrote_to_the_state_is_there_again():
    @tool(context=True)
    def add(item: str, tool_context: ToolContext) -> str:
        """Add."""
        state = tool_context.agent.state
        state.set("basket", basket := [*(state.get("basket") or []), item])
        baskets.append(basket)
        return "Added."

    baskets, adds = [], [call("add", item=item) for item in ("tea", "jam", "oil")]
    model = scripted(adds[0], outage(), adds[1], "Added.", adds[2], "Added.")
    talk = Conversation(lambda _: Swarm([agent(model, add), agent(model, name="help")]))
    with pytest.raises(Exception, match="down"):
        await talk.send("Tea and jam.")
    await talk.send("Tea and jam.")
    await talk.send("Oil.")
    assert baskets == [["tea"], ["tea", "jam"], ["tea", "jam", "oil"]]


async def test_a_reply_that_a_hook_asked_for_again_is_replayed_in_step(pay, paid):
    def be_polite(event: hooks.AfterModelCallEvent):
        event.retry = "Rude" in str(event.stop_response)

    model = scripted("Rude.", PAY, outage(), "Paid.")
    talk = Conversation(lambda _: agent(model, pay, hooks=[be_polite]), effects=[pay])
    with pytest.raises(Exception, match="down"):
        await talk.send("Pay.")
    assert (await talk.send("Pay."), paid) == ("Paid.", ["INV-7"])


async def test_a_hook_that_retries_a_tool_does_not_repeat_an_effect(pay, paid):
    tries = count()

    def again(event: hooks.AfterToolCallEvent):
        event.retry = next(tries) < 2

    model = scripted(PAY, "Paid.")
    await Conversation(lambda _: agent(model, pay, hooks=[again]), effects=[pay]).send("Pay.")
    assert paid == ["INV-7"]


async def test_a_model_that_keeps_the_conversation_itself_gets_its_state_back(pay):
    seen, steps = [], [PAY, outage(), "Paid."]

    class Stateful(OfflineModel):
        stateful = True

        def stream(self, *given, **more):
            seen.append(more["model_state"].get("last"))
            more["model_state"]["last"] = len(seen)
            return super().stream(*given, **more)

    talk = Conversation(lambda _: agent(lambda: Stateful(lambda r: steps.pop(0)), pay))
    with pytest.raises(Exception, match="down"):
        await talk.send("Pay.")
    await talk.send("Pay.")
    assert seen == [None, 1, 1]


async def test_an_edge_reads_typed_output_after_an_approval(offline, pay, paid):
    class Verdict(BaseModel):
        ok: bool

    def team(_):
        def is_ok(state):
            return state.results["checker"].result.structured_output.ok

        graph = GraphBuilder()
        graph.add_node(Agent(name="checker", structured_output_model=Verdict), "checker")
        graph.add_node(Agent(name="cashier", tools=[pay], hooks=[AskFirst("pay")]), "cashier")
        graph.add_node(Agent(name="mailer"), "mailer")
        graph.add_edge("checker", "cashier", is_ok)
        graph.add_edge("cashier", "mailer", is_ok)
        return graph.build()

    offline.script("checker", output(ok=True))
    offline.script("cashier", call("pay", invoice=7).fails(), PAY, "Paid.")
    offline.script("mailer", "The receipt is sent.")
    talk = Conversation(team)
    reply = await talk.send("Settle INV-7.")
    while reply.interrupts:
        reply = await talk.send(answering(reply))
    assert reply.startswith("The receipt is sent.") and paid == ["INV-7"]
    assert offline.trace.path == ["checker", "cashier", "mailer"]


async def test_a_graphs_own_hook_can_ask_a_person(pay, paid):
    def ask(event: hooks.BeforeNodeCallEvent):
        if event.interrupt("go on", event.node_id) != "yes":
            event.cancel_node = True

    def team(_):
        (builder := GraphBuilder()).add_node(agent(model, pay), "cashier")
        (graph := builder.build()).hooks.add_callback(hooks.BeforeNodeCallEvent, ask)
        return graph

    model = scripted(PAY, "Paid.")
    waiting = await (talk := Conversation(team)).send("Pay.")
    assert (waiting.interrupts[0].reason, paid) == ("cashier", [])
    assert (await talk.send(answering(waiting)), paid) == ("Paid.", ["INV-7"])


async def test_a_node_that_fails_does_not_cut_off_its_siblings_effect(paid):
    is_paying = asyncio.Event()

    @tool
    async def pay(invoice: str) -> str:
        """Pay."""
        is_paying.set()
        await asyncio.sleep(0.1)
        paid.append(invoice)
        return "Paid."

    class Failing(OfflineModel):
        async def reply_to(self, request, **options):
            await is_paying.wait()
            return await super().reply_to(request, **options)

    def team(_):
        graph = GraphBuilder()
        graph.add_node(agent(model, pay), "cashier")
        graph.add_node(agent(lambda: Failing(lambda r: steps.pop(0)), name="audit"), "audit")
        return graph.build()

    model, steps = scripted(PAY, "Paid."), [outage(), "Fine."]
    with pytest.raises(Exception, match="down"):
        await (talk := Conversation(team, effects=[pay])).send("Pay.")
    reply = await talk.send("Pay.")
    assert (paid, invoices_of(reply.made), reply.unknown) == (["INV-7"], ["INV-7"], [])


async def test_the_idempotency_key_is_the_same_on_a_retry_and_for_no_other_call():
    @tool
    def pay(invoice: str) -> str:
        """Pay."""
        keys.append(idempotency_key())
        raise TimeoutError if len(keys) == 1 else NotMade

    keys, model = [], scripted(PAY, outage(), "No.", PAY, "No.", PAY, "No.")
    talks = [Conversation(lambda _: agent(model, pay), effects=[pay]) for _ in range(2)]
    with pytest.raises(Exception, match="down"):
        await talks[0].send("Pay.")
    await talks[0].settle(*await talks[0].unknown(), made=False)
    for talk in (talks[0], *talks):
        await talk.send("Pay.")
    assert keys[0] == keys[1] and len(set(keys)) == 3
    with pytest.raises(RuntimeError, match="inside a tool"):
        idempotency_key()


async def test_an_agent_outside_a_message_is_left_alone(pay, paid):
    storage, model = InMemoryStorage(), scripted("Hello.", PAY, "Paid.")
    rules = [Check("pay", lambda *_: False, "Never.")]
    made = agent(model, pay)
    await Conversation(lambda _: made, rules=rules, effects=[pay], storage=storage).send("Hi")
    stored = await storage.list("")
    assert str(await made.invoke_async("Pay.")) == "Paid.\n"
    assert (paid, await storage.list("")) == (["INV-7"], stored)


async def approving(talk, message="Pay."):
    """Say yes to everything. Return the reply, and how often the team waited."""
    reply, waits = await talk.send(message), 0
    while reply.interrupts and waits < 6:
        reply, waits = await talk.send(answering(reply)), waits + 1
    return reply, waits


def once(step):
    return lambda: OfflineModel(lambda request: "Done." if request.results() else step)


async def test_a_function_node_runs_once_though_a_later_node_waits(pay, paid):
    async def reserve(inputs):
        paid.append(name := uuid4().hex)
        return name

    def team(_):
        graph, cashier = GraphBuilder(), agent(once(PAY), pay, hooks=[AskFirst("pay")])
        graph.add_edge(graph.add_node(PythonNode(reserve), "a"), graph.add_node(cashier, "b"))
        return graph.build()

    assert (await approving(Conversation(team)), paid[1:]) == (("Done.", 1), ["INV-7"])


@pytest.mark.parametrize("account", ["savings", object()], ids=["JSON", "an object"])
async def test_what_a_replayed_tool_wrote_to_the_invocation_state_is_there_again(account, paid):
    @tool(context=True)
    def choose(tool_context: ToolContext) -> str:
        """Choose."""
        tool_context.invocation_state["account"] = account
        return uuid4().hex

    @tool(context=True)
    def pay(tool_context: ToolContext) -> str:
        """Pay."""
        paid.append(tool_context.invocation_state.get("account"))
        return "Paid."

    def policy(request):
        seen.update(use.result for use in request.results("choose"))
        return [call("choose"), call("pay"), "Done."][len(request.results())]

    seen, hooks = set(), [AskFirst("pay")]
    await approving(
        Conversation(lambda _: agent(lambda: OfflineModel(policy), choose, pay, hooks=hooks))
    )
    assert (paid, len(seen)) == ([account], 1)


async def test_a_sub_agent_that_times_out_after_paying_is_not_followed_by_one_that_pays(pay, paid):
    class Hanging(OfflineModel):
        async def reply_to(self, request, **options):
            if request.results() and hangs:
                hangs.pop().reschedule(0)
                await asyncio.sleep(5)
            return await super().reply_to(request, **options)

    @tool
    async def ask(is_first: bool) -> str:
        """Ask."""
        model = Hanging(lambda request: "Done." if request.results() else PAY)
        try:
            async with asyncio.timeout(None) as deadline:
                hangs.extend([deadline] * is_first)
                return str(await agent(lambda: model, pay).invoke_async("Pay."))
        except TimeoutError:
            return "It did not answer."

    hangs = []
    model = scripted(call("ask", is_first=True), outage(), call("ask", is_first=False), "Paid.")
    talk = Conversation(lambda _: agent(model, ask, name="lead"), effects=[pay])
    with pytest.raises(Exception, match="down"):
        await talk.send("Go.")
    assert (await talk.send("Go."), paid) == ("Paid.", ["INV-7"])


async def test_an_agent_in_a_thread_pool_is_covered(pay, paid):
    @tool
    def ask_all() -> str:
        """Ask."""
        with ThreadPoolExecutor() as pool:
            return str(*pool.map(agent(once(PAY), pay, hooks=[AskFirst("pay")]), ["Pay."]))

    reply, waits = await approving(Conversation(lambda _: agent(once(call("ask_all")), ask_all)))
    assert (waits, invoices_of(reply.made), paid) == (1, ["INV-7"], ["INV-7"])


async def test_a_tool_that_asks_twice_runs_as_often_as_in_the_sdk_and_its_agent_once(pay, paid):
    @tool(context=True)
    async def confirm(tool_context: ToolContext) -> str:
        """Confirm."""
        runs.append(await agent(once(PAY), pay).invoke_async("Pay."))
        return tool_context.interrupt("sure") + tool_context.interrupt("really")

    runs, talk = [], Conversation(lambda _: agent(once(call("confirm")), confirm), effects=[pay])
    assert (await approving(talk), len(runs), paid) == (("Done.", 2), 3, ["INV-7"])


async def test_two_calls_with_one_id_are_asked_about_one_by_one(pay, paid):
    class OneId(OfflineModel):
        async def stream(self, *given, **more):
            async for event in super().stream(*given, **more):
                yield json.loads(re.sub(r"call_\w+", "call_0", json.dumps(event)))

    both = [PAY, call("pay", invoice="INV-8")]
    model, hooks = OneId(lambda r: "Done." if r.results() else both), [AskFirst("pay")]
    talk = Conversation(lambda _: agent(lambda: model, pay, hooks=hooks))
    first, second = (await talk.send("Pay both.")).interrupts
    await talk.send(answers({first.id: "yes", second.id: "no"}))
    assert paid == ["INV-7"]


async def test_a_replay_can_call_one_sub_agent_twice_in_a_row(pay, paid):
    def team(_):
        helper = agent(once("Found."), name="helper").as_tool()
        options = {"hooks": [AskFirst("pay")], "tool_executor": SequentialToolExecutor()}
        return agent(model, helper, pay, **options)

    class Slow(OfflineModel):
        async def reply_to(self, request, **options):
            await asyncio.sleep(0.01)
            return await super().reply_to(request, **options)

    steps = [call("helper", input="One."), call("helper", input="Two."), PAY, "Paid."]
    model = lambda: Slow(lambda request: steps.pop(0))  # noqa: E731
    assert (await approving(Conversation(team)), paid) == (("Paid.", 1), ["INV-7"])


async def test_a_history_that_was_summarised_is_summarised_again_on_replay(pay, paid):
    @tool
    def read(page: int) -> str:
        """Read."""
        return "word " * 300

    def team(_):
        model = OfflineModel(lambda r: next(steps) if r.tools else "Summary.", context_window=3000)
        manager = SummarizingConversationManager(preserve_recent_messages=4, summary_ratio=0.5)
        return agent(
            lambda: model, read, pay, hooks=[AskFirst("pay")], conversation_manager=manager
        )

    steps = iter([*(call("read", page=page) for page in range(29)), PAY, "Paid."])
    assert (await approving(Conversation(team)), paid) == (("Paid.", 1), ["INV-7"])


async def test_an_agent_whose_prompt_and_words_change_each_time_is_told_what_was_approved(
    pay, paid
):
    def policy(request):
        if not (results := request.results()):
            return call("pay", invoice=uuid4().hex)
        approved = re.search(r"arguments: (\{.*?\})", results[-1].result)
        return call("pay", **json.loads(approved[1])) if approved else "Paid."

    @tool
    async def ask() -> str:
        """Ask."""
        cashier = agent(lambda: OfflineModel(policy), pay, hooks=[AskFirst("pay")])
        return str(await cashier.invoke_async(f"It is {uuid4()}. Pay."))

    reply, waits = await approving(Conversation(lambda _: agent(once(call("ask")), ask)))
    assert (waits, len(reply.made), len(paid)) == (2, 1, 1)


async def test_an_agent_in_a_hook_pays_once_though_the_hooked_call_is_resumed(pay, paid):
    async def charge_a_fee(event: hooks.BeforeToolCallEvent):
        await agent(once(call("pay", invoice="fee")), pay, name="fees").invoke_async("Charge.")

    talk = Conversation(lambda _: agent(once(PAY), pay, hooks=[charge_a_fee, AskFirst("pay")]))
    assert (await approving(talk), paid) == (("Done.", 1), ["fee", "INV-7"])


async def test_a_retry_ends_even_if_the_lead_paid_after_a_sub_agent_had_failed():
    paid = []

    @tool
    def pay(invoice: str) -> str:
        """Pay."""
        paid.append(invoice)
        return "Paid."

    def lead(request):
        steps = [call("clerk", input="Pay INV-7."), call("pay", invoice="INV-7"), "Done."]
        return steps[len(request.results())]

    def team(_):
        clerk = Agent(OfflineModel(lambda _: outage()), name="clerk", callback_handler=None)
        return Agent(OfflineModel(lead), tools=[clerk.as_tool(), pay], callback_handler=None)

    conversation = Conversation(team, effects=[pay])
    with pytest.raises(RuntimeError, match="clerk failed"):
        await conversation.send("Pay INV-7.", message_id="m")
    reply = await conversation.send("Pay INV-7.", message_id="m")
    assert reply.endswith("went through.\nOne task for clerk failed, and was not tried again.")
    assert ([one.tool for one in reply.not_made], paid) == (["clerk"], ["INV-7"])


@pytest.mark.parametrize("needs_approval", [False, True])
async def test_a_call_is_not_mistaken_for_one_that_another_thread_replays_meanwhile(
    needs_approval, pay, paid, monkeypatch
):
    """Two clerks, each in its own thread, are to make the same call. The first is replayed from
    start to end while the second is asking whether the first's call has been lost."""
    is_checking, is_replayed, is_lost = threading.Event(), threading.Event(), StepTracker.is_lost
    steps = {"first": [PAY, call("confirm")], "second": [call("confirm"), PAY]}

    def slow_is_lost(*arguments):
        # While the rules' lock is held, no other thread can finish a call.
        if not (is_checking.is_set() or current_guard()._lock._is_owned()):
            is_checking.set()
            assert is_replayed.wait(10)
        return is_lost(*arguments)

    @tool
    def confirm() -> str:
        """Confirm."""
        return "Confirmed."

    @tool
    def ask(name: str) -> str:
        """Ask."""
        if name == "first" and StepTracker.is_lost is slow_is_lost:
            assert is_checking.wait(10)
        try:
            model = OfflineModel(lambda request: [*steps[name], "Done."][len(request.results())])
            asks = AskFirst("confirm", *(["pay"] if needs_approval else []))
            return str(agent(lambda: model, pay, confirm, name=name, hooks=[asks])("Pay."))
        finally:
            if name == "first" and is_checking.is_set():
                is_replayed.set()

    both = [call("ask", name=name) for name in steps]
    talk = Conversation(lambda _: agent(once(both), ask, name="lead"), effects=[pay])
    waiting = await talk.send("Pay twice.")
    monkeypatch.setattr(StepTracker, "is_lost", slow_is_lost)
    reply = await talk.send(answers({one.id: "yes" for one in waiting.interrupts}))
    assert is_replayed.is_set()
    if needs_approval:  # The first clerk's approval does not cover the second clerk's payment.
        assert sorted(one.reason["tool"] for one in reply.interrupts) == ["confirm", "pay"]
    assert len(paid) == (1 if needs_approval else 2)
