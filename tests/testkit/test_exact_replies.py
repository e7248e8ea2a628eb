"""What a hand-written fake can do: raise anything, stream exact chunks, and report fixed usage."""

import pytest
from botocore.exceptions import ClientError
from strands import Agent
from strands.types.exceptions import ModelThrottledException

from strands_testkit import (
    OfflineError,
    OfflineModel,
    Recording,
    call,
    chunks,
    outage,
    throttle,
    with_usage,
)
from support.order_desk import lookup

DENIED = ClientError({"Error": {"Code": "AccessDeniedException"}}, "ConverseStream")
START, STOP = {"messageStart": {"role": "assistant"}}, {"contentBlockStop": {}}


def text(piece):
    return {"contentBlockDelta": {"delta": {"text": piece}}}


def calling(name, *pieces):
    start = {"contentBlockStart": {"start": {"toolUse": {"toolUseId": "t1", "name": name}}}}
    deltas = ({"contentBlockDelta": {"delta": {"toolUse": {"input": one}}}} for one in pieces)
    return chunks(START, start, *deltas, STOP, {"messageStop": {"stopReason": "tool_use"}})


def listening(model=None):
    heard = []

    def listen(**event):
        heard.extend([event["data"]] if "data" in event else [])

    return Agent(model, name="solo", tools=[lookup], callback_handler=listen), heard


@pytest.mark.parametrize("error", [PermissionError("token expired"), DENIED])
def test_an_outage_raises_the_very_error_from_a_script_or_a_policy(offline, error):
    offline.script("scripted", outage(error))
    offline.policy("reactive", lambda request: outage(error))
    for name in ("scripted", "reactive"):
        with pytest.raises(type(error)) as raised:
            Agent(name=name)("Hi")
        assert raised.value is error is offline.trace.calls[-1].error


def test_an_outage_takes_a_class_and_the_sdk_retries_what_it_would(offline):
    offline.script("solo", outage(ModelThrottledException("Slow down.")), outage(TimeoutError))
    with pytest.raises(TimeoutError):
        Agent(name="solo")("Hi")


def test_a_policy_that_raises_is_still_a_mistake_and_is_told_of_outage(unverified):
    unverified.policy("solo", lambda request: {}["missing"])
    with pytest.raises(OfflineError, match=r"KeyError.*return outage\(error\)"):
        Agent(name="solo")("Hi")


def test_text_is_streamed_in_the_given_pieces(offline):
    offline.script(
        "solo", [chunks("Let ", "me", " look."), call("lookup", order="A7")], chunks("OK")
    )
    agent, heard = listening()
    assert (str(agent("Hi")), heard) == ("OK\n", ["Let ", "me", " look.", "OK"])
    assert type(agent.messages[1]["content"][0]["text"]) is str


def test_events_reach_the_app_as_they_are_and_can_be_used_again(offline):
    events = [START, text("a"), text("b"), STOP, {"messageStop": {"stopReason": "stop_sequence"}}]
    offline.script("solo", *[chunks(*events)] * 2)
    for _ in range(2):
        seen = []
        agent = Agent(name="solo", callback_handler=lambda s=seen, **e: s.append(e.get("event")))
        assert agent("Hi").stop_reason == "stop_sequence" and list(filter(None, seen)) == events
    with pytest.raises(AssertionError):  # They report no usage, and are still counted.
        offline.trace.assert_budget(tokens=1)


def test_a_tool_call_in_events_runs_and_is_traced(offline):
    offline.script("solo", calling("lookup", '{"ord', 'er": "A7"}'), "Done.")
    listening()[0]("Hi")
    offline.trace.assert_tools_ran("solo", call("lookup", order="A7"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (calling("lookup", '{"ord'), "lookup failed"),
        (calling("lookup", '{"order": "A7", "extra": 1}'), "no argument 'extra'"),
        (calling("teleport", "{}"), "tools on offer"),
        (calling("lookup", '{"order": "A7"}').fails(), "but the tool lookup succeeded"),
        (chunks({"contentBlockDelta": "Hi"}), "not valid Strands stream events"),
    ],
)
def test_events_are_checked_as_any_step_is(unverified, step, message):
    unverified.script("solo", step, "Done.")
    with pytest.raises(OfflineError, match=message):
        listening()[0]("Hi")
        unverified.verify()


def test_broken_json_can_be_marked_as_expected(offline):
    offline.script("solo", calling("lookup", '{"ord').fails(), "Sorry.")
    assert str(listening()[0]("Hi")) == "Sorry.\n"


@pytest.mark.parametrize("before", [("It ", "has"), (START, text("It "), text("has"))])
def test_a_stream_can_break_part_way(offline, before):
    offline.script("solo", chunks(*before, DENIED), outage(DENIED))
    agent, heard = listening()
    for _ in range(2):
        with pytest.raises(ClientError):
            agent("Hi")
    assert heard == ["It ", "has"] and offline.trace.calls[0].error is DENIED


def test_fixed_usage_reaches_the_app_the_trace_and_a_recording(offline, tmp_path):
    first = with_usage(call("lookup", order="A7").returns("Lost."), inputTokens=100, outputTokens=7)
    second = with_usage(chunks("a", "b"), inputTokens=20, outputTokens=3, cacheReadInputTokens=900)
    offline.script("solo", first, second)
    agent, heard = listening()
    assert agent("Hi").metrics.accumulated_usage == {
        "inputTokens": 120,
        "outputTokens": 10,
        "totalTokens": 1030,
        "cacheReadInputTokens": 900,
    }
    offline.trace.assert_saw("solo", "Lost.")
    Recording.save(tmp_path / "run.json", offline.trace, model_name="fixed")
    for trace in (offline.trace, *Recording(tmp_path / "run.json").traces()):
        assert [one.input_tokens for one in trace.calls] == [100, 920]
    assert heard == ["a", "b"]


def test_they_work_without_the_fixture():
    step = with_usage(chunks("a", "b"), inputTokens=5, totalTokens=9)
    agent, heard = listening(OfflineModel(lambda request: step))
    assert agent("Hi").metrics.accumulated_usage["totalTokens"] == 9 and heard == ["a", "b"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda kit: kit.script("a", PermissionError()), r"give outage\(error\)"),
        (lambda kit: outage("down"), "Give outage"),
        (lambda kit: chunks(), "either texts or events"),
        (lambda kit: chunks("a", START), "either texts or events"),
        (lambda kit: chunks(["a", "b"]), "either texts or events"),
        (lambda kit: with_usage("Hi", input_tokens=3), "takes counts of inputTokens"),
        (lambda kit: with_usage("Hi", inputTokens=-1), "takes counts of inputTokens"),
        (lambda kit: with_usage(throttle(), inputTokens=1), "reports no usage"),
        (lambda kit: kit.script("a", [with_usage("Hi"), "Ho"]), "is not a step"),
    ],
)
def test_a_misuse_is_refused_at_once(unverified, mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(unverified)
