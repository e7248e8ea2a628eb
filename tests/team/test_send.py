"""What `send` takes and gives, and the teams that it refuses."""

import asyncio
from itertools import pairwise

import pytest
from pydantic import BaseModel
from strands import Agent, ToolContext, tool
from strands.multiagent import GraphBuilder, Swarm
from strands.session import SnapshotSessionManager
from strands.storage import InMemoryStorage

from strands_lab.catalog import PATTERNS
from strands_team import BadMessage, Conversation, From, Role
from strands_testkit import OfflineModel, call, handoff, outage, output
from support.cash_desk import CashDesk, yes

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))
PDF = {"document": {"format": "pdf", "name": "quote", "source": {"bytes": b"%PDF\xff"}}}


class Verdict(BaseModel):
    ok: bool


@tool
def pay(invoice: str) -> str:
    """Pay."""
    return "Paid."


def agent(policy=lambda request: "Hello.", name="desk", **options):
    return Agent(OfflineModel(policy), name=name, callback_handler=None, **options)


def graph_of(*agents, **limits):
    graph = GraphBuilder()
    for one in agents:
        graph.add_node(one, one.name)
    for first, second in pairwise(agents):
        graph.add_edge(first.name, second.name)
    for name, value in limits.items():
        getattr(graph, f"set_{name}")(value)
    return graph.build()


SHAPES = {"agent": lambda one: one, "graph": graph_of, "swarm": lambda one: Swarm([one])}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@every_shape
async def test_an_attachment_reaches_the_model_again_after_a_failure(shape):
    steps, seen = [outage(), "Read."], []
    talk = Conversation(lambda _: shape(agent(lambda r: seen.append(r) or steps.pop(0))))
    with pytest.raises(Exception, match="down"):
        await talk.send([{"text": "Read this."}, PDF], message_id="m")
    assert await talk.send([{"text": "Read this."}, PDF], message_id="m") == "Read."
    assert PDF in seen[-1].messages[-1]["content"]
    assert (await talk.history())[0]["content"] == [{"text": "Read this.\n[document: quote]"}]


async def test_an_id_in_an_attached_text_is_the_users(tmp_path):
    desk = CashDesk("single", tmp_path, rules=[From("pay", "order", source="user")])
    desk.policy = lambda request: "Paid." if request.results() else call("pay", order="A-5")
    orders = {"document": {"format": "csv", "name": "orders", "source": {"bytes": b"id\nA-5"}}}
    await desk.send([{"text": "Pay these."}, orders])
    assert desk.paid == ["A-5"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"message": [{"toolUse": {"name": "pay", "toolUseId": "1", "input": {}}}]},
        {"message": [{"image": {"source": {"bytes": "not bytes"}}}]},
        {"message": [{"image": {"format": "png", "source": {"bytes": bytes(25_000_001)}}}]},
        {"message": "Hi", "user": 7},
        {"message": "Hi", "message_id": 7},
        {"message": "Hi", "invocation_state": {"user": "boss"}},
    ],
    ids=range(6),
)
async def test_what_cannot_be_sent_is_refused(wrong):
    with pytest.raises(BadMessage):
        await Conversation(lambda _: agent()).send(**wrong)


@every_pattern
async def test_tools_get_the_invocation_state_and_it_is_not_stored(pattern, tmp_path):
    @tool(context=True)
    def pay(order: str, tool_context: ToolContext) -> str:
        """Pay."""
        desk.paid.append(tool_context.invocation_state["token"])
        return f"Paid {order}."

    desk = CashDesk(pattern, tmp_path)
    desk.roles = [Role("cashier", "You pay.", [pay])]
    await desk.send("Pay A-1.", invocation_state={"token": "t0p-s3cret"})
    assert desk.paid == ["t0p-s3cret"] and "s3cret" not in desk.all_stored()


@every_pattern
async def test_usage_counts_each_model_call_of_the_message_once(pattern, tmp_path):
    desk = CashDesk(pattern, tmp_path, ask_first=["pay"])
    await desk.send("Hello.")
    before = len(desk.trace.calls)
    answer = yes(await desk.send("Pay A-1."))
    reply = await desk.send(answer, message_id="m")
    calls = desk.trace.calls[before:]
    assert reply.usage["inputTokens"] == sum(one.input_tokens for one in calls)
    assert reply.usage["outputTokens"] == sum(one.output_tokens for one in calls) > 0
    assert (await desk.send(answer, message_id="m")).usage == reply.usage


@every_shape
async def test_a_reply_has_its_structured_output_and_so_has_a_repeat(shape):
    def team(_):
        return shape(agent(lambda r: output(ok=True), structured_output_model=Verdict))

    talk = Conversation(team)
    for _ in range(2):
        assert (await talk.send("Is it?", message_id="m")).output == Verdict(ok=True)
    assert (await Conversation(lambda _: agent()).send("Hi")).output is None


async def test_a_team_gets_model_for_and_reply_chooses_what_the_user_reads():
    def team(model_for):
        agents = (Agent(model_for(n), name=n, callback_handler=None) for n in ("writer", "critic"))
        return graph_of(*agents)

    talk = Conversation(
        team,
        model_for=lambda name: OfflineModel(lambda request: f"I am the {name}."),
        reply=lambda result: result.results["writer"].result,
    )
    events = [event async for event in talk.stream("Go.")]
    assert "".join(event.text for event in events) == events[-1].outcome == "I am the writer."


@every_pattern
async def test_history_has_the_messages_and_replies_and_delete_leaves_nothing(pattern, tmp_path):
    desk, long = CashDesk(pattern, tmp_path, ask_first=["pay"]), "Hello. " + "word " * 9000
    await desk.send("Hi.", "bob")
    others = set(tmp_path.rglob("*"))
    await desk.send(long, message_id="m")
    await desk.send(yes(await desk.send("Pay A-1.")))
    await desk.send("Pay A-2.")
    history = [(one["role"], one["content"][0]["text"]) for one in await desk.opened().history()]
    assert [text for role, text in history if role == "user"] == [long, "Pay A-1.", "Pay A-2."]
    assert history[3] == ("assistant", "Done: Paid A-1.")
    await desk.opened().delete()
    assert set(tmp_path.rglob("*")) == others and await desk.opened().history() == []
    assert await desk.send("Hi.", user="carol", message_id="m") == "Done: Nothing."


@every_shape
async def test_an_agent_that_holds_another_conversations_messages_is_refused(shape):
    seen = []
    shared = agent(lambda request: seen.append(request) or "Noted.")
    await Conversation(lambda _: shape(shared)).send("My salary is 91000.")
    shared.tool_registry.registry.pop("handoff_to_agent", None)
    with pytest.raises(ValueError, match="inside the team function"):
        await Conversation(lambda _: shape(shared)).send("Hello.")
    assert len(seen) == 1


@pytest.mark.parametrize("is_reset", [True, False])
async def test_a_shared_sub_agent_is_taken_only_if_it_is_reset(is_reset):
    seen = []
    shared = agent(lambda request: seen.append(request.prompt) or "Noted.", "helper")

    @tool(name="helper")
    def ask(input: str) -> str:
        """Ask."""
        return str(shared(input))

    def lead(request):
        return "Done." if request.results() else call("helper", input=request.prompt)

    helper = shared.as_tool() if is_reset else ask
    ada, bob = (Conversation(lambda _: agent(lead, tools=[helper])) for _ in range(2))
    await ada.send("Ada's secret.")
    hooks = sum(map(len, shared.hooks._registered_callbacks.values()))
    if is_reset:
        assert (await bob.send("Hello."), seen[-1]) == ("Done.", "Hello.")
    else:
        with pytest.raises(ValueError, match="inside the tool that uses it"):
            await bob.send("Hello.")
    assert sum(map(len, shared.hooks._registered_callbacks.values())) == hooks


async def test_a_shared_agent_whose_messages_are_cleared_is_refused_for_its_state():
    def team(_):
        shared.messages = []
        return shared

    shared = agent()
    await Conversation(team).send("Hi")
    shared.state.set("card", "Ada's")
    with pytest.raises(ValueError, match="state of an earlier run"):
        await Conversation(team).send("Hi")


async def test_an_agent_may_start_with_example_messages():
    def team(_):
        roles = "user", "assistant"
        return agent(messages=[{"role": role, "content": [{"text": "Hi."}]} for role in roles])

    assert [await Conversation(team).send("Hi") for _ in range(2)] == ["Hello."] * 2


async def test_an_agent_with_its_own_session_manager_is_refused():
    session = SnapshotSessionManager("s", storage=InMemoryStorage())
    with pytest.raises(ValueError, match="Remove `session_manager=`"):
        await Conversation(lambda _: agent(session_manager=session)).send("Hi")


@pytest.mark.parametrize("name", ["pya", "Pay", "pays", "pay_invoice"])
async def test_an_effect_that_is_nearly_a_tool_is_refused(name):
    with pytest.raises(ValueError, match="Did you mean 'pay'"):
        await Conversation(lambda _: agent(tools=[pay]), effects=[name]).send("Hi")


@pytest.mark.parametrize("effect", ["send_mail", tool(name="pay_all")(lambda: "")], ids=range(2))
async def test_an_effect_may_belong_to_an_agent_that_has_not_been_made_yet(effect):
    assert await Conversation(lambda _: agent(tools=[pay]), effects=[effect]).send("Hi")


@tool
async def think() -> str:
    """Think."""
    await asyncio.sleep(0.1)
    return "Done."


def thinker(name, then="Done."):
    return agent(lambda request: then if request.results() else call("think"), name, tools=[think])


def passing(**limits):
    def member(name, to):
        return agent(lambda r: "Over." if r.results() else handoff(to, "Yours."), name)

    return Swarm([member("a", "b"), member("b", "a")], **limits)


@pytest.mark.parametrize(
    ("team", "why"),
    [
        (lambda: Swarm([thinker("a")], node_timeout=0.05), "a timed out, with node_timeout=0.05"),
        (lambda: passing(max_handoffs=3), "hand-off limit, max_handoffs=3"),
        (lambda: passing(max_iterations=3), "node limit, max_iterations=3"),
        (lambda: passing(execution_timeout=0.002), "timed out, with execution_timeout=0.002"),
        (
            lambda: passing(
                repetitive_handoff_detection_window=3, repetitive_handoff_min_unique_agents=3
            ),
            "kept handing off to each other",
        ),
        (lambda: graph_of(thinker("a"), thinker("b"), max_node_executions=1), "node limit"),
        (lambda: graph_of(thinker("a"), thinker("b"), execution_timeout=0.05), "timed out"),
        (lambda: graph_of(thinker("a"), node_timeout=0.05), "timed out"),
    ],
)
async def test_a_team_that_stops_says_why(team, why):
    with pytest.raises(Exception, match=why):
        await Conversation(lambda _: team()).send("Go.")


async def test_a_result_that_overflows_the_window_does_not_cost_the_history(tmp_path):
    @tool
    def export() -> str:
        """Export."""
        return "row " * 20_000

    def team(_):
        model = OfflineModel(lambda r: seen.append(r.prompt) or steps.pop(0), context_window=5000)
        return Agent(model, tools=[export], callback_handler=None)

    seen, steps, talk = [], ["Noted.", call("export"), "Exported.", "Ada."], Conversation(team)
    replies = [await talk.send(message) for message in ("I am Ada.", "Export.", "Who am I?")]
    assert replies == ["Noted.", "Exported.", "Ada."] and "I am Ada." in seen[-1]


async def test_a_sub_agent_that_keeps_its_context_keeps_it_between_messages():
    def team(_):
        helper = agent(lambda request: seen.append(request.prompt) or "Noted.", "helper")
        return agent(lambda r: steps.pop(0), tools=[helper.as_tool(preserve_context=True)])

    seen, steps = [], [call("helper", input="One."), "Done.", call("helper", input="Two."), "Done."]
    talk = Conversation(team)
    assert [await talk.send("Go.") for _ in range(2)] == ["Done."] * 2 and "One." in seen[-1]


async def test_a_message_that_waited_gets_its_present_outcome_if_it_comes_again(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first=["pay"])
    waiting = await desk.send("Pay A-1.", message_id="m")
    assert await desk.send("Pay A-1.", message_id="m") == waiting
    reply = await desk.send(yes(waiting))
    again = await desk.send("Pay A-1.", message_id="m")
    assert (again, again.made, desk.paid) == (reply, reply.made, ["A-1"])
