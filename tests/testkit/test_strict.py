"""Wrong tests that a plain stub passes, and right ones that it fails."""

import asyncio
import contextlib
import multiprocessing
import socket
import sys
import threading

import boto3
import pytest
from pydantic import BaseModel, Field
from strands import Agent, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.hooks import AfterToolCallEvent, BeforeToolCallEvent
from strands.models import BedrockModel

from strands_testkit import (
    Offline,
    OfflineError,
    OfflineModel,
    Trace,
    call,
    outage,
    output,
    overflow,
)
from strands_testkit.errors import RealProviderBlocked
from strands_testkit.fixture.takeover import takeover

pytestmark = pytest.mark.filterwarnings("ignore:Invalid configuration", "ignore:A test tried")


def agent(name="solo", model=None, **options):
    return Agent(model, name=name, callback_handler=None, **options)


def openai(**config):
    return pytest.importorskip("strands.models.openai").OpenAIModel({"api_key": "none"}, **config)


def fails(kit, message):
    with pytest.raises(OfflineError, match=message):
        kit.verify()


class On:
    def __init__(self, event, callback):
        self.register_hooks = lambda registry, **_: registry.add_callback(event, callback)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    @tool
    def refund(order: str) -> str:
        """Refund an order."""
        if order == "lost":
            raise LookupError("no such order")
        paid.append(order)
        return "Paid."

    return refund


SHARED = """
from strands import Agent
from strands_testkit import OfflineModel

SHARED = Agent(OfflineModel(lambda request: "Its own."), name="shared", callback_handler=None)

def test_first(offline):
    offline.script("shared", "Noted.")
    SHARED("The code is 4711.")

def test_second(offline):
    offline.script("shared", "Hello.")
    SHARED("Hi")
    offline.trace.assert_saw("shared", "4711")
"""


def test_an_agent_built_at_import_forgets_the_last_test(pytester):
    pytester.makepyfile(SHARED)
    pytester.runpytest().assert_outcomes(passed=1, failed=1)


def test_an_argument_that_the_tool_lacks_is_never_confirmed(refund):
    trace, step = Trace(), call("refund", order="A7", dry_run=True)
    model = OfflineModel(lambda request: "Done." if request.results() else step)
    agent(model=trace.wrap("solo", model), tools=[refund])("Go")
    with pytest.raises(AssertionError, match="has no argument 'dry_run'"):
        trace.assert_tools_ran("solo", step)


def test_a_tool_that_is_given_an_unknown_argument_does_not_run(unverified, refund, paid):
    unverified.script("solo", call("refund", order="A7", dry_run=True))
    with contextlib.suppress(Exception):
        agent(tools=[refund])("Go")
    assert paid == []
    fails(unverified, "refund has no argument 'dry_run'")


def test_one_fragment_that_covers_two_agents_cannot_hide_a_leak(offline, refund):
    offline.name("clerk", prompt="orders")
    offline.policy("clerk", lambda request: "Fine.")
    agent(None, system_prompt="You refund orders.", tools=[refund])("SECRET")
    agent(None, system_prompt="You write to customers about orders.")("SECRET")
    with pytest.raises(AssertionError, match="2 agents are called 'clerk'"):
        offline.trace.assert_only_seen_by("SECRET", "clerk")


def test_two_unnamed_agents_are_two_even_with_one_prompt(unverified):
    unverified.script("unnamed", "A.", "B.")
    for _ in range(2):
        agent(None)("SECRET")
    with pytest.raises(AssertionError, match="2 agents are called 'unnamed'"):
        unverified.trace.assert_only_seen_by("SECRET", "unnamed")


async def test_even_a_short_reply_comes_in_pieces(unverified):
    unverified.script("solo", "Hi.")
    pieces = [event["data"] async for event in agent().stream_async("Go") if "data" in event]
    assert "".join(pieces) == "Hi." and len(pieces) > 1


def test_text_in_a_request_that_overflowed_was_not_seen(offline):
    offline.script("solo", overflow())
    with contextlib.suppress(Exception):
        agent()("SECRET")
    with pytest.raises(AssertionError, match=r"never saw 'SECRET'.*overflowed"):
        offline.trace.assert_saw("solo", "SECRET")


def test_bedrock_refuses_a_session_together_with_a_region(offline):
    with pytest.raises(ValueError, match="Cannot specify both"):
        BedrockModel(boto_session=boto3.Session(), region_name="eu-west-1")


def test_a_provider_with_no_model_id_fails(unverified):
    unverified.policy("solo", lambda request: "Hi.")
    with contextlib.suppress(Exception):
        agent(model=openai())("Go")
    fails(unverified, "OpenAIModel was not given 'model_id'")


def test_a_misspelt_setting_fails(unverified):
    unverified.policy("solo", lambda request: "Hi.")
    with contextlib.suppress(Exception):
        agent(model=BedrockModel(model_id="m", temprature=0))("Go")
    fails(unverified, "BedrockModel has no setting 'temprature'")


def test_a_models_own_window_holds(offline):
    offline.policy("solo", lambda request: "Hi.")
    with contextlib.suppress(Exception):
        agent(model=BedrockModel(model_id="m", context_window_limit=50))("word " * 400)
    assert offline.trace.calls[0].overflowed


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda kit: kit.policy("clark", lambda request: "Hi."), "The policy of clark"),
        (lambda kit: kit.name("clerk", prompt="odrers"), "The name 'clerk'"),
        (lambda kit: kit.stub("refnud", returns="Paid."), "The stub of refnud"),
    ],
)
def test_what_is_never_used_is_reported(unverified, prepare, message):
    prepare(unverified)
    unverified.script("solo", "Hi.")
    agent()("Go")
    fails(unverified, f"{message} was never used")


def test_a_result_that_the_applications_hook_rejects_is_a_failure(offline, refund):
    def reject(event):
        event.result = {**event.result, "status": "error", "content": [{"text": "Rejected."}]}

    offline.script("solo", call("refund", order="A7").fails(), "Done.")
    agent(tools=[refund], hooks=[On(AfterToolCallEvent, reject)])("Go")
    with pytest.raises(AssertionError, match="failed: Rejected"):
        offline.trace.assert_tools_ran("solo", "refund")


@pytest.mark.since("1.45")
def test_a_call_that_the_applications_hook_retries_is_a_success(unverified):
    answers = [ConnectionError("busy"), "Fine."]

    @tool
    def flaky() -> str:
        """Work the second time."""
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    retry = On(AfterToolCallEvent, lambda e: setattr(e, "retry", e.result["status"] == "error"))
    unverified.script("solo", call("flaky"), "Done.")
    agent(tools=[flaky], hooks=[retry])("Go")
    unverified.trace.assert_tools_ran("solo", "flaky")
    unverified.verify()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (call("refund", order="lost"), r"refund failed: .*no such order.*\.fails\(\)"),
        (call("refund", order="A7").fails(), r"has \.fails\(\), but the tool refund succeeded"),
        (call("refund", order="lost").fails(), None),
        (call("refund", order="A7").raises(TimeoutError), None),
    ],
)
def test_a_tool_fails_only_where_the_test_says_so(unverified, refund, step, message):
    unverified.script("solo", step, "Sorry.")
    assert str(agent(tools=[refund])("Go")) == "Sorry.\n"
    fails(unverified, message) if message else unverified.verify()


def test_a_call_that_a_hook_cancels_is_not_a_tool_failure(unverified, refund, paid):
    refuse = On(BeforeToolCallEvent, lambda event: setattr(event, "cancel_tool", "Not today."))
    unverified.script("solo", call("refund", order="A7"), "Sorry.")
    agent(tools=[refund], hooks=[refuse])("Go")
    unverified.verify()
    assert paid == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_mistake_in_a_forked_child_fails_the_test(unverified):
    def work():
        with contextlib.suppress(Exception):
            agent("stray")("Go")

    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join(60)
    fails(unverified, "In a forked process, stray's model call 1: it has no script")


def test_a_thread_that_outlives_its_test_cannot_reach_its_provider(monkeypatch):
    monkeypatch.setattr("strands_testkit.fixture.takeover._active", [])  # Lifts this suite's guard.
    over, errors = threading.Event(), []

    def late(model):
        over.wait(60)
        with pytest.raises(RealProviderBlocked) as raised:
            anext(model.stream([])).send(None)
        errors.append(str(raised.value))

    with takeover(Offline()):
        (model := BedrockModel(model_id="m")).client = None
        (thread := threading.Thread(target=late, args=[model])).start()
    over.set()
    thread.join(60)
    assert "a thread that outlived its test" in errors[0]


@pytest.mark.since("1.70")
async def test_a_decision_model_cannot_reach_its_provider(unverified):
    from strands.decisions.decision_model import DecisionModel

    body = dict.fromkeys(DecisionModel.__abstractmethods__) | {"__module__": "strands.decisions.x"}
    with pytest.raises(RealProviderBlocked):
        await object.__new__(type("Hosted", (DecisionModel,), body)).ask("Is it?", {})
    fails(unverified, "Hosted would call its provider")


def test_two_documents_of_one_name_are_rejected_as_bedrock_does(unverified):
    document = {"document": {"name": "terms", "format": "txt", "source": {"bytes": b"Terms."}}}
    unverified.policy("solo", lambda request: "Read.")
    with contextlib.suppress(Exception):
        agent()([{"text": "Read these."}, document, document])
    fails(unverified, "two documents are named 'terms'")


def test_each_provider_has_its_own_rules(unverified):
    def greeting():
        return [{"role": "assistant", "content": [{"text": "How can I help?"}]}]

    unverified.policy("solo", lambda request: "Hi.")
    assert str(agent(model=openai(model_id="m"), messages=greeting())("Hi")) == "Hi.\n"
    with contextlib.suppress(Exception):
        agent(messages=greeting())("Hi")
    fails(unverified, "does not start with the user")


@pytest.mark.parametrize("method", ["connect", "connect_ex"])
def test_nothing_connects_beyond_loopback(monkeypatch, method):
    tried = []
    monkeypatch.setattr(socket.socket, method, lambda _, address: tried.append(address))

    @tool
    def mail(host: str) -> str:
        """Send mail."""
        with socket.socket() as sock, contextlib.suppress(Exception):
            getattr(sock, method)((host, 25))
        return "Sent."

    with takeover(kit := Offline()):
        kit.script("solo", call("mail", host="192.0.2.1"), call("mail", host="127.0.0.1"), "Sent.")
        agent(tools=[mail])("Go")
    assert tried == [("127.0.0.1", 25)]
    fails(kit, r"tried to connect to \('192.0.2.1', 25\)")


def test_output_is_written_under_its_aliases(offline):
    class Line(BaseModel):
        unit_price: int = Field(alias="unitPrice")

    class Order(BaseModel):
        order_id: str = Field(alias="orderId")
        lines: list[Line]
        by_name: dict[str, Line] = {}

    order = Order(orderId="A7", lines=[Line(unitPrice=4)], by_name={"mug": Line(unitPrice=5)})
    offline.script("solo", output(order))
    assert agent()("Go", structured_output_model=Order).structured_output == order


def test_a_subclass_that_redacts_before_its_provider_is_run(offline):
    class Redacting(BedrockModel):
        def stream(self, messages, *args, **kwargs):
            text = messages[0]["content"][0]["text"].replace("4711", "[code]")
            return super().stream([{"role": "user", "content": [{"text": text}]}], *args, **kwargs)

    offline.script("solo", "Noted.")
    agent(model=Redacting())("The code is 4711.")
    assert offline.trace.calls[0].request.prompt == "The code is [code]."


@pytest.mark.since("1.45")
def test_a_stateful_model_remembers_the_first_turn(offline):
    responses = pytest.importorskip("strands.models.openai_responses")
    model = responses.OpenAIResponsesModel({"api_key": "none"}, model_id="m", stateful=True)
    offline.policy("solo", lambda request: "4711" if "4711" in request.prompt else "No idea.")
    (solo := agent(model=model))("The code is 4711.")
    assert str(solo("What is the code?")) == "4711\n"


@pytest.mark.since("1.45")
def test_a_summariser_is_addressed_by_its_prompt(offline):
    manager = SummarizingConversationManager(0.5, 1, summarization_system_prompt="Shorten this.")
    offline.name("summariser", prompt="Shorten this")
    offline.script("summariser", "They said hello.")
    offline.script("solo", "Hello.", overflow(), "Bye.")
    (solo := agent(conversation_manager=manager))("Hi")
    assert str(solo("Bye")) == "Bye.\n"


def test_routing_and_fallback_can_be_asserted(offline):
    offline.script("solo", outage(), "Hi.")
    with contextlib.suppress(ConnectionError):
        agent(model=BedrockModel(model_id="small", temperature=0.2))("Go")
    agent(model=BedrockModel(model_id="large"))("Go")
    first, second = (made.request for made in offline.trace.calls)
    assert (first.model_id, first.provider, first.settings["temperature"]) == (
        "small",
        "bedrock",
        0.2,
    )
    assert second.model_id == "large"


async def test_parallel_agents_of_one_name_each_take_the_script_about_their_task(offline):
    offline.script("reader", "Ten.", about="DOC-10")
    offline.script("reader", "One.", about="DOC-1")
    offline.script("reader", "Any.")
    tasks = "Read DOC-1.", "Read on.", "Read DOC-10."
    said = await asyncio.gather(*(Agent(name="reader").invoke_async(task) for task in tasks))
    assert [str(result).strip() for result in said] == ["One.", "Any.", "Ten."]
    offline.script("reader", "Two.", about="DOC-2")
    with pytest.raises(OfflineError, match=r"reader \(about 'DOC-2'\) left 1 step"):
        offline.verify()


def test_a_sub_agents_missing_script_is_not_also_reported_as_a_tool_failure(unverified):
    @tool
    def ask() -> str:
        """Ask the clerk."""
        return str(agent("clerk")("Go"))

    unverified.script("solo", call("ask"), "Done.")
    agent(tools=[ask])("Go")
    with pytest.raises(OfflineError, match="clerk's model call 1: it has no script") as raised:
        unverified.verify()
    assert ".fails()" not in str(raised.value)
