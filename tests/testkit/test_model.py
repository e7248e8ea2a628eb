import pytest
from hypothesis import given
from hypothesis import strategies as st
from strands import Agent
from strands.types.exceptions import ContextWindowOverflowException

from strands_testkit import OfflineError, OfflineModel, Request, call
from strands_testkit.model.models import ask
from strands_testkit.model.reply import Reply, tool_use
from strands_testkit.model.request import texts_of
from support.order_desk import lookup

HI = {"text": "Hi"}
USE = tool_use("1", "lookup", {})
RESULT = {"toolResult": {"toolUseId": "1", "status": "success", "content": [{"json": {"a": 1}}]}}
POLITE = OfflineModel(lambda request: "Hello.")


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def offering(name, description):
    return Request("", [user(HI)], [{"name": name, "description": description}])


@pytest.mark.parametrize(
    ("request_", "objection"),
    [
        (Request("", [user(HI), assistant(USE), user(HI)]), "no result for tool use"),
        (Request("", [user(RESULT)]), "no tool use before it"),
        (Request("", [user(HI), assistant(USE), user(HI, RESULT)]), "do not come first"),
        (Request("", [user(HI), assistant(USE, USE), user(RESULT)]), "repeats a tool-use id"),
        (Request("", [user(HI), *[assistant(USE), user(RESULT)] * 2]), "repeats a tool-use id"),
        (Request("", [assistant(HI), user(HI)]), "does not start with the user"),
        (Request("", [user(HI), assistant(HI)]), "ends with the assistant"),
        (offering("look up", "Looks."), "does not match"),
        (offering("x" * 65, "Looks."), "does not match"),
        (offering("lookup", " "), "has no description"),
    ],
)
async def test_what_providers_reject_is_rejected(request_, objection):
    with pytest.raises(OfflineError, match=objection):
        await ask(POLITE, request_)


async def test_what_strands_providers_repair_is_accepted():
    request = Request("", [user({"text": ""}), assistant(USE), user(RESULT), assistant(), user()])
    assert (await ask(POLITE, request)).content == [{"text": "Hello."}]
    assert request.results("lookup")[0].data == {"a": 1}


async def test_usage_follows_the_requests_size_until_the_window_overflows():
    model = OfflineModel(lambda request: "Hello.", context_window=1100)
    small, large = (Request("", [user({"text": "x" * size})]) for size in (400, 4400))
    assert (await ask(POLITE, large)).input_tokens - (await ask(model, small)).input_tokens == 1000
    with pytest.raises(ContextWindowOverflowException):
        await ask(model, large)
    model.update_config(context_window_limit=2000)
    assert (await ask(model, large)).stop_reason == "end_turn"


async def test_the_same_request_gets_the_same_reply_with_the_same_ids():
    model = OfflineModel(lambda request: [call("lookup", order="A"), call("lookup", order="A")])
    one, two = [await ask(model, offering("lookup", "Looks.")) for _ in range(2)]
    assert one == two
    assert len({use["toolUseId"] for use in one.tool_uses}) == 2


async def test_long_text_is_streamed_in_pieces():
    agent = Agent(OfflineModel(lambda request: "word " * 200), callback_handler=None)
    pieces = [event["data"] async for event in agent.stream_async("Hi") if "data" in event]
    assert len(pieces) > 1
    assert "".join(pieces) == "word " * 200


def test_a_policy_reacts_to_tool_results():
    def policy(request):
        found = request.results("lookup")
        return found[0].data["tracking"] if found else call("lookup", order=request.prompt)

    assert str(Agent(OfflineModel(policy), tools=[lookup])("A7")) == "TRACKING-42\n"


def test_attachments_are_read_as_text_where_they_are_text():
    blocks = [
        {"document": {"format": "txt", "source": {"bytes": "Zoë".encode()}}},
        {"cachePoint": {"type": "default"}},
        {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}},
    ]
    text, image = texts_of(blocks)
    assert (text, "<4 bytes" in image) == ("Zoë", True)
    assert Request("", [user(*blocks)]).tokens > 1000


ARGUMENTS = st.dictionaries(st.text(), st.text() | st.integers() | st.none())
BLOCKS = st.builds(lambda text: {"text": text}, st.text(min_size=1, max_size=500)) | st.builds(
    tool_use, st.just("id"), st.just("tool"), ARGUMENTS
)


@given(st.lists(BLOCKS, max_size=4))
def test_a_reply_survives_being_streamed(content):
    reply = Reply(content, "end_turn", 7, 3)
    assert Reply.from_events(reply.events()) == reply


def test_arguments_that_are_not_json_are_gathered_as_the_sdk_does():
    events = list(Reply([USE], "tool_use", 1, 1).events())
    events[2]["contentBlockDelta"]["delta"]["toolUse"]["input"] = '{"order": '
    assert Reply.from_events(events).tool_uses[0]["input"] == {}


THOUGHT = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}}


@pytest.mark.parametrize("blocks", [[THOUGHT], [{"text": "Hi"}, THOUGHT]])
async def test_reasoning_in_a_users_message_is_rejected_as_bedrock_does(blocks):
    messages = [{"role": "user", "content": blocks}]
    with pytest.raises(OfflineError, match="reasoningContent, which the user's messages cannot"):
        await ask(POLITE, Request("", messages, provider="bedrock"))
    assert await ask(POLITE, Request("", messages, provider="openai"))  # Its provider drops it.


async def test_a_tool_use_in_a_users_message_is_rejected():
    use = {"toolUse": {"toolUseId": "1", "name": "lookup", "input": {}}}
    with pytest.raises(OfflineError, match="toolUse, which the user's messages cannot"):
        await ask(POLITE, Request("", [{"role": "user", "content": [use]}]))
