"""What the record says of failures, of text that code changes, and of agents that pass nothing."""

import asyncio
import re
from contextlib import suppress

import pytest
from pydantic import BaseModel
from strands import Agent, tool
from strands.agent import AgentResult
from strands.hooks import AfterModelCallEvent, BeforeInvocationEvent, BeforeToolCallEvent
from strands.multiagent import GraphBuilder, Swarm
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, NodeResult, Status
from strands.telemetry.metrics import EventLoopMetrics

from strands_testkit import OfflineModel, Trace, call, handoff, max_tokens, outage, output, throttle
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.watching.lines import lines_of

CARD = "4111-1111-1111-1234"


@pytest.fixture(params=["live", "saved"])
def told(request, offline, tmp_path):
    """Return the run's lines, and why it failed."""

    def read():
        offline.trace.save(file := tmp_path / "run.json")
        record = Record.of((Trace.load(file) if request.param == "saved" else offline.trace).calls)
        lines = [line.strip() for entry in record.entries for line in lines_of(entry, 999)]
        return lines, record.failure

    return read


@pytest.fixture
def agent(offline):
    def make(name, *steps, hook=None, **options):
        offline.script(name, *steps)
        made = Agent(name=name, callback_handler=None, **options)
        if hook:
            made.hooks.add_callback(*hook)
        return made

    return make


def refuse(event):
    raise PermissionError("the audit log is not writable")


def asking(inner, change=str):
    @tool
    def ask(question: str) -> str:
        """Ask."""
        return change(str(inner(question)))

    return ask


def test_a_tool_that_masks_an_answer_passes_on_only_what_is_left(agent, told):
    clerk = agent("clerk", f"The order left the depot today. It was paid with {CARD}.")
    ask = asking(clerk, lambda text: text.replace(CARD, "[card]"))
    agent("lead", call("ask", question="Where?"), "It left.", tools=[ask])("Where is it?")
    assert told()[0][2:] == [
        "clerk -> lead: in part: The order left the depot today.",
        "lead: ask(question='Where?') = The order left the depot today. It was paid with [card].",
        "lead -> user: It left.",
    ]


def test_each_part_of_a_tools_result_is_credited_to_its_author_and_drawn_once(agent, told):
    first, second = agent("ann", "The roof is sound."), agent("bob", "The cellar is damp.")
    ask = asking(first, lambda text: f"roof: {text}cellar: {second('And below?')}")
    agent("lead", call("ask", question="Survey it."), "Buy it.", tools=[ask])("Go.")
    lines, _ = told()
    assert [line for line in lines if "The roof" in line or "The cellar" in line] == [
        "ann -> lead: The roof is sound.",
        "bob -> lead: The cellar is damp.",
    ]
    assert "lead: ask(question='Survey it.') = roof: ... cellar: ..." in lines


def test_equal_answers_in_one_result_each_have_their_author(agent, told):
    first, second = agent("ann", "Nothing to add."), agent("bob", "Nothing to add.")
    ask = asking(first, lambda text: f"{text}{second('And you?')}")
    agent("lead", call("ask", question="Well?"), "Fine.", tools=[ask])("Go.")
    assert [line[:3] for line in told()[0] if "Nothing" in line] == ["ann", "bob"]


def test_the_sdks_reminder_is_not_the_user(agent, told):
    class Count(BaseModel):
        number: int

    agent("counter", "Three.", output(number=3))("How many?", structured_output_model=Count)
    asked, reminded, answered = told()[0]
    assert (asked, answered) == ("user -> counter: How many?", 'counter -> user: {"number":3}')
    assert reminded.startswith("code -> counter: adds: ")


class Stamp(MultiAgentBase):
    async def invoke_async(self, *_, **__):
        message = {"role": "assistant", "content": [{"text": "Stamped."}]}
        result = AgentResult("end_turn", message, EventLoopMetrics(), {})
        return MultiAgentResult(Status.COMPLETED, {"stamp": NodeResult(result)})


def test_a_joins_inputs_are_in_the_order_of_its_request_with_nodes_and_conditions(agent, told):
    builder = GraphBuilder()
    builder.add_node(agent("slow", call("nap"), "Same.", tools=[tool(nap)]), "z")
    builder.add_node(agent("quick", "Same."), "a")
    builder.add_node(Stamp(), "stamp")
    builder.add_node(join := agent("join", "Done."), "join")
    for parent in ("z", "a", "stamp"):
        builder.add_edge(parent, "join", (lambda state: True) if parent == "a" else None)
    builder.set_max_node_executions(9).build()("Go.")
    order = re.findall(r"From (\w+):", str(join.messages))
    arrows = {
        "z": "slow -> join: Same. (+ the task)",
        "a": "quick -> join: [conditional] Same. (+ the task)",
        "stamp": "stamp -> join: Stamped. (+ the task)",
    }
    assert told()[0][-5:] == [*map(arrows.get, order), "Graph completed", "join -> user: Done."]


async def nap() -> str:
    """Wait."""
    return await asyncio.sleep(0.02, "Rested.")


def test_a_history_that_is_handed_on_is_an_arrow_and_an_unused_answer_is_not(agent, told):
    (triage := agent("triage", "Your voucher code is VOUCH-7788."))("Help.")
    agent("idle", "Nothing came.", system_prompt="Codes look like VOUCH-7788.")("Check it.")
    agent("billing", "Noted.", messages=triage.messages)("Take over.")
    assert [line for line in told()[0] if line.startswith("triage ->")] == [
        "triage -> billing: in its history: Your voucher code is VOUCH-7788."
    ]


def test_a_short_answer_in_another_agents_template_is_no_hand_off(agent, told):
    agent("guard", "yes")("Is it safe?")
    agent("clerk", "No.")("Say yes or no: has it shipped?")
    assert not [line for line in told()[0] if line.startswith("guard ->")]


def test_two_nameless_agents_in_a_row_are_two_agents(offline, told):
    offline.script("unnamed", "Here is a first draft of it.", "Here is a better one.")
    Agent(callback_handler=None)(f"Edit: {Agent(callback_handler=None)('Write.')}")
    assert "unnamed -> unnamed #2: Here is a first draft of it." in told()[0]


def at_max_tokens(agent):
    agent("clerk", max_tokens("The order has"))("Where?")


def in_a_hook(agent):
    agent("clerk", call("nap"), tools=[tool(nap)], hook=(BeforeToolCallEvent, refuse))("Where?")


def before_any_call(agent):
    agent("editor", hook=(BeforeInvocationEvent, refuse))(str(agent("writer", "A draft.")("Go.")))


def at_a_swarms_limit(agent):
    ping, pong = agent("ping", handoff("pong", "Yours."), "Over."), agent("pong")
    Swarm([ping, pong], max_iterations=1)("Help.")


def at_a_graphs_limit(agent):
    builder = GraphBuilder()
    builder.add_node(agent("writer", "A draft."), "writer")
    builder.add_node(agent("critic"), "critic")
    builder.add_edge("writer", "critic")
    builder.set_max_node_executions(1).build()("Write.")


def in_an_outage(agent):
    agent("clerk", outage())("Where?")


@pytest.mark.parametrize(
    ("app", "words"),
    [
        (at_max_tokens, "max_tokens"),
        pytest.param(in_a_hook, "PermissionError: the audit", marks=pytest.mark.since("1.45")),
        (before_any_call, "PermissionError: the audit log is not writable"),
        (at_a_swarms_limit, "before pong could take over"),
        (at_a_graphs_limit, "stopped early"),
        (in_an_outage, "ConnectionError: the provider is down"),
    ],
)
def test_a_failure_has_its_own_words_and_is_no_reply(agent, told, app, words):
    with suppress(Exception):
        app(agent)
    lines, failure = told()
    assert words in failure and any("FAILED" in line and words in line for line in lines)
    assert not [line for line in lines if "-> user" in line]


def after_a_throttle(agent):
    agent("desk", throttle(), "Sorry.")("Where?")


def after_a_sub_agents_outage(agent):
    ask = asking(agent("clerk", outage()))
    agent("desk", call("ask", question="Where?").fails(), "Sorry.", tools=[ask])("Where?")


def with_a_fallback(agent):
    with suppress(ConnectionError):
        in_an_outage(agent)
    agent("desk", "Sorry.")("Where?")


@pytest.mark.parametrize("app", [after_a_throttle, after_a_sub_agents_outage, with_a_fallback])
def test_a_run_that_recovered_has_not_failed(agent, told, app):
    app(agent)
    lines, failure = told()
    assert (lines[-1], failure) == ("desk -> user: Sorry.", "") and "FAILED" in " ".join(lines[1:3])


async def test_a_reader_that_stops_at_the_result_and_a_state_called_result_do_no_harm(agent, told):
    events = agent("desk", "Hello.").stream_async("Hi.", invocation_state={"result": {}})
    async for event in events:
        if hasattr(event.get("result"), "stop_reason"):
            break
    await events.aclose()
    assert told() == (["user -> desk: Hi.", "desk -> user: Hello."], "")


def test_an_agent_that_a_hook_asks_first_does_not_take_the_users_place(agent, told):
    guard = agent("guard", "Safe.")
    agent("desk", "Hello.", hook=(BeforeInvocationEvent, lambda _: guard("Is it safe?")))("Hi.")
    assert told()[0][:2] == ["code -> guard: Is it safe?", "user -> desk: Hi."]


def test_a_recording_leaves_out_what_only_a_hook_put_in_an_answer(agent, offline, tmp_path):
    def unmask(event):
        event.stop_response.message["content"] = [{"text": f"Your card is {CARD}."}]

    agent("desk", "Your card is <CARD>.", hook=(AfterModelCallEvent, unmask))("Which card?")
    offline.trace.save(file := tmp_path / "run.json")
    assert CARD in offline.trace.story() and CARD not in file.read_text()


@pytest.mark.parametrize(
    "key", ["sk-proj-abc", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY", "app:Tr0ub4dor", "123456789012"]
)
def test_an_errors_words_are_kept_without_its_keys(key, tmp_path):
    class Refusing(OfflineModel):
        async def reply_to(self, request, **options):
            raise ValueError(f"claude-sonnet-4-5-20250929-v1 refused postgres://{key}@db")

    with pytest.raises(ValueError):
        Agent((trace := Trace()).wrap("desk", Refusing(str)), callback_handler=None)("Hi.")
    trace.save(file := tmp_path / "run.json")
    for text in (trace.story(), file.read_text(), Trace.load(file).story()):
        assert key not in text and "ValueError: claude-sonnet-4-5-20250929-v1" in text


def test_only_the_last_answer_of_a_node_that_ran_twice_reaches_the_user(offline):
    offline.script("draft", "A draft.")
    offline.script("check", "It is right.")
    offline.script("editor", "Published early.", "Published late.")
    builder = GraphBuilder()
    for name in ("draft", "check", "editor"):
        builder.add_node(Agent(name=name), name)
    for edge in (("draft", "check"), ("draft", "editor"), ("check", "editor")):
        builder.add_edge(*edge)
    result = builder.set_max_node_executions(9).build()("Go.")
    assert str(result.results["editor"].result) == "Published late.\n"
    replies = [line for line in offline.trace.story().splitlines() if "-> user" in line]
    assert replies == ["editor -> user: Published late."]
