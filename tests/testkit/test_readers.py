"""Every supported file format loads as the same run."""

import gzip
import json
from pathlib import Path

import pytest
from strands import Agent, tool

from strands_testkit import Runs, Trace, call
from strands_testkit.errors import CannotTell

PROMPT, QUESTION, RECORD, ANSWER = "You find parcels.", "Where is A7?", "A7: card 4242", "In Leeds."
USE = {"toolUse": {"toolUseId": "u1", "name": "lookup", "input": {"order": "A7"}}}
RESULT = {"toolResult": {"toolUseId": "u1", "status": "success", "content": [{"text": RECORD}]}}
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
CALL = {"id": "u1", "function": {"name": "lookup", "arguments": '{"order": "A7"}'}}
CHAT = {
    "model": "gpt-4.1",
    "tools": [{"function": {"name": "lookup", "description": "Find.", "parameters": SCHEMA}}],
    "messages": [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [CALL],
            "usage": {"prompt_tokens": 40},
        },
        {"role": "tool", "tool_call_id": "u1", "content": RECORD},
        {"role": "assistant", "content": ANSWER, "usage": {"prompt_tokens": 60}},
    ],
}


def spans():
    """As CloudWatch has them, each with the events that it had before they were taken out."""

    def span(number, parent, name, events=(), **attributes):
        times = {"startTimeUnixNano": 10 * number, "endTimeUnixNano": 10 * number + 5}
        ids = {"traceId": "t", "spanId": f"s{number}", "parentSpanId": parent and f"s{parent}"}
        named = {key.replace("__", "."): value for key, value in attributes.items()}
        return {"name": name, **ids, **times, "attributes": named}, events

    def said(role, *content):
        return role, {"content": json.dumps(content)}

    def answered(*content):
        return "assistant", {"message": json.dumps(content), "finish_reason": "end_turn"}

    asked, own = said("user", {"text": QUESTION}), {"gen_ai__operation__name": "any"}
    ran = {"gen_ai__tool__name": "lookup", "gen_ai__tool__call__id": "u1"}
    ran |= {"gen_ai__tool__status": "success", "gen_ai__tool__description": "Find."}
    agent = {"gen_ai__agent__name": "desk", "gen_ai__agent__tools": '["lookup"]'}
    later = [asked, said("assistant", USE), said("tool", RESULT), answered({"text": ANSWER})]
    return [
        span(1, "", "invoke_agent desk", [asked], system_prompt=PROMPT, **agent, **own),
        span(2, 1, "execute_event_loop_cycle"),
        span(3, 2, "chat", [asked, answered(USE)], gen_ai__usage__input_tokens=40),
        span(4, 2, "execute_tool lookup", [answered({"text": RECORD})], **ran, **own),
        span(5, 1, "execute_event_loop_cycle"),
        span(6, 5, "chat", later, gen_ai__usage__input_tokens=60.0),
    ]


def event_name(role, body):
    return "gen_ai.choice" if "message" in body else f"gen_ai.{role}.message"


def with_events():
    return [
        span | {"events": [{"name": event_name(*e), "attributes": e[1]} for e in events]}
        for span, events in spans()
    ]


def with_log_records():
    records = []
    for span, events in spans():
        body = {"input": {"messages": []}, "output": {"messages": []}}
        for role, content in events:
            side = "output" if "message" in content else "input"
            body[side]["messages"].append({"role": role, "content": content})
        records += [{"traceId": "t", "spanId": span["spanId"], "body": body}, span]
    return records


def with_otlp_logs():
    def wrapped(body):
        pairs = [{"key": key, "value": {"stringValue": text}} for key, text in body.items()]
        return {"kvlistValue": {"values": pairs}}

    logs = [
        {"traceId": "t", "spanId": span["spanId"], "timeUnixNano": n, "body": wrapped(event[1])}
        | {"eventName": event_name(*event)}
        for span, events in spans()
        for n, event in enumerate(events)
    ]
    return [
        {"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]},
        {"resourceSpans": [{"scopeSpans": [{"spans": [span for span, _ in spans()]}]}]},
    ]


def from_the_console():
    for span in with_events():
        start, end = (
            f"2027-01-01T00:00:00.{span[f'{k}TimeUnixNano']:06}Z" for k in ("start", "end")
        )
        printed = {
            "name": span["name"],
            "context": {"trace_id": "0xt", "span_id": f"0x{span['spanId']}"},
            "parent_id": span["parentSpanId"] and f"0x{span['parentSpanId']}",
            "start_time": start,
            "end_time": end,
            "status": {"status_code": "OK"},
        }
        whole = printed | {key: span[key] for key in ("attributes", "events")}
        yield "What the agent printed." + json.dumps(whole, indent=4) + "\n"


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


FILES = {
    "a chat log": lines([CHAT]),
    "a message on each line": lines(CHAT["messages"]),
    "spans with events": json.dumps(with_events(), indent=2),
    "spans and log records": json.dumps({"sessionSpans": with_log_records()}),
    "aws logs": json.dumps(
        {"events": [{"timestamp": 1, "message": json.dumps(r)} for r in with_log_records()]}
    ),
    "logs insights": json.dumps(
        {"results": [[{"field": "@message", "value": json.dumps(r)}] for r in with_events()]}
    ),
    "an export to S3": "".join(f"2027-01-01T00:00:00Z {lines([r])}" for r in with_log_records()),
    "otlp logs": lines(with_otlp_logs()),
    "the console": "".join(from_the_console()),
}


def assert_is_the_run(trace):
    first, second = trace.calls
    assert first.request.prompt == QUESTION and second.reply.content == [{"text": ANSWER}]
    [use] = second.request.results()
    assert (use.name, use.arguments, use.result) == ("lookup", {"order": "A7"}, RECORD)


@pytest.mark.parametrize("name", ["run.json", "run.jsonl.gz", "run.jsonl.1", "000000"])
@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_the_run(tmp_path, kind, name):
    data = FILES[kind].encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    notes = []
    [trace] = Runs(tmp_path, note=notes.append)
    assert_is_the_run(trace)
    assert [made.input_tokens for made in trace.calls] == [40, 60]
    assert (trace.calls[0].request.system_prompt, notes) == (PROMPT, [])


def test_a_run_may_be_spread_over_rotated_files_and_others_are_named(tmp_path):
    records = with_log_records()
    (tmp_path / "spans.jsonl.1.gz").write_bytes(gzip.compress(lines(records[:5]).encode()))
    (tmp_path / "spans.jsonl").write_text(lines(records[5:]) + '{"traceId": "half a li')
    (tmp_path / "notes.txt").write_text("Remember the milk.")
    notes = []
    [trace] = Runs(tmp_path, note=notes.append)
    assert_is_the_run(trace)
    assert "notes.txt" in notes[0] and "is cut short" in notes[1]


def test_a_proxys_log_has_one_call_on_each_line(tmp_path):
    *asked, answer = CHAT["messages"]
    response = {"choices": [{"message": answer}], "usage": {"prompt_tokens": 60}}
    (file := tmp_path / "log").write_text(
        lines([{"request": CHAT | {"messages": asked}, "response": response}])
    )
    [made] = Trace.load(file).calls
    assert (made.input_tokens, made.request.results()[0].result) == (60, RECORD)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"role": "robot"}, "the role 'robot'"),
        ({"role": "tool"}, "has no 'tool_call_id'"),
        ({"content": [{"type": "tool_use"}]}, "Anthropic's form"),
    ],
)
def test_a_log_that_cannot_be_read_names_the_cause(tmp_path, change, cause):
    (file := tmp_path / "log").write_text(
        json.dumps([*CHAT["messages"], CHAT["messages"][1] | change])
    )
    with pytest.raises(ValueError, match=cause):
        Trace.load(file)


@tool
def lookup(order: str) -> str:
    """Find."""
    return RECORD


@pytest.mark.parametrize("manager", [None, "FileSessionManager", "SnapshotSessionManager"])
def test_messages_and_sessions_give_the_run_but_cannot_prove_what_was_not_seen(
    offline, tmp_path, manager
):
    from strands import session

    options = {}
    if manager == "FileSessionManager":
        options["session_manager"] = session.FileSessionManager("s1", str(tmp_path))
    elif manager:
        storage = pytest.importorskip("strands.storage").LocalFileStorage(str(tmp_path))
        options["session_manager"] = getattr(session, manager)("s1", storage=storage)
    offline.script("desk", call("lookup", order="A7"), ANSWER)
    agent = Agent(name="desk", tools=[lookup], callback_handler=None, **options)
    agent(QUESTION)
    if not manager:
        (tmp_path / "messages.json").write_text(json.dumps(agent.messages))
    assert_is_the_run(trace := Trace.load(tmp_path))
    trace.assert_saw("unnamed", "4242")
    with pytest.raises(CannotTell, match="lacks its"):
        trace.assert_never_saw("unnamed", "hunter2")


@pytest.mark.parametrize("name", ["typescript.json", "typescript-latest.json"])
def test_spans_from_the_typescript_sdk_are_read(name):
    trace = Trace.load(Path(__file__).with_name("spans") / name)
    assert [made.agent for made in trace.calls] == ["clerk", "clerk", "writer"]
    assert trace.calls[0].tool_uses[0].data == {"parcel": "TRACKING-42", "card": "4242-9911"}
    trace.assert_never_saw("writer", "4242-9911")


def test_log_records_in_the_latest_conventions_are_read(tmp_path):
    def message(role, *parts):
        return {"role": role, "content": json.dumps([{"role": role, "parts": parts}])}

    prompt = {"role": "system", "content": PROMPT}
    body = {
        "input": {"messages": [prompt, message("user", {"type": "text", "content": QUESTION})]},
        "output": {"messages": [message("assistant", {"type": "text", "content": ANSWER})]},
    }
    records = [span for span, _ in spans()[:3]] + [{"traceId": "t", "spanId": "s3", "body": body}]
    (file := tmp_path / "run.jsonl").write_text(lines(records))
    [made] = Trace.load(file).calls
    assert (made.request.prompt, made.reply.content) == (QUESTION, [{"text": ANSWER}])


def test_a_tests_run_can_be_saved_and_read_back(offline, tmp_path):
    with pytest.raises(ValueError, match="nothing to save"):
        offline.trace.save(tmp_path / "run.json")
    offline.script("desk", call("lookup", order="A7"), ANSWER)
    Agent(name="desk", tools=[lookup], callback_handler=None)(QUESTION)
    offline.trace.save(file := tmp_path / "new" / "run.json")
    assert_is_the_run(Trace.load(file))
