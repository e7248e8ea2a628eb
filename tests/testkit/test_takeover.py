import asyncio
import copy
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import boto3
import pytest
from botocore.credentials import CredentialResolver
from pydantic import BaseModel
from strands import Agent
from strands.agent import SummarizingConversationManager
from strands.models import BedrockModel
from strands.multiagent import GraphBuilder, Swarm
from strands.types.exceptions import MaxTokensReachedException

import strands_testkit
from strands_testkit import (
    Offline,
    OfflineError,
    OfflineModel,
    call,
    handoff,
    max_tokens,
    outage,
    output,
    overflow,
    throttle,
)
from support import order_desk

BUILT_AT_IMPORT = Agent(OfflineModel(lambda request: "Its own."), name="early")


class City(BaseModel):
    name: str


def test_only_the_clerk_sees_the_record(offline):
    offline.script("lead", call("ask_clerk", question="Where is A7?"), "It shipped.")
    offline.script("clerk", call("lookup", order="A7"), "Shipped.")
    order_desk.answer("Where is A7?")
    offline.trace.assert_only_seen_by("TRACKING-42", "clerk")


def test_an_agent_built_at_import_is_taken_over_in_any_thread(offline):
    offline.script("early", "Scripted.")
    with ThreadPoolExecutor() as pool:
        assert str(pool.submit(BUILT_AT_IMPORT, "Hi").result()) == "Scripted.\n"


def test_no_credentials_are_looked_for(offline, monkeypatch):
    monkeypatch.setattr(CredentialResolver, "load_credentials", lookup := Mock())
    offline.script("unnamed", "One.", "Two.")
    assert [str(Agent(model)("Hi")) for model in (None, "some-model-id")] == ["One.\n", "Two.\n"]
    lookup.assert_not_called()


def test_a_bedrock_model_built_under_the_fixture_gets_its_client_on_first_real_use(offline):
    session = Mock(boto3.Session, region_name="eu-west-1")
    model = copy.copy(BedrockModel(boto_session=session))
    session.client.assert_not_called()
    assert not hasattr(model.client, "_private")
    assert model.client.converse is model.client.converse is session.client.return_value.converse
    session.client.assert_called_once()


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
async def test_any_provider_is_taken_over(offline, provider):
    pytest.importorskip(provider)
    module = pytest.importorskip(f"strands.models.{provider}")
    nowhere = {"api_key": "none", "base_url": "http://127.0.0.1:9"}
    model = {
        "openai": lambda: module.OpenAIModel(client_args=nowhere, model_id="m"),
        "anthropic": lambda: module.AnthropicModel(client_args=nowhere, model_id="m", max_tokens=9),
        "ollama": lambda: module.OllamaModel(nowhere["base_url"], model_id="m"),
    }[provider]()
    offline.script("solo", "Scripted.")
    assert str(await Agent(model, name="solo").invoke_async("Hi")) == "Scripted.\n"


async def test_a_provider_called_with_no_agent_is_taken_over(offline):
    offline.script("no-agent", "Direct.")
    events = [
        e async for e in BedrockModel().stream([{"role": "user", "content": [{"text": "?"}]}])
    ]
    deltas = (e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e)
    assert "".join(delta["text"] for delta in deltas) == "Direct."


def test_parallel_graph_nodes_get_their_own_scripts(offline):
    builder = GraphBuilder()
    for name in "abcd":
        builder.add_node(Agent(name=name), name)
        offline.script(name, f"From {name}.")
    results = builder.build()("Go").results
    assert {name: str(node.result) for name, node in results.items()} == {
        name: f"From {name}.\n" for name in "abcd"
    }
    offline.trace.assert_path(set("abcd"))


def test_a_swarm_hands_off(offline):
    offline.script("first", handoff("second", "Yours.", {"code": "X9"}), "Bye.")
    offline.script("second", "Done.")
    Swarm([Agent(name="first"), Agent(name="second")])("Go")
    offline.trace.assert_path("first", "second")
    offline.trace.assert_saw("second", "X9")


def test_a_policy_can_read_who_it_may_hand_off_to(offline):
    offline.policy("first", lambda request: " and ".join(request.other_agents))
    members = [Agent(name=name, description="It helps.") for name in ("first", "Dr. B", "c")]
    assert str(Swarm(members)("Go").results["first"].result) == "Dr. B and c\n"


def test_a_policy_can_read_each_parents_output(offline):
    offline.script("a", "Total: 5\nof 9.")
    offline.script("b", "Fine.")
    offline.policy("c", lambda request: "Done.")
    builder = GraphBuilder()
    a, b, c = (builder.add_node(Agent(name=name), name) for name in "abc")
    builder.add_edge(a, c)
    builder.add_edge(b, c)
    builder.build()("Go")
    first, *_, last = (made.request for made in offline.trace.calls)
    assert (first.inputs, last.inputs) == ({}, {"a": "Total: 5\nof 9.", "b": "Fine."})


TEAM = [{"name": "one", "instructions": "Be first."}, {"name": "two", "instructions": "Be last."}]


@pytest.mark.since("1.70")
def test_the_vended_swarm_tool_is_taken_over(offline):
    from strands.vended_tools import make_swarm

    offline.script("lead", call("swarm", task="Go", agents=TEAM), "Done.")
    offline.script("one", handoff("two", "Yours."), "Bye.")
    offline.script("two", "Forty-two.")
    Agent(name="lead", tools=[make_swarm()])("Go")
    offline.trace.assert_saw("lead", "Forty-two.")


@pytest.mark.since("1.70")
def test_the_vended_graph_tool_is_taken_over(offline):
    from strands.vended_tools import make_graph

    edges = [{"from_node": "one", "to_node": "two"}]
    offline.script("lead", call("graph", task="Go", nodes=TEAM, edges=edges), "Done.")
    offline.script("one", "Seven.")
    offline.script("two", "Forty-two.")
    Agent(name="lead", tools=[make_graph()])("Go")
    offline.trace.assert_saw("two", "Seven.")


@pytest.mark.since("1.70")
def test_the_vended_subagent_is_addressed_by_its_prompt(offline):
    from strands.vended_tools import make_subagent

    offline.name("counter", prompt="You count.")
    offline.script("lead", call("subagent", task="Count", instructions="You count."), "Done.")
    offline.script("counter", "Forty-two.")
    Agent(name="lead", tools=[make_subagent()])("Go")
    offline.trace.assert_saw("lead", "Forty-two.")


def test_a_harness_agent_is_taken_over(offline, tmp_path, monkeypatch):
    harness = pytest.importorskip("strands_harness")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    agent = harness.create_harness(tools=[order_desk.lookup], memory=False)
    offline.name("harness", agent=agent)
    offline.script("harness", call("lookup", order="A7"), "Shipped.")
    assert str(agent("Where is A7?")) == "Shipped.\n"
    offline.trace.assert_saw("harness", "TRACKING-42")


async def test_agents_of_one_name_share_a_script_and_a_step_can_be_used_again(offline):
    look = call("lookup", order="A7")
    offline.script("clerk", look, "One.", [look, look], "Two.")
    for expected in ("One.\n", "Two.\n"):
        clerk = Agent(name="clerk", tools=[order_desk.lookup])
        assert str(await clerk.invoke_async("Go")) == expected
    offline.trace.assert_tools_ran("clerk", look, look, look)


def test_structured_output_is_scripted_as_an_object_or_as_fields(offline):
    offline.script("solo", output(City(name="Oslo")), "Hm.", output(name="Bergen"))
    agent = Agent(name="solo", structured_output_model=City)
    assert [agent("Go").structured_output.name for _ in range(2)] == ["Oslo", "Bergen"]
    assert offline.trace.calls[-1].tool_choice


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_older_structured_output_method_is_taken_over(offline):
    offline.script("solo", output(name="Oslo"), "Just text.")
    assert Agent(name="solo").structured_output(City, "Go") == City(name="Oslo")
    with pytest.raises(ValueError, match="text where a City was asked for"):
        Agent(name="solo").structured_output(City, "Go")


def test_a_call_of_an_unoffered_tool_can_be_marked_as_deliberate(offline):
    offline.script("solo", call("teleport").unoffered(), "Sorry.")
    Agent(name="solo")("Go")
    offline.trace.assert_saw("solo", "Unknown tool: teleport")


async def test_retry_waits_take_no_real_time(offline):
    offline.script("solo", *[throttle()] * 5, "At last.")
    answer = Agent(name="solo").invoke_async("Go")
    assert str(await asyncio.wait_for(answer, 60)) == "At last.\n"  # The SDK would wait 124 s.


@pytest.mark.parametrize(
    ("step", "error"), [(outage(), ConnectionError), (max_tokens(), MaxTokensReachedException)]
)
def test_a_providers_failure_reaches_the_application(offline, step, error):
    offline.script("solo", step)
    with pytest.raises(error):
        Agent(name="solo")("Go")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.since("1.45")
def test_an_overflow_makes_the_sdk_summarise(offline):
    offline.script("solo", "One.", "Two.", overflow(), "Three.")
    offline.script("no-agent", "A summary.")
    manager = SummarizingConversationManager(preserve_recent_messages=1, summary_ratio=0.5)
    agent = Agent(name="solo", conversation_manager=manager)
    assert [str(agent("Go")) for _ in range(3)][-1] == "Three.\n"
    assert "A summary." in offline.trace.calls[-1].request.prompt


def test_it_all_works_without_pytests_patches():
    offline = Offline()
    offline.script("clerk", call("lookup", order="A7"), "Shipped.", "Spare.")
    Agent(offline.model("clerk"), tools=[order_desk.lookup])("Go")
    offline.trace.assert_saw("clerk", "TRACKING-42")
    with pytest.raises(OfflineError, match="unused"):
        offline.verify()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda kit: kit.script("a", {"text": "Hi"}), "is not a step"),
        (lambda kit: kit.script(BUILT_AT_IMPORT, "Hi"), "Address an agent by its name"),
        (lambda kit: (kit.script("a", "Hi"), kit.policy("a", str)), "has a script already"),
        (lambda kit: (kit.policy("a", str), kit.script("a", "Hi")), "has a policy already"),
        (lambda kit: kit.name("a"), "either agent= or prompt="),
    ],
)
def test_a_misuse_is_refused_at_once(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(Offline())


def test_every_public_name_loads_and_no_other():
    assert all(getattr(strands_testkit, name) for name in strands_testkit.__all__)
    assert not hasattr(strands_testkit, "Scripted")
