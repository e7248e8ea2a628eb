"""A provider gets the same requests through our model wrappers, and its errors are handled."""

import json
import struct
import sys
import zlib
from types import SimpleNamespace

import pytest
from pydantic import BaseModel
from strands import Agent, tool

from strands_lab.catalog import Settings
from strands_lab.engine.budget import Budget
from strands_lab.engine.models import models
from strands_lab.engine.run import Run
from strands_scenarios.events.calendar import Calendar
from support import processes
from support.openai_wire import chat
from support.processes import ROOT, run
from support.web import http_server

pytestmark = pytest.mark.real_model  # The providers' own code runs, against loopback.

JOB = SimpleNamespace(size=1, scenario="own")
CLAUDE = {"anthropic": "claude-opus-4-6", "bedrock": "anthropic.claude-opus-4-6-v1"}
SPECS = ["openai:gpt-5", "ollama:m", *(f"{kind}:{name}" for kind, name in CLAUDE.items())]


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("openai", "anthropic", "ollama"):
        pytest.importorskip(name)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "not-a-key")


def events(*items):
    lines = (f"event: {item.get('type', 'chunk')}\ndata: {json.dumps(item)}\n\n" for item in items)
    return 200, "text/event-stream", "".join(lines)


def openai(text, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    delta = (
        {"tool_calls": [{"index": 0, "id": name, "function": function}]}
        if name
        else {"content": text}
    )
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    return events(
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if name else "stop"}]},
        {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 90}}},
    )


def anthropic(text, name, arguments):
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 90}
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    use = {"type": "tool_use", "id": name, "name": name, "input": {}}
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": ""},
            [
                {"type": "thinking_delta", "thinking": "Hm."},
                {"type": "signature_delta", "signature": "SIGNED"},
            ],
        ),
        (use, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}])
        if name
        else ({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]),
    ]
    items = [{"type": "message_start", "message": message}]
    for index, (block, deltas) in enumerate(blocks):
        items.append({"type": "content_block_start", "index": index, "content_block": block})
        items += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        items.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if name else "end_turn"}
    return events(
        *items, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}
    )


def bedrock(text, name, arguments):
    def frame(kind, payload):
        pairs = {":event-type": kind, ":message-type": "event"}.items()
        head = b"".join(
            bytes([len(k)]) + k.encode() + struct.pack(">BH", 7, len(v)) + v.encode()
            for k, v in pairs
        )
        body = json.dumps(payload).encode()
        data = struct.pack(">II", 16 + len(head) + len(body), len(head))
        data += struct.pack(">I", zlib.crc32(data)) + head + body
        return data + struct.pack(">I", zlib.crc32(data))

    use = {"start": {"toolUse": {"toolUseId": name, "name": name}}}
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 105, "cacheReadInputTokens": 90}
    frames = [
        frame("messageStart", {"role": "assistant"}),
        frame("contentBlockDelta", {"delta": {"reasoningContent": {"text": "Hm."}}}),
        frame("contentBlockDelta", {"delta": {"reasoningContent": {"signature": "SIGNED"}}}),
        frame("contentBlockStop", {}),
        frame("contentBlockStart", use) if name else b"",
        frame(
            "contentBlockDelta",
            {"delta": {"toolUse": {"input": json.dumps(arguments)}} if name else {"text": text}},
        ),
        frame("contentBlockStop", {}),
        frame("messageStop", {"stopReason": "tool_use" if name else "end_turn"}),
        frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}}),
    ]
    return 200, "application/vnd.amazon.eventstream", b"".join(frames)


def ollama(text, name, arguments):
    said = {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]} if name else {}
    message = {"role": "assistant", "content": text, **said}
    counts = {"prompt_eval_count": 100, "eval_count": 5, "total_duration": 1}
    return (
        200,
        "application/x-ndjson",
        json.dumps({"message": message, "done": True, "done_reason": "stop", **counts}),
    )


WIRES = {"openai": openai, "anthropic": anthropic, "bedrock": bedrock, "ollama": ollama}


class Answer(BaseModel):
    shipped: bool


@tool
def lookup(order: str) -> str:
    """Get an order's record."""
    return "It has left."


def converse(spec, *, wrapped=True, **settings):
    """The model calls a tool, answers in prose, and is then made to give structured output."""
    sent, wire = [], WIRES[spec.partition(":")[0]]

    def respond(http):
        sent.append(body := json.loads(http.body))
        if len(sent) < 3:
            return (
                wire("", "lookup", {"order": "A7"})
                if len(sent) == 1
                else wire("Shipped.", None, None)
            )
        is_native = {"response_format", "output_config", "outputConfig", "format"} & set(body)
        return (
            wire('{"shipped": true}', None, None)
            if is_native
            else wire("", "Answer", {"shipped": True})
        )

    with http_server(respond) as url:
        run = Run(JOB, "single", Settings(spec, url, **settings))
        model = models(run.settings, JOB)("clerk")
        if wrapped:
            model = Budget(run, lambda role: None, None).wrap(
                "clerk", run.trace.wrap("clerk", model)
            )
        result = Agent(model, tools=[lookup], callback_handler=None)(
            "Go", structured_output_model=Answer
        )
    assert result.structured_output == Answer(shipped=True)
    return sent, run, result


@pytest.mark.parametrize("spec", SPECS)
def test_the_wrappers_change_nothing_on_the_wire(spec):
    (inside, run, result), (outside, _, plain) = converse(spec), converse(spec, wrapped=False)
    assert inside == outside
    assert result.metrics.accumulated_usage == plain.metrics.accumulated_usage
    assert [charge.input for charge in run.charges] == [100] * 3
    assert spec.startswith("ollama") or [charge.cache_read for charge in run.charges] == [90] * 3
    if "claude" in spec:
        assert "SIGNED" in json.dumps(inside[1])


@pytest.mark.parametrize("kind", CLAUDE)
def test_caching_is_off_until_it_is_asked_for_and_output_has_a_modest_cap(kind):
    [plain, *_], [cached, *_] = (
        converse(f"{kind}:{CLAUDE[kind]}", cache=on)[0] for on in (False, True)
    )
    assert "cache" not in json.dumps(plain) and "cache" in json.dumps(cached)
    assert (plain.get("max_tokens") or plain["inferenceConfig"]["maxTokens"]) == 8192


@pytest.mark.parametrize("spec", SPECS)
def test_temperature_and_an_output_cap_reach_the_provider(spec):
    body = json.dumps(converse(spec, temperature=0.25, max_output=777)[0][0])
    assert '"temperature": 0.25' in body and ": 777" in body


def test_ollama_is_told_its_window_and_is_never_sent_more(cli):
    assert converse("ollama:m", context_window=9000)[0][0]["options"]["num_ctx"] == 9000
    with http_server(lambda _: pytest.fail("It was sent.")) as url:
        words = "--model", "ollama:m", "--base-url", url, "--context-window", 100
        assert "Raise --context-window" in cli("run", "single", *words, code=1).err


def test_one_server_error_does_not_fail_a_run_or_count_as_a_call(cli):
    errors = [(500, "text/plain", "Oops")]
    with http_server(lambda http: errors.pop() if errors else chat(http)) as url:
        run = cli(
            "run", "single", "--model", "openai:m", "--base-url", url, "--format", "json"
        ).json
    assert run["correct"] and run["metrics"]["model_calls"] == 2


def test_an_account_with_no_credit_is_not_waited_for(cli):
    body = json.dumps({"error": {"code": "insufficient_quota", "message": "No."}})
    with http_server(lambda _: (429, "application/json", body)) as url:
        assert (
            "no credit left"
            in cli("run", "single", "--model", "openai:m", "--base-url", url, code=1).err
        )


@pytest.mark.parametrize("status", [403, 404])
def test_bedrocks_own_reason_is_shown(cli, status):
    with http_server(
        lambda _: (status, "application/json", '{"message": "This model is retired."}')
    ) as url:
        error = cli("run", "single", "--model", "bedrock:m", "--base-url", url, code=1).err
    assert "This model is retired." in error


def test_the_calendars_schema_has_no_pattern_that_a_grammar_would_refuse():
    schema = Calendar.model_json_schema()
    assert '"pattern"' not in json.dumps(schema)
    event = schema["$defs"]["Event"]
    assert list(event["properties"])[: len(event["required"])] == event["required"]


HALF_IMPORTED = """
import sys, threading, time
from types import SimpleNamespace
from strands.models.openai import OpenAIModel
from strands_lab.catalog import Settings
from strands_lab.engine.models import models

class Slow:
    def find_spec(self, name, *_):
        if name == "httpx._api":
            begun.set()
            time.sleep(1)

begun = threading.Event()
sys.meta_path.insert(0, Slow())
threading.Thread(target=__import__, args=["httpx"]).start()
assert begun.wait(30)
models(Settings(model="openai:m", base_url="http://127.0.0.1:9"), SimpleNamespace(size=1))
print(sys.modules["httpx"].URL.__name__)
"""


@pytest.mark.slow
def test_an_openai_model_waits_for_the_httpx_that_a_parallel_run_is_importing():
    assert run(sys.executable, "-c", HALF_IMPORTED).stdout == "URL\n"


@pytest.mark.slow
def test_the_workshops_leader_can_run_a_sample_and_an_exercise_on_ollama(cli):
    def respond(http):
        body = json.loads(http.body)
        names = [tool["function"]["name"] for tool in body.get("tools") or ()]
        has_a_result = body["messages"][-1]["role"] == "tool"
        for name, arguments in (
            {"find_order": {"order": "A7"}, "find_room": {"guests": 2}}
        ).items():
            if name in names and not has_a_result:
                return ollama("", name, arguments)
        return ollama("It is TRACK-42.", None, None)

    with http_server(respond) as url:
        script = ROOT / "workshop/on_ollama.py"
        command = sys.executable, script, "single", "m", "Where is A7?"
        said = processes.run(*command, env={"OLLAMA_HOST": url}).stdout
        assert "assistant: find_order(order='A7')" in said and "Answer: It is TRACK-42." in said
        task = "--scenario", ROOT / "workshop/exercises/my_task.py"
        words = "--model", "ollama:m", "--base-url", url, "--watch"
        assert "assistant: find_room(guests=2)" in cli("run", "single", *task, *words).out
