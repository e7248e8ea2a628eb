"""What one agent does. A failure here means that the SDK has changed."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from strands import Agent
from strands.agent.a2a_agent import A2AAgent
from strands.session import FileSessionManager, SnapshotSessionManager
from strands.storage import InMemoryStorage
from strands.telemetry import get_tracer
from strands.types.exceptions import StructuredOutputException
from strands.types.session import encode_bytes_values

from strands_patterns.a2a import minimal
from strands_team import AskFirst, answers
from strands_testkit import OfflineModel, call, chunks, filtered, guardrail, outage, output
from support.order_desk import lookup


class Order(BaseModel):
    number: int


@pytest.mark.parametrize(("options", "kept"), [({}, False), ({"context_manager": False}, True)])
def test_by_default_all_but_the_last_40_messages_are_forgotten(offline, options, kept):
    offline.policy("solo", lambda request: "Noted.")
    agent = Agent(name="solo", **options)
    for message in ["THE-FACT", *["More."] * 21]:
        agent(message)
    assert len(agent.messages) == (44 if kept else 40)
    assert ("THE-FACT" in offline.trace.calls[-1].request.prompt) == kept


def test_invalid_structured_output_is_asked_for_again_until_a_limit_stops_it(offline):
    offline.policy("solo", lambda request: output(number="seven").fails())
    result = Agent(name="solo", structured_output_model=Order)("Go", limits={"turns": 30})
    assert (len(offline.trace.calls), result.stop_reason) == (30, "limit_turns")
    assert result.structured_output is None


def test_structured_output_is_forced_only_once_unless_its_attempts_are_limited():
    def ask(**options):
        replies = iter(["Seven.", "I said seven.", output(number=7)])
        agent = Agent(OfflineModel(lambda request: next(replies)), structured_output_model=Order)
        return agent("Go", **options).structured_output

    with pytest.raises(StructuredOutputException):
        ask()
    assert ask(limits={"structured_output_attempts": 4}) == Order(number=7)


def test_broken_json_becomes_an_empty_object_which_a_model_of_defaults_accepts():
    class Orders(BaseModel):
        numbers: list[int] = []

    class CutShort(OfflineModel):
        async def stream(self, *arguments, **options):
            async for event in super().stream(*arguments, **options):
                if use := event.get("contentBlockDelta", {}).get("delta", {}).get("toolUse"):
                    use["input"] = use["input"][:-1]
                yield event

    agent = Agent(CutShort(lambda request: output(numbers=[7])), structured_output_model=Orders)
    assert agent("Go").structured_output == Orders(numbers=[])


def test_the_stock_a2a_client_puts_newlines_between_chunks(monkeypatch):
    model = OfflineModel(lambda request: chunks("It has ship", "ped as TRACK-42."))
    monkeypatch.setattr(minimal, "model_for", lambda name: model)
    result = A2AAgent(minimal.serve_hotel())("Go")
    assert str(result).strip() == "It has ship\nped as TRACK-42."
    assert "".join(b["text"] for b in result.message["content"]) == "It has shipped as TRACK-42."


def test_the_stock_a2a_client_does_not_raise_for_a_failed_task(monkeypatch):
    monkeypatch.setattr(minimal, "model_for", lambda name: OfflineModel(lambda request: outage()))
    result = A2AAgent(minimal.serve_hotel())("Go")
    assert (result.stop_reason, result.state["a2a_task_state"]) == ("end_turn", "failed")


def test_a_tool_that_needs_approval_leaves_no_span_and_resumes_in_another_trace(
    offline, monkeypatch
):
    (provider := TracerProvider()).add_span_processor(
        SimpleSpanProcessor(kept := InMemorySpanExporter())
    )
    monkeypatch.setattr(get_tracer(), "tracer", provider.get_tracer("test"))
    offline.script("solo", call("lookup", order="A7"), "Shipped.")
    agent = Agent(name="solo", tools=[lookup], hooks=[AskFirst("lookup")])
    [asked] = agent("Go").interrupts
    first = {span.name: span.context.trace_id for span in kept.get_finished_spans()}
    agent(answers({asked.id: "yes"}))
    [ran] = (span for span in kept.get_finished_spans() if span.name == "execute_tool lookup")
    assert ran.name not in first and ran.context.trace_id not in first.values()


def test_a_session_brings_back_the_system_prompt_that_it_was_saved_with(offline):
    offline.policy("solo", lambda request: "Noted.")
    storage = InMemoryStorage()
    for prompt in ("OLD", "NEW"):
        session = SnapshotSessionManager("s", storage=storage)
        Agent(name="solo", system_prompt=prompt, session_manager=session)("Hi")
    assert offline.trace.calls[-1].request.system_prompt == "OLD"


@pytest.mark.parametrize(
    ("step", "reason"), [(guardrail(), "guardrail_intervened"), (filtered(), "content_filtered")]
)
def test_a_blocked_or_filtered_reply_does_not_raise(offline, step, reason):
    offline.script("clerk", step)
    result = Agent(name="clerk")("Check this.")
    assert result.stop_reason == reason and str(result).strip()


def test_encoded_bytes_in_the_state_stop_a_session_from_loading(tmp_path):
    def agent():
        session = FileSessionManager("ada", str(tmp_path))
        return Agent(OfflineModel(lambda _: "Hello."), session_manager=session)

    first = agent()
    first.state.set("picture", encode_bytes_values(b"PNG"))
    first("Hi")
    with pytest.raises(ValueError, match="JSON serializable"):
        agent()
