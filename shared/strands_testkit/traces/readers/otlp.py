"""Reads OTLP JSON, and the flat form of it that CloudWatch and AgentCore hand over."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...model.request import Json
from .span import Log, Span, as_texts

_PARENT_FLAGS, _PARENT_IS_LOCAL = 0x300, 0x100


def is_otlp(document: Json) -> bool:
    return any(key.startswith("resource") and key != "resource" for key in document)


def read_otlp(document: Json) -> Iterator[Span | Log]:
    for kind, items in (("Spans", "spans"), ("Logs", "logRecords")):
        for resource in document.get(f"resource{kind}", ()):
            for raw in (
                raw for scope in resource.get(f"scope{kind}", ()) for raw in scope.get(items, ())
            ):
                if kind == "Spans":
                    yield _span(raw)
                elif raw.get("spanId"):
                    yield _log(raw, _value(raw.get("body") or {}))


def is_flat(document: Json) -> bool:
    return "traceId" in document and ("startTimeUnixNano" in document or "body" in document)


def read_flat(record: Json) -> Iterator[Span | Log]:
    if "startTimeUnixNano" in record:
        yield _span(record)
    elif record.get("spanId"):
        yield _log(record, record["body"])


def unwrapped(document: Any) -> list[Any] | None:
    """Return the records in the output of AgentCore's SDK, `aws logs` or Logs Insights.

    Return None for any other document.
    """
    if isinstance(document, list):  # A row of `aws logs get-query-results` is a list of fields.
        fields = [
            f["value"] for f in document if isinstance(f, dict) and f.get("field") == "@message"
        ]
        return list(map(_parsed, fields)) or document
    for key in ("sessionSpans", "spans", "logEvents", "events", "results"):
        if isinstance(document.get(key), list):
            return list(document[key])
    message = document.get("@message") or ("timestamp" in document and document.get("message"))
    return [_parsed(message)] if message else None


def _parsed(value: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _span(raw: Json) -> Span:
    events = raw.get("events") or ()
    counts = [
        raw.get("droppedEventsCount"),
        *(part.get("droppedAttributesCount") for part in (raw, *events)),
    ]
    return Span(
        trace=str(raw["traceId"]),
        id=str(raw["spanId"]),
        parent=str(raw.get("parentSpanId") or ""),
        name=str(raw["name"]),
        start=int(raw["startTimeUnixNano"]),
        end=int(raw.get("endTimeUnixNano", 0)),
        attributes=as_texts(_attributes(raw)),
        events=[(str(event["name"]), as_texts(_attributes(event))) for event in events],
        has_local_parent=int(raw.get("flags", 0)) & _PARENT_FLAGS == _PARENT_IS_LOCAL,
        is_cut=any(int(count or 0) for count in counts),
        has_failed=raw.get("status", {}).get("code") in (2, "STATUS_CODE_ERROR", "ERROR"),
        status_message=str(raw.get("status", {}).get("message") or ""),
    )


def _log(raw: Json, body: Any) -> Log:
    attributes = _attributes(raw)
    name = raw.get("eventName") or attributes.get("event.name", "")
    time = int(raw.get("timeUnixNano") or raw.get("observedTimeUnixNano") or 0)
    return Log(str(raw["traceId"]), str(raw["spanId"]), str(name), time, attributes, body)


def _attributes(holder: Json) -> Json:
    given = holder.get("attributes") or {}
    if isinstance(given, dict):
        return given
    return {str(pair["key"]): _value(pair.get("value", {})) for pair in given}


def _value(wrapped: Json) -> Any:
    kind = next(iter(wrapped), "")
    value: Any = wrapped.get(kind, "")
    if kind == "kvlistValue":
        return _attributes({"attributes": value.get("values")})
    return list(map(_value, value.get("values", ()))) if kind == "arrayValue" else value
