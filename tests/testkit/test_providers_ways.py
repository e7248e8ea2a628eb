"""What real providers send, and what they refuse."""

import asyncio
import json

import pytest
from strands import Agent, tool

from strands_testkit import (
    OfflineModel,
    Recording,
    Trace,
    call,
    cited,
    filtered,
    guardrail,
    reasoning,
)

PICTURE = {"image": {"format": "png", "source": {"bytes": b"PNG"}}}


def agent(**options):
    return Agent(name="solo", callback_handler=None, **options)


def document(name="sales", kind="txt", content=b"Sales rose."):
    return {"document": {"format": kind, "name": name, "source": {"bytes": content}}}


@pytest.mark.parametrize(
    ("step", "reason"), [(guardrail(), "guardrail_intervened"), (filtered(), "content_filtered")]
)
def test_a_turn_can_be_stopped_with_no_error(offline, step, reason):
    offline.script("solo", step)
    assert agent()("Hi").stop_reason == reason


def test_reasoning_comes_first_and_is_no_part_of_the_answer(offline):
    offline.script("solo", [reasoning("Let me think."), "Yes."])
    result = agent()("Hi")
    assert str(result) == "Yes.\n" and "reasoningContent" in result.message["content"][0]


@pytest.mark.since("1.45")
def test_a_cited_reply_replays_and_is_read_as_text(tmp_path):
    def talk(model):
        (clerk := agent(model=model))("How long?")
        clerk("And in the sale?")
        return clerk.messages

    trace = Trace()
    messages = talk(trace.wrap("solo", OfflineModel(lambda request: cited("Thirty days."))))
    assert "citationsContent" in messages[1]["content"][0]
    trace.save(tmp_path / "run.json")
    talk(Recording(tmp_path / "run.json").model("solo"))
    (tmp_path / "messages.json").write_text(json.dumps(messages))
    assert Trace.load(tmp_path / "messages.json").calls[0].reply.content == [
        {"text": "Thirty days."}
    ]


@pytest.mark.parametrize(
    ("blocks", "why"),
    [
        ([document("sales.txt")], "the name 'sales.txt'"),
        ([document("two  spaces")], "single spaces"),
        ([document(kind="json")], "the format of the document"),
        ([document(content=b"")], "is empty"),
        ([document(f"d{n}") for n in range(6)], "more than 5"),
        ([PICTURE] * 21, "more than 20"),
        ([{"image": {"format": "jpg", "source": {"bytes": b"x"}}}], "the format of the image"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_bedrock_refuses_is_refused(blocks, why):
    with pytest.raises(BaseException, match=why):
        agent(model=OfflineModel(lambda request: "Fine."))([{"text": "Look."}, *blocks])


def test_a_document_needs_text_beside_it():
    with pytest.raises(BaseException, match="must also have text"):
        agent(model=OfflineModel(lambda request: "Fine."))([document()])


def test_a_picture_in_a_result_costs_what_a_users_does(offline):
    @tool
    def look() -> dict:
        """Look."""
        return {"status": "success", "content": [PICTURE]}

    offline.script("solo", call("look"), "Blue.")
    agent(tools=[look])("What colour?")
    before, after = (made.input_tokens for made in offline.trace.calls)
    assert after - before > 1000


async def test_a_deadline_reaches_an_async_policy():
    slow = agent(model=OfflineModel(lambda request: asyncio.sleep(5, "Late.")))
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(slow.invoke_async("Hi"), 0.05)
