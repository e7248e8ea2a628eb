"""An offline run of a user's wiring never calls a provider, or costs an agent at nothing."""

import pytest
from strands.models import BedrockModel

from support.tasks import DESIGN

FORGETFUL = """
    def mine(roles, model_for):
        async def send(message):
            try:
                await Agent(name="helper", callback_handler=None).invoke_async(message)
            except CAUGHT:
                pass
            tools = [tool for role in roles for tool in role.tools]
            return await Agent(model_for("all"), tools=tools).invoke_async(message)
        return send
    WIRINGS = {"mine": mine}
"""


@pytest.fixture
def provider_calls(monkeypatch):
    """Replace Bedrock, which is an Agent's default model, with a list of the calls to it."""
    calls = []

    async def stream(model, messages, *_, **__):
        calls.append(messages)
        yield {"messageStart": {"role": "assistant"}}
        yield {"messageStop": {"stopReason": "end_turn"}}

    def init(model, **_):
        model.config = {"model_id": "stand-in"}

    monkeypatch.setattr(BedrockModel, "__init__", init)
    monkeypatch.setattr(BedrockModel, "stream", stream)
    return calls


def assert_refused(run, provider_calls):
    assert provider_calls == []
    assert (run["status"], run["correct"], run["cannot_simulate"]) == ("skipped", None, True)
    assert "'helper' uses BedrockModel" in run["why"] and "model_for(" in run["why"]


@pytest.mark.parametrize("caught", ["KeyError", "Exception"])
def test_an_agent_without_model_for_is_stopped_and_named(compare, provider_calls, caught):
    wiring = FORGETFUL.replace("CAUGHT", caught)
    runs = compare(DESIGN, wiring, words=("--pattern", "mine", "--pattern", "graph"))
    assert_refused(runs["mine"], provider_calls)
    assert runs["graph"]["correct"]


PATTERNS = """
    CASES, judge = {"one": None}, lambda case, result: True
    PATTERNS = {"mine": lambda case, model_for: str(Agent(name="helper")("Hello."))}
"""


def test_a_file_with_patterns_is_stopped_too(cli, task, provider_calls):
    words = "--scenario", task(PATTERNS, lookups=""), "--format", "json"
    [run] = cli("compare", *words, code=1).json["runs"]
    assert_refused(run, provider_calls)
